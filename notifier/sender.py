"""Send a rendered message to one target: fill its template, call its provider, and mask secrets in errors."""

import asyncio
import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote

from notifier.provider import Message
from notifier.providers.registry import ProviderRegistry
from notifier.rendering.templates import TemplateRenderer
from pagebell_core.alerting.target_secrets import ready_to_send, secret_values
from pagebell_core.errors import DeliveryError, Retry, UnavailableError, describe
from pagebell_core.masking import MASK, mask_urls
from pagebell_core.settings import Settings
from pagebell_core.task.target import WEBHOOK, Target

MAX_ERROR = 500
_LOGIN = re.compile(r"://([^/?#:]*):([^/?#]*)@")


def without_secrets(text: str, target: Target, settings: Settings) -> str:
    filled = target
    with suppress(DeliveryError):
        filled = ready_to_send(target, trusted=True)
    for url in filter(None, (filled.url, target.url)):
        text = text.replace(url, target.label)
    values = secret_values(target).values()
    pieces = [piece for value in values for piece in re.split(r"[:/?#&=@,\s]", value.split("://")[-1])]
    spellings = {
        spelling
        for secret in (*values, *pieces, *_secrets(filled, settings))
        if len(secret) > 3
        for spelling in (secret, unquote(secret), quote(secret, safe="", errors="replace"))
    }
    for secret in sorted(spellings, key=len, reverse=True):
        # In any letter case, because a token that stands in place of a host may come back in lower case.
        text = re.sub(re.escape(secret), MASK, text, flags=re.IGNORECASE)
    return mask_urls(text)[:MAX_ERROR].encode(errors="replace").decode()


def _secrets(target: Target, settings: Settings) -> Iterator[str]:
    label = target.label
    yield from (part for part in re.split("[:/?#&=@,]", target.url) if part not in label)
    yield from (word for value in target.headers.values() for word in value.split())
    for secret in (
        target.secret,
        settings.webhook_secret,
        settings.smtp_client_secret,
        settings.smtp_refresh_token,
    ):
        yield (secret or "").removeprefix("whsec_")
    # A member's webhook chooses its answer, and masks would show it which guess is the mail password.
    urls = [target.url] if target.provider == WEBHOOK else [target.url, settings.smtp or ""]
    logins = [found.groups() for url in urls if (found := _LOGIN.search(url))]
    for user, password in [*logins, (settings.twilio_account or "", settings.twilio_token or "")]:
        if password:
            yield password
            yield base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()


TEST_PREFIX = "[Test] "


class MessageSender:
    def __init__(self, providers: ProviderRegistry) -> None:
        self._providers = providers
        self._templates = TemplateRenderer()

    async def send(self, target: Target, message: Message, seconds: float) -> str | None:
        """Send, and return why the template failed, if it did. Pass any error to `as_delivery_error`."""
        target = ready_to_send(target, message.trusted)
        result = await self._templates.render(target, message)
        message = result.message
        if message.payload.get("test") and TEST_PREFIX not in message.subject:
            message = replace(message, subject=TEST_PREFIX + message.subject)
        async with asyncio.timeout(seconds):
            await self._providers.of(target).send(target, message)
        return result.problem


def as_delivery_error(error: Exception) -> DeliveryError:
    """Convert any exception to a DeliveryError. Providers are other people's code, and may raise anything."""
    if isinstance(error, DeliveryError):
        return error
    if isinstance(error, UnavailableError):
        return DeliveryError(str(error), Retry.SYSTEM)
    if isinstance(error, TimeoutError):
        return DeliveryError("the target did not answer in time")
    return DeliveryError(f"{type(error).__name__}: {describe(error)}")
