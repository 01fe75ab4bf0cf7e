"""History rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pagebell_core.models.history import VERDICTS, HistoryRow, Verdict
from pagebell_core.store.ports import Keeper
from pagebell_core.store.sqlite.database import Database

_SINCE = f"FROM history WHERE verdict IN {VERDICTS} AND finish_time >= ?"
"""Naming every verdict lets the index serve."""


@dataclass
class SqliteHistory:
    database: Database

    async def add(self, rows: Sequence[HistoryRow]) -> None:
        await self.database.execute_each(
            """INSERT OR IGNORE INTO history (task_key, begin_time, finish_time, verdict, lag, hashes, body)
               VALUES (?, ?, ?, ?, ?, nullif(?, ''), ?)""",
            [
                (r.task_key, r.begin_time, r.finish_time, r.verdict, r.lag, " ".join(r.hashes), r.to_json())
                for r in rows
            ],
        )

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        return await self._rows(
            "task_key = ? AND begin_time > ? ORDER BY begin_time", task_key, begin_time, limit
        )

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        condition = "task_key = ? AND verdict = coalesce(?, verdict) ORDER BY begin_time DESC"
        return (await self._rows(condition, task_key, verdict, limit))[::-1]

    async def tally(self, since: int) -> dict[str, int]:
        return dict(await self.database.rows(f"SELECT verdict, count(*) {_SINCE} GROUP BY verdict", since))

    async def lags(self, since: int, limit: int) -> list[int]:
        return await self.database.column(
            f"SELECT lag {_SINCE} ORDER BY finish_time DESC LIMIT ?", since, limit
        )

    async def keepers(self, task_key: str) -> list[Keeper]:
        query = """SELECT begin_time, finish_time, verdict, hashes FROM history
                   WHERE task_key = ? AND hashes IS NOT NULL ORDER BY begin_time"""
        rows = await self.database.rows(query, task_key)
        return [Keeper(begin, finish, verdict, hashes.split()) for begin, finish, verdict, hashes in rows]

    async def delete(self, task_key: str, begin_times: Collection[int]) -> None:
        statement = "DELETE FROM history WHERE task_key = ? AND begin_time = ?"
        await self.database.execute_each(statement, [(task_key, time) for time in begin_times])

    async def delete_finished(self, verdict: Verdict, before: int, limit: int) -> int:
        statement = """DELETE FROM history WHERE rowid IN
                       (SELECT rowid FROM history WHERE verdict = ? AND finish_time < ? LIMIT ?)"""
        return await self.database.execute(statement, verdict, before, limit)

    async def delete_all(self, task_key: str) -> None:
        await self.database.execute("DELETE FROM history WHERE task_key = ?", task_key)

    async def _rows(self, condition: str, *parameters: object) -> list[HistoryRow]:
        bodies = await self.database.column(
            f"SELECT body FROM history WHERE {condition} LIMIT ?", *parameters
        )
        return [HistoryRow.from_json(body) for body in bodies]
