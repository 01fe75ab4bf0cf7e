"""Manage named sets of `remove` and `ignore` rules. Changing one edits every task that uses it."""

import re
from collections.abc import Sequence

from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import validate
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.store.task_loading import with_filter_sets
from pagebell_core.task.documents import Fields
from pagebell_core.task.filter_set import FilterSet
from pagebell_core.task.model import parse_task


async def all_filter_sets(context: Context) -> list[FilterSet]:
    context.actor.require_admin("see filter sets")
    return [each async for sets in context.store.filter_sets.stream(100) for each in sets]


async def put_filter_set(context: Context, name: str, remove: Sequence[str], ignore: Sequence[str]) -> int:
    """Create or replace the set. Returns how many tasks use it."""
    context.actor.require_admin("change filter sets")
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InvalidInputError(f"{name!r} cannot name a set; use letters, digits, - and _")
    if not (remove or ignore):
        raise InvalidInputError("a set needs rules; give --remove or --ignore")
    parse_task({"_id": name, "pageURL": "http://localhost/", "remove": remove, "ignore": ignore}, "UTC")
    table = context.store.filter_sets
    while True:  # Again where another writer got there first.
        version = next((old.version for old in (await table.load([name])).values()), 0)
        if await table.save(
            [FilterSet(id=name, remove=tuple(remove), ignore=tuple(ignore), version=version)]
        ):
            break
    task_keys = await _tasks_using(context, name)
    for start in range(0, len(task_keys), 1000):
        await change_states(context.store, task_keys[start : start + 1000], TaskState.after_edit)
    return len(task_keys)


async def delete_filter_set(context: Context, name: str) -> None:
    context.actor.require_admin("change filter sets")
    if not await context.store.filter_sets.load([name]):
        raise InvalidInputError(f"there is no set {name!r}; `pagebell filter-sets list` shows them")
    if task_keys := await _tasks_using(context, name):
        named = ", ".join(map(id_text, task_keys[:5]))
        raise InvalidInputError(f"the set {name!r} is in use; take it out of its tasks first: {named}")
    await context.store.filter_sets.delete([name])


async def _tasks_using(context: Context, name: str) -> list[str]:
    return [
        document.key
        async for documents in context.store.tasks.stream(1000)
        for document in documents
        if (sets := document.fields.get("filterSets")) == name or (isinstance(sets, list) and name in sets)
    ]


async def with_sets_merged(context: Context, fields: Fields) -> Fields:
    task = await validate(context, {"_id": "preview", **fields})
    return with_filter_sets(fields, (await context.store.filter_sets.load(task.filter_sets)).values())
