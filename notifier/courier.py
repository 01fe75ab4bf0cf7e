"""One try of one alert, and what the outbox should record of it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from notifier.digest import cover
from notifier.provider import Message
from notifier.registry import Providers
from notifier.render import MAX_LINES, digest_part, render, render_digest
from pagebell_core.backoff import retry_delay
from pagebell_core.clock import Clock
from pagebell_core.errors import DeliveryError, Retry, UnavailableError, describe
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.masking import MASK, mask_urls
from pagebell_core.models.alert import Alert, OutboxEntry
from pagebell_core.models.target import Target
from pagebell_core.settings import Settings
from pagebell_core.store.content import load_text
from pagebell_core.store.ports import Blobs

SEND_SECONDS = 60


class Courier:
    def __init__(self, blobs: Blobs, providers: Providers, settings: Settings, clock: Clock) -> None:
        self._blobs = blobs
        self._providers = providers
        self._settings = settings
        self._clock = clock

    async def deliver(self, entries: Sequence[OutboxEntry]) -> list[OutboxEntry]:
        """Send one alert, or a digest's members. Never raises: whatever goes wrong is in the entries."""
        members = [entry.alert for entry in entries] if entries[0].bundled else []
        alert = cover(members) if members else entries[0].alert
        about = {"task": id_text(alert.task.key), "alert": alert.id, "target": alert.target.label}
        error, now = await self._try(alert, members), self._clock()
        if error is None:
            log.info("alert sent", **about, type=alert.event.type)
            return [
                replace(
                    entry,
                    status="sent",
                    attempts=entry.attempts + 1,
                    due_at=now,
                    claimed=False,
                    last_error=None,
                )
                for entry in entries
            ]
        failed = [after_failure(entry, error, self._settings, now, alert.id) for entry in entries]
        if failed[0].status == "dead":
            log.error("alert given up", **about, cause=failed[0].last_error)
        else:
            log.warning("alert will be tried again", **about, cause=failed[0].last_error)
        return failed

    async def _try(self, alert: Alert, members: Sequence[Alert]) -> DeliveryError | None:
        try:
            message = await self._render(alert, members)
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

    async def _render(self, alert: Alert, members: Sequence[Alert]) -> Message:
        if not members:
            return await asyncio.to_thread(render, alert, *await self._texts(alert))
        # One at a time, so that only what the digest shows of each stays in memory.
        shown = members[:MAX_LINES]
        parts = [
            await asyncio.to_thread(digest_part, each, *await self._texts(each), len(shown)) for each in shown
        ]
        return render_digest(alert, parts, len(members))

    async def _texts(self, alert: Alert) -> tuple[str, str]:
        previous, current = [
            await load_text(self._blobs, alert.task.key, version.text_hash if version else None) or ""
            for version in (alert.event.previous, alert.event.current)
        ]
        return previous, current


def after_failure(
    entry: OutboxEntry, error: DeliveryError, settings: Settings, now: int, seed: str
) -> OutboxEntry:
    attempts = entry.attempts + (error.retry != Retry.SYSTEM)
    entry = replace(
        entry, attempts=attempts, claimed=False, last_error=_without_secrets(str(error), entry.alert.target)
    )
    if error.retry == Retry.INVALID or (error.retry == Retry.TRANSIENT and attempts >= settings.max_attempts):
        return replace(entry, status="dead", due_at=now)
    return replace(entry, due_at=now + retry_delay(settings.retry_delay, attempts, error.retry_after, seed))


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
