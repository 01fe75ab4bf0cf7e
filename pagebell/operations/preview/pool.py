"""The HTTP client, extraction pool and Chromium that previews share, with a limit on previews at once."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from browser_worker.browser.locate import find_browser
from browser_worker.engines import Engines
from pagebell.operations.context import Context
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import Clock
from pagebell_core.errors import UnavailableError
from pagebell_core.settings import Settings
from pagebell_core.waiting import finish_or_cancel

MAX_PREVIEWS = 6
MAX_PREVIEWS_PER_USER = 3
TABS = 2
WAIT_SECONDS = 10.0
IDLE_SECONDS = 120.0
"""How long the engines may be unused before they are closed to free their memory."""


class _EnginePool:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        browser, policy = find_browser(settings.browser), AddressPolicy.of(settings)
        self.engines = Engines(browser, TABS, clock, policy, settings.max_memory)
        self.users: list[str | None] = []
        self.returned = asyncio.Event()

    def has_capacity(self, user: str | None) -> bool:
        return len(self.users) < MAX_PREVIEWS and self.users.count(user) < MAX_PREVIEWS_PER_USER

    @contextlib.contextmanager
    def lend(self, user: str | None) -> Iterator[Engines]:
        self.users.append(user)
        try:
            yield self.engines
        finally:
            self.users.remove(user)
            self.returned.set()
            self.returned = asyncio.Event()


_pools: dict[object, _EnginePool] = {}
_idle_closers: set[asyncio.Task[None]] = set()


@contextlib.asynccontextmanager
async def borrow_engines(context: Context) -> AsyncIterator[Engines]:
    """Lend the shared engines. Raises UnavailableError if too many previews stay in progress."""
    pool, user = _pool_for(context.settings, context.clock), context.actor.user_key
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            while not pool.has_capacity(user):
                await pool.returned.wait()
    except TimeoutError:
        raise UnavailableError("too many previews are running; try again in a moment") from None
    with pool.lend(user) as engines:
        yield engines


def worker_engines(settings: Settings, clock: Clock) -> contextlib.AbstractContextManager[Engines]:
    """Lend the shared engines for a job whose sender has already waited its turn."""
    return _pool_for(settings, clock).lend(None)


async def close_previews() -> None:
    loop = asyncio.get_running_loop()
    await finish_or_cancel({each for each in _idle_closers if each.get_loop() is loop}, seconds=0)


def _pool_for(settings: Settings, clock: Clock) -> _EnginePool:
    key = (asyncio.get_running_loop(), settings.browser, settings.addresses, settings.allow)
    if key not in _pools:
        _pools[key] = _EnginePool(settings, clock)
        closer = asyncio.create_task(_close_when_idle(key))
        _idle_closers.add(closer)
        closer.add_done_callback(_idle_closers.discard)
    return _pools[key]


async def _close_when_idle(key: object) -> None:
    pool = _pools[key]
    try:
        while True:
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    await pool.returned.wait()
            except TimeoutError:
                if not pool.users:
                    return
    finally:
        del _pools[key]
        await pool.engines.close()
