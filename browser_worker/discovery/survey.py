"""Find pages for a site's own check, for the check of one of its pages, and for a preview."""

import asyncio
import contextlib
import time
from collections.abc import Mapping

from browser_worker.discovery.fetching import SiteFetcher
from browser_worker.discovery.page_links import LinkFinder
from browser_worker.discovery.samples import SiteSamples
from browser_worker.discovery.walk import SiteWalk
from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from pagebell_content.discovery.links import PageLinks
from pagebell_content.discovery.scope import sections_of
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Check, Failure, Found, SiteSurvey
from pagebell_core.task.definition import Engine

LISTING_SECONDS = 300
"""No request of a site's own check starts later. RabbitMQ gives a consumer half an hour."""
SURVEY_SECONDS = 20
ENOUGH_SECONDS = 3
ENOUGH_VISITS = 5
"""After so long, a preview trusts a sitemap to which so many pages in a row have added nothing."""
SAMPLE_SIZE = 20


async def list_site(fetcher: SiteFetcher, samples: SiteSamples) -> Found:
    """Return the pages that a round starts with. Raises CheckError."""
    walk, deadline = SiteWalk(fetcher, samples), time.monotonic() + LISTING_SECONDS
    await walk.begin(deadline)
    with contextlib.suppress(CheckError):
        await walk.read_hubs(deadline)
    return Found.of(walk.offered, fetcher.scope.moved or None, walk.note, partial=bool(walk.problems))


async def links_found(
    url: str, pages: Mapping[Engine, Page], fetcher: SiteFetcher, samples: SiteSamples
) -> Found | None:
    """Return what a page's check has found, from the page as each engine got it; None if it cannot tell."""
    if not pages:
        return None
    try:
        reads = [await fetcher.links_of(page) for page in pages.values()]
        links = tuple(dict.fromkeys(link for read in reads for link in read.links))
        read = PageLinks(links, reads[-1].canonical, reads[0].heading)
        found = await LinkFinder(fetcher, samples).examine(url, list(pages.values())[-1], read)
    except CheckError:
        return None
    return Found.of(filter(fetcher.scope.admits, found.links), found.same_as)


async def survey_site(check: Check, access: NetworkAccess, engines: Engines) -> SiteSurvey:
    """Count a site's pages for as long as a person will wait. This never raises CheckError."""
    fetcher, began = SiteFetcher(check, access, engines), time.monotonic()
    walk = SiteWalk(fetcher, SiteSamples())
    try:
        await walk.begin(began + SURVEY_SECONDS)
        if walk.start_error and not walk.listed:
            raise walk.start_error
    except CheckError as error:
        return SiteSurvey(failure=Failure.of(CheckError(error.kind, access.scrub(str(error)), error.retry)))
    with contextlib.suppress(CheckError, TimeoutError):
        async with asyncio.timeout(began + SURVEY_SECONDS - time.monotonic()):
            await _visit_pages(walk, began)
    pages = [url for url in walk.offered if walk.pages.find(url) == url]
    return SiteSurvey(
        count=len(pages),
        sample=_spread(pages),
        sections=sections_of(pages, fetcher.scope),
        listed=walk.listed,
        complete=not (walk.unvisited or walk.hubs),
        over_limit=walk.pages.over_limit,
        moved=fetcher.scope.moved,
        note=walk.note,
    )


async def _visit_pages(walk: SiteWalk, began: float) -> None:
    fruitless = 0
    while (waiting := walk.hubs or walk.unvisited) and not walk.pages.over_limit:
        before = len(walk.pages)
        await walk.visit(waiting[0])
        waiting.popleft()
        fruitless = fruitless + 1 if len(walk.pages) == before else 0
        if walk.listed and fruitless >= ENOUGH_VISITS and time.monotonic() > began + ENOUGH_SECONDS:
            return


def _spread(pages: list[str]) -> tuple[str, ...]:
    """Return addresses from all parts of the site, since the first few would all be from one."""
    ordered, size = sorted(pages), min(len(pages), SAMPLE_SIZE)
    return tuple(ordered[number * len(ordered) // size] for number in range(size))
