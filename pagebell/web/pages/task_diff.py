"""The pages that show what changed between two checks, and that hide the changes which are noise."""

import asyncio
import json
from bisect import bisect
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Path, Query, Request, Response
from pydantic import BeforeValidator, TypeAdapter, ValidationError

from pagebell.operations.context import Context
from pagebell.operations.history.focusing import CorrectionKind, plan_correction, remove_corrections
from pagebell.operations.history.holds import with_current_holds
from pagebell.operations.history.inbox import mark_read
from pagebell.operations.history.replay import replay_turn
from pagebell.operations.history.rows import CheckComparison, compare_checks, find_check, text_now
from pagebell.operations.history.screenshots import load_screenshot
from pagebell.operations.history.timeline import list_versions
from pagebell.operations.tasks.editing import validate
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.diff_layout import lay_out
from pagebell.web.failures import status_of
from pagebell.web.pages.task import task_page
from pagebell.web.render import redirect
from pagebell_content.summary.passages import split_furniture
from pagebell_core.errors import InvalidInputError, PagebellError
from pagebell_core.ids import task_path
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import Fields, TaskDocument

VERSIONS_EACH_WAY = 1000
"""From and To list so many versions before and after each chosen one, and say so if there are more."""
_HASH = "^[0-9a-f]{64}$"
_BLANK_IS_NONE = BeforeValidator(lambda value: value or None)

router = APIRouter(prefix="/tasks/{task_id}")


@router.get("/diff")
async def show_diff(
    request: Request,
    context: Acting,
    document: OwnTask,
    start: Annotated[int | None, _BLANK_IS_NONE, Query(alias="from")] = None,
    end: Annotated[int | None, _BLANK_IS_NONE, Query(alias="to")] = None,
    layout: Literal["inline", "side"] = "inline",
) -> Response:
    return await _diff_page(request, context, document, start, end, layout)


async def _diff_page(
    request: Request,
    context: Context,
    document: TaskDocument,
    start: int | None,
    end: int | None,
    layout: str = "inline",
    status: int = 200,
    **outcome: object,
) -> Response:
    comparison = await compare_checks(context, document.key, start, end)
    [row] = await with_current_holds(context, [comparison.change.row])
    chosen = [each for each in (row, comparison.start) if each]
    versions = {each.begin_time: each for each in await list_versions(context, document.key)} | {
        each.begin_time: each for each in chosen
    }
    listed = _times_near(sorted(versions), [each.begin_time for each in chosen])
    changes = [time for time, each in versions.items() if each.verdict == "changed"]
    return await task_page(
        request,
        context,
        await view_task(context, document),
        "task/diff.html",
        status,
        comparison=comparison,
        row=row,
        start=start,
        layout=layout,
        versions=[versions[time] for time in listed],
        version_count=len(versions),
        older=max((time for time in changes if time < row.begin_time), default=None),
        newer=min((time for time in changes if time > row.begin_time), default=None),
        **await asyncio.to_thread(_diff_values, comparison),
        **outcome,
    )


def _times_near(times: list[int], chosen: list[int]) -> list[int]:
    """Pick the first and the last of the sorted times, and those around the chosen ones, newest first."""
    near = {times[0], times[-1]}
    for end in (bisect(times, each) for each in chosen):
        near.update(times[max(end - 1 - VERSIONS_EACH_WAY, 0) : end + VERSIONS_EACH_WAY])
    return sorted(near, reverse=True)


def _diff_values(comparison: CheckComparison) -> dict[str, Any]:
    change = comparison.change
    diff = change.diff
    content, furniture = split_furniture(diff, None if comparison.start else change.row.outline)
    return {
        "change_summary": change.change_summary,
        "summary": diff.summary(),
        "diff": lay_out(content),
        "furniture": lay_out(furniture),
    }


@router.post("/mark")
async def mark(
    request: Request,
    context: Acting,
    document: OwnTask,
    at: Annotated[int, Form()],
    kind: Annotated[CorrectionKind, Form()],
) -> Response:
    """Correct the judgement of a change, and show the backtest with a form that undoes it."""
    row = await find_check(context, document.key, at, "at")
    try:
        before = (await validate(context, document.fields)).definition
        async with replay_turn():
            edit = await plan_correction(context, document, row, kind == "matters")
        document = await edit.save(context)
    except PagebellError as error:
        return await _diff_page(
            request, context, document, None, at, status=status_of(error), kind=kind, error=error
        )
    return await _diff_page(request, context, document, None, at, kind=kind, correction=edit, before=before)


