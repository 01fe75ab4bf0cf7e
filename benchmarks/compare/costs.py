"""The rows that set Pagebell beside its peers. Each peer runs at the size that suits it best."""

from benchmarks.compare.bare import run_bare
from benchmarks.compare.changedetection import run_changedetection
from benchmarks.compare.meter import Pass
from benchmarks.compare.report import ratio, say, shares, table
from benchmarks.compare.run import Run
from benchmarks.compare.service import FLEET, run_service
from benchmarks.compare.urlwatch import run_urlwatch

TASKS = 5000
URLWATCH_TASKS = 500
CHANGEDETECTION_TASKS = 200
ALLOWED_MS = 3.5
"""The time that a pass gets for each check."""


def noisy(run: Run) -> None:
    """Embedded, on pages whose bytes always differ."""
    own, peers = _embedded(run, "noisy"), _urlwatch(run, "noisy")
    if run.peers:
        work = run.workload("noisy", CHANGEDETECTION_TASKS)
        peers["changedetection.io"] = run_changedetection(work, run.peers)
    bare = run_bare(run.workload("noisy", TASKS))
    _report(own, peers, {"bare loop": bare})
    say(f"CPU, Pagebell ÷ bare loop: {ratio(own, bare)}")


def static(run: Run) -> None:
    """Embedded, on byte-identical pages."""
    _report(_embedded(run, "static"), _urlwatch(run, "static"))


def latency(run: Run) -> None:
    """Embedded, with 200 ms of latency."""
    own, peers = _embedded(run, "slow"), _urlwatch(run, "slow")
    table({"Pagebell": own, **peers})
    for name, passes in peers.items():
        say(f"Checks a second, Pagebell ÷ {name}: {ratio(own, passes, lambda each: each.rate)}")


def alerts(run: Run) -> None:
    """Embedded, with a webhook for each change."""
    work = run.workload("noisy", TASKS)
    table({"Pagebell": run_service(work, work.tasks * ALLOWED_MS / 1000, notify=run.site.hook)})


def fleet(run: Run) -> None:
    """One process for each role, through the delayed exchange, with MongoDB's and RabbitMQ's CPU."""
    work = run.workload("noisy", TASKS)
    own = run_service(work, work.tasks * ALLOWED_MS / 1000, FLEET)
    _report(own, _urlwatch(run, "noisy"))
    say(f"CPU ms a check: {shares(own)}")


def _embedded(run: Run, kind: str) -> list[Pass]:
    work = run.workload(kind, TASKS)
    return run_service(work, work.tasks * ALLOWED_MS / 1000)


def _urlwatch(run: Run, kind: str) -> dict[str, list[Pass]]:
    return {"urlwatch": run_urlwatch(run.workload(kind, URLWATCH_TASKS), run.peers)} if run.peers else {}


def _report(
    own: list[Pass], peers: dict[str, list[Pass]], others: dict[str, list[Pass]] | None = None
) -> None:
    table({"Pagebell": own, **peers, **(others or {})})
    for name, passes in peers.items():
        say(f"CPU, {name} ÷ Pagebell: {ratio(passes, own)}")


ROWS = {row.__name__: row for row in (noisy, static, latency, alerts, fleet)}
