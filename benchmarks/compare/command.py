"""Pagebell's pass as one run of `pagebell check --all`, with its start and its end."""

import sys
from collections.abc import Sequence

from benchmarks.compare.deployment import Deployment, deployed, task
from benchmarks.compare.meter import BenchmarkError, Pass, run_once
from benchmarks.compare.workload import Workload


def run_command(work: Workload, **fields: object) -> Pass:
    with deployed(work.folder) as deployment:
        deployment.insert(task(n, url, **fields) for n, url in enumerate(work.urls))
        check_all(work, deployment, 0)
        measured = check_all(work, deployment, 1)
        work.require_found("Pagebell", changed_tasks(work, deployment))
    return measured


def check_all(work: Workload, deployment: Deployment, round_: int, prefix: Sequence[str] = ()) -> Pass:
    work.site.begin_round(round_)
    command = [*prefix, sys.executable, "-m", "pagebell", "check", "--all"]
    return run_once(command, work.tasks, work.folder, deployment.variables)[0]


def changed_tasks(work: Workload, deployment: Deployment) -> list[int]:
    """Return the tasks whose last check found a change. Every other check must have found none."""
    verdicts = {
        n: [row.verdict for row in rows] for n, rows in deployment.histories(range(work.tasks)).items()
    }
    for number, (first, *between, last) in verdicts.items():
        if first != "baseline" or set(between) - {"unchanged"} or last not in ("changed", "unchanged"):
            raise BenchmarkError(f"the verdicts of task {number} were {verdicts[number]}")
    return [number for number, each in verdicts.items() if each[-1] == "changed"]
