"""Fetch a page by rendering it in headless Chromium."""

import asyncio
import contextlib
import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import partial
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import StorageState
from yarl import URL

from browser_worker.browser.chromium import MAX_MEMORY, Chromium
from browser_worker.browser.failures import browser_error
from browser_worker.browser.login import LoginFlow, LoginSessionCache
from browser_worker.browser.main_document import MainDocument
from browser_worker.browser.paging import TabTurner
from browser_worker.browser.screenshot import take_screenshot
from browser_worker.browser.snapshot import SETTLE_SECONDS, watched_text
from browser_worker.browser.steps import run_steps, with_secrets
from browser_worker.browser.tab import PROBE, BrowserTab
from browser_worker.browser.tab_pool import TabPool, TabRequest, TabSharing
from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.limits import cut_off
from browser_worker.network.request import PreparedRequest
from browser_worker.page_reads import WATCH_READS, FrameReads
from browser_worker.resources import Resource, may_be_rechecked
from browser_worker.text_inputs import depth_of, is_expected
from pagebell_content.extract import EXTRACTOR
from pagebell_content.filters import without_filters
from pagebell_content.page import Page
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.records.check import KnownText
from pagebell_core.records.site import site_of
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition


class RenderedPage(Struct, frozen=True):
    """What the browser engine returns for a check."""

    page: Page
    fetches: bool
    """Whether the page loaded data by script, which plain HTTP would never see."""
    screenshot: bytes | None = None
    document: MainDocument | None = None
    """The page as it was served."""
    resources: Sequence[Resource] = ()
    shallow: Page | None = None
    """After an upgrade, the page without the lazy and closed parts that the baseline may lack."""
    cost: int = 0
    """The processor time of the rendering, in milliseconds."""
    depth: int = 0
    """After how many moves the scrolling was cut short for time, if it was."""
    following: Sequence[MainDocument] = ()
    """The pages after the first, as they were served."""
    notes: Sequence[str] = ()
    reads: Sequence[FrameReads] | None = None
    """What the scripts of each frame have looked up, if that was noted. The main frame comes first."""
    loaded: Sequence[Resource] = ()
    """The first page's `resources`, and its style sheets if `reads` were noted."""


PageCompleter = Callable[[Page, TabTurner], Awaitable[Page]]
"""Adds to a first page those that follow it, while its tab is still open."""


FIXED_COST = 250
"""The milliseconds that Chromium and Playwright spend on a context, beside the renderer's own time."""

GC_INTERVAL_SECONDS = 30
"""This counts rendering time, summed over the tabs. Large pages take longer, so it bounds the bytes too."""


