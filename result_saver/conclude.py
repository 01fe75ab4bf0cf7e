"""End a task's pending check with its result, or plan another round, without I/O or a clock."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pagebell_content.hashing import sha256
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.gates import with_gates, with_question
from pagebell_core.alerting.health import warn_early
from pagebell_core.alerting.holds import TextChange
from pagebell_core.alerting.readers import is_for_a_program
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError, Retry
from pagebell_core.records.alert import HeldAlert, TextVersion
from pagebell_core.records.check import DEFERRED, Failure, PendingCheck, Result, Success
from pagebell_core.records.decision_state import Baseline, DecisionState
from pagebell_core.records.history import HistoryRow, clip
from pagebell_core.records.reasons import Clause, stored_codes
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.backoff import retry_delay
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.ports import Blob
from pagebell_core.task.model import WatchTask
from result_saver.decide import Decision, Evidence
from result_saver.engines import needs_second_opinion

MAX_SYSTEM_FAULTS = 10
"""After this many faults of Pagebell's own in one check, the page itself is the likely cause."""


def answered_check(state: TaskState, result: Result) -> PendingCheck | None:
    """Return the pending check that the result answers; None for a repeated, late or replaced result."""
    pending, ticket = state.pending, result.ticket
    if pending is None or (pending.id, pending.sequence) != (ticket.check_id, ticket.sequence):
        return None
    # An earlier try's text will do, unless it may be the very one that this round is to confirm.
    is_usable = isinstance(result.outcome, Success) and not pending.deferrals
    return pending if ticket.attempt == pending.attempt or is_usable else None


def why_superseded(
    task: WatchTask | InvalidInputError | None, state: TaskState, pending: PendingCheck
) -> str | None:
    if task is None:
        return "the task is deleted"
    if isinstance(task, InvalidInputError):
        return "the task is invalid"
    if (task.site is None) != (state.site is None):
        return "the task was edited before this check finished"
    return pending.why_outdated(task)


def supersede(state: TaskState, pending: PendingCheck, result: Result, reason: str, now: int) -> TaskState:
    failure = replace(result.outcome, screenshot=None) if isinstance(result.outcome, Failure) else None
    decision = Decision("superseded", (Clause("superseded", reason),), state.decision_state, failure=failure)
    return state.discard_result(_row(state, pending, pending.definition, result, decision, now))


def retry(
    state: TaskState, pending: PendingCheck, task: WatchTask, failure: Failure, first_delay: int, now: int
) -> TaskState | None:
    """Plan another try, or return None if the failure is final."""
    system_faults = pending.system_faults + (failure.retry == Retry.SYSTEM)
    counted = pending.attempt - pending.deferrals - system_faults
    if (
        pending.manual
        or failure.retry == Retry.INVALID
        or counted >= task.max_attempts
        or system_faults > MAX_SYSTEM_FAULTS
    ):
        return None
    ready_at = now + retry_delay(first_delay, counted, failure.retry_after, pending.id)
    if not task.schedule.covers(ready_at) or (state.next_time is not None and ready_at >= state.next_time):
        return None
    if state.page and ready_at >= state.page.visit.retry_until:
        return None
    return state.retry(replace(pending, system_faults=system_faults), ready_at)


def defer(state: TaskState, pending: PendingCheck, result: Result, now: int) -> TaskState | None:
    """Plan the check again if the result does not count as a try; otherwise return None."""
    outcome = result.outcome
    if isinstance(outcome, Failure) and outcome.kind == DEFERRED:
        return state.retry(
            replace(pending, deferrals=pending.deferrals + 1), now + (outcome.retry_after or 0)
        )
    if needs_second_opinion(state.decision_state, outcome):
        doubted = state.remember(replace(state.decision_state, engine=None))
        return doubted.retry(replace(pending, deferrals=pending.deferrals + 1), now)
    return None


