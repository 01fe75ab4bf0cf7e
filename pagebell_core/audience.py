"""Who hears about a task, and the alerts that tell them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import ValidationError

from pagebell_core.ids import digest
from pagebell_core.masking import mask_urls
from pagebell_core.models.alert import Alert, Event, TaskLabel
from pagebell_core.models.state import Pending, TaskState
from pagebell_core.models.target import EMAIL, Target
from pagebell_core.models.task import WatchTask
from pagebell_core.store.ports import Users


@dataclass(frozen=True, slots=True)
class Audience:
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

    def targets(self, task: WatchTask) -> list[Target]:
        """The task's own targets, each once; the defaults where it has none that can be reached."""
        named = self.owner(task) if task.extra.mails_owner else task.extra.target()
        unique: dict[str, Target] = {}
        for target in [*task.notify, *([named] if named else [])] or self.defaults:
            for single in target.split():
                unique.setdefault(single.key, single)
        return list(unique.values())

    def address(
        self, state: TaskState, task: WatchTask, check: Pending, events: Sequence[Event]
    ) -> TaskState:
        """The state with one more alert for each event and target."""
        if not events:
            return state
        label = TaskLabel(
            key=task.key, alias=task.extra.alias, url=mask_urls(task.page_url), zone=task.timezone
        )
        operators_own = {target.key for target in self.defaults}
        alerts = [
            Alert(
                id=f"{check.id}-{digest(target.key, position)[:10]}",
                task=label,
                check_id=check.id,
                sequence=check.sequence,
                event=event,
                target=target,
                thread=f"{state.uid}-{target.key}",
                position=position,
                trusted=task.user_key not in self.restricted or target.key in operators_own,
            )
            for position, event in enumerate(events, state.alert_count)
            for target in self.targets(task)
        ]
        return replace(state, alerts=(*state.alerts, *alerts), alert_count=state.alert_count + len(events))
