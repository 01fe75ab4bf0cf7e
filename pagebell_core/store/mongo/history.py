"""The collection `taskHistory`, which other programs may read."""

from collections.abc import AsyncGenerator, Collection, Mapping, Sequence

from pymongo import InsertOne, ReplaceOne

from pagebell_core.clock import from_datetime, to_datetime
from pagebell_core.records.history import MINOR_PLACES, VERDICTS, HistoryRow, Verdict
from pagebell_core.store.change_index import UNINDEXED
from pagebell_core.store.mongo.database import (
    Table,
    first,
    guarded,
    in_batches,
    to_id,
    to_key,
    write_ignoring_duplicates,
)
from pagebell_core.store.mongo.owners import owners_of
from pagebell_core.store.ports import BlobReferences, FinishedCheck
from pagebell_core.task.documents import Fields

_OURS = {"$exists": True}
"""Rows that an earlier monitor left in the collection have no verdict."""


class MongoHistory:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def add(self, rows: Sequence[HistoryRow]) -> None:
        owners = await owners_of(self.table.database, {row.task_key for row in rows if row.place})
        writes = [InsertOne(row_document(row, owners.get(row.task_key))) for row in rows]
        await write_ignoring_duplicates(self.table, writes)

    @guarded
    async def overwrite(self, rows: Sequence[HistoryRow]) -> None:
        owners = await owners_of(self.table.database, {row.task_key for row in rows if row.place})
        writes = [ReplaceOne({"_id": row.id}, row_document(row, owners.get(row.task_key))) for row in rows]
        await write_ignoring_duplicates(self.table, writes)

    @guarded
    async def amend(self, row: HistoryRow, version: int) -> bool:
        fields = row.to_fields()
        query = {"_id": row.id, "model.version": version or {"$exists": False}}
        written = {name: fields[name] for name in ("reason", "codes", "model") if name in fields}
        return (await self.table.update_one(query, {"$set": written})).matched_count > 0

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        query = {"taskId": to_id(task_key), "beginTime": {"$gt": begin_time}, "verdict": _OURS}
        return await self._rows(query, 1, limit)

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        return await self.before(task_key, 2**63 - 1, limit, verdict)

    async def before(
        self, task_key: str, begin_time: int, limit: int, verdict: Verdict | None = None
    ) -> list[HistoryRow]:
        query = {"taskId": to_id(task_key), "beginTime": {"$lt": begin_time}, "verdict": verdict or _OURS}
        return (await self._rows(query, -1, limit))[::-1]

    async def at(self, task_key: str, begin_time: int) -> HistoryRow | None:
        query = {"taskId": to_id(task_key), "beginTime": begin_time, "verdict": _OURS}
        return next(iter(await self._rows(query, 1, 1)), None)

    @guarded
    async def at_times(self, begin_times: Mapping[str, int]) -> list[HistoryRow]:
        pairs = [{"taskId": to_id(key), "beginTime": time} for key, time in begin_times.items()]
        found = await self.table.find({"$or": pairs}).to_list() if pairs else []
        return [read_row(fields) for fields in found if "verdict" in fields]

    @guarded
    async def find(self, task_key: str, row_id: str) -> HistoryRow | None:
        found = await self.table.find_one({"_id": row_id, "taskId": to_id(task_key), "verdict": _OURS})
        return read_row(found) if found else None

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[HistoryRow], None]:
        query = {"taskId": {"$in": [to_id(key) for key in task_keys]}, "verdict": _OURS}
        order = [("taskId", 1), ("beginTime", 1)]
        return in_batches(self.table.find(query, sort=order, hint=order), batch, read_row)

    @guarded
    async def finishes(self, since: int, limit: int) -> list[FinishedCheck]:
        only = dict.fromkeys(("finishTime", "verdict", "lag"), 1)
        return [
            FinishedCheck(from_datetime(row["finishTime"]), row["verdict"], row.get("lag", 0))
            for row in await first(self.table, _since(since), ("finishTime", -1), limit, only)
        ]

    @guarded
    async def count_verdicts(self, since: int) -> dict[str, int]:
        # One verdict is one run of the index, which MongoDB counts without looking at its entries.
        counts = {
            verdict: await self.table.count_documents(_since(since) | {"verdict": verdict})
            for verdict in VERDICTS
        }
        return {verdict: count for verdict, count in counts.items() if count}

    @guarded
    async def blob_references(self, task_key: str) -> list[BlobReferences]:
        query = {"taskId": to_id(task_key), "blobs": {"$exists": True}}
        only = dict.fromkeys(("beginTime", "finishTime", "verdict", "blobs", "place"), 1)
        return [
            BlobReferences(
                row["beginTime"],
                from_datetime(row["finishTime"]),
                row["verdict"],
                row["blobs"],
                row.get("place", "").startswith(MINOR_PLACES),
            )
            for row in await first(self.table, query, ("beginTime", 1), None, only)
        ]

    @guarded
    async def delete(self, task_key: str, begin_times: Collection[int]) -> None:
        await self.table.delete_many({"taskId": to_id(task_key), "beginTime": {"$in": list(begin_times)}})

    @guarded
    async def delete_finished(self, verdict: Verdict, before: int, limit: int) -> int:
        query = {"verdict": verdict, "finishTime": {"$lt": to_datetime(before)}}
        found = await first(self.table, query, ("finishTime", 1), limit, {"_id": 1})
        return (await self.table.delete_many({"_id": {"$in": [row["_id"] for row in found]}})).deleted_count

    @guarded
    async def delete_all(self, task_key: str) -> None:
        await self.table.delete_many({"taskId": to_id(task_key)})

    @guarded
    async def _rows(self, query: Fields, direction: int, limit: int) -> list[HistoryRow]:
        found = await first(self.table, query, ("beginTime", direction), limit)
        return [read_row(fields) for fields in found]


def _since(time: int) -> Fields:
    # Naming every verdict lets the index serve.
    return {"verdict": {"$in": list(VERDICTS)}, "finishTime": {"$gte": to_datetime(time)}}


def row_document(row: HistoryRow, owner: str | None) -> Fields:
    copies: Fields = {"blobs": row.hashes, "place": row.place, "owner": row.place and owner}
    copies["terms"] = [UNINDEXED] if row.verdict == "changed" else None
    return row.to_document() | {name: value for name, value in copies.items() if value}


def read_row(fields: Fields) -> HistoryRow:
    own = {
        "id": fields["_id"],
        "taskKey": to_key(fields["taskId"]),
        "finishTime": from_datetime(fields["finishTime"]),
    }
    return HistoryRow.from_fields(fields | own)