def confirm(
    state: TaskState, pending: PendingCheck, task: WatchTask, decision: Decision, now: int
) -> TaskState | None:
    """Plan a second fetch, which decides, if the task wants changes confirmed; otherwise return None."""
    if not task.confirm or decision.verdict != "changed" or pending.confirming:
        return None
    if decision.minor and not decision.events:
        return None
    second = replace(pending, deferrals=pending.deferrals + 1, confirming=True)
    return state.retry(second, now if pending.manual else now + task.confirm)


def conclude(
    state: TaskState,
    pending: PendingCheck,
    task: WatchTask,
    result: Result,
    decision: Decision,
    evidence: Evidence | None,
    audience: Audience,
    now: int,
    in_round: bool = False,
) -> TaskState:
    """End the check. A page `in_round` alerts only programs, and its site tells people and warns."""
    if not in_round:
        decision = with_early_warning(pending, task, decision, now)
    decision = awaiting_the_model(pending, task, decision)
    row = _row(state, pending, task.fingerprint, result, decision, now)
    if evidence and isinstance(result.outcome, Success) and decision.failure is None:
        row = _with_text(row, state, result.outcome, evidence)
    screenshot_hash = evidence.screenshot_hash if evidence else None
    current = TextVersion(text_hash=row.text_hash or "", finish_time=now, screenshot_hash=screenshot_hash)
    change = (
        TextChange(decision.previous, current, decision.outline, row.is_quiet) if decision.previous else None
    )
    only = is_for_a_program if in_round else None
    addressed = audience.address(
        state.remember(decision.decision_state), task, pending, decision.events, change, only
    )
    clauses = _delivery_clauses(pending, task, decision, state, addressed)
    if delivery := [each for each in clauses if not (in_round and each.code == "no_target")]:
        row = row.with_clauses(row.clauses + delivery)
    row = with_question(row, decision.events, task.model_summary)
    # Scheduled times that passed while this check waited in a queue are covered by it.
    if state.next_time is not None and state.next_time <= result.started_at:
        addressed = addressed.reschedule(task.schedule.next_after(result.started_at))
    remembered = decision.decision_state
    return addressed.finish(
        row, _without_cancelled(remembered, state.held, current) if change else remembered
    )


def awaiting_the_model(pending: PendingCheck, task: WatchTask, decision: Decision) -> Decision:
    events = with_gates(decision.events, task.key, pending.scheduled_at, task.model_summary)
    return replace(decision, events=events)


def with_early_warning(pending: PendingCheck, task: WatchTask, decision: Decision, now: int) -> Decision:
    failure, remembered = decision.failure, decision.decision_state
    if failure is None or task.paused:
        return decision
    # A check on request has no retries, and whoever adds a task sees its first failure.
    may_pass = failure.retry != Retry.INVALID or remembered.baseline is None
    if pending.manual and may_pass and remembered.failures == 1:
        return decision
    remembered, events = warn_early(remembered, failure, task.schedule, now)
    return replace(decision, decision_state=remembered, events=decision.events + events)


def _without_cancelled(
    decision_state: DecisionState, held: Sequence[HeldAlert], current: TextVersion
) -> DecisionState:
    """Forget the numbers of held alerts that a reverted change cancels, so that moves count afresh."""
    events = [each.alert.event for each in held]
    undone = {
        route
        for e in events
        if e.previous and e.previous.content == current.content
        for route in e.routes or ()
    }
    return replace(
        decision_state,
        numbers={k: v for k, v in decision_state.numbers.items() if k.partition("/")[0] not in undone},
    )


def _delivery_clauses(
    pending: PendingCheck, task: WatchTask, decision: Decision, before: TaskState, after: TaskState
) -> Iterator[Clause]:
    """Say whether the change was confirmed, and why its alert was held or not sent."""
    if pending.confirming and decision.verdict == "changed":
        yield Clause("confirmed", "a second fetch confirmed it")
    elif pending.confirming and decision.verdict == "unchanged":
        yield Clause("not_confirmed", "only the first of two fetches differed")
    held = [each.release_at for each in after.held if each.alert.check_id == pending.id]
    sent = any(alert.check_id == pending.id for alert in after.alerts)
    if held:
        yield Clause("held", f"held until {to_iso(min(held))}")
    elif len(after.held) < len(before.held) and len(after.alerts) == len(before.alerts):
        yield Clause("reverted", "no alert, because the page went back before the held change was sent")
    elif not sent and not task.notify and any(event.current for event in decision.events):
        yield Clause("no_target", "no alert, because no target is set")


