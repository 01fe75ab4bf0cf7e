"""Store compressed texts, pages and definitions in SQLite."""

from collections.abc import AsyncGenerator, Collection, Sequence

from pagebell_core.store.ports import Blob
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed


class SqliteBlobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def put(self, blobs: Sequence[Blob], now: int) -> None:
        await self.database.execute_each(
            """INSERT INTO blob (task_key, hash, put_at, data) VALUES (?, ?, ?, ?)
               ON CONFLICT (task_key, hash) DO UPDATE SET put_at = max(put_at, excluded.put_at)""",
            [(blob.task_key, blob.hash, now, blob.data) for blob in blobs],
        )

    async def get(self, task_key: str, content_hash: str) -> bytes | None:
        query = "SELECT data FROM blob WHERE task_key = ? AND hash = ?"
        return next(iter(await self.database.column(query, task_key, content_hash)), None)

    async def load(self, names: Collection[tuple[str, str]], max_bytes: int) -> list[Blob]:
        query = "SELECT task_key, hash, data FROM blob WHERE task_key = ? AND hash = ? AND length(data) <= ?"
        return await self.database.read(
            lambda db: [Blob(*row) for name in set(names) for row in db.execute(query, (*name, max_bytes))]
        )

    async def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]:
        async for rows in self.database.by_task("blob", task_keys, "hash", "task_key, hash, data", batch):
            yield [Blob(*row) for row in rows]

    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int:
        statement = f"DELETE FROM blob WHERE task_key = ? AND put_at < ? AND hash NOT {ANY_OF}"
        return await self.database.execute(statement, task_key, put_before, listed(keep))
