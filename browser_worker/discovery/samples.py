"""Remember what a worker has learned about a site from requests that no page's check needed for itself."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from msgspec import Struct, field

from pagebell_content.discovery.series import BlankPage
from pagebell_core.clock import DAY, HOUR, MINUTE
from pagebell_core.errors import CheckError

T = TypeVar("T")

MAX_KEPT_WEIGHT = 200_000
ENTRY_WEIGHT = 20
TRIES = 2
PAUSE = 10 * MINUTE


class _Entry(Struct, Generic[T]):
    value: T | None = None
    weight: int = ENTRY_WEIGHT
    expires: int | None = None
    failures: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _AnswerCache(Generic[T]):
    """Keeps what an extra request has shown, so that the many pages that need it share one."""

    def __init__(self, lifetime: int, weigh: Callable[[T], int]) -> None:
        self._lifetime = lifetime
        self._weigh = weigh
        self._entries: dict[object, _Entry[T]] = {}
        self._weight = 0

    async def get(self, key: object, now: int, ask: Callable[[], Awaitable[T | None]]) -> T | None:
        """Return the answer, asking for it if need be. While that fails, return the last answer or None."""
        if (entry := self._entries.pop(key, None)) is None:
            entry = _Entry()
            self._weight += entry.weight
        self._entries[key] = entry
        while self._weight > MAX_KEPT_WEIGHT:
            self._weight -= self._entries.pop(next(iter(self._entries))).weight
        async with entry.lock:
            if entry.expires is None or entry.expires <= now:
                try:
                    entry.value, entry.expires, entry.failures = await ask(), now + self._lifetime, 0
                except CheckError:
                    # The next page asks again, but a request that hangs must not hold up every page.
                    entry.failures += 1
                    entry.expires = now + PAUSE if entry.failures >= TRIES else None
                if self._entries.get(key) is entry:
                    weight = ENTRY_WEIGHT + (0 if entry.value is None else self._weigh(entry.value))
                    self._weight, entry.weight = self._weight + weight - entry.weight, weight
            return entry.value


class CanonicalPage(Struct, frozen=True):
    """What was found at an address that another page names as canonical."""

    keys: frozenset[str]
    """The `identity_of` of each address that it redirects to or names as canonical in turn."""
    heading: str


class SiteSamples:
    """The pages that a worker has fetched in order to judge others."""

    def __init__(self) -> None:
        self.blanks = _AnswerCache[BlankPage](DAY, lambda blank: len(blank.links) + len(blank.words))
        self.void_parameters = _AnswerCache[bool](DAY, lambda _: 0)
        self.canonicals = _AnswerCache[CanonicalPage](HOUR, lambda _: 0)
