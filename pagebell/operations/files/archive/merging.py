"""The transitions of a restore, which merge an archived state with the stored one. They do no I/O."""

from msgspec.structs import replace

from pagebell_core.alerting.holds import release
from pagebell_core.records.state import TaskState
from pagebell_core.task.documents import TaskDocument


def _resumed(state: TaskState, now: int) -> TaskState:
    """Adapt an archived state to another deployment.

    Its check went to a bus that this store does not use. What it has missed is due now, and not overdue.
    """
    pending = state.unpublished().pending
    if pending and pending.ready_at < now:
        pending = replace(pending, ready_at=now, has_slot=False)
    return replace(state, pending=pending, next_time=state.next_time and max(state.next_time, now))


def merged(archived: TaskState, stored: TaskState, now: int) -> TaskState:
    """Return the state with the later check, to be saved over `stored`. No alert of the other is lost."""
    archived = _resumed(archived, now)
    comes_back = stored.halt == "deleted" and archived.halt != "deleted"
    if stored.version and archived.last_time <= stored.last_time and not comes_back:
        # With the same uid, the stored state has come from the archived one and dealt with all that it held.
        return stored if stored.uid == archived.uid else _with_leftovers(stored, archived, now)
    kept = _with_leftovers(archived, stored, now)
    if kept.pending and kept.pending.scheduled_at <= stored.last_time:
        kept = kept.drop_check()  # That time has its row here.
    return replace(
        kept,
        version=stored.version,
        last_time=max(kept.last_time, stored.last_time),
        sequence=max(kept.sequence, stored.sequence),
        alert_count=max(kept.alert_count, stored.alert_count),
        stored=max(kept.stored, stored.stored),
        requested=kept.requested or stored.on_request,
    )


def restoring(archived: TaskState, stored: TaskState, now: int) -> TaskState:
    """Merge the two states, and keep schedulers off the task until its document is stored."""
    return replace(merged(archived, stored, now), restoring=True)


def restored(state: TaskState, document: TaskDocument) -> TaskState:
    """Hand the task to the schedulers, as an edited one if the store's document is not the archive's."""
    return replace(state, restoring=False) if state.document_digest == document.digest else state.after_edit()


def _with_leftovers(kept: TaskState, other: TaskState, now: int) -> TaskState:
    if other.uid != kept.uid:
        other = release(other, now, everything=True)
    return replace(kept, rows=(*other.rows, *kept.rows), alerts=(*other.alerts, *kept.alerts))
