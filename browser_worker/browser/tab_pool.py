"""Open a tab for each check, or hand it the wiped tab of an earlier check of the same owner and site.

Starting a context and its renderer process is about a third of what a rendering costs. A tab is kept only
if everything that its page can have left is known to be gone. In any doubt it is closed.
"""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from typing import Any, Self

from msgspec import Struct
from playwright.async_api import CDPSession, Frame, Response, StorageState
from playwright.async_api import Page as PlaywrightPage

from browser_worker.browser.chromium import WATCH_SECONDS, Chromium
from browser_worker.browser.socks_proxy import SocksProxy
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest
from pagebell_core.clock import SECOND
from pagebell_core.errors import CheckError, Retry
from pagebell_core.waiting import finish_or_cancel

NEW_TAB_SECONDS = 30
WIPE_SECONDS = 3
IDLE_SECONDS = 75
"""A tab is kept for this long, which is enough for a task that is checked every minute."""
MAX_USES = 50
"""A renderer process grows a little with each page, and only its end gives that memory back."""
NEW_TAB_SHARE = 0.5
"""Past this share of the browser's memory, only the tabs that are in demand are kept."""
MAX_SHARE = 0.75
"""Past this share, none is, and those that wait are closed one by one."""

_BLANK = "about:blank"
# Nothing but the tab itself can reach these. The blank page has the origin of the page that opened it.
_WIPE = "sessionStorage.clear(), localStorage.clear(), name = '', location.href + origin"
# The page keeps its size and its frames, but only this much of each frame is drawn.
_SMALL = {"width": 1, "height": 1}
_WORKERS = [{"type": "shared_worker"}, {"type": "service_worker"}]


@contextlib.asynccontextmanager
async def browser_answers() -> AsyncIterator[None]:
    """Limit the time for setting up a tab, which waits for no site."""
    try:
        async with asyncio.timeout(NEW_TAB_SECONDS):
            yield
    except TimeoutError:
        raise CheckError("browser", "the browser does not answer", Retry.SYSTEM) from None


class TabSharing(Struct, frozen=True):
    """Who may use a tab after a check, and how soon one of them is likely to."""

    owner: str | None
    next_in: int | None
    """The milliseconds until the task's next check, if that is known."""
    has_backlog: Callable[[], bool]
    """Tells whether checks of the site fill all tabs."""


class TabRequest(Struct, frozen=True):
    """What a check needs of its tab."""

    access: NetworkAccess
    outgoing: PreparedRequest
    script: str
    """This runs in every frame before the page's own scripts."""
    state: StorageState | None
    sharing: TabSharing
    only_loads: bool
    """The check takes no screenshot and sends no input. A wipe would not put back the mouse or the focus."""

    @property
    def may_share(self) -> bool:
        return self.only_loads and self.sharing.owner is not None

    @property
    def key(self) -> object:
        """Checks share a tab only if all of this is equal."""
        sent = self.outgoing
        settings = sent.method, sent.headers, sent.cookies, sent.proxy, sent.verify_tls, self.script
        return self.sharing.owner, self.access.trusted, sent.url.origin(), settings


