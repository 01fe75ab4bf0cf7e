"""Define what a provider is given and what it must do. The package `pagebell` exports both."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from pagebell_core.task.target import Target

NO_SERVER_ERROR = "no mail server is set; an admin can enter one under Settings, or set PAGEBELL_SMTP"


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """One alert, rendered. Every text in it may come from a stranger's page."""

    id: str
    """The same on every retry."""
    thread: str
    """The same for all of one task's alerts to this target."""
    subject: str
    """One line."""
    text: str
    html: str
    payload: dict[str, Any]
    """The webhook body."""
    images: dict[str, bytes] = field(default_factory=dict)
    """JPEGs by the name that `html` gives them after `cid:`."""
    trusted: bool = True
    """False where the task is not the operator's own: its target must then be a public address."""


class Provider(Protocol):
    """Register a class without arguments in the entry point group `pagebell.providers`.

    The entry point's name is the provider's name in `alertProvider`, and the scheme of its URLs in `notify`.
    If the class has a coroutine method `aclose`, it is called on shutdown.
    """

    async def send(self, target: Target, message: Message) -> None:
        """Return once the other side has accepted the message.

        Raise DeliveryError to say whether a retry can help; any other exception is retried.
        """
