"""Wires roles to adapters, and runs them until a signal comes."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from pagebell.adapters import open_bus, open_store
from pagebell.run_lock import run_lock
from pagebell_core.bus.port import Bus
from pagebell_core.clock import Clock, system_clock
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.fleet import keep_beating
from pagebell_core.logs import log
from pagebell_core.models.heartbeat import Heartbeat, Role
from pagebell_core.settings import Settings
from pagebell_core.shift import OUTAGE_PAUSE_SECONDS, Shift
from pagebell_core.store.ports import Store

ALL_ROLES: tuple[Role, ...] = ("scheduler", "worker", "saver", "notifier")
"""In the order of the work, which is also the order in which they stop."""

DEFAULT_SLOTS = 50
DEFAULT_TABS = 4

Runner = Callable[[Shift], Coroutine[Any, Any, None]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    name: str | None = None
    concurrency: int = DEFAULT_SLOTS
    tabs: int = DEFAULT_TABS


async def serve(
    roles: Sequence[Role], settings: Settings, options: Options, clock: Clock = system_clock
) -> None:
    require_broker(roles, settings)
    whole = Shift()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, whole.stop)
    async with contextlib.AsyncExitStack() as stack:
        if alone := ("scheduler" in roles and not settings.broker):
            stack.enter_context(run_lock(settings))
        bus = await stack.enter_async_context(open_bus(settings))
        runners: dict[Role, Runner] = {"worker": lambda shift: _work(bus, settings, options, clock, shift)}
        if set(roles) != {"worker"}:
            if (store := await _wait_for_store(settings, whole)) is None:
                return
            stack.push_async_callback(store.close)
            if alone:  # Whoever is still listed has died: we hold the lock.
                await whole.insist(lambda: _forget_members(store))
            runners |= _store_roles(store, bus, settings, options, clock)
        log.info("started", roles=", ".join(roles), store=_store_name(roles, settings))
        await _run_in_order([runners[role] for role in roles], whole)
    log.info("stopped")


async def _run_in_order(runners: Sequence[Runner], whole: Shift) -> None:
    """Run all at once, then stop them one by one, so that each finishes what the one before has handed on."""
    shifts = [Shift() for _ in runners]
    async with asyncio.TaskGroup() as group:
        running = [group.create_task(run(shift)) for run, shift in zip(runners, shifts, strict=True)]
        await whole.wait()
        log.info("stopping after the work in hand")
        for shift, task in zip(shifts, running, strict=True):
            shift.stop()
            await task


def require_broker(roles: Sequence[Role], settings: Settings) -> None:
    if not settings.broker and len(roles) == 1 and roles[0] != "notifier":
        raise InvalidInputError(
            f"`pagebell {roles[0]}` needs a broker to reach the other roles; "
            "set PAGEBELL_BROKER=amqp://…, or use `pagebell run`"
        )


def _store_name(roles: Sequence[Role], settings: Settings) -> str:
    return "none" if set(roles) == {"worker"} else settings.store or str(settings.home)


async def _wait_for_store(settings: Settings, shift: Shift) -> Store | None:
    reported = None
    while not shift.over:
        try:
            return await open_store(settings)
        except UnavailableError as error:
            if not settings.store:
                raise  # A file that cannot be opened will not come up by itself.
            if str(error) != reported:
                log.warning("waiting for the store", cause=(reported := str(error)))
        await shift.pause(OUTAGE_PAUSE_SECONDS)
    return None


async def _forget_members(store: Store) -> None:
    await store.members.forget([member.id for member in await store.members.all()])


def _store_roles(
    store: Store, bus: Bus, settings: Settings, options: Options, clock: Clock
) -> dict[Role, Runner]:
    from notifier.service import send_alerts
    from result_saver.saver import Saver
    from result_saver.service import save_results
    from scheduler.service import run_scheduler

    def reporting(role: Role, run: Runner) -> Runner:
        async def run_and_report(shift: Shift) -> None:
            heartbeat = Heartbeat.of_this_process(role, settings.lease, options.name)
            await asyncio.gather(run(shift), keep_beating(store.members, heartbeat, clock, shift))

        return run_and_report

    runners: dict[Role, Runner] = {
        "scheduler": lambda shift: run_scheduler(store, bus, settings, clock, shift, options.name),
        "saver": lambda shift: save_results(Saver(store, settings, clock), bus, shift),
        "notifier": lambda shift: send_alerts(store, settings, clock, shift),
    }
    return {role: reporting(role, run) for role, run in runners.items()}


async def _work(bus: Bus, settings: Settings, options: Options, clock: Clock, shift: Shift) -> None:
    from browser_worker.checker import Checker
    from browser_worker.locate import INSTALL_COMMAND, find_browser
    from browser_worker.service import Worker

    if browser := find_browser(settings.browser):
        log.info("pages are rendered", browser=browser)
    else:
        log.warning(
            f"no browser, so pages are fetched without JavaScript; install one with: {INSTALL_COMMAND}"
        )
    checker = Checker(browser, options.tabs, clock)
    try:
        await Worker(checker, bus, settings.lease, options.concurrency, options.name).run(shift)
    finally:
        await checker.close()
