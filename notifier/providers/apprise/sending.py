"""Hand a message to an Apprise plugin, and work out why it was refused. This blocks."""

import copy
import re
from collections import deque
from typing import Any

from apprise import NotifyBase, NotifyFormat

from notifier.provider import Message
from notifier.providers.apprise.answers import record_answers
from notifier.providers.apprise.formatting import ServiceMessage, compose
from notifier.providers.apprise.services import capture_log
from notifier.providers.apprise.telegram import ask_for_chat, lacks_chat, recent_chats
from notifier.providers.refusals import http_refusal, retry_for_words, smtp_refusal
from pagebell_content.hashing import fingerprint
from pagebell_core.errors import DeliveryError, Retry
from pagebell_core.task.target import Target

_LEAST_FINAL_FIRST = (Retry.TRANSIENT, Retry.TARGET, Retry.INVALID)


def send_to_each(service: NotifyBase, target: Target, message: Message, reached: deque[str]) -> None:
    """Send to each recipient that is not in `reached`, and note those there that a retry must skip.

    Most URLs have one recipient by now. Several remain where the URL is a secret or its service is rare.
    """
    if lacks_chat(service):
        raise DeliveryError(ask_for_chat(recent_chats(service)), Retry.TARGET)
    composed, errors, done = compose(service, message), [], []
    for place, single in enumerate(_for_each_recipient(service)):
        if (name := fingerprint(message.id, target.key, place)) in reached:
            continue
        if error := _notify(single, composed):
            errors.append(error)
        else:
            done.append(name)
    if errors:
        reached.extend(done)
        raise min(errors, key=lambda error: _LEAST_FINAL_FIRST.index(error.retry))


def _for_each_recipient(service: Any) -> list[NotifyBase]:
    name = "topics" if hasattr(service, "topics") else "targets"
    recipients = getattr(service, name, None)
    # A plugin's length is the number of messages that it sends, which is lower for a batch.
    if not (isinstance(recipients, list) and len(service) == len(recipients) > 1):
        return [service]
    singles = [copy.copy(service) for _ in recipients]
    for single, recipient in zip(singles, recipients, strict=True):
        setattr(single, name, [recipient])
    return singles


def _notify(service: NotifyBase, composed: ServiceMessage) -> DeliveryError | None:
    with capture_log() as problems, record_answers() as answers:
        # Apprise translates Markdown for services with a dialect of their own, and touches nothing else.
        if service.notify(
            body=composed.body,
            title=composed.title,
            body_format=composed.format,
            body_passthrough=composed.format != NotifyFormat.MARKDOWN,
        ):
            return None
    if answers:
        refused = [answer for answer in answers if answer.status >= 300] or answers
        return http_refusal(str(service.service_name), refused[-1])
    words = "; ".join(problems) or f"{service.service_name} did not accept the message"
    if reply := re.search(r"the mail server answered (\d{3}) (.*)", words):
        return smtp_refusal("data", int(reply[1]), reply[2])
    return DeliveryError(words, retry_for_words(words))
