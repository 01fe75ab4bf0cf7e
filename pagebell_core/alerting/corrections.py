"""Find where an unsent alert belongs after its task's own targets were edited."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.channels import reference_of
from pagebell_core.alerting.readdressing import ReaddressedAlert, addressed_to, move_alerts
from pagebell_core.alerting.target_statuses import member_of, member_of_task
from pagebell_core.clock import DAY
from pagebell_core.records.alert import OPERATOR, TASK_ROUTE, UNSENT, Alert, Event, OutboxEntry
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import Target

TARGET_REMOVED = "the task no longer has this target"
OUTLIVES_TASK = 3 * DAY
"""How long a removed task's alert waits for a target that fails."""


class OutdatedAlert(Struct, frozen=True):
    """An unsent alert whose target has left its task, or has another secret, headers, template or owner."""

    entry: OutboxEntry
    replacements: Sequence[Target]
    """The targets that have taken its place. There is none if it was only removed."""
    choices: Sequence[Target]
    """Every target that the task has today."""

    @property
    def is_removed(self) -> bool:
        return all(each.key != self.entry.alert.target.key for each in self.choices)


def move_to(entry: OutboxEntry, targets: Sequence[Target]) -> ReaddressedAlert:
    """Return the move of an alert to these targets. It keeps its id for the first."""
    first, *more = [addressed_to(entry.alert, target) for target in targets]
    return ReaddressedAlert(
        entry, [first, *(replace(each, id=f"{each.id}-{each.target.key[:6]}") for each in more)]
    )


async def find_corrections(
    store: Store, settings: Settings, task_keys: Collection[str], now: int
) -> dict[str, OutdatedAlert]:
    """Return, by alert id, the corrections that the unsent alerts of these tasks need."""
    documents = await store.tasks.load(task_keys)
    read = await read_tasks(store, documents.values(), settings.timezone)
    tasks = [task for task in read.values() if isinstance(task, WatchTask)]
    audience = await Audience.of(store, tasks, settings.notify)
    states = await store.states.load(documents)
    found: dict[str, OutdatedAlert] = {}
    for task in (each for each in tasks if each.key in states):
        state = states[task.key]
        # A replay's alert has its own target.
        entries = [e for e in await store.outbox.of_task(task.key) if e.alert.thread.startswith(state.uid)]
        alerts = [*(each.alert for each in entries), *(each.alert for each in state.held), *state.alerts]
        told = _ToldTargets(alerts, known_since=now - settings.keep_failed)
        targets, member = audience.targets(task), member_of_task(audience, task)
        events: dict[object, list[OutboxEntry]] = defaultdict(list)
        for entry in (each for each in entries if each.status in UNSENT):
            events[_event_key(entry.alert)].append(entry)
        for event in events.values():
            found |= {each.entry.alert.id: each for each in _of_event(event, targets, member, told)}
    return found


class _ToldTargets:
    """Knows which targets have an alert of their own about one of a task's events."""

    def __init__(self, alerts: Sequence[Alert], known_since: int) -> None:
        """Sent alerts from before `known_since` may have been deleted."""
        self._keys = {(_event_key(alert), alert.target.key) for alert in alerts}
        self._merged = [alert for alert in alerts if alert.event.changes > 1]
        self._known_since = known_since

    def may_know(self, target: Target, alert: Alert) -> bool:
        """Tell whether the target has, or may have had, an alert about this one's event."""
        if alert.event.at < self._known_since or (_event_key(alert), target.key) in self._keys:
            return True
        return any(
            _includes(each.event, alert.event) for each in self._merged if each.target.key == target.key
        )


def _event_key(alert: Alert) -> object:
    return alert.check_id, alert.event.type


def _includes(merged: Event, event: Event) -> bool:
    if not (merged.previous and merged.current and event.current):
        return False
    return merged.previous.finish_time < event.current.finish_time <= merged.current.finish_time


