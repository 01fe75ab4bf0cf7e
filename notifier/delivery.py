"""Make one try at sending an alert or a digest, and work out what the outbox should record of it.

A digest combines several alerts to one target. Each stays in the outbox until the digest is sent.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from notifier.planning import AlertBatch
from notifier.provider import Message
from notifier.providers.registry import ProviderRegistry
from notifier.rendering.contents import ROUND
from notifier.rendering.digest import render_digest
from notifier.rendering.message import render, render_payload
from notifier.rendering.payload import MinorCount
from notifier.sender import MessageSender, as_delivery_error, without_secrets
from notifier.target_upkeep import TargetAnswer
from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.target_secrets import secret_names
from pagebell_core.clock import Clock
from pagebell_core.errors import DeliveryError, Retry
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.alert import Alert, Event, OutboxEntry, TaskLabel
from pagebell_core.runtime.backoff import retry_delay
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_bytes, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.chat_addresses import chat_format
from pagebell_core.task.target import WEBHOOK, Target

SEND_SECONDS = 60
MAX_REFUSED_PARTS = 16
"""When a receiver refuses so many parts of a message and accepts none, it is taken to refuse them all."""


class DeliveryOutcome(Struct, frozen=True):
    entries: list[OutboxEntry]
    """The entries that were tried, as they are afterwards."""
    answer: TargetAnswer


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

    async def attempt(self, batch: AlertBatch) -> DeliveryOutcome:
        """Make one try. This never raises: the entries record any failure."""
        return await (self._send_in_turn(batch) if batch.in_turn else self._send_in_parts(batch))

    async def _send_in_parts(self, batch: AlertBatch) -> DeliveryOutcome:
        """Send one message, and halve what is refused, so that no task's text costs the others their alerts.

        While no part is accepted, the cause may be common to all, so the halving has a limit.
        """
        parts, accepted = [batch.entries], None
        settled: list[OutboxEntry] = []
        while True:
            outcomes = [await self._send(part, batch.probe) for part in parts]
            answers = [outcome.answer for outcome in outcomes]
            accepted = accepted or next((answer for answer in answers if answer.error is None), None)
            halves: list[Sequence[OutboxEntry]] = []
            for part, outcome in zip(parts, outcomes, strict=True):
                retry = outcome.answer.retry
                may_be_content = retry == Retry.INVALID or (retry == Retry.TARGET and batch.suspect)
                limit = MAX_REFUSED_PARTS if retry == Retry.INVALID else 2  # A probe must stay small.
                if may_be_content and (accepted or len(parts) < limit) and (split := _halves(part)):
                    halves += split
                else:
                    settled += outcome.entries
            if not (parts := halves):
                return DeliveryOutcome(settled, accepted or answers[-1])

    async def _send_in_turn(self, batch: AlertBatch) -> DeliveryOutcome:
        """Send until one alert is accepted. Those refused just before it were refused for their content."""
        refused: list[OutboxEntry] = []
        for entry in batch.entries:
            outcome = await self._send([entry], probe=False)
            if outcome.answer.error is None:
                now = self._clock()
                refused = [replace(e, status="dead", attempts=e.attempts + 1, due_at=now) for e in refused]
            if outcome.answer.retry == Retry.TRANSIENT:  # This says nothing about the content.
                waiting = replace(entry, claimed=False, due_at=self._clock(), last_error=outcome.answer.error)
                return DeliveryOutcome([*refused, waiting], replace(outcome.answer, retry=Retry.TARGET))
            refused += outcome.entries
            if outcome.answer.retry != Retry.TARGET:
                break
        return DeliveryOutcome(refused, outcome.answer)

    async def _send(self, entries: Sequence[OutboxEntry], probe: bool) -> DeliveryOutcome:
        members = [entry.alert for entry in entries] if len(entries) > 1 or entries[0].bundled else []
        alert = digest_alert(members) if members else entries[0].alert
        about = {"task": id_text(alert.task.key), "alert": alert.id, "target": alert.target.label}
        error, now = await self._try(alert, members), self._clock()
        if error is None:
            log.info("alert sent", **about, type=alert.event.type)
            sent = {"status": "sent", "due_at": now, "claimed": False, "last_error": None}
            done = [replace(entry, attempts=entry.attempts + 1, **sent) for entry in entries]
            return DeliveryOutcome(done, TargetAnswer(entries[0].alert))
        if probe and error.retry == Retry.TRANSIENT:  # Only an answer about the message ends a pause.
            error = DeliveryError(str(error), Retry.TARGET, retry_after_ms=error.retry_after)
        cause = without_secrets(str(error), alert.target, self._settings)
        failed = [after_failure(entry, error, cause, self._settings, now, alert.id) for entry in entries]
        if given_up := any(entry.status == "dead" for entry in failed):
            log.error("alert given up", **about, cause=cause)
        else:
            log.warning("alert will be tried again", **about, cause=cause)
        return DeliveryOutcome(
            failed, TargetAnswer(entries[0].alert, cause, error.retry, error.retry_after, given_up)
        )

    async def _try(self, alert: Alert, members: Sequence[Alert]) -> DeliveryError | None:
        try:
            message = await self._render(alert, members)
            await self._sender.send(alert.target, message, SEND_SECONDS)
        except Exception as error:
            return as_delivery_error(error)
        return None

    async def _render(self, alert: Alert, members: Sequence[Alert]) -> Message:
        if not members and alert.event.kind != ROUND:
            texts = await self._texts(alert)
            if _takes_only_the_payload(alert.target):
                return await asyncio.to_thread(render_payload, alert, *texts)
            return await asyncio.to_thread(render, alert, *texts, await self._screenshots(alert))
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


def _takes_only_the_payload(target: Target) -> bool:
    """Tell a plain webhook from a chat's, which an address that names a secret may turn out to be."""
    is_plain = target.template is None and not chat_format(target.url) and not secret_names(target)
    return target.provider == WEBHOOK and is_plain


