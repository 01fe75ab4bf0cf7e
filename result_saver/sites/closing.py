"""End a round with the site's row and its alerts, in one transition. It does no I/O."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.discovery.scope import SiteScope
from pagebell_content.extract import EXTRACTOR
from pagebell_content.hashing import sha256
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.health import note_failure, note_success
from pagebell_core.alerting.readers import is_for_a_program
from pagebell_core.clock import to_iso
from pagebell_core.records.alert import Event, TextVersion
from pagebell_core.records.check import Failure
from pagebell_core.records.decision_state import Baseline
from pagebell_core.records.history import HistoryRow, Verdict, clip
from pagebell_core.records.model import ALWAYS
from pagebell_core.records.reasons import Clause, ReasonCode
from pagebell_core.records.round_report import RoundReport, in_words, pages
from pagebell_core.records.site_state import Round, SiteState, limit_notice
from pagebell_core.records.state import TaskState
from pagebell_core.task.model import WatchTask
from result_saver.conclude import with_early_warning
from result_saver.decide import Decision
from result_saver.sites.report import RoundTotals

SOURCE = "site"
"""The source of a site's baseline, which is the list of its pages."""


class RoundResult(Struct, frozen=True, kw_only=True):
    scope: SiteScope
    totals: RoundTotals
    limit_reached: bool
    shared_edits: str
    reports: Mapping[str, RoundReport]
    """The report for each route that has anything to tell."""


def close_round(
    state: TaskState, task: WatchTask, result: RoundResult, audience: Audience, now: int
) -> TaskState:
    site, round_ = state.site, state.round
    assert site
    assert round_
    if result.totals.read:
        decision = _succeeded(state, task, site, round_, result, now)
        site = _learnt(site, round_, result)
    else:
        decision = with_early_warning(round_.check, task, _failed(state, round_, result.totals, now), now)
    before = state
    state = replace(state.remember(decision.decision_state), site=replace(site, round=None))
    state = audience.address(state, task, round_.check, decision.events)
    if decision.failure is None:
        events = [_report_event(route, report, now) for route, report in result.reports.items()]
        state = audience.address(
            state, task, round_.check, events, only=lambda each: not is_for_a_program(each)
        )
    held = [each.release_at for each in state.held if each.alert.check_id == round_.check.id]
    clauses = [*decision.clauses, *([Clause("held", f"held until {to_iso(min(held))}")] if held else [])]
    row = _row(before, round_, decision, result.totals, now).with_clauses(clauses)
    # Scheduled times that passed during the round lead to one more round, which is not late.
    return state.reschedule(state.next_time and max(state.next_time, now)).finish(
        row, decision.decision_state
    )


def _failed(state: TaskState, round_: Round, totals: RoundTotals, now: int) -> Decision:
    message = "no page was found at or below the address; check it, and include and exclude"
    if totals.failing:
        message = f"none of its {pages(totals.failing)} could be read, such as {totals.first_failure}"
    failure = Failure(kind="no_pages", message="; ".join(filter(None, [message, round_.note])))
    remembered, events = note_failure(state.decision_state, failure, now)
    return Decision("failed", (Clause("failed", failure.message),), remembered, events, failure)


def _succeeded(
    state: TaskState, task: WatchTask, site: SiteState, round_: Round, result: RoundResult, now: int
) -> Decision:
    remembered, events = note_success(state.decision_state, now)
    old, totals = remembered.baseline, result.totals
    baseline = Baseline(
        text_hash=sha256(totals.text.encode()),
        page_hash=None,
        source=SOURCE,
        definition=task.fingerprint,
        extractor=EXTRACTOR,
        engine=None,
        seen_at=now,
        length=len(totals.text),
        title=totals.title or (old.title if old else ""),
    )
    verdict: Verdict
    code: ReasonCode
    previous = None
    if old is None or not site.alerts_about(result.scope):
        verdict, code, text = "baseline", "first_text", f"the first round found {pages(totals.watched)}"
    elif totals.changes:
        verdict, code, text = "changed", "headline", totals.changes
        previous = TextVersion(text_hash=old.text_hash, finish_time=old.seen_at)
    else:
        verdict, code, text = "unchanged", "same_text", f"{pages(totals.watched)}, and none has changed"
    clauses = (Clause(code, text), *(Clause("note", each) for each in _remarks(round_, result)))
    return Decision(verdict, clauses, replace(remembered, baseline=baseline), events, previous=previous)


def _remarks(round_: Round, result: RoundResult) -> Iterator[str]:
    if minor := result.totals.outcomes["minor"]:
        yield f"{pages(minor)} had a minor change"
    if result.totals.failing:
        yield f"{pages(result.totals.failing)} could not be read"
    if result.limit_reached:
        yield limit_notice(result.scope.limit)
    if round_.note:
        yield round_.note


def _learnt(site: SiteState, round_: Round, result: RoundResult) -> SiteState:
    is_first = not site.alerts_about(result.scope)
    return replace(
        site,
        scope=result.scope,
        told=round_.time,
        pages=result.totals.watched,
        failing=result.totals.failing,
        limit_reached=result.limit_reached,
        incomplete=(is_first or site.incomplete) and round_.partial,
        note=round_.note,
        shared_edits=result.shared_edits,
    )


def _report_event(route: str, report: RoundReport, now: int) -> Event:
    return Event(
        type="site.changed",
        at=now,
        reason=in_words(report.counts) or "; ".join(report.notes),
        current=TextVersion(text_hash=sha256(report.to_json().encode()), finish_time=now),
        routes=(route,),
        kind="site",
        # The entries say what each page needs. These gates only name the rows that the alert waits for.
        gates=tuple(replace(gate, needs=ALWAYS) for entry in report.entries for gate in entry.event.gates),
    )


def _row(before: TaskState, round_: Round, decision: Decision, totals: RoundTotals, now: int) -> HistoryRow:
    check, failure = round_.check, decision.failure
    row = HistoryRow(
        id=check.id,
        task_key=before.key,
        sequence=check.sequence,
        begin_time=check.scheduled_at,
        finish_time=now,
        status="error" if failure else "success",
        verdict=decision.verdict,
        reason="",
        err=failure.message if failure else None,
        error_kind=failure.kind if failure else None,
        attempts=check.attempt - check.deferrals,
        duration=now - round_.started_at,
        lag=max(round_.started_at - check.ready_at, 0),
    )
    old, new = before.decision_state.baseline, decision.decision_state.baseline
    if failure or new is None:
        return row
    row = replace(row, text_hash=new.text_hash, definition=new.definition)
    if decision.verdict == "unchanged" and old and old.text_hash == new.text_hash:
        return row
    text = totals.row_text if decision.previous else totals.text
    row = replace(row, text_hash=sha256(text.encode()))
    shown, previous = clip(text), decision.previous.text_hash if decision.previous else None
    return replace(row, text_content=shown, truncated=len(shown) < len(text), previous_hash=previous)
