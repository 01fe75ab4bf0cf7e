"""Find damage in a store's file, and copy all that is readable of it into a new one.

A table and the index of its keys lie on different pages. So the index names the rows that the table has lost,
and leads past the damage to those behind it. The functions block, and raise UnavailableError.
"""

import json
import re
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from sqlite3 import Connection, Row

import msgspec

from pagebell_content.hashing import sha256
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.records.bookkeeping import LostRow
from pagebell_core.records.compression import decompress
from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.sqlite.chains import read_chain
from pagebell_core.store.sqlite.database import BUSY_SECONDS, is_damage

MAX_FAULTS = 20
_REBUILT = ("listing", "change_entry", "change_term", "chain_member", "heartbeat", "site")
"""Triggers or running roles fill these tables again."""
_RECORD_COLUMNS = ("body", "document", "alert")
_PAGE_REPORT = "SELECT * FROM pragma_quick_check(100000000) LIMIT 1"
"""The first row is about pages. Python reads a row ahead, and would lose this one if the next failed."""


def find_damage(path: Path) -> list[str]:
    """Read the whole file, and describe its first few faults."""
    with _failures(path), closing(_open(path)) as source:
        return list(islice(_faults(source), MAX_FAULTS))


def _faults(source: Connection) -> Iterator[str]:
    try:
        for (report,) in source.execute(f"PRAGMA integrity_check({MAX_FAULTS})"):
            yield from (line for line in report.splitlines() if line != "ok" and not line.startswith("***"))
        # SQLite keeps no checksums, so damage inside a long value passes its own check.
        for table in _tables(source):
            for row in source.execute(f"SELECT rowid, * FROM {table}"):
                if not _is_sound(row):
                    yield f"row {row[0]} of the table {table} is garbled"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        yield str(error)


def salvage(path: Path, target: Path) -> list[LostRow]:
    """Write a new store with the readable rows, and return the others. The damaged file is not changed."""
    snapshot = target.with_suffix(".damaged")
    with _failures(path), closing(_open(target)) as new:
        with closing(_open(path)) as live, closing(_open(snapshot)) as copy:
            live.backup(copy)
        with closing(_open(snapshot)) as source:
            new.execute("PRAGMA auto_vacuum = FULL")
            new.execute("BEGIN")
            for (statement,) in source.execute(
                "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
            ):
                new.execute(statement)
            new.execute(f"PRAGMA user_version = {source.execute('PRAGMA user_version').fetchone()[0]}")
            copies = [_TableCopy(table, new) for table in _tables(source)]
            for each in copies:
                each.copy_reachable(source)
            report = "".join(row[0] for row in _readable(source, _PAGE_REPORT))
        for each in copies:
            for page in re.findall(r"Page (\d+)(?::| is) never used", report) if each.missing else ():
                each.copy_orphan(snapshot, int(page))
        new.execute("COMMIT")
    return [row for each in copies for row in each.lost()]


