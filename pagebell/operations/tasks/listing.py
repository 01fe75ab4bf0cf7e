"""List and count the actor's tasks, newest first or by a column."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Actor, Context
from pagebell.operations.ownership import may_see
from pagebell.operations.paging import (
    MAX_PAGE,
    BoundedCount,
    ListPage,
    cursor_at,
    read_cursor,
    read_page,
    require_page_size,
    time_at,
)
from pagebell.operations.tasks.owners import find_owner
from pagebell.operations.tasks.sorting import require_order, sorted_tasks
from pagebell.operations.tasks.views import TaskView, view_all, view_tasks
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.listing_keys import STATUSES, TaskStatus, name_of, tags_of, url_of
from pagebell_core.store.listings import ListedTask
from pagebell_core.task.documents import TaskDocument

MAX_COUNTED = 999
MAX_TAGS = 100
MAX_SEARCH_LENGTH = 200
MAX_AT_ONCE = 5000
"""No index orders tasks by a column, so a sorted listing reads all that its filter admits."""
SEARCH_ROUNDS = 40
_LONG_NUMBER = 8
_UNPLANNED_STATUSES = ("new", "paused", "ended", "invalid")
"""The statuses that a task can have before its first check."""


class TaskFilter(Struct, frozen=True):
    search: str = ""
    """Words that must all be in the task's name, address or tags, in any letter case, or be its whole id."""
    tag: str | None = None
    status: TaskStatus | None = None
    sort: str | None = None
    owner: str | None = None
    """The mail address of an account."""

    def __post_init__(self) -> None:
        require_order(self.sort)
        if self.status and self.status not in STATUSES:
            raise InvalidInputError(f"status: use one of {', '.join(STATUSES)}", "status")
        if len(self.search) > MAX_SEARCH_LENGTH:
            raise InvalidInputError(f"search: the limit is {MAX_SEARCH_LENGTH} characters", "search")

    @property
    def words(self) -> list[str]:
        return self.search.lower().split()

    def admits(self, document: TaskDocument) -> bool:
        if self.tag and self.tag not in tags_of(document):
            return False
        if not self.search:
            return True
        text = " ".join([name_of(document), url_of(document), *tags_of(document)]).lower()
        # The list shows no ids, so a part of one, or a short number, would find tasks for no visible reason.
        own_id = id_text(document.key).lower()
        is_telling = len(own_id) >= _LONG_NUMBER or not own_id.isdigit()
        return all(word in text or (is_telling and word == own_id) for word in self.words)


async def list_tasks(
    context: Context, wanted: TaskFilter | None = None, cursor: str | None = None, limit: int = 50
) -> ListPage[TaskView]:
    """Return a page of tasks. Raises InvalidInputError for a cursor of another listing."""
    context, wanted = await _as_owner(context, wanted or TaskFilter())
    if wanted.sort:
        require_page_size(limit)
        start = max(time_at(read_cursor(cursor, wanted.sort)[1]), 0) if cursor else 0
        views, end = await list_all(context, wanted), start + limit
        return ListPage(views[start:end], cursor_at(wanted.sort, str(end)) if views[end:] else None)
    if not wanted.status or wanted.words:
        source = partial(_from_documents, context, wanted)
        return await read_page("tasks", source, cursor, limit, SEARCH_ROUNDS)
    require_page_size(limit)
    listing, position = read_cursor(cursor, "unfiled", "filed") if cursor else ("unfiled", "")
    unplanned: ListPage[TaskView] = ListPage([])
    if listing == "unfiled":
        cursor = None
        if wanted.status in _UNPLANNED_STATUSES:
            unplanned = await _unplanned(context, wanted, position or None, limit)
        if unplanned.next or len(unplanned.items) == limit:
            return ListPage(unplanned.items, unplanned.next or cursor_at("filed", ""))
    source = partial(_from_states, context, wanted, wanted.status)
    planned = await read_page("filed", source, cursor, limit - len(unplanned.items))
    return ListPage([*unplanned.items, *planned.items], planned.next)


async def list_all(context: Context, wanted: TaskFilter) -> list[TaskView]:
    """Return all the tasks that the filter admits, in its order. Raises InvalidInputError for too many."""
    context, wanted = await _as_owner(context, wanted)
    too_many = f"at most {MAX_AT_ONCE:,} tasks are sorted or listed at once; narrow them with a tag"
    count = await context.store.listings.count_tasks(context.actor.scope, wanted.tag, MAX_AT_ONCE + 1)
    if count > MAX_AT_ONCE and not (wanted.words or wanted.status):
        raise InvalidInputError(too_many, "sort")
    views: list[TaskView] = []
    cursor = None
    while True:
        found = await list_tasks(context, replace(wanted, sort=None), cursor, MAX_PAGE)
        views += found.items
        if len(views) > MAX_AT_ONCE:
            raise InvalidInputError(too_many, "sort")
        if (cursor := found.next) is None:
            return sorted_tasks(views, wanted.sort)


