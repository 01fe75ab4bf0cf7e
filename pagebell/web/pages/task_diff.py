"""What changed between two checks of a task."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Path, Query, Request, Response
from pydantic import BeforeValidator

from pagebell.operations.history.inbox import mark_read
from pagebell.operations.history.rows import CheckComparison, compare_checks
from pagebell.operations.history.screenshots import load_screenshot
from pagebell.operations.history.timeline import versions_near
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.diff_layout import lay_out
from pagebell.web.pages.task_frame import task_page
from pagebell.web.render import redirect, task_path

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
    comparison = await compare_checks(context, document.key, start, end)
    row = comparison.change.row
    near = await versions_near(context, document.key, row.begin_time)
    versions = {each.begin_time: each for each in (*near, row, comparison.start) if each}
    changes = [time for time, each in versions.items() if each.verdict == "changed"]
    return await task_page(
        request,
        context,
        await view_task(context, document),
        "task/diff.html",
        comparison=comparison,
        row=row,
        start=start,
        layout=layout,
        versions=[versions[time] for time in sorted(versions, reverse=True)],
        older=max((time for time in changes if time < row.begin_time), default=None),
        newer=min((time for time in changes if time > row.begin_time), default=None),
        **await asyncio.to_thread(_diff_values, comparison),
    )


def _diff_values(comparison: CheckComparison) -> dict[str, Any]:
    diff = comparison.change.diff
    return {
        "change_summary": comparison.change.change_summary,
        "summary": diff.summary(),
        "diff": lay_out(diff),
    }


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
