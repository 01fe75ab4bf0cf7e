"""A million hourly tasks. Down to a tenth, a scale shortens the hour, which keeps the checks a second."""

import time
from collections.abc import Awaitable, Callable
from statistics import median

from benchmarks.compare.deployment import Deployment, deployed
from benchmarks.compare.meter import (
    BenchmarkError,
    cpu_seconds,
    resident_megabytes,
    sampling,
    sleep_until,
    wait_until,
)
from benchmarks.compare.outcome import percentiles, require_changes_found, require_once, stored_since
from benchmarks.compare.report import figure, say
from benchmarks.compare.run import Run
from benchmarks.compare.seeding import Seed, database
from benchmarks.compare.service import FLEET
from pagebell.defaults import DEFAULT_BATCH
from pagebell_core.clock import NEVER, SECOND, system_clock
from pagebell_core.ids import key_of
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.task.schedule import Schedule
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.retention import TASKS_A_SECOND, Retention
from scheduler.sweep import sweep

TASKS = 1_000_000
SECONDS = 600
SEED_MS = 0.2
"""A guess at what seeding takes for each task. What falls due before it is over is caught up unmeasured."""
SCANS = 50
SAMPLED = 20_000
"""How many tasks the sweep and retention are measured on."""


def million(run: Run) -> None:
    """A fleet with 1,000,000 hourly tasks on small pages, for 10 minutes."""
    tasks, seconds, every = run.scaled(TASKS), run.scaled(SECONDS, 2), run.scaled(3600, 360) * SECOND
    with deployed(run.new_folder(), fleet=True) as deployment:
        as_of = system_clock() + round(tasks * SEED_MS) + 3 * SECOND
        _seed(deployment, Seed(run.site, "small", {"every": f"{every}ms"}, as_of, every), tasks)
        disk = _disk(deployment)
        run.site.begin_round(1)
        deployment.start(*FLEET)
        sleep_until(as_of / SECOND)
        _await_calm(deployment, system_clock())
        start, before = system_clock(), deployment.spent()
        with sampling(lambda: resident_megabytes(deployment.pids["scheduler"]), seconds / 10) as memory:
            sleep_until(start / SECOND + seconds)
        spent, end = deployment.spent(), start + seconds * SECOND
        _await_calm(deployment, end)
        deployment.stop_roles()
        checks, stored = _report_lateness(run, deployment, tasks, every, as_of, range(start, end))
        costs = {name: 1000 * (spent[name] - before[name]) / checks for name in spent}
        shares = ", ".join(f"{name} {figure(cost)}" for name, cost in costs.items())
        say(f"CPU ms a check, with the sweep and retention: {figure(sum(costs.values()))} ({shares})")
        say(f"The scheduler's MB, at even steps: {', '.join(f'{each:.0f}' for each in memory)}")
        data, files = ((after - was) / stored for after, was in zip(_disk(deployment), disk, strict=True))
        say(f"History and blobs, bytes a check: {data:,.0f} of data, {files:,.0f} on disk with the indexes")
        _report_passes(deployment, min(tasks, SAMPLED))


