"""Raise `task.failing` for a task whose checks do not run at all, because it is overdue or invalid."""

from collections.abc import Mapping, Sequence

from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.health import may_warn, warn
from pagebell_core.clock import format_duration
from pagebell_core.records.check import Failure
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.model import WatchTask, parse_task, read_task


async def warn_overdue(
    store: Store,
    documents: Sequence[TaskDocument],
    states: Mapping[str, TaskState],
    fleet: Fleet,
    settings: Settings,
) -> None:
    """Commit an alert for each overdue task. The planner wakes for the alerts and copies them out."""
    now = fleet.now
    late = [
        document
        for document in documents
        if (state := states.get(document.key))
        and (_waiting_since(state) or now) <= now - settings.overdue_after
        and may_warn(state.decision_state, now)
    ]
    read = (await read_tasks(store, late, settings.timezone)).values()
    valid = [task for task in read if isinstance(task, WatchTask)]
    tasks = [task for task in valid if not task.paused and task.schedule.covers(now)]
    audience = await Audience.of(store, tasks, settings.notify)
    await store.states.save([_warned(task, states[task.key], audience, fleet) for task in tasks])


def _waiting_since(state: TaskState) -> int | None:
    """A site's round may take long, and is overdue only if none of its pages is checked."""
    return state.round.progressed_at if state.round else state.next_check_at


async def warn_invalid(
    store: Store, document: TaskDocument, state: TaskState, error: str, settings: Settings, now: int
) -> TaskState:
    """Add the alerts about an invalid task to its state. One that was never valid raises none."""
    paused = document.fields.get("paused") is True
    if state.definition is None or state.page or paused or not may_warn(state.decision_state, now):
        return state
    error = error.encode(errors="replace").decode()
    task = _alerting_fields_of(document, settings.timezone)
    failure = Failure(kind="invalid", message=error)
    warned, events = warn(state.decision_state, failure, f"the task is invalid: {error}", now)
    audience = await Audience.of(store, [task], settings.notify)
    return audience.address(state.remember(warned), task, state.new_check(now, state.definition), events)


def _alerting_fields_of(document: TaskDocument, zone: str) -> WatchTask:
    """Build a stand-in task from those of the document's alerting fields that are valid."""
    fields = {"_id": document.fields["_id"], "pageURL": "http://invalid/"}
    for name in ("pageURL", "userId", "notify", "extra"):
        more = fields | {name: document.fields.get(name)}
        if isinstance(read_task(TaskDocument(document.key, more), zone), WatchTask):
            fields = more
    return parse_task(fields, zone)


def _warned(task: WatchTask, state: TaskState, audience: Audience, fleet: Fleet) -> TaskState:
    since = _waiting_since(state) or fleet.now
    message = f"its check is {format_duration(fleet.now - since)} overdue: {_cause(task, state, fleet)}"
    warned, events = warn(state.decision_state, Failure(kind="overdue", message=message), message, fleet.now)
    # A check that no scheduler has planned has no id yet, so the alert names the one that it would get.
    check = state.pending or state.new_check(since, task.fingerprint)
    return audience.address(state.remember(warned), task, check, events)


def _cause(task: WatchTask, state: TaskState, fleet: Fleet) -> str:
    schedulers = {each.name for each in fleet.alive("scheduler")}
    if state.pending is None and task.worker_id not in {None, *schedulers}:
        return f"no scheduler named {task.worker_id!r} is running"
    if not any(task.pptr_id in (None, worker.name) for worker in fleet.alive("worker")):
        return f"no worker named {task.pptr_id!r} is running" if task.pptr_id else "no worker is running"
    return "the workers are behind" if fleet.alive("saver") else "no saver is running"
