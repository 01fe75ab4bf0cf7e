"""Fetch, cache and apply robots.txt (RFC 9309), for the tasks that ask for it to be obeyed."""

import asyncio

from msgspec import Struct, field
from protego import Protego
from yarl import URL

from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.statuses import INCOMPLETE, StatusError
from pagebell_core.clock import HOUR, Clock
from pagebell_core.errors import CheckError, Retry
from pagebell_core.task.definition import Definition

AGENT = "Pagebell"
CACHE_TIME = HOUR
MAX_FILE_BYTES = 500 * 1024
MAX_KEPT_BYTES = 4 * 1024 * 1024
MAX_SITES = 2000


class _Entry(Struct):
    rules: Protego | None = None
    size: int = 0
    expires: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RobotsCache:
    def __init__(self, http: HttpEngine, clock: Clock) -> None:
        self._http = http
        self._clock = clock
        self._entries: dict[tuple[str, str | None, bool, bool], _Entry] = {}

    async def require_allowed(self, url: URL, definition: Definition, access: NetworkAccess) -> None:
        """Raise CheckError unless the site lets Pagebell fetch `url`."""
        origin = str(url.origin())
        # A task learns only what it could have fetched itself, and not what another's proxy claims.
        key = (origin, definition.proxy, definition.verify_tls, access.trusted)
        entry = self._entries.pop(key, _Entry())
        self._entries[key] = entry
        async with entry.lock:
            if entry.rules is None or entry.expires <= self._clock():
                self._evict()
                text = await self._download(origin, definition, access)
                entry.rules = await asyncio.to_thread(Protego.parse, text)
                entry.size, entry.expires = len(text), self._clock() + CACHE_TIME
        if not await asyncio.to_thread(entry.rules.can_fetch, str(url), AGENT):
            raise CheckError("robots", f"{origin}/robots.txt forbids this page")

    async def _download(self, origin: str, definition: Definition, access: NetworkAccess) -> str:
        request = Definition(
            url=f"{origin}/robots.txt",
            proxy=definition.proxy,
            timeout=definition.timeout,
            verify_tls=definition.verify_tls,
            accept_status=tuple(INCOMPLETE),
        )
        try:
            download = await self._http.fetch(request, access)
        except CheckError as error:
            absent = isinstance(error, StatusError) and error.retry == Retry.INVALID
            if absent or error.kind in ("redirect_loop", "challenge"):
                return ""
            message = f"robots.txt cannot be read: {error}"
            raise CheckError(error.kind, message, error.retry, error.retry_after) from None
        return download.page.body[:MAX_FILE_BYTES].decode("utf-8-sig", "replace") if download else ""

    def _evict(self) -> None:
        """Drop the least recently used entries until the cache is within its limits."""
        size = sum(entry.size for entry in self._entries.values())
        while size > MAX_KEPT_BYTES or len(self._entries) > MAX_SITES:
            size -= self._entries.pop(next(iter(self._entries))).size
