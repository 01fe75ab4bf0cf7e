"""Send a test mail, and keep the mail server's answer for the Settings screen."""

import asyncio

from msgspec.structs import replace

from notifier.delivery import SEND_SECONDS
from notifier.providers.email import MailSender
from notifier.sender import as_delivery_error, without_secrets
from pagebell.operations.alerts.samples import SampleRecipient, no_task, sample_message
from pagebell.operations.context import Context
from pagebell_core.alerting.target_statuses import record_accepted
from pagebell_core.clock import SECOND
from pagebell_core.errors import DeliveryError, InvalidInputError, blaming
from pagebell_core.ids import Oid
from pagebell_core.records.stored_settings import MailTest, StoredSettings
from pagebell_core.task.target import EMAIL, Target, mail_addresses

_SECTION = "mail"
_POLL_SECONDS = 0.1


async def last_mail_test(context: Context) -> MailTest | None:
    """Return the latest test, unless the mail settings were changed after it."""
    context.actor.require_admin("see the settings")
    return (await _load(context)).test


def require_test_recipient(to: str) -> str:
    with blaming("to"):
        if not to.strip() or len(addresses := mail_addresses(to.strip())) > 1:
            raise InvalidInputError("enter one address, which gets the test mail")
    return addresses[0]


async def send_test_mail(context: Context, to: str, request_id: str = "") -> MailTest:
    """Send a sample alert. A request that repeats an id gets the first one's answer, unless that failed."""
    context.actor.require_admin("test the mail server")
    test = MailTest(id=request_id or Oid.new().hex, to=require_test_recipient(to), at=context.clock())
    if earlier := await _claim(context, test):
        return earlier
    finished = await _send(context, test)
    while (record := await _load(context)).test == test:
        await context.store.settings.save([replace(record, test=finished)])
    return finished


async def _claim(context: Context, test: MailTest) -> MailTest | None:
    """Store the test as under way, or return the outcome of an equal one, waiting for it if need be."""
    has_waited = False
    while True:
        record = await _load(context)
        if (first := record.test) and (first.id, first.to) == (test.id, test.to):
            if first.accepted or (first.answer and has_waited):
                return first
            if is_under_way(first, context.clock()):
                has_waited = True
                await asyncio.sleep(_POLL_SECONDS)
                continue
        if await context.store.settings.save([replace(record, test=test)]):
            return None


def is_under_way(test: MailTest, now: int) -> bool:
    return test.answer is None and now < test.at + SEND_SECONDS * SECOND


async def _load(context: Context) -> StoredSettings:
    return (await context.store.settings.load([_SECTION])).get(_SECTION) or StoredSettings(id=_SECTION)


async def _send(context: Context, test: MailTest) -> MailTest:
    [target] = Target(url=test.to, provider=EMAIL).split()
    mailer, message = (
        MailSender(context.settings),
        sample_message(SampleRecipient(target, no_task(context)), test.at),
    )
    try:
        async with asyncio.timeout(SEND_SECONDS):
            accepted, answer = True, f"the mail server answered {await mailer.send(target, message)}"
    except (DeliveryError, TimeoutError) as error:
        accepted, answer = False, str(as_delivery_error(error))
    finally:
        await mailer.close()
    if accepted:
        await record_accepted(context.store, target, None, context.clock())
    return replace(test, accepted=accepted, answer=without_secrets(answer, target, mailer.settings))
