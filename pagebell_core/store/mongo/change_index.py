"""Find changes by their terms, which are a list in each row of `taskHistory` that found a change."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from pymongo import UpdateOne

from pagebell_core.clock import NEVER, from_datetime, to_datetime
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place
from pagebell_core.store.change_index import UNINDEXED, IndexedChange, Terms
from pagebell_core.store.listings import BadCursorError
from pagebell_core.store.mongo.database import (
    Table,
    guarded,
    to_key,
    without_journal,
    write_ignoring_duplicates,
)
from pagebell_core.store.mongo.history import read_row
from pagebell_core.task.documents import Fields

BY_TERM = [("terms", 1), ("finishTime", 1), ("_id", 1)]
HAS_TERMS = {"terms": {"$exists": True}}
"""The filter of the index BY_TERM."""
_POSITION = re.compile("([0-9]{16})(.*)", re.DOTALL)


class MongoChangeIndex:
    def __init__(self, table: Table) -> None:
        self.table = table

    async def unindexed(self, limit: int) -> list[IndexedChange]:
        return await self.find([[UNINDEXED]], place(0, ""), place(NEVER, ""), limit)

    @guarded
    async def find(self, groups: Sequence[Terms], after: str, before: str, limit: int) -> list[IndexedChange]:
        first, *others = groups
        (start, start_id), (end, end_id) = _parts(after), _parts(before)
        # In an expression the other groups cannot take the place of the first in the index.
        tests: list[Fields] = [
            {"$gt": [["$finishTime", "$_id"], {"$literal": [start, start_id]}]},
            {"$lt": [["$finishTime", "$_id"], {"$literal": [end, end_id]}]},
            *({"$size": {"$setIntersection": ["$terms", list(each)]}} for each in others),
        ]
        query = {
            "terms": {"$in": list(first)},
            "finishTime": {"$gte": start, "$lte": end},
            "$expr": {"$and": tests},
        }
        only = dict.fromkeys(("taskId", "beginTime", "finishTime"), 1)
        order = [("finishTime", -1), ("_id", -1)]
        return [
            IndexedChange(
                to_key(row["taskId"]),
                int(row["beginTime"]),
                place(from_datetime(row["finishTime"]), row["_id"]),
            )
            async for row in self.table.find(query, only, sort=order, limit=limit, hint=BY_TERM)
        ]

    @guarded
    async def rows(self, changes: Sequence[IndexedChange]) -> list[HistoryRow]:
        query = {"_id": {"$in": [_parts(each.position)[1] for each in changes]}}
        left_out = dict.fromkeys(("textContent", "outerHtml", "terms"), 0)
        return [read_row(fields) async for fields in self.table.find(query, left_out)]

    @guarded
    async def count(self, terms: Terms, most: int) -> int:
        return await self.table.count_documents({"terms": {"$in": list(terms)}}, limit=most, hint=BY_TERM)

    @guarded
    async def put(self, changes: Sequence[tuple[IndexedChange, Collection[int]]]) -> None:
        writes = [
            UpdateOne({"_id": _parts(change.position)[1]}, {"$set": {"terms": sorted(terms)}})
            for change, terms in changes
        ]
        await write_ignoring_duplicates(without_journal(self.table), writes)


def _parts(position: str) -> tuple[datetime, str]:
    if not (found := _POSITION.fullmatch(position)) or int(found[1]) > NEVER:
        raise BadCursorError
    return to_datetime(int(found[1])), found[2]
