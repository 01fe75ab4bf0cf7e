"""Keep a worker to each site's rate, and to the pauses that sites ask for."""

from msgspec import Struct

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
