"""One try of one alert, and what the outbox should record of it."""

import asyncio
import re
from dataclasses import replace

from notifier.provider import Message
from notifier.registry import Providers
from notifier.render import MAX_LINES, render, render_digest
from pagebell_core.backoff import retry_delay
from pagebell_core.clock import Clock
from pagebell_core.errors import DeliveryError, Retry, UnavailableError, describe
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.masking import MASK, mask_urls
from pagebell_core.models.alert import Alert, OutboxEntry, Version
from pagebell_core.models.target import Target
from pagebell_core.settings import Settings
from pagebell_core.store.content import load_text
from pagebell_core.store.ports import Store

SEND_SECONDS = 60


class Courier:
    def __init__(self, store: Store, providers: Providers, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._providers = providers
        self._settings = settings
        self._clock = clock

    async def deliver(self, entry: OutboxEntry) -> OutboxEntry:
        """Never raises: whatever goes wrong is in the entry that it returns."""
        alert = entry.alert
        about = {"task": id_text(alert.task.key), "alert": alert.id, "target": alert.target.label}
        if (error := await self._try(alert)) is None:
            log.info("alert sent", **about, type=alert.event.type)
            return replace(
                entry,
                status="sent",
                attempts=entry.attempts + 1,
                due_at=self._clock(),
                claimed=False,
                last_error=None,
            )
        entry = after_failure(entry, error, self._settings, self._clock())
        if entry.status == "dead":
            log.error("alert given up", **about, cause=entry.last_error)
        else:
            log.warning("alert will be tried again", **about, cause=entry.last_error)
        return entry

    async def _try(self, alert: Alert) -> DeliveryError | None:
        try:
            message = await self._render(alert)
            async with asyncio.timeout(SEND_SECONDS):
                await self._providers.of(alert.target).send(alert.target, message)
        except DeliveryError as error:
            return error
        except UnavailableError as error:
            return DeliveryError(str(error), Retry.SYSTEM)
        except TimeoutError:
            return DeliveryError("the target did not answer in time")
        except Exception as error:  # Providers are other people's code.
            return DeliveryError(f"{type(error).__name__}: {describe(error)}")
        return None

    async def _render(self, alert: Alert) -> Message:
        if alert.event.type == "digest":
            outbox = self._store.outbox
            members = [entry.alert for entry in await outbox.find("folded", MAX_LINES, digest=alert.id)]
            return render_digest(alert, members, await outbox.count("folded", digest=alert.id))
        previous, current = [
            await self._text(alert, side) for side in (alert.event.previous, alert.event.current)
        ]
        return await asyncio.to_thread(render, alert, previous, current)

    async def _text(self, alert: Alert, version: Version | None) -> str:
        return (
            await load_text(self._store.blobs, alert.task.key, version.text_hash if version else None) or ""
        )


def after_failure(entry: OutboxEntry, error: DeliveryError, settings: Settings, now: int) -> OutboxEntry:
    attempts = entry.attempts + (error.retry != Retry.SYSTEM)
    entry = replace(
        entry, attempts=attempts, claimed=False, last_error=_without_secrets(str(error), entry.alert.target)
    )
    if error.retry == Retry.INVALID or (error.retry == Retry.TRANSIENT and attempts >= settings.max_attempts):
        return replace(entry, status="dead", due_at=now)
    return replace(
        entry, due_at=now + retry_delay(settings.retry_delay, attempts, error.retry_after, entry.alert.id)
    )


def _without_secrets(text: str, target: Target) -> str:
    """A provider's error may quote the address or a header, whole or in part."""
    if target.url:
        text = text.replace(target.url, target.label)
    hidden = [part for part in re.split("[:/?#&=@]", target.url) if part not in target.label]
    tokens = [word for value in target.headers.values() for word in value.split()]
    for secret in sorted([target.secret or "", *hidden, *tokens], key=len, reverse=True):
        if len(secret) > 3:
            text = text.replace(secret, MASK)
    return mask_urls(text)[:500].encode(errors="replace").decode()
