"""Limit a slow site to a share of the worker's slots.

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
    """Tracks the slots that each site holds. Times are seconds on a monotonic clock."""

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
