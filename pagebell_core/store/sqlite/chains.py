"""Store chains of versions in SQLite. Triggers keep the table that finds a version's chain."""

import json
from collections.abc import AsyncGenerator, Collection, Sequence
from sqlite3 import Connection

import msgspec

from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.ports import BlobName, new_version
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed

_COLUMNS = "id, task_key, version, CAST(hashes AS BLOB), frames"
_SELECT = f"SELECT {_COLUMNS} FROM chain WHERE"
_UNCHANGED = "task_key = :task AND id = :id AND version = :expected"
_INSERT = "INSERT OR IGNORE INTO chain VALUES (:task, :id, :version, :hashes, :frames)"
_UPDATE = f"UPDATE chain SET version = :version, hashes = :hashes, frames = :frames WHERE {_UNCHANGED}"
_DELETE = f"DELETE FROM chain WHERE {_UNCHANGED}"


class SqliteChains:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def load(self, names: Collection[BlobName]) -> list[VersionChain]:
        hashes: dict[str, list[str]] = {}
        for task_key, content_hash in names:
            hashes.setdefault(task_key, []).append(content_hash)
        query = f"""{_SELECT} task_key = ?1
                    AND id IN (SELECT chain FROM chain_member WHERE task_key = ?1 AND hash {ANY_OF})"""
        rows = await self.database.read(
            lambda db: [row for key, own in hashes.items() for row in db.execute(query, (key, listed(own)))]
        )
        return [read_chain(*row) for row in rows]

    async def get(self, task_key: str, chain_id: str) -> VersionChain | None:
        rows = await self.database.rows(f"{_SELECT} task_key = ? AND id = ?", task_key, chain_id)
        return read_chain(*rows[0]) if rows else None

    async def with_others(self, task_key: str, keep: Collection[str]) -> list[str]:
        query = f"SELECT chain FROM chain_member WHERE task_key = ? AND hash NOT {ANY_OF}"
        return sorted(set(await self.database.column(query, task_key, listed(keep))))

    async def stream(
        self, task_keys: Collection[str], batch: int
    ) -> AsyncGenerator[list[VersionChain], None]:
        async for rows in self.database.by_task("chain", task_keys, "id", _COLUMNS, batch):
            yield [read_chain(*row) for row in rows]

    async def save(self, chains: Sequence[VersionChain]) -> set[str]:
        saved = await self.database.write(lambda db: {chain.id for chain in chains if _write(db, chain)})
        if not all(chain.versions for chain in chains):
            await self.database.shrink()
        return saved


def _write(connection: Connection, chain: VersionChain) -> bool:
    statement = _DELETE if not chain.versions else _UPDATE if chain.version else _INSERT
    keys = {"task": chain.task_key, "id": chain.id, "expected": chain.version, "version": new_version()}
    values = {"hashes": json.dumps(chain.hashes), "frames": chain.body}
    return connection.execute(statement, keys | values).rowcount > 0


def read_chain(
    chain_id: str, task_key: str, version: int, hashes: bytes | str, frames: bytes
) -> VersionChain:
    try:
        names = msgspec.json.decode(hashes, type=list[str])
    except (msgspec.DecodeError, TypeError, ValueError):
        names = []
    return VersionChain.unpack(chain_id, task_key, version, names, frames)
