"""Update the hold that a check's reason names, since its alert may have gone out or been put off."""

from collections.abc import Sequence

from pagebell.operations.context import Context
from pagebell_core.clock import to_iso
from pagebell_core.records.alert import Alert, HeldAlert
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.reasons import Clause


async def with_current_holds(context: Context, rows: Sequence[HistoryRow]) -> list[HistoryRow]:
    """Return the rows, each saying "held until" only if its alert is still held, and with today's time."""
    keys = {row.task_key for row in rows if _names_hold(row)}
    states = await context.store.states.load(keys) if keys else {}
    held = {key: state.held for key, state in states.items()}
    return [_updated(row, held.get(row.task_key, ())) if _names_hold(row) else row for row in rows]


def _names_hold(row: HistoryRow) -> bool:
    return any(clause.code == "held" for clause in row.clauses)


def _updated(row: HistoryRow, held: Sequence[HeldAlert]) -> HistoryRow:
    times = [each.release_at for each in held if _tells_of(each.alert, row)]
    hold = [Clause("held", f"held until {to_iso(min(times))}")] if times else []
    return row.with_clauses([new for old in row.clauses for new in (hold if old.code == "held" else [old])])


def _tells_of(alert: Alert, row: HistoryRow) -> bool:
    """Say whether the alert is the check's own, or one that the check's change was merged into."""
    old, new = alert.event.previous, alert.event.current
    return alert.check_id == row.id or bool(
        old and new and old.finish_time < row.finish_time <= new.finish_time
    )
