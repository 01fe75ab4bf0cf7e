"""Run one SQLite connection on a thread of its own, so that a sync to disk never stalls the event loop."""

import asyncio
import json
import shutil
import sqlite3
import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from pagebell_core.errors import UnavailableError

T = TypeVar("T")

BUSY_SECONDS = 30
ROWS_AT_ONCE = 64
KEPT_LOG_BYTES = 16 * 1024 * 1024
SPARE_BYTES = 512 * 1024
"""After a deletion, the file and its log may exceed their content by this much."""
STEP_SECONDS = 0.05
LEAST_FREE_BYTES = 1024 * 1024
"""With less, small writes may still fit into the log while a page does not."""
ITEMS = "(SELECT replace(replace(value, char(1, 3), char(0)), char(1, 2), char(1)) AS item FROM json_each(?))"
"""A subquery that unpacks one parameter made by `listed`, so that no batch meets the limit on variables."""
ANY_OF = f"IN {ITEMS}"
DAMAGE_ADVICE = "`pagebell doctor` shows the damage, and `pagebell export FILE.pagebell` saves the rest"


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT


def listed(values: Iterable[str]) -> str:
    # SQLite's JSON ends a text at a NUL, which would make one key stand for another.
    return json.dumps([value.replace("\1", "\1\2").replace("\0", "\1\3") for value in values])


def write_together(connection: Connection, statement: str, rows: Sequence[Sequence[object]]) -> int:
    """Run `statement` with many rows in the place of `{rows}`, and return how many it changed.

    Python hands its lock to the event loop and back at each step of a statement, which costs more than
    writing a row. Taking rows in powers of two keeps the statements few enough to stay prepared.
    """
    changed = start = 0
    while start < len(rows):
        count = min(1 << (len(rows) - start).bit_length() - 1, ROWS_AT_ONCE)
        values = [value for row in rows[start : start + count] for value in row]
        changed += connection.execute(_for_rows(statement, len(rows[0]), count), values).rowcount
        start += count
    return changed


