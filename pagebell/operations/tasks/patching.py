"""The fields that a task has after a replacement or a patch."""

from contextlib import suppress

from pagebell.operations.context import Context
from pagebell.operations.tasks.credentials import keep_masked, require_unmasked
from pagebell.operations.tasks.editing import load_task
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import id_text
from pagebell_core.task.documents import Fields, TaskDocument

# A forgotten `userId` would turn a member's task into one of the operator's.
_LASTING = ("_id", "userId", "createdTime")


def replaced(document: TaskDocument, fields: Fields) -> Fields:
    _require_same_id(document, fields)
    lasting = {name: document.fields[name] for name in _LASTING if name in document.fields}
    return {**lasting, **fields, "_id": document.fields["_id"]}


def patched(document: TaskDocument, patch: Fields) -> Fields:
    """As RFC 7396 has it: objects merge, null removes, and anything else replaces."""
    _require_same_id(document, patch)
    return {**_merged(document.fields, patch), "_id": document.fields["_id"]}


async def with_credentials(context: Context, fields: Fields) -> Fields:
    """Masks become the credentials of the actor's task that `_id` names. Raises for one that is left."""
    if "_id" in fields:
        with suppress(NotFoundError):
            fields = keep_masked(fields, (await load_task(context, str(fields["_id"]))).fields)
    require_unmasked(fields)
    return fields


def _merged(old: object, patch: Fields) -> Fields:
    merged = dict(old) if isinstance(old, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merged(merged.get(name), value) if isinstance(value, dict) else value
    return merged


def _require_same_id(document: TaskDocument, fields: Fields) -> None:
    if fields.get("_id") not in (None, document.fields["_id"], id_text(document.key)):
        raise InvalidInputError("_id: a task's id cannot change; remove it, or create another task", "_id")
