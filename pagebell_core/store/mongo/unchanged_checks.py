"""Read and delete the rows of unchanged checks in bulk."""

from collections import defaultdict
from collections.abc import Sequence

from pymongo import DeleteMany

from pagebell_core.clock import from_datetime, to_datetime
from pagebell_core.records.confirmations import UnchangedCheck
from pagebell_core.store.mongo.database import Table, first, guarded, to_id, to_key, write_ignoring_duplicates
from pagebell_core.task.documents import Fields

_ONLY = dict.fromkeys(("taskId", "sequence", "beginTime", "finishTime"), 1)


class MongoUnchangedChecks:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def finished(self, before: int, limit: int) -> list[UnchangedCheck]:
        query = {"verdict": "unchanged", "finishTime": {"$lt": to_datetime(before)}}
        return list(map(_check, await first(self.table, query, ("finishTime", 1), limit, _ONLY)))

    @guarded
    async def between(self, task_key: str, after: int, before: int) -> list[UnchangedCheck]:
        query = _between(task_key, after, before) | {"verdict": "unchanged"}
        return list(map(_check, await first(self.table, query, ("beginTime", 1), None, _ONLY)))

    @guarded
    async def text_times(self, task_key: str, after: int, before: int) -> list[int]:
        query = _between(task_key, after, before) | {"verdict": {"$in": ["baseline", "changed"]}}
        return [int(row["beginTime"]) async for row in self.table.find(query, {"beginTime": 1})]

    @guarded
    async def delete(self, checks: Sequence[UnchangedCheck]) -> None:
        times = defaultdict(list)
        for check in checks:
            times[check.task_key].append(check.begin_time)
        writes = [DeleteMany({"taskId": to_id(key), "beginTime": {"$in": times[key]}}) for key in times]
        await write_ignoring_duplicates(self.table, writes)


def _between(task_key: str, after: int, before: int) -> Fields:
    return {"taskId": to_id(task_key), "beginTime": {"$gt": after, "$lt": before}}


def _check(row: Fields) -> UnchangedCheck:
    finish_time = from_datetime(row["finishTime"])
    return UnchangedCheck(to_key(row["taskId"]), int(row["sequence"]), int(row["beginTime"]), finish_time)
