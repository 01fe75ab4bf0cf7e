"""`plan`: what the scheduler does about one task. It touches neither I/O nor the clock."""

from msgspec import Struct

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.holds import release, retime
from pagebell_core.clock import NEVER
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.check import check_fingerprint
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.task.documents import ERROR, NEXT_TIME, TaskDocument
from pagebell_core.task.model import WatchTask
from scheduler.dispatch import Dispatch, PlanningContext, dispatch, horizon_for


class Plan(Struct, frozen=True):
    """The state to commit, and what to do once it is committed."""

    state: TaskState
    annotation: ScheduleAnnotation | None = None
    dispatch: Dispatch | None = None


def plan_deleted(state: TaskState, now: int) -> Plan:
    return Plan(release(state.delete(now), now, everything=True))


def plan_invalid(document: TaskDocument, error: InvalidInputError, state: TaskState, now: int) -> Plan:
    halted = release(state.invalidate(document, now), now)
    return Plan(*_annotate(document, halted, NEVER, str(error).encode(errors="replace").decode()))


def plan(document: TaskDocument, task: WatchTask, state: TaskState, context: PlanningContext) -> Plan:
    now = context.now
    state, asked = release(retime(state, task, now), now), state.asked_time(document, now)
    mine = task.worker_id in (None, context.scheduler)
    if not (mine or state.on_request):
        if state.definition is None:  # A new task gets a time, so that it can become overdue.
            state = state.reschedule(asked or now)
        return Plan(state.hand_over(document, task.worker_id))
    state = state.adopt(document, task, asked, now)
    if state.requested:
        state = _claim_request(task, state, now)
    elif mine and state.pending is None:
        state = _claim_next(task, state, context)
    state, dispatched = dispatch(task, state, context)
    state, annotation = _annotate(document, state, _time_to_write(task, state, now), None)
    return Plan(state, annotation, dispatched)


def _claim_request(task: WatchTask, state: TaskState, now: int) -> TaskState:
    state = state.supersede("a check on request took its place", now)
    if state.next_time is not None and state.next_time <= now:
        state = state.reschedule(task.schedule.next_after(now))
    return state.claim(state.new_check(now, check_fingerprint(task.definition), manual=True))


def _claim_next(task: WatchTask, state: TaskState, context: PlanningContext) -> TaskState:
    if state.next_time is None or state.next_time > horizon_for(task, context):
        return state
    # Counting on from now, not from the missed time, turns any downtime into one catch-up check.
    following = task.schedule.next_after(max(state.next_time, context.now))
    check = state.new_check(state.next_time, check_fingerprint(task.definition))
    return state.claim(check).reschedule(following)


def _time_to_write(task: WatchTask, state: TaskState, now: int) -> int:
    """Return the value for `nextExecuteTime`: a future time, or the poll would find the task again."""
    if state.next_time is None:
        return NEVER
    return state.next_time if state.next_time > now else task.schedule.next_after(now) or NEVER


def _annotate(
    document: TaskDocument, state: TaskState, time: int, error: str | None
) -> tuple[TaskState, ScheduleAnnotation | None]:
    """Plan the write of `nextExecuteTime` and `error`, unless the document has these values."""
    value = document.fields.get(NEXT_TIME)
    if isinstance(value, int) and value == time and document.fields.get(ERROR) == error:
        return state.write_time(time), None
    return state.write_time(time, fingerprint(value)), ScheduleAnnotation(document, time, error)
