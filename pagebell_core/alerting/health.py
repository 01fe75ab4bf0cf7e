"""Raise the events `task.failing` and `task.recovered`."""

from msgspec.structs import replace

from pagebell_core.clock import DAY
from pagebell_core.records.alert import Event
from pagebell_core.records.check import Failure
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.task.schedule import Schedule

FAILURES_BEFORE_ALERT = 3
LONGEST_SILENCE = 3 * DAY
"""A task whose next two checks take longer than this alerts without waiting for them."""
REMINDER_INTERVAL = 7 * DAY

Noted = tuple[DecisionState, tuple[Event, ...]]


def note_failure(state: DecisionState, failure: Failure, now: int) -> Noted:
    state = replace(state, failures=state.failures + 1, repair=failure.repair)
    if state.failures < FAILURES_BEFORE_ALERT:
        return state, ()
    return warn(state, failure, f"{state.failures} checks in a row failed: {failure.message}", now)


def warn_early(state: DecisionState, failure: Failure, schedule: Schedule, now: int) -> Noted:
    """Alert about a failure that is already counted, if the task is checked too rarely to wait for more."""
    if max(schedule.upcoming(now, FAILURES_BEFORE_ALERT - 1), default=now) - now <= LONGEST_SILENCE:
        return state, ()
    failed = "a check" if state.failures == 1 else f"{state.failures} checks in a row"
    return warn(state, failure, f"{failed} failed: {failure.message}", now)


def may_warn(state: DecisionState, now: int) -> bool:
    return state.warned_at is None or now >= state.warned_at + REMINDER_INTERVAL


def warn(state: DecisionState, failure: Failure, reason: str, now: int) -> Noted:
    if not may_warn(state, now):
        return state, ()
    error = Failure(kind=failure.kind, message=failure.message, repair=failure.repair)
    return replace(state, warned_at=now), (Event(type="task.failing", at=now, reason=reason, error=error),)


def note_success(state: DecisionState, now: int) -> Noted:
    healthy = replace(state, failures=0, warned_at=None, repair=None)
    if state.warned_at is None:
        return healthy, ()
    return healthy, (Event(type="task.recovered", at=now, reason="checks succeed again"),)
