"""List and search the changes of the actor's tasks, newest first, and track which ones the actor has read."""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.history.query import (
    INBOX,
    ChangeQuery,
    SearchMatch,
    find_matches,
    task_keys_for,
    update_index,
)
from pagebell.operations.ownership import may_see, require_visible
from pagebell.operations.paging import BoundedCount, ListPage, cursor_at, read_page
from pagebell.operations.tasks.views import title_of
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.history import MINOR_PLACES, HistoryRow
from pagebell_core.records.listing_keys import name_of, place, titled_name, url_of
from pagebell_core.records.user import OPERATOR_READER, ReadMarks
from pagebell_core.store.change_terms import find_changes, plan_search
from pagebell_core.store.listings import BadCursorError, ListedTask
from pagebell_core.task.documents import TaskDocument

MAX_COUNTED = 99
MAX_MARKS = 2000
"""Once this many newer changes are read one by one, an older one counts as read too."""
_FIRST = place(0, "")
"""The places of all changes but the minor ones lie above this."""
_STREAMED_AT_ONCE = 100

_Candidates = Callable[[str | None, int], Awaitable[tuple[Sequence[ListedTask], dict[str, HistoryRow]]]]
"""Reads so many changes after a position, and their rows by position."""


class InboxEntry(Struct, frozen=True):
    row: HistoryRow
    """The change's row, without its text."""
    document: TaskDocument
    unread: bool
    title: str = ""
    """The page's title, if the task has no name."""
    match: SearchMatch | None = None
    cursor: str = ""
    """Leads to the changes after this one."""

    @property
    def url(self) -> str:
        return url_of(self.document)

    @property
    def name(self) -> str:
        return titled_name(self.title, self.url) if self.title else name_of(self.document)


async def list_changes(
    context: Context,
    cursor: str | None = None,
    limit: int = 30,
    unread_only: bool = False,
    minor: bool | None = False,
    query: ChangeQuery = INBOX,
) -> ListPage[InboxEntry]:
    """Return a page of the minor changes, of the others, or with None of both.

    Raises InvalidInputError for a wrong cursor.
    """
    marks = await _marks(context)
    kinds = (False, True) if minor is None else (minor,)
    if query == INBOX and minor is not None:
        listing, source = "minor" if minor else "changes", _from_listing(context, marks, unread_only, minor)
    else:
        listing, source = "found", await _from_index(context, query, marks, unread_only, kinds)

    async def changes(before: str | None, count: int) -> list[tuple[str, InboxEntry | None]]:
        found, rows = await source(before, count)
        documents = await _visible(context, found)
        rows = {
            at: row
            for at, row in rows.items()
            if row.task_key in documents and query.admits(documents[row.task_key]) and row.is_quiet in kinds
            if not unread_only or _is_unread(row, marks)
        }
        matches = dict(zip(rows, await find_matches(context, query, list(rows.values())), strict=True))
        nameless = [key for key, document in documents.items() if name_of(document) == url_of(document)]
        states = await context.store.states.load(nameless) if nameless else {}
        shown = {}
        for at, row in rows.items():
            if matches[at] or not query.search:
                title = title_of(document := documents[row.task_key], states.get(row.task_key))
                unread, after = _is_unread(row, marks), cursor_at(listing, at)
                shown[at] = InboxEntry(row, document, unread, title, matches[at], after)
        return [(each.position, shown.get(each.position)) for each in found]

    return await read_page(listing, changes, cursor, limit)


def _is_unread(row: HistoryRow, marks: ReadMarks) -> bool:
    return row.place is not None and row.place > (marks.until or _FIRST) and row.place not in marks.later


def _from_listing(context: Context, marks: ReadMarks, unread_only: bool, minor: bool) -> _Candidates:
    listings, skip = context.store.listings, marks.later if unread_only else ()
    start, end = (MINOR_PLACES * minor + each for each in INBOX.places)
    after = max(start, marks.until or _FIRST) if unread_only else start

    async def read(before: str | None, count: int) -> tuple[Sequence[ListedTask], dict[str, HistoryRow]]:
        found = await listings.changes(context.actor.scope, min(before or end, end), count, after, skip)
        return found, await listings.change_rows([each.position for each in found])

    return read


async def _from_index(
    context: Context, query: ChangeQuery, marks: ReadMarks, unread_only: bool, kinds: Sequence[bool]
) -> _Candidates:
    store, (start, end) = context.store, query.places
    task_keys = await task_keys_for(context, query)
    if query.needs_terms or task_keys is not None:
        await update_index(context)
    plans = [plan for minor in kinds for plan in await plan_search(store, task_keys, query.search, minor)]
    after = max(start, marks.until[: len(_FIRST)]) if unread_only else start

    async def read(before: str | None, count: int) -> tuple[Sequence[ListedTask], dict[str, HistoryRow]]:
        if before and not before[: len(_FIRST)].isdecimal():
            raise BadCursorError
        found = await find_changes(store, plans, after, min(before or end, end), count)
        positions = {(each.task_key, each.begin_time): each.position for each in found}
        rows = {positions[row.task_key, row.begin_time]: row for row in await store.change_index.rows(found)}
        return [ListedTask(each.task_key, each.position) for each in found], rows

    return read


