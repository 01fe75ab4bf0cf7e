"""Pace a worker's checks, so that no site gets too many and none keeps the others waiting."""

import asyncio
import math
import time
from functools import partial
from itertools import islice

from msgspec import Struct

from browser_worker.checker import CheckRunner
from pagebell_core.clock import SECOND
from pagebell_core.errors import Retry
from pagebell_core.records.check import DEFERRED, Check, Failure, Result
from pagebell_core.records.site import hold_asked, site_of
from pagebell_core.runtime.role_loop import RoleLoop

MAX_WAIT_SECONDS = 2.0
"""A check that would have to wait longer is handed back, so that it keeps no other site waiting."""
MAX_CLOSED_SECONDS = 3600.0
CLOSED_SPACING_SECONDS = 0.05
MIN_SWEEP = 1000


class Wait(Struct, frozen=True):
    seconds: float


class Defer(Struct, frozen=True):
    seconds: float
    reason: str


class _Site(Struct):
    next_turn: float = 0
    closed_until: float = 0
    deferred_until: float = 0
    """When the last check that was handed back is expected again."""


class SiteRateLimiter:
    """Gives each check its turn at its site. Times are seconds on a monotonic clock."""

    def __init__(self) -> None:
        self._sites: dict[str, _Site] = {}
        self._sweep_at = MIN_SWEEP

    def turn(self, name: str, rate: float, now: float, urgent: bool = False) -> Wait | Defer:
        """Reserve the site's next turn. An urgent check, which a person waits for, is never deferred."""
        if rate <= 0 and name not in self._sites:
            return Wait(0)
        site, gap = self._site(name, now), 1 / rate if rate > 0 else 0
        if not urgent and site.closed_until > now:
            return self.pause(name, rate, now)
        start = max(site.next_turn, now)
        if not urgent and start - now > MAX_WAIT_SECONDS:
            return self.defer(name, start, gap, now, "has more checks due than its rate allows")
        site.next_turn = start + gap
        return Wait(start - now)

    def pause(self, name: str, rate: float, now: float) -> Defer:
        """Defer a check until its site's pause ends."""
        gap = 1 / rate if rate > 0 else CLOSED_SPACING_SECONDS
        return self.defer(name, self._site(name, now).closed_until, gap, now, "asked for a pause")

    def defer(self, name: str, earliest: float, gap: float, now: float, reason: str) -> Defer:
        """Defer a check. Deferred checks return one by one, so that each is deferred only once."""
        site = self._site(name, now)
        site.deferred_until = min(max(site.deferred_until + gap, earliest), now + MAX_CLOSED_SECONDS)
        return Defer(site.deferred_until - now, f"{name} {reason}")

    def close(self, name: str, seconds: float, now: float) -> None:
        site = self._site(name, now)
        site.closed_until = max(site.closed_until, now + min(seconds, MAX_CLOSED_SECONDS))

    def is_closed(self, name: str, now: float) -> bool:
        return name in self._sites and self._sites[name].closed_until > now

    def _site(self, name: str, now: float) -> _Site:
        if name not in self._sites:
            if len(self._sites) >= self._sweep_at:
                self._sweep(now)
            self._sites[name] = _Site()
        return self._sites[name]

    def _sweep(self, now: float) -> None:
        self._sites = {
            name: site
            for name, site in self._sites.items()
            if max(site.next_turn, site.closed_until, site.deferred_until) > now
        }
        self._sweep_at = max(MIN_SWEEP, 2 * len(self._sites))


MAX_REMEMBERED = 10_000
RECENT_WEIGHT = 0.2


class SlotLease(Struct, eq=False):
    since: float
    recall: asyncio.Timeout | None
    """Ends the check when it is set to expire. None for a check that must not be broken off."""


