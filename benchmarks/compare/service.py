"""Pagebell's pass: a running service whose tasks are all due at once, on one cron line.

A pass is charged with a whole period, so with the planning of the next one and with the idle time too.
"""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from benchmarks.compare.deployment import Deployment, deployed, task
from benchmarks.compare.meter import (
    BenchmarkError,
    Pass,
    megabytes,
    sampling,
    sleep_until,
    wait_until,
)
from benchmarks.compare.workload import Workload
from pagebell_core.records.history import HistoryRow

FLEET = ("scheduler", "worker", "saver", "notifier")
PERIODS = (5, 6, 10, 12, 15, 20, 30, 60)
"""Seconds that a cron line can repeat by."""
LEAD = 0.5
"""The site begins a round so long before its checks are due."""


def run_service(
    work: Workload,
    seconds: float,
    commands: tuple[str, ...] = ("run",),
    prefix: tuple[str, ...] = (),
    **fields: object,
) -> Pass:
    """`seconds` is the most that a pass may take."""
    period = next((period for period in PERIODS if period >= seconds + 2), PERIODS[-1])
    with deployed(work.folder, fleet=commands != ("run",)) as deployment:
        deployment.start(*commands, prefix=prefix)
        work.site.begin_round(0)
        due = _store_baselines(work, deployment, period, fields)
        measured = _pass(work, deployment, due, period, "notify" in fields)
        histories = deployment.histories(range(work.tasks))
        engines = {row.engine for rows in histories.values() for row in rows}
        if fields.get("engine") == "browser" and "http" in engines:
            raise BenchmarkError("a rendering was spared, so the pass does not measure renderings")
        return _verified(work, due, measured, histories)


def _store_baselines(
    work: Workload, deployment: Deployment, period: int, fields: Mapping[str, object]
) -> int:
    """Returns the time of the pass."""
    due = int(time.time()) + period
    line = f"{due % period}-59/{period} * * * * *" if period < 60 else f"{due % 60} * * * * *"
    deployment.insert(task(n, url, cronSyntax=line, **fields) for n, url in enumerate(work.urls))
    wait_until(lambda: deployment.rows_since(0) >= work.tasks, "the baselines", every=0.5)
    if time.time() < due - 3 * LEAD:
        return due
    # The baselines overran, so the catch-up checks get a period of their own.
    return due + ((int(time.time()) - due) // period + 2) * period


def _pass(work: Workload, deployment: Deployment, due: int, period: int, notifies: bool) -> Pass:
    sleep_until(due - LEAD)
    work.site.begin_round(1)
    before = deployment.spent()
    with sampling(lambda: megabytes(deployment.pids.values())) as memory:
        sleep_until(due + period - LEAD)
    if work.site.traffic().alerts != (work.tasks // 10 if notifies else 0):
        raise BenchmarkError(f"{work.site.traffic().alerts} alerts arrived")
    shares = {name: seconds - before[name] for name, seconds in deployment.spent().items()}
    return Pass(work.tasks, sum(shares.values()), period, max(memory), shares)


def _verified(work: Workload, due: int, measured: Pass, histories: Mapping[int, list[HistoryRow]]) -> Pass:
    """Verify the pass, and time it from its due time to its last commit."""
    rows = {n: row for n, history in histories.items() for row in history if row.begin_time == due * 1000}
    judged = [row for row in rows.values() if row.verdict in ("changed", "unchanged")]
    seconds = max((row.finish_time / 1000 - due for row in judged), default=0)
    if len(judged) < work.tasks or seconds > measured.seconds - LEAD:
        raise BenchmarkError(f"Pagebell made {len(judged)} of {work.tasks} checks, in {seconds:.1f} seconds")
    work.require_found("Pagebell", [n for n, row in rows.items() if row.verdict == "changed"])
    return replace(measured, seconds=seconds)