@router.post("/unmark")
async def unmark(
    request: Request,
    context: Acting,
    document: OwnTask,
    kind: Annotated[CorrectionKind, Form()],
    selector: Annotated[list[str] | None, Form()] = None,
    restored: Annotated[list[str] | None, Form()] = None,
    focus: Annotated[Focus | None, Form()] = None,
    at: Annotated[int | None, Form()] = None,
) -> Response:
    """Remove a correction. `at` names the change on whose page it was undone."""
    await remove_corrections(context, document, kind, selector or (), restored or (), focus)
    below = "" if at is None else "/diff"
    return redirect(request, task_path(document.key, below), "The correction is removed.", to=at)


@router.post("/read")
async def read(request: Request, context: Acting, document: OwnTask, at: Annotated[int, Form()]) -> Response:
    await mark_read(context, document, at)
    if "x-csrf-token" in request.headers:  # A script, which stays on its page.
        return Response(status_code=204)
    return redirect(request, task_path(document.key, "/diff"), "Marked as read.", to=at)


@router.get("/screenshots/{name}")
async def show_screenshot(
    context: Acting,
    document: OwnTask,
    name: Annotated[str, Path(pattern=_HASH)],
    against: Annotated[str | None, Query(pattern=_HASH)] = None,
) -> Response:
    screenshot = await load_screenshot(context, document.key, name, against)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(screenshot.content, media_type=screenshot.media_type, headers=headers)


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
    selection = {"text": text, "before": before, "after": after}
    if view.task and view.task.definition.visual:
        return await _show_masks(request, context, view, selection)
    shown: dict[str, object] = {"choices": [], "effect": None, "error": None}
    status = 200
    try:
        today = await text_now(context, view.state) or ""
        is_list = bool(view.task and view.task.definition.kind == "items")
        choices = await asyncio.to_thread(patterns_for, text, before, after, today, is_list) if text else []
        offered = [each.pattern for each in choices]
        shown["choices"], is_typed = choices, bool(pattern)
        if pattern := pattern or next(iter(offered), ""):
            async with replay_turn():
                effect = await try_ignoring(context, document, pattern, today, offered)
                while not (is_typed or effect.silenced) and (
                    offered := [x for x in offered if x in effect.useful]
                ):
                    pattern = offered[0]
                    effect = await try_ignoring(context, document, pattern, today, offered)
            shown |= {"effect": effect, "choices": [x for x in choices if x.pattern in effect.useful]}
    except PagebellError as error:
        shown["error"], status = error, status_of(error)
    return await task_page(
        request, context, view, "task/ignore.html", status, pattern=pattern, selection=selection, **shown
    )


async def _show_masks(
    request: Request, context: Context, view: TaskView, selection: dict[str, str]
) -> Response:
    from pagebell.operations.history.picture_masks import try_masks

    shown: dict[str, object] = {"effects": [], "error": None}
    status, parts = 200, (selection[name] for name in ("before", "text", "after"))
    try:
        async with replay_turn():
            shown["effects"] = await try_masks(context, view.document, *parts)
    except PagebellError as error:
        shown["error"], status = error, status_of(error)
    return await task_page(
        request, context, view, "task/ignore_element.html", status, selection=selection, **shown
    )


@router.post("/ignore")
async def ignore(
    request: Request,
    context: Acting,
    document: OwnTask,
    pattern: Annotated[str, Form()] = "",
    selector: Annotated[str, Form()] = "",
) -> Response:
    if selector:
        from pagebell.operations.history.picture_masks import add_mask

        await add_mask(context, document, selector)
        return redirect(
            request, task_path(document.key), "The element is left out of the text and the picture."
        )
    if not pattern:
        raise InvalidInputError("give a pattern to ignore", "pattern")
    return await _save(request, context, document, {"ignore": [pattern]}, "The text is ignored from now on.")


@router.get("/noise")
async def show_suggestions(request: Request, context: Acting, document: OwnTask) -> Response:
    from pagebell.operations.history.suggestions import edit_for, suggest_filters

    view = await view_task(context, document)
    try:
        async with replay_turn():
            report = await suggest_filters(context, document)
    except PagebellError as error:
        status = 200 if view.task and view.task.definition.visual else status_of(error)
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

    await add_filters(context, document, filters)
    return redirect(request, task_path(document.key), message)


def _read_filters(text: str) -> Fields:
    try:
        return TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError:
        raise InvalidInputError("the filters are not a JSON object; load the page again", "filters") from None
