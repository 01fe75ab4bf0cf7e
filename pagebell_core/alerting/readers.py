"""Tell the targets that programs read from those that people read."""

from contextlib import suppress

from pagebell_core.alerting.target_secrets import ready_to_send
from pagebell_core.errors import DeliveryError
from pagebell_core.task.chat_addresses import chat_format
from pagebell_core.task.target import WEBHOOK, Target

# The Apprise services that hand an alert to a program.
_FOR_PROGRAMS = frozenset(
    {"form", "forms", "ifttt", "json", "jsons", "mqtt", "mqtts", "rsyslog", "xml", "xmls"}
)


def is_for_a_program(target: Target) -> bool:
    """Tell whether the target is a plain webhook or the like. Only the notifier knows about plugins."""
    with suppress(DeliveryError):  # The whole address of a chat's webhook may be a secret.
        target = ready_to_send(target, trusted=True)
    return chat_format(target.url) is None if target.provider == WEBHOOK else target.provider in _FOR_PROGRAMS
