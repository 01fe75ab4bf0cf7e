"""Read all tasks at a set pace, to find the edits and the overdue checks that no query can.

A standalone MongoDB has no change streams to report foreign edits, and an overdue check causes no write.
"""

from collections.abc import Sequence
from contextlib import aclosing

from pagebell_core.records.state import TaskState
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import ERROR, NEXT_TIME, TaskDocument
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.overdue import warn_overdue

REST_SECONDS = 1.0
MIN_BATCH = 250
"""An idle process pays mostly for waking, so it reads more at once and less often."""


async def sweep(store: Store, heartbeats: HeartbeatRegistry, settings: Settings, role_loop: RoleLoop) -> None:
    rate = store.tasks.sweep_rate
    async with aclosing(store.tasks.stream(max(rate, MIN_BATCH))) as batches:
        async for documents in batches:
            states = await flag_edits(store, documents)
            fleet = await heartbeats.fleet()
            # After downtime every check is late, and about to run.
            if fleet.now - heartbeats.awake_since >= settings.overdue_after:
                await warn_overdue(store, documents, states, fleet, settings)
            await role_loop.pause(len(documents) / rate)
            if role_loop.stopped:
                return


async def flag_edits(store: Store, documents: Sequence[TaskDocument]) -> dict[str, TaskState]:
    """Flag the tasks whose documents differ from their states, and return all the states.

    A wrong guess costs little, because the planner reads the document again before it acts.
    """
    states = await store.states.load([document.key for document in documents])
    edited = [document.key for document in documents if _differs(document, states.get(document.key))]
    return states | await change_states(store, edited, TaskState.after_edit)


def _differs(document: TaskDocument, state: TaskState | None) -> bool:
    if state is None or state.restoring or state.document_digest != document.digest:
        return True
    return not state.edited and (
        state.written_time != document.fields.get(NEXT_TIME)
        or state.replaced_time_digest is not None
        or (state.halt == "invalid") != (document.fields.get(ERROR) is not None)
        # These can be mended by editing something else.
        or (state.halt == "invalid" and not {"after", "filterSets"}.isdisjoint(document.fields))
    )
