"""Find changes by their terms. Triggers keep the index's two tables in step with the history.

Entries are numbered as they come, and each run of SEGMENT_SIZE has a range of stored terms to itself. In one
range for all, every term of a new change would rewrite another page of the file.
"""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import closing
from sqlite3 import Connection

from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place
from pagebell_core.store.change_index import UNINDEXED, IndexedChange, Terms
from pagebell_core.store.listings import BadCursorError
from pagebell_core.store.sqlite.database import Database

SEGMENT_SIZE = 512
"""Stored terms depend on this."""
_RANGE = 2**32
_POSITION = re.compile("([0-9]{16})([0-9]{16})?")
_SEGMENTS = f"""WITH RECURSIVE segment (entry) AS (
    SELECT min(number) FROM change_entry UNION ALL
    SELECT (SELECT min(number) FROM change_entry
            WHERE number >= (entry / {SEGMENT_SIZE} + 1) * {SEGMENT_SIZE})
    FROM segment WHERE entry NOT NULL
)"""
"""One entry of each segment that has any."""
_OFFSET = f"(entry / {SEGMENT_SIZE} + 1) * {_RANGE}"
"""What the terms of the column `entry` are moved by. No range has UNINDEXED."""
_IN_ANY_SEGMENT = f"""term IN (
    SELECT iif(value = {UNINDEXED}, value, {_OFFSET} + value) FROM segment, json_each(?)
)"""
_PROBE = f"""AND EXISTS (SELECT 1 FROM json_each(?) CROSS JOIN change_term AS other
    ON other.term = {_OFFSET.replace("entry", "run.entry")} + value
    AND other.time = run.time AND other.entry = run.entry)"""


class SqliteChangeIndex:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def unindexed(self, limit: int) -> list[IndexedChange]:
        return await self.database.read(lambda connection: _unindexed(connection, limit))

    async def find(self, groups: Sequence[Terms], after: str, before: str, limit: int) -> list[IndexedChange]:
        query = f"""{_SEGMENTS} SELECT task_key, begin_time, found.time, entry FROM (
                        SELECT DISTINCT time, entry FROM change_term AS run
                        WHERE (time, entry) > (?, ?) AND (time, entry) < (?, ?)
                        AND {_IN_ANY_SEGMENT} {_PROBE * (len(groups) - 1)}
                        ORDER BY time DESC, entry DESC LIMIT ?
                    ) AS found CROSS JOIN change_entry ON number = entry ORDER BY 3 DESC, 4 DESC"""
        bounds = (*_numbers(after), *_numbers(before))
        return [
            _change(*row) for row in await self.database.rows(query, *bounds, *map(json.dumps, groups), limit)
        ]

    async def rows(self, changes: Sequence[IndexedChange]) -> list[HistoryRow]:
        query = """SELECT json_remove(body, '$.textContent', '$.outerHtml') FROM history
                   WHERE task_key = ? AND begin_time = ?"""
        names = [(each.task_key, each.begin_time) for each in changes]
        found = await self.database.read(
            lambda db: [row for name in names for row in db.execute(query, name)]
        )
        return [HistoryRow.from_json(body) for (body,) in found]

    async def count(self, terms: Terms, most: int) -> int:
        query = f"""{_SEGMENTS}
                    SELECT count(*) FROM (SELECT 1 FROM change_term WHERE {_IN_ANY_SEGMENT} LIMIT ?)"""
        return sum(await self.database.column(query, json.dumps(terms), most))

    async def put(self, changes: Sequence[tuple[IndexedChange, Collection[int]]]) -> None:
        offset = _OFFSET.replace("entry", "number")
        statement = f"""UPDATE change_entry
                        SET terms = (SELECT json_group_array({offset} + value) FROM json_each(?))
                        WHERE task_key = ? AND begin_time = ?"""
        rows = [(json.dumps(sorted(terms)), change.task_key, change.begin_time) for change, terms in changes]
        await self.database.execute_each(statement, rows, durable=False)


def _unindexed(connection: Connection, limit: int) -> list[IndexedChange]:
    """Take whole segments, so that writing their terms touches few pages."""
    of_segment = f"""SELECT task_key, begin_time, time, number FROM change_entry
                     WHERE number >= ?1 AND number < ?1 + {SEGMENT_SIZE}
                     AND terms = '[{UNINDEXED}]' LIMIT ?2"""
    found: list[IndexedChange] = []
    starts = set()
    with closing(connection.execute(f"SELECT entry FROM change_term WHERE term = {UNINDEXED}")) as waiting:
        for (entry,) in waiting:
            if (start := entry - entry % SEGMENT_SIZE) not in starts:
                starts.add(start)
                found += [
                    _change(*row) for row in connection.execute(of_segment, (start, limit - len(found)))
                ]
            if len(found) == limit:
                break
    return found


def _change(task_key: str, begin_time: int, time: int, entry: int) -> IndexedChange:
    return IndexedChange(task_key, begin_time, place(time, f"{entry:016d}"))


def _numbers(position: str) -> tuple[int, int]:
    if not (found := _POSITION.fullmatch(position)):
        raise BadCursorError
    return int(found[1]), int(found[2] or 0)
