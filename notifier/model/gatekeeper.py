"""Apply the model's stored answers to the alerts that wait for them. It never asks the model itself."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from notifier.rendering.contents import ROUND
from pagebell_core.alerting.gates import is_kept_quiet, settled, without_debounce
from pagebell_core.clock import SECOND
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.alert import Alert, Event, OutboxEntry
from pagebell_core.records.model import Consultation, Gate, ModelQuestion, ModelReport
from pagebell_core.records.round_report import RoundReport, in_words
from pagebell_core.store.blob_loading import blob_of, load_text
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.ports import Store

SHORTEST_WAIT = SECOND // 10
LONGEST_WAIT = 2 * SECOND
_DAMAGED = ModelReport(error="its stored answer cannot be read", unjudged=True)

Consultations = dict[str, Consultation | None]
"""The model's part of each row, by the id of its question. It is None for a row that is gone."""


async def pass_gates(store: Store, entries: Sequence[OutboxEntry], now: int) -> list[OutboxEntry]:
    """Return the entries that may be sent, and those that still have gates because an answer is missing.

    An alert that the model keeps quiet is discarded in the outbox, with the reason.
    """
    gated = [entry for entry in entries if entry.alert.event.gates]
    if not gated:
        return list(entries)
    names = {gate.question_id for entry in gated for gate in entry.alert.event.gates}
    queued = (await store.questions.load(names)).keys()
    found: Consultations = {}
    decided = []
    for entry in gated:
        gates = [gate for gate in entry.alert.event.gates if gate.task_key]
        try:
            if queued.isdisjoint(gate.question_id for gate in gates) and await _load(store, gates, found):
                decided.append(await _decided(store, entry, found, now))
        except UnavailableError:
            raise
        except Exception:  # One damaged row or report must not hold up the outbox.
            log.error("the model's answer cannot be applied", alert=entry.alert.id, exc_info=True)
            event = replace(entry.alert.event, gates=(), model=_DAMAGED)
            decided.append(replace(entry, alert=replace(entry.alert, event=event)))
    saved = await store.outbox.readdress(decided) if decided else {}
    await _end_debounces(store, [each.alert for each in saved.values() if each.status == "discarded"], now)
    lost = {entry.alert.id for entry in decided} - saved.keys()
    current = (saved.get(entry.alert.id, entry) for entry in entries if entry.alert.id not in lost)
    return [entry for entry in current if entry.status == "waiting"]


def postponed(entry: OutboxEntry, now: int) -> OutboxEntry:
    """Have the entry looked at again soon, and less often the longer it has waited."""
    wait = min(max((now - entry.alert.event.at) // 10, SHORTEST_WAIT), LONGEST_WAIT)
    return replace(entry, due_at=now + wait)


async def _end_debounces(store: Store, quiet: Sequence[Alert], now: int) -> None:
    """A debounce runs from the last alert of its thread, so it ends if that one was kept quiet."""
    states = await store.states.load({alert.task.key for alert in quiet}) if quiet else {}
    for alert in quiet:
        state = states.get(alert.task.key)
        if (
            state
            and alert.target.key in state.debounce_until
            and not await store.outbox.heads([alert.thread])
        ):
            await change_states(store, [state.key], partial(without_debounce, quiet=alert, now=now), False)


async def _load(store: Store, gates: Sequence[Gate], found: Consultations) -> bool:
    """Add the gates' rows to `found`, and return whether all of them have been answered."""
    for gate in gates:
        if gate.question_id in found:
            continue
        if (row := await store.history.at(gate.task_key, gate.begin_time)) is None:
            # Alerts leave a state before its rows do, and the process that moved them may have died.
            await copy_out(store, list((await store.states.load([gate.task_key])).values()))
            row = await store.history.at(gate.task_key, gate.begin_time)
        found[gate.question_id] = row.model if row else None
        if row and row.model and row.model.is_pending:  # An archive holds the rows, but not the queue.
            await store.questions.save([ModelQuestion.of(gate.task_key, gate.begin_time)])
    return not any((each := found[gate.question_id]) and each.is_pending for gate in gates)


async def _decided(store: Store, entry: OutboxEntry, found: Consultations, now: int) -> OutboxEntry:
    alert = entry.alert
    if alert.event.kind == ROUND:
        event = await _settled_round(store, alert, found, now)
        cause = None if event else "the model finds none of the pages' changes about the rule"
    else:
        event = settled(alert.event, found)
        cause = event.model.sentence if event.model and is_kept_quiet(alert.event.gates, found) else None
    entry = replace(entry, alert=replace(alert, event=event or replace(alert.event, gates=())))
    if cause:
        return replace(entry, status="discarded", claimed=False, due_at=now, last_error=cause)
    return replace(entry, due_at=alert.digest_at or 0)


async def _settled_round(store: Store, alert: Alert, found: Consultations, now: int) -> Event | None:
    """Store the round's report without the pages that are kept quiet. Return None if it has no others."""
    event, key = replace(alert.event, gates=()), alert.task.key
    if not (event.current and (text := await load_text(store.blobs, key, event.current.text_hash))):
        return event
    report = RoundReport.from_json(text)
    counts, entries = Counter(report.counts), []
    for each in report.entries:
        if is_kept_quiet(each.event.gates, found):
            counts[each.event.type] -= each.pages
        else:
            entries.append(replace(each, event=settled(each.event, found)))
    if not +counts:
        return None
    blob = blob_of(key, replace(report, entries=tuple(entries), counts=dict(+counts)).to_json().encode())
    await store.blobs.put([blob], now)
    return replace(event, reason=in_words(counts), current=replace(event.current, text_hash=blob.hash))