def _seed(deployment: Deployment, seed: Seed, tasks: int) -> None:
    started = time.monotonic()
    for numbers in (range(tasks // 10), range(tasks // 10, tasks)):
        seed.plant(deployment, numbers)
        for due, horizon in (("none", 0), (DEFAULT_BATCH, NEVER)):
            say(f"A scan of {numbers.stop:,} tasks that finds {due}: {_scan_cost(deployment, horizon)}")
    say(f"Seeding took {time.monotonic() - started:.0f} s")


def _scan_cost(deployment: Deployment, horizon: int) -> str:
    def examined() -> int:
        status = database(deployment.variables["PAGEBELL_STORE"]).command("serverStatus")
        return int(status["metrics"]["queryExecutor"]["scanned"])

    async def scan(store: Store) -> list[float]:
        times = []
        for _ in range(SCANS):
            started = time.perf_counter()
            await store.states.due(0, horizon, None, DEFAULT_BATCH)
            await store.tasks.touched(0, None, DEFAULT_BATCH)
            times.append(time.perf_counter() - started)
        return times

    before = examined()
    times = deployment.ask(scan)
    return f"{figure(1000 * median(times))} ms, {(examined() - before) / SCANS:.0f} index entries read"


def _await_calm(deployment: Deployment, time: int) -> None:
    """Wait until every check that was due by then is stored, and the scheduler has filled its window."""

    async def is_behind(store: Store) -> bool:
        now = system_clock()
        unplanned = await store.states.due(0, now + Settings().scan_interval, None, 1)
        return bool(unplanned or await store.states.count_ready(max(time, now - SECOND)))

    wait_until(lambda: not deployment.ask(is_behind), "the fleet to catch up", 300, every=1)


def _report_lateness(
    run: Run, deployment: Deployment, tasks: int, every: int, as_of: int, window: range
) -> tuple[int, int]:
    """Returns how many checks were due in the window, and how many were stored in all."""
    rows = stored_since(deployment, as_of + 1)
    require_changes_found(rows)
    measured = [row for row in rows if row.due in window]
    times = (Schedule((), every, "UTC", None, key_of(n)).next_after(window.start - 1) for n in range(tasks))
    owed = [(number, due) for number, due in enumerate(times) if due and due in window]
    require_once("checks", [(row.number, row.due) for row in measured], owed)
    arrivals = run.site.arrivals()
    starts = [min(arrivals[row.number], key=lambda at: abs(at - row.due)) - row.due for row in measured]
    if min(starts) < 0:
        raise BenchmarkError(f"a check started {-min(starts)} ms early")
    say(f"{len(measured):,} checks in {len(window) // SECOND} s: none missing, and every change found")
    say(f"From the scheduled time to the request at the site: {percentiles(starts)}")
    say(f"From the scheduled time to the commit: {percentiles([row.at - row.due for row in measured])}")
    return len(measured), len(rows)


def _disk(deployment: Deployment) -> tuple[int, int]:
    store = database(deployment.variables["PAGEBELL_STORE"])
    store.client.admin.command("fsync")
    found = [store.command("collStats", name) for name in ("taskHistory", "taskBlob", "taskChain")]
    free = "file bytes available for reuse"
    files = [each for stats in found for each in (stats["wiredTiger"], *stats["indexDetails"].values())]
    used = sum(each["block-manager"]["file size in bytes"] - each["block-manager"][free] for each in files)
    return sum(stats["size"] for stats in found), used


class _Unpaced(RoleLoop):
    """Skips the pauses of a pass, and ends it once they add up to `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.paused, self._seconds = 0.0, seconds

    async def pause(self, seconds: float) -> None:
        self.paused += seconds
        if self.paused >= self._seconds:
            self.stop()


def _report_passes(deployment: Deployment, tasks: int) -> None:
    async def cost(name: str, rate: int, one_pass: Callable[[RoleLoop], Awaitable[None]]) -> None:
        def spent() -> float:
            return time.process_time() + cpu_seconds([deployment.pids["MongoDB"]])

        before, role_loop = spent(), _Unpaced(tasks / rate)
        await one_pass(role_loop)
        load = (spent() - before) / role_loop.paused
        say(f"{name}, {rate} tasks a second: {figure(1000 * load / rate)} ms each, {load:.1%} of a core")

    async def measure(store: Store) -> None:
        registry, settings = HeartbeatRegistry(store.heartbeats, system_clock), Settings()
        await cost(
            "The sweep", store.tasks.sweep_rate, lambda role_loop: sweep(store, registry, settings, role_loop)
        )
        await cost("Retention's pass", TASKS_A_SECOND, Retention(store, settings, system_clock).trim_tasks)

    deployment.ask(measure)


ROWS = {"million": million}
