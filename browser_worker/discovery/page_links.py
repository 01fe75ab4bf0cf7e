"""Work out what one page tells about its site: the links to follow, and whether it is a copy of another."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from browser_worker.discovery.fetching import SiteFetcher
from browser_worker.network.statuses import StatusError
from pagebell_content.discovery.addresses import clean_url, identity_of, split_url
from pagebell_content.discovery.links import PageLinks
from pagebell_content.discovery.scope import folder_of
from pagebell_content.discovery.series import BlankPage, Series, links_worth_following, series_in
from pagebell_content.page import Page
from pagebell_core.clock import DAY, HOUR, to_datetime
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls

T = TypeVar("T")

MAX_KEPT_WEIGHT = 200_000
ENTRY_WEIGHT = 20


class _Entry(Struct, Generic[T]):
    value: T | None = None
    weight: int = ENTRY_WEIGHT
    expires: int | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _AnswerCache(Generic[T]):
    """Keeps what an extra request has shown, so that the many pages that need it share one."""

    def __init__(self, lifetime: int, weigh: Callable[[T], int]) -> None:
        self._lifetime = lifetime
        self._weigh = weigh
        self._entries: dict[object, _Entry[T]] = {}
        self._weight = 0

    async def get(self, key: object, now: int, ask: Callable[[], Awaitable[T | None]]) -> T | None:
        if (entry := self._entries.pop(key, None)) is None:
            entry = _Entry()
            self._weight += entry.weight
        self._entries[key] = entry
        while self._weight > MAX_KEPT_WEIGHT:
            self._weight -= self._entries.pop(next(iter(self._entries))).weight
        async with entry.lock:
            if entry.expires is None or entry.expires <= now:
                entry.value, entry.expires = await ask(), now + self._lifetime
                if self._entries.get(key) is entry:
                    weight = ENTRY_WEIGHT + (0 if entry.value is None else self._weigh(entry.value))
                    self._weight, entry.weight = self._weight + weight - entry.weight, weight
            return entry.value


class CanonicalPage(Struct, frozen=True):
    """What was found at an address that another page names as canonical."""

    keys: frozenset[str]
    """The `identity_of` of each address that it redirects to or names as canonical in turn."""
    heading: str


class SiteSamples:
    """The pages that a worker has fetched in order to judge others."""

    def __init__(self) -> None:
        self.blanks = _AnswerCache[BlankPage](DAY, lambda blank: len(blank.links) + len(blank.words))
        self.canonicals = _AnswerCache[CanonicalPage](HOUR, lambda _: 0)


class PageFindings(Struct, frozen=True):
    links: Sequence[str]
    """The site's addresses that robots.txt allows, whether or not the patterns admit them."""
    same_as: str | None = None


class LinkFinder:
    def __init__(self, fetcher: SiteFetcher, samples: SiteSamples) -> None:
        self._fetcher = fetcher
        self._samples = samples
        self._scope = fetcher.scope
        self._now = fetcher.check.ready_at

    async def examine(self, url: str, page: Page, read: PageLinks) -> PageFindings:
        """Judge the page that was got for `url`. Raises CheckError if robots.txt cannot be read."""
        final = clean_url(page.url) or url
        here = self._scope.place(final) or final
        links = await self._without_endless(here, page, read.links) if self._scope.place(here) else read.links
        if _differs(here, url):
            same_as: str | None = here
        else:
            same_as = read.canonical if await self._is_copy(url, read) else None
        sendable = self._fetcher.without_secrets([same_as] if same_as else [])
        return PageFindings(await self._fetcher.allowed(links), sendable[0] if sendable else None)

    async def _without_endless(self, url: str, page: Page, links: Sequence[str]) -> Sequence[str]:
        year = to_datetime(self._now).year
        for series in series_in(url, links, self._scope.depth_of(url), year):
            # If the server gives no answer now, the next page of the series asks again.
            with contextlib.suppress(CheckError):
                ask = partial(self._blank_page, series, frozenset((url, *links)))
                if blank := await self._samples.blanks.get(self._key(series.name), self._now, ask):
                    words = await self._fetcher.words_of(page)
                    links = links_worth_following(url, links, words, series, blank, year)
        return links

    async def _blank_page(self, series: Series, known: Collection[str]) -> BlankPage | None:
        for probe in series.probes:
            if visited := await self._visit(probe.url):
                page, read = visited
                if probe.leads_on(read.links, known):
                    return BlankPage(frozenset(read.links), await self._fetcher.words_of(page))
        return None

    async def _is_copy(self, url: str, read: PageLinks) -> bool:
        """Tell whether the canonical link is to be believed. A wrong one must not hide a page."""
        named = read.canonical
        if named is None or not _differs(named, url) or not self._scope.admits(named):
            return False
        try:
            ask = partial(self._canonical_page, named)
            target = await self._samples.canonicals.get(self._key(named), self._now, ask)
        except CheckError:
            return False
        if target is None or identity_of(url) in target.keys:
            return False
        # Some templates name the home page, or that of a section, on every page below it.
        is_above = split_url(url)[1].startswith(folder_of(named)) and identity_of(named).endswith(
            folder_of(named).rstrip("/") or split_url(named)[0]
        )
        is_home = identity_of(named) == identity_of(self._scope.start)
        return target.heading == read.heading or not (is_above or is_home)

    async def _canonical_page(self, url: str) -> CanonicalPage | None:
        if (visited := await self._visit(url)) is None:
            return None
        page, read = visited
        others = filter(None, (clean_url(page.url), read.canonical))
        return CanonicalPage(frozenset(map(identity_of, others)), read.heading)

    async def _visit(self, url: str) -> tuple[Page, PageLinks] | None:
        """Return None if there is no such page. Raises CheckError if the server may have one later."""
        try:
            return await self._fetcher.visit(url)
        except CheckError as error:
            # An address that is out of range often breaks a server's script.
            if error.retry == Retry.INVALID or (isinstance(error, StatusError) and error.status == 500):
                return None
            raise

    def _key(self, subject: str) -> object:
        """A task learns only what it could have fetched itself."""
        check = self._fetcher.check
        return (
            subject,
            self._scope.moved,
            check.trusted,
            replace(check.definition, url=self._scope.url).fingerprint,
        )


def _differs(url: str, other: str) -> bool:
    return identity_of(url) != identity_of(other) and identity_of(url) != identity_of(mask_urls(other))
