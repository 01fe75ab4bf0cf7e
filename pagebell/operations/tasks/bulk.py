"""Act on many tasks, with a result for each, so that a task that fails stops no other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from msgspec import Struct

from pagebell.operations.checks.requests import request_check
from pagebell.operations.context import Context
from pagebell.operations.tasks.bulk_edits import (
    owner_id,
    require_valid,
    schedule_fields,
    with_more_targets,
    with_targets,
    without_targets,
)
from pagebell.operations.tasks.editing import add_task, edit_task, load_task, remove_task
from pagebell.operations.tasks.patching import patch_task
from pagebell.operations.tasks.task_quota import TaskQuota
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import reference_to
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.focus import watches_whole_page
from pagebell_core.task.patch import apply_patch
from pagebell_core.task.target_lines import with_mailto

Action = Literal[
    "check", "pause", "resume", "tag", "untag", "focus", "remove",
    "setTargets", "addTargets", "removeTargets", "defaultTargets", "schedule", "owner",
]  # fmt: skip
Edit = Callable[[Fields], Fields]

MAX_TASKS = 500


class BulkOutcome(Struct, frozen=True):
    id: str
    """The id as it was given, or empty for a task that could not be added."""
    error: InvalidInputError | None = None
    unchanged: bool = False
    """The task was as the edit would leave it."""


class BulkValues(Struct, frozen=True):
    """What an action needs besides its tasks."""

    tags: Sequence[str] = ()
    focus: Focus | None = None
    targets: Sequence[str] = ()
    schedule: str = ""
    owner: str | None = None
    """The mail address of an account, or "" for no owner."""


_NO_VALUES = BulkValues()


async def act_on_tasks(
    context: Context,
    action: Action,
    task_ids: Sequence[str],
    values: BulkValues = _NO_VALUES,
    limit: int = MAX_TASKS,
) -> list[BulkOutcome]:
    """Apply the action once to each id, spelled as by `reference_to`. Checks are not awaited."""
    require_within_limit(task_ids, "taskIds", limit)
    if action == "focus" and not values.focus:
        raise InvalidInputError("name the focus, content or page", "focus")
    edit = await _edit_for(context, action, values)
    outcomes, quota = [], TaskQuota(context)
    for task_id in dict.fromkeys(task_ids):
        try:
            document = await load_task(context, task_id)
            if edit is None:
                await _act(context, action, document, values.focus)
            elif (fields := edit(document.fields)) != document.fields:
                await edit_task(context, document, fields, quota)
            outcomes.append(BulkOutcome(task_id, unchanged=edit is not None and fields == document.fields))
        except InvalidInputError as error:
            outcomes.append(BulkOutcome(task_id, error))
    return outcomes


async def _edit_for(context: Context, action: Action, values: BulkValues) -> Edit | None:
    """Check the values once, and return the edit that the action makes, if it makes one from them."""
    match action:
        case "tag" | "untag":
            if not (tags := [tag.strip() for tag in values.tags if tag.strip()]):
                raise InvalidInputError("name at least one tag", "tags")
            return partial(_retagged, add=tags) if action == "tag" else partial(_retagged, drop=tags)
        case "setTargets" | "addTargets" | "removeTargets":
            return await _target_edit(context, action, values.targets)
        case "defaultTargets":
            return partial(with_targets, targets=())
        case "schedule":
            await require_valid(context, schedule := schedule_fields(values.schedule))
            return partial(apply_patch, patch={(name,): value for name, value in schedule.items()})
        case "owner":
            if values.owner is None:
                raise InvalidInputError("name the owner by their mail address", "owner")
            return partial(apply_patch, patch={("userId",): await owner_id(context, values.owner)})
    return None


async def _target_edit(context: Context, action: Action, written: Sequence[str]) -> Edit:
    if not (targets := list(dict.fromkeys(filter(None, map(with_mailto, written))))):
        raise InvalidInputError("name at least one target", "targets")
    if action == "removeTargets":
        return partial(without_targets, targets=targets)
    # Each owner has channels of their own, so among many owners' tasks a channel is checked for each task.
    checked = [each for each in targets if context.actor.scope or not each.startswith("channel:")]
    await require_valid(context, {"notify": checked})
    return partial(with_targets if action == "setTargets" else with_more_targets, targets=targets)


async def add_tasks(context: Context, documents: Sequence[object]) -> list[BulkOutcome]:
    """Add the tasks in order, so that one can name an earlier one in `after`."""
    require_within_limit(documents, "tasks")
    outcomes, quota = [], TaskQuota(context)
    for fields in documents:
        try:
            if not isinstance(fields, dict):
                raise InvalidInputError('a task is an object, like {"pageURL": "https://example.com/"}')
            outcomes.append(BulkOutcome(reference_to((await add_task(context, fields, quota=quota)).key)))
        except InvalidInputError as error:
            outcomes.append(BulkOutcome("", error))
    return outcomes


def require_within_limit(tasks: Sequence[object], field: str, limit: int = MAX_TASKS) -> None:
    if len(tasks) > limit:
        raise InvalidInputError(f"there are {len(tasks):,} tasks; the limit is {limit:,}", field)


def require_switchable(document: TaskDocument, focus: Focus | None) -> None:
    """Refuse to call a part furniture that the user has picked, merely because its task was among many."""
    if focus == "content" and not watches_whole_page(document.fields):
        raise InvalidInputError("it watches a part, a price or a list, and not a whole page")


async def _act(context: Context, action: Action, document: TaskDocument, focus: Focus | None) -> None:
    match action:
        case "check":
            (await request_check(context, [document])).require_all()
        case "remove":
            await remove_task(context, document.key)
        case "pause" | "resume":
            await patch_task(context, document, {"paused": action == "pause"})
        case "focus":
            require_switchable(document, focus)
            await patch_task(context, document, {"focus": focus})


def _retagged(fields: Fields, add: Sequence[str] = (), drop: Sequence[str] = ()) -> Fields:
    written = fields.get("tags")
    tags = written if isinstance(written, list) else [written]
    old = [str(as_text(tag)).strip() for tag in tags if not is_blank(tag)]
    new = [tag for tag in dict.fromkeys([*old, *add]) if tag not in drop]
    return fields if new == old else {**fields, "tags": new}
