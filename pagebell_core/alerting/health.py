"""When a task that keeps failing says so, and when it says that it works again."""

from msgspec.structs import replace

from pagebell_core.clock import DAY
from pagebell_core.records.alert import Event
from pagebell_core.records.check import Failure
from pagebell_core.records.state import DecisionState

FAILURES_BEFORE_ALERT = 3
REMINDER_INTERVAL = 7 * DAY

Noted = tuple[DecisionState, tuple[Event, ...]]


def note_failure(memory: DecisionState, failure: Failure, now: int) -> Noted:
    memory = replace(memory, failures=memory.failures + 1, repair=failure.repair)
    if memory.failures < FAILURES_BEFORE_ALERT:
        return memory, ()
    return warn(memory, failure, f"{memory.failures} checks in a row failed: {failure.message}", now)


def may_warn(memory: DecisionState, now: int) -> bool:
    return memory.warned_at is None or now >= memory.warned_at + REMINDER_INTERVAL


def warn(memory: DecisionState, failure: Failure, reason: str, now: int) -> Noted:
    if not may_warn(memory, now):
        return memory, ()
    return replace(memory, warned_at=now), (
        Event(
            type="task.failing",
            at=now,
            reason=reason,
            error=Failure(kind=failure.kind, message=failure.message, repair=failure.repair),
        ),
    )


def note_success(memory: DecisionState, now: int) -> Noted:
    healthy = replace(memory, failures=0, warned_at=None, repair=None)
    if memory.warned_at is None:
        return healthy, ()
    return healthy, (Event(type="task.recovered", at=now, reason="checks succeed again"),)
