"""Finds edits that nobody announced. A standalone MongoDB has no change streams to tell of them."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from pagebell_core.documents import ERROR, NEXT_TIME, TaskDocument
from pagebell_core.models.state import TaskState
from pagebell_core.shift import Shift
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Store

REST_SECONDS = 1.0


async def sweep(store: Store, shift: Shift) -> None:
    """One pass over all tasks, at the pace that the store allows."""
    rate = store.tasks.sweep_rate
    async with aclosing(store.tasks.stream(rate)) as batches:
        async for documents in batches:
            await flag_edits(store, documents)
            await shift.pause(len(documents) / rate)
            if shift.over:
                return


async def flag_edits(store: Store, documents: Sequence[TaskDocument]) -> None:
    """A wrong guess costs little: the planner reads the document again before it acts."""
    states = await store.states.load([document.key for document in documents])
    edited = [document.key for document in documents if _differs(document, states.get(document.key))]
    await change_states(store, edited, lambda state: replace(state, edited=True, scheduler=None))


def _differs(document: TaskDocument, state: TaskState | None) -> bool:
    if state is None:
        return True
    if state.seen != document.digest:
        return True
    return not state.edited and (
        state.shown != document.fields.get(NEXT_TIME)
        or state.shown_before is not None
        or (state.halt == "invalid") != (document.fields.get(ERROR) is not None)
    )
