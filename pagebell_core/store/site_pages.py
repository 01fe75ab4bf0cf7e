"""Make the pages of a site tasks without storing their documents.

A page has a state, a history and blobs of its own. Its document is derived from the site's whenever it is
loaded, so an edit, pause or removal of the site covers every page in one write, and no listing of documents
shows a page.
"""

from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from typing import Any, cast

from msgspec.structs import replace

from pagebell_core.ids import id_text
from pagebell_core.page_keys import page_key_prefix, site_key_of
from pagebell_core.records.site_state import PageState
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import States, Store, Tasks
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument

PAGES_AT_ONCE = 200
_OF_THE_SITE_ALONE = {"site", "after", "endTime", "other", NEXT_TIME, ERROR}
_IGNORED_ON_REQUEST = {"paused", "workerId"}


def with_site_pages(store: Store) -> Store:
    return replace(store, tasks=cast(Tasks, _TasksWithPages(store)))


def is_site(document: TaskDocument) -> bool:
    return document.fields.get("site") not in (None, False, "")


async def stream_pages(states: States, site_key: str) -> AsyncGenerator[list[TaskState], None]:
    """Stream the states of a site's pages, ordered by key."""
    async with aclosing(states.stream(PAGES_AT_ONCE, page_key_prefix(site_key))) as batches:
        async for batch in batches:
            yield [state for state in batch if state.page and site_key_of(state.key) == site_key]


def page_document(site: TaskDocument, key: str, page: PageState) -> TaskDocument:
    dropped = _OF_THE_SITE_ALONE
    if page.visit.manual and (page.is_open or page.visit.parked):
        dropped = dropped | _IGNORED_ON_REQUEST
    shared = {name: value for name, value in site.fields.items() if name not in dropped}
    return TaskDocument(key, {**shared, "_id": id_text(key), "pageURL": page.url, "robots": True})


class _TasksWithPages:
    """Adds the pages to `load`, and gives their changes and alerts to their site's owner."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store.tasks, name)

    async def load(self, keys: Collection[str], portable: bool = False) -> dict[str, TaskDocument]:
        sites = {key: site for key in keys if (site := site_key_of(key))}
        if not sites:
            return await self._store.tasks.load(keys, portable)
        stored = await self._store.tasks.load({*keys, *sites.values()}, portable)
        documents = {key: stored[key] for key in keys if key in stored}
        for key, state in (await self._store.states.load(sites.keys() - stored.keys())).items():
            if state.page and (document := stored.get(sites[key])) and is_site(document):
                documents[key] = page_document(document, key, state.page)
        return documents

    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        new = await self._store.tasks.insert(documents)
        # A restore stores the pages before their site.
        await self._reassign([each for each in documents if each.key in new and each.owner])
        return new

    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        await self._store.tasks.update(key, values, unset)
        if "userId" in values or "userId" in unset:
            await self._reassign((await self._store.tasks.load([key])).values())

    async def _reassign(self, documents: Collection[TaskDocument]) -> None:
        for site in filter(is_site, documents):
            async for pages in stream_pages(self._store.states, site.key):
                await self._store.listings.reassign({page.key: site.owner for page in pages})
