"""The collections that other programs write to: `task` and `user`."""

import re
from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass

from pymongo import InsertOne, UpdateOne

from pagebell_core.documents import ERROR, NEXT_TIME, Fields, TaskDocument
from pagebell_core.ids import Oid, id_of, keys_spelled
from pagebell_core.store.mongo.database import (
    Table,
    guarded,
    outages,
    to_id,
    to_key,
    write_ignoring_duplicates,
)
from pagebell_core.store.ports import Annotation


@dataclass
class MongoTasks:
    table: Table
    sweep_rate: int = 400
    """Enough to pass over 100,000 tasks in under five minutes."""

    @guarded
    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        _, duplicates = await write_ignoring_duplicates(self.table, [InsertOne(d.fields) for d in documents])
        return {document.key for index, document in enumerate(documents) if index not in duplicates}

    @guarded
    async def load(self, keys: Collection[str]) -> dict[str, TaskDocument]:
        found = await self.table.find({"_id": {"$in": [to_id(key) for key in keys]}}).to_list()
        return {document.key: document for document in map(_document, found)}

    @guarded
    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        await self.table.update_one({"_id": to_id(key)}, {"$set": values, "$unset": dict.fromkeys(unset, "")})

    @guarded
    async def delete(self, key: str) -> None:
        await self.table.delete_one({"_id": to_id(key)})

    async def stream(self, batch: int) -> AsyncGenerator[list[TaskDocument], None]:
        # One cursor, because paging by `_id` would stop at the end of the first id type.
        with outages():
            async with self.table.find(batch_size=batch) as cursor:
                while found := await cursor.to_list(batch):
                    yield [_document(fields) for fields in found]

    async def named(self, alias: str, limit: int) -> list[str]:
        return await self._keys({"extra.alias": {"$in": _spellings(alias)}}, limit)

    async def starting_with(self, prefix: str, limit: int) -> list[str]:
        choices: list[Fields] = [{"_id": {"$regex": f"^{re.escape(prefix)}"}}]
        if re.fullmatch("[0-9a-fA-F]{1,24}", prefix):
            choices.append({"_id": {"$gte": Oid(prefix.ljust(24, "0")), "$lte": Oid(prefix.ljust(24, "f"))}})
        return await self._keys({"$or": choices}, limit)

    async def touched(self, now: int, scheduler: str | None, limit: int) -> list[str]:
        # MongoDB compares within a type, so only the negation also finds null, dates and text.
        names = [None, "", *(_spellings(scheduler) if scheduler else [])]
        return await self._keys({"workerId": {"$in": names}, NEXT_TIME: {"$not": {"$gt": now}}}, limit)

    @guarded
    async def annotate(self, annotations: Sequence[Annotation]) -> None:
        await write_ignoring_duplicates(self.table, [_annotation(note) for note in annotations])

    @guarded
    async def _keys(self, query: Fields, limit: int) -> list[str]:
        return [to_key(found["_id"]) async for found in self.table.find(query, {"_id": 1}, limit=limit)]


def _document(fields: Fields) -> TaskDocument:
    return TaskDocument(to_key(fields["_id"]), fields)


def _spellings(name: str) -> list[object]:
    return [id_of(key) for key in keys_spelled(name)]


def _annotation(note: Annotation) -> UpdateOne:
    fields = note.document.fields
    unchanged = {"_id": {"$eq": fields["_id"]}, NEXT_TIME: {"$eq": fields.get(NEXT_TIME)}}
    if note.error:
        return UpdateOne(unchanged, {"$set": {NEXT_TIME: note.next_time, ERROR: note.error}})
    return UpdateOne(unchanged, {"$set": {NEXT_TIME: note.next_time}, "$unset": {ERROR: ""}})


@dataclass
class MongoUsers:
    table: Table

    @guarded
    async def emails(self, keys: Collection[str]) -> dict[str, str]:
        found = self.table.find({"_id": {"$in": [to_id(key) for key in keys]}}, {"email": 1})
        return {
            to_key(user["_id"]): user["email"] async for user in found if isinstance(user.get("email"), str)
        }
