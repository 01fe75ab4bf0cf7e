"""Find, add, edit and remove tasks."""

import asyncio
from collections.abc import Collection, Mapping

from pagebell.operations.context import Context
from pagebell.operations.ownership import (
    keeping_owner,
    load_visible,
    require_known_owner,
    require_visible,
    with_owner,
)
from pagebell.operations.target_views import clear_removed_targets
from pagebell.operations.tasks.changed_fields import changed_fields, require_providers, written_targets
from pagebell.operations.tasks.credentials import keep_masked, require_unmasked
from pagebell.operations.tasks.lookup import tasks_at
from pagebell.operations.tasks.member_limits import require_members_own
from pagebell.operations.tasks.target_completion import AddressCompleter
from pagebell.operations.tasks.task_quota import TaskQuota
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.corrections import follow_edits
from pagebell_core.alerting.target_secrets import no_such_channel
from pagebell_core.clock import NEVER
from pagebell_core.erasing import erase_task
from pagebell_core.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, blaming
from pagebell_core.ids import Oid, id_text, keys_spelled
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.prices import PRICE_SUMMARY
from pagebell_core.store.commit import note_edits
from pagebell_core.store.site_pages import is_site
from pagebell_core.store.task_loading import Read, read_tasks, require_no_cycle
from pagebell_core.task.documents import (
    ERROR,
    MAX_DOCUMENT_BYTES,
    NEXT_TIME,
    Fields,
    TaskDocument,
    dump_extended,
    require_storable,
)
from pagebell_core.task.focus import with_default_focus
from pagebell_core.task.model import WatchTask, read_task
from pagebell_core.task.target import CHANNEL

MAX_FIELDS = 200
MAX_ID_LENGTH = 1000
"""The longest id that `after` can name and that still fits into a URL."""
_SHOWN_MATCHES = 5
_MATCHES_OF_ANYONE = 1000


async def find_task(context: Context, reference: str) -> TaskDocument:
    """Find the one task with this id, else with this name or address, else whose id starts with it."""
    tasks = context.store.tasks
    if not reference.strip():
        raise InvalidInputError("the task's id is empty; `pagebell list` shows the ids")
    limit = _SHOWN_MATCHES if context.actor.is_admin else _MATCHES_OF_ANYONE
    found = (
        await load_visible(context, keys_spelled(reference))
        or await load_visible(context, await tasks.named(reference, limit))
        or await tasks_at(context, reference)
        or await load_visible(context, await tasks.starting_with(reference, limit))
        # `i:7` and `s:7` tell the integer from the string, in the rare store that has both.
        or await load_visible(context, [key for key in keys_spelled(reference[2:]) if key == reference])
    )
    if not found:
        raise NotFoundError(f"no task has the id or name {reference!r}; `pagebell list` shows them")
    if len(found) > 1:
        ids = {id_text(key) for key in found}
        choices = ", ".join(sorted(ids if len(ids) == len(found) else found))
        raise InvalidInputError(f"{reference!r} is ambiguous; use one of the ids {choices}")
    return next(iter(found.values()))


async def load_task(context: Context, task_id: str) -> TaskDocument:
    """Load the actor's task with exactly this id, as `reference_to` spells it. Raises NotFoundError."""
    typed = [key for key in keys_spelled(task_id[2:]) if key == task_id]
    found = await load_visible(context, [*typed, *keys_spelled(task_id)])
    for key in (*typed, *reversed(keys_spelled(task_id))):
        if key in found:
            return found[key]
    raise NotFoundError(f"no task has the id {task_id!r}")


async def find_twin(context: Context, fields: Fields) -> TaskDocument | None:
    """Find a task of the actor that watches the same part of the same page, or of the same site."""
    url, selector = fields.get("pageURL"), fields.get("cssSelector")
    site = is_site(TaskDocument("", fields))
    key = await context.store.tasks.watching(url, selector, context.actor.scope, site) if url else None
    return (await load_visible(context, [key])).get(key) if key else None


async def validate(context: Context, fields: Fields, unsaved: Mapping[str, TaskDocument] = {}) -> WatchTask:
    """Parse the task. Raises InvalidInputError, also for what the actor may not write.

    `unsaved` are tasks on their way into the store, for `after`.
    """
    if isinstance(fields.get("createdTime"), list):  # MongoDB cannot index it beside a list of tags.
        raise InvalidInputError("createdTime: write one time, in epoch milliseconds", "createdTime")
    document, zone = TaskDocument("", fields), context.settings.timezone
    # Compiling hundreds of patterns would hold up the checks. Once compiled, they are cached.
    task = _valid(await asyncio.to_thread(read_task, document, zone))
    if not context.actor.is_admin:
        await require_members_own(context, task, fields, unsaved)
    if task.filter_sets:
        task = _valid((await read_tasks(context.store, [document], zone))[""])
    with blaming("after"):
        await require_no_cycle(context.store, task, unsaved)
    return task


def _valid(task: Read) -> WatchTask:
    if not isinstance(task, WatchTask):
        raise task
    return task


async def require_writable(
    context: Context, fields: Fields, written: Fields, unsaved: Mapping[str, TaskDocument] = {}
) -> WatchTask:
    """Make every check that adding or editing needs. `written` are the fields that are new or changed."""
    await asyncio.to_thread(_require_fitting, fields, written)
    task = await validate(context, fields, unsaved)
    await require_providers(task, written)
    await _require_channels(context, task, written)
    return task


