"""Run the roles inside a command, for a few tasks, while no service does."""

import asyncio
import threading
from collections.abc import Collection, Coroutine, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from pagebell.defaults import DEFAULT_SLOTS, DEFAULT_TABS
from pagebell.operations.context import Context
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.clock import MINUTE
from pagebell_core.quotas import next_hour
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.commit import change_states

if TYPE_CHECKING:
    from scheduler.planner import Planner

BATCH = 200
LOOK_AHEAD = MINUTE
"""The checks of a site's pages keep to its rate, so they are published ahead of their slots."""

# A web process may wait for many checks at once, and must not start a browser for each.
_TURN = threading.Lock()


def is_put_off(state: TaskState, now: int) -> bool:
    """Tell whether the pending check waits, unpublished, for the next hour or longer."""
    return bool(state.pending and not state.pending.queue and state.pending.ready_at >= next_hour(now))


class InlineRoles:
    """A scheduler, worker, saver and notifier that join no fleet and plan only the requested checks."""

    def __init__(self, context: Context, keys: Sequence[str]) -> None:
        self.sending = False
        self._context = context
        self._keys = keys
        self._page_checks: dict[str, str] = {}
        self._planner: Planner | None = None
        self._fleet = Fleet([], 0)
        self._role_loop = RoleLoop()
        self._roles: list[asyncio.Task[None]] = []
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            self._role_loop.stop()
            await asyncio.gather(*self._roles)

    @property
    def checking(self) -> bool:
        return self._planner is not None

    async def start_checks(self, keys: Sequence[str], sites: Collection[str] = ()) -> None:
        """Start checking, unless other inline roles of this process are; the caller then asks again later."""
        from browser_worker.browser.locate import find_browser
        from browser_worker.checker import CheckRunner
        from browser_worker.service import Worker
        from result_saver.saver import Saver
        from result_saver.service import save_results
        from result_saver.sites.rounds import RoundKeeper
        from scheduler.planner import Planner

        if not _TURN.acquire(blocking=False):
            return
        self._stack.callback(_TURN.release)
        store, settings, clock = self._context.store, self._context.settings, self._context.clock
        bus = MemoryBus(clock)
        checker = CheckRunner(find_browser(settings.browser), DEFAULT_TABS, clock, settings)
        self._stack.push_async_callback(checker.close)
        worker = Worker(checker, bus, settings.lease, DEFAULT_SLOTS)
        self._fleet = Fleet([replace(worker.heartbeat, at=clock())], clock())
        self._planner = Planner(store, bus, settings, clock, confirms=False)
        self._start(worker.run(self._role_loop))
        saver = Saver(store, settings, clock)
        self._start(save_results(saver, bus, self._role_loop))
        if sites:
            keeper = RoundKeeper(store, settings, clock, self._role_loop, saver.save_parked, self._plan_pages)
            self._start(keeper.run(sites))
        for start in range(0, len(keys), BATCH):
            await self.publish(keys[start : start + BATCH])

    async def publish(self, keys: Sequence[str]) -> None:
        """Put the requested checks on our own bus, even where part of a service has put them on another."""
        store = self._context.store
        while keys and self._planner is not None:
            states = await store.states.load(keys)
            taken = [key for key, s in states.items() if s.pending and s.on_request and not s.requested]
            await change_states(store, taken, lambda state: state.unpublished(), create=False)
            keys = [key for key, state in states.items() if state.on_request and not state.round]
            plans = await self._planner.plan(keys, self._context.clock(), self._fleet)
            now = self._context.clock()  # A check that is put off, as by a quota, needs no further try.
            done = {each.state.key for each in plans if each.dispatch or is_put_off(each.state, now)}
            keys = [key for key in keys if key not in done]

    async def _plan_pages(self, states: Sequence[TaskState]) -> None:
        """Publish the checks of a site's pages, also those that a process before this one left on its bus."""
        assert self._planner is not None
        store, horizon = self._context.store, self._context.clock() + LOOK_AHEAD
        published = [
            (state.key, state.pending.id) for state in states if state.pending and state.pending.queue
        ]
        lost = [key for key, check_id in published if self._page_checks.get(key) != check_id]
        await change_states(store, lost, TaskState.unpublished, create=False)
        due = [state.key for state in states if not (state.pending and state.pending.queue)]
        for plan in await self._planner.plan([*lost, *due], horizon, self._fleet) if lost or due else ():
            if plan.dispatch:
                self._page_checks[plan.state.key] = plan.dispatch.pending.id

    def start_sending(self, pages: Sequence[str] = ()) -> None:
        from notifier.service import send_alerts

        context, keys, self.sending = self._context, [*self._keys, *pages], True
        self._start(send_alerts(context.store, context.settings, context.clock, self._role_loop, keys))

    def _start(self, role: Coroutine[Any, Any, None]) -> None:
        self._roles.append(asyncio.create_task(role))
