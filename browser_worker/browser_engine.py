"""Fetches a page by rendering it in headless Chromium."""

import asyncio
import re
from importlib.resources import files

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab

from browser_worker.chromium import Chromium
from browser_worker.limits import FETCH_SECONDS, MAX_PAGE_BYTES, timed_out, too_large
from browser_worker.settle import SETTLE_SECONDS, Activity
from browser_worker.statuses import require_success
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError, Retry
from pagebell_core.models.check import Page
from pagebell_core.models.definition import Definition

_SERIALISE = files("browser_worker").joinpath("serialise.js").read_text()


class BrowserEngine:
    def __init__(
        self,
        path: str,
        tabs: int,
        clock: Clock,
        seconds: float = FETCH_SECONDS,
        settle: float = SETTLE_SECONDS,
    ) -> None:
        self._chromium = Chromium(path)
        self._tabs = asyncio.Semaphore(tabs)
        self._clock = clock
        self._seconds = seconds
        self._settle = settle

    async def fetch(self, definition: Definition) -> Page | None:
        """The rendered DOM; None where the address holds no HTML to render. Raises CheckError."""
        try:
            async with (
                self._tabs,
                self._chromium.context() as context,
                asyncio.timeout(self._seconds) as limit,
            ):
                return await self._render(await context.new_page(), definition, limit)
        except TimeoutError:
            raise timed_out(self._seconds) from None
        except PlaywrightError as error:
            if "Download is starting" in error.message:
                return None
            raise _named(error.message) from error

    async def close(self) -> None:
        await self._chromium.close()

    async def _render(self, tab: Tab, definition: Definition, limit: asyncio.Timeout) -> Page | None:
        activity = await Activity.of(tab)
        await activity.load(definition.url)
        self._require_success(activity)
        if not await tab.evaluate('document.contentType.includes("html")'):
            return None
        limit.reschedule((limit.when() or 0) + self._settle)
        await activity.settle(definition.selector, self._settle)
        self._require_success(activity)
        if tab.url.startswith("chrome-error:"):
            raise CheckError("network", "the page went on to an address that does not load", Retry.TRANSIENT)
        markup = await tab.evaluate(_SERIALISE, MAX_PAGE_BYTES)
        if markup is False:
            raise too_large()
        return None if markup is None else Page(body=markup.encode(), content_type="text/html; charset=utf-8")

    def _require_success(self, activity: Activity) -> None:
        # A 3xx here is one hop of a redirect that a script has started.
        if (response := activity.response) and response.status >= 400:
            require_success(response.status, response.headers.get("retry-after"), self._clock())
        if activity.failure:
            raise _named(activity.failure)


def _named(message: str) -> CheckError:
    found = re.search(r"net::(ERR_\w+)", message)
    if found is None:
        return CheckError("browser", f"the browser failed: {message.splitlines()[0]}", Retry.SYSTEM)
    code = found[1]
    if "CERT" in code or "SSL" in code:
        return CheckError("tls", f"the secure connection failed: {code}")
    if code in ("ERR_CONTENT_LENGTH_MISMATCH", "ERR_INCOMPLETE_CHUNKED_ENCODING"):
        return CheckError("cut_off", "the body ends too early", Retry.TRANSIENT)
    if code == "ERR_TOO_MANY_REDIRECTS":
        return CheckError("redirect_loop", "the page redirects too often")
    if code == "ERR_UNSAFE_PORT":
        return CheckError("bad_url", 'browsers refuse this port; set engine "http"')
    return CheckError("network", f"the page did not load: {code}", Retry.TRANSIENT)
