"""Many tasks in one request. Each has its own result, and one that fails stops no other."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BeforeValidator, Field

from pagebell.operations.tasks.bulk import MAX_TASKS, Action, BulkOutcome, act_on_tasks, add_tasks
from pagebell.web.access import Acting
from pagebell.web.api.tasks import EXAMPLE
from pagebell.web.api.wire import Body, Input, Problem, Shape, parsed, ref, takes
from pagebell_core.task.fields import Text, as_text

router = APIRouter(tags=["Tasks"])


class NewTasks(Input):
    tasks: list[object] = Field(json_schema_extra={"maxItems": MAX_TASKS})
    """Task documents. One may follow an earlier one with `after`."""


class BulkAction(Input):
    action: Action
    task_ids: list[Annotated[str, BeforeValidator(as_text)]] = Field(
        json_schema_extra={"maxItems": MAX_TASKS}
    )
    """Whole ids. One that is repeated counts once."""
    tags: list[Text] = Field(default=[], max_length=200)
    """For `tag` and `untag`."""


class BulkResult(Shape):
    task_id: str | None
    """Null for a task that was not created."""
    error: Problem | None


class BulkResults(Shape):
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
    "/bulk/tasks", openapi_extra=takes(NewTasks.described(tasks={"items": ref("Task")}), {"tasks": [EXAMPLE]})
)
async def create_tasks(context: Acting, body: Body) -> BulkResults:
    """Creates those that are valid, and says what is wrong with each of the others."""
    return BulkResults.of(await add_tasks(context, parsed(NewTasks, body).tasks))


@router.post(
    "/bulk/actions",
    openapi_extra=takes(BulkAction.described(), {"action": "pause", "taskIds": ["shop", "jobs"]}),
)
async def act_on_many(context: Acting, body: Body) -> BulkResults:
    """Checks, pauses, resumes, tags, untags or removes tasks. Checks are asked for, and not awaited."""
    asked = parsed(BulkAction, body)
    return BulkResults.of(await act_on_tasks(context, asked.action, asked.task_ids, asked.tags))
