"""The admins' page that shows whether Pagebell keeps up, and the dead letters."""

from itertools import groupby
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from pagebell.formatting import counted
from pagebell.operations.alerts.dead_letters import (
    DeadLetterFilter,
    discard_letter,
    load_letter,
    page_letters,
    retry_letter,
    settle_all,
)
from pagebell.operations.system.status import RecentActivity, measure, recent_activity
from pagebell.operations.tasks.descriptions import interval_words
from pagebell.operations.tasks.views import view_tasks
from pagebell.web.access import Administering
from pagebell.web.backend import Serving
from pagebell.web.charts import BarChart, bar_chart
from pagebell.web.render import page, redirect
from pagebell_core.clock import SECOND

PAGE_SIZE = 25
_DONE = {"retry": "Retried", "discard": "Discarded"}

Action = Annotated[Literal["retry", "discard"], Form()]

router = APIRouter(prefix="/system")


@router.get("")
async def show_system(
    request: Request, context: Administering, backend: Serving, cursor: str | None = None
) -> Response:
    dead_letters, next_cursor = await page_letters(context, DeadLetterFilter(), PAGE_SIZE, cursor)
    tasks = await context.store.tasks.load({each.task_key for each in dead_letters if each.task_key})
    report, activity = await measure(context, backend.bus, {}), await recent_activity(context)
    by_host = groupby(sorted(report.processes, key=lambda each: each.host), lambda each: each.host)
    return page(
        request,
        "system.html",
        report=report,
        activity=activity,
        step=activity and interval_words(activity.step),
        charts=_charts(activity) if activity else [],
        hosts={host: list(processes) for host, processes in by_host},
        dead_letters=dead_letters,
        names={view.document.key: view.name for view in await view_tasks(context, list(tasks.values()))},
        cursor=cursor,
        next_cursor=next_cursor,
    )


def _charts(activity: RecentActivity) -> list[tuple[str, str, BarChart]]:
    """Return each chart with its title and its colour."""
    buckets = activity.buckets
    lags = [(each.start, None if each.lag is None else each.lag / SECOND) for each in buckets]
    return [
        ("Checks", "", bar_chart([(each.start, each.checks) for each in buckets], 1)),
        ("Failed checks", "bad", bar_chart([(each.start, each.failed) for each in buckets], 1)),
        ("Lag in seconds, 95th percentile", "warn", bar_chart(lags, 0.1)),
    ]


@router.post("/dead-letters")
async def retry_or_discard_one(
    request: Request,
    context: Administering,
    backend: Serving,
    action: Action,
    dead_letter: Annotated[str, Form(alias="letter")],
    to: Annotated[str | None, Form()] = None,
) -> Response:
    found = await load_letter(context, dead_letter)
    await (
        retry_letter(context, backend.bus, found, to) if action == "retry" else discard_letter(context, found)
    )
    return redirect(request, "/system", f"{_DONE[action]} 1 dead letter.")


@router.post("/dead-letters/all")
async def retry_or_discard_all(
    request: Request, context: Administering, backend: Serving, action: Action, until: Annotated[int, Form()]
) -> Response:
    """Act on the dead letters up to `until`, when the page was made. Nobody has seen later ones."""
    done, left = await settle_all(context, backend.bus, action == "retry", min(until, context.clock()))
    rest = f" {left:,} cannot go back to a queue or target, and are left." if left else ""
    return redirect(request, "/system", f"{_DONE[action]} {counted(done, 'dead letter')}.{rest}")
