"""Redo the work that a changed setting has made out of date."""

from contextlib import aclosing

from pagebell.operations.context import Context
from pagebell.operations.target_views import clear_removed_targets
from pagebell_core.alerting.corrections import follow_edits
from pagebell_core.alerting.target_statuses import MAX_WAITING, failing_targets, probe_now, wake_alerts
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.fields import is_blank
from pagebell_core.task.target import EMAIL

_BATCH = 1000


async def retry_mails(context: Context) -> None:
    """Make due every mail that waits after a failure, whoever owns it."""
    store, now = context.store, context.clock()
    failing = [status for status in await failing_targets(store) if status.provider == EMAIL]
    await probe_now(store, failing, now)
    for status in failing:
        if not status.paused:
            await wake_alerts(store, status, now)


async def follow_default_targets(context: Context) -> None:
    """Move the alerts that wait for a failing default target to the one that has taken its place."""
    store = context.store
    for status in await failing_targets(store):
        keys = {entry.alert.task.key for entry in await store.outbox.waiting(status.target_key, MAX_WAITING)}
        await follow_edits(store, context.settings, keys, context.clock())
    await clear_removed_targets(context)


async def replan_tasks(context: Context) -> None:
    """Have the scheduler read again the tasks that follow the default time zone."""
    async with aclosing(context.store.tasks.stream(_BATCH)) as batches:
        async for documents in batches:
            keys = [each.key for each in documents if is_blank(each.fields.get("timezone"))]
            await change_states(context.store, keys, _edited, create=False)


def _edited(state: TaskState) -> TaskState:
    return state if state.restoring else state.after_edit()
