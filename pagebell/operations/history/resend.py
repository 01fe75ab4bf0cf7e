"""Deliver a replay's alerts through the outbox."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from notifier.providers.registry import require_provider
from pagebell.operations.checks.inline_roles import InlineRoles
from pagebell.operations.checks.requests import IDLE_TIMEOUT_SECONDS, POLL_SECONDS, is_served
from pagebell.operations.context import Context
from pagebell.operations.history.replay import ReplayRow
from pagebell.operations.tasks.editing import validate
from pagebell.operations.tasks.views import label_of
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.channels import reference_of
from pagebell_core.alerting.target_secrets import no_such_channel
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.alert import Alert, OutboxEntry, TaskLabel
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.task.documents import Fields
from pagebell_core.task.target import CHANNEL, Target
from pagebell_core.validation import explain


class ResendReport(Struct, frozen=True):
    alerts: int
    unsent: Sequence[OutboxEntry]

    @property
    def failed(self) -> bool:
        return any(entry.status == "dead" for entry in self.unsent)


class AlertResender:
    """Sends a replay's alerts, in threads of their own so that they hold up no live alert."""

    def __init__(self, context: Context, label: TaskLabel, targets: Sequence[Target], trusted: bool) -> None:
        self._context = context
        self._label = label
        self._trusted = trusted
        run = secrets.token_hex(8)
        self._threads = {f"replay-{run}-{target.key}": target for target in targets}
        self._position = 0

    @classmethod
    async def to(cls, context: Context, fields: Fields, address: str) -> Self:
        """Make a resender for an address. Raises InvalidInputError.

        A target that the task has keeps its secret, headers and template.
        """
        task = await validate(context, fields)
        named = _target(address)
        audience = await Audience.of(context.store, [task], context.settings.notify, [named])
        known = {
            each.key: each
            for each in (*audience.expand(task, audience.fallback(task)), *audience.targets(task))
        }
        singles = audience.expand(task, [named])
        if singles[0].provider == CHANNEL:
            raise InvalidInputError(f"--send: {no_such_channel(named.channel_name)}")
        targets = {each.key: each if named.channel_name else known.get(each.key, each) for each in singles}
        label = await label_of(context, task)
        return cls(context, label, list(targets.values()), trusted=task.user_key not in audience.restricted)

    async def add(self, check: ReplayRow) -> None:
        """Put the check's alert, if it has one, into the outbox, after the texts that rendering needs."""
        verdict, store = check.after, self._context.store
        if verdict.alert is None:
            return
        texts = [text for text in (verdict.before, verdict.text) if text is not None]
        blobs = [blob_of(self._label.key, text.encode()) for text in texts]
        await store.blobs.put(blobs, self._context.clock())
        alerts = [
            Alert(
                id=f"{thread}-{self._position}",
                task=self._label,
                check_id=check.row.id,
                sequence=check.row.sequence,
                event=replace(verdict.alert, replay=True, routes=None),
                target=target,
                thread=thread,
                position=self._position,
                trusted=self._trusted,
                channel=reference_of(target),
            )
            for thread, target in self._threads.items()
        ]
        await store.outbox.add(alerts)
        self._position += 1

    async def finish(self) -> ResendReport:
        """Wait until each alert is out, or waits behind one whose first try has failed."""
        context, key = self._context, self._label.key
        async with InlineRoles(context, [key]) as roles:
            untried, deadline = await self._untried(), time.monotonic() + IDLE_TIMEOUT_SECONDS
            while untried and time.monotonic() < deadline:
                if not roles.sending and not await is_served(context, "notifier"):
                    roles.start_sending()
                await asyncio.sleep(POLL_SECONDS)
                earlier, untried = untried, await self._untried()
                if untried != earlier:
                    deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
        unsent = await context.store.outbox.of_task(key, unsent=True)
        ours = [entry for entry in unsent if entry.alert.thread in self._threads]
        return ResendReport(self._position * len(self._threads), ours)

    async def _untried(self) -> set[str]:
        heads = await self._context.store.outbox.heads(self._threads)
        return {head.alert.id for head in heads.values() if not head.tried}


def _target(address: str) -> Target:
    try:
        target = Target.model_validate(address)
    except ValidationError as error:
        raise InvalidInputError(f"--send: {explain(error)}") from None
    require_provider(target)
    return target