class BrowserEngine:
    def __init__(
        self, path: str, tabs: int, clock: Clock, settle: float = SETTLE_SECONDS, max_memory: int = MAX_MEMORY
    ) -> None:
        """`settle` is in seconds, `max_memory` in MiB."""
        # Refusing an image costs as much CPU as loading it, and only a whole browser can be told not to ask.
        # So tasks that want images have a second one, which starts when the first of them comes.
        self._browsers = {images: TabPool(Chromium(path, images, max_memory)) for images in (False, True)}
        self._tabs = asyncio.Semaphore(tabs)
        self._tab_count = tabs
        self._site_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._sessions = LoginSessionCache()
        self._seconds_since_gc = 0.0
        self._extraction_pool = ExtractionPool(processes=2)
        self._clock = clock
        self._settle = settle

    async def fetch(
        self,
        definition: Definition,
        access: NetworkAccess,
        task_key: str,
        known: KnownText | None = None,
        complete: PageCompleter | None = None,
        owner: str | None = None,
        next_in: int | None = None,
        earlier: EarlierAnswer | None = None,
    ) -> RenderedPage | None:
        """Render the page, or return None if the address holds no HTML. Raises CheckError.

        With an `owner`, the tab may be wiped and kept for that owner's next check of the site.
        `next_in` is the time until the task's own next check, in milliseconds.
        `earlier` takes the place of one of the site's answers, in a tab that no other check uses.
        """
        slots = self._slots_for_site(definition)
        sharing = TabSharing(None if earlier else owner, next_in, slots.locked)
        try:
            async with slots, self._tabs:
                with self._collecting_garbage():
                    return await self._render(definition, access, task_key, known, complete, sharing, earlier)
        except PlaywrightError as error:
            raise browser_error(error.message) from error

    async def close(self) -> None:
        for browser in self._browsers.values():
            await browser.close()
        await self._extraction_pool.close()

    @contextlib.contextmanager
    def _collecting_garbage(self) -> Iterator[None]:
        """Collect garbage after so much rendering, because Playwright's objects form cycles that hold pages.

        Python starts a full collection by the number of objects and not by their size, so that would take a
        thousand renders.
        """
        if self._seconds_since_gc >= GC_INTERVAL_SECONDS:
            self._seconds_since_gc = 0
            gc.collect()
        began = time.monotonic()
        try:
            yield
        finally:
            self._seconds_since_gc += time.monotonic() - began

    def _slots_for_site(self, definition: Definition) -> asyncio.Semaphore:
        """Return the semaphore at which a site's backlog waits, so that another site gets the next free tab.

        Checks that start by plain HTTP come in far greater numbers than there are tabs.
        """
        return self._site_slots.setdefault(site_of(definition.url), asyncio.Semaphore(self._tab_count))

    async def _render(
        self,
        definition: Definition,
        access: NetworkAccess,
        task_key: str,
        known: KnownText | None,
        complete: PageCompleter | None,
        sharing: TabSharing,
        earlier: EarlierAnswer | None,
    ) -> RenderedPage | None:
        steps = with_secrets(definition.steps, access)
        login = definition.login and LoginFlow(
            definition.login, task_key, access, self._sessions, self._clock
        )
        state = login.session.state if login else None
        async with self._open_tab(definition, access, state, known, sharing, earlier) as tab:
            if login:
                await login.open_page(tab)
            elif not await _open(tab, known):
                return _without_html(tab)
            tab.scroller.jumps = _is_upgrade(known)
            list_text = partial(watched_text, self._extraction_pool, without_filters(definition))
            await run_steps(tab, steps, list_text=list_text if definition.items else None)
            rendered = await self._read(tab, known)
            await require_complete(tab, access, self._clock)
            if login:
                await login.confirm(tab)
            page = replace(rendered.page, earlier_views=tuple(tab.earlier_views))
            rendered = replace(rendered, page=page, notes=tab.notes)
            return await self._read_on(tab, rendered, complete) if complete else rendered

    async def _read_on(self, tab: BrowserTab, first: RenderedPage, complete: PageCompleter) -> RenderedPage:
        turner = TabTurner(tab, partial(watched_text, self._extraction_pool, tab.definition), first.resources)
        return replace(
            first,
            page=await complete(first.page, turner),
            fetches=first.fetches or tab.fetches,
            resources=turner.resources,
            following=turner.documents,
            cost=max(first.cost, FIXED_COST + round(await tab.cpu_seconds() * SECOND)),
        )

    async def _read(self, tab: BrowserTab, known: KnownText | None) -> RenderedPage:
        """Read the page, and once more if its text is new and an expected resource arrives late."""
        began, inputs = time.monotonic(), known.inputs if known else ()
        last: tuple[Page, str | None] | None = None

        async def text_of(page: Page) -> str | None:
            nonlocal last
            if last is None or last[0] != page:
                last = page, await watched_text(self._extraction_pool, tab.definition, page)
            return last[1]

        async def is_known(page: Page, screenshot: bytes | None = None) -> bool:
            text = await text_of(page)
            return known is not None and text is not None and known.shows(text, screenshot)

        # Steps that scroll have chosen how much to load, and scrolling would end a hover.
        scroll = not any(step.action in ("scroll", "hover") for step in tab.definition.steps)
        shallow = await tab.read_shallowly(text_of) if _is_upgrade(known) else None
        expected = partial(is_expected, known=inputs, page_url=tab.page.url)
        tab.scroller.expect(expected, depth_of(inputs) if inputs else None)
        page = await tab.read(text_of, scroll)
        if not await is_known(page) and await tab.wait_for_resources(expected, began):
            page = await tab.read(text_of, scroll)
        screenshot = await take_screenshot(tab.page, tab.definition) if tab.definition.visual else None
        noting = may_be_rechecked(tab.definition, known)
        reads = await tab.reads() if noting else None
        read_scripts = noting or not (inputs and await is_known(page, screenshot))
        loaded = await tab.activity.resources(read_scripts, with_styles=noting)
        cost = FIXED_COST + round(await tab.cpu_seconds() * SECOND)
        return RenderedPage(
            page,
            tab.fetches,
            screenshot,
            tab.document,
            [each for each in loaded if each.kind != "style"],
            shallow,
            cost,
            tab.scroller.depth,
            reads=reads,
            loaded=loaded,
        )

    @contextlib.asynccontextmanager
    async def _open_tab(
        self,
        definition: Definition,
        access: NetworkAccess,
        state: StorageState | None,
        known: KnownText | None,
        sharing: TabSharing,
        earlier: EarlierAnswer | None,
    ) -> AsyncIterator[BrowserTab]:
        outgoing = PreparedRequest.of(definition, access)
        script = PROBE + WATCH_READS if may_be_rechecked(definition, known) else PROBE
        only_loads = not (definition.steps or definition.login or definition.visual)
        request = TabRequest(access, outgoing, script, state, sharing, only_loads)
        async with (
            self._browsers[definition.load_images].tab(request) as pooled,
            (tab := BrowserTab(pooled, definition, outgoing, self._clock, self._settle, earlier)).attached(),
        ):
            async with tab.limit():
                # The task's own host is where the check starts, even if a login elsewhere comes first.
                await pooled.proxy.start_at(outgoing.url)
            yield tab


