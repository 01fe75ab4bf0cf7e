"""Read and delete the rows of unchanged checks in bulk."""

from collections.abc import Sequence

from pagebell_core.records.confirmations import UnchangedCheck
from pagebell_core.store.sqlite.database import Database

_SELECT = "SELECT task_key, json_extract(body, '$.sequence'), begin_time, finish_time FROM history WHERE"
_BETWEEN = "task_key = ? AND begin_time > ? AND begin_time < ?"


class SqliteUnchangedChecks:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def finished(self, before: int, limit: int) -> list[UnchangedCheck]:
        query = f"{_SELECT} verdict = 'unchanged' AND finish_time < ? ORDER BY finish_time LIMIT ?"
        return [UnchangedCheck(*row) for row in await self.database.rows(query, before, limit)]

    async def between(self, task_key: str, after: int, before: int) -> list[UnchangedCheck]:
        query = f"{_SELECT} {_BETWEEN} AND +verdict = 'unchanged' ORDER BY begin_time"
        return [UnchangedCheck(*row) for row in await self.database.rows(query, task_key, after, before)]

    async def text_times(self, task_key: str, after: int, before: int) -> list[int]:
        # The last condition leads SQLite to the partial index.
        query = f"""SELECT begin_time FROM history
                    WHERE {_BETWEEN} AND verdict IN ('baseline', 'changed') AND verdict != 'unchanged'"""
        return await self.database.column(query, task_key, after, before)

    async def delete(self, checks: Sequence[UnchangedCheck]) -> None:
        statement = "DELETE FROM history WHERE task_key = ? AND begin_time = ?"
        await self.database.execute_each(statement, [(each.task_key, each.begin_time) for each in checks])
