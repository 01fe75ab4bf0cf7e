"""Replace or patch a stored task, as the API, the client and the dashboard's buttons do."""

from contextlib import suppress

from pagebell.operations.context import Context
from pagebell.operations.tasks.credentials import keep_masked, patched_in_place, require_unmasked
from pagebell.operations.tasks.editing import edit_task, load_task
from pagebell_core.clock import NEVER, parse_duration, to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import id_text
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.patch import from_merge_patch

# A forgotten `userId` would turn a member's task into one of the operator's.
_KEPT_FIELDS = ("_id", "userId", "createdTime")


def replaced(document: TaskDocument, fields: Fields) -> Fields:
    """Return the task's fields after a replacement of the whole document."""
    _require_same_id(document, fields)
    kept = {name: document.fields[name] for name in _KEPT_FIELDS if name in document.fields}
    return {**kept, **fields, "_id": document.fields["_id"]}


def patched(document: TaskDocument, patch: Fields) -> Fields:
    """Return the task's fields after a JSON merge patch."""
    _require_same_id(document, patch)
    fields = document.fields
    return {**patched_in_place(fields, from_merge_patch(fields, patch)), "_id": fields["_id"]}


async def patch_task(context: Context, document: TaskDocument, patch: Fields) -> TaskDocument:
    """Store the task as a JSON merge patch leaves it. Raises InvalidInputError."""
    return await edit_task(context, document, patched(document, patch))


def snooze_patch(duration: str, now: int) -> Fields:
    """Return the patch that holds a task's alerts for a duration such as `2h`, or ends that with `off`."""
    return {"snoozeUntil": None if duration == "off" else to_iso(min(now + parse_duration(duration), NEVER))}


async def with_credentials(context: Context, fields: Fields) -> Fields:
    """Replace masks with the credentials of the actor's task that `_id` names. Raises if a mask remains."""
    if "_id" in fields:
        with suppress(NotFoundError):
            fields = keep_masked(fields, (await load_task(context, str(fields["_id"]))).fields)
    require_unmasked(fields)
    return fields


def _require_same_id(document: TaskDocument, fields: Fields) -> None:
    if fields.get("_id") not in (None, document.fields["_id"], id_text(document.key)):
        raise InvalidInputError("_id: a task's id cannot change; remove it, or create another task", "_id")