class _TableCopy:
    def __init__(self, table: str, new: Connection) -> None:
        self.missing: dict[int, tuple[object, ...]] = {}
        self._table = table
        self._new = new
        self._index = f"sqlite_autoindex_{table}_1"
        self._columns = [column["name"] for column in new.execute(f"PRAGMA index_info({self._index})")]
        self._select = f"SELECT rowid, * FROM {table} NOT INDEXED"
        self._has_unnamed = False
        self._emptied: set[int] = set()
        self._lost_versions: set[tuple[str, str]] = set()

    def copy_reachable(self, source: Connection) -> None:
        is_whole = self._copy(source, "ORDER BY rowid") or self._copy(source, "ORDER BY rowid DESC")
        columns = ", ".join(self._columns)
        keys = f"SELECT rowid, {columns} FROM {self._table} INDEXED BY {self._index} ORDER BY {columns}"
        try:
            for rowid, *key in source.execute(keys):
                if not self._has(rowid):
                    self._copy(source, "WHERE rowid = ?", rowid)
                if not self._has(rowid):
                    self.missing[rowid] = tuple(key)
        except sqlite3.DatabaseError:
            self._has_unnamed = not is_whole

    def copy_orphan(self, snapshot: Path, page: int) -> None:
        """Take missing rows from a page whose parent is damaged, by making it the table's root."""
        with closing(_open(snapshot)) as source:
            source.execute("PRAGMA synchronous = OFF")
            source.execute("UPDATE sqlite_master SET rootpage = ? WHERE name = ?", (page, self._table))
        with closing(_open(snapshot)) as source:
            for row in _readable(source, self._select):
                if self.missing.get(row[0]) == tuple(row[name] for name in self._columns) and self._add(row):
                    del self.missing[row[0]]

    def lost(self) -> list[LostRow]:
        keys = [*self.missing.values(), *([()] if self._has_unnamed else [])]
        versions = [LostRow("blob", name) for name in sorted(self._lost_versions)]
        return [*(LostRow(self._table, key) for key in keys), *versions]

    def _copy(self, source: Connection, clause: str, *parameters: object) -> bool:
        """Copy rows until the damage, and tell whether there was none."""
        is_whole, rows = True, _readable(source, f"{self._select} {clause}", *parameters)
        while True:
            try:
                is_whole &= self._add(next(rows))
            except StopIteration as end:
                return bool(is_whole and end.value)

    def _add(self, row: Row) -> bool:
        values = dict(row)
        if self._table == "chain" and (chain := _chain(row)).versions:
            damaged = _damaged_versions(chain)
            self._lost_versions.update((chain.task_key, name) for name in damaged)
            if not (chain := chain.without(damaged)).versions:
                self._emptied.add(row[0])
                return True
            values |= {"hashes": json.dumps(chain.hashes), "frames": chain.body}
        elif not _is_sound(row):
            return False
        columns, marks = ", ".join(values), ", ".join("?" * len(values))
        self._new.execute(
            f"INSERT OR IGNORE INTO {self._table} ({columns}) VALUES ({marks})", (*values.values(),)
        )
        return True

    def _has(self, rowid: int) -> bool:
        query = f"SELECT 1 FROM {self._table} WHERE rowid = ?"
        return rowid in self._emptied or bool(self._new.execute(query, (rowid,)).fetchone())


def _readable(source: Connection, query: str, *parameters: object) -> Generator[Row, None, bool]:
    """Yield a query's rows until it fails, and return whether it came to its end."""
    with suppress(sqlite3.DatabaseError):
        yield from source.execute(query, parameters)
        return True
    return False


def _is_sound(row: Row) -> bool:
    values = dict(row)
    try:
        if "data" in values:
            return bool(sha256(decompress(values["data"])) == values["hash"])
        if "frames" in values:
            return bool((chain := _chain(row)).versions) and not _damaged_versions(chain)
        for record in (values[name] for name in _RECORD_COLUMNS if name in values):
            decode = msgspec.msgpack.decode if isinstance(record, bytes) else json.loads
            decode(record)
    except (InvalidInputError, msgspec.DecodeError, ValueError, TypeError):
        return False
    return True


def _chain(row: Row) -> VersionChain:
    return read_chain(row["id"], row["task_key"], row["version"], row["hashes"], row["frames"])


def _damaged_versions(chain: VersionChain) -> set[str]:
    sound = {name for name, content in chain.contents(chain.hashes) if sha256(content) == name}
    return set(chain.hashes) - sound


def _tables(source: Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return [name for (name,) in source.execute(query) if name not in _REBUILT]


def _open(path: Path) -> Connection:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    connection.row_factory = Row
    # Bytes that are no UTF-8 become a character that no JSON may hold, so that their row counts as garbled.
    connection.text_factory = _text
    connection.execute("PRAGMA writable_schema = ON")  # This also opens a file whose end is cut off.
    return connection


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "\0"


@contextmanager
def _failures(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise UnavailableError(f"the store {path} cannot be read through: {error}") from error
