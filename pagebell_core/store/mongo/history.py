"""The collection `taskHistory`, which other programs may read."""

from collections.abc import Sequence
from dataclasses import dataclass

from pymongo import InsertOne

from pagebell_core.clock import from_datetime
from pagebell_core.documents import Fields
from pagebell_core.models.history import HistoryRow, Verdict
from pagebell_core.store.mongo.database import Table, first, guarded, to_id, to_key, write_ignoring_duplicates

_OURS = {"$exists": True}
"""Rows that an earlier monitor left in the collection have no verdict."""


@dataclass
class MongoHistory:
    table: Table

    @guarded
    async def add(self, rows: Sequence[HistoryRow]) -> None:
        await write_ignoring_duplicates(self.table, [InsertOne(row.to_document()) for row in rows])

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        query = {"taskId": to_id(task_key), "beginTime": {"$gt": begin_time}, "verdict": _OURS}
        return await self._rows(query, 1, limit)

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        query = {"taskId": to_id(task_key), "verdict": verdict or _OURS}
        return (await self._rows(query, -1, limit))[::-1]

    @guarded
    async def delete_all(self, task_key: str) -> None:
        await self.table.delete_many({"taskId": to_id(task_key)})

    @guarded
    async def _rows(self, query: Fields, direction: int, limit: int) -> list[HistoryRow]:
        found = await first(self.table, query, ("beginTime", direction), limit)
        return [_row(fields) for fields in found]


def _row(fields: Fields) -> HistoryRow:
    own = {
        "id": fields["_id"],
        "taskKey": to_key(fields["taskId"]),
        "finishTime": from_datetime(fields["finishTime"]),
    }
    return HistoryRow.from_fields(fields | own)