@cache
def _for_rows(statement: str, width: int, count: int) -> str:
    return statement.format(rows="VALUES " + ", ".join([f"({', '.join('?' * width)})"] * count))


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = Path(f"{path}-wal")
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._connection: Connection | None = None

    async def read(self, work: Callable[[Connection], T]) -> T:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._thread, lambda: work(self._connect()))
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            hint = DAMAGE_ADVICE if is_damage(error) else self.full_disk()
            cause = f"{error}; {hint}" if hint else error
            raise UnavailableError(f"the store {self._path} cannot be used: {cause}") from error

    async def write(self, work: Callable[[Connection], T], durable: bool = True) -> T:
        def in_transaction(connection: Connection) -> T:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with transaction(connection):
                return work(connection)

        return await self.read(in_transaction)

    async def rows(self, query: str, *parameters: object) -> list[Any]:
        return await self.read(lambda connection: connection.execute(query, parameters).fetchall())

    async def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in await self.rows(query, *parameters)]

    async def texts(self, query: str, *parameters: object) -> list[str]:
        """Fetch a query's column `text` in one step of the statement. `write_together` says why."""
        [found] = await self.column(f"SELECT json_group_array(text) FROM ({query})", *parameters)
        return list(json.loads(found))

    async def lines(self, query: str, *parameters: object) -> str:
        """Fetch a query's column `body` as JSON Lines, in one step of the statement."""
        [found] = await self.column(f"SELECT group_concat(body, char(10)) FROM ({query})", *parameters)
        return str(found or "")

    async def by_task(
        self, table: str, task_keys: Collection[str], order: str, columns: str, batch: int
    ) -> AsyncGenerator[list[Any], None]:
        """Stream these tasks' rows, task by task. `order` names columns that are unique within a task."""
        width = order.count(",") + 1
        select = f"SELECT task_key, {order}, {columns} FROM {table} WHERE"
        rest = f"{select} task_key = ? AND ({order}) > ({', '.join('?' * width)}) ORDER BY {order} LIMIT ?"
        following = f"{select} task_key {ANY_OF} ORDER BY task_key, {order} LIMIT ?"
        keys = sorted(set(task_keys))
        rows = await self.rows(following, listed(keys), batch)
        while rows:
            yield [row[width + 1 :] for row in rows]
            last = rows[-1][: width + 1]
            keys = keys[keys.index(last[0]) :]
            rows = await self.rows(rest, *last, batch) or await self.rows(following, listed(keys[1:]), batch)

    async def execute(self, statement: str, *parameters: object) -> int:
        """Run a statement in a transaction, and return the number of rows changed."""
        count = await self.write(lambda connection: connection.execute(statement, parameters).rowcount)
        if count and statement.startswith("DELETE"):
            await self.shrink()
        return count

    async def execute_each(
        self, statement: str, rows: Sequence[Sequence[object] | dict[str, object]], durable: bool = True
    ) -> list[bool]:
        """Run a statement for each set of parameters in one transaction, and tell which changed a row."""
        if not rows:
            return []
        changed = await self.write(
            lambda db: [db.execute(statement, row).rowcount > 0 for row in rows], durable
        )
        if durable and any(changed) and statement.startswith("DELETE"):
            await self.shrink()
        return changed

    async def delete_in_steps(self, table: str, condition: str, *parameters: object) -> int:
        """Delete any number of rows in short transactions, between which other writers get their turn."""
        statement = (
            f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT ?)"
        )
        total, limit = 0, ROWS_AT_ONCE
        while True:
            began = time.monotonic()
            total += (count := await self.execute(statement, *parameters, limit))
            if count < limit:
                return total
            await asyncio.sleep(took := time.monotonic() - began)
            limit = 2 * limit if took < STEP_SECONDS else max(limit // 2, ROWS_AT_ONCE)

    async def shrink(self) -> None:
        """Give back what deletions have freed. The file gets shorter only when the log is written to it."""

        def work(connection: Connection) -> None:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            taken = sum(file.stat().st_size for file in (self._path, self._log) if file.exists())
            if taken > connection.execute(query).fetchone()[0] + SPARE_BYTES:
                empty_log(connection)

        with suppress(UnavailableError):  # The deletion itself has succeeded.
            await self.read(work)

    def full_disk(self) -> str | None:
        try:
            free = shutil.disk_usage(self._path.parent).free
        except OSError:
            return None
        return (
            f"the disk of {self._path.parent} is full; free some space" if free < LEAST_FREE_BYTES else None
        )

    def last_write(self) -> object:
        try:
            return self._log.stat().st_mtime_ns
        except OSError:
            return object()

    async def close(self) -> None:
        if self._connection is not None:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._connection.close)
        self._thread.shutdown()

    def _connect(self) -> Connection:
        if self._connection is None:
            # Tasks hold passwords and webhook secrets.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=0o600)
            connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            # SQLite reuses its log and never shortens it, however large one import or long read has made it.
            connection.execute(f"PRAGMA journal_size_limit = {KEPT_LOG_BYTES}")
            # A statement that writes many rows keeps a journal of its own, which needs no file.
            connection.execute("PRAGMA temp_store = MEMORY")
            # SQLite's own `lower` knows only ASCII.
            connection.create_function("fold", 1, lambda text: text and text.lower(), deterministic=True)
            self._connection = connection
        return self._connection


def empty_log(connection: Connection) -> None:
    """Write the log to the file and cut both to size. If a reader is in the way, a later write will."""
    connection.execute(f"PRAGMA busy_timeout = {round(STEP_SECONDS * 1000)}")
    try:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def use_write_ahead_log(connection: Connection) -> None:
    # When two processes switch a new file at once, SQLite fails one at once instead of letting it wait.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