def blobs_for(
    task: WatchTask,
    result: Result,
    decision: Decision,
    evidence: Evidence | None,
    baseline: Baseline | None = None,
) -> list[Blob]:
    """Return the blobs that the commit refers to, which must be stored before it. They follow `baseline`."""
    success = result.outcome
    if decision.failure and decision.failure.screenshot:
        return [blob_of(task.key, decision.failure.screenshot)]
    if evidence is None or decision.failure or not isinstance(success, Success):
        return []
    blobs = [blob_of(task.key, task.definition.pack())]
    if success.text is not None:
        blobs.append(
            Blob(task.key, success.text_hash, success.text, baseline.text_hash if baseline else None)
        )
    if success.page is not None and evidence.page_hash is not None:
        blobs.append(
            Blob(task.key, evidence.page_hash, success.page, baseline.page_hash if baseline else None)
        )
    if success.screenshot and evidence.screenshot_hash == sha256(success.screenshot):
        blobs.append(blob_of(task.key, success.screenshot))
    if decision.lines_seen:
        blobs.append(blob_of(task.key, decision.lines_seen.encode()))
    if decision.previous is not None:
        blobs.append(blob_of(task.key, evidence.before.encode()))
    return blobs


def _row(
    state: TaskState, pending: PendingCheck, definition: str, result: Result, decision: Decision, now: int
) -> HistoryRow:
    failure = decision.failure
    judged = isinstance(result.outcome, Success) and decision.verdict not in ("failed", "superseded")
    return HistoryRow(
        id=pending.id,
        task_key=state.key,
        sequence=pending.sequence,
        begin_time=pending.scheduled_at,
        finish_time=now,
        status="success" if failure is None else "timeout" if failure.kind == "timeout" else "error",
        verdict=decision.verdict,
        reason=decision.reason,
        codes=stored_codes(decision.clauses),
        pptr_id=result.worker,
        engine=result.engine,
        err=failure.message if failure else None,
        error_kind=failure.kind if failure else None,
        attempts=pending.attempt - pending.deferrals,
        lag=max(now - result.duration - pending.ready_at, 0),
        screenshot_hash=sha256(failure.screenshot) if failure and failure.screenshot else None,
        duration=result.duration,
        text_hash=result.outcome.text_hash if judged and isinstance(result.outcome, Success) else None,
        previous_hash=decision.previous.text_hash if decision.previous else None,
        definition=definition,
        engine_switched=decision.engine_switched,
        follows_failure=decision.verdict == "baseline" and state.decision_state.failures > 0,
        minor=decision.minor,
        outline=decision.outline,
    )


def _with_text(row: HistoryRow, state: TaskState, success: Success, evidence: Evidence) -> HistoryRow:
    is_repair = row.verdict == "baseline" and evidence.rules.before_repair is not None
    row = replace(row, page_hash=evidence.page_hash, follows_failure=row.follows_failure or is_repair)
    if evidence.page_hash is None:
        too_large = Clause("page_too_large", "the page was too large to keep")
        row = replace(row, page_too_large=True).with_clauses([*row.clauses, too_large])
    baseline = state.decision_state.baseline
    if screenshot_comparison := evidence.screenshot_comparison:
        before = baseline.screenshot_hash if baseline and row.verdict == "changed" else None
        row = replace(
            row,
            screenshot_hash=screenshot_comparison.screenshot_hash,
            previous_screenshot_hash=before,
            visual_change=screenshot_comparison.change,
        )
    if row.verdict == "unchanged" and baseline and baseline.text_hash == success.text_hash:
        return row
    text = clip(evidence.text)
    outer_html = success.outer_html and clip(success.outer_html)
    return replace(row, text_content=text, truncated=len(text) < len(evidence.text), outer_html=outer_html)
