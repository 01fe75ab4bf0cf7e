"""Read and change the stored statuses of targets. `member` is None for the operator and the admins."""

from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from pagebell_core.records.alert import Alert
from pagebell_core.records.target_status import TROUBLED, TargetStatus, status_id
from pagebell_core.store.ports import Store
from pagebell_core.task.target import Target

BATCH = 500
MAX_WAITING = 5000
"""How many of a target's waiting alerts are read at once, which is also the most that one message holds."""


def member_of(alert: Alert) -> str | None:
    """Return the member whose alert this is. One that names no owner is kept apart under its task."""
    return None if alert.trusted else alert.task.owner or alert.task.key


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


async def wake_alerts(store: Store, status: TargetStatus, now: int) -> None:
    """Make due the alerts that wait for a paused target. Once it works, they lose its error."""
    woken = [
        replace(
            entry,
            due_at=max(min(entry.due_at, now), entry.alert.digest_at or 0),
            last_error=entry.last_error if status.failing else None,
        )
        for entry in await store.outbox.waiting(status.target_key, None)
        if not entry.claimed and member_of(entry.alert) == status.member
    ]
    await store.outbox.save(woken)
