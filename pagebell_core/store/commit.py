"""Changing task states safely, and carrying out what a commit holds."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from pagebell_core.ids import id_text
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import ListingKeys
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import TaskDocument


async def change_states(
    store: Store, keys: Collection[str], change: Callable[[TaskState], TaskState], create: bool = True
) -> dict[str, TaskState]:
    """Apply `change` to each state, again where another process got there first, so it must be repeatable."""
    changed: dict[str, TaskState] = {}
    remaining = list(keys)
    while remaining:
        states = await store.states.load(remaining)
        remaining = [key for key in remaining if create or key in states]
        changed |= await store.states.save(
            [change(states.get(key) or TaskState.new(key)) for key in remaining]
        )
        remaining = [key for key in remaining if key not in changed]
    return changed


async def note_edits(store: Store, documents: Sequence[TaskDocument]) -> None:
    """Have a scheduler read the edited documents again. Listings follow at once."""
    filings = {document.key: ListingKeys.of(document) for document in documents}
    await change_states(
        store, filings, lambda state: replace(state.after_edit(), listing_keys=filings[state.key])
    )


async def copy_out(store: Store, states: Sequence[TaskState]) -> list[TaskState]:
    """Copy committed alerts and rows to the outbox and the history; returns the states without them.

    Any process may do this any number of times. Alerts go first, so whoever sees a row finds its alerts.
    """
    if alerts := [alert for state in states for alert in state.alerts]:
        await store.outbox.add(alerts)
    if rows := [row for state in states for row in state.rows]:
        await store.history.add(rows)
        await _trigger_followers(store, [row for row in rows if row.verdict == "changed"])
    return [replace(state, rows=(), alerts=()) for state in states]


async def _trigger_followers(store: Store, changes: Sequence[HistoryRow]) -> None:
    followers = await store.tasks.followers({row.task_key for row in changes}) if changes else {}
    checks = {id_text(row.task_key): row.id for row in changes}

    def trigger(state: TaskState) -> TaskState:
        check = checks[followers[state.key]]
        return state if state.trigger == check else replace(state, trigger=check, triggered=True)

    await change_states(store, followers, trigger)
