"""Tie events and rows to the language model's answers, and read those answers. No I/O and no clock."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pagebell_core.records.alert import Alert, Event
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.model import (
    ALWAYS,
    Consultation,
    Gate,
    ModelReport,
    Needs,
    is_met,
    wordings_of,
)
from pagebell_core.records.reasons import Clause
from pagebell_core.records.state import TaskState

MAX_MERGED = 3
"""An alert that stands for several changes tells what the model said of the last few."""
_PENDING = Clause("model", "the model is asked about it")
_GONE = ModelReport(error="the task or its history has been removed")


def with_gates(events: Sequence[Event], task_key: str, begin_time: int, summary: bool) -> tuple[Event, ...]:
    """Point the events' gates at their row. With `summary`, every change of the text gets one."""

    def tied(event: Event) -> Event:
        gates = event.gates or (Gate(),) * (summary and _changes_the_text(event))
        return replace(
            event, gates=tuple(replace(g, task_key=task_key, begin_time=begin_time) for g in gates)
        )

    return tuple(map(tied, events))


def _changes_the_text(event: Event) -> bool:
    if event.previous and event.current:
        return event.previous.text_hash != event.current.text_hash
    return event.type == "page.added"


def needs_of(events: Sequence[Event]) -> Needs:
    """Return what a change must be about for any of its events to alert."""
    news = [event for event in events if event.previous or event.current]
    return tuple(dict.fromkeys(g for e in news for g in (e.gates[0].needs if e.gates else ALWAYS)))


def with_question(row: HistoryRow, events: Sequence[Event], summary: bool) -> HistoryRow:
    """Note in the row what its events wait for, which is all asked in one request."""
    if (event := next((each for each in events if each.gates), None)) is None:
        return row
    needs = needs_of(events)
    asked = Consultation(
        needs=needs,
        about=wordings_of(needs),
        wants_summary=summary and _changes_the_text(event),
        before=event.previous.text_hash if event.previous else None,
        after=event.current.text_hash if event.current else None,
    )
    return replace(row, model=asked).with_clauses([*row.clauses, _PENDING])


def with_report(row: HistoryRow, report: ModelReport) -> HistoryRow:
    """Write the model's report into a row that waits for it. The first report stands."""
    if row.model is None or not row.model.is_pending:
        return row
    model = replace(row.model, report=report)
    dropped = ("model", "held", "no_target") if model.is_quiet else ("model",)
    clauses = [each for each in row.clauses if each.code not in dropped]
    finding = Clause("model", "no alert, because " * model.is_quiet + report.sentence)
    return replace(row, model=model).with_clauses([*clauses, finding])


def with_reason(state: TaskState, row: HistoryRow) -> TaskState:
    """Bring the state's latest verdict up to date, if it is this row's."""
    if state.outcome is None or state.outcome.at != row.finish_time:
        return state
    return replace(state, outcome=replace(state.outcome, reason=row.reason))


def without_debounce(state: TaskState, quiet: Alert, now: int) -> TaskState:
    """End the debounce that an alert started which was then kept quiet. A scheduler retimes what is held."""
    periods = {key: until for key, until in state.debounce_until.items() if key != quiet.target.key}
    held = [
        replace(each, earliest=min(each.earliest, now)) if each.alert.thread == quiet.thread else each
        for each in state.held
    ]
    return replace(state, debounce_until=periods).hold(held).after_edit()


def is_kept_quiet(gates: Sequence[Gate], found: Mapping[str, Consultation | None]) -> bool:
    return bool(gates) and not any(is_met(gate.needs, _report_for(gate, found).denied) for gate in gates)


def settled(event: Event, found: Mapping[str, Consultation | None]) -> Event:
    """Replace the event's gates with what the model said of the changes that send it, or else of all."""
    reports = [(gate, _report_for(gate, found)) for gate in event.gates if gate.task_key]
    told = [report for gate, report in reports if is_met(gate.needs, report.denied)]
    if is_kept_quiet(event.gates, found):
        told = [report for _, report in reports]
    failed = max(told, key=lambda each: (each.unjudged, bool(each.error)), default=ModelReport())
    report = replace(
        failed,
        answers=tuple(answer for each in told[-MAX_MERGED:] for answer in each.answers),
        summary="; ".join(filter(None, (each.summary for each in told[-MAX_MERGED:]))),
    )
    return replace(event, gates=(), model=report if report.sentence else None)


def _report_for(gate: Gate, found: Mapping[str, Consultation | None]) -> ModelReport:
    """Return the part of a row's report that concerns this gate, without other targets' wordings."""
    model, wordings = found.get(gate.question_id), wordings_of(gate.needs)
    report = (model and model.report) or _GONE
    answers = tuple(each for each in report.answers if each.about in wordings)
    unjudged = len(answers) < len(wordings)
    lacks_summary = model is not None and model.wants_summary and not report.summary
    return replace(
        report, answers=answers, unjudged=unjudged, error=report.error * (unjudged or lacks_summary)
    )
