"""The page of a task's targets and of the delivery of its alerts."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pagebell.operations.alerts.dead_letters import load_letter, retry_letter
from pagebell.operations.alerts.samples import SampleResult, recipients_of, send_samples
from pagebell.operations.alerts.statuses import list_alert_statuses
from pagebell.operations.context import Context
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.backend import Serving
from pagebell.web.pages.task_frame import task_page
from pagebell.web.render import redirect, task_path
from pagebell_core.errors import NotFoundError
from pagebell_core.task.documents import TaskDocument

SEARCHED_FOR_LAST_DELIVERY = 200

router = APIRouter(prefix="/tasks/{task_id}/alerts")


@router.get("")
async def show_alerts(
    request: Request, context: Acting, document: OwnTask, cursor: str | None = None
) -> Response:
    return await _alerts_page(request, context, document, cursor, {})


@router.post("")
async def send_test(
    request: Request, context: Acting, document: OwnTask, target: Annotated[str, Form()]
) -> Response:
    recipients = [each for each in await recipients_of(context, document) if each.target.key == target]
    if not recipients:
        raise NotFoundError("the task no longer has this target", "target")
    [result] = await send_samples(context, recipients)
    return await _alerts_page(request, context, document, None, {target: result})


@router.post("/retry")
async def retry(
    request: Request, context: Acting, backend: Serving, document: OwnTask, alert: Annotated[str, Form()]
) -> Response:
    dead_letter = await load_letter(context, alert)
    if dead_letter.task_key != document.key:
        raise NotFoundError("the task has no such dead alert", "alert")
    await retry_letter(context, backend.bus, dead_letter)
    return redirect(request, task_path(document.key, "/alerts"), "The alert is on its way again.")


async def _alerts_page(
    request: Request,
    context: Context,
    document: TaskDocument,
    cursor: str | None,
    test_results: dict[str, SampleResult],
) -> Response:
    view = await view_task(context, document)
    recent = await list_alert_statuses(context, view, limit=SEARCHED_FOR_LAST_DELIVERY)
    tried = [each for each in recent.items if each.status == "sent" or each.error]
    return await task_page(
        request,
        context,
        view,
        "task/alerts.html",
        alert_statuses=await list_alert_statuses(context, view, cursor, 30),
        cursor=cursor,
        last={each.alert.target.key: each for each in reversed(tried)},
        test_results=test_results,
    )
