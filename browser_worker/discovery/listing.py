"""Run a site's own check: see where its address leads, and collect what robots.txt and the sitemaps list."""

import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from browser_worker.discovery.fetching import SiteFetcher
from pagebell_content.cost import HEAVY_PAGE_BYTES
from pagebell_content.discovery.addresses import clean_url, origin_of, split_url
from pagebell_content.discovery.scope import SiteScope, folder_of
from pagebell_content.page import Page
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls

if TYPE_CHECKING:
    from pagebell_content.discovery.sitemaps import Sitemap

MAX_SITEMAPS = 500


class SitemapListing(Struct):
    pages: dict[str, None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Why some of what the sitemaps list may be missing."""


def names_a_sitemap(url: str) -> bool:
    return split_url(url)[1].lower().endswith((".xml", ".xml.gz"))


class SitemapReader:
    """Reads a site's sitemaps, until it has twice the limit of pages or the deadline has passed."""

    def __init__(self, fetcher: SiteFetcher, deadline: float) -> None:
        """`deadline` is in seconds on the monotonic clock."""
        self._fetcher = fetcher
        self._scope = fetcher.scope
        self._deadline = deadline
        self._listing = SitemapListing()
        self._seen: set[str] = set()
        self._tried = 0
        self._has_read = False

    async def read(self) -> SitemapListing:
        """Raises CheckError if robots.txt cannot be read."""
        root = self._scope.moved or self._scope.start
        origin = origin_of(root)
        declared = [clean_url(each, root) for each in await self._fetcher.declared_sitemaps(origin)]
        await self._read_all([root] * names_a_sitemap(root) + list(filter(None, declared)))
        # What robots.txt names may be out of date, or be about other parts of the host.
        guesses = [f"{origin}{folder}sitemap.xml" for folder in (folder_of(root), "/")]
        await self._read_all(await self._fetcher.allowed(guesses), guessed=True)
        for name in ("sitemap_index.xml", "sitemap.xml.gz"):
            if not self._has_read:
                await self._read_all(await self._fetcher.allowed([f"{origin}/{name}"]), guessed=True)
        self._listing.pages = dict.fromkeys(await self._fetcher.allowed(list(self._listing.pages)))
        return self._listing

    async def _read_all(self, urls: Iterable[str], guessed: bool = False) -> None:
        listing = self._listing
        waiting = deque((url, guessed) for url in self._unseen(urls))
        while waiting and len(listing.pages) < 2 * self._scope.limit:
            if self._tried >= MAX_SITEMAPS or time.monotonic() > self._deadline:
                if not guessed or not all(is_guess for _, is_guess in waiting):
                    listing.problems.append(f"only the first {self._tried:,} sitemaps were read")
                return
            url, is_guess = waiting.popleft()
            self._tried += 1
            try:
                sitemap = await self._read(url)
            except CheckError as error:
                if not is_guess or error.retry != Retry.INVALID or error.kind == "too_large":
                    listing.problems.append(f"the sitemap {mask_urls(url[:200])} cannot be read: {error}")
                if error.retry_after is not None:
                    self._deadline = 0
                continue
            self._has_read = True
            listing.pages.update(dict.fromkeys(sitemap.pages[: 2 * self._scope.limit]))
            waiting.extend((each, False) for each in self._unseen(sitemap.sitemaps))

    def _unseen(self, urls: Iterable[str]) -> list[str]:
        """Return the sitemaps that are still to be read, first those named after the site's folder."""
        own = self._scope.start
        # A link that differs from the task's origin only in its scheme or in `www.` is asked for there.
        whole_host = SiteScope(url=origin_of(own))
        placed = dict.fromkeys(whole_host.place(url) or url for url in urls)
        name = folder_of(own).rstrip("/").rpartition("/")[2]
        unseen = sorted((url for url in placed if url not in self._seen), key=lambda url: name not in url)
        self._seen.update(unseen := unseen[: MAX_SITEMAPS + 1])
        return unseen

    async def _read(self, url: str) -> "Sitemap":
        from pagebell_content.discovery.sitemaps import is_packed, read_sitemap  # It loads lxml.

        if not may_fetch(url, self._fetcher):
            raise CheckError("proxy", "it is on another host, and the task's proxy serves only its own")
        page = await self._fetcher.download(url)
        if is_packed(page) or len(page.body) > HEAVY_PAGE_BYTES:
            return await self._fetcher.engines.extraction_pool.call(read_sitemap, page, self._scope)
        return read_sitemap(page, self._scope)


def may_fetch(url: str, fetcher: SiteFetcher) -> bool:
    """A task's proxy is for its own host, and a request without it would give away who asks."""
    return not fetcher.check.definition.proxy or split_url(url)[0] == split_url(fetcher.scope.start)[0]


def moved_root(page: Page, fetcher: SiteFetcher) -> str:
    """Return where a site has moved, given the page that its address led to; "" if it has not.

    A redirect to a part of the host above the site, such as the home page, says only that the page is gone.
    """
    scope, final = replace(fetcher.scope, moved=""), clean_url(page.url)
    if final is None or not may_fetch(final, fetcher):
        return ""
    if placed := scope.place(final):
        # Taking over a move to https or to `www.` spares every page a redirect.
        return "" if placed == final else origin_of(final) + folder_of(scope.start)
    if SiteScope(url=final).place(scope.start):
        return ""
    return "".join(fetcher.without_secrets([final]))