async def view_matches(context: Context, wanted: TaskFilter) -> list[TaskView]:
    """Return any number of tasks, for a command. Unless they are sorted, they come in the store's order."""
    owner = (await find_owner(context, wanted.owner)).key if wanted.owner else None
    views = [
        view
        for view in await view_all(context)
        if wanted.tag != ""  # A script's unset variable must not stand for every task.
        and wanted.admits(view.document)
        and owner in (None, view.document.owner)
        and (not wanted.status or view.status == wanted.status)
    ]
    return sorted_tasks(views, wanted.sort)


async def count_matches(context: Context, wanted: TaskFilter) -> BoundedCount:
    """Count the tasks that the filter admits, up to MAX_COUNTED."""
    context, wanted = await _as_owner(context, replace(wanted, sort=None))
    if not (wanted.words or wanted.status):
        return await count_tasks(context, wanted.tag)
    if wanted.status in ("ok", "failing") and not wanted.words:
        by_index = await count_tasks(context, wanted.tag, wanted.status)
        if by_index.more:
            return by_index
    found = await list_tasks(context, wanted, None, MAX_COUNTED)
    return BoundedCount(len(found.items), found.next is not None)


async def _as_owner(context: Context, wanted: TaskFilter) -> tuple[Context, TaskFilter]:
    """Turn a filter by owner into the scope of that user, for which the stores have indexes."""
    if not wanted.owner:
        return context, wanted
    user = await find_owner(context, wanted.owner)
    return replace(context, actor=Actor(user.key, user.email, is_admin=False)), replace(wanted, owner=None)


async def count_tasks(
    context: Context, tag: str | None = None, status: TaskStatus | None = None
) -> BoundedCount:
    """Count the tasks. A count by status includes only those that a scheduler has seen."""
    listings, scope = context.store.listings, context.actor.scope
    if status:
        found = await listings.count_with_status(scope, tag, status, MAX_COUNTED + 1)
    else:
        found = await listings.count_tasks(scope, tag, MAX_COUNTED + 1)
    return BoundedCount.capped(found, MAX_COUNTED)


async def tags_in_use(context: Context) -> list[str]:
    """Return up to MAX_TAGS of the tags on the actor's tasks."""
    return sorted(await context.store.listings.tags(context.actor.scope, MAX_TAGS), key=str.casefold)


async def _from_documents(
    context: Context, wanted: TaskFilter, before: str | None, limit: int
) -> list[tuple[str, TaskView | None]]:
    found = await context.store.listings.tasks(context.actor.scope, wanted.tag, before, limit, wanted.words)
    return await _viewed(context, wanted, found)


async def _from_states(
    context: Context, wanted: TaskFilter, status: TaskStatus, before: str | None, limit: int
) -> list[tuple[str, TaskView | None]]:
    found = await context.store.listings.with_status(context.actor.scope, wanted.tag, status, before, limit)
    return await _viewed(context, wanted, found)


async def _unplanned(
    context: Context, wanted: TaskFilter, before: str | None, limit: int
) -> ListPage[TaskView]:
    """List the tasks that no scheduler has seen. No index by status has them, but they are the newest."""
    found = await context.store.listings.tasks(context.actor.scope, wanted.tag, before, limit + 1)
    states = await context.store.states.load([each.task_key for each in found])
    planned = {key for key, state in states.items() if state.listing_keys}
    viewed = await _viewed(context, wanted, [each for each in found[:limit] if each.task_key not in planned])
    goes_on = len(found) > limit and found[-1].task_key not in planned
    cursor = cursor_at("unfiled", found[-2].position) if goes_on else None
    return ListPage([view for _, view in viewed if view], cursor)


async def _viewed(
    context: Context, wanted: TaskFilter, found: Sequence[ListedTask]
) -> list[tuple[str, TaskView | None]]:
    """Load the tasks and filter them again, because an index may lag behind another program's write."""
    if not found:
        return []
    documents = (await context.store.tasks.load([each.task_key for each in found])).values()
    admitted = [each for each in documents if may_see(context.actor, each) and wanted.admits(each)]
    views = {
        view.document.key: view
        for view in await view_tasks(context, admitted)
        if not wanted.status or view.status == wanted.status
    }
    return [(each.position, views.get(each.task_key)) for each in found]
