"""Store small records by id: the versioned record tables, and each process's latest heartbeat."""

from collections.abc import AsyncGenerator, Collection, Sequence
from sqlite3 import Connection
from typing import Generic

from msgspec.structs import replace

from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.store.ports import TableRecord, new_version
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed


class SqliteRecordTable(Generic[TableRecord]):
    def __init__(self, database: Database, table: str, record: type[TableRecord]) -> None:
        self.database = database
        self.table = table
        self.record: type[TableRecord] = record

    async def load(self, ids: Collection[str]) -> dict[str, TableRecord]:
        rows = await self.database.rows(f"SELECT id, body FROM {self.table} WHERE id {ANY_OF}", listed(ids))
        return {name: self.record.unpack(body) for name, body in rows}

    async def save(self, records: Sequence[TableRecord], durable: bool = True) -> dict[str, TableRecord]:
        writes = [(record.version, replace(record, version=new_version())) for record in records]

        def write(connection: Connection) -> dict[str, TableRecord]:
            return {new.id: new for version, new in writes if self._write(connection, version, new)}

        return await self.database.write(write, durable) if writes else {}

    async def delete(self, ids: Collection[str]) -> None:
        await self.database.execute(f"DELETE FROM {self.table} WHERE id {ANY_OF}", listed(ids))

    async def count(self, least_rank: int = 0) -> int:
        [count] = await self.database.column(f"SELECT count(*) FROM {self.table} WHERE rank >= ?", least_rank)
        return int(count)

    async def stream(self, batch: int, least_rank: int = 0) -> AsyncGenerator[list[TableRecord], None]:
        query = f"SELECT rank, id, body FROM {self.table} WHERE (rank, id) > (?, ?) ORDER BY rank, id LIMIT ?"
        after = (least_rank, "")
        while rows := await self.database.rows(query, *after, batch):
            after = rows[-1][:2]
            yield [self.record.unpack(body) for _, _, body in rows]

    def _write(self, connection: Connection, expected: int, record: TableRecord) -> bool:
        row: tuple[object, ...] = (record.version, record.rank, record.pack(), record.id)
        if expected:
            query = f"UPDATE {self.table} SET version = ?, rank = ?, body = ? WHERE id = ? AND version = ?"
            return connection.execute(query, (*row, expected)).rowcount > 0
        query = f"INSERT OR IGNORE INTO {self.table} (version, rank, body, id) VALUES (?, ?, ?, ?)"
        return connection.execute(query, row).rowcount > 0


class SqliteHeartbeats:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def put(self, heartbeats: Sequence[Heartbeat]) -> None:
        rows = [(beat.id, beat.to_json()) for beat in heartbeats]
        statement = "REPLACE INTO heartbeat (id, body) VALUES (?, ?)"
        await self.database.execute_each(statement, rows, durable=False)

    async def all(self) -> list[Heartbeat]:
        bodies = await self.database.column("SELECT body FROM heartbeat")
        return [Heartbeat.from_json(body) for body in bodies]

    async def forget(self, ids: Collection[str]) -> None:
        await self.database.execute(f"DELETE FROM heartbeat WHERE id {ANY_OF}", listed(ids))
