"""Task documents."""

from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from pagebell_core.documents import ERROR, NEXT_TIME, Fields, TaskDocument, dump_extended, load_extended
from pagebell_core.ids import id_text
from pagebell_core.store.ports import Annotation
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed

_LAST_CHARACTER = "\U0010ffff"


@dataclass
class SqliteTasks:
    database: Database
    sweep_rate: int = 50
    """Low, because Pagebell's own edits announce themselves: the sweep only covers a crash in between."""

    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        new = await self.database.execute_each(
            "INSERT OR IGNORE INTO task (key, document) VALUES (?, ?)",
            [(document.key, dump_extended(document.fields)) for document in documents],
        )
        return {document.key for document, is_new in zip(documents, new, strict=True) if is_new}

    async def load(self, keys: Collection[str]) -> dict[str, TaskDocument]:
        rows = await self.database.rows(f"SELECT key, document FROM task WHERE key {ANY_OF}", listed(keys))
        return {key: TaskDocument(key, load_extended(text)) for key, text in rows}

    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        def rewrite(connection: Connection) -> None:
            if (fields := _fields(connection, key)) is not None:
                _put(connection, key, fields | values, unset)

        await self.database.write(rewrite)

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM task WHERE key = ?", key)

    async def stream(self, batch: int) -> AsyncGenerator[list[TaskDocument], None]:
        query = "SELECT rowid, key, document FROM task WHERE rowid > ? ORDER BY rowid LIMIT ?"
        after = 0
        while rows := await self.database.rows(query, after, batch):
            after = rows[-1][0]
            yield [TaskDocument(key, load_extended(text)) for _, key, text in rows]

    async def named(self, alias: str, limit: int) -> list[str]:
        return await self.database.column("SELECT key FROM task WHERE alias = ? LIMIT ?", alias, limit)

    async def starting_with(self, prefix: str, limit: int) -> list[str]:
        starts = (f"o:{prefix.lower()}", f"s:{prefix}")
        return await self.database.column(
            "SELECT key FROM task WHERE key BETWEEN ? AND ? OR key BETWEEN ? AND ? LIMIT ?",
            *(bound for start in starts for bound in (start, start + _LAST_CHARACTER)),
            limit,
        )

    async def followers(self, keys: Collection[str]) -> dict[str, str]:
        query = f"SELECT key, leader FROM task WHERE leader {ANY_OF}"
        return dict(await self.database.rows(query, listed(map(id_text, keys))))

    async def touched(self, now: int, scheduler: str | None, limit: int) -> list[str]:
        query = "SELECT key FROM task WHERE scheduler IN ('', ?) AND next_time <= ? LIMIT ?"
        return await self.database.column(query, scheduler or "", now, limit)

    async def annotate(self, annotations: Sequence[Annotation]) -> None:
        def rewrite(connection: Connection) -> None:
            for note in annotations:
                fields = _fields(connection, note.document.key)
                if fields is not None and fields.get(NEXT_TIME) == note.document.fields.get(NEXT_TIME):
                    fields |= {NEXT_TIME: note.next_time, ERROR: note.error}
                    _put(connection, note.document.key, fields, () if note.error else (ERROR,))

        # One log orders all writes, so a crash cannot undo this and keep the later write that relies on it.
        await self.database.write(rewrite, durable=False)


def _fields(connection: Connection, key: str) -> Fields | None:
    row = connection.execute("SELECT document FROM task WHERE key = ?", (key,)).fetchone()
    return load_extended(row[0]) if row else None


def _put(connection: Connection, key: str, fields: Fields, unset: Collection[str]) -> None:
    kept = {name: value for name, value in fields.items() if name not in unset}
    connection.execute("UPDATE task SET document = ? WHERE key = ?", (dump_extended(kept), key))
