"""Act on many tasks, with a result for each, so that a task that fails stops no other."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from pagebell.operations.checks.requests import request_check
from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import add_task, edit_task, load_task, remove_task
from pagebell.operations.tasks.patching import patch_task
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import reference_to
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.focus import watches_whole_page

Action = Literal["check", "pause", "resume", "tag", "untag", "focus", "remove"]

MAX_TASKS = 500


class BulkOutcome(Struct, frozen=True):
    id: str
    """The id as it was given, or empty for a task that could not be added."""
    error: InvalidInputError | None = None


async def act_on_tasks(
    context: Context,
    action: Action,
    task_ids: Sequence[str],
    tags: Sequence[str] = (),
    focus: Focus | None = None,
) -> list[BulkOutcome]:
    """Apply the action once to each id, spelled as by `reference_to`. Checks are not awaited."""
    require_within_limit(task_ids, "taskIds")
    tags = [tag.strip() for tag in tags if tag.strip()]
    if action in ("tag", "untag") and not tags:
        raise InvalidInputError("name at least one tag", "tags")
    if action == "focus" and not focus:
        raise InvalidInputError("name the focus, content or page", "focus")
    outcomes = []
    for task_id in dict.fromkeys(task_ids):
        try:
            await _act(context, action, await load_task(context, task_id), tags, focus)
        except InvalidInputError as error:
            outcomes.append(BulkOutcome(task_id, error))
        else:
            outcomes.append(BulkOutcome(task_id))
    return outcomes


async def add_tasks(context: Context, documents: Sequence[object]) -> list[BulkOutcome]:
    """Add the tasks in order, so that one can name an earlier one in `after`."""
    require_within_limit(documents, "tasks")
    outcomes = []
    for fields in documents:
        try:
            if not isinstance(fields, dict):
                raise InvalidInputError('a task is an object, like {"pageURL": "https://example.com/"}')
            outcomes.append(BulkOutcome(reference_to((await add_task(context, fields)).key)))
        except InvalidInputError as error:
            outcomes.append(BulkOutcome("", error))
    return outcomes


def require_within_limit(tasks: Sequence[object], field: str) -> None:
    if len(tasks) > MAX_TASKS:
        raise InvalidInputError(f"there are {len(tasks):,} tasks; the limit is {MAX_TASKS}", field)


def require_switchable(document: TaskDocument, focus: Focus | None) -> None:
    """Refuse to call a part furniture that the user has picked, merely because its task was among many."""
    if focus == "content" and not watches_whole_page(document.fields):
        raise InvalidInputError("it watches a part, a price or a list, and not a whole page")


async def _act(
    context: Context, action: Action, document: TaskDocument, tags: Sequence[str], focus: Focus | None
) -> None:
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
        case "tag":
            await edit_task(context, document, _retagged(document.fields, add=tags))
        case "untag":
            await edit_task(context, document, _retagged(document.fields, drop=tags))


def _retagged(fields: Fields, add: Sequence[str] = (), drop: Sequence[str] = ()) -> Fields:
    written = fields.get("tags")
    tags = written if isinstance(written, list) else [written]
    old = [str(as_text(tag)).strip() for tag in tags if not is_blank(tag)]
    new = [tag for tag in dict.fromkeys([*old, *add]) if tag not in drop]
    return fields if new == old else {**fields, "tags": new}
