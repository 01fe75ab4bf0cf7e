"""Drive one browser tab for the length of a check."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from importlib.resources import files
from typing import Any

from playwright.async_api import Dialog, Request
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as PlaywrightPage
from yarl import URL

from browser_worker.browser.failures import browser_error, not_a_web_url
from browser_worker.browser.interceptor import RequestInterceptor, add_cookies
from browser_worker.browser.main_document import MainDocument
from browser_worker.browser.network_activity import BODIES_SECONDS, NetworkActivity, is_main
from browser_worker.browser.scrolling import MAX_SECONDS, PageScroller
from browser_worker.browser.snapshot import POLL_SECONDS, DomSerialiser, TextOf, any_text, frames_of, settle
from browser_worker.browser.tab_pool import PooledTab, browser_answers
from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.network.limits import timed_out
from browser_worker.network.request import PreparedRequest
from browser_worker.network.statuses import refuse_challenge, require_success
from browser_worker.page_reads import REPORT_READS, FrameReads, frame_reads
from browser_worker.resources import STILL_LOADING, Resource
from pagebell_content.page import Page
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition
from pagebell_core.waiting import finish_or_cancel

PROBE = files(__package__).joinpath("probe.js").read_text(encoding="utf-8")


class BrowserTab:
    """Loads and reads pages in one tab. Its methods raise CheckError, and each has a time limit."""

    def __init__(
        self,
        pooled: PooledTab,
        definition: Definition,
        outgoing: PreparedRequest,
        clock: Clock,
        settle_seconds: float,
        earlier: EarlierAnswer | None = None,
    ) -> None:
        page, session = pooled.page, pooled.session
        self.page = page
        self.definition = definition
        self.outgoing = outgoing
        self.settle_seconds = settle_seconds
        self.notes: list[str] = []
        """What the user should know about how the page was read."""
        self.earlier_views: list[bytes] = []
        """The markup that held items which the page has since dropped."""
        self.activity = NetworkActivity(page, session, definition)
        self.scroller = PageScroller(session, self.activity)
        self._interceptor = RequestInterceptor(
            session, pooled.frame_id, outgoing, definition.load_images, definition.accept_status, earlier
        )
        self._snapshots = DomSerialiser(page.main_frame, session, definition.visible_only)
        self._session = session
        self._pooled = pooled
        self._socks_proxy = pooled.proxy
        self._clock = clock
        self._seconds = definition.timeout / SECOND

    @contextlib.asynccontextmanager
    async def attached(self) -> AsyncIterator[None]:
        """Follow the tab's events and requests, until the check ends."""
        events = [
            *self.activity.listeners,
            ("requestfailed", self._on_request_failed),
            ("crash", self._on_crash),
        ]
        listeners: list[tuple[Any, str, Callable[[Any], object]]] = [(self.page, *each) for each in events]
        listeners.append((self._session, "Fetch.requestPaused", self._interceptor.on_paused))
        # Playwright dismisses dialogs itself; but a step that meets "Are you sure?" means yes.
        if self.definition.geek:
            listeners.append((self.page, "dialog", _accept))
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._interceptor.close)
            for source, event, listener in listeners:
                source.on(event, listener)
                stack.callback(source.remove_listener, event, listener)
            async with browser_answers():
                await add_cookies(self.page.context, self.outgoing)
                if not self._pooled.uses:
                    await self._interceptor.enable()
            yield

    @property
    def document(self) -> MainDocument | None:
        return self._interceptor.document

    @property
    def fetches(self) -> bool:
        return self.document is not None and self.activity.fetches(self.document)

    async def open(self, url: URL | None = None) -> bool:
        """Load `url`, or make the task's own request. Returns whether the answer is HTML."""
        target = url or self.outgoing.url
        async with self.limit():
            if target.fragment and self.document:
                await self.page.goto("about:blank")  # Or Chromium might only scroll.
            self._interceptor.begin(own_request=url is None)
            self.activity.forget()
            await self._load(str(target))
            while self.document and self.document.leaves_for and not self._interceptor.stopped.is_set():
                await asyncio.sleep(POLL_SECONDS)
        self.raise_if_failed()
        return self.document is not None and self.document.is_html

    async def open_without_blockers(self) -> bool:
        """Open the page again, refusing the scripts and style sheets that it has waited for in vain."""
        self._pooled.reusable = False
        async with self.limit():
            await self._session.send("Network.enable")
            await self._session.send("Network.setBlockedURLs", {"urls": self.activity.blocking})
        return await self.open()

    async def read(self, text_of: TextOf, scroll: bool = False) -> Page:
        """Return the page once its text has stopped changing. With `scroll`, lazy sections load first."""
        async with self.limit(self.settle_seconds + (self.scroller.seconds if scroll else 0)):
            load_more = self.scroller.load_lazy_sections if scroll else None
            return await settle(self._snapshot, text_of, self.settle_seconds, load_more)

    async def read_shallowly(self, text_of: TextOf) -> Page:
        """Return the page without its lazy sections and closed shadow roots, as version 0.1.0 read it."""
        self._snapshots.closed_roots = False
        page = await self.read(text_of)
        self._snapshots.closed_roots = True
        async with self.limit(MAX_SECONDS):
            await self.scroller.catch_up()
        return page

    async def wait_for_resources(self, wanted: Callable[[Resource], bool], since: float) -> bool:
        """Wait for the wanted resources until the task's timeout after `since`. Returns whether any came."""
        awaited = [each for each in self.activity.loading() if wanted(each)]
        deadline = since + self._seconds
        while time.monotonic() < deadline and any(each.problem == STILL_LOADING for each in awaited):
            await asyncio.sleep(POLL_SECONDS)
        return any(each.problem != STILL_LOADING for each in awaited)

    async def cpu_seconds(self) -> float:
        """Return the processor time that the page's renderer has used for this check."""
        async with self.limit():
            return await self._pooled.cpu_seconds()

    async def reads(self) -> list[FrameReads] | None:
        """Return what each frame's scripts have looked up, or None if a frame does not tell."""
        call = {"expression": REPORT_READS, "returnByValue": True}
        with contextlib.suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(BODIES_SECONDS):
                main = (await self._session.send("Runtime.evaluate", call))["result"].get("value")
                inner = [await frame.evaluate(REPORT_READS) for frame in frames_of(self.page.main_frame)[1:]]
                return frame_reads([main, *inner])
        return None

    async def wait_until_idle(self) -> None:
        """Wait until the page is idle, whatever its text."""
        await self.read(any_text)

    async def wait_for_requests(self, seconds: float) -> None:
        """Wait for the requests under way, but no longer than `seconds`."""
        deadline = time.monotonic() + seconds
        while self.activity.busy and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)

    def raise_if_failed(self) -> None:
        """Raise CheckError after a failure or an unwanted status, when the tab shows no real content."""
        if self._socks_proxy.over_limit:
            raise CheckError("too_large", "the page and what it loads are larger than 128 MiB")
        if self._interceptor.failure:
            raise self._interceptor.failure
        if document := self.document:
            if document.status == 407 and self.outgoing.proxy:
                raise self.outgoing.proxy.failed("it asks for another user or password")
            if document.status != 200:
                refuse_challenge(document.status, dict(document.headers), document.body, self._clock())
            retry_after = document.header("retry-after") or None
            require_success(document.status, retry_after, self._clock(), self.outgoing.accepted)

    @contextlib.asynccontextmanager
    async def limit(self, extra: float = 0) -> AsyncIterator[None]:
        """Apply the task's timeout to anything that waits on the page's scripts."""
        try:
            async with asyncio.timeout(self._seconds + extra):
                yield
        except TimeoutError:
            raise timed_out(self._seconds) from None

    async def _load(self, url: str) -> None:
        """Return once the document is parsed or has broken off, after which Playwright would wait on."""
        loading = asyncio.create_task(self.page.goto(url, wait_until="domcontentloaded", timeout=0))
        stopping = asyncio.create_task(self._interceptor.stopped.wait())
        try:
            await asyncio.wait([loading, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await finish_or_cancel([loading, stopping], seconds=0)
        if not self._interceptor.stopped.is_set():
            try:
                loading.result()
            except PlaywrightError as error:
                # A script that leaves the page at once interrupts its load.
                if self.document is None or "interrupted" not in error.message:
                    raise self._socks_proxy.error_for(url) or browser_error(error.message) from error

    async def _snapshot(self, force: bool) -> Page | None:
        self.raise_if_failed()
        if self.activity.busy and not force:
            return None
        try:
            markup = await self._snapshots.take(force)
        except PlaywrightError:
            self.raise_if_failed()
            raise
        self.raise_if_failed()
        if markup is None or self.document is None:
            return None
        if not self.page.url.startswith(("http://", "https://")):
            raise not_a_web_url()
        return Page(
            body=markup.encode(errors="replace"),
            content_type="text/html; charset=utf-8",
            url=str(URL(self.page.url).with_user(None)),
            status=self.document.status,
        )

    def _on_crash(self, _: PlaywrightPage) -> None:
        self._interceptor.fail(browser_error("crashed"))

    def _on_request_failed(self, request: Request) -> None:
        # An aborted document has made way for another, or was no HTML.
        if request.failure != "net::ERR_ABORTED" and is_main(self.page, request):
            self._interceptor.fail(
                self._socks_proxy.error_for(request.url) or browser_error(request.failure or "?")
            )


async def _accept(dialog: Dialog) -> None:
    with contextlib.suppress(Exception):
        await dialog.accept(dialog.default_value)  # Or a prompt would be emptied first.
