"""Keep each target's status true, and tell its owner through another target when it fails or works again."""

from collections.abc import Sequence
from contextlib import aclosing

from msgspec import Struct
from msgspec.structs import replace

from notifier.providers.registry import is_read_by_a_person
from pagebell_content.hashing import fingerprint
from pagebell_core.alerting import target_statuses as statuses
from pagebell_core.alerting.audience import Audience, operator_targets
from pagebell_core.alerting.channels import labelled, recipients, reference_of
from pagebell_core.alerting.target_secrets import secret_values
from pagebell_core.clock import DAY, HOUR, SECOND, Clock
from pagebell_core.errors import Retry
from pagebell_core.records.alert import OPERATOR, Alert, Event
from pagebell_core.records.target_status import TargetStatus, status_id
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import CHANNEL, EMAIL, Target

INTERVAL = 5 * SECOND
KEEP_UNUSED = 90 * DAY
MAX_TASKS = 200
"""How many of an owner's newest tasks are searched for another target."""
MAX_TOLD = 4
"""Once so many targets have failed to take a notice, no further one is tried."""


class TargetAnswer(Struct, frozen=True):
    """How a target answered one try."""

    alert: Alert
    error: str | None = None
    retry: Retry | None = None
    retry_after: int | None = None
    given_up: bool = False


def blank_status(alert: Alert) -> TargetStatus:
    return TargetStatus.of(alert.target, statuses.member_of(alert))


def after_answer(status: TargetStatus, answer: TargetAnswer, now: int, first_delay: int) -> TargetStatus:
    """Return a target's status after a try."""
    alert = answer.alert
    task_key = status.task_key if status.task_key and alert.task.key == OPERATOR.key else alert.task.key
    address = Target.model_construct(**dict(alert.target)).label
    status = replace(status, label=labelled(address, alert.channel), task_key=task_key)
    if answer.error is None:
        return statuses.accepted(status, now)
    since, paused = status.since or now, answer.retry == Retry.TARGET
    lasting = paused or answer.given_up or now - since >= 2 * first_delay
    wait = max(answer.retry_after or 0, first_delay if paused else 0)
    resume_at = 0 if status.paused and not paused else status.resume_at
    return replace(
        status,
        tried_at=now,
        error=answer.error,
        since=since,
        lasting=status.lasting or (lasting and not statuses.is_notice(alert)),
        paused=paused,
        probes=status.probes if paused else 0,
        resume_at=max(resume_at, now + wait) if wait else resume_at,
    )


