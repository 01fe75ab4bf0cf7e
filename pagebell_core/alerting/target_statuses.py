"""Read and change the stored statuses of targets. `member` is None for the operator and the admins."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from pagebell_core.alerting.audience import Audience, operator_targets
from pagebell_core.alerting.readdressing import follow_channels
from pagebell_core.clock import DAY, HOUR
from pagebell_core.records.alert import OPERATOR, Alert, OutboxEntry
from pagebell_core.records.target_status import TROUBLED, TargetStatus, status_id
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import Target

BATCH = 500
MAX_WAITING = 5000
"""How many of a target's waiting alerts are read at once, which is also the most that one message holds."""
MAX_WOKEN = 20_000
"""When a pause ends, further alerts become due only at the time that was set for the next probe."""


def member_of(alert: Alert) -> str | None:
    """Return the member whose alert this is. One that names no owner is kept apart under its task."""
    return None if alert.trusted else alert.task.owner or alert.task.key


def is_notice(alert: Alert) -> bool:
    """Tell whether the alert is about another target."""
    return alert.event.type in ("target.failing", "target.recovered")


def member_of_task(audience: Audience, task: WatchTask) -> str | None:
    return task.user_key if task.user_key in audience.restricted else None


def status_id_of(alert: Alert) -> str:
    return status_id(alert.target, member_of(alert))


async def load_statuses(
    store: Store, targets: Iterable[Target], member: str | None
) -> dict[str, TargetStatus]:
    """Load by `status_id` the statuses of those recipients that have been tried."""
    return await store.targets.load({status_id(target, member) for target in targets})


async def troubled_targets(store: Store) -> list[TargetStatus]:
    return [status async for batch in store.targets.stream(BATCH, TROUBLED) for status in batch]


async def failing_targets(store: Store, scope: str | None = None) -> list[TargetStatus]:
    """List the targets whose latest try failed, the longest failing first: one member's, or everyone's."""
    found = [each for each in await troubled_targets(store) if each.failing and scope in (None, each.member)]
    return sorted(found, key=lambda status: status.since or 0)


async def change_statuses(
    store: Store, blanks: Mapping[str, TargetStatus], change: Callable[[TargetStatus], TargetStatus]
) -> list[tuple[TargetStatus, TargetStatus]]:
    """Apply `change` to each stored status, or to its blank, and return each as it was and as it is."""
    changed, ids = [], set(blanks)
    while ids:
        stored = await store.targets.load(ids)
        before = {each: stored.get(each, blanks[each]) for each in ids}
        saved = await store.targets.save([change(status) for status in before.values()], durable=False)
        changed += [(before[each], status) for each, status in saved.items()]
        ids -= saved.keys()
    return changed


def accepted(status: TargetStatus, now: int) -> TargetStatus:
    """Return the status after the target has taken a message."""
    working = replace(status, error=None, since=None, lasting=False, paused=False, probes=0)
    return replace(working, tried_at=now, sent_at=now, resume_at=0 if status.paused else status.resume_at)


async def record_accepted(store: Store, target: Target, member: str | None, now: int) -> None:
    """Record that a message sent past the outbox, such as a test alert, has arrived. This ends a pause."""
    for status in (await load_statuses(store, [target], member)).values():
        await change_statuses(store, {status.id: status}, lambda stored: accepted(stored, now))
        await wake_alerts(store, status, now)


async def probe_now(store: Store, statuses: Collection[TargetStatus], now: int) -> None:
    """Have those of these targets that are paused tried at once, since the cause may have been mended."""
    paused = {status.id: status for status in statuses if status.paused and status.resume_at > now}
    for _, status in await change_statuses(store, paused, lambda stored: replace(stored, resume_at=now)):
        await wake_alerts(store, status, now)


async def hasten_alerts(store: Store, task_keys: Collection[str], now: int) -> None:
    """Make due what these tasks' alerts would need a service for: the rest of a burst, and a probe."""
    entries = await store.outbox.due(now + HOUR, MAX_WAITING, (), [*task_keys, OPERATOR.key])
    held = [e for e in entries if e.due_at > now and not (e.tried or e.claimed or e.bundled)]
    await store.outbox.save([replace(entry, due_at=now) for entry in held])
    statuses = await store.targets.load({status_id_of(entry.alert) for entry in entries})
    await probe_now(store, statuses.values(), now)


async def wake_alerts(store: Store, status: TargetStatus, now: int) -> None:
    """Make due the alerts that wait for a paused target. When the pause is over, they lose its error."""
    entries = await store.outbox.waiting(status.target_key, MAX_WOKEN)
    while woken := [
        replace(
            entry,
            due_at=max(min(entry.due_at, now), entry.alert.digest_at or 0),
            last_error=entry.last_error if status.paused else None,
        )
        for entry in entries
        if entry.status == "waiting" and not entry.claimed and member_of(entry.alert) == status.member
    ]:
        # A notifier that still saw the pause may have put an alert off, so a lost write is repeated.
        lost = {entry.alert.id for entry in woken} - (await store.outbox.save(woken)).keys()
        entries = list((await store.outbox.load(lost)).values()) if lost else []


async def clear_unused(
    store: Store, settings: Settings, statuses: Sequence[TargetStatus], now: int
) -> list[TargetStatus]:
    """End the failures of each target that its task has ceased to name and that no alert waits for.

    Returns all the statuses, as they are afterwards.
    """
    if not (failing := [status for status in statuses if status.failing]):
        return list(statuses)
    documents = await store.tasks.load({status.task_key for status in failing})
    read = await read_tasks(store, documents.values(), settings.timezone)
    tasks = [task for task in read.values() if isinstance(task, WatchTask)]
    audience = await Audience.of(store, tasks, settings.notify)
    named = {status_id(target, None) for target in await operator_targets(store, settings)} | {
        status_id(target, member_of_task(audience, task))
        for task in tasks
        for target in audience.targets(task)
    }
    cleared = []
    for status in (each for each in failing if each.id not in named):
        waiting = await store.outbox.waiting(status.target_key, MAX_WAITING)
        entries = [entry for entry in waiting if member_of(entry.alert) == status.member]
        if any(entry.claimed for entry in entries):
            continue
        ours = [e for e in await follow_channels(store, entries, now) if status_id_of(e.alert) == status.id]
        if all(_is_stranded(entry.alert, status, now) for entry in ours):
            await store.outbox.save([_abandoned(entry, now) for entry in ours])
            cleared.append(replace(accepted(status, 0), sent_at=status.sent_at))
    saved = await store.targets.save(cleared, durable=False) if cleared else {}
    return [saved.get(status.id, status) for status in statuses]


def _is_stranded(alert: Alert, status: TargetStatus, now: int) -> bool:
    """Tell whether one of Pagebell's own alerts, which no edit of a task can mend, has waited long enough."""
    was_removed = is_notice(alert) and status.task_key != OPERATOR.key
    return alert.task.key == OPERATOR.key and (was_removed or alert.event.at < now - DAY)


def _abandoned(entry: OutboxEntry, now: int) -> OutboxEntry:
    entry = replace(entry, due_at=now, last_error="the target was failing, and is not in use any more")
    return replace(entry, status="discarded" if is_notice(entry.alert) else "dead")
