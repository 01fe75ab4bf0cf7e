"""Task states, with the values that queries need copied into columns."""

import json
from collections.abc import AsyncGenerator, Collection, Sequence
from functools import lru_cache
from sqlite3 import Connection

from msgspec.structs import replace

from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import new_version
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed, write_together
from pagebell_core.store.sqlite.history import add_rows

_COLUMNS = "key, version, planner, due_at, wake_at, lane, ready_at, facets, place, body"
_INSERT = f"INSERT OR IGNORE INTO state ({_COLUMNS}) {{rows}}"
_UPDATE = """UPDATE state SET (version, planner, due_at, wake_at, lane, ready_at, facets, place, body)
             = (column2, column3, column4, column5, column6, column7, column8, column9, column10)
             FROM ({rows}) WHERE key = column1 AND version = column11"""
_DUE = """
SELECT text FROM (
    SELECT key AS text FROM state WHERE wake_at <= ?1 AND planner IN ('', ?3) ORDER BY wake_at LIMIT ?4
) UNION ALL SELECT text FROM (
    SELECT key AS text FROM state WHERE due_at <= ?2 AND planner IN ('', ?3) ORDER BY due_at LIMIT ?4
)"""


class SqliteStates:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def load(self, keys: Collection[str]) -> dict[str, TaskState]:
        states = await self._states(f"key {ANY_OF}", listed(keys)) if keys else []
        return {state.key: state for state in states}

    async def save(self, states: Sequence[TaskState], durable: bool = True) -> dict[str, TaskState]:
        uneventful = {state.key: state.rows[0] for state in states if _is_uneventful(state)}
        renewed = [
            replace(state, version=new_version(), rows=() if state.key in uneventful else state.rows)
            for state in states
        ]
        pairs = list(zip(states, renewed, strict=True))
        inserts = [_columns(new) for old, new in pairs if not old.version]
        updates = [(*_columns(new), old.version) for old, new in pairs if old.version]

        def write(connection: Connection) -> list[TaskState]:
            written = write_together(connection, _INSERT, inserts)
            written += write_together(connection, _UPDATE, updates)
            stored = renewed if written == len(renewed) else _stored(connection, renewed)
            add_rows(connection, [uneventful[state.key] for state in stored if state.key in uneventful])
            return stored

        return {state.key: state for state in await self.database.write(write, durable)} if states else {}

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM state WHERE key = ?", key)

    async def due(self, now: int, horizon: int, scheduler: str | None, limit: int) -> list[str]:
        return list(dict.fromkeys(await self.database.texts(_DUE, now, horizon, scheduler or "", limit)))

    async def stream(self, batch: int, prefix: str = "") -> AsyncGenerator[list[TaskState], None]:
        after, end = prefix, f"{prefix}\U0010ffff"
        while states := await self._states("key > ? AND key < ? ORDER BY key LIMIT ?", after, end, batch):
            after = states[-1].key
            yield states

    async def count_ready(self, before: int) -> int:
        query = """SELECT count(*) FROM state WHERE due_at < ? OR wake_at BETWEEN 1 AND ? AND lane IS NULL
                   UNION ALL SELECT count(*) FROM state WHERE lane IS NOT NULL AND ready_at < ?"""
        return sum(await self.database.column(query, before, before, before))

    async def published_queues(self) -> set[str]:
        return set(await self.database.column("SELECT DISTINCT lane FROM state WHERE lane IS NOT NULL"))

    async def waiting_in(self, queue: str, ready_before: int, limit: int) -> list[TaskState]:
        condition = "lane = ? AND ready_at < ? ORDER BY ready_at LIMIT ?"
        return await self._states(condition, queue, ready_before, limit)

    async def _states(self, condition: str, *parameters: object) -> list[TaskState]:
        query = f"SELECT body FROM state WHERE {condition}"
        return TaskState.from_json_lines(await self.database.lines(query, *parameters))


def _is_uneventful(state: TaskState) -> bool:
    """Tell whether the state's row has no text and no consequence, so it can go straight to the history."""
    rows = state.rows
    return len(rows) == 1 and rows[0].verdict == "unchanged" and not (state.alerts or rows[0].text_content)


def _stored(connection: Connection, states: Sequence[TaskState]) -> list[TaskState]:
    query = f"SELECT key, version FROM state WHERE key {ANY_OF}"
    versions = dict(connection.execute(query, (listed(state.key for state in states),)))
    return [state for state in states if versions.get(state.key) == state.version]


def _columns(state: TaskState) -> tuple[object, ...]:
    queue, ready_at = (state.pending.queue, state.pending.ready_at) if state.pending else (None, None)
    planning = (state.planner or "", state.due_at, state.wake_at, queue, ready_at)
    return state.key, state.version, *planning, _as_json(state.facets), state.place, state.to_json()


_as_json = lru_cache(256)(json.dumps)
