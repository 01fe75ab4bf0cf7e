"""Say which changes are wanted, and find the candidates for them in the index."""

import math
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import partial
from itertools import islice

from msgspec import Struct

from pagebell.operations.context import Context, Progress
from pagebell.operations.history.times import parse_period
from pagebell.operations.tasks.editing import find_task
from pagebell.operations.tasks.lookup import host_of, is_on_host, stream_tasks
from pagebell_content.diff.compare import Diff
from pagebell_content.search import Match, Search
from pagebell_core.clock import NEVER
from pagebell_core.errors import NotFoundError, UnavailableError, blaming
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place, tags_of
from pagebell_core.store.change_terms import CHANGES_AT_ONCE, index_changes, read_diffs
from pagebell_core.store.site_pages import is_site
from pagebell_core.task.documents import TaskDocument

MAX_NAMED_TASKS = 2000
"""For more tasks than this, reading every task's changes costs less than merging theirs."""
SHORT_DIFF = 3
MAX_MATCHED_LINES = 20
INDEXING_SECONDS = 15
"""How long a request indexes before it gives up."""


class ChangeFilters(Struct, frozen=True, kw_only=True):
    """A query as people write it. An empty filter lets everything through."""

    since: str = ""
    until: str = ""
    tag: Sequence[str] = ()
    task: Sequence[str] = ()
    site: str = ""
    search: str = ""
    timezone: str = ""


class ChangeQuery(Struct, frozen=True, kw_only=True):
    """A change must pass every filter, and any one of the tags or tasks."""

    since: int | None = None
    until: int | None = None
    tags: Sequence[str] = ()
    task_keys: Sequence[str] = ()
    """A site stands for its pages too."""
    site_key: str | None = None
    host: str | None = None
    search: Search | None = None

    @property
    def needs_terms(self) -> bool:
        """Whether it needs the terms of every change, which a period alone does not."""
        return bool(self.tags or self.task_keys or self.site_key or self.host or self.search)

    @property
    def places(self) -> tuple[str, str]:
        """The changes of the period lie between these two positions."""
        return place(self.since or 0, ""), place(
            NEVER if self.until is None else min(self.until + 1, NEVER), ""
        )

    def admits(self, document: TaskDocument) -> bool:
        keys = {document.key, site_key_of(document.key)}
        return (
            (not self.tags or any(tag in self.tags for tag in tags_of(document)))
            and (not self.task_keys or not keys.isdisjoint(self.task_keys))
            and (not self.site_key or self.site_key in keys)
            and (not self.host or is_on_host(document, self.host))
        )


INBOX = ChangeQuery()
"""With no filter at all, the changes that were imported from another monitor are left out."""


class SearchMatch(Struct, frozen=True):
    search: Search
    side: Match
    lines: tuple[str, str]
    """The first removed and added lines that have the words."""
    is_short: bool
    """The diff has so few lines that these stand out in it."""
    with_pages: bool = False
    """The change is a site's round, and the excerpt may be from a page that came or went in it."""

    @property
    def excerpt(self) -> tuple[str, str] | None:
        """The lines to show in place of the diff, if they differ and may not stand out in it."""
        return None if self.is_short or self.lines[0] == self.lines[1] else self.lines


async def find_matches(
    context: Context, query: ChangeQuery, rows: Sequence[HistoryRow]
) -> Sequence[SearchMatch | None]:
    if not (query.search and rows):
        return [None] * len(rows)
    return await read_diffs(context.store, rows, partial(_match, query.search))


def _match(search: Search, diff: Diff, with_pages: bool) -> SearchMatch | None:
    if (side := search.match(diff)) is None:
        return None
    is_short = len(diff.removed) + len(diff.added) <= SHORT_DIFF and not with_pages
    old, new = (
        "\n".join(islice(filter(search.is_in, lines), MAX_MATCHED_LINES))
        for lines in (diff.removed, diff.added)
    )
    return SearchMatch(search, side, (old, new), is_short, with_pages)


async def parse_query(context: Context, filters: ChangeFilters, prefix: str = "") -> ChangeQuery:
    """Look up what the filters name. Raises InvalidInputError. `prefix` makes a name a flag."""
    since, until = parse_period(filters.since, filters.until, context.clock(), prefix, filters.timezone)
    with blaming("task"):
        task_keys = [(await find_task(context, each)).key for each in filters.task if each.strip()]
    site_key, host = await _site_or_host(context, filters.site) if filters.site.strip() else (None, None)
    return ChangeQuery(
        since=since,
        until=until,
        tags=tuple(tag for tag in filters.tag if tag.strip()),
        task_keys=tuple(task_keys),
        site_key=site_key,
        host=host,
        search=Search.parse(filters.search) if filters.search.strip() else None,
    )


async def _site_or_host(context: Context, name: str) -> tuple[str | None, str | None]:
    """Read a site's id, name or address, or else a host. A bare host covers all its tasks, sites or not."""
    host = host_of(name)
    is_bare = name.strip().lower().removeprefix("www.") == host
    async with aclosing(stream_tasks(context, words=[host])) as tasks:
        async for document in tasks:
            if is_bare and "." in host and is_on_host(document, host):
                return None, host
    with suppress(NotFoundError):
        if is_site(document := await find_task(context, name)):
            return document.key, None
    if "." in host or host.partition(":")[0] == "localhost" or host.startswith("["):
        return None, host
    raise NotFoundError(
        f"site: {name[:100]!r} is neither a site's task nor a host such as example.com", "site"
    )


async def task_keys_for(context: Context, query: ChangeQuery) -> Sequence[str] | None:
    """Return tasks among which all matches are, or None where that would be too many to name."""
    if query.task_keys or query.site_key:
        return query.task_keys or [query.site_key or ""]
    if not (query.tags or query.host or context.actor.scope):
        return None
    keys: dict[str, None] = {}
    for tag in query.tags or [""]:
        async with aclosing(stream_tasks(context, tag or None, [query.host] if query.host else [])) as tasks:
            async for document in tasks:
                keys[document.key] = None
                if len(keys) > MAX_NAMED_TASKS:
                    return None
    return list(keys)


async def update_index(context: Context, progress: Progress | None = None) -> None:
    """Index the changes that no scheduler has reached. Without `progress`, the time for it is limited."""
    end = math.inf if progress else time.monotonic() + INDEXING_SECONDS
    while (count := await index_changes(context.store)) == CHANGES_AT_ONCE:
        if progress:
            progress(count)
        if time.monotonic() > end:
            raise UnavailableError(
                "the history is still being indexed, as after an upgrade or a restore; try again in a minute"
            )
