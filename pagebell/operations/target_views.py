"""Combine a target with how its latest try ended, for showing."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.target_statuses import clear_unused, failing_targets, member_of_task
from pagebell_core.clock import to_iso
from pagebell_core.records.target_status import TargetStatus, status_id
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import Fields
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import Target

TargetState = Literal["untried", "ok", "failing", "paused"]


class TargetView(Struct, frozen=True):
    label: str
    key: str
    provider: str
    status: TargetStatus

    @property
    def state(self) -> TargetState:
        if self.status.failing:
            return "paused" if self.status.paused else "failing"
        return "ok" if self.status.sent_at else "untried"

    @property
    def problem(self) -> str | None:
        return describe_failure(self.label, self.status) if self.status.failing else None

    def public(self) -> Fields:
        status = self.status
        times = {
            "failingSince": status.since,
            "lastTryTime": status.tried_at,
            "lastDeliveryTime": status.sent_at,
        }
        shown = {name: to_iso(time) if time else None for name, time in times.items()}
        return {"target": self.label, "status": self.state, "error": status.error, **shown}


def describe_failure(label: str, status: TargetStatus) -> str:
    """Say in a sentence that a target fails. The receiver's words come last."""
    return f"alerts to {label} are failing{', and wait until it works' * status.paused}: {status.error}"


def view_targets(
    targets: Sequence[Target], member: str | None, statuses: Mapping[str, TargetStatus]
) -> list[TargetView]:
    return [
        TargetView(
            each.label,
            each.key,
            each.provider,
            statuses.get(status_id(each, member)) or TargetStatus.of(each, member),
        )
        for each in targets
    ]


async def view_task_targets(
    store: Store, audience: Audience, tasks: Collection[WatchTask]
) -> dict[str, list[TargetView]]:
    """Return the recipients of each task, by its key. The statuses are those of the task's owner."""
    wanted = {task.key: (audience.targets(task), member_of_task(audience, task)) for task in tasks}
    ids = {status_id(each, member) for targets, member in wanted.values() for each in targets}
    statuses = await store.targets.load(ids) if ids else {}
    return {key: view_targets(targets, member, statuses) for key, (targets, member) in wanted.items()}


async def clear_removed_targets(context: Context) -> None:
    """Stop showing the failures of targets that an edit has removed, without waiting for a notifier."""
    failing = await failing_targets(context.store, context.actor.scope)
    await clear_unused(context.store, context.settings, failing, context.clock())
