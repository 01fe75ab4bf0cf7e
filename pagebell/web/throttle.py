"""How often someone may ask. Each process counts by itself, in memory."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from ipaddress import IPv6Address, IPv6Network, ip_address

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pagebell_core.clock import SECOND, Clock, format_duration

_MAX_KEYS = 20_000


class RateLimiter:
    """For each key, `burst` turns at once and one more every `period` milliseconds."""

    def __init__(self, burst: int, period: float, clock: Clock) -> None:
        self._burst = burst
        self._period = period
        self._clock = clock
        self._whole_at: OrderedDict[Hashable, float] = OrderedDict()

    def wait(self, key: Hashable) -> float:
        """Milliseconds until the key has a turn."""
        return max(self._owed(key) - (self._burst - 1) * self._period, 0)

    def take(self, key: Hashable) -> None:
        self._whole_at[key] = self._clock() + self._owed(key) + self._period
        self._whole_at.move_to_end(key)
        if len(self._whole_at) > _MAX_KEYS:
            self._whole_at.popitem(last=False)

    def give_back(self, key: Hashable) -> None:
        if key in self._whole_at:
            self._whole_at[key] -= self._period

    def _owed(self, key: Hashable) -> float:
        now, most = self._clock(), self._burst * self._period
        if self._whole_at.get(key, 0) > now + most + SECOND:  # The clock was set back.
            self._whole_at[key] = now + most
        return max(self._whole_at.get(key, 0) - now, 0)


def too_many(what: str, wait: float) -> HTTPException:
    seconds = math.ceil(wait / SECOND)
    message = f"too many {what}; try again in {format_duration(seconds * SECOND)}"
    return HTTPException(429, message, {"Retry-After": str(seconds)})


def client_of(request: Request) -> str:
    """One household or server has a whole /64 of IPv6 addresses."""
    host = request.client.host if request.client else ""
    try:
        address = ip_address(host)
    except ValueError:
        return host[:64]
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host
