"""A task's overview and alerts, and the header with notices and buttons that all its pages share."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from pagebell.operations.alerts.dead_letters import load_letter, retry_letter
from pagebell.operations.alerts.samples import SampleResult, recipients_of, send_samples
from pagebell.operations.alerts.statuses import AlertStatus, list_alert_statuses
from pagebell.operations.checks.acceptance import accept_page
from pagebell.operations.checks.requests import are_checks_served, await_checks, request_check
from pagebell.operations.context import Context
from pagebell.operations.history.rows import compare_checks, text_now
from pagebell.operations.history.series import load_series
from pagebell.operations.history.timeline import load_timeline
from pagebell.operations.sites.pages import list_pages
from pagebell.operations.tasks.descriptions import rule_as_clause, schedule_in_words
from pagebell.operations.tasks.editing import edit_task, remove_task
from pagebell.operations.tasks.patching import patch_task, snooze_patch
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.backend import Serving
from pagebell.web.charts import step_chart
from pagebell.web.render import page, redirect, url
from pagebell_content.hashing import sha256
from pagebell_core.alerting.corrections import find_corrections
from pagebell_core.clock import NEVER
from pagebell_core.errors import NotFoundError
from pagebell_core.ids import task_path
from pagebell_core.records.check import SelectorRepair
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.patch import apply_patch, parse_path

SHOWN_CHARACTERS = 20_000
ALERTS_IN_TIMELINE = 200
ALERTS_IN_TAB = 30
PAGES_IN_OVERVIEW = 10
INLINE_CHECK_SECONDS = 60
SEARCHED_FOR_LAST_DELIVERY = 200
SNOOZES = {"1h": "1 hour", "8h": "8 hours", "1d": "1 day", "7d": "1 week"}

Instant = partial(Query, ge=0, le=NEVER)

router = APIRouter()


def is_awaited(view: TaskView) -> bool:
    """Say whether a check is requested or due, so that the page will soon be out of date."""
    if view.task and view.state and (view.state.on_request or (view.site and view.site.round)):
        return True
    retrying = view.state and view.state.pending and view.state.pending.attempt > 1
    return any(time <= view.now or retrying for time in view.upcoming(1))


async def task_page(
    request: Request, context: Context, view: TaskView, template: str, status: int = 200, **values: object
) -> Response:
    def here(below: str = "", **query: object) -> str:
        return url(request, task_path(view.document.key, below), **query)

    awaited = is_awaited(view)
    return page(
        request,
        template,
        status,
        view=view,
        here=here,
        schedule=view.task and schedule_in_words(view.task.schedule),
        repair=_open_repair(view),
        snoozes=SNOOZES,
        awaited=awaited,
        unserved=awaited and not await are_checks_served(context),
        can_ignore=view.task
        and view.task.definition.kind != "price"
        and not (view.task.definition.visual and view.task.definition.kind != "text"),
        **values,
    )


def _open_repair(view: TaskView) -> SelectorRepair | None:
    """Return a proposal that is not yet accepted. The state keeps it until the next good check."""
    if not (view.task and view.state and (baseline := view.state.decision_state.baseline)):
        return None
    return view.state.decision_state.repair if baseline.source == view.task.definition.source else None


@router.get("/tasks/{task_id}")
async def show_task(
    request: Request,
    context: Acting,
    document: OwnTask,
    before: Annotated[int | None, Instant()] = None,
    only: Literal["changed", "failed"] | None = None,
) -> Response:
    view = await view_task(context, document)
    marker = await _change_marker(context, view)  # First, so that the page is never older than its marker.
    timeline = await load_timeline(context, document.key, before, only)
    text = await text_now(context, view.state)
    series = await load_series(context, view.task, text) if view.task and text is not None else None
    baseline = view.state.decision_state.baseline if view.state else None
    alerts: dict[str, list[AlertStatus]] = {}
    for each in (await list_alert_statuses(context, view, limit=ALERTS_IN_TIMELINE)).items:
        alerts.setdefault(each.alert.check_id, []).append(each)
    return await task_page(
        request,
        context,
        view,
        "task/overview.html",
        text=text and text[:SHOWN_CHARACTERS],
        text_is_cut=len(text or "") > SHOWN_CHARACTERS,
        baseline=baseline,
        rule=rule_as_clause(view.task.when, view.task.definition.kind)
        if view.task and view.task.when
        else None,
        chart=step_chart(series, baseline.seen_at) if series and series.points[1:] and baseline else None,
        site_pages=await list_pages(context, document, limit=PAGES_IN_OVERVIEW) if view.site else None,
        timeline=timeline,
        alerts=alerts,
        change_marker=marker,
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


@router.get("/tasks/{task_id}/marker")
async def show_change_marker(
    context: Acting, document: OwnTask, alerts: bool = False, cursor: str | None = None
) -> Response:
    """Answer the polling of a page that waits for a check, or of a page of the task's alerts."""
    view = await view_task(context, document)
    if not alerts:
        return JSONResponse({"marker": await _change_marker(context, view)})
    listed = await list_alert_statuses(context, view, cursor, ALERTS_IN_TAB)
    return JSONResponse({"marker": _alerts_marker(listed.items)})


