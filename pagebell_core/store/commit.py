"""Store transitions of task states, and copy out the rows and alerts that they commit."""

from collections.abc import Callable, Collection, Sequence

from pagebell_core.ids import id_text
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.model import ModelQuestion
from pagebell_core.records.state import TaskState
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import TaskDocument


async def change_states(
    store: Store, keys: Collection[str], change: Callable[[TaskState], TaskState], create: bool = True
) -> dict[str, TaskState]:
    """Apply `change` to each state and save it. After a lost race it runs again, so it must be repeatable."""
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
    edited = {document.key: document for document in documents}
    await change_states(store, edited, lambda state: state.after_edit().relist(edited[state.key]))


async def blobs_in_use(store: Store, state: TaskState) -> set[str]:
    """Return the hashes that the state or an unsent alert of its task needs. The history may need more."""
    unsent = await store.outbox.of_task(state.key, unsent=True)
    return state.needed_blobs.union(*(entry.alert.event.hashes for entry in unsent))


async def copy_out(store: Store, states: Sequence[TaskState]) -> list[TaskState]:
    """Copy committed alerts and rows to the outbox and the history, and return the states without them.

    Any process may do this any number of times. Alerts go first, so whoever sees a row finds its alerts.
    """
    if alerts := [alert for state in states for alert in state.alerts]:
        await store.outbox.add(alerts)
    if rows := [row for state in states for row in state.rows]:
        await store.history.add(rows)
        if asking := [row for row in rows if row.model]:
            await store.questions.save([ModelQuestion.of(row.task_key, row.begin_time) for row in asking])
        await _trigger_followers(
            store, [row for row in rows if row.verdict == "changed" and not row.is_quiet]
        )
    return [state.copied_out() for state in states]


async def _trigger_followers(store: Store, changes: Sequence[HistoryRow]) -> None:
    followers = await store.tasks.followers({row.task_key for row in changes}) if changes else {}
    checks = {id_text(row.task_key): row.id for row in changes}
    await change_states(store, followers, lambda state: state.trigger_by(checks[followers[state.key]]))
