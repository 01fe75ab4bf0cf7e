"""Work out what one page tells about its site: the links to follow, and whether it is a copy of another."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from browser_worker.discovery.fetching import SiteFetcher
from browser_worker.discovery.samples import CanonicalPage, SiteSamples
from browser_worker.network.statuses import StatusError
from pagebell_content.discovery.addresses import clean_url, identity_of, split_url
from pagebell_content.discovery.links import PageLinks, words_in
from pagebell_content.discovery.parameters import SuspectParameter, suspect_parameters, without_names
from pagebell_content.discovery.scope import folder_of
from pagebell_content.discovery.series import BlankPage, Series, in_followed_years, is_blank, series_in
from pagebell_content.page import Page
from pagebell_core.clock import to_datetime
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls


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
        found = PageFindings(await self._without_void_parameters(read.links))
        if self._scope.place(here):
            found = await self._without_endless(here, page, found.links)
        if _differs(here, url):
            same_as: str | None = here
        else:
            same_as = read.canonical if await self._is_copy(url, read) else found.same_as
        sendable = self._fetcher.without_secrets([same_as] if same_as else [])
        return PageFindings(await self._fetcher.allowed(found.links), sendable[0] if sendable else None)

    async def _without_void_parameters(self, links: Sequence[str]) -> Sequence[str]:
        void = []
        for suspect in suspect_parameters(each for each in links if "?" in each and self._scope.admits(each)):
            key, ask = self._key(f"{suspect.name} {suspect.is_likely}"), partial(self._is_void, suspect)
            if await self._samples.void_parameters.get(key, self._now, ask):
                void.append(suspect.name)
        return without_names(links, void) if void else links

    async def _is_void(self, suspect: SuspectParameter) -> bool:
        for link in suspect.links:
            if not await self._is_same_without(link, suspect):
                return False
        return True

    async def _is_same_without(self, link: str, suspect: SuspectParameter) -> bool:
        [bare] = without_names([link], [suspect.name])
        if not (plain := await self._visit(bare)) or not (marked := await self._visit(link)):
            return False
        canonical = marked[1].canonical
        if canonical and not _differs(canonical, bare) and marked[1].heading == plain[1].heading != "":
            return suspect.is_likely
        texts = [await self._fetcher.text_of(page) for page, _ in (plain, marked)]
        is_same = texts[0] == texts[1] != ""
        return is_same and (
            suspect.is_likely or await self._fetcher.engines.extraction_pool.is_static(plain[0])
        )

    async def _without_endless(self, url: str, page: Page, links: Sequence[str]) -> PageFindings:
        """Drop the links that lead only to made-up pages. One with a random address is itself no page."""
        year, same_as = to_datetime(self._now).year, None
        for series in series_in(url, links, self._scope.depth_of(url), year):
            ask = partial(self._blank_page, series, frozenset((url, *links)))
            if (blank := await self._samples.blanks.get(self._key(series.name), self._now, ask)) is None:
                continue
            if is_blank(url, links, words_in(await self._fetcher.text_of(page)), series, blank):
                links = [each for each in links if each in blank.links]
                if series.is_random and _differs(url, self._scope.start):
                    same_as = self._scope.start
            elif series.is_dated:
                links = in_followed_years(links, blank, year)
        return PageFindings(links, same_as)

    async def _blank_page(self, series: Series, known: Collection[str]) -> BlankPage | None:
        for probe in series.probes:
            if visited := await self._visit(probe.url):
                page, read = visited
                links = await self._without_void_parameters(read.links)
                if probe.leads_on(links, known):
                    return BlankPage(frozenset(links), words_in(await self._fetcher.text_of(page)))
        return None

    async def _is_copy(self, url: str, read: PageLinks) -> bool:
        """Tell whether the canonical link is to be believed. A wrong one must not hide a page."""
        named = read.canonical
        if named is None or not _differs(named, url) or not self._scope.admits(named):
            return False
        target = await self._samples.canonicals.get(
            self._key(named), self._now, partial(self._canonical_page, named)
        )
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
