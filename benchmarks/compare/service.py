"""Pagebell's passes: a running service whose tasks are all due at once, on one cron line.

A pass is charged with a whole period, so with the planning of the next one and with the idle time too.
"""

import time
from collections.abc import Mapping

from benchmarks.compare.deployment import Deployment, deployed, task
from benchmarks.compare.meter import (
    BenchmarkError,
    Pass,
    cpu_seconds,
    megabytes,
    sampling,
    sleep_until,
    wait_until,
)
from benchmarks.compare.workload import Workload
from pagebell_core.copying import replace
from pagebell_core.models.history import HistoryRow

FLEET = ("scheduler", "worker", "saver", "notifier")
PERIODS = (2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60)
"""Seconds that a cron line can repeat by."""
LEAD = 0.5
"""The site begins a round so long before its checks are due."""


def run_service(
    work: Workload,
    seconds: float,
    commands: tuple[str, ...] = ("run",),
    prefix: tuple[str, ...] = (),
    **fields: object,
) -> list[Pass]:
    """`seconds` is the most that a pass may take."""
    period = next((period for period in PERIODS if period >= seconds + 2), PERIODS[-1])
    with deployed(work.folder, fleet=commands != ("run",)) as deployment:
        deployment.start(*commands, prefix=prefix)
        work.site.begin_round(0)
        first = _store_baselines(work, deployment, period, fields)
        times = {round_: first + round_ * period for round_ in work.rounds}
        passes = {
            round_: _pass(work, deployment, round_, due, period, "notify" in fields)
            for round_, due in times.items()
        }
        histories = deployment.histories(range(work.tasks))
    return [_verified(work, round_, due, passes[round_], histories) for round_, due in times.items()]


def _store_baselines(
    work: Workload, deployment: Deployment, period: int, fields: Mapping[str, object]
) -> int:
    """Returns the time of round 0."""
    first = (int(time.time() + 1 + work.tasks / 2000) // period + 1) * period
    schedule = {"cronSyntax": f"*/{period} * * * * *", "nextExecuteTime": first * 1000}
    deployment.insert(task(n, url, **schedule, **fields) for n, url in enumerate(work.urls))
    wait_until(lambda: deployment.rows_since(0) >= work.tasks, "the baselines", every=0.5)
    # Where the first pass overran, the catch-up checks get a period of their own.
    return first if time.time() < first + period - 2 * LEAD else (int(time.time()) // period + 1) * period


def _pass(
    work: Workload, deployment: Deployment, round_: int, due: int, period: int, notifies: bool = False
) -> Pass:
    def spent() -> dict[str, float]:
        return {name: cpu_seconds([pid]) for name, pid in deployment.pids.items()}

    sleep_until(due - LEAD)
    work.site.begin_round(round_)
    before = spent()
    with sampling(lambda: megabytes(deployment.pids.values())) as memory:
        sleep_until(due + period - LEAD)
    if work.site.traffic().alerts != (work.tasks // 10 if notifies else 0):
        raise BenchmarkError(f"{work.site.traffic().alerts} alerts arrived in round {round_}")
    shares = {name: seconds - before[name] for name, seconds in spent().items()}
    return Pass(work.tasks, sum(shares.values()), period, max(memory), shares)


def _verified(
    work: Workload, round_: int, due: int, measured: Pass, histories: Mapping[int, list[HistoryRow]]
) -> Pass:
    """The pass, timed from its due time to its last commit."""
    rows = {n: row for n, history in histories.items() for row in history if row.begin_time == due * 1000}
    judged = [row for row in rows.values() if row.verdict in ("changed", "unchanged")]
    seconds = max((row.finish_time / 1000 - due for row in judged), default=0)
    if len(judged) < work.tasks or seconds > measured.seconds - LEAD:
        raise BenchmarkError(f"Pagebell made {len(judged)} of {work.tasks} checks, in {seconds:.1f} seconds")
    work.require_found("Pagebell", round_, [n for n, row in rows.items() if row.verdict == "changed"])
    return replace(measured, seconds=seconds)
