"""Run the loops of the scheduler role side by side."""

import asyncio
from functools import partial

from pagebell_core.bus.port import Bus, Inbox
from pagebell_core.bus.topics import HEARTBEATS
from pagebell_core.clock import SECOND, Clock
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.change_terms import CHANGES_AT_ONCE, index_changes
from pagebell_core.store.ports import Store
from scheduler.cron_checker import CronChecker
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.planner import Planner
from scheduler.reaper import Reaper
from scheduler.retention import Retention
from scheduler.sweep import REST_SECONDS, sweep

INDEX_SECONDS = 10
"""The pause between two looks for changes to index. A search indexes what is left, and so misses none."""


async def run_scheduler(
    store: Store, bus: Bus, settings: Settings, clock: Clock, role_loop: RoleLoop, name: str | None = None
) -> None:
    registry = HeartbeatRegistry(store.heartbeats, clock)
    planner = Planner(store, bus, settings, clock, name)
    checker = CronChecker(store, planner, registry, settings.scan_interval, clock)
    retention = Retention(store, settings, clock)
    reaper = Reaper(store.states, bus, settings.lease)

    async def poll() -> bool:
        plans = await checker.poll(room := role_loop.capacity())
        role_loop.count("done", sum(each.dispatch is not None for each in plans))
        role_loop.count("failed", sum(bool(each.annotation and each.annotation.error) for each in plans))
        if not plans:
            role_loop.mark_idle()
        return len(plans) * 2 >= room

    async def listen(heartbeats: Inbox) -> bool:
        await registry.record(await role_loop.take(heartbeats, role_loop.batch))
        return True

    async def index() -> bool:
        return await index_changes(store) == CHANGES_AT_ONCE

    async def reap() -> bool:
        await registry.forget_silent()
        return await reaper.reap(await registry.fleet())

    async with bus.subscribe({HEARTBEATS: role_loop.batch}) as heartbeats, asyncio.TaskGroup() as loops:
        loops.create_task(role_loop.repeat(partial(listen, heartbeats)))
        loops.create_task(role_loop.poll(poll, store.last_write))
        loops.create_task(role_loop.repeat(lambda: sweep(store, registry, settings, role_loop), REST_SECONDS))
        loops.create_task(role_loop.repeat(retention.expire_rows, retention.period))
        loops.create_task(role_loop.repeat(lambda: retention.trim_tasks(role_loop), retention.period))
        loops.create_task(role_loop.repeat(index, INDEX_SECONDS))
        loops.create_task(role_loop.repeat(reap, min(settings.lease / 6, 2 * SECOND) / SECOND))
