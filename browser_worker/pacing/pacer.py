"""Run a worker's checks within each site's rate and its share of the slots."""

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
        self._rates = SiteRateLimiter()
        self._fetches = SiteSlotLimiter(slots, SLOW_FETCH_SECONDS)
        self._renders = SiteSlotLimiter(max(min(checker.tabs, slots), 1), SLOW_RENDER_SECONDS)

    async def run(self, check: Check, role_loop: RoleLoop, urgent: bool, in_browser: bool) -> Result | None:
        """Run or defer the check; None if the role stops before its turn. An urgent one is never deferred."""
        site, limiter = site_of(check.definition.url), self._renders if in_browser else self._fetches
        turn = self._rates.turn(site, check.site_rate, time.monotonic(), urgent)
        if isinstance(turn, Defer):
            return self._deferred(check, turn)
        if turn.seconds and not await self._wait(turn.seconds, role_loop):
            return None
        async with self._slots:
            if not urgent and self._rates.is_closed(site, now := time.monotonic()):
                return self._deferred(check, self._rates.pause(site, check.site_rate, now))
            if urgent or not limiter.is_over_share(site, time.monotonic()):
                may_recall = not (urgent or check.definition.has_effects)
                if result := await self._run_in_slot(check, site, limiter, may_recall):
                    if wait := hold_asked(check.definition, result.outcome):
                        self._rates.close(site, wait / SECOND, time.monotonic())
                    return result
        now, usual = time.monotonic(), limiter.usual_seconds(site)
        reason = "is slow, and has its share of the worker"
        return self._deferred(
            check, self._rates.defer(site, now + usual, usual / limiter.per_site, now, reason)
        )

    def reclaim_slots(self) -> None:
        """Cancel checks of a slow site that has come to hold every slot. Call this often."""
        for limiter in (self._fetches, self._renders):
            for lease in limiter.surplus(time.monotonic()):
                if lease.recall and not lease.recall.expired():
                    lease.recall.reschedule(0)

    async def _wait(self, seconds: float, role_loop: RoleLoop) -> bool:
        self.waiting += 1
        try:
            await role_loop.pause(seconds)
        finally:
            self.waiting -= 1
        return not role_loop.stopped

    async def _run_in_slot(
        self, check: Check, site: str, limiter: SiteSlotLimiter, may_recall: bool
    ) -> Result | None:
        """Run the check in one of its site's slots; None if it was cancelled to free that slot."""
        try:
            async with asyncio.timeout(None) as recall:
                limiter.acquire(site, lease := SlotLease(time.monotonic(), recall if may_recall else None))
                try:
                    return await self._checker.run(check, self._worker)
                finally:
                    limiter.release(site, lease, time.monotonic())
        except TimeoutError:
            return None

    def _deferred(self, check: Check, defer: Defer) -> Result:
        wait = math.ceil(defer.seconds * SECOND)
        failure = Failure(kind=DEFERRED, message=defer.reason, retry=Retry.SYSTEM, retry_after=wait)
        return Result(ticket=check.ticket, outcome=failure, worker=self._worker)
