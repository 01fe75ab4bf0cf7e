"""`plan`: what the scheduler does about one task. It touches neither I/O nor the clock."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.holds import release, retime
from pagebell_core.clock import NEVER, parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.state import Halt, TaskState
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.task.documents import ERROR, NEXT_TIME, TaskDocument
from pagebell_core.task.model import WatchTask
from scheduler.dispatch import Dispatch, dispatch, horizon_for
from scheduler.planning_context import PlanningContext


class Plan(Struct, frozen=True):
    """The state to commit, and what to do once it is committed."""

    state: TaskState
    annotation: ScheduleAnnotation | None = None
    dispatch: Dispatch | None = None


def plan_deleted(state: TaskState, now: int) -> Plan:
    halted = release(_halt(state, "deleted", now), now, everything=True)
    return Plan(
        replace(
            halted,
            decision_state=DecisionState(),
            seen=None,
            definition=None,
            shown=None,
            replaced_time_digest=None,
        )
    )


def plan_invalid(document: TaskDocument, error: InvalidInputError, state: TaskState, now: int) -> Plan:
    halted = replace(release(_halt(state, "invalid", now), now), seen=document.digest)
    return Plan(*_show(document, halted, NEVER, str(error).encode(errors="replace").decode()))


def plan(document: TaskDocument, task: WatchTask, state: TaskState, context: PlanningContext) -> Plan:
    state = release(retime(state, task, context.now), context.now)
    mine = task.worker_id in (None, context.scheduler)
    if not (mine or state.on_request):
        return Plan(_hand_over(document, task, state, context.now))
    state = _adopt(document, task, state, context.now)
    if state.requested:
        state = _claim_request(task, state, context.now)
    elif mine and state.pending is None:
        state = _claim_next(task, state, context)
    state, dispatched = dispatch(task, state, context)
    state, annotation = _show(document, state, _time_to_show(task, state, context.now), None)
    return Plan(state, annotation, dispatched)


def _hand_over(document: TaskDocument, task: WatchTask, state: TaskState, now: int) -> TaskState:
    """Leave the task to its own scheduler. A new one gets a time, so that it can become overdue."""
    next_time = (_asked_time(document, state, now) or now) if state.definition is None else state.next_time
    return replace(state, seen=document.digest, scheduler=task.worker_id, edited=True, next_time=next_time)


def _halt(state: TaskState, halt: Halt, now: int) -> TaskState:
    state = state.supersede(f"the task is {halt}", now)
    return replace(
        state, halt=halt, next_time=None, edited=False, requested=False, triggered=False, scheduler=None
    )


def _adopt(document: TaskDocument, task: WatchTask, state: TaskState, now: int) -> TaskState:
    """Bring the state in line with the document, whoever edited it."""
    if state.pending and state.pending.definition != task.fingerprint:
        state = state.supersede("the task was edited before this check finished", now)
    if task.paused:
        if state.pending and not state.pending.manual:
            state = state.supersede("the task is paused", now)
        state = replace(state, next_time=None)
    else:
        state = _reschedule(task, state, _asked_time(document, state, now), now)
    return replace(
        state,
        seen=document.digest,
        definition=task.fingerprint,
        schedule=task.schedule.fingerprint,
        scheduler=task.worker_id,
        halt="paused" if task.paused else None,
        has_effects=task.definition.has_effects,
        urgent=task.priority == "high",
        edited=False,
        triggered=False,
    )


def _asked_time(document: TaskDocument, state: TaskState, now: int) -> int | None:
    """The time that someone else has put into `nextExecuteTime`, if anyone has."""
    value = document.fields.get(NEXT_TIME)
    if (state.shown is not None and value == state.shown) or fingerprint(value) == state.replaced_time_digest:
        return None
    try:
        asked = parse_instant(value)
    except InvalidInputError:
        return now
    return None if asked == NEVER else max(asked, now)


def _reschedule(task: WatchTask, state: TaskState, asked: int | None, now: int) -> TaskState:
    next_time: int | None
    if state.definition is None:
        next_time = now if state.triggered else asked or now
    elif state.halt or state.triggered or state.definition != task.fingerprint:
        next_time = now
    elif asked is not None:
        next_time = asked
    elif state.schedule != task.schedule.fingerprint:
        owed = state.pending is None and state.next_time is not None and state.next_time <= now
        next_time = state.next_time if owed else task.schedule.next_after(max(now, state.last_time))
    else:
        return state
    if state.pending and state.pending.scheduled_at > now and not state.pending.manual:
        state = state.supersede("the schedule changed", now)
    return replace(state, next_time=next_time)


def _claim_request(task: WatchTask, state: TaskState, now: int) -> TaskState:
    state = state.supersede("a check on request took its place", now)
    if state.next_time is not None and state.next_time <= now:
        state = replace(state, next_time=task.schedule.next_after(now))
    return replace(_claim(task, state, now, manual=True), requested=False)


def _claim_next(task: WatchTask, state: TaskState, context: PlanningContext) -> TaskState:
    if state.next_time is None or state.next_time > horizon_for(task, context):
        return state
    start = max(state.next_time, context.now)
    if not task.schedule.covers(start):
        return replace(state, next_time=None)
    # Counting on from now, not from the missed time, makes one catch-up check of any downtime.
    return replace(
        _claim(task, state, state.next_time, manual=False), next_time=task.schedule.next_after(start)
    )


def _claim(task: WatchTask, state: TaskState, time: int, manual: bool) -> TaskState:
    pending = state.new_check(time, task.fingerprint, manual)
    return replace(state, pending=pending, sequence=pending.sequence)


def _time_to_show(task: WatchTask, state: TaskState, now: int) -> int:
    """Always a future time, so that the task leaves the poll for touched documents."""
    if state.next_time is None:
        return NEVER
    return state.next_time if state.next_time > now else task.schedule.next_after(now) or NEVER


def _show(
    document: TaskDocument, state: TaskState, time: int, error: str | None
) -> tuple[TaskState, ScheduleAnnotation | None]:
    value = document.fields.get(NEXT_TIME)
    if isinstance(value, int) and value == time and document.fields.get(ERROR) == error:
        return replace(state, shown=time, replaced_time_digest=None), None
    return replace(state, shown=time, replaced_time_digest=fingerprint(value)), ScheduleAnnotation(
        document, time, error
    )