def _is_upgrade(known: KnownText | None) -> bool:
    return known is not None and known.extractor != EXTRACTOR


async def _open(tab: BrowserTab, known: KnownText | None) -> bool:
    """Open the task's page. If a script that never arrives holds it up, the page is opened without it.

    The baseline then shows whether the text needs that script. Without one, only another site's is given up.
    """
    try:
        return await tab.open()
    except CheckError as error:
        blockers = [Resource("script", url) for url in tab.activity.blocking]
        if error.kind != "timeout" or not blockers or tab.outgoing.method != "GET":
            raise
        if not (known and known.inputs) and any(each.is_from_site_of(tab.page.url) for each in blockers):
            raise
    return await tab.open_without_blockers()


def _without_html(tab: BrowserTab) -> RenderedPage | None:
    if (document := tab.document) and document.status >= 300:  # The task accepts it as content.
        return RenderedPage(Page(body=b"", url=document.url, status=document.status), fetches=False)
    if tab.definition.steps:
        raise CheckError("not_html", "the page is no HTML, so its steps cannot run")
    return None


_SAME_START_BYTES = 128


async def require_complete(tab: BrowserTab, access: NetworkAccess, clock: Clock) -> None:
    """Raise CheckError if a second fetch, by plain HTTP, shows that the tab's document was cut off.

    Chromium takes half a compressed stream for all of it, and reports no broken transfer of a body that the
    worker reads. Only a document without a closing tag, and without a length to go by, is fetched again.
    """
    document = tab.document
    if document is None or document.method != "GET" or document.has_length or _has_closing_tag(document.body):
        return
    if (request := await _request_for(document, tab)) is None:
        return
    http = HttpEngine(clock, access.policy)
    try:
        # The checks that hold the shared memory may be waiting for this tab. The tabs bound these fetches.
        again = await http.fetch(request, access.with_own_memory())
    except CheckError as error:
        if error.kind == "cut_off":
            raise
        return
    finally:
        await http.close()
    body = again.page.body if again else b""
    if _has_closing_tag(body) and body.startswith(document.body[:_SAME_START_BYTES]):
        raise cut_off()


async def _request_for(document: MainDocument, tab: BrowserTab) -> Definition | None:
    async with tab.limit():
        jar = await tab.page.context.cookies(document.url)
    cookies = tuple((cookie["name"], cookie["value"]) for cookie in jar)
    # The site has chosen these, and must not get a secret by naming it.
    if any(SECRET_REFERENCE.search(text) for text in (document.url, *(value for _, value in cookies))):
        return None
    request = replace(tab.definition, url=document.url, method="GET", body=None, cookies=cookies)
    if tab.outgoing.is_own_origin(URL(document.url)):
        return request
    foreign = tuple(cookie for cookie in cookies if cookie[0] not in tab.outgoing.cookies)
    return replace(request, headers=(), basic_auth=None, cookies=foreign)


def _has_closing_tag(body: bytes) -> bool:
    return b"</html" in body[-4096:].lower()