class PooledTab:
    """A context with its one page and its proxy, which checks use one after another."""

    def __init__(self, page: PlaywrightPage, session: CDPSession, proxy: SocksProxy, key: object) -> None:
        self.page = page
        self.session = session
        self.proxy = proxy
        self.key = key
        self.closing = contextlib.AsyncExitStack()
        self.uses = 0
        self.idle_since = 0.0
        self.reusable = True
        """This is false once something has happened whose traces a wipe would not remove."""
        self._earlier_cpu_seconds = 0.0
        self.frame_id = self._context_id = ""
        self._origins: set[str] = set()
        self._is_blank = asyncio.Event()
        # Playwright writes to its driver whenever an event gets its first listener, or loses its last.
        for event in ("request", "requestfinished", "requestfailed"):
            page.on(event, lambda _: None)
        page.on("framenavigated", self._on_navigation)
        page.on("response", self._on_response)
        # A busy worker runs on for a moment after its page has gone.
        page.on("worker", lambda _: setattr(self, "reusable", False))
        page.on("crash", self._on_end)
        page.context.on("page", self._on_end)

    @classmethod
    async def open(cls, chromium: Chromium, request: TabRequest) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            proxy = await stack.enter_async_context(SocksProxy(request.access, request.outgoing.proxy))
            opening = chromium.context(proxy.url, request.outgoing.verify_tls, request.state)
            context = await stack.enter_async_context(opening)
            async with browser_answers():
                page = await context.new_page()
                tab = cls(page, await context.new_cdp_session(page), proxy, request.key)
                if request.only_loads:
                    await tab.session.send("Emulation.setVisibleSize", _SMALL)
                target, *_ = await asyncio.gather(
                    tab.session.send("Target.getTargetInfo"),
                    tab.session.send("Performance.enable"),
                    context.add_init_script(request.script),
                )
            tab.frame_id = target["targetInfo"]["targetId"]
            tab._context_id = target["targetInfo"]["browserContextId"]
            tab.closing = stack.pop_all()
            return tab

    async def cpu_seconds(self) -> float:
        """Return the processor time that the page's renderer has used for this check."""
        metrics = (await self.session.send("Performance.getMetrics"))["metrics"]
        total = sum(each["value"] for each in metrics if each["name"] == "ProcessTime")
        # A page may have moved the tab to a new process.
        return float(total - self._earlier_cpu_seconds if total >= self._earlier_cpu_seconds else total)

    async def begin_check(self, request: TabRequest) -> bool:
        """Prepare a wiped tab for its next check. Returns False if it has died or frozen meanwhile."""
        self.reusable = False
        with contextlib.suppress(Exception):
            async with asyncio.timeout(WIPE_SECONDS):
                self._earlier_cpu_seconds = 0
                self._earlier_cpu_seconds = await self.cpu_seconds()
            self.proxy.assign(request.access, request.outgoing.proxy)
            self.reusable = True
        return self.reusable

    async def wipe(self) -> bool:
        """Leave the page, and remove all that it has stored. Returns whether the tab is as good as new."""
        # The session storage of another origin's frame is out of reach once the frame has gone.
        if not (self.reusable and len(self._origins) == 1):
            return False
        [origin] = self._origins
        with contextlib.suppress(Exception):  # A dead driver raises plain Exception.
            async with asyncio.timeout(WIPE_SECONDS):
                await self.proxy.disconnect()
                await self._leave_page()
                if await self._clear(origin) and self._origins == {origin}:
                    self._origins.clear()
                    await self._leave_origin()
                    return self.reusable
        return False

    async def _leave_page(self) -> None:
        self._is_blank.clear()
        await self.session.send("Runtime.evaluate", {"expression": f"location.replace('{_BLANK}')"})
        await self._is_blank.wait()

    async def _leave_origin(self) -> None:
        """Open a blank page of no origin, or the site's next page would find that it can go back."""
        self._is_blank.clear()
        await self.session.send("Page.navigate", {"url": _BLANK})
        await self._is_blank.wait()
        await self.session.send("Page.resetNavigationHistory")

    async def _clear(self, origin: str) -> bool:
        calls: list[tuple[str, dict[str, Any]]] = [
            ("Target.getTargets", {"filter": _WORKERS}),
            ("Runtime.evaluate", {"expression": _WIPE}),
            ("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"}),
            ("Network.clearBrowserCookies", {}),
            # This also forgets HSTS rules and the answers to preflights.
            ("Network.clearBrowserCache", {}),
            # Turning the cache off empties the one in the renderer's memory.
            ("Network.setCacheDisabled", {"cacheDisabled": True}),
            ("Network.setCacheDisabled", {"cacheDisabled": False}),
        ]
        workers, blank, *_ = await asyncio.gather(*(self.session.send(*call) for call in calls))
        has_worker = any(each.get("browserContextId") == self._context_id for each in workers["targetInfos"])
        return not has_worker and blank["result"].get("value") == _BLANK + origin

    def _on_navigation(self, frame: Frame) -> None:
        if frame.url.startswith(("http:", "https:")):
            self._origins.add("/".join(frame.url.split("/", 3)[:3]))
        elif frame.url == _BLANK and frame == self.page.main_frame:
            self._is_blank.set()

    def _on_response(self, response: Response) -> None:
        # Chromium remembers a password from an address, and the hints that a site has asked for.
        if "@" in "".join(response.url.split("/", 3)[2:3]) or "accept-ch" in response.headers:
            self.reusable = False

    async def _on_end(self, page: PlaywrightPage) -> None:
        """Close a popup, or a crashed page: until then, what its session has asked gets no answer."""
        self.reusable = False
        with contextlib.suppress(Exception):
            await page.close()


