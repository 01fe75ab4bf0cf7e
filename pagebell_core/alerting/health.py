"""Raise the events `task.failing` and `task.recovered`."""

from msgspec.structs import replace

from pagebell_core.clock import DAY
from pagebell_core.records.alert import Event
from pagebell_core.records.check import Failure
from pagebell_core.records.decision_state import DecisionState

FAILURES_BEFORE_ALERT = 3
REMINDER_INTERVAL = 7 * DAY

Noted = tuple[DecisionState, tuple[Event, ...]]


def note_failure(decision_state: DecisionState, failure: Failure, now: int) -> Noted:
    decision_state = replace(decision_state, failures=decision_state.failures + 1, repair=failure.repair)
    if decision_state.failures < FAILURES_BEFORE_ALERT:
        return decision_state, ()
    return warn(
        decision_state, failure, f"{decision_state.failures} checks in a row failed: {failure.message}", now
    )


def may_warn(decision_state: DecisionState, now: int) -> bool:
    return decision_state.warned_at is None or now >= decision_state.warned_at + REMINDER_INTERVAL


def warn(decision_state: DecisionState, failure: Failure, reason: str, now: int) -> Noted:
    if not may_warn(decision_state, now):
        return decision_state, ()
    return replace(decision_state, warned_at=now), (
        Event(
            type="task.failing",
            at=now,
            reason=reason,
            error=Failure(kind=failure.kind, message=failure.message, repair=failure.repair),
        ),
    )


def note_success(decision_state: DecisionState, now: int) -> Noted:
    healthy = replace(decision_state, failures=0, warned_at=None, repair=None)
    if decision_state.warned_at is None:
        return healthy, ()
    return healthy, (Event(type="task.recovered", at=now, reason="checks succeed again"),)
