"""Measure whether Pagebell keeps up: figures against their thresholds, and the recent checks over time."""

import asyncio
import math
import secrets
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.target_views import TargetView
from pagebell.run_lock import is_locked
from pagebell_core.alerting.target_statuses import failing_targets
from pagebell_core.bus.port import BrokerAlarmError, Bus
from pagebell_core.bus.topics import DEAD, RESULTS, Topic, check_topic, topic_of_queue
from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.records.heartbeat import ROLES, Heartbeat
from pagebell_core.records.site import Site
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.store.ports import Store
from scheduler.published_queues import PublishedQueue

WINDOW = 15 * MINUTE
LATE_AFTER = MINUTE
_NAMED = 20
"""How many sites and targets are named. The figures count them all."""
_UNHEARD = (
    "`pagebell run` is running but records no heartbeat, so it hangs or cannot write to the store; "
    "its log and /healthz say why"
)


class GaugeSpec(Struct, frozen=True):
    label: str
    threshold: float
    unit: str = ""
    is_minimum: bool = False
    is_share: bool = False

    def spell(self, value: float) -> str:
        return f"{round(100 * value, 1):g}%" if self.is_share else f"{round(value, 2):,.12g}{self.unit}"


GAUGES = {
    "queue_depth": GaugeSpec("Messages in queues", 1000),
    "lag_p95_seconds": GaugeSpec("Lag, 95th percentile", 60, " s"),
    "overdue_checks": GaugeSpec("Checks over a minute late", 0),
    "error_ratio": GaugeSpec("Share of failed checks", 0.25, is_share=True),
    "checks_per_minute": GaugeSpec("Checks a minute", 0, is_minimum=True),
    "waiting_alerts": GaugeSpec("Alerts in the outbox", 100),
    "failing_targets": GaugeSpec("Failing targets", 0),
    "dead_letters": GaugeSpec("Dead letters", 0),
    "worker_load": GaugeSpec("Share of worker slots in use", 0.9, is_share=True),
    "silent_roles": GaugeSpec("Roles missing from the fleet", 0),
    "oversubscribed_sites": GaugeSpec("Oversubscribed sites", 0),
}


class GaugeReading(Struct, frozen=True):
    name: str
    gauge: GaugeSpec
    value: float
    threshold: float

    @property
    def ok(self) -> bool:
        return self.value >= self.threshold if self.gauge.is_minimum else self.value <= self.threshold


class SystemStatus(Struct, frozen=True, kw_only=True):
    figures: Sequence[GaugeReading]
    processes: Sequence[Heartbeat]
    queues: Mapping[str, int]
    sites: Sequence[Site]
    """The sites that have more checks than slots, or have asked for a pause."""
    targets: Sequence[TargetView] = ()
    """The targets whose latest try failed, the longest failing first. Members' are among them."""
    problems: Sequence[str] = ()
    """Problems that no figure shows."""
    now: int

    @property
    def ok(self) -> bool:
        return not self.problems and all(figure.ok for figure in self.figures)


def parse_thresholds(assignments: Sequence[str]) -> dict[str, float]:
    thresholds = {}
    for assignment in assignments:
        name, _, number = assignment.partition("=")
        if name not in GAUGES or not number.replace(".", "", 1).isdecimal():
            raise InvalidInputError(
                f"--threshold: {assignment!r} is not NAME=NUMBER; the names are {', '.join(GAUGES)}"
            )
        thresholds[name] = float(number)
    return thresholds


async def require_writes(store: Store) -> None:
    """Write a record and read it back. Raises UnavailableError."""
    if trouble := store.trouble():
        raise UnavailableError(trouble)
    probe = Site(id=f"probe-{secrets.token_hex(8)}.invalid")
    await store.sites.save([probe])
    found = await store.sites.load([probe.id])
    await store.sites.delete([probe.id])
    if not found:
        raise UnavailableError("a record that was written cannot be read back")


async def measure(context: Context, bus: Bus, thresholds: Mapping[str, float]) -> SystemStatus:
    """Measure the figures, and try whether the store and the broker take writes."""
    context.actor.require_admin("see the status")
    problems = []
    try:
        await require_writes(context.store)
    except UnavailableError as error:
        problems.append(f"nothing can be recorded: {error}")
    try:
        await bus.probe()
    except BrokerAlarmError as error:
        return _with(await measure_figures(context, None, thresholds), [*problems, str(error)])
    return _with(await measure_figures(context, bus, thresholds), problems)


def _with(status: SystemStatus, problems: Sequence[str]) -> SystemStatus:
    return replace(status, problems=[*problems, *status.problems])