class TabPool:
    """Provides the tabs of one browser, and keeps wiped ones while the browser has memory to spare."""

    def __init__(self, chromium: Chromium) -> None:
        self._chromium = chromium
        self._idle: list[PooledTab] = []
        self._last_checks: OrderedDict[object, float] = OrderedDict()
        self._sweeper: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def tab(self, request: TabRequest) -> AsyncIterator[PooledTab]:
        """Provide a tab. It is closed afterwards if the check fails, or no other is likely to want it."""
        is_frequent = self._note_check(request)
        tab = (request.may_share and await self._take(request)) or await PooledTab.open(
            self._chromium, request
        )
        async with tab.closing:
            yield tab
            tab.uses += 1
            in_demand = tab.uses > 1 or request.sharing.has_backlog()
            is_wanted = request.may_share and (in_demand or is_frequent) and tab.uses < MAX_USES
            has_room = self._chromium.memory_share < (MAX_SHARE if in_demand else NEW_TAB_SHARE)
            if is_wanted and has_room and await tab.wipe():
                tab.closing = tab.closing.pop_all()
                self._keep(tab)

    async def close(self) -> None:
        await self._chromium.close()
        await finish_or_cancel([self._sweeper] if self._sweeper else [], seconds=0)
        while self._idle:
            await self._idle.pop().closing.aclose()

    def _note_check(self, request: TabRequest) -> bool:
        """Tell whether the owner has had a check of the site lately, or this task is soon due again."""
        now, site = time.monotonic(), (request.sharing.owner, request.outgoing.url.origin())
        while self._last_checks and next(iter(self._last_checks.values())) < now - IDLE_SECONDS:
            self._last_checks.popitem(last=False)
        was_checked = self._last_checks.pop(site, None) is not None
        self._last_checks[site] = now
        next_in = request.sharing.next_in
        return was_checked or (next_in is not None and next_in < IDLE_SECONDS * SECOND)

    async def _take(self, request: TabRequest) -> PooledTab | None:
        key = request.key
        for tab in reversed(self._idle):
            if tab.key == key and tab.reusable and self._chromium.resume(tab.page.context):
                self._idle.remove(tab)
                try:
                    return tab if await tab.begin_check(request) else None
                finally:
                    if not tab.reusable:  # The sweeper closes it, since that may take long.
                        self._keep(tab)
        return None

    def _keep(self, tab: PooledTab) -> None:
        self._chromium.pause(tab.page.context)
        tab.idle_since = time.monotonic()
        self._idle.append(tab)
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep())

    async def _sweep(self) -> None:
        while self._idle:
            await asyncio.sleep(WATCH_SECONDS)
            if self._idle and self._chromium.memory_share >= MAX_SHARE:
                await self._idle.pop(0).closing.aclose()
            while self._idle and self._idle[0].idle_since < time.monotonic() - IDLE_SECONDS:
                await self._idle.pop(0).closing.aclose()
