"""Find the targets of a task, and make an alert of each event for each of them."""

from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import Self

from msgspec import Struct
from pydantic import ValidationError

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.holds import TextChange, follow, offer
from pagebell_core.records.alert import TASK_ROUTE, Alert, Event, TaskLabel
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import Users
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import EMAIL, Target


class Audience(Struct, frozen=True):
    defaults: Sequence[Target]
    owner_emails: dict[str, str]
    restricted: Collection[str] = ()

    @classmethod
    async def load(cls, users: Users, tasks: Collection[WatchTask], defaults: Sequence[Target]) -> Self:
        if not (owners := {task.user_key for task in tasks if task.user_key}):
            return cls(defaults, {})
        return cls(defaults, await users.emails(owners), await users.restricted(owners))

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

    def targets(self, task: WatchTask) -> list[Target]:
        """Return each of the task's own targets once, or the fallback if it has none that can be reached."""
        named = self.owner(task) if task.extra.mails_owner else task.extra.target()
        unique: dict[str, Target] = {}
        for target in [*task.notify, *([named] if named else [])] or self.fallback(task):
            for single in target.split():
                unique.setdefault(single.key, single)
        return list(unique.values())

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
            )
            state = offer(state, task, alert, event.at)
        return state


def _occasion(event: Event) -> object:
    """Return what distinguishes an event from others of its type and check, for the alert's id.

    For a change that is not its time: a commit that a fail-over has undone is made again later, and its alert
    may be in the outbox already.
    """
    return event.current.content if event.current else event.at
