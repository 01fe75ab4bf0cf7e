"""How the alerts of one task stand: those that its state holds back, and those in the outbox."""

from dataclasses import dataclass

from pagebell.operations.context import Context
from pagebell.operations.history import copy_out_leftovers
from pagebell.operations.listing import list_alerts
from pagebell.operations.paging import Page
from pagebell.operations.views import TaskView
from pagebell_core.models.alert import Alert, OutboxEntry
from pagebell_core.models.state import Held


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    alert: Alert
    status: str
    """`held`, or the status in the outbox."""
    at: int | None
    """When it got this status; for one that is held or waits, when it goes out, if that is not at once."""
    attempts: int = 0
    error: str | None = None


async def list_standings(
    context: Context, view: TaskView, cursor: str | None = None, limit: int = 50
) -> Page[Standing]:
    """Newest first. The held ones lead the first page."""
    await copy_out_leftovers(context, view.document.key)
    page = await list_alerts(context, None, cursor, limit, view.document)
    held = view.state.held if view.state and not cursor else ()
    stored = [_of_entry(entry, view.now) for entry in page.items]
    return Page([*map(_of_held, reversed(held)), *stored], page.next)


def _of_entry(entry: OutboxEntry, now: int) -> Standing:
    at_once = entry.status == "waiting" and (entry.claimed or entry.due_at <= now)
    return Standing(
        alert=entry.alert,
        status=entry.status,
        at=None if at_once else entry.due_at,
        attempts=entry.attempts,
        error=entry.last_error,
    )


def _of_held(held: Held) -> Standing:
    return Standing(alert=held.alert, status="held", at=held.release_at)
