"""Read pages of tasks, changes and alerts.

Triggers keep the table `listing` in step with tasks and states.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from sqlite3 import Connection

from pagebell_core.records.alert import DeliveryStatus, OutboxEntry
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import TaskStatus, facet
from pagebell_core.store.listings import END_PLACE, ListedTask
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed
from pagebell_core.store.sqlite.outbox import SqliteOutbox

_TAGS = """
WITH RECURSIVE tag (facet) AS (
    SELECT :first UNION ALL
    SELECT (SELECT min(facet) FROM listing WHERE facet > tag.facet AND facet < :last)
    FROM tag WHERE facet IS NOT NULL LIMIT :limit + 1
) SELECT facet FROM tag WHERE facet IS NOT NULL AND facet != :untagged AND facet != :first"""
"""This query jumps from one tag to the next in the index, however many tasks lie between."""


class SqliteListings:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def tasks(
        self, owner: str | None, tag: str | None, before: str | None, limit: int, words: Sequence[str] = ()
    ) -> list[ListedTask]:
        return await self._listed(facet(owner, None, tag), before, limit, words)

    async def count_tasks(self, owner: str | None, tag: str | None, most: int) -> int:
        return await self._count(facet(owner, None, tag), most)

    async def tags(self, owner: str | None, limit: int) -> list[str]:
        untagged = facet(owner, None, None)
        start = untagged.removesuffix('"]')
        values = {"first": start, "last": f"{start}\x80", "untagged": untagged, "limit": limit + 1}
        rows = await self.database.read(lambda connection: connection.execute(_TAGS, values).fetchall())
        return [json.loads(name)[-1] for (name,) in rows[:limit]]

    async def with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, before: str | None, limit: int
    ) -> list[ListedTask]:
        return await self._listed(facet(owner, status, tag), before, limit)

    async def count_with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, most: int
    ) -> int:
        return await self._count(facet(owner, status, tag), most)

    async def in_facet(self, name: str, before: str | None, limit: int) -> list[ListedTask]:
        return await self._listed(name, before, limit)

    async def changes(
        self, owner: str | None, before: str | None, limit: int, after: str = "", skip: Collection[str] = ()
    ) -> list[ListedTask]:
        scope, values = _scope(owner)
        query = f"""SELECT task_key, place FROM history WHERE {scope} place > ? AND place < ?
                    AND place NOT {ANY_OF} ORDER BY place DESC LIMIT ?"""
        rows = await self.database.rows(query, *values, after, before or END_PLACE, listed(skip), limit)
        return [ListedTask(*row) for row in rows]

    async def change_rows(self, places: Collection[str]) -> dict[str, HistoryRow]:
        query = f"""SELECT place, json_remove(body, '$.textContent', '$.outerHtml') FROM history
                    WHERE place {ANY_OF}"""
        rows = await self.database.rows(query, listed(places))
        return {place: HistoryRow.from_json(body) for place, body in rows}

    async def alerts(
        self, owner: str | None, task_key: str | None, status: DeliveryStatus, before: str | None, limit: int
    ) -> list[OutboxEntry]:
        scope, values = _scope(owner, task_key)
        condition = f"{scope} status = ? AND place < ? ORDER BY place DESC LIMIT ?"
        outbox = SqliteOutbox(self.database)
        return await outbox.select(condition, *values, status, before or END_PLACE, limit)

    async def reassign(self, owners: Mapping[str, str | None]) -> None:
        if owners:
            await self.database.write(lambda connection: reassign(connection, owners))

    async def _listed(
        self, name: str, before: str | None, limit: int, words: Sequence[str] = ()
    ) -> list[ListedTask]:
        holds = " AND ".join(["instr(words, ?)"] * len(words))
        search = f"AND (SELECT {holds} FROM task WHERE task.key = listing.key)" if words else ""
        query = f"""SELECT key, place FROM listing WHERE facet = ? AND place < ? {search}
                    ORDER BY place DESC LIMIT ?"""
        rows = await self.database.rows(query, name, before or END_PLACE, *words, limit)
        return [ListedTask(*row) for row in rows]

    async def _count(self, name: str, most: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM listing WHERE facet = ? LIMIT ?)"
        return sum(await self.database.column(query, name, most))


def reassign(connection: Connection, owners: Mapping[str, str | None]) -> None:
    values = [{"key": key, "owner": owner} for key, owner in owners.items()]
    for table in ("history", "outbox"):
        connection.executemany(
            f"""UPDATE {table} SET owner = :owner
                WHERE task_key = :key AND +place NOT NULL AND +owner IS NOT :owner""",
            values,
        )


def _scope(owner: str | None, task_key: str | None = None) -> tuple[str, list[str]]:
    if task_key:
        return "task_key = ? AND", [task_key]
    return ("owner = ? AND", [owner]) if owner else ("", [])
