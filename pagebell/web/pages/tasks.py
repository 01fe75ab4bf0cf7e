"""The list of tasks, and what can be done to many at once."""

from collections.abc import Sequence
from typing import Annotated, cast

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from pagebell.formatting import counted
from pagebell.operations.checks.requests import are_checks_served
from pagebell.operations.files.task_table import task_table
from pagebell.operations.tasks.bulk import Action, BulkOutcome, act_on_tasks
from pagebell.operations.tasks.listing import TaskFilter, count_tasks, list_all, list_tasks, tags_in_use
from pagebell.operations.tasks.views import view_tasks
from pagebell.web.access import Acting
from pagebell.web.render import page, redirect
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import reference_to
from pagebell_core.records.listing_keys import STATUSES, TaskStatus, tags_of
from pagebell_core.task.definition import Focus

router = APIRouter()

PAGE_SIZE = 50
_DONE: dict[Action, str] = {
    "check": "Asked for a check of {}.",
    "pause": "Paused {}.",
    "resume": "Resumed {}.",
    "tag": "Tagged {}.",
    "untag": "Took the tags off {}.",
    "focus": "Switched the focus of {}.",
    "remove": "Removed {}.",
}


async def _task_filter(search: str = "", tag: str = "", status: str = "", sort: str = "") -> TaskFilter:
    return TaskFilter(search.strip(), tag or None, cast(TaskStatus, status) or None, sort or None)


TaskFilterQuery = Annotated[TaskFilter, Depends(_task_filter)]


@router.get("/tasks")
async def show_tasks(
    request: Request, context: Acting, wanted: TaskFilterQuery, cursor: str = ""
) -> HTMLResponse:
    tasks = await list_tasks(context, wanted, cursor, PAGE_SIZE)
    return page(
        request,
        "tasks.html",
        tasks=tasks,
        wanted=wanted,
        query=_query(wanted),
        cursor=cursor,
        total=await count_tasks(context),
        problem_counts={each: await count_tasks(context, status=each) for each in ("failing", "invalid")},
        tags=await tags_in_use(context),
        statuses=STATUSES,
        tags_of=tags_of,
        reference_to=reference_to,
    )


@router.get("/export/tasks.csv")
async def download_table(context: Acting, wanted: TaskFilterQuery) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="tasks.csv"', "Cache-Control": "no-store"}
    return Response(task_table(await list_all(context, wanted)), media_type="text/csv", headers=headers)


@router.post("/tasks")
async def act_on_chosen(
    request: Request,
    context: Acting,
    wanted: TaskFilterQuery,
    action: Annotated[Action, Form()],
    task: Annotated[list[str] | None, Form()] = None,
    tags: Annotated[str, Form()] = "",
    focus: Annotated[Focus | None, Form()] = None,
    cursor: str = "",
) -> RedirectResponse:
    try:
        outcomes = await act_on_tasks(context, action, task or (), tags.split(","), focus)
        notice = _outcome_notice(action, outcomes)
    except InvalidInputError as error:
        notice = f"Nothing was done: {error}."
    if action == "check" and task and not await are_checks_served(context):
        notice += " No service is running checks; start `pagebell run`."
    return redirect(request, "/tasks", notice, cursor=cursor, **_query(wanted))


@router.post("/focus")
async def try_focus(
    request: Request,
    context: Acting,
    wanted: TaskFilterQuery,
    focus: Annotated[Focus, Form()],
    task: Annotated[list[str] | None, Form()] = None,
    cursor: str = "",
) -> HTMLResponse:
    """Show the backtest of a switch. The page's form then makes the switch."""
    from pagebell.operations.history.focusing import try_switches

    trials = await try_switches(context, task or (), focus)
    return page(
        request,
        "focus.html",
        focus=focus,
        trials=trials,
        views=await view_tasks(context, [trial.document for trial in trials]),
        query={"cursor": cursor, **_query(wanted)},
        reference_to=reference_to,
    )


def _query(wanted: TaskFilter) -> dict[str, str | None]:
    return {"search": wanted.search, "tag": wanted.tag, "status": wanted.status, "sort": wanted.sort}


def _outcome_notice(action: Action, outcomes: Sequence[BulkOutcome]) -> str:
    if not outcomes:
        return "Nothing was done: tick some tasks first."
    failed = [outcome for outcome in outcomes if outcome.error]
    sentences = []
    if done := len(outcomes) - len(failed):
        sentences.append(_DONE[action].format(counted(done, "task")))
    if failed:
        first = f"`{failed[0].id}`: {failed[0].error}"
        sentences.append(f"Left out {counted(len(failed), 'task')}{', such as' * (len(failed) > 1)} {first}.")
    return " ".join(sentences)