async def measure_figures(context: Context, bus: Bus | None, thresholds: Mapping[str, float]) -> SystemStatus:
    """Measure without writing. With no bus to ask, the store's count of checks stands for the queues."""
    store, now = context.store, context.clock()
    fleet = Fleet(await store.heartbeats.all(), now)
    processes = [process for role in ROLES for process in fleet.alive(role)]
    is_unheard = not (processes or context.settings.broker) and await asyncio.to_thread(
        is_locked, context.settings
    )
    workers = fleet.alive("worker")
    busy, silent = sum(worker.busy for worker in workers), sum(not fleet.alive(role) for role in ROLES)
    if context.settings.broker and bus:
        held = sum(len(worker.holding) for worker in workers)
        queues = _unbundled(await _queue_depths(store, bus), await store.states.count_ready(now) - held)
    else:  # The bus is inside another process, but the store knows what is on it.
        queues = {"checks": max(await store.states.count_ready(now) - busy, 0)}
    sites = [site async for batch in store.sites.stream(1000, least_rank=now) for site in batch]
    failing = await failing_targets(store)
    values = {
        "queue_depth": sum(queues.values()),
        "overdue_checks": await store.states.count_ready(now - LATE_AFTER),
        **await _recent_checks(store, now),
        "waiting_alerts": await store.outbox.count("waiting"),
        "failing_targets": len(failing),
        "dead_letters": await store.dead_letters.count() + await store.outbox.count("dead"),
        "worker_load": busy / (sum(worker.slots for worker in workers) or 1),
        # With no broker and no role at all, checks may well be run from cron; if not, they show as overdue.
        "silent_roles": silent if context.settings.broker or is_unheard else silent % len(ROLES),
        "oversubscribed_sites": sum(site.behind_until > now for site in sites),
    }
    figures = [
        GaugeReading(name, g, round(values[name], 3), thresholds.get(name, g.threshold))
        for name, g in GAUGES.items()
    ]
    return SystemStatus(
        figures=figures,
        processes=processes,
        queues=queues,
        sites=sites[-_NAMED:],
        targets=[TargetView(each.label, each.target_key, "", each) for each in failing[:_NAMED]],
        problems=[*([_UNHEARD] if is_unheard else []), *await _unfinished_restores(store)],
        now=now,
    )


async def _recent_checks(store: Store, now: int) -> dict[str, float]:
    tally = await store.history.count_verdicts(now - WINDOW)
    total = sum(tally.values())
    lags = [finish.lag for finish in await store.history.finishes(now - WINDOW, MAX_CHECKS)]
    return {
        "lag_p95_seconds": (percentile_95(lags) or 0) / SECOND,
        "error_ratio": tally.get("failed", 0) / (total or 1),
        "checks_per_minute": total / (WINDOW / MINUTE),
    }


async def _queue_depths(store: Store, bus: Bus) -> dict[str, int]:
    topics = {check_topic(False), check_topic(True), RESULTS, DEAD}
    topics |= {PublishedQueue.parse(queue).topic for queue in await store.states.published_queues()}
    return {
        topic.queue(priority): await bus.depth(topic, priority)
        for topic in sorted(topics, key=lambda topic: topic.name)
        for priority in topic.priorities
    }


def _unbundled(depths: Mapping[str, int], waiting: int) -> dict[str, int]:
    """Estimate the checks in each queue, from the broker's count of bundles and the store's total."""
    limits = {queue: Topic.bundle(*topic_of_queue(queue)) for queue in depths}
    bundles = sum(depth for queue, depth in depths.items() if limits[queue] > 1)
    singles = sum(depths.values()) - bundles - depths[DEAD.name]
    size = max((waiting - singles) / (bundles or 1), 1)
    return {queue: round(depth * min(size, limits[queue])) for queue, depth in depths.items()}


async def _unfinished_restores(store: Store) -> list[str]:
    advice = "if it is not running, run `pagebell import` on it again"
    sources = [restore.source async for batch in store.restores.stream(100) for restore in batch]
    return [f"the restore of {source} has not finished; {advice}" for source in sources]


MAX_CHECKS = 1000
"""How many checks are read, which bounds the cost. A busy store therefore shows a shorter time."""
MAX_BUCKETS = 48
_STEPS = (SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR // 2)


class ActivityBucket(Struct, frozen=True):
    start: int
    checks: int
    failed: int
    lag: int | None
    """The 95th percentile of the lag; None if there were no checks."""


class RecentActivity(Struct, frozen=True):
    step: int
    buckets: list[ActivityBucket]
    """The intervals, oldest first. The last one ends now."""


async def recent_activity(context: Context) -> RecentActivity | None:
    """Return the activity of at most a day, or None if no check has finished in that time."""
    context.actor.require_admin("see the status")
    now = context.clock()
    reach = min(DAY, context.settings.keep_unchanged)
    if not (finishes := await context.store.history.finishes(now - reach, MAX_CHECKS)):
        return None
    # Where the rows were cut off, the oldest bucket is known only in part, and is left out.
    span = max(now - finishes[-1].finish_time, 0) if len(finishes) == MAX_CHECKS else reach
    step = next(step for step in _STEPS if step * MAX_BUCKETS >= span)
    count = span // step
    lags: list[list[int]] = [[] for _ in range(count)]
    failed = [0] * count
    for finish in finishes:
        if (age := max(now - finish.finish_time, 0) // step) < count:
            lags[age].append(finish.lag)
            failed[age] += finish.verdict == "failed"
    buckets = [
        ActivityBucket(now - (age + 1) * step, len(lags[age]), failed[age], percentile_95(lags[age]))
        for age in reversed(range(count))
    ]
    return RecentActivity(step, buckets) if buckets else None


def percentile_95(values: Sequence[int]) -> int | None:
    return sorted(values)[math.ceil(len(values) * 0.95) - 1] if values else None
