"""Read the queue of rows that wait for the language model, and write its answers into rows."""

from collections.abc import Callable, Collection
from contextlib import aclosing

from msgspec.structs import replace

from pagebell_core.page_keys import site_key_of
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.model import ModelQuestion
from pagebell_core.store.ports import Store, new_version


def owning_task(question: ModelQuestion) -> str:
    return site_key_of(question.task_key) or question.task_key


async def waiting_questions(store: Store, task_keys: Collection[str] | None) -> list[ModelQuestion]:
    """Load the queue, oldest first. With `task_keys`, only what is about those tasks or their pages."""
    async with aclosing(store.questions.stream(1000)) as batches:
        found = [each async for batch in batches for each in batch]
    if task_keys is None:
        return found
    keys = set(task_keys)
    return [each for each in found if each.task_key in keys or owning_task(each) in keys]


async def amend_row(
    store: Store, task_key: str, begin_time: int, change: Callable[[HistoryRow], HistoryRow]
) -> HistoryRow | None:
    """Apply `change` to a row's reason and `model`, again after a lost race. Return None if it is gone."""
    while row := await store.history.at(task_key, begin_time):
        if (changed := change(row)) == row or changed.model is None:
            return row
        amended = replace(changed, model=replace(changed.model, version=new_version()))
        if await store.history.amend(amended, row.model.version if row.model else 0):
            return amended
    return None
