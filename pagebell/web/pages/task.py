"""A task's overview, with its text, chart and checks, and the buttons in its header."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from pagebell.operations.alerts.statuses import AlertStatus, list_alert_statuses
from pagebell.operations.checks.requests import are_checks_served, await_checks, request_check
from pagebell.operations.context import Context
from pagebell.operations.history.rows import compare_checks, text_now
from pagebell.operations.history.series import load_series
from pagebell.operations.history.timeline import load_timeline
from pagebell.operations.tasks.descriptions import rule_in_words
from pagebell.operations.tasks.editing import remove_task
from pagebell.operations.tasks.patching import patch_task, snooze_patch
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.charts import step_chart
from pagebell.web.pages.task_frame import Instant, is_awaited, task_page
from pagebell.web.render import redirect, task_path
from pagebell_core.task.documents import Fields, TaskDocument

SHOWN_CHARACTERS = 20_000
ALERTS_IN_TIMELINE = 200

router = APIRouter()


@router.get("/tasks/{task_id}")
async def show_task(
    request: Request,
    context: Acting,
    document: OwnTask,
    before: Annotated[int | None, Instant()] = None,
    only: Literal["changed", "failed"] | None = None,
) -> Response:
    view = await view_task(context, document)
    change_marker = await _change_marker(
        context, view
    )  # First, so that the page is never older than its marker.
    timeline = await load_timeline(context, document.key, before, only)
    text = await text_now(context, view.state)
    series = await load_series(context, view.task, text) if view.task and text is not None else None
    baseline = view.state.decision_state.baseline if view.state else None
    alerts: dict[str, list[AlertStatus]] = {}
    for alert_status in (await list_alert_statuses(context, view, limit=ALERTS_IN_TIMELINE)).items:
        alerts.setdefault(alert_status.alert.check_id, []).append(alert_status)
    return await task_page(
        request,
        context,
        view,
        "task/overview.html",
        text=text and text[:SHOWN_CHARACTERS],
        text_is_cut=len(text or "") > SHOWN_CHARACTERS,
        baseline=baseline,
        rule=rule_in_words(view.task.when) if view.task and view.task.when else None,
        chart=step_chart(series, baseline.seen_at) if series and series.points[1:] and baseline else None,
        timeline=timeline,
        alerts=alerts,
        change_marker=change_marker,
        before=before,
        only=only,
    )


@router.get("/tasks/{task_id}/text")
async def show_text(
    context: Acting, document: OwnTask, at: Annotated[int | None, Instant()] = None
) -> Response:
    if at is not None:
        return PlainTextResponse((await compare_checks(context, document.key, at, at)).change.current)
    return PlainTextResponse(await text_now(context, (await view_task(context, document)).state) or "")


@router.get("/tasks/{task_id}/pulse")
async def show_change_marker(context: Acting, document: OwnTask) -> Response:
    """Answer the polling of a page that waits for a check."""
    return JSONResponse({"pulse": await _change_marker(context, await view_task(context, document))})


async def _change_marker(context: Context, view: TaskView) -> str | None:
    """Return a text that changes when the page has news, or None if no check or alert is about to finish."""
    newest = (await list_alert_statuses(context, view, limit=10)).items
    going_out = sum(alert_status.status == "waiting" and alert_status.at is None for alert_status in newest)
    if not (going_out or is_awaited(view)):
        return None
    state = view.state
    attempt = state.pending.attempt if state and state.pending else 1
    return f"{state.last_time if state else 0} {attempt} {going_out} {is_awaited(view)}"


INLINE_CHECK_SECONDS = 60


@router.post("/tasks/{task_id}/check")
async def check(request: Request, context: Acting, document: OwnTask) -> Response:
    report = await request_check(context, [document])
    report.require_all()
    if not await are_checks_served(context):
        await await_checks(context, report, INLINE_CHECK_SECONDS)
    return redirect(request, task_path(document.key))


@router.post("/tasks/{task_id}/pause")
async def pause(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _patch(request, context, document, {"paused": True}, "Paused.")


@router.post("/tasks/{task_id}/resume")
async def resume(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _patch(request, context, document, {"paused": False}, "Resumed.")


@router.post("/tasks/{task_id}/snooze")
async def snooze(
    request: Request, context: Acting, document: OwnTask, duration: Annotated[str, Form()]
) -> Response:
    notice = "The snooze has ended." if duration == "off" else None
    return await _patch(request, context, document, snooze_patch(duration, context.clock()), notice)


@router.post("/tasks/{task_id}/repair")
async def repair(
    request: Request, context: Acting, document: OwnTask, selector: Annotated[list[str], Form()]
) -> Response:
    """Accept the selectors that the form showed, since a later check may have proposed others."""
    selectors = {"cssSelector": selector[0] if len(selector) == 1 else selector}
    return await _patch(request, context, document, selectors, "The selector is repaired.")


@router.post("/tasks/{task_id}/remove")
async def remove(request: Request, context: Acting, document: OwnTask) -> Response:
    await remove_task(context, document.key)
    return redirect(request, "/tasks", "The task and its history are removed.")


async def _patch(
    request: Request, context: Context, document: TaskDocument, values: Fields, notice: str | None
) -> Response:
    await patch_task(context, document, values)
    return redirect(request, task_path(document.key), notice)
