"""Find changes by their terms. Triggers keep the index's two tables in step with the history."""

import json
import re
from collections.abc import Collection, Sequence

from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place
from pagebell_core.store.change_index import IndexedChange, Terms
from pagebell_core.store.listings import BadCursorError
from pagebell_core.store.sqlite.database import Database

_POSITION = re.compile("([0-9]{16})([0-9]{16})?")


class SqliteChangeIndex:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def find(self, groups: Sequence[Terms], after: str, before: str, limit: int) -> list[IndexedChange]:
        first, *others = map(_term_in, groups)
        probes = "".join(
            f" AND EXISTS (SELECT 1 FROM change_term WHERE {each} AND time = run.time AND entry = run.entry)"
            for each in others
        )
        query = f"""SELECT task_key, begin_time, found.time, entry FROM (
                        SELECT time, entry FROM change_term AS run
                        WHERE {first} AND (time, entry) > (?, ?) AND (time, entry) < (?, ?) {probes}
                        ORDER BY time DESC, entry DESC LIMIT ?
                    ) AS found CROSS JOIN change_entry ON number = entry ORDER BY 3 DESC, 4 DESC"""
        rows = await self.database.rows(query, *_numbers(after), *_numbers(before), limit)
        return [IndexedChange(key, begin, place(time, f"{entry:016d}")) for key, begin, time, entry in rows]

    async def rows(self, changes: Sequence[IndexedChange]) -> list[HistoryRow]:
        query = """SELECT json_remove(body, '$.textContent', '$.outerHtml') FROM history
                   WHERE task_key = ? AND begin_time = ?"""
        found = await self.database.read(
            lambda db: [
                row for each in changes for row in db.execute(query, (each.task_key, each.begin_time))
            ]
        )
        return [HistoryRow.from_json(body) for (body,) in found]

    async def count(self, terms: Terms, most: int) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 FROM change_term WHERE {_term_in(terms)} LIMIT ?)"
        return sum(await self.database.column(query, most))

    async def put(self, changes: Sequence[tuple[IndexedChange, Collection[int]]]) -> None:
        statement = "UPDATE change_entry SET terms = ? WHERE task_key = ? AND begin_time = ?"
        rows = [
            (json.dumps(sorted(terms), separators=(",", ":")), change.task_key, change.begin_time)
            for change, terms in changes
        ]
        await self.database.execute_each(statement, rows, durable=False)


def _term_in(terms: Terms) -> str:
    return f"term IN ({', '.join(f'{term:d}' for term in terms)})"


def _numbers(position: str) -> tuple[int, int]:
    if not (found := _POSITION.fullmatch(position)):
        raise BadCursorError
    return int(found[1]), int(found[2] or 0)
