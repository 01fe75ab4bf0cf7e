"""Keep a role working through outages, and decide when it stops."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Literal, TypeVar

from pagebell_core.bus.port import Delivery, Inbox
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.waiting import GRACE_SECONDS, OUTAGE_PAUSE_SECONDS, wait_for

T = TypeVar("T")

POLL_SECONDS = 0.25
QUIET_POLLS = 4
"""While nothing is written, only time can make something due, so only one poll in this many is made."""
TIMER_SLACK = 0.01
"""A timer may fire this early, and the poll that it was set for must not count as still to come."""
IDLE_SECONDS = 3.0
"""How long nothing must arrive before a backlog counts as drained."""


def next_poll(polls: int = 1) -> float:
    """Return the seconds until the next poll. A process's loops poll together, since waking is costly."""
    period = polls * POLL_SECONDS
    return period - (time.monotonic() + TIMER_SLACK) % period + TIMER_SLACK


class RoleLoop:
    """Runs one role until it is stopped, has handled `max_items`, or with `ends_when_idle` finds no work."""

    def __init__(self, batch: int = 200, max_items: int | None = None, ends_when_idle: bool = False) -> None:
        self.batch = batch
        self.counts: Counter[str] = Counter()
        self.holding: list[str] = []
        """The ids of the checks that the role is slow to finish, which its heartbeats name."""
        self.grace_seconds = GRACE_SECONDS
        """How long work may go on after the stop, less what the process's earlier roles have taken."""
        self._max_items = max_items
        self._ends_when_idle = ends_when_idle
        self._idle_since: float | None = None
        self._errors: dict[object, str] = {}
        self._stopped = asyncio.Event()
        self._listening: set[Inbox] = set()

    def capacity(self, in_progress: int = 0) -> int:
        """Return how many more items the role may take now."""
        if self._max_items is None:
            return self.batch
        return max(min(self.batch, self._max_items - self.counts.total() - in_progress), 0)

    def count(self, outcome: Literal["done", "failed"], items: int = 1) -> None:
        if items:
            self.counts[outcome] += items
            self._idle_since = None
        if self.capacity() == 0:
            self.stop()

    def mark_busy(self) -> None:
        """Record that work is in progress which has no item to count yet."""
        self._idle_since = None

    def mark_idle(self) -> None:
        """Record that the role has found nothing to do, and has nothing in progress."""
        self._idle_since = self._idle_since or time.monotonic()
        if self._ends_when_idle and time.monotonic() - self._idle_since >= IDLE_SECONDS:
            self.stop()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    @property
    def errors(self) -> Collection[str]:
        """Return the errors of the steps that are being retried at this moment."""
        return self._errors.values()

    def stop(self) -> None:
        self._stopped.set()
        for inbox in self._listening:
            inbox.wake()

    async def wait(self) -> None:
        await self._stopped.wait()

    async def pause(self, seconds: float) -> None:
        """Sleep, but wake when the role stops."""
        await wait_for(self._stopped, seconds)

    async def take(self, inbox: Inbox, limit: int, seconds: float | None = None) -> Sequence[Delivery]:
        """Take messages, waiting for the first until the role stops, and by default for a second at most."""
        self._listening.add(inbox)
        try:
            return await inbox.take(limit, 0 if self.stopped else seconds or next_poll(QUIET_POLLS))
        finally:
            self._listening.discard(inbox)

    async def repeat(self, step: Callable[[], Awaitable[object]], pause: float | None = None) -> None:
        """Run `step` until the role stops: again at once while it returns true, else after a pause."""
        while not self.stopped:
            if not await self.retry_until_done(step):
                await self.pause(next_poll() if pause is None else pause)

    async def poll(self, step: Callable[[], Awaitable[object]], last_write: Callable[[], object]) -> None:
        """Run `step` as `repeat` does, but less often while nobody writes to the store."""
        before = earlier = None
        while not self.stopped:
            # A write shows before its commit does, so each is followed by two polls.
            earlier, before = before, last_write()
            if await self.retry_until_done(step):
                continue
            for _ in range(QUIET_POLLS):
                await self.pause(next_poll())
                if not earlier == before == last_write():
                    break

    async def retry_until_done(
        self, step: Callable[[], Awaitable[T]], only: type[Exception] = Exception
    ) -> T | None:
        """Run `step` until it succeeds, or return None if the role stops first. An outage is logged once."""
        call = object()
        try:
            while True:
                try:
                    outcome = await step()
                except only as error:
                    if str(error) not in self.errors:
                        expected = isinstance(error, UnavailableError)
                        log.warning("waiting to try again", cause=str(error), exc_info=not expected)
                    self._errors[call] = str(error)
                else:
                    if self._errors.keys() == {call}:
                        log.info("working again")
                    return outcome
                await self.pause(OUTAGE_PAUSE_SECONDS)
                if self.stopped:
                    return None
        finally:
            self._errors.pop(call, None)
