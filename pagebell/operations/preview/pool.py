"""The HTTP client, readers and Chromium that previews share, and the turns that they take."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from browser_worker.browser.locate import find_browser
from browser_worker.engines import Engines
from pagebell.operations.context import Context
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.errors import UnavailableError
from pagebell_core.waiting import finish_or_cancel

AT_ONCE = 6
AT_ONCE_FOR_ONE_USER = 3
TABS = 2
WAIT_SECONDS = 10.0
IDLE_SECONDS = 120.0
"""Then the tools are put away, and their memory is given back."""


class _Bench:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        self.tools = Engines(
            find_browser(settings.browser),
            TABS,
            context.clock,
            AddressPolicy.of(settings),
            settings.max_memory,
        )
        self.users: list[str | None] = []
        self.turn_ended = asyncio.Event()

    def has_room(self, user: str | None) -> bool:
        return len(self.users) < AT_ONCE and self.users.count(user) < AT_ONCE_FOR_ONE_USER


_benches: dict[object, _Bench] = {}
_keepers: set[asyncio.Task[None]] = set()


@contextlib.asynccontextmanager
async def borrow_engines(context: Context) -> AsyncIterator[Engines]:
    """Raises UnavailableError where no turn comes soon."""
    bench, user = _bench_for(context), context.actor.user_key
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            while not bench.has_room(user):
                await bench.turn_ended.wait()
    except TimeoutError:
        raise UnavailableError("too many previews are running; try again in a moment") from None
    bench.users.append(user)
    try:
        yield bench.tools
    finally:
        bench.users.remove(user)
        bench.turn_ended.set()
        bench.turn_ended = asyncio.Event()


async def close_previews() -> None:
    loop = asyncio.get_running_loop()
    await finish_or_cancel({each for each in _keepers if each.get_loop() is loop}, seconds=0)


def _bench_for(context: Context) -> _Bench:
    settings = context.settings
    key = (asyncio.get_running_loop(), settings.browser, settings.addresses, settings.allow)
    if key not in _benches:
        _benches[key] = _Bench(context)
        keeper = asyncio.create_task(_keep(key))
        _keepers.add(keeper)
        keeper.add_done_callback(_keepers.discard)
    return _benches[key]


async def _keep(key: object) -> None:
    bench = _benches[key]
    try:
        while True:
            try:
                await asyncio.wait_for(bench.turn_ended.wait(), IDLE_SECONDS)
            except TimeoutError:
                if not bench.users:
                    return
    finally:
        del _benches[key]
        await bench.tools.close()
