"""Runs a worker's checks so that no site gets too many, and none keeps the others waiting."""

import asyncio
import math
import time

from browser_worker.checker import CheckRunner
from browser_worker.pacing.rate_limiter import Defer, SiteRateLimiter
from browser_worker.pacing.slot_limiter import SiteSlotLimiter, SlotLease
from pagebell_core.clock import SECOND
from pagebell_core.errors import Retry
from pagebell_core.records.check import DEFERRED, Check, Failure, Result
from pagebell_core.records.site import hold_asked, site_of
from pagebell_core.runtime.role_loop import RoleLoop

SLOW_FETCH_SECONDS = 3.0
SLOW_RENDER_SECONDS = 15.0


class CheckPacer:
    def __init__(self, checker: CheckRunner, slots: int, worker: str) -> None:
        self.waiting = 0
        """How many checks wait for their site's turn. They take no slot meanwhile."""
        self._checker = checker
        self._worker = worker
        self._slots = asyncio.Semaphore(slots)
        self._manners = SiteRateLimiter()
        self._fetches = SiteSlotLimiter(slots, SLOW_FETCH_SECONDS)
        self._renders = SiteSlotLimiter(max(min(checker.tabs, slots), 1), SLOW_RENDER_SECONDS)

    async def run(self, check: Check, role_loop: RoleLoop, urgent: bool, in_browser: bool) -> Result | None:
        """None where the shift ends before the check's turn. An urgent check is never deferred."""
        site, shares = site_of(check.definition.url), self._renders if in_browser else self._fetches
        turn = self._manners.turn(site, check.site_rate, time.monotonic(), urgent)
        if isinstance(turn, Defer):
            return self._deferred(check, turn)
        if turn.seconds and not await self._wait(turn.seconds, role_loop):
            return None
        async with self._slots:
            if not urgent and self._manners.is_closed(site, now := time.monotonic()):
                return self._deferred(check, self._manners.pause(site, check.site_rate, now))
            if urgent or not shares.is_over_share(site, time.monotonic()):
                may_recall = not (urgent or check.definition.has_effects)
                if result := await self._seated(check, site, shares, may_recall):
                    if wait := hold_asked(check.definition, result.outcome):
                        self._manners.close(site, wait / SECOND, time.monotonic())
                    return result
        now, usual = time.monotonic(), shares.usual_seconds(site)
        reason = "is slow, and has its share of the worker"
        return self._deferred(
            check, self._manners.defer(site, now + usual, usual / shares.per_site, now, reason)
        )

    def make_room(self) -> None:
        """Call it often. Recalls checks of a slow site that has come to hold every slot."""
        for shares in (self._fetches, self._renders):
            for seat in shares.surplus(time.monotonic()):
                if seat.recall and not seat.recall.expired():
                    seat.recall.reschedule(0)

    async def _wait(self, seconds: float, role_loop: RoleLoop) -> bool:
        self.waiting += 1
        try:
            await role_loop.pause(seconds)
        finally:
            self.waiting -= 1
        return not role_loop.stopped

    async def _seated(
        self, check: Check, site: str, shares: SiteSlotLimiter, may_recall: bool
    ) -> Result | None:
        """None where the check was recalled."""
        try:
            async with asyncio.timeout(None) as recall:
                shares.enter(site, seat := SlotLease(time.monotonic(), recall if may_recall else None))
                try:
                    return await self._checker.run(check, self._worker)
                finally:
                    shares.leave(site, seat, time.monotonic())
        except TimeoutError:
            return None

    def _deferred(self, check: Check, defer: Defer) -> Result:
        wait = math.ceil(defer.seconds * SECOND)
        failure = Failure(kind=DEFERRED, message=defer.reason, retry=Retry.SYSTEM, retry_after=wait)
        return Result(ticket=check.ticket, outcome=failure, worker=self._worker)
