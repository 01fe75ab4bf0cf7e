"""The list of tasks, and what can be done to many at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal, cast

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import HTMLResponse, Response
from msgspec import DecodeError
from msgspec.json import decode

from pagebell.formatting import counted
from pagebell.operations.accounts.users import list_accounts
from pagebell.operations.checks.requests import are_checks_served
from pagebell.operations.context import Context
from pagebell.operations.files.exporting import Exporter
from pagebell.operations.files.task_table import task_table
from pagebell.operations.paging import BoundedCount
from pagebell.operations.tasks.bulk import Action, BulkOutcome, BulkValues, act_on_tasks, require_within_limit
from pagebell.operations.tasks.editing import load_task
from pagebell.operations.tasks.listing import (
    MAX_AT_ONCE,
    TaskFilter,
    count_matches,
    count_tasks,
    list_all,
    list_tasks,
    tags_in_use,
)
from pagebell.operations.tasks.views import view_tasks
from pagebell.web.access import Acting
from pagebell.web.render import page, redirect
from pagebell_core.errors import ForbiddenError, InvalidInputError, NotFoundError
from pagebell_core.ids import reference_to
from pagebell_core.records.listing_keys import STATUSES, TaskStatus, tags_of
from pagebell_core.task.definition import Focus
from pagebell_core.task.target_lines import split_targets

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
    "setTargets": "Replaced the targets of {}.",
    "addTargets": "Added the targets to {}.",
    "removeTargets": "Took the targets off {}.",
    "defaultTargets": "Gave {} the default targets.",
    "schedule": "Set the schedule of {}.",
    "owner": "Set the owner of {}.",
}
_DIALOGS = {
    "setTargets": "targets",
    "addTargets": "targets",
    "removeTargets": "targets",
    "schedule": "schedule",
}
"""The dialog that shows again, with what was typed, when an action's value is refused."""
_NO_OWNER = "-"


async def _task_filter(
    search: str = "", tag: str = "", status: str = "", sort: str = "", owner: str = ""
) -> TaskFilter:
    return TaskFilter(
        search.strip(), tag or None, cast(TaskStatus, status) or None, sort or None, owner or None
    )


async def _selection(
    task: Annotated[list[str] | None, Form()] = None, others: Annotated[str, Form()] = ""
) -> list[str]:
    """Return the ticked ids, and those on other pages.

    The form names each task, not a filter, so sending it late or twice reaches no task that was not counted.
    """
    try:
        return [*(task or ()), *decode(others or "[]", type=list[str])]
    except DecodeError:
        raise InvalidInputError("others: write a JSON list of ids", "others") from None


TaskFilterQuery = Annotated[TaskFilter, Depends(_task_filter)]
Selection = Annotated[list[str], Depends(_selection)]


@router.get("/tasks")
async def show_tasks(
    request: Request, context: Acting, wanted: TaskFilterQuery, cursor: str = "", select: str = ""
) -> HTMLResponse:
    views = await list_all(context, wanted) if select == "all" else ()
    return await _list_page(request, context, wanted, cursor, [reference_to(v.document.key) for v in views])


async def _list_page(
    request: Request,
    context: Context,
    wanted: TaskFilter,
    cursor: str,
    selected: Sequence[str],
    refusal: dict[str, str] | None = None,
) -> HTMLResponse:
    tasks = await list_tasks(context, wanted, cursor, PAGE_SIZE)
    shown = {reference_to(view.document.key) for view in tasks.items}
    is_whole = not (cursor or tasks.next)
    accounts = await list_accounts(context) if context.actor.is_admin else []
    owners = {view.document.owner for view in tasks.items if view.document.owner} if accounts else set()
    return page(
        request,
        "tasks.html",
        422 if refusal else 200,
        tasks=tasks,
        wanted=wanted,
        query=_query(wanted),
        cursor=cursor,
        total=await count_tasks(context),
        matches=BoundedCount(len(shown)) if is_whole else await count_matches(context, wanted),
        ticked=shown.intersection(selected),
        others=[each for each in selected if each not in shown],
        refusal=refusal or {},
        accounts=[user.email for user in accounts],
        owners=await context.store.users.emails(owners) if owners else {},
        no_owner=_NO_OWNER,
        problem_counts={each: await count_tasks(context, status=each) for each in ("failing", "invalid")},
        tags=await tags_in_use(context),
        statuses=STATUSES,
        tags_of=tags_of,
        reference_to=reference_to,
    )