class SiteSlotLimiter:
    """Limits a slow site to a share of the worker's slots. Times are seconds on a monotonic clock.

    No site is known to be slow until it has been, so any may take them all. One that then turns out slow has
    its newest checks cancelled.
    """

    def __init__(self, slots: int, slow: float) -> None:
        self.per_site = max(slots * 3 // 4, 1)
        self.slow = slow
        self._slots = slots
        self._taken = 0
        self._leases: dict[str, dict[SlotLease, None]] = {}
        self._usual: dict[str, float] = {}

    def usual_seconds(self, site: str) -> float:
        return max(self._usual.get(site, 0), self.slow)

    def is_over_share(self, site: str, now: float) -> bool:
        """Return whether the site is slow, and one more of its checks would exceed its share."""
        if self.per_site == self._slots or len(self._leases.get(site, ())) < self.per_site:
            return False
        return self._usual.get(site, 0) > self.slow or self._is_stuck(site, now)

    def acquire(self, site: str, lease: SlotLease) -> None:
        self._leases.setdefault(site, {})[lease] = None
        self._taken += 1

    def release(self, site: str, lease: SlotLease, now: float) -> None:
        self._taken -= 1
        del self._leases[site][lease]
        if not self._leases[site]:
            del self._leases[site]
        took = now - lease.since
        usual = self._usual.pop(site, took)
        self._usual[site] = usual + RECENT_WEIGHT * (took - usual)
        if len(self._usual) > MAX_REMEMBERED:
            del self._usual[next(iter(self._usual))]

    def surplus(self, now: float) -> list[SlotLease]:
        """Return the leases to take back, if a site that is stuck leaves no slot free."""
        if self._taken < self._slots:
            return []
        for site, leases in self._leases.items():
            if len(leases) > self.per_site and self._is_stuck(site, now):
                return [lease for lease in reversed(leases) if lease.recall][: len(leases) - self.per_site]
        return []

    def _is_stuck(self, site: str, now: float) -> bool:
        """Return whether a whole share of the site's checks are slow. One page that hangs proves little."""
        return now - next(islice(self._leases[site], self.per_site - 1, None)).since > self.slow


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
        rate = self._checker.rate_for(check)
        turn = self._rates.turn(site, rate, time.monotonic(), urgent)
        if isinstance(turn, Defer):
            return self._deferred(check, turn)
        if turn.seconds and not await self._wait(turn.seconds, role_loop):
            return None
        async with self._slots:
            if not urgent and self._rates.is_closed(site, now := time.monotonic()):
                return self._deferred(check, self._rates.pause(site, rate, now))
            if urgent or not limiter.is_over_share(site, time.monotonic()):
                may_recall = not (urgent or check.definition.has_effects)
                if result := await self._run_in_slot(check, site, limiter, may_recall):
                    if wait := hold_asked(check.definition, result.outcome):
                        self._rates.close(site, wait / SECOND, time.monotonic())
                    return result
        now, usual = time.monotonic(), limiter.usual_seconds(site)
        reason = "is slow, and has its share of the worker"
        defer = self._rates.defer(site, now + usual, usual / limiter.per_site, now, reason)
        return self._deferred(check, defer)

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

    async def _wait_again(self, check: Check) -> None:
        """Wait for the turn of a further request, by a check that is running and cannot be handed back."""
        rate = self._checker.rate_for(check)
        turn = self._rates.turn(site_of(check.definition.url), rate, time.monotonic(), urgent=True)
        await asyncio.sleep(turn.seconds)

    async def _run_in_slot(
        self, check: Check, site: str, limiter: SiteSlotLimiter, may_recall: bool
    ) -> Result | None:
        """Run the check in one of its site's slots; None if it was cancelled to free that slot."""
        try:
            async with asyncio.timeout(None) as recall:
                limiter.acquire(site, lease := SlotLease(time.monotonic(), recall if may_recall else None))
                try:
                    return await self._checker.run(check, self._worker, partial(self._wait_again, check))
                finally:
                    limiter.release(site, lease, time.monotonic())
        except TimeoutError:
            return None

    def _deferred(self, check: Check, defer: Defer) -> Result:
        wait = math.ceil(defer.seconds * SECOND)
        failure = Failure(kind=DEFERRED, message=defer.reason, retry=Retry.SYSTEM, retry_after=wait)
        return Result(ticket=check.ticket, outcome=failure, worker=self._worker)
