"""Runs one check: picks the engine, extracts the text, and packs the result."""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from browser_worker.http_engine import HttpEngine
from browser_worker.locate import INSTALL_COMMAND
from browser_worker.reading import read_page
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.logs import log
from pagebell_core.models.check import Check, Failure, Page, Reading, Result
from pagebell_core.models.definition import Definition, Engine

if TYPE_CHECKING:
    from browser_worker.browser_engine import BrowserEngine

HEAVY_PAGE_BYTES = 256 * 1024
"""Larger pages are read on a thread, so that other checks and heartbeats go on."""


@dataclass(frozen=True, slots=True)
class Fetched:
    page: Page
    engine: Engine


class Checker:
    def __init__(self, browser_path: str | None, tabs: int, clock: Clock) -> None:
        self.tabs = tabs if browser_path else 0
        self._browser_path = browser_path
        self._browser: BrowserEngine | None = None
        self._http = HttpEngine(clock)
        self._clock = clock

    async def run(self, check: Check, worker: str) -> Result:
        """Never raises: whatever goes wrong is the result."""
        started_at, started = self._clock(), time.monotonic()
        engine = self.engine_for(check.definition)
        outcome: Reading | Failure
        try:
            fetched = await self.fetch(check.definition)
            engine, heavy = fetched.engine, len(fetched.page.body) > HEAVY_PAGE_BYTES
            outcome = (
                await asyncio.to_thread(read_page, fetched.page, check)
                if heavy
                else read_page(fetched.page, check)
            )
        except CheckError as error:
            outcome = Failure.of(error)
        except Exception as error:
            log.exception("a check broke", check=check.ticket.check_id)
            outcome = Failure.of(
                CheckError("internal", f"the worker failed: {describe(error)}", Retry.SYSTEM)
            )
        duration = round((time.monotonic() - started) * SECOND)
        return Result(
            ticket=check.ticket,
            outcome=outcome,
            worker=worker,
            engine=engine,
            started_at=started_at,
            duration=duration,
        )

    def engine_for(self, definition: Definition) -> Engine:
        if definition.engine == "auto":
            return "browser" if self._browser_path else "http"
        return definition.engine

    async def fetch(self, definition: Definition) -> Fetched:
        """Raises CheckError."""
        if self.engine_for(definition) == "browser" and (
            page := await self._browser_engine().fetch(definition)
        ):
            return Fetched(page, "browser")
        return Fetched(await self._http.fetch(definition), "http")

    async def close(self) -> None:
        await self._http.close()
        if self._browser is not None:
            await self._browser.close()

    def _browser_engine(self) -> "BrowserEngine":
        if self._browser_path is None:
            raise CheckError("no_browser", f"this task needs a browser; install one with: {INSTALL_COMMAND}")
        if self._browser is None:
            # Playwright costs time and memory that a worker with only plain pages need not spend.
            from browser_worker.browser_engine import BrowserEngine

            self._browser = BrowserEngine(self._browser_path, self.tabs, self._clock)
        return self._browser
