"""The parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Query

from pagebell.operations.listing import MAX_SEARCH_LENGTH, TaskFilter
from pagebell_core.models.filing import TaskStatus

MAX_LIMIT = 200

Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(max_length=4000, description="The `nextCursor` of the page before.")]


async def _task_filter(
    search: Annotated[
        str, Query(max_length=MAX_SEARCH_LENGTH, description="Words in the name, URL, tags or id.")
    ] = "",
    tag: Annotated[str | None, Query(max_length=1000, description="Only tasks with this tag.")] = None,
    status: Annotated[TaskStatus | None, Query(description="Only tasks that stand so.")] = None,
) -> TaskFilter:
    return TaskFilter(search=search, tag=tag, status=status)


Filter = Annotated[TaskFilter, Depends(_task_filter)]
