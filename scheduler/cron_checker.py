"""Finds the tasks that need planning."""

from itertools import zip_longest

from pagebell_core.clock import SECOND, Clock
from pagebell_core.store.ports import Store
from scheduler.plan import Plan
from scheduler.planner import Planner
from scheduler.roster import Roster

OVERLAP = 5 * SECOND
"""A scan's window reaches this far past the next scan, which therefore never starts with late checks."""


class CronChecker:
    """Each scan moves the window on. Between scans the same indexed queries run against the standing window,
    and find only new or edited tasks, and those whose check has finished and which are due again.
    """

    def __init__(
        self, store: Store, planner: Planner, roster: Roster, scan_interval: int, clock: Clock
    ) -> None:
        self._store = store
        self._planner = planner
        self._roster = roster
        self._scan_interval = scan_interval
        self._clock = clock
        self._next_scan = 0

    async def poll(self, batch: int) -> list[Plan]:
        keys, horizon = await self._due(batch)
        return await self._planner.plan(keys, horizon, await self._roster.fleet()) if keys else []

    async def rehearse(self, batch: int) -> list[Plan]:
        """What `poll` would do."""
        keys, horizon = await self._due(batch)
        return (await self._planner.draft(keys, horizon, await self._roster.fleet()))[1]

    async def _due(self, batch: int) -> tuple[list[str], int]:
        now = self._clock()
        # The first condition is a clock that was set back.
        if not self._next_scan - self._scan_interval <= now < self._next_scan:
            self._next_scan = now + self._scan_interval
        horizon = self._next_scan + OVERLAP
        due = await self._store.states.due(now, horizon, self._planner.name, batch)
        touched = await self._store.tasks.touched(now, self._planner.name, batch)
        # In turns, so that neither a backlog nor an import keeps the other waiting.
        keys = [key for pair in zip_longest(due, touched) for key in pair if key is not None]
        return list(dict.fromkeys(keys))[:batch], horizon
