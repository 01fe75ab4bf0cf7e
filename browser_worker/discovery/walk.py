"""Find a site's pages from within one check: for the start of a round, or for a preview."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from browser_worker.discovery.fetching import SiteFetcher
from browser_worker.discovery.listing import SitemapReader, moved_root, names_a_sitemap
from browser_worker.discovery.page_links import LinkFinder, PageFindings
from browser_worker.discovery.samples import SiteSamples
from browser_worker.network.statuses import StatusError
from pagebell_content.discovery.addresses import clean_url, origin_of
from pagebell_content.discovery.page_set import PageSet
from pagebell_core.errors import CheckError
from pagebell_core.masking import mask_urls

MAX_HUBS = 100
"""So many pages that `include` leaves out are read for their links, those nearest to the start first."""
MAX_PROBLEMS = 3


class SiteWalk:
    """Holds what one check has found of a site. Deadlines are in seconds on the monotonic clock."""

    def __init__(self, fetcher: SiteFetcher, samples: SiteSamples) -> None:
        self.pages = PageSet(fetcher.scope)
        self.listed = 0
        """How many pages the sitemaps list."""
        self.unvisited: deque[str] = deque()
        self.hubs: deque[str] = deque()
        self.problems: list[str] = []
        """Why pages may be missing."""
        self.start_error: CheckError | None = None
        self.offered: dict[str, None] = {}
        """The pages in the order of their finding, and then some of those that the limit leaves out."""
        self._fetcher = fetcher
        self._samples = samples
        self._hubs_seen = PageSet(fetcher.scope)
        self._dropped: set[str] = set()

    @property
    def note(self) -> str:
        more = [f"and {len(self.problems) - MAX_PROBLEMS:,} more"] * (len(self.problems) > MAX_PROBLEMS)
        return mask_urls(self._fetcher.scrub("; ".join(self.problems[:MAX_PROBLEMS] + more)))[:2000]

    async def begin(self, deadline: float) -> None:
        """Read the first page and the sitemaps. Raises CheckError if the site must be left alone."""
        fetcher = self._fetcher
        start = fetcher.scope.start
        await fetcher.admit_own_host()
        await fetcher.declared_sitemaps(origin_of(start))
        root, links = (None, []) if names_a_sitemap(start) else await self._read_start()
        self.pages = PageSet(fetcher.scope)
        self._hubs_seen = PageSet(replace(fetcher.scope, include=(), limit=MAX_HUBS), [start])
        self._offer([root] if root else [], listed=True)
        if not self.start_error:
            self.unvisited.clear()
        listing = await SitemapReader(fetcher, deadline).read()
        self.listed = len(listing.pages)
        self.problems += dict.fromkeys(listing.problems)
        # At the limit, the pages that the first one links to matter more than a sitemap's order.
        await asyncio.to_thread(self._follow, links)
        await asyncio.to_thread(self._offer, listing.pages, listed=True)
        if self.start_error and self.start_error.kind == "robots" and not listing.pages:
            raise self.start_error

    async def _read_start(self) -> tuple[str | None, Iterable[str]]:
        """Return the first page's address and links, and note in the scope where the site has moved."""
        fetcher = self._fetcher
        start = fetcher.scope.start
        try:
            page, read = await fetcher.visit(start)
        except CheckError as error:
            if error.retry_after is not None:
                raise
            self.start_error = error
            self.problems.append(f"the first page cannot be read: {error}")
            return None if error.kind == "robots" else fetcher.scope.moved or start, []
        if (moved := moved_root(page, fetcher)) != fetcher.scope.moved:
            fetcher.scope = replace(fetcher.scope, moved=moved)
            read = await fetcher.links_of(page)
        if (here := fetcher.scope.place(final := clean_url(page.url) or start)) is None:
            self.problems.append(f"the address redirects to {final[:200]}, which is not below it")
        found = await LinkFinder(fetcher, self._samples).examine(start, page, read)
        root = fetcher.scope.place(found.same_as or "") or (here if here and "?" not in start else start)
        return next(iter(await fetcher.allowed([root])), None), found.links

    async def read_hubs(self, deadline: float) -> None:
        while self.hubs and time.monotonic() < deadline:
            await self.visit(self.hubs.popleft())

    async def visit(self, url: str) -> None:
        """Follow a page's links. A page that is gone or is a copy of another stops counting."""
        try:
            page, read = await self._fetcher.visit(url)
            found = await LinkFinder(self._fetcher, self._samples).examine(url, page, read)
        except CheckError as error:
            if isinstance(error, StatusError) and error.status in (404, 410):
                self._drop(url)
            elif error.retry_after is not None:
                self.problems.append(f"the site asked for a pause: {error}")
                raise
            return
        await self._take(url, found)

    async def _take(self, url: str, found: PageFindings) -> None:
        if found.same_as:
            self._drop(url)
            if self._fetcher.scope.place(found.same_as):
                self._follow(await self._fetcher.allowed([found.same_as]))
        self._follow(found.links)

    def _drop(self, url: str) -> None:
        self._dropped.add(url)
        self.pages.discard(url)
        self.offered.pop(url, None)

    def _follow(self, links: Iterable[str]) -> None:
        links, scope = list(links), self._fetcher.scope
        self._offer(links)
        if scope.include:
            self.hubs += self._hubs_seen.admit(url for url in links if not scope.admits(url))

    def _offer(self, urls: Iterable[str], listed: bool = False) -> None:
        urls, scope = [url for url in urls if url not in self._dropped], self._fetcher.scope
        admitted = self.pages.admit(urls, listed)
        self.unvisited += admitted
        self.offered.update(dict.fromkeys(admitted))
        for url in urls if self.pages.over_limit else ():
            if len(self.offered) < 2 * scope.limit and not self.pages.find(url) and scope.admits(url):
                self.offered[url] = None
