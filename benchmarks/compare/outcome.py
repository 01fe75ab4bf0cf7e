"""What a fleet has stored, read straight from MongoDB and compared with the planted changes."""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct

from benchmarks.compare.deployment import Deployment
from benchmarks.compare.meter import BenchmarkError, wait_until
from benchmarks.compare.pages import changes_in
from benchmarks.compare.report import figure
from benchmarks.compare.seeding import database
from pagebell_core.clock import SECOND, from_datetime, to_datetime
from pagebell_core.records.history import VERDICTS
from pagebell_core.store.mongo.database import CODEC
from pagebell_core.task.documents import Fields


class Stored(Struct, frozen=True):
    number: int
    due: int
    at: int
    verdict: str


def _since(time: int) -> Fields:
    return {"verdict": {"$in": VERDICTS}, "finishTime": {"$gte": to_datetime(time)}}


def stored_since(deployment: Deployment, time: int) -> list[Stored]:
    """Return the history rows in the order in which they were stored."""
    history = database(deployment.variables["PAGEBELL_STORE"]).get_collection("taskHistory", CODEC)
    rows = history.find(_since(time), dict.fromkeys(("taskId", "beginTime", "finishTime", "verdict"), 1))
    found = [
        Stored(r["taskId"], int(r["beginTime"]), from_datetime(r["finishTime"]), r["verdict"]) for r in rows
    ]
    return sorted(found, key=lambda row: row.at)


def await_checks(deployment: Deployment, seeded: int, checks: int) -> None:
    """Wait by the collection's own count, because counting rows would load the server that is measured."""
    history = database(deployment.variables["PAGEBELL_STORE"])["taskHistory"]
    wait_until(lambda: history.estimated_document_count() >= seeded + checks, f"{checks} checks", every=0.25)


def require_changes_found(rows: Sequence[Stored]) -> None:
    """The site is in round 1, so a tenth of the tasks change, each at its first check."""
    seen: set[int] = set()
    for row in rows:
        expected = "changed" if changes_in(row.number, 1) and row.number not in seen else "unchanged"
        if row.verdict != expected:
            raise BenchmarkError(f"a check of task {row.number} was {row.verdict}, not {expected}")
        seen.add(row.number)


def require_once(what: str, found: Collection[object], expected: Collection[object]) -> None:
    counts, owed = Counter(found), Counter(expected)
    if counts != owed:
        raise BenchmarkError(f"{(owed - counts).total()} {what} are missing, {(counts - owed).total()} extra")


def percentiles(milliseconds: Collection[float]) -> str:
    ordered = sorted(milliseconds)
    ranks = {"p50": len(ordered) // 2, "p99": len(ordered) * 99 // 100, "max": -1}
    return ", ".join(f"{name} {figure(ordered[rank] / SECOND)} s" for name, rank in ranks.items())
