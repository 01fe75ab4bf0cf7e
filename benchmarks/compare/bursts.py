"""Tasks that are all due in one second: how a fleet drains them, and how more workers help."""

from collections.abc import Sequence
from datetime import UTC

from benchmarks.compare.deployment import Deployment, deployed
from benchmarks.compare.meter import BenchmarkError, resident_megabytes, sampling
from benchmarks.compare.outcome import Stored, await_checks, require_changes_found, require_once, stored_since
from benchmarks.compare.report import figure, say
from benchmarks.compare.run import Run
from benchmarks.compare.seeding import Seed
from benchmarks.compare.service import FLEET
from pagebell_core.clock import DAY, SECOND, system_clock, to_datetime

BURST = 100_000
START_MS = 3 * SECOND
PLAN_MS = 0.6
"""The time that the scheduler gets to publish each check ahead."""
INTO_DRAIN_MS = 0.15
"""For each task, how long into the drain the second high-priority check falls due."""
MAY_PASS = 5000
"""More checks than this, stored while one of high priority waits, mean that it did not overtake."""

SLOW_TASKS = 1200
CONCURRENCY = 20
WORKERS = (1, 2, 4)


def burst(run: Run) -> None:
    """A fleet with 100,000 tasks on small pages, all due in the same second."""
    tasks = run.scaled(BURST)
    with deployed(run.new_folder(), fleet=True) as deployment:
        say("Met only once they are due, after downtime:")
        started = system_clock()
        _daily(run, "small", due := _second(started - SECOND)).plant(deployment, range(tasks))
        seeding = system_clock() - started
        _drain(run, deployment, tasks, due)
        say("\nPublished ahead:")
        deployment.start_afresh("ahead")
        due = _second(system_clock() + seeding + START_MS + tasks * PLAN_MS)
        _daily(run, "small", due).plant(deployment, range(tasks))
        _drain(run, deployment, tasks, due)


def _drain(run: Run, deployment: Deployment, tasks: int, due: int) -> None:
    _daily(run, "small", due, priority="high").plant(deployment, range(tasks, tasks + 1))
    run.site.begin_round(1)
    deployment.start(*FLEET)
    begin, peaks = max(due, system_clock()), dict.fromkeys(deployment.pids, 0.0)

    before, later = deployment.spent(), _second(begin + tasks * INTO_DRAIN_MS)
    _daily(run, "small", later, priority="high").plant(deployment, range(tasks + 1, tasks + 2))

    def note_peaks() -> float:
        peaks.update({name: max(peaks[name], resident_megabytes(p)) for name, p in deployment.pids.items()})
        return 0

    with sampling(note_peaks):
        await_checks(deployment, tasks + 2, tasks + 2)
    costs = {name: 1000 * (spent - before[name]) / tasks for name, spent in deployment.spent().items()}
    deployment.stop_roles()
    rows = _verified(run, deployment, due, tasks + 2)
    seconds = (max(row.at for row in rows if row.number < tasks) - begin) / SECOND
    say(f"- {tasks:,} checks drained in {figure(seconds)} s, each fetched once and stored once")
    say(f"- CPU ms a check: {', '.join(f'{name} {figure(cost)}' for name, cost in costs.items())}")
    say(f"- Peak MB: {', '.join(f'{name} {peak:.0f}' for name, peak in peaks.items())}")
    _report_overtaking("in the same second", rows, tasks, begin)
    _report_overtaking(f"{figure((later - begin) / SECOND)} s into the drain", rows, tasks + 1, later)


def _report_overtaking(when: str, rows: Sequence[Stored], number: int, since: int) -> None:
    [own] = [row for row in rows if row.number == number]
    passed, behind = sum(since <= row.at < own.at for row in rows), sum(row.at > own.at for row in rows)
    wait = figure(max(own.at - since, 0) / SECOND)
    say(f"- High priority, due {when}: stored after {wait} s and {passed:,} others, ahead of {behind:,}")
    if passed > MAY_PASS:
        raise BenchmarkError("the check of high priority did not overtake")


def workers(run: Run) -> None:
    """A fleet with 1, 2 and 4 workers on pages that take a second, each worker with 20 checks at once."""
    tasks, rates = run.scaled(SLOW_TASKS), {}
    with deployed(run.new_folder(), fleet=True) as deployment:
        for count in WORKERS:
            deployment.start_afresh(f"workers{count}")
            deployment.start("scheduler", "saver", *[f"worker --concurrency {CONCURRENCY}"] * count)
            run.site.begin_round(1)
            due = _second(system_clock() + SECOND + tasks * 5)
            _daily(run, "crawling", due).plant(deployment, range(tasks))
            begin = max(due, system_clock())
            await_checks(deployment, tasks, tasks)
            deployment.stop_roles()
            rates[count] = tasks * SECOND / (_verified(run, deployment, due, tasks)[-1].at - begin)
    say("| workers | checks a second | of linear |\n| --- | --- | --- |")
    for count, rate in rates.items():
        say(f"| {count} | {figure(rate)} | {100 * rate / (count * rates[1]):.0f}% |")


def _second(time: float) -> int:
    """Return the next whole second."""
    return (int(time) // SECOND + 1) * SECOND


def _daily(run: Run, kind: str, due: int, **fields: object) -> Seed:
    line = f"{to_datetime(due).astimezone(UTC):%S %M %H} * * *"
    return Seed(run.site, kind, {"cronSyntax": line, "timezone": "UTC", **fields}, due - 1, DAY)


def _verified(run: Run, deployment: Deployment, due: int, tasks: int) -> list[Stored]:
    rows = stored_since(deployment, due)
    require_once("checks", [row.number for row in rows], range(tasks))
    require_changes_found(rows)
    if (fetched := run.site.traffic().pages) != tasks:
        raise BenchmarkError(f"{tasks} checks fetched {fetched} pages")
    return rows


ROWS = {row.__name__: row for row in (burst, workers)}
