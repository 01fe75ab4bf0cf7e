"""Find changes by their terms. Triggers keep the index's two tables in step with the history.

Entries are numbered as they come, and each segment of 512 has a range of stored terms to itself. In one
range for all, every term of a new change would rewrite another page of the file. To save space, a term
names its entries by one character each, and an entry lists its terms as the gaps between them.
"""

import json
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from sqlite3 import Connection

from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place
from pagebell_core.store.change_index import UNINDEXED, IndexedChange, Terms
from pagebell_core.store.listings import BadCursorError
from pagebell_core.store.sqlite.database import Database

SEGMENT_SIZE = 512
TERM_RANGE = 2**24
"""The schema's triggers, and so the stored terms, depend on these two numbers."""
_POSITION = re.compile("([0-9]{16})([0-9]{16})?")
_SEGMENTS = f"""WITH RECURSIVE segment (value) AS (
    SELECT min(number) / {SEGMENT_SIZE} FROM change_entry UNION ALL
    SELECT (SELECT min(number) / {SEGMENT_SIZE} FROM change_entry
            WHERE number >= (value + 1) * {SEGMENT_SIZE})
    FROM segment WHERE value NOT NULL
) SELECT json_group_array(value) FROM segment WHERE value NOT NULL"""
"""The segments that have an entry."""
_MEMBERS = f"""SELECT json_group_array(json_array(segment.value, (
    SELECT group_concat(entries, '') FROM json_each(?2) AS wanted
    CROSS JOIN change_term ON term = segment.value * {TERM_RANGE} + wanted.value
))) FROM json_each(?1) AS segment"""
_BETWEEN = "(time, number) > (?, ?) AND (time, number) < (?, ?)"
_NEWEST = f"{_BETWEEN} ORDER BY time DESC, number DESC LIMIT ?"
_SELECT = "SELECT task_key, begin_time, time, number FROM change_entry"

_Members = dict[int, str]
"""Entries by segment, each as its character."""


class SqliteChangeIndex:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def unindexed(self, limit: int) -> list[IndexedChange]:
        # In this order a batch lies in few segments, so writing its terms touches few pages.
        rows = await self.database.rows(f"{_SELECT} WHERE terms IS NULL ORDER BY number LIMIT ?", limit)
        return [_change(*row) for row in rows]

    async def find(self, groups: Sequence[Terms], after: str, before: str, limit: int) -> list[IndexedChange]:
        bounds = (*_numbers(after), *_numbers(before))

        def work(connection: Connection) -> list[IndexedChange]:
            numbers = []
            # Those that wait come first, so that one which is indexed meanwhile is not missed.
            if len(groups) == 1 and UNINDEXED in groups[0]:
                numbers = _newest(
                    connection, "INDEXED BY change_waiting WHERE terms IS NULL AND", bounds, limit
                )
            numbers += _candidates(connection, _members(connection, groups), bounds, limit)
            query = f"{_SELECT} NOT INDEXED WHERE number IN (SELECT value FROM json_each(?)) AND {_NEWEST}"
            return [_change(*row) for row in connection.execute(query, (json.dumps(numbers), *bounds, limit))]

        return await self.database.read(work)

    async def rows(self, changes: Sequence[IndexedChange]) -> list[HistoryRow]:
        query = """SELECT json_remove(body, '$.textContent', '$.outerHtml') FROM history
                   WHERE task_key = ? AND begin_time = ?"""
        names = [(each.task_key, each.begin_time) for each in changes]
        found = await self.database.read(
            lambda db: [row for name in names for row in db.execute(query, name)]
        )
        return [HistoryRow.from_json(body) for (body,) in found]

    async def count(self, terms: Terms, most: int) -> int:
        members = await self.database.read(lambda connection: _members(connection, [terms]))
        waiting = await self.unindexed(most) if UNINDEXED in terms else ()
        return min(sum(map(len, members.values())) + len(waiting), most)

    async def put(self, changes: Sequence[tuple[IndexedChange, Collection[int]]]) -> None:
        statement = "UPDATE change_entry SET terms = ? WHERE task_key = ? AND begin_time = ?"
        rows = [(_gaps(terms), change.task_key, change.begin_time) for change, terms in changes]
        await self.database.execute_each(statement, rows, durable=False)


def _stored(terms: Collection[int]) -> list[int]:
    return sorted({term % TERM_RANGE for term in terms if term != UNINDEXED})


def _gaps(terms: Collection[int]) -> str:
    return json.dumps([high - low for low, high in pairwise([0, *_stored(terms)])], separators=(",", ":"))


def _members(connection: Connection, groups: Sequence[Terms]) -> _Members:
    """Find the entries that have a term of every group."""
    [segments], members = connection.execute(_SEGMENTS).fetchone(), _Members()
    for group in groups:
        [found] = connection.execute(_MEMBERS, (segments, json.dumps(_stored(group)))).fetchone()
        members = {
            segment: common
            for segment, own in json.loads(found)
            if own and (common := "".join(set(own).intersection(members[segment])) if members else own)
        }
        segments = json.dumps(list(members))
    return members


def _candidates(connection: Connection, members: _Members, bounds: Sequence[int], limit: int) -> list[int]:
    """Return the numbers of some members, among which are the newest `limit` within the bounds.

    Where members are many, going through the latest entries finds them sooner than sorting them all.
    """
    total, reach = sum(map(len, members.values())), 4 * limit
    while reach < total:
        latest = _newest(connection, "INDEXED BY change_time WHERE", bounds, reach)
        found = [n for n in latest if chr(n % SEGMENT_SIZE + 1) in members.get(n // SEGMENT_SIZE, "")]
        if len(found) >= limit or len(latest) < reach:
            return found
        reach *= 8
    return [segment * SEGMENT_SIZE + ord(each) - 1 for segment, own in members.items() for each in own]


def _newest(connection: Connection, which: str, bounds: Sequence[int], limit: int) -> list[int]:
    query = f"SELECT json_group_array(number) FROM (SELECT number FROM change_entry {which} {_NEWEST})"
    return list(json.loads(connection.execute(query, (*bounds, limit)).fetchone()[0]))


def _change(task_key: str, begin_time: int, time: int, entry: int) -> IndexedChange:
    return IndexedChange(task_key, begin_time, place(time, f"{entry:016d}"))


def _numbers(position: str) -> tuple[int, int]:
    if not (found := _POSITION.fullmatch(position)):
        raise BadCursorError
    return int(found[1]), int(found[2] or 0)