def _halves(entries: Sequence[OutboxEntry]) -> list[Sequence[OutboxEntry]]:
    """Halve a message between threads, which keeps each in order. One of a single thread has no halves."""
    threads = list(dict.fromkeys(entry.alert.thread for entry in entries))
    if not (first := set(threads[: len(threads) // 2])):
        return []
    return [[entry for entry in entries if (entry.alert.thread in first) == side] for side in (True, False)]


def after_failure(
    entry: OutboxEntry, error: DeliveryError, cause: str, settings: Settings, now: int, seed: str
) -> OutboxEntry:
    attempts = entry.attempts + (error.retry in (Retry.TRANSIENT, Retry.INVALID))
    entry = replace(entry, attempts=attempts, claimed=False, last_error=cause)
    if error.retry == Retry.INVALID or (error.retry == Retry.TRANSIENT and attempts >= settings.max_attempts):
        return replace(entry, status="dead", due_at=now)
    failures = 0 if error.retry == Retry.TARGET else attempts  # The target's status times its probes.
    return replace(entry, due_at=now + retry_delay(settings.retry_delay, failures, error.retry_after, seed))


_HEALTH_PHRASES = {
    "task.failing": ("task is failing", "tasks are failing"),
    "task.recovered": ("task works again", "tasks work again"),
    "target.failing": ("target is not taking alerts", "targets are not taking alerts"),
    "target.recovered": ("target is no longer failing", "targets are no longer failing"),
}
_CHANGES = ("change", "changes")


def digest_alert(members: Sequence[Alert]) -> Alert:
    """Build the alert that stands for a digest. The same members give it the same id on every retry."""
    first, counts = members[0], Counter(_HEALTH_PHRASES.get(each.event.type, _CHANGES) for each in members)
    phrases = [each for each in (_CHANGES, *_HEALTH_PHRASES.values()) if counts[each]]
    reason = ", ".join(f"{counts[each]:,} {each[counts[each] > 1]}" for each in phrases)
    target = first.target
    if any(member.target.template != target.template for member in members):
        target = target.model_copy(update={"template": None})
    return Alert(
        id=f"digest-{fingerprint(sorted(member.id for member in members))}",
        task=TaskLabel(key=first.task.key, alias="Pagebell", url="", zone=first.task.zone),
        check_id="",
        sequence=0,
        event=Event(type="digest", at=max(member.event.at for member in members), reason=reason),
        target=target,
        thread=f"digest-{first.target.key}",
        position=0,
        trusted=first.trusted,
    )
