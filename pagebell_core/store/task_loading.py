"""Validate task documents, and look up the filter sets and tasks that they refer to."""

from collections import deque
from collections.abc import Collection, Mapping
from weakref import WeakValueDictionary

from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text, keys_spelled
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.filter_set import FilterSet
from pagebell_core.task.model import WatchTask, read_task

MAX_CHAIN = 32

RECENT_TASKS = 1024
"""The planner and the saver read a task at each check, so this many are cached, at 4 KB each."""
SMALL_DOCUMENT = 2000

Read = WatchTask | InvalidInputError

_in_memory: WeakValueDictionary[tuple[str, str], WatchTask] = WeakValueDictionary()
"""The recent tasks, and any others that are still in use, as all are during `pagebell check --all`."""
_recent: deque[WatchTask] = deque(maxlen=RECENT_TASKS)


async def read_tasks(store: Store, documents: Collection[TaskDocument], zone: str) -> dict[str, Read]:
    """Parse each document into a task with its filter sets merged in, or into what is wrong with it."""
    tasks = {document.key: _read_recent(document, zone) for document in documents}
    valid = [(key, task) for key, task in tasks.items() if isinstance(task, WatchTask)]
    wanted = {key: task.filter_sets for key, task in valid if task.filter_sets}
    if not wanted:
        return tasks
    sets = await store.filter_sets.load({name for names in wanted.values() for name in names})
    for document in documents:
        if missing := [name for name in wanted.get(document.key, ()) if name not in sets]:
            tasks[document.key] = InvalidInputError(
                f"filterSets: there is no set {missing[0]!r}; make it with `pagebell filter-sets set`",
                "filterSets",
            )
        elif document.key in wanted:
            fields = with_filter_sets(document.fields, [sets[name] for name in wanted[document.key]])
            tasks[document.key] = read_task(TaskDocument(document.key, fields), zone)
    return tasks


def _read_recent(document: TaskDocument, zone: str) -> Read:
    if known := _in_memory.get(name := (document.content, zone)):
        return known
    task = read_task(document, zone)
    if isinstance(task, WatchTask) and len(document.content) <= SMALL_DOCUMENT:
        _in_memory[name] = task
        _recent.append(task)
    return task


def with_filter_sets(fields: Fields, sets: Collection[FilterSet]) -> Fields:
    merged = dict(fields)
    for name in ("remove", "ignore"):
        own = fields.get(name) or []
        shared = [rule for each in sets for rule in getattr(each, name)]
        merged[name] = [*(own if isinstance(own, list) else [own]), *shared]
    return merged


async def require_no_cycle(store: Store, task: WatchTask, unsaved: Mapping[str, TaskDocument] = {}) -> None:
    """Follow `after` from task to task. Raises InvalidInputError if it leads back."""
    chain, leader = [id_text(task.key)], task.after
    while leader is not None:
        if leader == chain[0]:
            raise InvalidInputError(f"after: {' → '.join([*chain, leader])} is a cycle; remove one link")
        if leader in chain:
            return  # A cycle further on, which is refused where it closes.
        if len(chain) > MAX_CHAIN:
            raise InvalidInputError(f"after: the chain is longer than {MAX_CHAIN} tasks; shorten it")
        chain.append(leader)
        keys = keys_spelled(leader)
        found = [unsaved[key] for key in keys if key in unsaved] or (await store.tasks.load(keys)).values()
        link = next((document.fields.get("after") for document in found), None)
        leader = None if link is None else str(link).removesuffix(".0" if isinstance(link, float) else "")