async def stream_changes(
    context: Context, query: ChangeQuery, minor: bool | None = False, limit: int | None = None
) -> AsyncGenerator[InboxEntry, None]:
    """Yield the newest `limit` changes, or all of them."""
    cursor, left = None, limit or sys.maxsize
    while left:
        page = await list_changes(context, cursor, min(left, _STREAMED_AT_ONCE), minor=minor, query=query)
        for entry in page.items:
            yield entry
        left, cursor = left - len(page.items) if page.next else 0, page.next


async def count_unread(context: Context) -> BoundedCount:
    marks = await _marks(context)
    return await _count(context, None, marks.until or _FIRST, marks.later)


async def count_minor(context: Context) -> BoundedCount:
    return await _count(context, _FIRST, MINOR_PLACES, ())


async def _count(context: Context, before: str | None, after: str, skip: Sequence[str]) -> BoundedCount:
    found = await context.store.listings.changes(context.actor.scope, before, MAX_COUNTED + 1, after, skip)
    documents = await _visible(context, found)
    number = sum(each.task_key in documents for each in found[:MAX_COUNTED])
    return BoundedCount(number, more=number > 0 and len(found) > MAX_COUNTED)


async def mark_read(context: Context, document: TaskDocument, begin_time: int, read: bool = True) -> None:
    """Mark as read or unread the change that the check of this time found. Raises NotFoundError."""
    require_visible(context.actor, document)
    row = await context.store.history.at(document.key, begin_time) if abs(begin_time) < 2**63 else None
    if row is None or row.verdict != "changed":
        raise NotFoundError("the task has no change at this time")
    if (at := row.place) is None or row.is_quiet:
        return  # Imported and minor changes are never unread.
    if read:
        await _change_marks(context, lambda marks: _with_read(marks, [at]))
    else:
        await _mark_unread(context, at)


async def mark_all_read(context: Context, until: str | None = None) -> None:
    """Mark the changes as read, up to `until`: the position of the newest one that the reader saw."""
    newest = await context.store.listings.changes(context.actor.scope, None, 1, _FIRST)
    if not newest:
        return
    last = min(until or newest[0].position, newest[0].position)
    await _change_marks(context, lambda marks: _with_read(replace(marks, until=max(marks.until, last)), []))


async def _mark_unread(context: Context, at: str) -> None:
    """Move `until` back past the change, and mark those that it passes one by one."""
    listings, scope = context.store.listings, context.actor.scope
    while True:
        marks = await _marks(context)
        if at > marks.until:
            changed = replace(marks, later=tuple(each for each in marks.later if each != at))
        else:
            passed = await listings.changes(scope, marks.until + "\0", MAX_MARKS + 1, at)
            if len(passed) + len(marks.later) > MAX_MARKS:
                raise InvalidInputError(f"a change with over {MAX_MARKS:,} read ones after it stays read")
            previous = await listings.changes(scope, at, 1, _FIRST)
            start = replace(marks, until=previous[0].position if previous else "")
            changed = _with_read(start, [each.position for each in passed])
        if await context.store.read_marks.save([changed]):
            return


def _with_read(marks: ReadMarks, places: Sequence[str]) -> ReadMarks:
    later = sorted(at for at in {*marks.later, *places} if at > marks.until)
    until = max([marks.until, *later[:-MAX_MARKS]])
    return replace(marks, until=until, later=tuple(later[-MAX_MARKS:]))


async def _change_marks(context: Context, change: Callable[[ReadMarks], ReadMarks]) -> None:
    done = False
    while not done:  # Again where another tab got there first.
        marks = await _marks(context)
        done = (changed := change(marks)) == marks or bool(await context.store.read_marks.save([changed]))


async def _marks(context: Context) -> ReadMarks:
    reader = context.actor.user_key or OPERATOR_READER
    return (await context.store.read_marks.load([reader])).get(reader) or ReadMarks(id=reader)


async def _visible(context: Context, found: Sequence[ListedTask]) -> dict[str, TaskDocument]:
    """Load the tasks that the actor may still see. Another program may have deleted or reassigned one."""
    documents = await context.store.tasks.load({each.task_key for each in found}) if found else {}
    return {key: document for key, document in documents.items() if may_see(context.actor, document)}
