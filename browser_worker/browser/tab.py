"""Drive one browser tab for the length of a check, and track what it is loading."""

import asyncio
import contextlib
import html
import re
import time
from collections.abc import AsyncIterator
from importlib.resources import files
from urllib.parse import urldefrag, urljoin

from playwright.async_api import CDPSession, Dialog, Request, Response
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as PlaywrightPage
from yarl import URL

from browser_worker.browser.failures import browser_error, not_a_web_url
from browser_worker.browser.interceptor import MainDocument, RequestInterceptor
from browser_worker.browser.snapshot import POLL_SECONDS, DomSerialiser, TextOf, any_text, settle
from browser_worker.browser.socks_proxy import SocksProxy
from browser_worker.network.limits import timed_out
from browser_worker.network.request import PreparedRequest
from browser_worker.network.statuses import refuse_challenge, require_success
from pagebell_content.page import Page
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition
from pagebell_core.waiting import finish_or_cancel

_DATA = frozenset(("xhr", "fetch", "eventsource"))
_SCRIPT = re.compile(rb"""<script[^<>]{0,500}?\ssrc=["']?([^\s"'<>]+)""", re.IGNORECASE)
_AWAITED = frozenset(("document", "xhr", "fetch", "script", "stylesheet"))


class NetworkActivity:
    def __init__(self, page: PlaywrightPage) -> None:
        self._tab = page
        self._in_flight: set[Request] = set()
        self._data: set[Request] = set()
        self._scripts: set[str] = set()
        self._has_channel = False
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        page.on("websocket", self._opened)
        page.on("worker", self._opened)

    @property
    def busy(self) -> bool:
        return bool(self._in_flight)

    def forget(self) -> None:
        """Forget the running requests before a navigation, since those of the old page do not always end."""
        self._in_flight.clear()

    def fetches(self, document: MainDocument) -> bool:
        """Tell whether anything but the document and the scripts that it names may have written the text."""
        if self._data or self._has_channel:
            return True
        return bool(self._scripts) and not self._scripts <= _scripts_named_in(document)

    def _started(self, request: Request) -> None:
        kind = request.resource_type
        if kind in _AWAITED:
            self._in_flight.add(request)
        if kind == "script":
            self._scripts.add(request.url)
        elif kind in _DATA or (kind == "document" and not is_main(self._tab, request)):
            self._data.add(request)

    def _answered(self, response: Response) -> None:
        # A beacon reports and learns nothing. An empty answer to a GET may be a list that fills tomorrow.
        is_empty = response.status == 204 or response.headers.get("content-length") == "0"
        if response.request.method == "POST" and response.ok and is_empty:
            self._data.discard(response.request)
            self._ended(response.request)

    def _ended(self, request: Request) -> None:
        self._in_flight.discard(request)

    def _opened(self, _: object) -> None:
        self._has_channel = True


def is_main(page: PlaywrightPage, request: Request) -> bool:
    return request.is_navigation_request() and request.frame == page.main_frame


def _scripts_named_in(document: MainDocument) -> set[str]:
    """Find the document's script URLs. A missed one counts as injected, which only costs a rendering."""
    sources = (html.unescape(found.decode(errors="replace")) for found in _SCRIPT.findall(document.body))
    try:
        return {urldefrag(urljoin(document.url, source)).url for source in sources}
    except ValueError:
        return set()


_PROBE = files(__package__).joinpath("probe.js").read_text(encoding="utf-8")


class BrowserTab:
    """Loads and reads pages in one tab. Its methods raise CheckError, and each has a time limit."""

    def __init__(
        self,
        page: PlaywrightPage,
        session: CDPSession,
        definition: Definition,
        outgoing: PreparedRequest,
        socks_proxy: SocksProxy,
        clock: Clock,
        settle_seconds: float,
    ) -> None:
        self.page = page
        self.definition = definition
        self.outgoing = outgoing
        self.settle_seconds = settle_seconds
        self._activity = NetworkActivity(page)
        self._interceptor = RequestInterceptor(outgoing, definition.load_images, definition.accept_status)
        self._snapshots = DomSerialiser(page.main_frame, session, definition.visible_only)
        self._session = session
        self._socks_proxy = socks_proxy
        self._clock = clock
        self._seconds = definition.timeout / SECOND

    async def prepare(self) -> None:
        self.page.on("requestfailed", self._on_request_failed)
        self.page.on("crash", self._on_crash)
        self.page.context.on("page", _close)
        # Playwright dismisses dialogs itself; but a step that meets "Are you sure?" means yes.
        if self.definition.geek:
            self.page.on("dialog", _accept)
        await self.page.context.add_init_script(_PROBE)
        await self._interceptor.attach(self._session)

    async def close(self) -> None:
        await self._interceptor.close()

    @property
    def document(self) -> MainDocument | None:
        return self._interceptor.document

    @property
    def fetches(self) -> bool:
        return self.document is not None and self._activity.fetches(self.document)

    async def open(self, url: URL | None = None) -> bool:
        """Load `url`, or make the task's own request. Returns whether the answer is HTML."""
        target = url or self.outgoing.url
        async with self.limit():
            if target.fragment and self.document:
                await self.page.goto("about:blank")  # Or Chromium might only scroll.
            self._interceptor.begin(own_request=url is None)
            self._activity.forget()
            await self._load(str(target))
            while self.document and self.document.leaves_for and not self._interceptor.stopped.is_set():
                await asyncio.sleep(POLL_SECONDS)
        self.raise_if_failed()
        return self.document is not None and self.document.is_html

    async def read(self, text_of: TextOf) -> Page:
        """Return the page once its text has stopped changing."""
        async with self.limit(self.settle_seconds):
            return await settle(self._snapshot, text_of, self.settle_seconds)

    async def wait_until_idle(self) -> None:
        """Wait until the page is idle, whatever its text."""
        await self.read(any_text)

    async def wait_for_requests(self, seconds: float) -> None:
        """Wait for the requests under way, but no longer than `seconds`."""
        deadline = time.monotonic() + seconds
        while self._activity.busy and time.monotonic() < deadline:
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
        if self._activity.busy and not force:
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

    async def _on_crash(self, page: PlaywrightPage) -> None:
        self._interceptor.fail(browser_error("crashed"))
        await _close(page)  # Until then, what our own session has asked gets no answer.

    def _on_request_failed(self, request: Request) -> None:
        # An aborted document has made way for another, or was no HTML.
        if request.failure != "net::ERR_ABORTED" and is_main(self.page, request):
            self._interceptor.fail(
                self._socks_proxy.error_for(request.url) or browser_error(request.failure or "?")
            )


async def _close(page: PlaywrightPage) -> None:
    with contextlib.suppress(Exception):
        await page.close()


async def _accept(dialog: Dialog) -> None:
    with contextlib.suppress(Exception):
        await dialog.accept(dialog.default_value)  # Or a prompt would be emptied first.
