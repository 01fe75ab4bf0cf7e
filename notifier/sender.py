"""A rendered message on its way to one target: the template, then the provider."""

import asyncio

from notifier.provider import Message
from notifier.registry import Providers
from notifier.wording import Wordsmith
from pagebell_core.copying import replace
from pagebell_core.errors import DeliveryError, Retry, UnavailableError, describe
from pagebell_core.models.target import Target

TEST_MARK = "[Test] "


class Sender:
    def __init__(self, providers: Providers) -> None:
        self._providers = providers
        self._wordsmith = Wordsmith()

    async def send(self, target: Target, message: Message, seconds: float) -> str | None:
        """Returns why the template failed, if it did. Pass what it raises to `as_failure`."""
        wording = await self._wordsmith.word(target, message)
        message = wording.message
        if message.payload.get("test") and TEST_MARK not in message.subject:
            message = replace(message, subject=TEST_MARK + message.subject)
        async with asyncio.timeout(seconds):
            await self._providers.of(target).send(target, message)
        return wording.problem


def as_failure(error: Exception) -> DeliveryError:
    """Providers are other people's code, and may raise anything."""
    if isinstance(error, DeliveryError):
        return error
    if isinstance(error, UnavailableError):
        return DeliveryError(str(error), Retry.SYSTEM)
    if isinstance(error, TimeoutError):
        return DeliveryError("the target did not answer in time")
    return DeliveryError(f"{type(error).__name__}: {describe(error)}")
