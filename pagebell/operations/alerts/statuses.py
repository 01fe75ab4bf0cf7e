"""List alerts with their status: those that a task's state holds back, and those in the outbox."""

from typing import get_args

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.rows import copy_out_leftovers
from pagebell.operations.ownership import load_visible, require_visible
from pagebell.operations.paging import ListPage, read_page
from pagebell.operations.tasks.views import TaskView
from pagebell_core.records.alert import OPERATOR, Alert, DeliveryStatus, OutboxEntry
from pagebell_core.task.documents import TaskDocument


class AlertStatus(Struct, frozen=True):
    alert: Alert
    status: str
    """`held`, or the status in the outbox."""
    at: int | None
    """When it got this status; for one that is held or waits, when it goes out, if that is not at once."""
    attempts: int = 0
    error: str | None = None


async def list_alert_statuses(
    context: Context, view: TaskView, cursor: str | None = None, limit: int = 50
) -> ListPage[AlertStatus]:
    """List a task's alerts, newest first. The held ones lead the first page."""
    await copy_out_leftovers(context, view.document.key)
    page = await list_alerts(context, None, cursor, limit, view.document)
    held = view.state.held if view.state and not cursor else ()
    first = [AlertStatus(alert=each.alert, status="held", at=each.release_at) for each in reversed(held)]
    stored = [_of_entry(entry, view.now) for entry in page.items]
    return ListPage(first + stored, page.next)


def _of_entry(entry: OutboxEntry, now: int) -> AlertStatus:
    at_once = entry.status == "waiting" and (entry.claimed or entry.due_at <= now)
    at = None if at_once else entry.due_at
    return AlertStatus(entry.alert, entry.status, at, entry.attempts, entry.last_error)


async def list_alerts(
    context: Context,
    status: DeliveryStatus | None = None,
    cursor: str | None = None,
    limit: int = 50,
    document: TaskDocument | None = None,
) -> ListPage[OutboxEntry]:
    """List the alerts of one task, or of all the actor's. Only an admin sees those of deleted tasks."""
    store, actor, key = context.store, context.actor, document.key if document else None
    if document:
        require_visible(actor, document)

    async def entries(before: str | None, count: int) -> list[tuple[str, OutboxEntry | None]]:
        found: dict[str, OutboxEntry] = {}
        for each in [status] if status else get_args(DeliveryStatus):
            run = await store.listings.alerts(actor.scope, key, each, before, count)
            found |= {entry.alert.place: entry for entry in run}
        newest = sorted(found.items(), reverse=True)[:count]
        if actor.scope is None:
            return [*newest]
        own = await load_visible(context, {entry.alert.task.key for _, entry in newest} - {OPERATOR.key})
        return [(place, entry if entry.alert.task.key in own else None) for place, entry in newest]

    return await read_page("alerts", entries, cursor, limit)
