"""How long a role works, and the loop that keeps it working through outages."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log

T = TypeVar("T")

POLL_SECONDS = 0.25
OUTAGE_PAUSE_SECONDS = 1.0
GRACE_SECONDS = 8.0
"""How long work in hand may take after a stop. Docker kills after 10 seconds."""


class Shift:
    """One role's run, which lasts until it is stopped."""

    def __init__(self, batch: int = 200) -> None:
        self.batch = batch
        self._over = asyncio.Event()

    @property
    def over(self) -> bool:
        return self._over.is_set()

    def stop(self) -> None:
        self._over.set()

    async def wait(self) -> None:
        await self._over.wait()

    async def pause(self, seconds: float) -> None:
        """Sleep, but not past the end of the shift."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()

    async def repeat(self, step: Callable[[], Awaitable[object]], pause: float = POLL_SECONDS) -> None:
        """Run `step` until the shift is over: again at once while it returns true, else after a pause."""
        while not self.over:
            if not await self.insist(step):
                await self.pause(pause)

    async def insist(self, step: Callable[[], Awaitable[T]]) -> T | None:
        """Run `step` until it gets through; None if the shift ends first. An outage is logged once."""
        reported = None
        while True:
            try:
                outcome = await step()
            except Exception as error:
                if str(error) != reported:
                    reported = str(error)
                    expected = isinstance(error, UnavailableError)
                    log.warning("waiting to try again", cause=reported, exc_info=not expected)
            else:
                if reported is not None:
                    log.info("working again")
                return outcome
            await self.pause(OUTAGE_PAUSE_SECONDS)
            if self.over:
                return None


async def finish_or_cancel(running: Collection[asyncio.Task[Any]], seconds: float = GRACE_SECONDS) -> None:
    """Give work in hand its time, then cancel what is left."""
    tasks = list(running)
    if not tasks:
        return
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