async def _require_channels(context: Context, task: WatchTask, written: Fields) -> None:
    named = [(field, each) for field, each in written_targets(task, written) if each.provider == CHANNEL]
    if named:
        audience = await Audience.of(context.store, [task], ())
        for field, target in named:
            if audience.expand(task, [target])[0].provider == CHANNEL:
                raise InvalidInputError(f"{field}: {no_such_channel(target.channel_name)}", field)


def _require_fitting(fields: Fields, written: Fields) -> None:
    if len(fields.keys() - {NEXT_TIME, ERROR}) > MAX_FIELDS:
        raise InvalidInputError(f"the task has more than {MAX_FIELDS} fields; keep your own inside `other`")
    for name, value in written.items():
        with blaming(name):
            require_storable({name: value})
    require_unmasked(written)
    if len(dump_extended(fields).encode(errors="replace")) > MAX_DOCUMENT_BYTES:
        raise InvalidInputError("the task is too large; the limit is 1 MiB")


async def add_task(
    context: Context, fields: Fields, first_check_by_caller: bool = False, quota: TaskQuota | None = None
) -> TaskDocument:
    """Store a new task. Raises InvalidInputError, and then stores nothing.

    Pass one `quota` for many writes in a row, so that the owner's tasks are counted once.
    """
    given = {
        name: value
        for name, value in fields.items()
        if name not in (ERROR, PRICE_SUMMARY) and (name, value) != ("_id", None)
    }
    if "_id" in given and not context.actor.is_admin:
        raise ForbiddenError("_id: only an admin may choose a task's id; remove it", "_id")
    fields = await with_owner(
        context, {"_id": Oid.new(), "createdTime": context.clock(), **with_default_focus(given)}
    )
    if "userId" in given:
        await require_known_owner(context, fields)
    task = await require_writable(context, fields, fields)
    if len(id_text(task.key)) > MAX_ID_LENGTH:
        raise InvalidInputError(f"_id: it is longer than {MAX_ID_LENGTH} characters; shorten it", "_id")
    if site_key_of(task.key):
        raise InvalidInputError("_id: it has the form of a site's page; choose another", "_id")
    if first_check_by_caller:  # Without a time, a running service would check it too.
        fields[NEXT_TIME] = task.schedule.next_after(context.clock()) or NEVER
    completer = AddressCompleter(context)
    document = completer.document(task.key, await completer.fields(fields))
    await (quota or TaskQuota(context)).admit(document)
    # JSON shows 7 and "7" alike, so a script that means one of them would edit or delete the other.
    alike = "_id" in given and await context.store.tasks.load(keys_spelled(id_text(task.key)))
    if alike or not await context.store.tasks.insert([document]):
        taken = f"a task with the id {id_text(task.key)} is there already; edit that one"
        raise ConflictError(taken, "_id")
    return document


async def edit_task(
    context: Context, document: TaskDocument, fields: Fields, quota: TaskQuota | None = None
) -> TaskDocument:
    """Make the task read like `fields`. Only what differs is written, so other writers lose nothing."""
    require_visible(context.actor, document)
    _require_no_page(document.key)
    fields = await keeping_owner(
        context, await asyncio.to_thread(keep_masked, fields, document.fields), document
    )
    own = ("_id", NEXT_TIME, ERROR, PRICE_SUMMARY)
    changed = await asyncio.to_thread(changed_fields, fields, document.fields)
    values = {name: value for name, value in changed.items() if name not in own}
    unset = [name for name in document.fields if name not in fields and name not in own]
    edited = {name: value for name, value in (document.fields | values).items() if name not in unset}
    pauses = values.keys() | set(unset) == {"paused"} and isinstance(values.get("paused", False), bool)
    if not pauses:  # Even an invalid task can be paused.
        await require_writable(context, edited, values)
    await (quota or TaskQuota(context)).admit(TaskDocument(document.key, edited), document)
    completer = AddressCompleter(context)
    values = await completer.fields(values)
    await context.store.tasks.update(document.key, values, unset)
    await note_edits(context.store, [stored := completer.document(document.key, edited | values)])
    await mend_alerts(context, document.key, [*values, *unset])
    return stored


async def mend_alerts(context: Context, key: str, edited: Collection[str]) -> None:
    """If these edited fields hold targets, send the task's waiting alerts to the corrected ones."""
    if "notify" in edited or "extra" in edited:
        await follow_edits(context.store, context.settings, [key], context.clock(), just_edited=True)
        await clear_removed_targets(context)


def _require_no_page(key: str) -> None:
    if site_key_of(key):
        raise InvalidInputError(
            "this is a page of a site; edit the site, or leave the page out with "
            "`pagebell pages SITE --exclude URL`"
        )


async def proposed_edit(context: Context, reference: str) -> Fields:
    """Return the values that the proposed repair would write, by the dotted names of their fields."""
    document = await find_task(context, reference)
    state = (await context.store.states.load([document.key])).get(document.key)
    if state is None or state.decision_state.repair is None:
        raise InvalidInputError("no repair is proposed for this task; edit its selector")
    return state.decision_state.repair.values


async def remove_task(context: Context, key: str) -> None:
    """Delete the task and its history. Alerts that it has raised still go out."""
    store = context.store
    if not (context.actor.is_admin or await load_visible(context, [key])):
        raise NotFoundError(f"no task has the id {id_text(key)!r}")
    _require_no_page(key)
    await store.tasks.delete(key)
    await erase_task(store, key, context.clock())
