"""History rows."""

from collections.abc import AsyncGenerator, Collection, Sequence
from sqlite3 import Connection

from pagebell_core.page_keys import site_key_of
from pagebell_core.records.history import MINOR_PLACES, VERDICTS, HistoryRow, Verdict
from pagebell_core.store.ports import BlobReferences, FinishedCheck
from pagebell_core.store.sqlite.database import Database, write_together

_INSERT = """
INSERT OR IGNORE INTO history
(task_key, begin_time, finish_time, verdict, lag, id, place, hashes, body, owner)
SELECT column1, column2, column3, column4, column5, column6, column7, column8, column9,
CASE WHEN column7 NOT NULL THEN (SELECT owner FROM task WHERE key IN (column1, column10)) END FROM ({rows})"""
_FINISHES = " UNION ALL ".join(
    f"SELECT finish_time, verdict, lag FROM history WHERE verdict = '{verdict}' AND finish_time >= :since"
    for verdict in VERDICTS
)
"""SQLite merges these runs of the index, where for `IN` it would sort them."""
_TALLY = " UNION ALL ".join(
    f"SELECT '{verdict}', count(*) FROM history WHERE verdict = '{verdict}' AND finish_time >= :since"
    for verdict in VERDICTS
)
"""Counting each run of the index is several times quicker than `GROUP BY`."""


class SqliteHistory:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def add(self, rows: Sequence[HistoryRow]) -> None:
        if rows:
            await self.database.write(lambda connection: add_rows(connection, rows))

    async def amend(self, row: HistoryRow, version: int) -> bool:
        statement = """UPDATE history SET body = ? WHERE task_key = ? AND begin_time = ?
                       AND coalesce(json_extract(body, '$.model.version'), 0) = ?"""
        return (
            await self.database.execute(statement, row.to_json(), row.task_key, row.begin_time, version) > 0
        )

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        return await self._rows(
            "task_key = ? AND begin_time > ? ORDER BY begin_time", task_key, begin_time, limit
        )

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        return await self.before(task_key, 2**63 - 1, limit, verdict)

    async def before(
        self, task_key: str, begin_time: int, limit: int, verdict: Verdict | None = None
    ) -> list[HistoryRow]:
        # The plus sign keeps SQLite off the index over all tasks, and `!=` leads it to the partial one.
        kind = "+verdict = coalesce(?, verdict)"
        if verdict not in (None, "unchanged"):
            kind = "verdict = ? AND verdict != 'unchanged'"
        condition = f"task_key = ? AND begin_time < ? AND {kind} ORDER BY begin_time DESC"
        return (await self._rows(condition, task_key, begin_time, verdict, limit))[::-1]

    async def at(self, task_key: str, begin_time: int) -> HistoryRow | None:
        return next(iter(await self._rows("task_key = ? AND begin_time = ?", task_key, begin_time, 1)), None)

    async def find(self, task_key: str, row_id: str) -> HistoryRow | None:
        condition = "task_key = ? AND id = ? ORDER BY begin_time DESC"
        return next(iter(await self._rows(condition, task_key, row_id, 1)), None)

    async def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[HistoryRow], None]:
        async for rows in self.database.by_task("history", task_keys, "begin_time", "body", batch):
            yield [HistoryRow.from_json(body) for (body,) in rows]

    async def finishes(self, since: int, limit: int) -> list[FinishedCheck]:
        query, values = (
            f"{_FINISHES} ORDER BY finish_time DESC LIMIT :limit",
            {"since": since, "limit": limit},
        )
        rows = await self.database.read(lambda connection: connection.execute(query, values).fetchall())
        return [FinishedCheck(*row) for row in rows]

    async def count_verdicts(self, since: int) -> dict[str, int]:
        rows = await self.database.read(lambda db: db.execute(_TALLY, {"since": since}).fetchall())
        return {verdict: count for verdict, count in rows if count}

    async def blob_references(self, task_key: str) -> list[BlobReferences]:
        query = """SELECT begin_time, finish_time, verdict, hashes, place FROM history
                   WHERE task_key = ? AND hashes IS NOT NULL ORDER BY begin_time"""
        rows = await self.database.rows(query, task_key)
        return [
            BlobReferences(begin, finish, verdict, hashes.split(), (place or "").startswith(MINOR_PLACES))
            for begin, finish, verdict, hashes, place in rows
        ]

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


def add_rows(connection: Connection, rows: Sequence[HistoryRow]) -> None:
    write_together(connection, _INSERT, [_columns(row) for row in rows])


def _columns(row: HistoryRow) -> tuple[object, ...]:
    when = (row.task_key, row.begin_time, row.finish_time)
    listed = (row.id, row.place, " ".join(row.hashes) or None)
    return (*when, row.verdict, row.lag, *listed, row.to_json(), site_key_of(row.task_key))
