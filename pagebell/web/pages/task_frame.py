"""What all pages of one task share: the header, with its notices."""

from functools import partial

from fastapi import Query, Request, Response

from pagebell.operations.checks.requests import are_checks_served
from pagebell.operations.context import Context
from pagebell.operations.tasks.descriptions import schedule_in_words
from pagebell.operations.tasks.views import TaskView
from pagebell.web.render import page, task_path, url
from pagebell_core.clock import NEVER
from pagebell_core.records.check import SelectorRepair

SNOOZES = {"1h": "1 hour", "8h": "8 hours", "1d": "1 day", "7d": "1 week"}

Instant = partial(Query, ge=0, le=NEVER)


def is_awaited(view: TaskView) -> bool:
    """Say whether a check is requested or due, so that the page will soon be out of date."""
    if view.task and view.state and view.state.on_request:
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
        can_ignore=view.task is not None and view.task.definition.kind != "price",
        **values,
    )


def _open_repair(view: TaskView) -> SelectorRepair | None:
    """Return a proposal that is not yet accepted. The state keeps it until the next good check."""
    repair = view.state.decision_state.repair if view.state else None
    return repair if repair and view.task and repair.selectors != view.task.definition.selectors else None