def _of_event(
    unsent: Sequence[OutboxEntry], targets: Sequence[Target], member: str | None, told: _ToldTargets
) -> Iterator[OutdatedAlert]:
    """Find the corrections among the alerts of one event. `member` is the task's owner, if that is one."""
    present = {each.key: each for each in targets}
    channels = {channel.id for channel in map(reference_of, targets) if channel}
    stranded = []
    for entry in unsent:
        alert = entry.alert
        if alert.channel and alert.channel.id in channels:
            continue
        owned = replace(entry, alert=_owned_by(alert, member))
        if (same := present.get(alert.target.key)) is None:
            stranded.append(owned)
        elif sending_options(same) != sending_options(alert.target) or member_of(alert) != member:
            yield OutdatedAlert(owned, [same], targets)
    if stranded:
        alert = stranded[0].alert
        untold = [each for each in targets if _is_meant_for(alert, each) and not told.may_know(each, alert)]
        for entry, replacements in zip(stranded, _share_out(untold, stranded), strict=True):
            yield OutdatedAlert(entry, replacements, targets)


def _owned_by(alert: Alert, member: str | None) -> Alert:
    """Return the alert with the owner and the trust that a new alert of its task would have."""
    return replace(alert, trusted=member is None, task=replace(alert.task, owner=member or alert.task.owner))


def _share_out(untold: Sequence[Target], stranded: Sequence[OutboxEntry]) -> list[list[Target]]:
    """Pair the targets that have no alert with the alerts whose target is gone, by provider if possible."""
    shares: list[list[Target]] = [[] for _ in stranded]
    providers = [entry.alert.target.provider for entry in stranded]
    for target in sorted(untold, key=lambda each: each.provider not in providers):
        alike = [share for share, name in zip(shares, providers, strict=True) if name == target.provider]
        min(alike or shares, key=len).append(target)
    return shares


def _is_meant_for(alert: Alert, target: Target) -> bool:
    routes = alert.event.routes
    return routes is None or (target.when.route if target.when else TASK_ROUTE) in routes


def sending_options(target: Target) -> object:
    """Return the options that can decide whether a receiver accepts an alert."""
    return target.secret, target.headers, target.template


async def follow_edits(
    store: Store, settings: Settings, task_keys: Collection[str], now: int, just_edited: bool = False
) -> set[str]:
    """Send the tasks' waiting alerts to the corrected targets, and return the ids of those that changed.

    An alert whose target was removed without a replacement becomes a dead letter once it has failed a try,
    since it could otherwise wait for ever.
    """
    found = (await find_corrections(store, settings, task_keys, now)).values()
    waiting = [each for each in found if each.entry.status == "waiting"]
    moves = [move_to(each.entry, each.replacements) for each in waiting if each.replacements]
    await move_alerts(store.outbox, moves, now)
    # A process without PAGEBELL_NOTIFY sees no target at all where the saver has one.
    stranded = [each.entry for each in waiting if (each.choices or just_edited) and not each.replacements]
    dead = [*_given_up(stranded, TARGET_REMOVED, now)]
    dead += _given_up(await _of_removed_tasks(store, task_keys, now), "the task was removed", now)
    await store.outbox.save(dead)
    return {entry.alert.id for entry in (*dead, *(move.entry for move in moves))}


async def _of_removed_tasks(store: Store, task_keys: Collection[str], now: int) -> list[OutboxEntry]:
    """Load the alerts that have outlived their task for too long."""
    removed = {*task_keys} - {OPERATOR.key} - (await store.tasks.load(task_keys)).keys()
    entries = [entry for key in removed for entry in await store.outbox.of_task(key, unsent=True)]
    return [
        each for each in entries if each.status == "waiting" and each.alert.event.at < now - OUTLIVES_TASK
    ]


def _given_up(entries: Sequence[OutboxEntry], why: str, now: int) -> Iterator[OutboxEntry]:
    """Make dead letters of the entries whose thread has failed a try."""
    failed = {entry.alert.thread: entry.last_error for entry in entries if entry.last_error}
    for entry in entries:
        if cause := failed.get(entry.alert.thread):
            yield replace(entry, status="dead", claimed=False, due_at=now, last_error=f"{why}; {cause}")
