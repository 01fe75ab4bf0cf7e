"""List the changes of all the actor's tasks, newest first, and track which ones the actor has read."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.ownership import may_see, require_visible
from pagebell.operations.paging import BoundedCount, ListPage, read_page
from pagebell.operations.tasks.views import title_of
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.history import MINOR_PLACES, HistoryRow
from pagebell_core.records.listing_keys import name_of, place, titled_name, url_of
from pagebell_core.records.user import OPERATOR_READER, ReadMarks
from pagebell_core.store.listings import ListedTask
from pagebell_core.task.documents import TaskDocument

MAX_COUNTED = 99
MAX_MARKS = 2000
"""Once this many newer changes are read one by one, an older one counts as read too."""
_FIRST = place(0, "")
"""The places of all changes but the minor ones lie above this."""


class InboxEntry(Struct, frozen=True):
    row: HistoryRow
    """The change's row, without its text."""
    document: TaskDocument
    unread: bool
    title: str = ""
    """The page's title, if the task has no name."""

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
    minor: bool = False,
) -> ListPage[InboxEntry]:
    """Return a page of the minor changes or of the others. Raises InvalidInputError for a wrong cursor."""
    listings, marks = context.store.listings, await _marks(context)
    after, skip = (marks.until or _FIRST, marks.later) if unread_only else (_FIRST, ())
    after, end = (after if unread_only else MINOR_PLACES, _FIRST) if minor else (after, None)

    async def changes(before: str | None, count: int) -> list[tuple[str, InboxEntry | None]]:
        found = await listings.changes(context.actor.scope, before or end, count, after, skip)
        documents = await _visible(context, found)
        rows = await listings.change_rows([each.position for each in found if each.task_key in documents])
        nameless = [key for key, document in documents.items() if name_of(document) == url_of(document)]
        states = await context.store.states.load(nameless) if nameless else {}
        shown = {}
        for at, row in rows.items():
            document = documents[row.task_key]
            unread = at > (marks.until or _FIRST) and at not in marks.later
            shown[at] = InboxEntry(row, document, unread, title_of(document, states.get(row.task_key)))
        return [(each.position, shown.get(each.position)) for each in found]

    return await read_page("minor" if minor else "changes", changes, cursor, limit)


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
