"""Find the tasks that need planning."""

from itertools import zip_longest

from pagebell_core.clock import SECOND, Clock
from pagebell_core.store.ports import Store
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.plan import Plan
from scheduler.planner import Planner

OVERLAP = 5 * SECOND
"""The window reaches this much further than it must, so that a slow poll makes no check late."""
STRIDE = SECOND
"""The window moves by this step. A whole scan interval at once would be a burst that delays checks."""


class CronChecker:
    """Two indexed queries find the tasks that the window has reached, and those that are new or edited."""

    def __init__(
        self, store: Store, planner: Planner, heartbeats: HeartbeatRegistry, scan_interval: int, clock: Clock
    ) -> None:
        self._store = store
        self._planner = planner
        self._heartbeats = heartbeats
        self._scan_interval = scan_interval
        self._clock = clock

    async def poll(self, batch: int) -> list[Plan]:
        keys, horizon = await self._due(batch)
        return await self._planner.plan(keys, horizon, await self._heartbeats.fleet()) if keys else []

    async def dry_run(self, batch: int) -> list[Plan]:
        """Return the plans that `poll` would carry out."""
        keys, horizon = await self._due(batch)
        return (await self._planner.draft(keys, horizon, await self._heartbeats.fleet()))[1]

    async def _due(self, batch: int) -> tuple[list[str], int]:
        now = self._clock()
        horizon = now - now % STRIDE + self._scan_interval + OVERLAP
        due = await self._store.states.due(now, horizon, self._planner.name, batch)
        touched = await self._store.tasks.touched(now, self._planner.name, batch)
        # The two lists alternate, so that neither a backlog nor an import keeps the other waiting.
        keys = [key for pair in zip_longest(due, touched) for key in pair if key is not None]
        return list(dict.fromkeys(keys))[:batch], horizon
