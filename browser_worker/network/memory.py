"""Limit the bytes of pages that a worker's checks hold together.

Limiting the number of checks is not enough: 256 pages of 32 MiB are 8 GiB.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pagebell_core.errors import CheckError, Retry
from pagebell_core.records.check import DEFERRED

OWN_BYTES = 1024 * 1024
"""Each check has this much to itself, so an ordinary page never waits."""
SHARED_BYTES = 64 * 1024 * 1024
OVERDRAFTS = 4
"""This many checks may go on once the shared bytes are taken. Otherwise all could wait for each other."""
MAX_WAIT_SECONDS = 30
"""The longest wait for memory. A server soon closes a connection from which nothing is read."""


class PageMemory:
    def __init__(self) -> None:
        self.free = SHARED_BYTES
        self.overdrafts = asyncio.Semaphore(OVERDRAFTS)


class MemoryReservation:
    """One check's part of the memory, which it keeps until `release`."""

    def __init__(self, memory: PageMemory) -> None:
        self._memory = memory
        self._own = OWN_BYTES
        self._borrowed = 0
        self._overdrawn = False

    def take(self, size: int) -> bool:
        """Reserve `size` more bytes. If this returns false, the check must `overdraw` first."""
        if size <= self._own:
            self._own -= size
        elif size <= self._memory.free:
            self._memory.free -= size
            self._borrowed += size
        else:
            return self._overdrawn
        return True

    async def overdraw(self, deadline: asyncio.Timeout, repeatable: bool) -> None:
        """Wait until the check may take what it needs. Raises CheckError.

        The wait is not the site's fault, so the deadline moves back by its length.
        """
        try:
            async with _suspended(deadline), asyncio.timeout(MAX_WAIT_SECONDS if repeatable else None):
                await self._memory.overdrafts.acquire()
                self._overdrawn = True
        except TimeoutError:
            raise CheckError(DEFERRED, "the worker holds too many large pages", Retry.SYSTEM) from None

    def release(self) -> None:
        """Give everything back. The check may then take memory for another page."""
        self._memory.free += self._borrowed
        if self._overdrawn:
            self._memory.overdrafts.release()
        self._own, self._borrowed, self._overdrawn = OWN_BYTES, 0, False


@asynccontextmanager
async def _suspended(deadline: asyncio.Timeout) -> AsyncIterator[None]:
    now = asyncio.get_running_loop().time
    left = (deadline.when() or 0) - now()
    deadline.reschedule(None)
    try:
        yield
    finally:
        deadline.reschedule(now() + left)
