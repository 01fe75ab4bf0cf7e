"""Task states, with the values that queries need copied into columns."""

import json
from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from pagebell_core.copying import replace
from pagebell_core.models.state import TaskState
from pagebell_core.store.ports import new_version
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed

_INSERT = """INSERT OR IGNORE INTO state
             (version, planner, due_at, wake_at, lane, ready_at, facets, place, body, key)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_UPDATE = """UPDATE state
             SET version = ?, planner = ?, due_at = ?, wake_at = ?, lane = ?, ready_at = ?,
             facets = ?, place = ?, body = ?
             WHERE key = ? AND version = ?"""
_DUE = """
SELECT key FROM (
    SELECT key FROM state WHERE wake_at <= :now AND planner IN ('', :planner) ORDER BY wake_at LIMIT :limit
) UNION ALL SELECT key FROM (
    SELECT key FROM state WHERE due_at <= :horizon AND planner IN ('', :planner) ORDER BY due_at LIMIT :limit
)"""


@dataclass
class SqliteStates:
    database: Database

    async def load(self, keys: Collection[str]) -> dict[str, TaskState]:
        rows = await self.database.rows(f"SELECT key, body FROM state WHERE key {ANY_OF}", listed(keys))
        return {key: TaskState.from_json(body) for key, body in rows}

    async def save(self, states: Sequence[TaskState], durable: bool = True) -> dict[str, TaskState]:
        writes = [(state.version, replace(state, version=new_version())) for state in states]

        def write(connection: Connection) -> dict[str, TaskState]:
            return {state.key: state for version, state in writes if _write(connection, version, state)}

        return await self.database.write(write, durable) if writes else {}

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM state WHERE key = ?", key)

    async def due(self, now: int, horizon: int, scheduler: str | None, limit: int) -> list[str]:
        values = {"now": now, "horizon": horizon, "planner": scheduler or "", "limit": limit}
        rows = await self.database.read(lambda connection: connection.execute(_DUE, values).fetchall())
        return list(dict.fromkeys(key for (key,) in rows))

    async def stream(self, batch: int) -> AsyncGenerator[list[TaskState], None]:
        query = "SELECT key, body FROM state WHERE key > ? ORDER BY key LIMIT ?"
        after = ""
        while rows := await self.database.rows(query, after, batch):
            after = rows[-1][0]
            yield [TaskState.from_json(body) for _, body in rows]

    async def count_ready(self, before: int) -> int:
        query = """SELECT count(*) FROM state WHERE due_at < ? OR wake_at BETWEEN 1 AND ? AND lane IS NULL
                   UNION ALL SELECT count(*) FROM state WHERE lane IS NOT NULL AND ready_at < ?"""
        return sum(await self.database.column(query, before, before, before))

    async def lanes(self) -> set[str]:
        return set(await self.database.column("SELECT DISTINCT lane FROM state WHERE lane IS NOT NULL"))

    async def in_lane(self, lane: str, ready_before: int, limit: int) -> list[TaskState]:
        query = "SELECT body FROM state WHERE lane = ? AND ready_at < ? ORDER BY ready_at LIMIT ?"
        return [
            TaskState.from_json(body) for body in await self.database.column(query, lane, ready_before, limit)
        ]


def _write(connection: Connection, expected: int, state: TaskState) -> bool:
    lane, ready_at = (state.pending.lane, state.pending.ready_at) if state.pending else (None, None)
    row = (
        state.version,
        state.planner or "",
        state.due_at,
        state.wake_at,
        lane,
        ready_at,
        json.dumps(state.facets),
        state.place,
        state.to_json(),
        state.key,
    )
    cursor = connection.execute(_UPDATE, (*row, expected)) if expected else connection.execute(_INSERT, row)
    return cursor.rowcount > 0
