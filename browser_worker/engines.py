"""Hold what all of a worker's checks share."""

from typing import TYPE_CHECKING

from browser_worker.browser.locate import INSTALL_COMMAND
from browser_worker.http.engine import HttpEngine
from browser_worker.http.robots import RobotsCache
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError
from pagebell_core.runtime.extraction_pool import ExtractionPool

if TYPE_CHECKING:
    from browser_worker.browser.engine import BrowserEngine


class Engines:
    """Holds the engines and the extraction pool that all of a worker's checks share."""

    def __init__(
        self, browser_path: str | None, tabs: int, clock: Clock, policy: AddressPolicy, max_memory: int
    ) -> None:
        self.has_browser = browser_path is not None
        self.http = HttpEngine(clock, policy)
        self.robots = RobotsCache(self.http, clock)
        self.extraction_pool = ExtractionPool()
        self._browser_path = browser_path
        self._browser: BrowserEngine | None = None
        self._tabs = tabs
        self.clock = clock
        self._max_memory = max_memory

    def browser(self) -> "BrowserEngine":
        """Return the browser engine, or raise CheckError if the worker has no browser."""
        if self._browser_path is None:
            raise CheckError("no_browser", f"this task needs a browser; install one with: {INSTALL_COMMAND}")
        if self._browser is None:
            # Playwright costs time and memory that a worker with only plain pages need not spend.
            from browser_worker.browser.engine import BrowserEngine

            self._browser = BrowserEngine(
                self._browser_path, self._tabs, self.clock, max_memory=self._max_memory
            )
        return self._browser

    async def close(self) -> None:
        await self.http.close()
        await self.extraction_pool.close()
        if self._browser is not None:
            await self._browser.close()
