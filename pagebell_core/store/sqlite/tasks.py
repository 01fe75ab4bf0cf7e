"""Store task documents in SQLite."""

import json
from collections.abc import AsyncGenerator, Collection, Sequence
from itertools import filterfalse
from sqlite3 import Connection

from pagebell_content.hashing import fingerprint
from pagebell_core.ids import id_text
from pagebell_core.records.listing_keys import ListingKeys, facets, place, search_text
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed, write_together
from pagebell_core.store.sqlite.listings import reassign
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument, dump_extended, load_extended
from pagebell_core.task.fields import as_text

_LAST_CHARACTER = "\U0010ffff"
_COLUMNS = "owner, twin, words, facets, place, alias, scheduler, leader, next_time, document"
_VALUES = "?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
_INSERT = f"INSERT OR IGNORE INTO task ({_COLUMNS}, key) VALUES ({_VALUES}, ?)"
_UPDATE = f"UPDATE task SET ({_COLUMNS}) = ({_VALUES}) WHERE key = ?"
_ADVANCE = f"""UPDATE task SET next_time = column3,
               document = json_remove(json_set(document, '$.{NEXT_TIME}', column3), '$.{ERROR}')
               FROM ({{rows}}) WHERE key = column1 AND next_time = column2"""


class SqliteTasks:
    sweep_rate = 25
    """This is low, because Pagebell's edits notify the scheduler. The sweep covers a crash before that."""

    def __init__(self, database: Database) -> None:
        self.database = database

    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        def write(connection: Connection) -> set[str]:
            new = [each for each in documents if connection.execute(_INSERT, _columns(each)).rowcount]
            # A task's history and alerts may have been stored before the task.
            reassign(connection, {each.key: each.owner for each in new if each.owner})
            return {each.key for each in new}

        return await self.database.write(write) if documents else set()

    async def load(self, keys: Collection[str], portable: bool = False) -> dict[str, TaskDocument]:
        documents, _ = await self._documents(f"key {ANY_OF}", listed(keys)) if keys else ([], 0)
        return {document.key: document for document in documents}

    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        def rewrite(connection: Connection) -> None:
            if (fields := _fields(connection, key)) is not None:
                kept = {name: value for name, value in (fields | values).items() if name not in unset}
                document = TaskDocument(key, kept)
                connection.execute(_UPDATE, _columns(document))
                if document.owner != TaskDocument(key, fields).owner:
                    reassign(connection, {key: document.owner})

        await self.database.write(rewrite)

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM task WHERE key = ?", key)

    async def stream(self, batch: int, portable: bool = False) -> AsyncGenerator[list[TaskDocument], None]:
        condition = "rowid > ? ORDER BY rowid LIMIT ?"
        documents, last = await self._documents(condition, 0, batch)
        while documents:
            yield documents
            documents, last = await self._documents(condition, last, batch)

    async def watching(
        self, page_url: str, selector: str | None, owner: str | None, site: bool = False
    ) -> str | None:
        query = f"""SELECT key FROM task WHERE twin = ? {"AND owner = ?" if owner else ""}
                    AND coalesce(json_extract(document, '$.site'), 0) {"NOT IN" if site else "IN"} (0, '')
                    LIMIT 1"""
        twin = fingerprint(page_url, selector or None)
        return next(iter(await self.database.column(query, twin, *filter(None, [owner]))), None)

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
        query = "SELECT key AS text FROM task WHERE scheduler IN ('', ?) AND next_time <= ? LIMIT ?"
        return await self.database.texts(query, scheduler or "", now, limit)

    async def annotate(self, annotations: Sequence[ScheduleAnnotation]) -> None:
        advances = [
            (n.document.key, n.document.fields[NEXT_TIME], n.next_time)
            for n in annotations
            if _only_advances(n)
        ]

        def rewrite(connection: Connection) -> None:
            write_together(connection, _ADVANCE, advances)
            for annotation in filterfalse(_only_advances, annotations):
                _annotate(connection, annotation)

        # One log orders all writes, so a crash cannot undo this and keep the later write that relies on it.
        await self.database.write(rewrite, durable=False)

    async def _documents(self, condition: str, *parameters: object) -> tuple[list[TaskDocument], int]:
        """Fetch the matching documents and their last rowid, in one step of the statement."""
        query = f"""SELECT json_group_array(key), group_concat(document, char(10)), max(number)
                    FROM (SELECT key, document, rowid AS number FROM task WHERE {condition})"""
        [(keys, texts, last)] = await self.database.rows(query, *parameters)
        fields = map(load_extended, texts.split("\n") if texts else ())
        return list(map(TaskDocument, json.loads(keys), fields)), last


def _only_advances(annotation: ScheduleAnnotation) -> bool:
    """Tell whether the annotation only replaces one time by another. The column has 0 for a non-number."""
    before = annotation.document.fields.get(NEXT_TIME)
    return type(before) is int and before > 0 and not annotation.error


def _annotate(connection: Connection, annotation: ScheduleAnnotation) -> None:
    fields = _fields(connection, key := annotation.document.key)
    if fields is not None and fields.get(NEXT_TIME) == annotation.document.fields.get(NEXT_TIME):
        fields |= {NEXT_TIME: annotation.next_time, ERROR: annotation.error}
        if not annotation.error:
            del fields[ERROR]
        statement = "UPDATE task SET next_time = ?, document = ? WHERE key = ?"
        connection.execute(statement, (annotation.next_time, dump_extended(fields), key))


def _fields(connection: Connection, key: str) -> Fields | None:
    row = connection.execute("SELECT document FROM task WHERE key = ?", (key,)).fetchone()
    return load_extended(row[0]) if row else None


def _columns(document: TaskDocument) -> tuple[object, ...]:
    keys, fields = ListingKeys.of(document), document.fields
    extra, next_time = fields.get("extra"), fields.get(NEXT_TIME)
    return (
        keys.owner,
        fingerprint(fields.get("pageURL"), fields.get("cssSelector") or None),
        search_text(document),
        json.dumps(facets(keys.owner, None, keys.tags)),
        place(keys.created, document.key),
        _name(extra.get("alias")) if isinstance(extra, dict) else None,
        _name(fields.get("workerId")) or "",
        _name(fields.get("after")),
        next_time if type(next_time) in (int, float) and abs(next_time or 0) < 2**63 else 0,
        dump_extended(fields),
        document.key,
    )


def _name(value: object) -> str | None:
    return text if isinstance(text := as_text(value), str) else None
