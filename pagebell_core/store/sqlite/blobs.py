"""Store whole blobs in SQLite."""

from collections.abc import AsyncGenerator, Collection, Sequence

from pagebell_core.store.ports import Blob, BlobName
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

    async def load(self, names: Collection[BlobName], max_bytes: int) -> list[Blob]:
        query = "SELECT task_key, hash, data FROM blob WHERE task_key = ? AND hash = ? AND length(data) <= ?"
        return await self.database.read(
            lambda db: [Blob(*row) for name in set(names) for row in db.execute(query, (*name, max_bytes))]
        )

    async def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]:
        async for rows in self.database.by_task("blob", task_keys, "hash", "task_key, hash, data", batch):
            yield [Blob(*row) for row in rows]

    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int:
        condition = f"task_key = ? AND put_at < ? AND hash NOT {ANY_OF}"
        return await self.database.delete_in_steps("blob", condition, task_key, put_before, listed(keep))

    async def delete(self, names: Collection[BlobName], put_before: int) -> None:
        statement = "DELETE FROM blob WHERE task_key = ? AND hash = ? AND put_at < ?"
        await self.database.execute_each(statement, [(*name, put_before) for name in names], durable=False)
