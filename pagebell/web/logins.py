"""Checking passwords so that guessing is slow, and a guesser cannot lock the owner out."""

import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pagebell.operations.accounts.passwords import password_matches
from pagebell.operations.accounts.users import MAX_EMAIL, account_at
from pagebell.operations.context import Context
from pagebell.web.throttle import RateLimiter, client_of, too_many
from pagebell_core.clock import MINUTE, SECOND
from pagebell_core.logs import log
from pagebell_core.records.user import User

DEVICE_COOKIE = "pagebell_device"
MAX_WAITING = 20


def device_mark(user: User) -> str:
    """What a browser keeps to show that it has known this password. It opens nothing by itself."""
    return hmac.new((user.password_hash or "").encode(), b"device", "sha256").hexdigest()


class LoginThrottle:
    """Only wrong passwords count. An address without an account is treated like one with."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # One client regains its tries more slowly than an account does, so alone it cannot use those up.
        self._by_both = RateLimiter(5, 2 * MINUTE, context.clock)
        self._by_account = RateLimiter(20, MINUTE, context.clock)
        self._by_client = RateLimiter(30, 30 * SECOND, context.clock)
        self._waiting = 0

    async def check(self, request: Request, email: str, password: str) -> User:
        """Raises HTTPException."""
        user = await account_at(self._context, email)
        name, client = email.strip()[:MAX_EMAIL].casefold(), client_of(request)
        mark = request.cookies.get(DEVICE_COOKIE, "").encode()
        limits = [
            (self._by_both, (name, client)),
            (self._by_account, (name, "")),
            (self._by_client, ("", client)),
        ]
        if user and hmac.compare_digest(mark, device_mark(user).encode()):
            limits = [(self._by_both, (name, DEVICE_COOKIE))]
        elif self._waiting >= MAX_WAITING:
            raise too_many("logins at once", SECOND)
        if wait := max(allowance.wait(key) for allowance, key in limits):
            raise too_many("wrong passwords", wait)
        # Taken before the answer is known, or guesses sent side by side would all get through.
        for allowance, key in limits:
            allowance.take(key)
        if not await self._matches(password, user) or user is None:
            log.warning("a wrong password was given", client=client, account=user and user.email)
            raise HTTPException(403, "the mail address or the password is wrong")
        for allowance, key in limits:
            allowance.give_back(key)
        return user

    async def _matches(self, password: str, user: User | None) -> bool:
        self._waiting += 1
        try:
            return await password_matches(password, user.password_hash if user else None)
        finally:
            self._waiting -= 1
