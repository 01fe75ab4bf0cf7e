"""Start a service process: wait for the store and the broker, run the roles, and stop them in order."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import psutil
from msgspec import Struct

from pagebell.adapters import open_bus, open_store
from pagebell.defaults import DEFAULT_BATCH, DEFAULT_SLOTS, DEFAULT_TABS
from pagebell.operations.context import Context
from pagebell.run_lock import run_lock
from pagebell.service.listener import Dashboard, ProcessMonitor, serving_http
from pagebell.service.previews import serve_previews
from pagebell.service.settings_follower import SettingsFollower
from pagebell_core.bus.port import Bus
from pagebell_core.clock import Clock, system_clock
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.heartbeat import Heartbeat, Role
from pagebell_core.runtime.fleet import send_heartbeats
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.settings_loading import refresh_settings

MEMORY_POLL_SECONDS = 5
ExitReason = Literal["clean", "some failed", "over memory"]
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
        async with asyncio.TaskGroup() as loops:
            if settings.broker and not options.draining:
                loops.create_task(
                    serve_previews(bus, settings, clock, options.name, bool(browser), role_loop)
                )
            await Worker(checker, bus, settings.lease, options.concurrency, options.name).run(role_loop)
    finally:
        await checker.close()


class _ProcessState(Struct):
    process_loop: RoleLoop
    over_memory: bool = False


async def serve(roles: Sequence[Role], settings: Settings, options: RoleOptions) -> ExitReason:
    """Run the roles until they are stopped. With every role or with none, also serve the dashboard.

    Raises UnavailableError if a drain ends without its store or broker.
    """
    require_broker(roles, settings)
    state = _ProcessState(stopped_by_signals(options.max_seconds))
    role_loops = {
        role: RoleLoop(options.batch, options.max_items, options.draining and not options.max_seconds)
        for role in roles
    }
    async with contextlib.AsyncExitStack() as stack:
        if "scheduler" in roles and not settings.broker:
            stack.enter_context(run_lock(settings))
        monitor = ProcessMonitor(role_loops, await stack.enter_async_context(open_bus(settings)))
        # Entered first, so that the store outlasts the last request.
        stores = await stack.enter_async_context(contextlib.AsyncExitStack())
        dashboard: Dashboard = "none" if len(roles) == 1 else "beside the roles" if roles else "alone"
        address = None
        # Single roles often share a host, so they take the default port only when told to.
        if dashboard != "none" or "listen" in settings.model_fields_set:
            address = await stack.enter_async_context(serving_http(monitor, settings, dashboard))
        if set(roles) != {"worker"} and (store := await _wait_for_store(roles, settings, state.process_loop)):
            stores.push_async_callback(store.close)
            monitor.context = Context(store, settings)
            if roles:  # The dashboard reads the settings for each request.
                follower = SettingsFollower(monitor.context, roles)
                await stack.enter_async_context(follower.running(state.process_loop))
            if address and dashboard != "none":
                await _open_dashboard(monitor.context, address, state.process_loop)
        if not state.process_loop.stopped:
            log.info("started", roles=", ".join(roles) or "web")
            if "worker" in roles and not options.draining:
                stack.callback(asyncio.create_task(_watch_memory(settings.max_memory, state)).cancel)
            await _run_in_order(_runners(monitor, settings, options), role_loops, state.process_loop)
        if options.draining and (cause := await monitor.failure_cause()):
            raise UnavailableError(cause)
    counts = {f"{role}_{name}": n for role, loop in role_loops.items() for name, n in loop.counts.items()}
    log.info("stopped", **counts)
    failed = options.draining and any(role_loop.counts["failed"] for role_loop in role_loops.values())
    return "over memory" if state.over_memory else "some failed" if failed else "clean"


async def _open_dashboard(context: Context, address: str, process_loop: RoleLoop) -> None:
    settings = context.settings
    if settings.exposed and await process_loop.retry_until_done(context.store.users.any_account) is False:
        raise InvalidInputError(
            f"other machines could reach the dashboard at {settings.url or settings.listen}, and there is no "
            "account to log in with; make one first with `pagebell users add you@example.com`"
        )
    log.info(f"the dashboard is at {settings.url or f'http://{address}'}/")


def require_broker(roles: Sequence[Role], settings: Settings) -> None:
    if not settings.broker and len(roles) == 1 and roles[0] != "notifier":
        raise InvalidInputError(
            f"`pagebell {roles[0]}` needs a broker to reach the other roles; "
            "set PAGEBELL_BROKER=amqp://…, or use `pagebell run`"
        )


def stopped_by_signals(max_seconds: float | None = None) -> RoleLoop:
    role_loop, loop = RoleLoop(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, role_loop.stop)
    if max_seconds is not None:
        loop.call_later(max_seconds, role_loop.stop)
    return role_loop


def _runners(monitor: ProcessMonitor, settings: Settings, options: RoleOptions) -> dict[Role, Runner]:
    return {
        role: partial(run_store_role, role, monitor.context, monitor.bus, options)
        if monitor.context and role != "worker"
        else partial(run_worker, monitor.bus, settings, options, system_clock)
        for role in monitor.role_loops
    }


async def _run_in_order(
    runners: Mapping[Role, Runner], role_loops: Mapping[Role, RoleLoop], process_loop: RoleLoop
) -> None:
    """Run all at once, then stop them one by one, so that each finishes what the one before has handed on."""
    async with asyncio.TaskGroup() as group:
        running = {role: group.create_task(run(role_loops[role])) for role, run in runners.items()}
        for task in running.values():
            task.add_done_callback(lambda _: process_loop.stop())
        await process_loop.wait()
        log.info("stopping after the work in hand")
        stopped_at = time.monotonic()
        for role, task in running.items():
            role_loops[role].grace_seconds -= time.monotonic() - stopped_at
            role_loops[role].stop()
            await task


async def _wait_for_store(roles: Sequence[Role], settings: Settings, loop: RoleLoop) -> Store | None:
    # A file that cannot be opened will not come up by itself, and neither will a newer schema.
    opening = partial(open_store, settings, for_service=True)
    store = await (loop.retry_until_done(opening, only=UnavailableError) if settings.store else opening())

    async def forget_processes(store: Store) -> None:
        await store.heartbeats.forget([process.id for process in await store.heartbeats.all()])

    if store and "scheduler" in roles and not settings.broker:  # We hold the lock, so the others have died.
        await loop.retry_until_done(partial(forget_processes, store))
    if store:
        await loop.retry_until_done(partial(refresh_settings, store, settings))
    return store


async def _watch_memory(limit: int, state: _ProcessState) -> None:
    """Ask for a restart above the limit. Parsers fragment the heap, and only a new process frees it."""
    while not state.process_loop.stopped:
        await state.process_loop.pause(MEMORY_POLL_SECONDS)
        if (used := psutil.Process().memory_info().rss >> 20) > limit and not state.process_loop.stopped:
            log.warning("this process has grown past PAGEBELL_MAX_MEMORY and starts anew", megabytes=used)
            state.over_memory = True
            state.process_loop.stop()
