"""A number of slots, of which a slow site gets only a share.

No site is known to be slow until it has been, so any may take them all. One that then turns out slow has
its newest checks recalled.
"""

import asyncio
from itertools import islice

from msgspec import Struct

MAX_REMEMBERED = 10_000
RECENT_WEIGHT = 0.2


class SlotLease(Struct, eq=False):
    since: float
    recall: asyncio.Timeout | None
    """Ends the check when it is set to expire. None for a check that must not be broken off."""


class SiteSlotLimiter:
    """Times are seconds on a clock that never goes back."""

    def __init__(self, slots: int, slow: float) -> None:
        self.per_site = max(slots * 3 // 4, 1)
        self.slow = slow
        self._slots = slots
        self._taken = 0
        self._seats: dict[str, dict[SlotLease, None]] = {}
        self._usual: dict[str, float] = {}

    def usual_seconds(self, site: str) -> float:
        return max(self._usual.get(site, 0), self.slow)

    def is_over_share(self, site: str, now: float) -> bool:
        """Whether the site is slow, and one more of its checks would be too many."""
        if self.per_site == self._slots or len(self._seats.get(site, ())) < self.per_site:
            return False
        return self._usual.get(site, 0) > self.slow or self._is_stuck(site, now)

    def enter(self, site: str, seat: SlotLease) -> None:
        self._seats.setdefault(site, {})[seat] = None
        self._taken += 1

    def leave(self, site: str, seat: SlotLease, now: float) -> None:
        self._taken -= 1
        del self._seats[site][seat]
        if not self._seats[site]:
            del self._seats[site]
        took = now - seat.since
        usual = self._usual.pop(site, took)
        self._usual[site] = usual + RECENT_WEIGHT * (took - usual)
        if len(self._usual) > MAX_REMEMBERED:
            del self._usual[next(iter(self._usual))]

    def surplus(self, now: float) -> list[SlotLease]:
        """The seats to take back, where a site that is stuck leaves none free."""
        if self._taken < self._slots:
            return []
        for site, seats in self._seats.items():
            if len(seats) > self.per_site and self._is_stuck(site, now):
                return [seat for seat in reversed(seats) if seat.recall][: len(seats) - self.per_site]
        return []

    def _is_stuck(self, site: str, now: float) -> bool:
        """A whole share of its checks are slow. One page that hangs says little about its site."""
        return now - next(islice(self._seats[site], self.per_site - 1, None)).since > self.slow
