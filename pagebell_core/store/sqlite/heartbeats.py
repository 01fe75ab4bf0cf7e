"""The latest heartbeat of each process."""

from collections.abc import Collection, Sequence

from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed


class SqliteHeartbeats:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def put(self, heartbeats: Sequence[Heartbeat]) -> None:
        rows = [(beat.id, beat.to_json()) for beat in heartbeats]
        await self.database.execute_each(
            "REPLACE INTO heartbeat (id, body) VALUES (?, ?)", rows, durable=False
        )

    async def all(self) -> list[Heartbeat]:
        return [
            Heartbeat.from_json(body) for body in await self.database.column("SELECT body FROM heartbeat")
        ]

    async def forget(self, ids: Collection[str]) -> None:
        await self.database.execute(f"DELETE FROM heartbeat WHERE id {ANY_OF}", listed(ids))
