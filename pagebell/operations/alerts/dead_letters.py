"""List, retry and discard dead letters: the alerts and messages that ran out of tries or cannot be read."""

import base64
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.ownership import load_visible
from pagebell_core.alerting.channels import labelled, reference_of
from pagebell_core.alerting.corrections import TARGET_REMOVED, OutdatedAlert, find_corrections, move_to
from pagebell_core.alerting.readdressing import move_alerts
from pagebell_core.alerting.target_statuses import probe_now, status_id_of
from pagebell_core.bus.port import Bus, BusMessage
from pagebell_core.bus.topics import DEAD, topic_of_queue
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import id_text
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.check import TicketEnvelope
from pagebell_core.records.dead_letter import DeadLetter
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.target import Target

KINDS = ("alert", "check", "result", "message")
_EVENT_WORDS = {
    "page.changed": "the page changed: ",
    "site.changed": "the site changed: ",
    "task.failing": "the task is failing: ",
}
"""What leads an event's reason. The reasons of the other events say what happened by themselves."""
_BATCH = 100
_SHOWN_BYTES = 4096
_CURSOR = re.compile(r"(?:(?P<rank>[0-9]{1,15})~)?(?P<id>[\w-]{0,200})", re.ASCII)


class DeadLetterView(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    task_key: str | None
    origin: str
    """The queue, or for an alert its target."""
    reason: str
    attempts: int
    at: int
    stored: OutboxEntry | DeadLetter
    correction: OutdatedAlert | None = None

    @property
    def new_targets(self) -> list[str] | None:
        """Where a retry goes if the task has lost this alert's target, which may be nowhere; else None."""
        if self.correction is None or not self.correction.is_removed:
            return None
        return [each.label for each in self.correction.replacements]

    @property
    def task_name(self) -> str | None:
        """The name that an alert gives its task, which may have been removed since."""
        label = self.stored.alert.task if isinstance(self.stored, OutboxEntry) else None
        return (label.alias or label.title or label.url) if label else None

    @property
    def about(self) -> str:
        """What the alert would have told, or which check the message belongs to."""
        if isinstance(self.stored, OutboxEntry):
            event = self.stored.alert.event
            return f"{_EVENT_WORDS.get(event.type, '')}{event.reason}"
        body = self.stored.rejection.body
        try:
            check = f"check {TicketEnvelope.unpack(body).ticket.sequence}"
        except InvalidInputError:
            return f"a message of {counted(len(body), 'byte')} that names no check"
        return f"the result of {check}" if self.kind == "result" else check

    @property
    def cursor(self) -> str:
        """The position in the list: alerts come first, by id, and then messages, by time."""
        return self.id if isinstance(self.stored, OutboxEntry) else f"{self.at}~{self.id}"

    def public(self) -> dict[str, Any]:
        is_alert = isinstance(self.stored, OutboxEntry)
        return {
            "id": self.id,
            "kind": self.kind,
            "taskId": self.task_key and id_text(self.task_key),
            "taskName": self.task_name,
            "about": self.about,
            "queue": None if is_alert else self.origin,
            "target": self.origin if is_alert else None,
            "newTargets": self.new_targets,
            "reason": self.reason,
            "attempts": self.attempts,
            "time": to_iso(self.at),
            "payload": self._payload(),
        }

    def _payload(self) -> dict[str, Any]:
        if isinstance(self.stored, OutboxEntry):
            return self.stored.alert.event.to_fields()
        body = self.stored.rejection.body
        # A check holds its task's headers and passwords.
        shown = None if self.task_key else base64.b64encode(body[:_SHOWN_BYTES]).decode()
        return {"bytes": len(body), "startBase64": shown}


class DeadLetterFilter(Struct, frozen=True, kw_only=True):
    ids: Sequence[str] = ()
    """Whole ids, or their starts."""
    kind: str | None = None
    task_key: str | None = None
    containing: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise InvalidInputError(f"the kind {self.kind!r} is not accepted; use {', '.join(KINDS)}", "kind")

    def matches(self, letter: DeadLetterView) -> bool:
        return (
            (not self.ids or letter.id.startswith(tuple(self.ids)))
            and self.kind in (None, letter.kind)
            and self.task_key in (None, letter.task_key)
            and (self.containing or "").casefold() in f"{letter.origin} {letter.reason}".casefold()
        )


async def find_letters(context: Context, selection: DeadLetterFilter) -> list[DeadLetterView]:
    """Return the matches, oldest first. Raises InvalidInputError for an id that names none, or several."""
    found = [letter async for letter in stream_letters(context) if selection.matches(letter)]
    for start in selection.ids:
        if (count := sum(letter.id.startswith(start) for letter in found)) != 1:
            problem = "is the start of several dead letters' ids" if count else "names no dead letter"
            raise InvalidInputError(f"{start!r} {problem}; `pagebell dead-letters list` shows them")
    return await _corrected(context, sorted(found, key=lambda letter: (letter.at, letter.id)))


async def page_letters(
    context: Context, selection: DeadLetterFilter, limit: int, cursor: str | None = None
) -> tuple[list[DeadLetterView], str | None]:
    """Return up to `limit` dead letters, and the cursor of the next page if there is one."""
    found: list[DeadLetterView] = []
    async with aclosing(stream_letters(context, cursor)) as letters:
        async for letter in letters:
            if selection.matches(letter):
                if len(found) == limit:
                    return await _corrected(context, found), found[-1].cursor
                found.append(letter)
    return await _corrected(context, found), None


async def load_letter(context: Context, letter_id: str) -> DeadLetterView:
    """Return the actor's dead letter with exactly this id. Raises NotFoundError."""
    entries = (await context.store.outbox.load([letter_id])).values()
    found = [_of_alert(entry) for entry in entries if entry.status == "dead"]
    found += map(_of_message, (await context.store.dead_letters.load([letter_id])).values())
    for letter in await _corrected(context, await _visible(context, found)):
        return letter
    raise NotFoundError(f"no dead letter has the id {letter_id!r}; it may have been retried or discarded")


async def stream_letters(context: Context, cursor: str | None = None) -> AsyncGenerator[DeadLetterView, None]:
    """Yield the actor's dead letters after the cursor."""
    if (place := _CURSOR.fullmatch(cursor or "")) is None:
        raise InvalidInputError("the cursor is not one that this list gave out", "cursor")
    after = place["id"]
    while not place["rank"] and (entries := await context.store.outbox.find("dead", 5 * _BATCH, after)):
        after = entries[-1].alert.id
        for letter in await _visible(context, [_of_alert(entry) for entry in entries]):
            yield letter
    seen = (int(place["rank"]), place["id"]) if place["rank"] else (0, "")
    async with aclosing(context.store.dead_letters.stream(_BATCH, seen[0])) as batches:
        async for batch in batches:
            fresh = [_of_message(each) for each in batch if (each.at, each.id) > seen]
            for letter in await _visible(context, fresh):
                yield letter


async def _visible(context: Context, letters: list[DeadLetterView]) -> list[DeadLetterView]:
    """Keep what the actor may see. Only admins see a dead letter whose task is unknown or deleted."""
    if context.actor.is_admin:
        return letters
    own = await load_visible(context, {letter.task_key for letter in letters if letter.task_key})
    return [letter for letter in letters if letter.task_key in own]


async def _corrected(context: Context, letters: list[DeadLetterView]) -> list[DeadLetterView]:
    keys = {letter.stored.alert.task.key for letter in letters if isinstance(letter.stored, OutboxEntry)}
    corrections = await find_corrections(context.store, context.settings, keys, context.clock())
    return [replace(letter, correction=corrections.get(letter.id)) for letter in letters]


def _of_alert(entry: OutboxEntry) -> DeadLetterView:
    return DeadLetterView(
        id=entry.alert.id,
        kind="alert",
        task_key=entry.alert.task.key,
        origin=labelled(entry.alert.target.label, entry.alert.channel),
        reason=entry.last_error or "",
        attempts=entry.attempts,
        at=entry.due_at,
        stored=entry,
    )


def _of_message(letter: DeadLetter) -> DeadLetterView:
    return DeadLetterView(
        id=letter.id,
        kind=letter.kind,
        task_key=letter.task_key,
        origin=letter.rejection.queue,
        reason=letter.rejection.reason,
        attempts=letter.rejection.deliveries,
        at=letter.at,
        stored=letter,
    )


_SETTLE_BATCH = 500


async def retry_letter(context: Context, bus: Bus, letter: DeadLetterView, to: str | None = None) -> None:
    """Send the dead letter back where it came from. Raises InvalidInputError if that cannot be done.

    An alert whose target was corrected goes to the new one, or to the target of its task that `to` names.
    """
    store, stored = context.store, letter.stored
    if isinstance(stored, OutboxEntry):
        if (targets := _destinations(stored, letter.correction, to)) and letter.correction:
            await move_alerts(store.outbox, [move_to(letter.correction.entry, targets)], context.clock())
        else:
            await _requeue(context, [stored])
    elif stored.task_key is not None and await store.tasks.load([stored.task_key]):
        # Its check has been closed as failed, and an old result must never replace a newer baseline.
        await change_states(store, [stored.task_key], TaskState.request_check)
        await store.dead_letters.delete([stored.id])
    else:
        topic, priority = topic_of_queue(stored.rejection.queue)
        if stored.truncated or topic == DEAD or not context.settings.broker:
            raise InvalidInputError(f"{letter.id} has no queue to go back to; discard it")
        # Deleted first, or a message that dies again at once would be taken for this letter.
        await store.dead_letters.delete([stored.id])
        try:
            await bus.publish([BusMessage(topic, stored.rejection.body, priority)])
        except BaseException:
            await store.dead_letters.save([replace(stored, version=0)])
            raise


def _destinations(entry: OutboxEntry, correction: OutdatedAlert | None, to: str | None) -> Sequence[Target]:
    """Return the targets that a retry moves the alert to, or none if it stays with its own."""
    choices = correction.choices if correction else ()
    if to and (named := [each for each in choices if _is_named(each, to)]):
        return named
    if to and _is_named(entry.alert.target, to):
        return ()
    if to is None and (correction is None or correction.replacements):
        return correction.replacements if correction else ()
    labels = " or ".join(each.label for each in (*choices, entry.alert.target))
    cause = "it cannot go to that target" if to else TARGET_REMOVED
    raise InvalidInputError(f"{entry.alert.id}: {cause}; discard it, or choose to send it to {labels}", "to")


def _is_named(target: Target, text: str) -> bool:
    channel = reference_of(target)
    spellings = (target.key, target.url, target.label, channel and channel.options.url)
    return text in spellings or f"mailto:{text}" in spellings


async def discard_letter(context: Context, letter: DeadLetterView) -> None:
    if isinstance(letter.stored, OutboxEntry):
        await context.store.outbox.save([_discarded(letter.stored, context.clock())])
    else:
        await context.store.dead_letters.delete([letter.id])


async def settle_all(context: Context, bus: Bus, retry: bool, until: int) -> tuple[int, int]:
    """Retry or discard the letters that died up to this time. Returns how many went, and how many cannot."""
    done = left = 0
    cursor: str | None = ""
    while cursor is not None:
        page, cursor = await page_letters(context, DeadLetterFilter(), _SETTLE_BATCH, cursor)
        letters = [letter for letter in page if letter.at <= until]
        # Alerts that go back to their own target are written together.
        plain = {each.id: each.stored for each in letters if not (retry and each.correction)}
        entries = [stored for stored in plain.values() if isinstance(stored, OutboxEntry)]
        if retry:
            done += await _requeue(context, entries)
        else:
            done += len(
                await context.store.outbox.save([_discarded(each, context.clock()) for each in entries])
            )
        for letter in (each for each in letters if not isinstance(plain.get(each.id), OutboxEntry)):
            try:
                await (retry_letter(context, bus, letter) if retry else discard_letter(context, letter))
                done += 1
            except InvalidInputError:
                left += 1
    return done, left


async def _requeue(context: Context, entries: Sequence[OutboxEntry]) -> int:
    """Make the alerts due, and have their targets tried at once even if paused. Returns how many."""
    store = context.store
    saved = await store.outbox.save(
        [replace(each, status="waiting", attempts=0, due_at=0, last_error=None) for each in entries]
    )
    statuses = await store.targets.load({status_id_of(each.alert) for each in entries})
    await probe_now(store, statuses.values(), context.clock())
    return len(saved)


def _discarded(entry: OutboxEntry, now: int) -> OutboxEntry:
    return replace(entry, status="discarded", due_at=now)
