"""Limit the rate of requests and of wrong passwords. Each process counts by itself, in memory."""

import hmac
import math
from collections import OrderedDict
from collections.abc import Hashable
from ipaddress import IPv6Address, IPv6Network, ip_address

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pagebell.operations.accounts.passwords import password_matches
from pagebell.operations.accounts.users import MAX_EMAIL, account_at
from pagebell.operations.context import Context
from pagebell_core.clock import MINUTE, SECOND, Clock, format_duration
from pagebell_core.logs import log
from pagebell_core.records.user import User

DEVICE_COOKIE = "pagebell_device"
MAX_WAITING = 20
_MAX_KEYS = 20_000


class RateLimiter:
    """A token bucket for each key: `burst` requests at once, and one more every `period` milliseconds."""

    def __init__(self, burst: int, period: float, clock: Clock) -> None:
        self._burst = burst
        self._period = period
        self._clock = clock
        self._refilled_at: OrderedDict[Hashable, float] = OrderedDict()

    def wait(self, key: Hashable) -> float:
        """Return the milliseconds until the key may make another request."""
        return max(self._time_to_refill(key) - (self._burst - 1) * self._period, 0)

    def take(self, key: Hashable) -> None:
        self._refilled_at[key] = self._clock() + self._time_to_refill(key) + self._period
        self._refilled_at.move_to_end(key)
        if len(self._refilled_at) > _MAX_KEYS:
            self._refilled_at.popitem(last=False)

    def refund(self, key: Hashable) -> None:
        if key in self._refilled_at:
            self._refilled_at[key] -= self._period

    def _time_to_refill(self, key: Hashable) -> float:
        now, most = self._clock(), self._burst * self._period
        if self._refilled_at.get(key, 0) > now + most + SECOND:  # The clock was set back.
            self._refilled_at[key] = now + most
        return max(self._refilled_at.get(key, 0) - now, 0)


def too_many(what: str, wait: float) -> HTTPException:
    seconds = math.ceil(wait / SECOND)
    message = f"too many {what}; try again in {format_duration(seconds * SECOND)}"
    return HTTPException(429, message, {"Retry-After": str(seconds)})


def client_of(request: Request) -> str:
    """Name the client by its address, or by its IPv6 /64, which one household or server has whole."""
    host = request.client.host if request.client else ""
    try:
        address = ip_address(host)
    except ValueError:
        return host[:64]
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host


def device_token(user: User) -> str:
    """Return the cookie that shows a browser has known this password. It opens nothing by itself."""
    return hmac.new((user.password_hash or "").encode(), b"device", "sha256").hexdigest()


class LoginThrottle:
    """Slows down guessing without letting a guesser lock the owner out.

    Only wrong passwords count. An address without an account is treated like one that has an account.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        # A client regains tries more slowly than an account does, so one client cannot lock an account.
        self._by_both = RateLimiter(5, 2 * MINUTE, context.clock)
        self._by_account = RateLimiter(20, MINUTE, context.clock)
        self._by_client = RateLimiter(30, 30 * SECOND, context.clock)
        self._waiting = 0

    async def check(self, request: Request, email: str, password: str) -> User:
        """Return the user whose password this is. Raises HTTPException."""
        user = await account_at(self._context, email)
        name, client = email.strip()[:MAX_EMAIL].casefold(), client_of(request)
        device = request.cookies.get(DEVICE_COOKIE, "").encode()
        limits = [
            (self._by_both, (name, client)),
            (self._by_account, (name, "")),
            (self._by_client, ("", client)),
        ]
        if user and hmac.compare_digest(device, device_token(user).encode()):
            limits = [(self._by_both, (name, DEVICE_COOKIE))]
        elif self._waiting >= MAX_WAITING:
            raise too_many("logins at once", SECOND)
        if wait := max(limiter.wait(key) for limiter, key in limits):
            raise too_many("wrong passwords", wait)
        # Taken before the answer is known, or guesses sent side by side would all get through.
        for limiter, key in limits:
            limiter.take(key)
        if not await self._matches(password, user) or user is None:
            log.warning("a wrong password was given", client=client, account=user and user.email)
            raise HTTPException(403, "the mail address or the password is wrong")
        for limiter, key in limits:
            limiter.refund(key)
        return user

    async def _matches(self, password: str, user: User | None) -> bool:
        self._waiting += 1
        try:
            return await password_matches(password, user.password_hash if user else None)
        finally:
            self._waiting -= 1
