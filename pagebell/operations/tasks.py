"""Finding, adding, editing and removing tasks."""

from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace

from notifier.registry import require_provider
from pagebell.operations.context import Actor, Context
from pagebell.operations.credentials import keep_masked
from pagebell_core.clock import NEVER
from pagebell_core.documents import ERROR, NEXT_TIME, Fields, TaskDocument, require_storable
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.holds import release
from pagebell_core.ids import Oid, id_text, keys_spelled
from pagebell_core.models.state import Memory, TaskState
from pagebell_core.models.task import WatchTask
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.reading import read_tasks, require_no_cycle

_SHOWN_MATCHES = 5


async def find_task(context: Context, reference: str) -> TaskDocument:
    """The one task with this id, else with this name, else whose id starts so."""
    tasks = context.store.tasks
    if not reference.strip():
        raise InvalidInputError("the task's id is empty; `pagebell list` shows the ids")
    keys = (
        list(await tasks.load(keys_spelled(reference)))
        or await tasks.named(reference, _SHOWN_MATCHES)
        or await tasks.starting_with(reference, _SHOWN_MATCHES)
    )
    # `i:7` and `s:7` tell the integer from the string, in the rare store that has both.
    found = await tasks.load(keys or [key for key in keys_spelled(reference[2:]) if key == reference])
    if not found:
        raise InvalidInputError(f"no task has the id or name {reference!r}; `pagebell list` shows them")
    if len(found) > 1:
        ids = {id_text(key) for key in found}
        choices = ", ".join(sorted(ids if len(ids) == len(found) else found))
        raise InvalidInputError(f"{reference!r} is ambiguous; use one of the ids {choices}")
    return next(iter(found.values()))


async def load_task(context: Context, task_id: str) -> TaskDocument:
    """The actor's task with exactly this id, as `reference_to` spells it. Raises NotFoundError."""
    typed = [key for key in keys_spelled(task_id[2:]) if key == task_id]
    found = await context.store.tasks.load([*typed, *keys_spelled(task_id)])
    for key in (*typed, *reversed(keys_spelled(task_id))):
        if key in found and may_see(context.actor, found[key]):
            return found[key]
    raise NotFoundError(f"no task has the id {task_id!r}")


def reference_to(key: str) -> str:
    """The id as one segment of an address. Only a string that reads like another id keeps its `s:`."""
    text = id_text(key)
    plain = keys_spelled(text)[-1] == key and text[1:2] != ":" and text.strip(".")
    return text if plain else key


def may_see(actor: Actor, document: TaskDocument) -> bool:
    return actor.scope is None or actor.scope == document.owner


async def find_twin(context: Context, fields: Fields) -> TaskDocument | None:
    """A task that watches the same part of the same page."""
    async with aclosing(context.store.tasks.stream(1000)) as batches:
        async for documents in batches:
            for document in documents:
                if all(document.fields.get(name) == fields.get(name) for name in ("pageURL", "cssSelector")):
                    return document
    return None


async def validate(context: Context, fields: Fields, unsaved: Mapping[str, TaskDocument] = {}) -> WatchTask:
    """Raises InvalidInputError. `unsaved` are tasks on their way into the store, for `after`."""
    read = await read_tasks(context.store, [TaskDocument("", fields)], context.settings.timezone)
    if not isinstance(task := read[""], WatchTask):
        raise task
    await require_no_cycle(context.store, task, unsaved)
    return task


def _require_providers(task: WatchTask, written: Fields) -> None:
    """Only for the targets being written, so that a missing plugin does not block other edits."""
    for target in task.notify if "notify" in written else ():
        require_provider(target)
    if "extra" in written and (named := task.extra.target()):
        require_provider(named)


async def add_task(context: Context, fields: Fields, first_check_by_caller: bool = False) -> TaskDocument:
    """Raises InvalidInputError, and then stores nothing."""
    fields = {"_id": Oid.new(), "createdTime": context.clock(), **fields}
    require_storable(fields)
    task = await validate(context, fields)
    _require_providers(task, fields)
    if first_check_by_caller:  # Without a time, a running service would check it too.
        fields[NEXT_TIME] = task.schedule.next_after(context.clock()) or NEVER
    document = TaskDocument(task.key, fields)
    if not await context.store.tasks.insert([document]):
        raise InvalidInputError(f"a task with the id {id_text(task.key)} is there already; edit that one")
    return document


async def edit_task(context: Context, document: TaskDocument, fields: Fields) -> TaskDocument:
    """Make the task read like `fields`. Only what differs is written, so other writers lose nothing."""
    fields = keep_masked(fields, document.fields)
    own = ("_id", NEXT_TIME, ERROR)
    values = {
        k: v
        for k, v in fields.items()
        if k not in own and (k not in document.fields or document.fields[k] != v)
    }
    unset = [name for name in document.fields if name not in fields and name not in own]
    edited = {name: value for name, value in (document.fields | values).items() if name not in unset}
    if values.keys() | set(unset) != {"paused"}:  # Even an invalid task can be paused.
        require_storable(values)
        task = await validate(context, edited)
        _require_providers(task, values)
    await context.store.tasks.update(document.key, values, unset)
    await change_states(context.store, [document.key], TaskState.after_edit)
    return TaskDocument(document.key, edited)


async def proposed_selectors(context: Context, reference: str) -> list[str]:
    document = await find_task(context, reference)
    state = (await context.store.states.load([document.key])).get(document.key)
    if state is None or state.memory.repair is None:
        raise InvalidInputError("no repair is proposed for this task; give a selector with `pagebell edit`")
    return list(state.memory.repair.selectors)


async def remove_task(context: Context, key: str) -> None:
    """Delete the task and its history. Alerts that it has raised still go out."""
    store = context.store
    await store.tasks.delete(key)
    # Once no check is pending, no saver can commit anything more.
    states = await change_states(store, [key], lambda state: _closed(state, context.clock()), create=False)
    await copy_out(store, list(states.values()))
    await store.history.delete_all(key)
    unsent = await store.outbox.of_task(key, unsent=True)
    needed = {content_hash for entry in unsent for content_hash in entry.alert.event.hashes}
    await store.blobs.delete_except(key, needed, NEVER)
    if not needed:  # Else retention removes the rest, once the alerts are out.
        await store.states.delete(key)


def _closed(state: TaskState, now: int) -> TaskState:
    state = release(state, now, everything=True)
    return replace(state, pending=None, next_time=None, requested=False, halt="deleted", memory=Memory())