def _alerts_marker(alerts: Sequence[AlertStatus]) -> str:
    """Return a text that changes when one of these alerts does, or another one comes."""
    return sha256(repr([(each.alert.id, each.status, each.at, each.attempts) for each in alerts]).encode())


async def _change_marker(context: Context, view: TaskView) -> str | None:
    """Return a text that changes when the page has news, or None if no check or alert is about to finish."""
    newest = (await list_alert_statuses(context, view, limit=10)).items
    going_out = sum(each.status == "waiting" and each.at is None for each in newest)
    if not (going_out or is_awaited(view)):
        return None
    state = view.state
    attempt = state.pending.attempt if state and state.pending else 1
    checked = view.site.round.checked if view.site and view.site.round else 0
    return f"{state.last_time if state else 0} {attempt} {going_out} {is_awaited(view)} {checked}"


@router.post("/tasks/{task_id}/check")
async def check(request: Request, context: Acting, document: OwnTask) -> Response:
    report = await request_check(context, [document])
    report.require_all()
    if not await are_checks_served(context):
        await await_checks(context, report, INLINE_CHECK_SECONDS)
    return redirect(request, task_path(document.key))


@router.post("/tasks/{task_id}/accept")
async def accept(request: Request, context: Acting, document: OwnTask) -> Response:
    await accept_page(context, document)
    return await check(request, context, document)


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
    request: Request,
    context: Acting,
    document: OwnTask,
    selector: Annotated[list[str] | None, Form()] = None,
    list_selector: Annotated[list[str] | None, Form(alias="listSelector")] = None,
) -> Response:
    """Accept the selectors that the form showed, if they are still the ones proposed."""
    proposal = _open_repair(await view_task(context, document))
    shown = tuple(selector or ()), dict(each.partition("=")[::2] for each in list_selector or ())
    if proposal is None or (proposal.selectors, proposal.list_selectors) != shown:
        cause = "a later check proposed another" if proposal else "the page or the task has changed since"
        notice = f"Nothing was changed. That repair is out of date, because {cause}."
        return redirect(request, task_path(document.key), notice)
    patch = {parse_path(name): value for name, value in proposal.values.items()}
    if len(proposal.selectors) == 1:
        patch["cssSelector",] = proposal.selectors[0]
    await edit_task(context, document, apply_patch(document.fields, patch))
    return redirect(request, task_path(document.key), "The selector is repaired.")


@router.post("/tasks/{task_id}/remove")
async def remove(request: Request, context: Acting, document: OwnTask) -> Response:
    await remove_task(context, document.key)
    return redirect(request, "/tasks", "The task and its history are removed.")


async def _patch(
    request: Request, context: Context, document: TaskDocument, values: Fields, notice: str | None
) -> Response:
    await patch_task(context, document, values)
    return redirect(request, task_path(document.key), notice)


@router.get("/tasks/{task_id}/alerts")
async def show_alerts(
    request: Request, context: Acting, document: OwnTask, cursor: str | None = None
) -> Response:
    return await _alerts_page(request, context, document, cursor, {})


@router.post("/tasks/{task_id}/alerts")
async def send_test(
    request: Request, context: Acting, document: OwnTask, target: Annotated[str, Form()]
) -> Response:
    recipients = [each for each in await recipients_of(context, document) if each.target.key == target]
    if not recipients:
        raise NotFoundError("the task no longer has this target", "target")
    [result] = await send_samples(context, recipients)
    return await _alerts_page(request, context, document, None, {target: result})


@router.post("/tasks/{task_id}/alerts/retry")
async def retry(
    request: Request,
    context: Acting,
    backend: Serving,
    document: OwnTask,
    alert: Annotated[str, Form()],
    to: Annotated[str | None, Form()] = None,
) -> Response:
    dead_letter = await load_letter(context, alert)
    if dead_letter.task_key != document.key:
        raise NotFoundError("the task has no such dead alert", "alert")
    await retry_letter(context, backend.bus, dead_letter, to)
    return redirect(request, task_path(document.key, "/alerts"), "The alert is on its way again.")


async def _alerts_page(
    request: Request,
    context: Context,
    document: TaskDocument,
    cursor: str | None,
    tests: dict[str, SampleResult],
) -> Response:
    view = await view_task(context, document)
    listed = await list_alert_statuses(context, view, cursor, ALERTS_IN_TAB)
    recent = await list_alert_statuses(context, view, limit=SEARCHED_FOR_LAST_DELIVERY)
    tried = [each for each in recent.items if each.status == "sent" or each.error]
    return await task_page(
        request,
        context,
        view,
        "task/alerts.html",
        alert_statuses=listed,
        change_marker=_alerts_marker(listed.items),
        cursor=cursor,
        last={each.alert.target.key: each for each in reversed(tried)},
        test_results=tests,
        corrections=await find_corrections(context.store, context.settings, [document.key], context.clock()),
    )
