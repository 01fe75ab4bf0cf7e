"""Read pages of tasks, changes and alerts from MongoDB's indexes."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Mapping, Sequence

import bson
from bson import MaxKey, MinKey
from bson.errors import BSONError
from bson.raw_bson import RawBSONDocument
from pymongo.errors import OperationFailure

from pagebell_core.ids import id_of, keys_spelled
from pagebell_core.records.alert import DeliveryStatus, OutboxEntry
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import TaskStatus, facet, is_tag
from pagebell_core.store.listings import END_PLACE, BadCursorError, ListedTask
from pagebell_core.store.mongo.database import CODEC, Mongo, guarded, spellings, to_id, to_key
from pagebell_core.store.mongo.foreign import ForeignReader
from pagebell_core.store.mongo.history import read_row
from pagebell_core.store.mongo.owners import reassign
from pagebell_core.task.documents import Fields
from pagebell_core.task.fields import as_text

_ORDER = ("createdTime", "_id")
_FIRST: Fields = dict.fromkeys(_ORDER, MaxKey())
_LAST: Fields = dict.fromkeys(_ORDER, MinKey())
_SEARCHED = ("_id", "extra.alias", "pageURL", "tags")
_BAD_BOUNDS = (2, 51174, 51175)


class MongoListings:
    """Lists tasks newest first, by `createdTime` and `_id`, and everything else by its `place`.

    Other programs may give those two any type, and `$lt` compares only within one. So a page of tasks is
    a range of the index itself, between `min` and `max`, and a position is an entry of it, byte for byte.
    """

    def __init__(self, database: Mongo) -> None:
        self.database = database
        self._reader = ForeignReader(database["task"], keep=["tags"])

    @guarded
    async def tasks(
        self, owner: str | None, tag: str | None, before: str | None, limit: int, words: Sequence[str] = ()
    ) -> list[ListedTask]:
        runs = _runs(owner, tag)
        start = None if before is None else _entry(before)
        if start is not None:
            runs = runs[_run_of(start, runs) :]
        search = {"$and": [{"$or": _word_filters(word)} for word in words]} if words else {}
        found: list[RawBSONDocument] = []
        for run in runs:
            if len(found) < limit:
                entries = await self._between(start or run | _FIRST, run | _LAST, limit + 1, search)
                found += [entry for entry in entries if start is None or entry.raw != start.raw]
            start = None
        return [
            ListedTask(to_key((await self._reader.decode(entry))["_id"]), b64encode(entry.raw).decode())
            for entry in found[:limit]
        ]

    @guarded
    async def count_tasks(self, owner: str | None, tag: str | None, most: int) -> int:
        counts = [len(await self._between(run | _FIRST, run | _LAST, most, {})) for run in _runs(owner, tag)]
        return min(sum(counts), most)

    @guarded
    async def tags(self, owner: str | None, limit: int) -> list[str]:
        """Jump from one tag to the next in the index, because `distinct` reads every document for lists."""
        [run] = _runs(owner, None)
        tags: dict[str, None] = {}
        value: object = None  # Numbers and then texts sort between null and objects.
        end = {**run, "tags": {}, **_FIRST}
        while len(tags) < limit and (
            found := await self._between({**run, "tags": value, **_LAST}, end, 1, {})
        ):
            seen, value = value, (await self._reader.decode(found[0])).get("tags")
            if value == seen or not isinstance(value, str | int | float | bson.Decimal128):
                break
            if is_tag(tag := as_text(value)):
                tags[str(tag)] = None
        return list(tags)

    async def with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, before: str | None, limit: int
    ) -> list[ListedTask]:
        return await self.in_facet(facet(owner, status, tag), before, limit)

    async def in_facet(self, name: str, before: str | None, limit: int) -> list[ListedTask]:
        run = {"facets": name}
        found = await self._newest("taskState", run, {"$lt": before or END_PLACE}, limit, {"place": 1})
        return [ListedTask(fields["_id"], fields["place"]) for fields in found]

    @guarded
    async def count_with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, most: int
    ) -> int:
        query = {"facets": facet(owner, status, tag)}
        return await self.database["taskState"].count_documents(query, limit=most)

    async def changes(
        self, owner: str | None, before: str | None, limit: int, after: str = "", skip: Collection[str] = ()
    ) -> list[ListedTask]:
        places = {"$gt": after, "$lt": before or END_PLACE, "$nin": list(skip)}
        run = {"owner": owner} if owner else {}
        found = await self._newest("taskHistory", run, places, limit, {"place": 1, "taskId": 1})
        return [ListedTask(to_key(fields["taskId"]), fields["place"]) for fields in found]

    @guarded
    async def change_rows(self, places: Collection[str]) -> dict[str, HistoryRow]:
        query = {"place": {"$in": list(places)}}
        found = self.database["taskHistory"].find(query, {"textContent": 0, "outerHtml": 0})
        return {fields["place"]: read_row(fields) async for fields in found}

    async def alerts(
        self, owner: str | None, task_key: str | None, status: DeliveryStatus, before: str | None, limit: int
    ) -> list[OutboxEntry]:
        scope = {"alert.task.key": task_key} if task_key else {"owner": owner} if owner else {}
        found = await self._newest("outbox", {**scope, "status": status}, {"$lt": before or END_PLACE}, limit)
        return [OutboxEntry.from_fields(fields) for fields in found]

    @guarded
    async def reassign(self, owners: Mapping[str, str | None]) -> None:
        await reassign(self.database, owners)

    @guarded
    async def _newest(
        self, table: str, run: Fields, places: Fields, limit: int, only: Fields | None = None
    ) -> list[Fields]:
        index = [(name, 1) for name in (*run, "place")]
        query, order = {**run, "place": places}, [("place", -1)]
        return await self.database[table].find(query, only, sort=order, limit=limit, hint=index).to_list()

    async def _between(
        self, low: Fields | RawBSONDocument, high: Fields, limit: int, query: Fields
    ) -> list[RawBSONDocument]:
        """Read index entries in order. Asked to sort by a list such as `tags`, MongoDB would read all."""
        command = {
            "find": "task",
            "filter": query,
            "hint": dict(index_for(high)),
            "min": low,
            "max": high,
            "limit": limit,
            "batchSize": limit,
            "singleBatch": True,
            "returnKey": True,
        }
        try:
            reply = await self.database.command(command, codec_options=self._reader.raw.codec_options)
        except OperationFailure as error:
            if isinstance(low, RawBSONDocument) and error.code in _BAD_BOUNDS:
                raise BadCursorError from None
            raise
        return list(reply["cursor"]["firstBatch"])


def index_for(filters: Iterable[str]) -> list[tuple[str, int]]:
    return [(name, 1) for name in filters if name not in _ORDER] + [(name, -1) for name in _ORDER]


def _runs(owner: str | None, tag: str | None) -> list[Fields]:
    """Return the prefixes of the index entries that match. The tag `2026` may be stored as a number."""
    scope = {"userId": to_id(owner)} if owner else {}
    return [{**scope, "tags": each} for each in spellings(tag)] if tag else [scope]


def _entry(position: str) -> RawBSONDocument:
    try:
        raw = b64decode(position, validate=True)
        bson.decode(raw, CODEC)
    except (ValueError, BSONError):
        raise BadCursorError from None
    return RawBSONDocument(raw)


def _run_of(entry: RawBSONDocument, runs: Sequence[Fields]) -> int:
    """Find the prefix that a position has. One that has none would page through other people's tasks."""
    fields = bson.decode(entry.raw, CODEC)
    for number, run in enumerate(runs):
        same = all(to_key(fields.get(name)) == to_key(value) for name, value in run.items())
        if list(fields) == [*run, *_ORDER] and same:
            return number
    raise BadCursorError


def _word_filters(word: str) -> list[Fields]:
    pattern = {"$regex": re.escape(word).replace("\0", r"\x00"), "$options": "i"}
    exact = {"$in": [id_of(key) for key in keys_spelled(word)]}
    return [{name: test} for name in _SEARCHED for test in (pattern, exact)]