class TargetUpkeep:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._next_poll = 0
        self._next_purge = 0
        self._refused_secrets: dict[str, tuple[Target, dict[str, str]]] = {}

    async def record(self, answers: Sequence[TargetAnswer]) -> None:
        """Write the targets' answers into their statuses, and wake the alerts of those whose pause ends."""
        now, blanks = self._clock(), {}
        latest: dict[str, list[TargetAnswer]] = {}
        for answer in answers:
            blank, target = blank_status(answer.alert), answer.alert.target
            blanks[blank.id] = blank
            latest.setdefault(blank.id, []).append(answer)
            if answer.retry == Retry.TARGET and answer.alert.trusted and (values := secret_values(target)):
                self._refused_secrets[blank.id] = (target, values)

        def change(status: TargetStatus) -> TargetStatus:
            for answer in latest[status.id]:
                status = after_answer(status, answer, now, self._settings.retry_delay)
            return status

        for before, after in await statuses.change_statuses(self._store, blanks, change):
            if before.paused and not after.paused:
                await statuses.wake_alerts(self._store, after, now)
            if before.lasting != after.lasting:
                self._next_poll = 0

    async def poll(self) -> None:
        """Add the notices that are owed, and clear the targets that were corrected. Often it is too early."""
        if (now := self._clock()) < self._next_poll:
            return
        troubled = await statuses.troubled_targets(self._store)
        await self._probe_new_secrets(troubled, now)
        troubled = await statuses.clear_unused(self._store, self._settings, troubled, now)
        failing = {status.id for status in troubled if status.failing}
        owners: dict[str | None, list[Target]] = {}
        for status in troubled:
            if not status.failing:
                await self._tell(status, status.told, now)
            elif status.lasting and _is_unheard(status, failing):
                if status.member not in owners:
                    owners[status.member] = await self._targets_of_owner(status.member)
                if others := await self._pick(status, owners[status.member], failing):
                    await self._tell(status, others, now)
        if now >= self._next_purge:
            await self._purge(now)
        self._next_poll = now + INTERVAL

    async def _probe_new_secrets(self, troubled: Sequence[TargetStatus], now: int) -> None:
        """Probe the targets whose secrets have been edited in `.env` since they were refused."""
        refused = self._refused_secrets
        edited = {each for each, (target, values) in refused.items() if secret_values(target) != values}
        await statuses.probe_now(self._store, [status for status in troubled if status.id in edited], now)
        kept = {status.id for status in troubled if status.paused} - edited
        self._refused_secrets = {each: secrets for each, secrets in refused.items() if each in kept}

    async def _pick(self, status: TargetStatus, owned: list[Target], failing: set[str]) -> list[Target]:
        """Choose who hears of the failures: the operator's targets, and one more of the owner's."""

        def usable(targets: Sequence[Target]) -> list[Target]:
            return [
                each
                for each in targets
                if each.key != status.target_key
                and each.provider != CHANNEL
                and status_id(each, status.member) not in failing
            ]

        operator = [] if status.member else usable(await operator_targets(self._store, self._settings))
        others = usable([*await self._targets_of_tasks([status.task_key], status.member), *owned])
        # All mail goes through one server, whose trouble may be why a mailbox fails.
        mail_fails = EMAIL in (status.provider, *(each.provider for each in status.told))
        others.sort(key=lambda each: (mail_fails and each.provider == EMAIL, not is_read_by_a_person(each)))
        return list({target.key: target for target in [*others[:1], *operator]}.values())

    async def _targets_of_owner(self, member: str | None) -> list[Target]:
        listed = await self._store.listings.tasks(member, None, None, MAX_TASKS)
        targets = await self._targets_of_tasks([each.task_key for each in listed], member)
        async for channels in self._store.channels.stream(statuses.BATCH):
            for channel in (each for each in channels if each.owner == member):
                written = Target(url=f"{CHANNEL}:{channel.name}")
                targets += recipients(written, [channel.id], {channel.id: channel})
        return targets

    async def _targets_of_tasks(self, keys: Sequence[str], member: str | None) -> list[Target]:
        """Return the targets of those of these tasks that are the owner's, and then the owner's defaults."""
        documents = await self._store.tasks.load(keys)
        read = await read_tasks(self._store, documents.values(), self._settings.timezone)
        tasks = [task for task in read.values() if isinstance(task, WatchTask)]
        audience = await Audience.of(self._store, tasks, self._settings.notify, self._settings.notify)
        own = [task for task in tasks if statuses.member_of_task(audience, task) == member]
        defaults = [each for task in own[:1] for each in audience.expand(task, audience.fallback(task))]
        return [*(each for task in own for each in audience.targets(task)), *defaults]

    async def _tell(self, status: TargetStatus, targets: Sequence[Target], now: int) -> None:
        """Add a notice. Notifiers that read the same status make the same ids, so it is sent once."""
        event = _notice(status, now)
        position = max(now, status.told_at + 1)
        check_id = f"target-{fingerprint(status.id, event.type, status.since, status.told_at)}"
        alerts = [
            Alert(
                id=f"{check_id}-{target.key[:10]}",
                task=replace(OPERATOR, owner=status.member, zone=self._settings.timezone),
                check_id=check_id,
                sequence=0,
                event=event,
                target=target,
                thread=f"target-{fingerprint(status.id)}-{target.key}",
                position=position,
                trusted=status.member is None,
                channel=reference_of(target),
            )
            for target in targets
        ]
        await self._store.outbox.add(alerts)

        def change(stored: TargetStatus) -> TargetStatus:
            if stored.told_at != status.told_at:
                return stored
            return replace(stored, told=(*status.told, *targets) if status.failing else (), told_at=position)

        await statuses.change_statuses(self._store, {status.id: replace(status, version=0)}, change)

    async def _purge(self, now: int) -> None:
        async with aclosing(self._store.targets.stream(statuses.BATCH)) as batches:
            oldest: list[TargetStatus] = await anext(batches, [])
        if unused := [status.id for status in oldest if status.rank < now - KEEP_UNUSED]:
            await self._store.targets.delete(unused)
        self._next_purge = now + HOUR


def _is_unheard(status: TargetStatus, failing: set[str]) -> bool:
    """Tell whether no notice can have arrived yet, and another is worth trying."""
    told = [status_id(target, status.member) for target in status.told]
    return len(told) < MAX_TOLD and failing.issuperset(told)


def _notice(status: TargetStatus, now: int) -> Event:
    if status.failing:
        effect = "is paused, and its alerts wait" if status.paused else "is not taking alerts"
        return Event(type="target.failing", at=now, reason=f"{status.label} {effect}: {status.error}")
    outcome = "takes alerts again" if status.tried_at else "was corrected or removed"
    return Event(type="target.recovered", at=now, reason=f"{status.label} {outcome}")
