"""Task documents."""

import json
from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from pagebell_core.documents import ERROR, NEXT_TIME, Fields, TaskDocument, dump_extended, load_extended
from pagebell_core.ids import digest, id_text
from pagebell_core.models.filing import Filing, facets, place, search_text
from pagebell_core.store.ports import Annotation
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed
from pagebell_core.store.sqlite.listings import reassign

_LAST_CHARACTER = "\U0010ffff"
_INSERT = """INSERT OR IGNORE INTO task (owner, twin, words, facets, place, document, key)
             VALUES (?, ?, ?, ?, ?, ?, ?)"""
_UPDATE = "UPDATE task SET owner = ?, twin = ?, words = ?, facets = ?, place = ?, document = ? WHERE key = ?"


@dataclass
class SqliteTasks:
    database: Database
    sweep_rate: int = 50
    """Low, because Pagebell's own edits announce themselves: the sweep only covers a crash in between."""

    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        def write(connection: Connection) -> set[str]:
            new = [each for each in documents if connection.execute(_INSERT, _columns(each)).rowcount]
            # A task's past may have been stored ahead of it.
            reassign(connection, {each.key: each.owner for each in new if each.owner})
            return {each.key for each in new}

        return await self.database.write(write) if documents else set()

    async def load(self, keys: Collection[str], portable: bool = False) -> dict[str, TaskDocument]:
        rows = await self.database.rows(f"SELECT key, document FROM task WHERE key {ANY_OF}", listed(keys))
        return {key: TaskDocument(key, load_extended(text)) for key, text in rows}

    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        def rewrite(connection: Connection) -> None:
            if (fields := _fields(connection, key)) is not None:
                document = TaskDocument(key, _without(fields | values, unset))
                connection.execute(_UPDATE, _columns(document))
                if document.owner != TaskDocument(key, fields).owner:
                    reassign(connection, {key: document.owner})

        await self.database.write(rewrite)

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM task WHERE key = ?", key)

    async def stream(self, batch: int, portable: bool = False) -> AsyncGenerator[list[TaskDocument], None]:
        query = "SELECT rowid, key, document FROM task WHERE rowid > ? ORDER BY rowid LIMIT ?"
        after = 0
        while rows := await self.database.rows(query, after, batch):
            after = rows[-1][0]
            yield [TaskDocument(key, load_extended(text)) for _, key, text in rows]

    async def watching(self, page_url: str, selector: str | None, owner: str | None) -> str | None:
        query = f"SELECT key FROM task WHERE twin = ? {'AND owner = ?' if owner else ''} LIMIT 1"
        found = await self.database.column(query, digest(page_url, selector or None), *filter(None, [owner]))
        return next(iter(found), None)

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
                    text = dump_extended(_without(fields, () if note.error else (ERROR,)))
                    connection.execute(
                        "UPDATE task SET document = ? WHERE key = ?", (text, note.document.key)
                    )

        # One log orders all writes, so a crash cannot undo this and keep the later write that relies on it.
        await self.database.write(rewrite, durable=False)


def _fields(connection: Connection, key: str) -> Fields | None:
    row = connection.execute("SELECT document FROM task WHERE key = ?", (key,)).fetchone()
    return load_extended(row[0]) if row else None


def _without(fields: Fields, unset: Collection[str]) -> Fields:
    return {name: value for name, value in fields.items() if name not in unset}


def _columns(document: TaskDocument) -> tuple[str | None, ...]:
    filing, fields = Filing.of(document), document.fields
    return (
        filing.owner,
        digest(fields.get("pageURL"), fields.get("cssSelector") or None),
        search_text(document),
        json.dumps(facets(filing.owner, None, filing.tags)),
        place(filing.created, document.key),
        dump_extended(fields),
        document.key,
    )
