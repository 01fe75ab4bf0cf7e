"""The page that shows what a task's page said at a time, and compares two times."""

from fastapi import APIRouter, Request, Response

from pagebell.operations.history.evidence import compare_times, text_at
from pagebell.operations.history.times import parse_moment, parse_period
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.history import Moment, Zone
from pagebell.web.failures import status_of
from pagebell.web.pages.task import task_page
from pagebell.web.render import redirect
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import task_path

SHOWN_CHARACTERS = 200_000
SHOWN_PERIODS = 100
router = APIRouter()


@router.get("/tasks/{task_id}/evidence")
async def show_evidence(
    request: Request,
    context: Acting,
    document: OwnTask,
    at: Moment = "",
    since: Moment = "",
    timezone: Zone = "",
) -> Response:
    """Show the text of `at`. With `since`, lead to the diff from that time to `at` instead."""
    past, problem, now = None, None, context.clock()
    try:
        if since:
            compared = await compare_times(
                context, document, *parse_period(since, at, now, timezone=timezone)
            )
            checks = {
                "from": compared.start and compared.start.begin_time,
                "to": compared.change.row.begin_time,
            }
            return redirect(request, task_path(document.key, "/diff"), None, **checks)
        past = await text_at(context, document, parse_moment(at or "now", now, "at", timezone=timezone))
    except InvalidInputError as error:
        problem = error
    return await task_page(
        request,
        context,
        await view_task(context, document),
        "task/evidence.html",
        status_of(problem) if problem and (at or since or not isinstance(problem, NotFoundError)) else 200,
        past=past,
        about=past and past.public(),
        text=past and past.text[:SHOWN_CHARACTERS],
        periods=past and past.periods[-SHOWN_PERIODS:],
        problem=problem,
        to_iso=to_iso,
        asked={"at": at, "since": since, "timezone": timezone},
    )
