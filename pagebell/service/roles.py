"""Wires each role to the store and the bus."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from msgspec import Struct

from pagebell.defaults import DEFAULT_BATCH, DEFAULT_SLOTS, DEFAULT_TABS
from pagebell.operations.context import Context
from pagebell_core.bus.port import Bus
from pagebell_core.clock import Clock
from pagebell_core.logs import log
from pagebell_core.records.heartbeat import Heartbeat, Role
from pagebell_core.runtime.fleet import send_heartbeats
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings

Runner = Callable[[RoleLoop], Coroutine[Any, Any, None]]


class RoleOptions(Struct, frozen=True, kw_only=True):
    name: str | None = None
    concurrency: int = DEFAULT_SLOTS
    tabs: int = DEFAULT_TABS
    batch: int = DEFAULT_BATCH
    max_items: int | None = None
    max_seconds: float | None = None

    @property
    def draining(self) -> bool:
        return self.max_items is not None or self.max_seconds is not None


async def run_store_role(
    role: Role, context: Context, bus: Bus, options: RoleOptions, role_loop: RoleLoop
) -> None:
    store, settings, clock = context.store, context.settings, context.clock
    heartbeat = Heartbeat.of_this_process(role, settings.lease, options.name)
    async with asyncio.TaskGroup() as loops:
        loops.create_task(send_heartbeats(store.heartbeats, heartbeat, clock, role_loop))
        if role == "scheduler":
            from scheduler.service import run_scheduler

            await run_scheduler(store, bus, settings, clock, role_loop, options.name)
        elif role == "saver":
            from result_saver.service import run_saver

            await run_saver(store, bus, settings, clock, role_loop)
        else:
            from notifier.service import run_notifier

            await run_notifier(store, settings, clock, role_loop)


async def run_worker(
    bus: Bus, settings: Settings, options: RoleOptions, clock: Clock, role_loop: RoleLoop
) -> None:
    from browser_worker.browser.locate import INSTALL_COMMAND, find_browser
    from browser_worker.checker import CheckRunner
    from browser_worker.service import Worker

    if browser := find_browser(settings.browser):
        log.info("a browser is at hand", path=browser)
    else:
        log.warning(
            f"no browser, so pages are fetched without JavaScript; install one with: {INSTALL_COMMAND}"
        )
    checker = CheckRunner(browser, options.tabs, clock, settings)
    try:
        await Worker(checker, bus, settings.lease, options.concurrency, options.name).run(role_loop)
    finally:
        await checker.close()
