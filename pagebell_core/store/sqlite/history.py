"""History rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagebell_core.models.history import HistoryRow, Verdict
from pagebell_core.store.sqlite.database import Database


@dataclass
class SqliteHistory:
    database: Database

    async def add(self, rows: Sequence[HistoryRow]) -> None:
        await self.database.execute_each(
            """INSERT OR IGNORE INTO history (task_key, begin_time, finish_time, verdict, body)
               VALUES (?, ?, ?, ?, ?)""",
            [(row.task_key, row.begin_time, row.finish_time, row.verdict, row.to_json()) for row in rows],
        )

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        return await self._rows(
            "task_key = ? AND begin_time > ? ORDER BY begin_time", task_key, begin_time, limit
        )

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        condition = "task_key = ? AND verdict = coalesce(?, verdict) ORDER BY begin_time DESC"
        return (await self._rows(condition, task_key, verdict, limit))[::-1]

    async def delete_all(self, task_key: str) -> None:
        await self.database.execute("DELETE FROM history WHERE task_key = ?", task_key)

    async def _rows(self, condition: str, *parameters: object) -> list[HistoryRow]:
        bodies = await self.database.column(
            f"SELECT body FROM history WHERE {condition} LIMIT ?", *parameters
        )
        return [HistoryRow.from_json(body) for body in bodies]
