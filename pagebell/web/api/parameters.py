"""The parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.dependencies.utils import get_flat_params

from pagebell.operations.tasks.listing import MAX_SEARCH_LENGTH, TaskFilter
from pagebell.web.access import Acting
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.listing_keys import TaskStatus

MAX_LIMIT = 200

Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(max_length=4000, description="The `nextCursor` of the page before.")]


async def require_known_parameters(request: Request, _: Acting) -> None:
    """Refuse an unknown parameter. A misspelt filter would make a script act on every task."""
    declared = get_flat_params(request.scope["route"].dependant)
    known = [each.alias for each in declared if each.alias not in request.path_params]
    for name in request.query_params:
        if name not in known:
            fix = f"use {', '.join(known)}" if known else "this address takes none"
            raise InvalidInputError(f"there is no parameter {name[:100]!r}; {fix}", name[:100])


async def _task_filter(
    search: Annotated[
        str, Query(max_length=MAX_SEARCH_LENGTH, description="Words in the name, URL, tags or id.")
    ] = "",
    tag: Annotated[str | None, Query(max_length=1000, description="Only tasks with this tag.")] = None,
    status: Annotated[TaskStatus | None, Query(description="Only tasks with this status.")] = None,
) -> TaskFilter:
    return TaskFilter(search=search, tag=tag, status=status)


Filter = Annotated[TaskFilter, Depends(_task_filter)]
