"""The routes for alerts and their delivery, and for dead letters."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from pagebell.operations.alerts.dead_letters import (
    DeadLetterFilter,
    discard_letter,
    load_letter,
    page_letters,
    retry_letter,
)
from pagebell.operations.alerts.statuses import list_alerts as alerts_page
from pagebell.operations.tasks.editing import load_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import ApiModel, Cursor, Limit, Page, Time
from pagebell.web.backend import Serving
from pagebell_core.clock import to_iso
from pagebell_core.errors import blaming
from pagebell_core.ids import id_text
from pagebell_core.records.alert import OPERATOR, DeliveryStatus, OutboxEntry

router = APIRouter(tags=["Alerts"])

Kind = Literal["alert", "check", "result", "message"]
Delivery = Annotated[DeliveryStatus | None, Query(description="Only alerts with this status of delivery.")]


class Alert(ApiModel):
    id: str
    """The `id` of its webhook."""
    task_id: str | None
    """Null for an alert about Pagebell itself."""
    check_id: str
    sequence: int
    type: str
    reason: str
    timestamp: Time
    replay: bool
    target: str
    """With credentials masked."""
    channel: str | None
    """The name of the channel that the target belongs to."""
    status: DeliveryStatus
    attempts: int
    last_error: str | None
    next_attempt_time: Time | None
    """Null unless it waits for a time."""
    finish_time: Time | None
    """When it was sent, given up or discarded."""

    @classmethod
    def of(cls, entry: OutboxEntry) -> "Alert":
        alert, time = entry.alert, to_iso(entry.due_at) if entry.due_at else None
        waits = entry.status == "waiting"
        return cls(
            id=alert.id,
            task_id=None if alert.task.key == OPERATOR.key else id_text(alert.task.key),
            check_id=alert.check_id,
            sequence=alert.sequence,
            type=alert.event.type,
            reason=alert.event.reason,
            timestamp=to_iso(alert.event.at),
            replay=alert.event.replay,
            target=alert.target.label,
            channel=alert.channel.name if alert.channel else None,
            status=entry.status,
            attempts=entry.attempts,
            last_error=entry.last_error,
            next_attempt_time=time if waits and not entry.claimed else None,
            finish_time=None if waits else time,
        )


class DeadLetter(ApiModel):
    """As `pagebell dead-letters list --json` prints it."""

    id: str
    kind: Kind
    task_id: str | None
    task_name: str | None
    """How an alert names its task."""
    about: str
    """What the alert would have told, or which check the message belongs to."""
    queue: str | None
    target: str | None
    new_targets: list[str] | None
    """Where a retry goes if the task has lost the alert's target, else null. With none, it needs `to`."""
    reason: str
    attempts: int
    time: Time
    payload: dict[str, Any]
    """For people to read: its fields may change with any version."""


@router.get("/alerts")
async def list_alerts(
    context: Acting, status: Delivery = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Alert]:
    """The alerts of all tasks, newest first."""
    page = await alerts_page(context, status, cursor, limit)
    return Page(items=[Alert.of(entry) for entry in page.items], next_cursor=page.next)


@router.get("/tasks/{task_id}/alerts")
async def list_task_alerts(
    context: Acting, document: OwnTask, status: Delivery = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Alert]:
    """The task's alerts, newest first."""
    page = await alerts_page(context, status, cursor, limit, document=document)
    return Page(items=[Alert.of(entry) for entry in page.items], next_cursor=page.next)


@router.get("/dead-letters", responses={404: {"description": "No task has the id in `taskId`."}})
async def list_dead_letters(
    context: Acting,
    kind: Annotated[Kind | None, Query(description="Only this kind.")] = None,
    task: Annotated[
        str | None, Query(alias="taskId", max_length=1000, description="Only those of the task with this id.")
    ] = None,
    search: Annotated[
        str | None, Query(max_length=200, description="Text in the error, target or queue.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[DeadLetter]:
    """Alerts, checks and results that ran out of tries or cannot be read."""
    with blaming("taskId"):
        task_key = (await load_task(context, task)).key if task else None
    selection = DeadLetterFilter(kind=kind, task_key=task_key, containing=search)
    found, next_cursor = await page_letters(context, selection, limit, cursor)
    return Page(items=[DeadLetter.model_validate(each.public()) for each in found], next_cursor=next_cursor)


@router.post("/dead-letters/{letter_id}/retry", status_code=204, response_class=Response)
async def retry_dead_letter(
    context: Acting,
    backend: Serving,
    letter_id: str,
    to: Annotated[
        str | None,
        Query(
            max_length=1000,
            description="If the alert's target was removed: that one, or one that its task has.",
        ),
    ] = None,
) -> None:
    """Sends it back where it came from. An alert keeps its id, and follows a corrected target."""
    await retry_letter(context, backend.bus, await load_letter(context, letter_id), to or None)


@router.delete("/dead-letters/{letter_id}", status_code=204, response_class=Response)
async def discard_dead_letter(context: Acting, letter_id: str) -> None:
    """Gives it up for good."""
    await discard_letter(context, await load_letter(context, letter_id))
