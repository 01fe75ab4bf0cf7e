"""Make one try at sending an alert or a digest, and work out what the outbox should record of it.

A digest combines several alerts to one target. Each stays in the outbox until the digest is sent.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from notifier.provider import Message
from notifier.providers.registry import ProviderRegistry
from notifier.rendering.contents import ROUND
from notifier.rendering.digest import render_digest
from notifier.rendering.message import render
from notifier.rendering.payload import MinorCount
from notifier.sender import MessageSender, as_delivery_error, without_secrets
from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.holds import GATHER
from pagebell_core.clock import Clock
from pagebell_core.errors import DeliveryError, Retry
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.alert import Alert, Event, OutboxEntry, TaskLabel
from pagebell_core.runtime.backoff import retry_delay
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_bytes, load_text
from pagebell_core.store.ports import Blobs, Outbox

SEND_SECONDS = 60


class AlertDelivery:
    def __init__(
        self,
        blobs: Blobs,
        providers: ProviderRegistry,
        settings: Settings,
        clock: Clock,
        count_minor: Callable[[Sequence[Alert]], Awaitable[MinorCount | None]] | None = None,
    ) -> None:
        self._count_minor = count_minor
        self._blobs = blobs
        self._sender = MessageSender(providers)
        self._settings = settings
        self._clock = clock

    async def deliver(self, entries: Sequence[OutboxEntry]) -> list[OutboxEntry]:
        """Send one alert, or a digest's members. This never raises: the entries record any failure."""
        members = [entry.alert for entry in entries] if entries[0].bundled else []
        alert = digest_alert(members) if members else entries[0].alert
        about = {"task": id_text(alert.task.key), "alert": alert.id, "target": alert.target.label}
        error, now = await self._try(alert, members), self._clock()
        if error is None:
            log.info("alert sent", **about, type=alert.event.type)
            sent = {"status": "sent", "due_at": now, "claimed": False, "last_error": None}
            return [replace(entry, attempts=entry.attempts + 1, **sent) for entry in entries]
        failed = [after_failure(entry, error, self._settings, now, alert.id) for entry in entries]
        if failed[0].status == "dead":
            log.error("alert given up", **about, cause=failed[0].last_error)
        else:
            log.warning("alert will be tried again", **about, cause=failed[0].last_error)
        return failed

    async def _try(self, alert: Alert, members: Sequence[Alert]) -> DeliveryError | None:
        try:
            message = await self._render(alert, members)
            await self._sender.send(alert.target, message, SEND_SECONDS)
        except Exception as error:
            return as_delivery_error(error)
        return None

    async def _render(self, alert: Alert, members: Sequence[Alert]) -> Message:
        if not members and alert.event.kind != ROUND:
            texts, screenshots = await self._texts(alert), await self._screenshots(alert)
            return await asyncio.to_thread(render, alert, *texts, screenshots)
        minor = await self._count_minor(members) if members and self._count_minor else None
        return await render_digest(
            alert, members or [alert], self._texts, self._settings.dashboard_url, minor
        )

    async def _screenshots(self, alert: Alert) -> tuple[bytes, bytes] | None:
        old, new = (
            side.screenshot_hash if side else None for side in (alert.event.previous, alert.event.current)
        )
        if old == new:
            return None
        before, after = [await load_bytes(self._blobs, alert.task.key, name) for name in (old, new)]
        return (before, after) if before and after else None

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
    cause = without_secrets(str(error), entry.alert.target, settings)
    entry = replace(entry, attempts=attempts, claimed=False, last_error=cause)
    if error.retry == Retry.INVALID or (error.retry == Retry.TRANSIENT and attempts >= settings.max_attempts):
        return replace(entry, status="dead", due_at=now)
    return replace(entry, due_at=now + retry_delay(settings.retry_delay, attempts, error.retry_after, seed))


MAX_CHANGES = 50
"""A digest shows every change, so further ones go into another. Most health alerts are only counted."""
MAX_MEMBERS = 5000


async def digest_members(outbox: Outbox, first: OutboxEntry, now: int) -> list[OutboxEntry]:
    """Load the entries that go out together with `first`."""
    members = [
        entry
        for entry in await outbox.bundled(first.alert.target.key, now + GATHER, MAX_MEMBERS)
        if _delivery_options(entry.alert) == _delivery_options(first.alert)
        and (entry.due_at <= now or not entry.claimed)
    ]
    members.sort(key=lambda entry: (entry.alert.event.at, entry.alert.position, entry.alert.id))
    changes = [entry for entry in members if entry.alert.event.current]
    return changes[:MAX_CHANGES] + [entry for entry in members if not entry.alert.event.current]


def digest_alert(members: Sequence[Alert]) -> Alert:
    """Build the alert that stands for a digest. The same members give it the same id on every retry."""
    first, changes = members[0], sum(member.event.current is not None for member in members)
    counts = ((changes, "change{s}"), (len(members) - changes, "alert{s} about failing tasks"))
    reason = " and ".join(f"{count} {noun.format(s='s' * (count > 1))}" for count, noun in counts if count)
    return Alert(
        id=f"digest-{fingerprint(sorted(member.id for member in members))}",
        task=TaskLabel(key=first.task.key, alias="Pagebell", url="", zone=first.task.zone),
        check_id="",
        sequence=0,
        event=Event(type="digest", at=max(member.event.at for member in members), reason=reason),
        target=first.target,
        thread=f"digest-{first.target.key}",
        position=0,
        trusted=first.trusted,
    )


def _delivery_options(alert: Alert) -> object:
    """Return what must be equal within a digest: tasks may differ in secrets, templates or rights."""
    return alert.target.secret, alert.target.headers, alert.target.template, alert.trusted
