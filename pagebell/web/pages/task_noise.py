"""The pages that hide a task's noise, from a selected text or from a suggestion."""

import asyncio
import json
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from pydantic import TypeAdapter, ValidationError

from pagebell.operations.context import Context
from pagebell.operations.history.replay import replay_turn
from pagebell.operations.history.rows import text_now
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.failures import status_of
from pagebell.web.pages.task_frame import task_page
from pagebell.web.render import redirect, task_path
from pagebell_core.errors import InvalidInputError, PagebellError
from pagebell_core.task.documents import Fields, TaskDocument

router = APIRouter(prefix="/tasks/{task_id}")


@router.get("/ignore")
async def show_ignore(
    request: Request,
    context: Acting,
    document: OwnTask,
    text: str = "",
    before: str = "",
    after: str = "",
    pattern: str = "",
) -> Response:
    """Try a pattern. `text` is a selection, and `before` and `after` are the rest of its line."""
    from pagebell.operations.history.suggestions import try_ignoring
    from pagebell_content.noise.selection import patterns_for

    view = await view_task(context, document)
    shown: dict[str, object] = {"choices": [], "effect": None, "error": None}
    status = 200
    try:
        today = await text_now(context, view.state) or ""
        is_list = bool(view.task and view.task.definition.kind == "items")
        choices = await asyncio.to_thread(patterns_for, text, before, after, today, is_list) if text else []
        shown["choices"] = choices
        if pattern := pattern or (choices[0].pattern if choices else ""):
            async with replay_turn():
                shown["effect"] = await try_ignoring(context, document, pattern, today)
    except PagebellError as error:
        shown["error"], status = error, status_of(error)
    selection = {"text": text, "before": before, "after": after}
    return await task_page(
        request, context, view, "task/ignore.html", status, pattern=pattern, selection=selection, **shown
    )


@router.post("/ignore")
async def ignore(
    request: Request, context: Acting, document: OwnTask, pattern: Annotated[str, Form()]
) -> Response:
    return await _save(request, context, document, {"ignore": [pattern]}, "The text is ignored from now on.")


@router.get("/noise")
async def show_suggestions(request: Request, context: Acting, document: OwnTask) -> Response:
    from pagebell.operations.history.suggestions import edit_for, suggest_filters

    view = await view_task(context, document)
    try:
        async with replay_turn():
            report = await suggest_filters(context, document)
    except PagebellError as error:
        status = status_of(error)
        return await task_page(request, context, view, "task/noise.html", status, report=None, error=error)
    return await task_page(
        request,
        context,
        view,
        "task/noise.html",
        report=report,
        filters_of=lambda suggestions: edit_for({}, [each.proposal for each in suggestions]),
        as_json=json.dumps,
    )


@router.post("/noise")
async def apply_suggestion(
    request: Request, context: Acting, document: OwnTask, filters: Annotated[str, Form()]
) -> Response:
    return await _save(request, context, document, _read_filters(filters), "The noise is hidden from now on.")


async def _save(
    request: Request, context: Context, document: TaskDocument, filters: Fields, message: str
) -> Response:
    from pagebell.operations.history.suggestions import add_filters

    task = (await view_task(context, await add_filters(context, document, filters))).task
    if task and task.definition.visual and filters.keys() != {"remove"}:
        message = "The filter is saved. It changes only the text, so the picture can still alert."
    return redirect(request, task_path(document.key), message)


def _read_filters(text: str) -> Fields:
    try:
        return TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError:
        raise InvalidInputError("the filters are not a JSON object; load the page again", "filters") from None
