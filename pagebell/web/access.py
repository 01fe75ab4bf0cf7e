"""Who is asking. Handlers name what they need, and never look at cookies or tokens themselves."""

from typing import Annotated

from fastapi import Depends, Request
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import load_task
from pagebell.web.backend import Serving
from pagebell.web.identity import turn_away
from pagebell_core.task.documents import TaskDocument


async def _acting(request: Request, backend: Serving) -> Context:
    if request.state.actor is None:
        raise turn_away(request)
    return replace(backend.context, actor=request.state.actor)


Acting = Annotated[Context, Depends(_acting)]


async def _administering(context: Acting) -> Context:
    context.actor.require_admin("see or do this")
    return context


Administering = Annotated[Context, Depends(_administering)]


async def _own_task(context: Acting, task_id: str) -> TaskDocument:
    return await load_task(context, task_id)


OwnTask = Annotated[TaskDocument, Depends(_own_task)]
"""The task that `{task_id}` in the path names. Someone else's is not found."""
