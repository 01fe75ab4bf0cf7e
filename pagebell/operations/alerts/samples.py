"""Send a sample alert at once, bypassing the outbox, to show whether a target works."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct
from pydantic import ValidationError

from notifier.delivery import SEND_SECONDS
from notifier.provider import Message
from notifier.providers.registry import ProviderRegistry
from notifier.rendering.message import render
from notifier.sender import TEST_PREFIX, MessageSender, as_delivery_error, without_secrets
from pagebell.operations.alerts.channels import load_channel, recipients_of_channel
from pagebell.operations.context import Context
from pagebell.operations.ownership import require_visible
from pagebell.operations.tasks.editing import find_task, validate
from pagebell.operations.tasks.views import label_of
from pagebell_content.hashing import sha256
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.target_statuses import member_of_task, record_accepted
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid, id_text
from pagebell_core.quotas import mail_quota
from pagebell_core.records.alert import Alert, Event, TaskLabel, TextVersion
from pagebell_core.records.channel import Channel
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.target import CHANNEL, EMAIL, Target
from pagebell_core.validation import explain

BEFORE = "This is a test of Pagebell; no page has changed.\nPrice: 499 EUR"
AFTER = "This is a test of Pagebell; no page has changed.\nPrice: 449 EUR"
AT_ONCE = 8

_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*:\S|\S+@\S|\+\d|\$\{")


class SampleRecipient(Struct, frozen=True):
    target: Target
    task: TaskLabel
    trusted: bool = True
    member: str | None = None
    """The member whose target this is, or None for the operator's."""


class SampleResult(Struct, frozen=True):
    target: str
    """The target's address, with its credentials masked."""
    provider: str
    error: str | None = None
    template_error: str | None = None

    @property
    def ok(self) -> bool:
        return not (self.error or self.template_error)

    def public(self) -> dict[str, str | None]:
        return {
            "target": self.target,
            "provider": self.provider,
            "status": "failed" if self.error else "sent",
            "error": self.error,
            "templateError": self.template_error,
        }


async def find_recipients(
    context: Context, words: Sequence[str], tasks: Sequence[str]
) -> list[SampleRecipient]:
    """Find the targets to test. Each of `words` is a task or a target; with none named, use the defaults."""
    found = [each for word in words for each in await _named(context, word)]
    for reference in tasks:
        found += await _of_task(context, reference)
    if not found:
        context.actor.require_admin("test the default targets")
    if not (found := found or await _without_task(context, context.settings.notify)):
        raise InvalidInputError("there is nothing to test; name a target or a task, or set PAGEBELL_NOTIFY")
    return list({(each.task.key, each.target.key): each for each in found}.values())


async def send_samples(context: Context, recipients: Sequence[SampleRecipient]) -> list[SampleResult]:
    providers, limit = ProviderRegistry(context.settings), asyncio.Semaphore(AT_ONCE)
    sender, quota = MessageSender(providers), mail_quota(context.store, context.settings)

    async def send(recipient: SampleRecipient) -> SampleResult:
        target, member = recipient.target, recipient.member
        if member and target.provider == EMAIL and not await quota.take(member, context.clock()):
            return SampleResult(target.label, target.provider, error=quota.refusal)
        try:
            async with limit:
                problem = await sender.send(target, sample_message(recipient, context.clock()), SEND_SECONDS)
        except Exception as error:
            cause = without_secrets(str(as_delivery_error(error)), target, context.settings)
            return SampleResult(target.label, target.provider, error=cause)
        await record_accepted(context.store, target, recipient.member, context.clock())
        return SampleResult(target.label, target.provider, template_error=problem)

    try:
        return await asyncio.gather(*map(send, recipients))
    finally:
        await providers.close()


async def _named(context: Context, word: str) -> list[SampleRecipient]:
    if not _ADDRESS.match(word.strip()) or await context.store.tasks.named(word, 1):
        return await _of_task(context, word)
    try:
        target = Target.model_validate(word)
    except ValidationError as error:
        raise InvalidInputError(explain(error)) from None
    if target.provider != CHANNEL:
        context.actor.require_admin("test an address that is no target of a task")
    return await _without_task(context, [target])


async def _without_task(context: Context, targets: Sequence[Target]) -> list[SampleRecipient]:
    found = []
    for target in targets:
        if target.provider == CHANNEL:
            found += channel_recipients(context, await load_channel(context, target.channel_name))
        else:
            found += [SampleRecipient(single, no_task(context)) for single in target.split()]
    return found


def channel_recipients(context: Context, channel: Channel) -> list[SampleRecipient]:
    trusted, member = context.actor.is_admin, context.actor.scope
    return [
        SampleRecipient(each, no_task(context), trusted, member) for each in recipients_of_channel(channel)
    ]


def no_task(context: Context) -> TaskLabel:
    zone = context.settings.timezone
    return TaskLabel(key="s:test", alias="Pagebell", url="https://example.com/", zone=zone)


async def _of_task(context: Context, reference: str) -> list[SampleRecipient]:
    document = await find_task(context, reference)
    if not (recipients := await recipients_of(context, document)):
        raise InvalidInputError(
            f"the task {id_text(document.key)} alerts nobody; give it a target with --notify"
        )
    return recipients


async def recipients_of(context: Context, document: TaskDocument) -> list[SampleRecipient]:
    """Return the task's targets. A sample is trusted no more than the task's own alerts are."""
    require_visible(context.actor, document)
    task = await validate(context, document.fields)
    audience = await Audience.of(context.store, [task], context.settings.notify)
    label = await label_of(context, task)
    trusted = context.actor.is_admin and task.user_key not in audience.restricted
    return [
        SampleRecipient(target, label, trusted, member_of_task(audience, task))
        for target in audience.targets(task)
    ]


def sample_message(recipient: SampleRecipient, now: int) -> Message:
    previous, current = (
        TextVersion(text_hash=sha256(text.encode()), finish_time=now) for text in (BEFORE, AFTER)
    )
    # New each time, or a receiver would drop the second test as a repeat.
    name = f"test-{Oid.new().hex}"
    alert = Alert(
        id=name,
        task=recipient.task,
        check_id=name,
        sequence=0,
        event=Event(type="page.changed", at=now, reason="a test alert", previous=previous, current=current),
        target=recipient.target,
        thread=name,
        position=0,
        trusted=recipient.trusted,
    )
    message = render(alert, BEFORE, AFTER)
    return replace(message, subject=TEST_PREFIX + message.subject, payload={**message.payload, "test": True})
