"""The routes that switch a task's focus, and that correct the judgement of a change."""

from fastapi import APIRouter
from pydantic import Field

from pagebell.operations.context import Context
from pagebell.operations.history.focusing import CorrectionKind, FocusEdit, plan_correction, plan_switch
from pagebell.operations.history.replay import replay_turn
from pagebell.operations.history.rows import find_check, latest_rows
from pagebell.operations.json_output import public_focus_edit
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import ApiInput, ApiModel, Body, parsed, request_body
from pagebell_core.errors import NotFoundError
from pagebell_core.task.definition import Focus

router = APIRouter(tags=["Tasks"])


class FocusRequest(ApiInput):
    focus: Focus
    dry_run: bool = False
    """Save nothing."""


class MarkRequest(ApiInput):
    kind: CorrectionKind = Field(alias="as")
    begin_time: int | None = None
    """The check that found the change. Default: the last change."""
    dry_run: bool = False
    """Save nothing."""


class FocusBacktest(ApiModel):
    """The past alerts of the task as it was before the request, and as the request makes it."""

    task_id: str
    focus: Focus
    selectors: list[str]
    """What a correction adds to `matters` or `furniture`."""
    checks: int
    alerts_before: int
    alerts_after: int
    incomplete: bool


@router.post(
    "/tasks/{task_id}/focus",
    openapi_extra=request_body(FocusRequest.described(), {"focus": "content", "dryRun": True}),
)
async def switch_focus(context: Acting, document: OwnTask, body: Body) -> FocusBacktest:
    """Makes changes to the page's furniture minor, or makes every change count."""
    arguments = parsed(FocusRequest, body)
    async with replay_turn():
        edit = await plan_switch(context, document, arguments.focus)
    return await _finish(context, edit, arguments.dry_run)


@router.post("/tasks/{task_id}/mark", openapi_extra=request_body(MarkRequest.described(), {"as": "matters"}))
async def mark_change(context: Acting, document: OwnTask, body: Body) -> FocusBacktest:
    """Corrects the judgement of a change. Later changes to the same parts are judged the same way."""
    arguments = parsed(MarkRequest, body)
    changes = await latest_rows(context, document.key, 1, "changed")
    if not changes:
        raise NotFoundError("the task's history holds no change", "beginTime")
    time = arguments.begin_time
    row = changes[0] if time is None else await find_check(context, document.key, time, "beginTime")
    async with replay_turn():
        edit = await plan_correction(context, document, row, arguments.kind == "matters")
    return await _finish(context, edit, arguments.dry_run)


async def _finish(context: Context, edit: FocusEdit, dry_run: bool) -> FocusBacktest:
    if not dry_run:
        await edit.save(context)
    return FocusBacktest.model_validate(public_focus_edit(edit))
