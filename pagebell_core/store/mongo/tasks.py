"""Store task documents in the collection `task`, which other programs write to as well."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Sequence

import bson
from pymongo import InsertOne, UpdateMany, UpdateOne

from pagebell_core.clock import NEVER
from pagebell_core.ids import Id, Oid, id_text
from pagebell_core.store.mongo.database import (
    MAX_DOCUMENTS,
    Table,
    by_id,
    guarded,
    spellings,
    to_id,
    to_key,
    write_ignoring_duplicates,
)
from pagebell_core.store.mongo.foreign import ForeignReader, from_portable, to_portable
from pagebell_core.store.mongo.owners import owners_of, reassign
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.task.documents import ERROR, NEXT_TIME, UNDECODABLE, Fields, TaskDocument

TOUCHED = [("workerId", 1), (NEXT_TIME, 1)]
ONE_SCHEDULER = {"workerId.0": None}
"""The filter of the index TOUCHED, which keeps lists out. A query has to repeat it to use the index."""
_KEPT_IF_UNDECODABLE = ("userId", "workerId", NEXT_TIME, ERROR, "pageURL", "notify", "extra", "paused")
"""With these a task stays its owner's, its scheduler can write the error, and its own targets are told."""


class MongoTasks:
    sweep_rate = 400
    """This is enough to read 100,000 tasks in under five minutes."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._reader = ForeignReader(table, keep=_KEPT_IF_UNDECODABLE)

    @guarded
    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        writes = [InsertOne(from_portable(document.fields)) for document in documents]
        _, duplicates = await write_ignoring_duplicates(self.table, writes)
        new = [document for index, document in enumerate(documents) if index not in duplicates]
        # A task's history and alerts may have been stored before the task.
        await reassign(self.table.database, {each.key: each.owner for each in new if each.owner})
        return {document.key for document in new}

    @guarded
    async def load(self, keys: Collection[str], portable: bool = False) -> dict[str, TaskDocument]:
        query = {"_id": {"$in": [to_id(key) for key in keys]}}
        found = await self._reader.find(query, batch_size=len(keys) + 1)
        return {each.key: each for each in map(_portable_document if portable else _document, found)}

    @guarded
    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        # Not `$set` and `$unset`, which read a dot in a name as a path and refuse to share a name.
        merged = {"$mergeObjects": ["$$ROOT", {"$literal": from_portable(values)}]}
        stays = {"$not": {"$in": ["$$this.k", {"$literal": list(unset)}]}}
        kept = {"$filter": {"input": {"$objectToArray": merged}, "cond": stays}}
        await self.table.update_one({"_id": to_id(key)}, [{"$replaceWith": {"$arrayToObject": kept}}])
        if "userId" in values or "userId" in unset:
            await reassign(self.table.database, await owners_of(self.table.database, [key]))

    @guarded
    async def delete(self, key: str) -> None:
        await self.table.delete_one({"_id": to_id(key)})

    def stream(self, batch: int, portable: bool = False) -> AsyncGenerator[list[TaskDocument], None]:
        return self._reader.stream(None, batch, _portable_document if portable else _document)

    async def watching(
        self, page_url: str, selector: str | None, owner: str | None, site: bool = False
    ) -> str | None:
        query: Fields = {
            "pageURL": {"$eq": page_url},
            "cssSelector": {"$in": [selector] if selector else [None, ""]},
            "site": {"$nin" if site else "$in": [None, False, ""]},
        }
        return next(iter(await self._keys(query | ({"userId": to_id(owner)} if owner else {}), 1)), None)

    async def named(self, alias: str, limit: int) -> list[str]:
        return await self._keys({"extra.alias": {"$in": spellings(alias)}}, limit)

    async def starting_with(self, prefix: str, limit: int) -> list[str]:
        choices: list[Fields] = [{"_id": {"$regex": f"^{re.escape(prefix)}"}}]
        if re.fullmatch("[0-9a-fA-F]{1,24}", prefix):
            choices.append({"_id": {"$gte": Oid(prefix.ljust(24, "0")), "$lte": Oid(prefix.ljust(24, "f"))}})
        return await self._keys({"$or": choices}, limit)

    @guarded
    async def followers(self, keys: Collection[str]) -> dict[str, str]:
        leaders = {spelling: id_text(key) for key in keys for spelling in spellings(id_text(key))}
        query = {"after": {"$in": list(leaders), "$not": {"$type": "array"}}}
        found = map(_document, await self._reader.find(query, {"after": 1}))
        return {
            each.key: leaders[each.fields["after"]]
            for each in found
            if isinstance(each.fields.get("after"), Id | float)
        }

    async def touched(self, now: int, scheduler: str | None, limit: int) -> list[str]:
        # MongoDB compares within a type, so only the negation also finds null, dates and text.
        names = [None, "", *(spellings(scheduler) if scheduler else [])]
        query = {"workerId": {"$in": names}, NEXT_TIME: {"$not": {"$gt": now}}}
        return await self._keys(query | ONE_SCHEDULER, limit, TOUCHED)

    @guarded
    async def annotate(self, annotations: Sequence[ScheduleAnnotation]) -> None:
        by_step: dict[int | None, list[ScheduleAnnotation]] = defaultdict(list)
        for annotation in annotations:
            by_step[_step(annotation)].append(annotation)
        writes: list[UpdateOne | UpdateMany] = [_annotate_one(each) for each in by_step.pop(None, ())]
        for step, group in by_step.items():
            for start in range(0, len(group), MAX_DOCUMENTS):
                writes.append(_advance(group[start : start + MAX_DOCUMENTS], step))
        await write_ignoring_duplicates(self.table, writes)

    @guarded
    async def _keys(self, query: Fields, limit: int, index: list[tuple[str, int]] | None = None) -> list[str]:
        if not limit:
            return []
        found = await self._reader.find(query, {"_id": 1}, limit=limit, batch_size=limit, hint=index)
        return [to_key(fields["_id"]) for fields in found]


def _document(fields: Fields) -> TaskDocument:
    return TaskDocument(to_key(fields["_id"]), fields)


def _portable_document(fields: Fields) -> TaskDocument:
    return TaskDocument(to_key(fields["_id"]), to_portable(fields))


def _same_next_time(fields: Fields) -> Fields:
    """Build a filter for the stored `nextExecuteTime` that was read into `fields`, even if only in part."""
    stored_type = {"$type": f"${NEXT_TIME}"}
    if (next_time := fields.get(NEXT_TIME)) is None:
        is_unset = {"$expr": {"$in": [stored_type, ["missing", "null", "undefined"]]}}
        return {} if UNDECODABLE in fields else is_unset
    if "\ufffd" in repr(next_time):
        return {"$expr": {"$in": [stored_type, ["string", "binData", "object", "array"]]}}
    return {NEXT_TIME: {"$eq": next_time}}


def _annotate_one(annotation: ScheduleAnnotation) -> UpdateOne:
    fields = annotation.document.fields
    unchanged = {"_id": {"$eq": fields["_id"]}, **_same_next_time(fields)}
    if annotation.error:
        return UpdateOne(unchanged, {"$set": {NEXT_TIME: annotation.next_time, ERROR: annotation.error}})
    return UpdateOne(unchanged, {"$set": {NEXT_TIME: annotation.next_time}, "$unset": {ERROR: ""}})


def _step(annotation: ScheduleAnnotation) -> int | None:
    """Return how far the next time moves, if nothing else changes. Tasks with one interval share a write."""
    fields = annotation.document.fields
    old = fields.get(NEXT_TIME)
    has_odd_id = annotation.document.key.startswith("x:")
    if annotation.error or ERROR in fields or has_odd_id or not isinstance(old, bson.Int64):
        return None
    return annotation.next_time - old if 0 <= old <= NEVER else None


def _advance(group: Sequence[ScheduleAnnotation], step: int | None) -> UpdateMany:
    ids, times = ([annotation.document.fields[name] for annotation in group] for name in ("_id", NEXT_TIME))
    unchanged = {"_id": {"$in": ids}, "$expr": {"$eq": [f"${NEXT_TIME}", by_id(ids, times)]}}
    return UpdateMany(unchanged, {"$inc": {NEXT_TIME: step}}, hint="_id_")
