"""Find the targets of a task, and make an alert of each event for each of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Self

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.channels import channel_ids, recipients, reference_of
from pagebell_core.alerting.holds import TextChange, follow, offer
from pagebell_core.alerting.readdressing import follow_held
from pagebell_core.alerting.removed_owners import removed_among
from pagebell_core.records.alert import TASK_ROUTE, Alert, Event, TaskLabel
from pagebell_core.records.channel import Channel
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.state import TaskState
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import CHANNEL, EMAIL, Target


class Audience(Struct, frozen=True):
    defaults: Sequence[Target]
    owner_emails: dict[str, str]
    restricted: Collection[str] = ()
    channels: Mapping[str, Channel] = {}
    removed: Collection[str] = ()
    """The owners whose tasks alert nobody."""

    @classmethod
    async def of(
        cls,
        store: Store,
        tasks: Collection[WatchTask],
        defaults: Sequence[Target],
        more: Sequence[Target] = (),
    ) -> Self:
        """Load the tasks' owners and channels. `more` are further targets that the caller will expand."""
        audience = cls(defaults, {})
        if owners := {task.user_key for task in tasks if task.user_key}:
            restricted = await store.users.restricted(owners)
            removed = await removed_among(store, restricted)
            audience = cls(defaults, await store.users.emails(owners), restricted, removed=removed)
        ids = {
            each
            for task in tasks
            for target in (*audience.written(task), *more)
            if target.provider == CHANNEL
            for each in audience._channel_ids(task, target)
        }
        return replace(audience, channels=await store.channels.load(ids)) if ids else audience

    def owner(self, task: WatchTask) -> Target | None:
        try:
            return Target(url=self.owner_emails[task.user_key or ""], provider=EMAIL)
        except (KeyError, ValidationError):
            return None

    def fallback(self, task: WatchTask) -> Sequence[Target]:
        """Return the operator's default targets, or for a member's task its owner's mail."""
        if task.user_key not in self.restricted:
            return self.defaults
        return [owner] if (owner := self.owner(task)) else []

    def written(self, task: WatchTask) -> Sequence[Target]:
        """Return the task's own targets, or the fallback if it has none that can be reached."""
        if task.user_key in self.removed:
            return []
        named = self.owner(task) if task.extra.mails_owner else task.extra.target()
        return [*task.notify, *([named] if named else [])] or self.fallback(task)

    def targets(self, task: WatchTask) -> list[Target]:
        """Return each recipient of the task's alerts once."""
        unique: dict[str, Target] = {}
        for single in self.expand(task, self.written(task)):
            unique.setdefault(single.key, single)
        return list(unique.values())

    def expand(self, task: WatchTask, targets: Iterable[Target]) -> list[Target]:
        """Return one target for each recipient, with the channels looked up for the task's owner."""
        singles: list[Target] = []
        for target in targets:
            if target.provider == CHANNEL:
                singles += recipients(target, self._channel_ids(task, target), self.channels)
            else:
                singles += target.split()
        return singles

    def with_channel_rules(self, task: WatchTask) -> WatchTask:
        """Return the task with the rules of its channels in its definition, as deciding a check needs it."""
        if not any(channel.options.when for channel in self.channels.values()):
            return task
        channels = [target for target in self.written(task) if target.provider == CHANNEL]
        if not (ruled := [single for single in self.expand(task, channels) if single.when]):
            return task
        # Built from the fields alone, because a copy would keep the cached definition.
        fields = {name: getattr(task, name) for name in type(task).model_fields}
        fields["notify"] = (*task.notify, *ruled)
        return task.model_construct(**fields)

    def _channel_ids(self, task: WatchTask, target: Target) -> list[str]:
        return channel_ids(target.channel_name, task.user_key, task.user_key not in self.restricted)

    def address(
        self,
        state: TaskState,
        task: WatchTask,
        check: PendingCheck,
        events: Sequence[Event],
        change: TextChange | None = None,
        only: Callable[[Target], bool] | None = None,
    ) -> TaskState:
        """Add to the state an alert for each event and each target that the event is meant for.

        `only` picks the targets that may be alerted.
        """
        undone: set[str] = set()
        if events and state.held and self.channels:
            state = state.hold(follow_held(state.held, self.channels))
        if change and state.held:
            rules = {target.key: target.when or task.when for target in self.targets(task)}
            state, undone = follow(state, change, rules)
        label = TaskLabel.of(task, state.title)
        for event, target in product(events, filter(only, self.targets(task)) if events else ()):
            thread = f"{state.uid}-{target.key}"
            route = target.when.route if target.when else TASK_ROUTE
            if event.routes is not None and (route not in event.routes or thread in undone):
                continue
            alert = Alert(
                id=f"{check.id}-{fingerprint(target.key, event.type, _occasion(event))[:10]}",
                task=label,
                check_id=check.id,
                sequence=check.sequence,
                event=event,
                target=target,
                thread=thread,
                position=0,
                trusted=task.user_key not in self.restricted,
                channel=reference_of(target),
            )
            state = offer(state, task, alert, event.at)
        return state


async def operator_targets(store: Store, settings: Settings) -> list[Target]:
    """Return each recipient of PAGEBELL_OPERATOR, with its channels looked up."""
    channels = await store.channels.load({each.channel_name for each in settings.operator} - {""})
    return [
        single
        for each in settings.operator
        for single in (recipients(each, [each.channel_name], channels) if each.channel_name else each.split())
    ]


def _occasion(event: Event) -> object:
    """Return what distinguishes an event from others of its type and check, for the alert's id.

    For a change that is not its time: a commit that a fail-over has undone is made again later, and its alert
    may be in the outbox already.
    """
    return event.current.content if event.current else event.at
