"""Do from cron what a service would: check what is due, send what waits, and keep the history bounded."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

from pagebell.operations.change_reports import ChangeReport, load_report
from pagebell.operations.checks.requests import CheckReport, is_served, pauses_asked, send_waiting_alerts
from pagebell.operations.context import Context
from pagebell.operations.history.inbox import InboxEntry, stream_changes
from pagebell.operations.history.query import ChangeQuery, update_index
from pagebell.operations.tasks.views import TaskView
from pagebell_core.alerting.holds import release
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.commit import change_states, copy_out
from scheduler.retention import Retention

_BATCH = 200
MAX_WAITING = 10_000
"""Any further alerts go out in the next run."""


async def due_tasks(context: Context, views: Sequence[TaskView]) -> list[TaskView]:
    """Pick the tasks whose time has come or whose round was interrupted, and the invalid ones, which fail."""
    due = [
        view
        for view in views
        if view.task is None
        or any(time <= view.now for time in view.upcoming(1))
        or (view.site and view.site.round and not view.task.paused)
    ]
    held = await pauses_asked(context, [view.task.page_url for view in due if view.task])
    return [view for view in due if not (view.task and view.task.page_url in held)]


async def changes_found(
    context: Context, checked: Sequence[tuple[TaskView, HistoryRow]]
) -> AsyncIterator[ChangeReport]:
    """Yield the changes of these checks that are worth an alert. A site's round is followed by its pages."""
    for view, row in checked:
        if row.verdict != "changed" or _is_kept_quiet(row):
            continue
        # What cron prints is the alert, so a task needs no target.
        told = row.with_clauses([each for each in row.clauses if each.code != "no_target"])
        own = await load_report(context, InboxEntry(told, view.document, False, view.title))
        pages = await _changed_pages(context, row) if view.site else []
        lines = [*own.change.diff.added, *own.change.diff.removed] if view.site else []
        if not view.site or pages or any(line.startswith(("http://", "https://")) for line in lines):
            yield own
        for entry in pages:
            yield await load_report(context, entry)


async def _changed_pages(context: Context, round_row: HistoryRow) -> list[InboxEntry]:
    await update_index(context, lambda _: None)
    query = ChangeQuery(since=round_row.begin_time, site_key=round_row.task_key)
    return [
        entry
        async for entry in stream_changes(context, query)
        if entry.row.task_key != round_row.task_key and not _is_kept_quiet(entry.row)
    ]


def _is_kept_quiet(row: HistoryRow) -> bool:
    """Tell whether the change is minor, or whether the task's rule or the model lets it alert nobody."""
    if row.is_quiet or (row.model and row.model.is_quiet):
        return True
    # The clause of a target's own rule goes on with "for the targets", and others may still be alerted.
    refused = any(each.code == "rule_not_met" and each.text.startswith("no alert,") for each in row.clauses)
    return refused and all(each.code != "rule_met" for each in row.clauses)


async def stand_in_for_service(context: Context, report: CheckReport) -> list[OutboxEntry]:
    """Send the alerts whose time has come, apply retention, and return the alerts whose try failed.

    This covers all tasks, and leaves to a running role what is that role's.
    """
    context.actor.require_admin("run the upkeep of the whole store")
    store, failed = context.store, []
    is_scheduled = await is_served(context, "scheduler")
    if not is_scheduled:
        await _release_held(context)
    if not await is_served(context, "notifier"):
        tried = {entry.alert.id for entry in report.unsent}
        due = [
            each
            for each in await store.outbox.due(context.clock(), MAX_WAITING)
            if each.alert.id not in tried
        ]
        attempts = {entry.alert.id: entry.attempts for entry in due}
        unsent = await send_waiting_alerts(context, list({entry.alert.task.key for entry in due}))
        failed = [each for each in unsent if each.attempts > attempts.get(each.alert.id, each.attempts)]
    if not is_scheduled:
        await Retention(store, context.settings, context.clock).run_once()
    return failed


async def _release_held(context: Context) -> None:
    store, now = context.store, context.clock()
    async with aclosing(store.states.stream(_BATCH)) as batches:
        async for states in batches:
            keys = [s.key for s in states if s.rows or s.alerts or any(h.release_at <= now for h in s.held)]
            released = await change_states(store, keys, lambda state: release(state, now), create=False)
            await store.states.save(await copy_out(store, list(released.values())))
