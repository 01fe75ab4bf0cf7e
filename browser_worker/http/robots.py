"""Fetch, cache and apply robots.txt (RFC 9309), for sites and for the tasks that ask for it to be obeyed."""

import asyncio
import math
from collections.abc import Iterable

from msgspec import Struct, field
from protego import Protego
from yarl import URL

from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.statuses import INCOMPLETE, StatusError
from pagebell_content.discovery.addresses import origin_of
from pagebell_core.clock import HOUR, Clock
from pagebell_core.errors import CheckError, Retry
from pagebell_core.records.check import Check
from pagebell_core.task.definition import Definition

AGENT = "Pagebell"
CACHE_TIME = HOUR
MAX_FILE_BYTES = 500 * 1024
MAX_KEPT_BYTES = 4 * 1024 * 1024
MAX_SITES = 2000
MAX_DELAY_SECONDS = 30


class _Entry(Struct):
    rules: Protego | None = None
    size: int = 0
    expires: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


def _key(origin: str, definition: Definition, trusted: bool) -> tuple[str, str | None, bool, bool]:
    """A task learns only what it could have fetched itself, and not what another's proxy claims."""
    return origin, definition.proxy, definition.verify_tls, trusted


class RobotsCache:
    def __init__(self, http: HttpEngine, clock: Clock) -> None:
        self._http = http
        self._clock = clock
        self._entries: dict[tuple[str, str | None, bool, bool], _Entry] = {}

    async def require_allowed(self, url: URL, definition: Definition, access: NetworkAccess) -> None:
        """Raise CheckError unless the site lets Pagebell fetch `url`."""
        origin = str(url.origin())
        if not await self.allowed(origin, [str(url)], definition, access):
            raise CheckError("robots", f"{origin}/robots.txt forbids this page")

    async def allowed(
        self, origin: str, urls: Iterable[str], definition: Definition, access: NetworkAccess
    ) -> list[str]:
        """Return those of an origin's addresses that Pagebell may fetch. Raises CheckError."""
        rules = await self._rules(origin, definition, access)
        return await asyncio.to_thread(lambda: [url for url in urls if rules.can_fetch(url, AGENT)])

    async def sitemaps(self, origin: str, definition: Definition, access: NetworkAccess) -> list[str]:
        """Return the sitemaps that an origin's robots.txt names, as it writes them. Raises CheckError."""
        return list((await self._rules(origin, definition, access)).sitemaps)

    def rate_for(self, check: Check) -> float:
        """Return the check's site rate. For a site's checks, a `Crawl-delay` that is known lowers it."""
        if check.scope is None:
            return check.site_rate
        origin = origin_of(check.scope.moved or check.scope.start)
        entry = self._entries.get(_key(origin, check.definition, check.trusted))
        if not (delay := entry and entry.rules and entry.rules.crawl_delay(AGENT)) or not delay > 0:
            return check.site_rate
        return min(check.site_rate or math.inf, 1 / min(delay, MAX_DELAY_SECONDS))

    async def _rules(self, origin: str, definition: Definition, access: NetworkAccess) -> Protego:
        key = _key(origin, definition, access.trusted)
        entry = self._entries.pop(key, _Entry())
        self._entries[key] = entry
        async with entry.lock:
            if entry.rules is None or entry.expires <= self._clock():
                self._evict()
                text = await self._download(origin, definition, access)
                entry.rules = await asyncio.to_thread(Protego.parse, text)
                entry.size, entry.expires = len(text), self._clock() + CACHE_TIME
            return entry.rules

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
