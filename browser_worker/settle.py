"""Waiting until a page has finished writing its text."""

import asyncio
import time
from importlib.resources import files
from typing import Self

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab
from playwright.async_api import Request, Response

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
        self._tab = tab
        self._in_flight: set[Request] = set()

    @classmethod
    async def of(cls, tab: Tab) -> Self:
        activity = cls(tab)
        tab.on("request", activity._started)
        tab.on("response", activity._answered)
        tab.on("requestfinished", activity._ended)
        tab.on("requestfailed", activity._ended)
        await tab.add_init_script(_PROBE)
        return activity

    async def settle(self, selector: str | None, seconds: float) -> None:
        """Return once the selector matches, nothing is under way and the text stands still, or at the cap."""
        deadline = time.monotonic() + seconds
        last, since = None, time.monotonic()
        while time.monotonic() < deadline:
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

    def _answered(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame == self._tab.main_frame:
            self.response = response
