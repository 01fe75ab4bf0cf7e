"""The buttons in a task's header."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pagebell.operations.checks.requests import are_checks_served, await_checks, request_check
from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import edit_task, remove_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.render import redirect, task_path
from pagebell_core.clock import NEVER, parse_duration, to_iso
from pagebell_core.task.documents import Fields, TaskDocument

STAND_IN_SECONDS = 60

router = APIRouter(prefix="/tasks/{task_id}")


@router.post("/check")
async def check(request: Request, context: Acting, document: OwnTask) -> Response:
    report = await request_check(context, [document])
    report.require_all()
    if not await are_checks_served(context):
        await await_checks(context, report, STAND_IN_SECONDS)
    return redirect(request, task_path(document.key))


@router.post("/pause")
async def pause(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _set(request, context, document, {"paused": True}, "Paused.")


@router.post("/resume")
async def resume(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _set(request, context, document, {"paused": False}, "Resumed.")


@router.post("/snooze")
async def snooze(
    request: Request, context: Acting, document: OwnTask, duration: Annotated[str, Form()]
) -> Response:
    if duration == "off":
        return await _set(request, context, document, {"snoozeUntil": None}, "The snooze has ended.")
    until = to_iso(min(context.clock() + parse_duration(duration), NEVER))
    return await _set(request, context, document, {"snoozeUntil": until}, None)


@router.post("/repair")
async def repair(
    request: Request, context: Acting, document: OwnTask, selector: Annotated[list[str], Form()]
) -> Response:
    """The form names the selectors that it showed: a later check may have proposed others."""
    selectors = {"cssSelector": selector[0] if len(selector) == 1 else selector}
    return await _set(request, context, document, selectors, "The selector is repaired.")


@router.post("/remove")
async def remove(request: Request, context: Acting, document: OwnTask) -> Response:
    await remove_task(context, document.key)
    return redirect(request, "/tasks", "The task and its history are removed.")


async def _set(
    request: Request, context: Context, document: TaskDocument, values: Fields, notice: str | None
) -> Response:
    """None unsets a field."""
    unset = {name for name, value in values.items() if value is None}
    fields = {name: value for name, value in (document.fields | values).items() if name not in unset}
    await edit_task(context, document, fields)
    return redirect(request, task_path(document.key), notice)
