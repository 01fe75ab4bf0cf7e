"""The routes that list, create, read, replace, patch and delete tasks, one at a time or many at once."""

import json
from itertools import accumulate
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field

from pagebell.operations.context import Context
from pagebell.operations.tasks.bulk import MAX_TASKS, Action, BulkOutcome, BulkValues, act_on_tasks, add_tasks
from pagebell.operations.tasks.editing import add_task, edit_task, remove_task
from pagebell.operations.tasks.listing import list_tasks as list_views
from pagebell.operations.tasks.patching import patched, replaced
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import (
    ApiInput,
    ApiModel,
    Body,
    Cursor,
    Filter,
    InputText,
    LenientJsonResponse,
    Limit,
    Page,
    Problem,
    parsed,
    ref,
    request_body,
)
from pagebell.web.api.models import StoredTask, Summary
from pagebell.web.paths import API
from pagebell.web.render import url
from pagebell_core.ids import task_path
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.fields import as_text

router = APIRouter(tags=["Tasks"])

EXAMPLE = {
    "pageURL": "https://example.com/",
    "cssSelector": "h1",
    "every": "15m",
    "notify": ["mailto:you@example.com"],
}
WARNINGS = "Pagebell-Warnings"
_WARNING_BYTES = 2000
"""A proxy may allow as little as 4 KiB for all headers."""

_WARNED: dict[str, Any] = {
    "headers": {
        WARNINGS: {
            "description": "A JSON array with the first warnings, if any. The summary has them all.",
            "schema": {"type": "string"},
        }
    }
}


async def _stored(context: Context, document: TaskDocument, status: int = 200) -> LenientJsonResponse:
    view = await view_task(context, document)
    sizes = accumulate(len(json.dumps(warning)) + 2 for warning in view.warnings)
    warnings = [warning for warning, size in zip(view.warnings, sizes, strict=True) if size <= _WARNING_BYTES]
    return LenientJsonResponse(view.public(), status, {WARNINGS: json.dumps(warnings)} if warnings else None)


@router.get("/tasks", response_model=Page[StoredTask])
async def list_tasks(
    context: Acting, wanted: Filter, cursor: Cursor = None, limit: Limit = 50
) -> LenientJsonResponse:
    """The task documents, with credentials masked."""
    page = await list_views(context, wanted, cursor, limit)
    return LenientJsonResponse({"items": [view.public() for view in page.items], "nextCursor": page.next})


@router.post(
    "/tasks",
    status_code=201,
    response_model=StoredTask,
    responses={201: _WARNED, 409: {"description": "A task has this `_id` already."}},
    openapi_extra=request_body(ref("Task"), EXAMPLE),
)
async def create_task(request: Request, context: Acting, body: Body) -> LenientJsonResponse:
    """Only `pageURL` is required. A running service checks the task at once. `Location` has its address."""
    document = await add_task(context, body)
    response = await _stored(context, document, 201)
    response.headers["Location"] = url(request, API + task_path(document.key))
    return response


@router.get("/tasks/{task_id}", response_model=StoredTask, responses={200: _WARNED})
async def get_task(context: Acting, document: OwnTask) -> LenientJsonResponse:
    """The document, as `pagebell show --json` prints it."""
    return await _stored(context, document)


@router.put(
    "/tasks/{task_id}",
    response_model=StoredTask,
    responses={200: _WARNED},
    openapi_extra=request_body(ref("Task"), EXAMPLE),
)
async def replace_task(context: Acting, document: OwnTask, body: Body) -> LenientJsonResponse:
    """Fields that are left out are removed, apart from `userId` and `createdTime`. A mask keeps its value."""
    return await _stored(context, await edit_task(context, document, replaced(document, body)))


@router.patch(
    "/tasks/{task_id}",
    response_model=StoredTask,
    responses={200: _WARNED},
    openapi_extra=request_body(
        ref("TaskPatch"), {"every": "5m", "tags": None}, "application/merge-patch+json"
    ),
)
async def patch_task(context: Acting, document: OwnTask, body: Body) -> LenientJsonResponse:
    """A JSON merge patch: objects merge, lists are replaced, and null removes a field.

    `every` takes the place of `cronSyntax`, and the other way round.
    """
    return await _stored(context, await edit_task(context, document, patched(document, body)))


@router.delete("/tasks/{task_id}", status_code=204, response_class=Response)
async def delete_task(context: Acting, document: OwnTask) -> None:
    """Its history goes with it. Alerts that it has raised still go out."""
    await remove_task(context, document.key)


@router.get("/summaries")
async def list_summaries(
    context: Acting, wanted: Filter, cursor: Cursor = None, limit: Limit = 50
) -> Page[Summary]:
    """Each task's status, warnings, targets and next check."""
    page = await list_views(context, wanted, cursor, limit)
    return Page(items=[Summary.of(view) for view in page.items], next_cursor=page.next)


@router.get("/tasks/{task_id}/summary")
async def get_summary(context: Acting, document: OwnTask) -> Summary:
    """The task's status, warnings, targets and next check."""
    return Summary.of(await view_task(context, document))


class NewTasks(ApiInput):
    tasks: list[object] = Field(json_schema_extra={"maxItems": MAX_TASKS})
    """Task documents. One may follow an earlier one with `after`."""


class BulkAction(ApiInput):
    action: Action
    task_ids: list[Annotated[str, BeforeValidator(as_text)]] = Field(
        json_schema_extra={"maxItems": MAX_TASKS}
    )
    """Whole ids. One that is repeated counts once."""
    tags: list[InputText] = Field(default=[], max_length=200)
    """For `tag` and `untag`."""
    focus: Focus | None = None
    """For `focus`."""
    targets: list[InputText] = Field(default=[], max_length=200)
    """For `setTargets`, `addTargets` and `removeTargets`."""
    schedule: InputText = ""
    """For `schedule`: an interval, times such as `weekdays at 09:00`, or a cron line."""
    owner: InputText | None = None
    """For `owner`, which is for admins: the mail address of an account, or "" for no owner."""


class BulkResult(ApiModel):
    task_id: str | None
    """Null for a task that was not created."""
    error: Problem | None


class BulkResults(ApiModel):
    results: list[BulkResult]
    """In the order of the request."""
    failed: int

    @classmethod
    def of(cls, outcomes: list[BulkOutcome]) -> "BulkResults":
        results = [
            BulkResult(task_id=each.id or None, error=each.error and Problem.of(each.error))
            for each in outcomes
        ]
        return cls(results=results, failed=sum(each.error is not None for each in outcomes))


@router.post(
    "/bulk/tasks",
    openapi_extra=request_body(NewTasks.described(tasks={"items": ref("Task")}), {"tasks": [EXAMPLE]}),
)
async def create_tasks(context: Acting, body: Body) -> BulkResults:
    """Creates those that are valid, and says what is wrong with each of the others."""
    return BulkResults.of(await add_tasks(context, parsed(NewTasks, body).tasks))


@router.post(
    "/bulk/actions",
    openapi_extra=request_body(BulkAction.described(), {"action": "pause", "taskIds": ["shop", "jobs"]}),
)
async def act_on_many(context: Acting, body: Body) -> BulkResults:
    """Checks, pauses, resumes, edits or removes tasks. Checks are not awaited."""
    given = parsed(BulkAction, body)
    values = BulkValues(given.tags, given.focus, given.targets, given.schedule, given.owner)
    return BulkResults.of(await act_on_tasks(context, given.action, given.task_ids, values))
