"""The one long-lived Chromium of a worker: started on first use, and again after it died or froze."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from pagebell_core.errors import CheckError, Retry
from pagebell_core.logs import log
from pagebell_core.version import VERSION

CLOSE_SECONDS = 5
ANSWER_SECONDS = 30
"""A browser that opens no context in this time is frozen, and is replaced."""

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
]


class Chromium:
    def __init__(self, path: str) -> None:
        self._path = path
        self._sandbox = not (hasattr(os, "geteuid") and os.geteuid() == 0)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._frozen: Browser | None = None
        self._starting = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def context(self) -> AsyncIterator[BrowserContext]:
        """Cookies, storage and cache of its own. Only closing a context frees its memory."""
        context = await self._new_context(await self._running())
        try:
            yield context
        finally:
            with contextlib.suppress(PlaywrightError, TimeoutError):
                await asyncio.wait_for(context.close(), CLOSE_SECONDS)

    async def close(self) -> None:
        browser, playwright = self._browser, self._playwright
        self._browser = self._playwright = None
        # A dead driver raises plain Exception.
        if browser is not None:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(browser.close(), CLOSE_SECONDS)
        if playwright is not None:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(playwright.stop(), CLOSE_SECONDS)

    async def _new_context(self, browser: Browser) -> BrowserContext:
        agent = (
            f"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{browser.version} Pagebell/{VERSION}"
        )
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await browser.new_context(
                    user_agent=agent, accept_downloads=False, service_workers="block"
                )
        except TimeoutError:
            self._frozen = browser
            raise CheckError("browser", "the browser does not answer", Retry.SYSTEM) from None

    async def _running(self) -> Browser:
        async with self._starting:
            if self._browser is None or self._browser is self._frozen or not self._browser.is_connected():
                await self.close()
                self._playwright = await async_playwright().start()
                self._browser = await self._launch(self._playwright)
            return self._browser

    async def _launch(self, playwright: Playwright) -> Browser:
        try:
            return await playwright.chromium.launch(
                executable_path=self._path,
                args=_FLAGS,
                chromium_sandbox=self._sandbox,
                # The worker's environment holds the broker's password, and the browser runs strangers' code.
                env={name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")},
                # The worker closes it, after the checks in hand.
                handle_sigint=False,
                handle_sigterm=False,
            )
        except PlaywrightError as error:
            if not (self._sandbox and "sandbox" in error.message.lower().replace("--no-sandbox", "")):
                message = f"the browser {self._path} does not start: {error.message.splitlines()[0]}"
                raise CheckError("browser", message, Retry.SYSTEM) from error
        log.warning("Chromium's sandbox does not work on this machine, so pages run without it")
        self._sandbox = False
        return await self._launch(playwright)
