"""Pace a worker's checks, so that no site gets too many and none keeps the others waiting."""

import asyncio
import math
import time
from collections import Counter
from functools import partial
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct

from browser_worker.checker import CheckRunner
from pagebell_core.clock import SECOND
from pagebell_core.errors import Retry
from pagebell_core.records.check import DEFERRED, Check, Failure, Result
from pagebell_core.records.site import hold_asked, site_of
from pagebell_core.runtime.role_loop import RoleLoop

K = TypeVar("K")
V = TypeVar("V")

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
    task: str = ""


class SiteSlotLimiter:
    """Limits all slow checks together to a share of the worker's slots. Times are monotonic seconds.

    A check is slow once it has run for long, or if its task's last check was. A new task is judged by its
    site. Any other check may take any slot, and when none is left the newest slow checks are cancelled.
    """

    def __init__(self, slots: int, slow: float) -> None:
        self.share = max(slots * 3 // 4, 1)
        self.slow = slow
        self._slots = slots
        self._leases: dict[SlotLease, str] = {}
        """The site of each running check, oldest first."""
        self._usual: dict[str, float] = {}
        self._was_slow: dict[tuple[str, str], bool] = {}

    def usual_seconds(self, site: str) -> float:
        return max(self._usual.get(site, 0), self.slow)

    def is_over_share(self, site: str, now: float, task: str = "") -> bool:
        """Return whether the task is likely to be slow, and the slow checks have their share already."""
        if self.share == self._slots or len(self._leases) < self.share:
            return False
        overdue = takewhile(lambda lease: now - lease.since > self.slow, self._leases)
        stuck = [lease for lease in overdue if self._leases[lease] == site]
        if self._was_slow.get((site, task)) is False:
            # Pages that always hang prove nothing about this one. Many that were quick show an outage.
            return sum(not self._was_slow.get((site, lease.task), True) for lease in stuck) >= self.share
        return bool(stuck or self._expects_slow(site, task)) and len(self._slow_leases(now)) >= self.share

    def acquire(self, site: str, lease: SlotLease) -> None:
        self._leases[lease] = site

    def release(self, site: str, lease: SlotLease, now: float, finished: bool = True) -> None:
        del self._leases[lease]
        took = now - lease.since
        if not finished and took <= self.slow:
            return
        usual = self._usual.get(site, took)
        _remember(self._usual, site, usual + RECENT_WEIGHT * (took - usual))
        if lease.task:
            _remember(self._was_slow, (site, lease.task), took > self.slow)

    def surplus(self, now: float) -> list[SlotLease]:
        """Return the leases to take back, if slow checks exceed their share and no slot is free."""
        if len(self._leases) < self._slots or now - next(iter(self._leases)).since <= self.slow:
            return []
        slow = self._slow_leases(now)
        return [lease for lease in reversed(slow) if lease.recall][: max(len(slow) - self.share, 0)]

    def _expects_slow(self, site: str, task: str) -> bool:
        return self._was_slow.get((site, task), self._usual.get(site, 0) > self.slow)

    def _slow_leases(self, now: float) -> list[SlotLease]:
        stuck = Counter(site for lease, site in self._leases.items() if now - lease.since > self.slow)
        return [
            lease
            for lease, site in self._leases.items()
            if now - lease.since > self.slow
            or self._expects_slow(site, lease.task)
            or (stuck[site] >= self.share and (site, lease.task) not in self._was_slow)
        ]


def _remember(known: dict[K, V], key: K, value: V) -> None:
    known.pop(key, None)
    known[key] = value
    if len(known) > MAX_REMEMBERED:
        del known[next(iter(known))]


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
            if urgent or not limiter.is_over_share(site, time.monotonic(), check.ticket.task_key):
                may_recall = not (urgent or check.definition.has_effects)
                if result := await self._run_in_slot(check, site, limiter, may_recall):
                    if wait := hold_asked(check.definition, result.outcome):
                        self._rates.close(site, wait / SECOND, time.monotonic())
                    return result
        now, usual = time.monotonic(), limiter.usual_seconds(site)
        reason = "is slow, and slow checks have their share of the worker"
        defer = self._rates.defer(site, now + usual, usual / limiter.share, now, reason)
        return self._deferred(check, defer)

    def reclaim_slots(self) -> None:
        """Cancel some slow checks if they have come to hold every slot. Call this often."""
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
                lease = SlotLease(time.monotonic(), recall if may_recall else None, check.ticket.task_key)
                limiter.acquire(site, lease)
                try:
                    return await self._checker.run(check, self._worker, partial(self._wait_again, check))
                finally:
                    limiter.release(site, lease, time.monotonic(), finished=not recall.expired())
        except TimeoutError:
            return None

    def _deferred(self, check: Check, defer: Defer) -> Result:
        wait = math.ceil(defer.seconds * SECOND)
        failure = Failure(kind=DEFERRED, message=defer.reason, retry=Retry.SYSTEM, retry_after=wait)
        return Result(ticket=check.ticket, outcome=failure, worker=self._worker)
