"""List the pages of a site, and exclude one."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.ownership import require_visible
from pagebell.operations.paging import ListPage, read_page
from pagebell.operations.tasks.editing import edit_task, validate
from pagebell.operations.tasks.listing import MAX_SEARCH_LENGTH, SEARCH_ROUNDS
from pagebell_content.discovery.addresses import clean_url
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import id_text, key_of
from pagebell_core.masking import mask_urls
from pagebell_core.page_keys import page_key, site_key_of
from pagebell_core.records import site_transitions
from pagebell_core.records.history import LatestVerdict
from pagebell_core.records.site_state import PAGE_STATUSES, PageStatus, pages_facet
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.store.site_pages import is_site
from pagebell_core.task.documents import Fields, TaskDocument

SEARCHED_AT_ONCE = 1500
"""With this many in each of its reads, one search covers the largest site."""


class PageView(Struct, frozen=True, kw_only=True):
    key: str
    url: str
    """The page's address, with credentials masked."""
    title: str
    status: PageStatus
    since: int
    """When the page was first read, or else when it was removed or excluded."""
    changed_at: int | None
    outcome: LatestVerdict | None

    @classmethod
    def of(cls, state: TaskState) -> "PageView":
        assert state.page
        return cls(
            key=state.key,
            url=mask_urls(state.page.url),
            title=state.title,
            status=state.page.status(state.decision_state.failures),
            since=state.page.since,
            changed_at=state.changed_at,
            outcome=state.outcome,
        )

    @property
    def id(self) -> str:
        return id_text(self.key)

    def public(self) -> Fields:
        """Return the page as the command line and the API show it."""
        outcome = self.outcome
        return {
            "_id": self.id,
            "pageURL": self.url,
            "title": self.title,
            "status": self.status,
            "sinceTime": to_iso(self.since),
            "lastChangeTime": to_iso(self.changed_at) if self.changed_at else None,
            "lastCheckTime": to_iso(outcome.at) if outcome else None,
            "verdict": outcome.verdict if outcome else None,
            "reason": outcome.reason if outcome else None,
        }


async def list_pages(
    context: Context,
    site: TaskDocument,
    cursor: str | None = None,
    limit: int = 50,
    status: str | None = None,
    search: str = "",
) -> ListPage[PageView]:
    """List the pages, the last one to be changed, added or removed first. Raises InvalidInputError.

    `search` has words that must all be in the address or the title. Broken links and duplicates are listed
    only under their own status.
    """
    _require_site(context, site)
    if status and status not in PAGE_STATUSES:
        raise InvalidInputError(f"status: use one of {', '.join(PAGE_STATUSES)}", "status")
    if len(search) > MAX_SEARCH_LENGTH:
        raise InvalidInputError(f"search: the limit is {MAX_SEARCH_LENGTH} characters", "search")
    source = partial(_found, context, pages_facet(site.key, status), search.lower().split())
    return await read_page("pages", source, cursor, limit, SEARCH_ROUNDS)


async def _found(
    context: Context, facet: str, words: Sequence[str], before: str | None, limit: int
) -> list[tuple[str, PageView | None]]:
    found = await context.store.listings.in_facet(facet, before, max(limit, SEARCHED_AT_ONCE * bool(words)))
    states = await context.store.states.load([each.task_key for each in found])
    views = (PageView.of(state) for state in states.values() if state.page)
    shown = {view.key: view for view in views if all(w in f"{view.url} {view.title}".lower() for w in words)}
    return [(each.position, shown.get(each.task_key)) for each in found]


async def exclude_page(context: Context, site: TaskDocument, page: str) -> TaskDocument:
    """Stop watching the page with this id or address, by adding it to the site's `exclude`."""
    _require_site(context, site)
    key = (
        key_of(page) if site_key_of(key_of(page)) == site.key else page_key(site.key, clean_url(page) or page)
    )
    state = (await context.store.states.load([key])).get(key)
    options = (await validate(context, site.fields)).site
    if state is None or state.page is None or options is None:
        raise NotFoundError(f"the site has no page {mask_urls(page)!r}; `pagebell pages` lists them")
    written = site.fields["site"] if isinstance(site.fields["site"], dict) else {}
    excluded = list(dict.fromkeys([*options.exclude, state.page.url]))
    edited = await edit_task(context, site, {**site.fields, "site": {**written, "exclude": excluded}})
    change = partial(site_transitions.exclude_page, now=context.clock())
    await change_states(context.store, [key], change, create=False)
    return edited


def _require_site(context: Context, document: TaskDocument) -> None:
    require_visible(context.actor, document)
    if not is_site(document):
        raise InvalidInputError("this task is not a site; `pagebell edit ID --site` makes it one")
