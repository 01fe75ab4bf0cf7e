"""The rows that set Pagebell beside its peers. Each peer runs at the size that suits it best."""

from typing import Any

from benchmarks.compare.bare import run_bare
from benchmarks.compare.changedetection import run_changedetection
from benchmarks.compare.command import run_command
from benchmarks.compare.meter import Pass
from benchmarks.compare.report import OWN, compare, ratio, say, shares
from benchmarks.compare.run import Contender, Run
from benchmarks.compare.service import FLEET, run_service
from benchmarks.compare.urlwatch import run_urlwatch

BARE = "bare loop"
TASKS = 5000
REAL_TASKS = 1500
COMMAND_TASKS = 1000
URLWATCH_TASKS = 500
CHANGEDETECTION_TASKS = 150
ALLOWED_SECONDS = 17.5
"""The time that a pass of the service gets."""


def real(run: Run) -> None:
    """Embedded, on the pages of `--pages`, watched whole as a pasted address is. The bytes differ."""
    fields: dict[str, Any] = {"cssSelector": None, "focus": "content"}
    contenders = _own(run, "real", tasks=REAL_TASKS, **fields) | _command(run, "real", **fields)
    compare(run.in_turns(contenders | _urlwatch(run, "real") | _changedetection(run, "real")))


def noisy(run: Run) -> None:
    """Embedded, on generated pages whose bytes always differ."""
    contenders = _own(run, "noisy") | _command(run, "noisy") | _command(run, "noisy", TASKS)
    contenders |= _urlwatch(run, "noisy")
    contenders[BARE] = lambda: run_bare(run.workload("noisy", TASKS))
    contenders |= _changedetection(run, "noisy")
    passes = compare(run.in_turns(contenders))
    say(f"CPU, {OWN} ÷ {BARE}: {ratio(passes[OWN], passes[BARE])}")


def static(run: Run) -> None:
    """Embedded, on byte-identical pages."""
    compare(run.in_turns(_own(run, "static") | _urlwatch(run, "static")))


def latency(run: Run) -> None:
    """Embedded, with 200 ms of latency."""
    compare(run.in_turns(_own(run, "slow") | _urlwatch(run, "slow")))


def alerts(run: Run) -> None:
    """Embedded, with a webhook for each change."""
    compare(run.in_turns(_own(run, "noisy", notify=run.site.hook)))


def fleet(run: Run) -> None:
    """One process for each role, through the delayed exchange, with MongoDB's and RabbitMQ's CPU."""
    passes = compare(run.in_turns(_own(run, "noisy", FLEET) | _urlwatch(run, "noisy")))
    say(f"CPU ms a check: {shares(passes[OWN])}")


def _own(
    run: Run, kind: str, commands: tuple[str, ...] = ("run",), tasks: int = TASKS, **fields: object
) -> dict[str, Contender]:
    def measure() -> Pass:
        work = run.workload(kind, tasks)
        return run_service(work, ALLOWED_SECONDS * run.scale, commands, (), **fields)

    return {OWN: measure}


def _command(run: Run, kind: str, tasks: int = COMMAND_TASKS, **fields: object) -> dict[str, Contender]:
    name = f"{OWN}, `check --all` of {tasks:,}"
    return {name: lambda: run_command(run.workload(kind, tasks), **fields)}


def _changedetection(run: Run, kind: str) -> dict[str, Contender]:
    if (peers := run.peers) is None:
        return {}
    return {
        "changedetection.io": lambda: run_changedetection(run.workload(kind, CHANGEDETECTION_TASKS), peers)
    }


def _urlwatch(run: Run, kind: str) -> dict[str, Contender]:
    if (peers := run.peers) is None:
        return {}
    return {"urlwatch": lambda: run_urlwatch(run.workload(kind, URLWATCH_TASKS), peers)}


ROWS = {row.__name__: row for row in (real, noisy, static, latency, alerts, fleet)}
