"""Add a task unless one watches the same thing, even while other processes try the same."""

import json

from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import add_task, find_twin
from pagebell_content.hashing import sha256
from pagebell_core.errors import ConflictError
from pagebell_core.ids import Oid
from pagebell_core.task.documents import Fields, TaskDocument


async def add_unless_watched(
    context: Context, fields: Fields, first_check_by_caller: bool = False
) -> tuple[TaskDocument, bool]:
    """Return the task with this page and selector, and whether it was there already.

    Callers that race derive the same id from the page and the selector, and the store takes an id only once.
    An id whose task has since been edited to watch something else is passed over.
    """
    attempt, has_own_id = 0, fields.get("_id") is not None
    while not (twin := await find_twin(context, fields)):
        named = fields if has_own_id else fields | {"_id": _derived_id(fields, attempt)}
        try:
            return await add_task(context, named, first_check_by_caller), False
        except ConflictError:
            if has_own_id and attempt:
                raise
        attempt += 1
    return twin, True


def _derived_id(fields: Fields, attempt: int) -> Oid:
    watched = json.dumps([fields.get("pageURL"), fields.get("cssSelector") or None, attempt], default=str)
    return Oid(sha256(watched.encode())[:24])
