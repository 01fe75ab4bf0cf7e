"""Follow a page's "next" links, with either engine, until the list or document ends."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from msgspec.structs import replace

from browser_worker.http.engine import Download, HttpEngine
from browser_worker.http.robots import RobotsCache
from browser_worker.network.access import NetworkAccess
from browser_worker.network.endings import require_ending
from browser_worker.network.request import web_url
from browser_worker.text_inputs import FAILURES_BEFORE_ACCEPTING
from pagebell_content.formats.static_page import is_static
from pagebell_content.items.text import settle_main_list
from pagebell_content.next_page import examine
from pagebell_content.options import AUTOMATIC
from pagebell_content.page import MainList, Page
from pagebell_content.pagination.links import NextLink
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls
from pagebell_core.records.check import Check
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition

T = TypeVar("T")

MAX_TOTAL_BYTES = 64 * 1024 * 1024
MAX_SECONDS = 20 * 60
"""For all the pages together. The broker takes a check back after 30 minutes."""


class PageTurner(Protocol):
    """An engine that stands on one page, and can go on to the next."""

    @property
    def announced(self) -> str:
        """The next page's address, if the page's `Link` header names one."""

    @property
    def can_click(self) -> bool: ...

    async def turn(self, link: NextLink) -> Page:
        """Go to the next page and return it. Raises CheckError."""


class PageWalker:
    """Completes one check's first page: with its main list, and with the pages that follow it."""

    def __init__(
        self, check: Check, access: NetworkAccess, robots: RobotsCache, pool: ExtractionPool
    ) -> None:
        self.main_list: MainList | None = None
        self.open_ended = False
        """The last page linked on, to one that was empty or repeated another."""
        self._check = check
        self._definition = check.definition
        self._access = access
        self._robots = robots
        self._pool = pool

    @property
    def notes(self) -> list[str]:
        """Name the main list when it is first found, and when a redesign has moved it."""
        found, known = self.main_list, self._check.main_list
        is_new = found and (known is None or known.selector != found.selector)
        return [f"the main list is {found.selector!r}"] if found and is_new else []

    async def complete(
        self, first: Page, turner: PageTurner, wait_turn: Callable[[], Awaitable[None]]
    ) -> Page:
        """Raises CheckError if a later page fails. What is wrong with the first is left to its extraction."""
        self.open_ended = False
        if not 200 <= first.status < 300:
            return first
        if self._definition.items == AUTOMATIC:
            first = await self._with_main_list(first)
        if not self._definition.next_page:
            return first
        pages, contents, addresses = [first], set(), [self._definition.url]
        deadline = time.monotonic() + MAX_SECONDS
        examined = await self._run(examine, first, (), None)
        while examined and examined.content_hash not in contents:
            contents.add(examined.content_hash)
            addresses.append(pages[-1].url)
            link = self._link(examined.next, turner, pages)
            if link is None or link.url in addresses:
                break
            if len(pages) == self._definition.max_pages:
                first = replace(first, has_more=True)
                break
            _require_within_limits(pages, deadline)
            try:
                await self._require_allowed(link)
                await wait_turn()
                pages.append(replace(await turner.turn(link), main_list=first.main_list))
                examined = await self._run(examine, pages[-1], addresses[1:], pages[-2])
            except CheckError as error:
                error.args = (f"page {len(addresses)}{link.url and f' ({mask_urls(link.url)})'}: {error}",)
                raise
        else:
            self.open_ended = len(pages) > 1
            del pages[-1]
        return replace(first, following=tuple(pages[1:]))

    def require_true_end(self, page: Page, length: int) -> None:
        """Raise CheckError if the pages seem to end early only because the next one has failed quietly.

        Where a site always links on, the text may lose up to a page. An end that lasts is accepted.
        """
        known, count = self._check.known, len(page.pages)
        if not (self.open_ended and known) or known.failures >= FAILURES_BEFORE_ACCEPTING:
            return
        if length + (length / count if known.open_ended else 0) < known.length:
            message = f"page {count + 1} is empty or repeats an earlier one, though page {count} links to it"
            raise CheckError("incomplete", message, Retry.TRANSIENT)

    async def _with_main_list(self, page: Page) -> Page:
        known = self._check.main_list
        page = replace(page, main_list=known and known.selector)
        with contextlib.suppress(CheckError):
            self.main_list = await self._run(settle_main_list, page, known)
            return replace(page, main_list=self.main_list.selector)
        return page

    def _link(self, found: NextLink | None, turner: PageTurner, pages: list[Page]) -> NextLink | None:
        written = self._definition.next_page
        if written == AUTOMATIC and turner.announced:
            return NextLink(turner.announced)
        if found is None or found.url or turner.can_click:
            return found
        # On a later page, a link without an address is how many sites show that there is no more.
        if written != AUTOMATIC and len(pages) == 1 and not is_static(pages[0]):
            raise CheckError(
                "no_match", f"nextPage {written!r} is no link, so only the browser can follow it"
            )
        return None

    async def _require_allowed(self, link: NextLink) -> None:
        if link.url and self._definition.robots:
            await self._robots.require_allowed(web_url(link.url), self._definition, self._access)

    async def _run(self, function: Callable[..., T], page: Page, *arguments: object) -> T:
        return await self._pool.run(function, page, self._definition, *arguments)


def _require_within_limits(pages: list[Page], deadline: float) -> None:
    fix = f"set maxPages to {max(len(pages) - 1, 1)} or fewer"
    if sum(len(page.body) for page in pages) > MAX_TOTAL_BYTES:
        raise CheckError("too_large", f"the pages together are larger than 64 MiB; {fix}")
    if time.monotonic() > deadline:
        raise CheckError("timeout", f"the pages together take more than 20 minutes; {fix}", Retry.TRANSIENT)


class HttpTurner:
    can_click = False

    def __init__(
        self, http: HttpEngine, definition: Definition, access: NetworkAccess, first: Download
    ) -> None:
        self._http = http
        self._definition = definition
        self._access = access
        self._last = first

    @property
    def announced(self) -> str:
        return self._last.next_url

    async def turn(self, link: NextLink) -> Page:
        last = self._last
        expected = require_ending(last.page.body, last.page.content_type, True, None)
        self._last = await self._http.fetch_linked(
            self._definition, self._access, web_url(link.url), last.jar
        )
        page = self._last.page
        require_ending(page.body, page.content_type, self._last.has_length, expected)
        return page