@router.get("/export/tasks.csv")
async def download_table(context: Acting, wanted: TaskFilterQuery) -> Response:
    return _download(task_table(await list_all(context, wanted)), "csv")


@router.post("/export/tasks")
async def download_selection(
    request: Request,
    context: Acting,
    selection: Selection,
    kind: Annotated[Literal["csv", "yaml"], Form(alias="format")],
) -> Response:
    require_within_limit(selection, "task", MAX_AT_ONCE)
    documents = []
    for task_id in dict.fromkeys(selection):
        with suppress(NotFoundError):
            documents.append(await load_task(context, task_id))
    if not documents:
        return redirect(request, "/tasks", _outcome_notice("check", ()))
    if kind == "csv":
        return _download(task_table(await view_tasks(context, documents)), kind)
    exporter = Exporter(context, [each.key for each in documents], mask=True)
    return _download("".join([piece async for piece in exporter.yaml()]), kind)


def _download(text: str, kind: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="tasks.{kind}"', "Cache-Control": "no-store"}
    return Response(text, media_type="text/csv" if kind == "csv" else "application/yaml", headers=headers)


@router.post("/tasks")
async def act_on_chosen(
    request: Request,
    context: Acting,
    wanted: TaskFilterQuery,
    selection: Selection,
    action: Annotated[Action, Form()],
    tags: Annotated[str, Form()] = "",
    focus: Annotated[Focus | None, Form()] = None,
    targets: Annotated[str, Form()] = "",
    schedule: Annotated[str, Form()] = "",
    new_owner: Annotated[str, Form(alias="newOwner")] = "",
    cursor: str = "",
) -> Response:
    owner = "" if new_owner == _NO_OWNER else new_owner or None
    values = BulkValues(tags.split(","), focus, split_targets(targets), schedule, owner)
    try:
        notice = _outcome_notice(action, await act_on_tasks(context, action, selection, values, MAX_AT_ONCE))
    except InvalidInputError as error:
        if action == "owner" and isinstance(error, ForbiddenError):
            raise
        if action in _DIALOGS and selection:
            message = re.sub(r"^(?:notify|every|cronSyntax)\S*: ", "", str(error))
            refusal = {"dialog": _DIALOGS[action], "error": message, "targets": targets, "schedule": schedule}
            return await _list_page(request, context, wanted, cursor, selection, refusal)
        notice = f"Nothing was done: {error}."
    if action == "check" and selection and not await are_checks_served(context):
        notice += " No service is running checks; start `pagebell run`."
    return redirect(request, "/tasks", notice, cursor=cursor, **_query(wanted))


@router.post("/focus")
async def try_focus(
    request: Request,
    context: Acting,
    wanted: TaskFilterQuery,
    selection: Selection,
    focus: Annotated[Focus, Form()],
    cursor: str = "",
) -> HTMLResponse:
    """Show the backtest of a switch. The page's form then makes the switch."""
    from pagebell.operations.history.focusing import try_switches

    trials = await try_switches(context, selection, focus)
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
    return {name: getattr(wanted, name) for name in ("search", "tag", "status", "owner", "sort")}


def _outcome_notice(action: Action, outcomes: Sequence[BulkOutcome]) -> str:
    if not outcomes:
        return "Nothing was done: tick some tasks first."
    # A removal that is sent twice finds its tasks gone, which is no failure.
    gone = [each for each in outcomes if action == "remove" and isinstance(each.error, NotFoundError)]
    failed = [
        each for each in outcomes if each.error and not (gone and isinstance(each.error, NotFoundError))
    ]
    without = sum(each.unchanged for each in outcomes) if action == "removeTargets" else 0
    sentences = []
    if done := len(outcomes) - len(failed) - len(gone) - without:
        sentences.append(_DONE[action].format(counted(done, "task")))
    if gone:
        sentences.append(f"{counted(len(gone), 'task')} had been removed already.")
    if without:
        sentences.append(f"{counted(without, 'task')} had none of these targets.")
    if failed:
        first = f"`{failed[0].id}`: {failed[0].error}"
        sentences.append(f"Left out {counted(len(failed), 'task')}{', such as' * (len(failed) > 1)} {first}.")
    return " ".join(sentences)
