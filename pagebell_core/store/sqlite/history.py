"""History rows."""

from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

from msgspec.structs import replace

from pagebell_core.page_keys import site_key_of
from pagebell_core.records.history import MINOR_PLACES, VERDICTS, HistoryRow, Verdict
from pagebell_core.store.delta_blobs import DeltaBlobs
from pagebell_core.store.ports import BlobReferences, FinishedCheck
from pagebell_core.store.sqlite.database import ITEMS, Database, listed, write_together
from pagebell_core.store.sqlite.row_texts import StoredRow, with_texts, without_texts

_INSERT = """
INSERT OR IGNORE INTO history
(task_key, begin_time, finish_time, verdict, lag, id, place, hashes, body, text_in_blob, html, owner)
SELECT column1, column2, column3, column4, column5, column6, column7, column8, column9, column11, column12,
CASE WHEN column7 NOT NULL THEN (SELECT owner FROM task WHERE key IN (column1, column10)) END FROM ({rows})"""
_DELETE = "DELETE FROM history WHERE task_key = ? AND begin_time = ?"
_STORED = "body, text_in_blob, html"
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
    def __init__(self, database: Database, blobs: DeltaBlobs) -> None:
        self.database = database
        self._blobs = blobs

    async def add(self, rows: Sequence[HistoryRow]) -> None:
        if rows:
            columns = [*map(_columns, rows, await without_texts(self._blobs, rows))]
            await self.database.write(lambda connection: write_together(connection, _INSERT, columns))

    async def overwrite(self, rows: Sequence[HistoryRow]) -> None:
        columns = [*map(_columns, rows, await without_texts(self._blobs, rows))]

        def write(connection: Connection) -> None:
            connection.executemany(_DELETE, [(row.task_key, row.begin_time) for row in rows])
            write_together(connection, _INSERT, columns)

        await self.database.write(write)

    async def amend(self, row: HistoryRow, version: int) -> bool:
        query = """SELECT body FROM history WHERE task_key = ? AND begin_time = ?
                   AND coalesce(json_extract(body, '$.model.version'), 0) = ?"""
        statement = "UPDATE history SET body = ? WHERE task_key = ? AND begin_time = ?"

        def write(connection: Connection) -> bool:
            if found := connection.execute(query, (row.task_key, row.begin_time, version)).fetchone():
                stored = HistoryRow.from_json(found[0])
                amended = replace(stored, reason=row.reason, codes=row.codes, model=row.model)
                connection.execute(statement, (amended.to_json(), row.task_key, row.begin_time))
            return bool(found)

        return await self.database.write(write)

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

    async def at_times(self, begin_times: Mapping[str, int]) -> list[HistoryRow]:
        query = f"""SELECT {_STORED} FROM {ITEMS} CROSS JOIN history
                    ON task_key = CAST(substr(CAST(item AS BLOB), instr(item, ' ') + 1) AS TEXT)
                    AND begin_time = CAST(item AS INTEGER)"""
        names = listed(f"{time} {key}" for key, time in begin_times.items())
        return await self._read(await self.database.rows(query, names))

    async def find(self, task_key: str, row_id: str) -> HistoryRow | None:
        condition = "task_key = ? AND id = ? ORDER BY begin_time DESC"
        return next(iter(await self._rows(condition, task_key, row_id, 1)), None)

    async def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[HistoryRow], None]:
        async for rows in self.database.by_task("history", task_keys, "begin_time", _STORED, batch):
            yield await self._read(rows)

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
        query = """SELECT begin_time, finish_time, verdict, place, hashes, iif(hashes = '', body, NULL)
                   FROM history WHERE task_key = ? AND hashes IS NOT NULL ORDER BY begin_time"""
        return [
            BlobReferences(
                begin,
                finish,
                verdict,
                hashes.split() or HistoryRow.from_json(body).hashes,
                (place or "").startswith(MINOR_PLACES),
            )
            for begin, finish, verdict, place, hashes, body in await self.database.rows(query, task_key)
        ]

    async def delete(self, task_key: str, begin_times: Collection[int]) -> None:
        await self.database.execute_each(_DELETE, [(task_key, time) for time in begin_times])

    async def delete_finished(self, verdict: Verdict, before: int, limit: int) -> int:
        statement = """DELETE FROM history WHERE rowid IN
                       (SELECT rowid FROM history WHERE verdict = ? AND finish_time < ? LIMIT ?)"""
        return await self.database.execute(statement, verdict, before, limit)

    async def delete_all(self, task_key: str) -> None:
        await self.database.delete_in_steps("history", "task_key = ?", task_key)

    async def _rows(self, condition: str, *parameters: object) -> list[HistoryRow]:
        query = f"SELECT {_STORED} FROM history WHERE {condition} LIMIT ?"
        return await self._read(await self.database.rows(query, *parameters))

    async def _read(self, found: Sequence[Any]) -> list[HistoryRow]:
        stored = [StoredRow(HistoryRow.from_json(body), *texts) for body, *texts in found]
        return await with_texts(self._blobs, stored)


def add_rows(connection: Connection, rows: Sequence[HistoryRow]) -> None:
    """Insert rows as they are, which suits those without a text."""
    write_together(connection, _INSERT, [_columns(row, StoredRow(row)) for row in rows])


def _columns(row: HistoryRow, stored: StoredRow) -> tuple[object, ...]:
    when = (row.task_key, row.begin_time, row.finish_time)
    # A body without its text is short, so the hashes are read from there and their column is left empty.
    hashes = "" if stored.text_in_blob and row.page_hash else " ".join(row.hashes) or None
    listing = (row.id, row.place, hashes)
    texts = (stored.text_in_blob, stored.html)
    return (*when, row.verdict, row.lag, *listing, stored.row.to_json(), site_key_of(row.task_key), *texts)
