"""Waiting until a page has finished writing its text."""

import asyncio
import time
from importlib.resources import files
from typing import Self

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab
from playwright.async_api import Request, Response

from pagebell_core.shift import finish_or_cancel

SETTLE_SECONDS = 10.0
"""The cap: a page with a ticker or a long poll never comes to rest."""
QUIET_SECONDS = 0.4
_LOOK_SECONDS = 0.1

_CONTENT_TYPES = frozenset(("document", "xhr", "fetch", "script"))
_PROBE = files("browser_worker").joinpath("probe.js").read_text()


class Activity:
    """What a tab is loading, and the latest answer to its main document."""

    def __init__(self, tab: Tab) -> None:
        self.response: Response | None = None
        self.failure: str | None = None
        """Chromium's error, where the main document did not arrive whole."""
        self._failed = asyncio.Event()
        self._tab = tab
        self._in_flight: set[Request] = set()

    @classmethod
    async def of(cls, tab: Tab) -> Self:
        activity = cls(tab)
        tab.on("request", activity._started)
        tab.on("response", activity._answered)
        tab.on("requestfinished", activity._ended)
        tab.on("requestfailed", activity._broke)
        await tab.add_init_script(_PROBE)
        return activity

    async def load(self, url: str) -> None:
        """Return once the document is parsed or has broken off, after which Playwright would wait on."""
        loading = asyncio.create_task(self._tab.goto(url, wait_until="domcontentloaded", timeout=0))
        failing = asyncio.create_task(self._failed.wait())
        try:
            await asyncio.wait([loading, failing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await finish_or_cancel([loading, failing], seconds=0)
        if self.failure is None:
            loading.result()

    async def settle(self, selector: str | None, seconds: float) -> None:
        """Return once the selector matches, nothing is under way and the text stands still, or at the cap."""
        deadline = time.monotonic() + seconds
        last, since = None, time.monotonic()
        while time.monotonic() < deadline and self.failure is None:
            signature = None if self._in_flight else await self._signature(selector)
            if signature is None or signature != last:
                last, since = signature, time.monotonic()
            elif time.monotonic() - since >= QUIET_SECONDS:
                return
            await asyncio.sleep(_LOOK_SECONDS)

    async def _signature(self, selector: str | None) -> object:
        try:
            return await self._tab.evaluate("selector => window.__pagebell?.signature(selector)", selector)
        except PlaywrightError as error:
            if "context was destroyed" not in error.message:
                raise
            return None  # The page is on its way to another.

    def _started(self, request: Request) -> None:
        if request.resource_type in _CONTENT_TYPES:
            self._in_flight.add(request)

    def _ended(self, request: Request) -> None:
        self._in_flight.discard(request)

    def _broke(self, request: Request) -> None:
        self._ended(request)
        # An aborted document has made way for another, or has turned into a download.
        if self._is_main(request) and request.failure != "net::ERR_ABORTED":
            self.failure = request.failure
            self._failed.set()

    def _answered(self, response: Response) -> None:
        if self._is_main(response.request):
            self.response = response

    def _is_main(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame == self._tab.main_frame
