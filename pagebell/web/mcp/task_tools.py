"""The tools that find, preview, add, edit, check and remove tasks."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import Field

from pagebell.operations.checks.requests import are_checks_served, await_checks, request_check
from pagebell.operations.context import Context
from pagebell.operations.history.rows import latest_rows, with_texts
from pagebell.operations.json_output import public_preview, public_row
from pagebell.operations.paging import ListPage
from pagebell.operations.preview.preview import preview
from pagebell.operations.sites.pages import list_pages
from pagebell.operations.sites.preview import asks_for_site, preview_site
from pagebell.operations.tasks.editing import add_task, find_task, find_twin, remove_task
from pagebell.operations.tasks.listing import TaskFilter, list_tasks
from pagebell.operations.tasks.patching import patch_task, with_credentials
from pagebell.operations.tasks.sorting import TaskOrder
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.api.checks import MAX_WAIT
from pagebell.web.api.models import Summary
from pagebell.web.mcp.answers import NO_LINES, ToolAnswer, filled, fitting, lines_with, row_outline, text_part
from pagebell.web.mcp.fields import Object, PageArguments, Text, Texts, task_fields
from pagebell.web.mcp.tool import Cursor, Limit, LineSearch, Offset, TaskName, ToolCall
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.listing_keys import TaskStatus, tags_of
from pagebell_core.records.site_state import PageStatus
from pagebell_core.task.documents import ERROR, Fields, TaskDocument

T = TypeVar("T")

WAIT_SECONDS = 25
"""Clients commonly give up on a call after a minute."""
RECENT_CHECKS = 5
FIRST_TEXT = 1500
NO_SERVICE = (
    "No service is running. Tell the user that scheduled checks happen only while `pagebell run` runs."
)
UNFINISHED = "The check has not finished. `get_task` shows how it stands, and `check_task` waits again."
FAILED = (
    "The check failed, and `reason` says why. The task is saved and keeps its last good text. Try other "
    "fields with `preview`, and correct it with `edit_task`."
)


def _summary(view: TaskView) -> Fields:
    return filled(Summary.of(view).model_dump(by_alias=True) | {"tags": list(tags_of(view.document))})


async def _described(context: Context, document: TaskDocument) -> Fields:
    view = await view_task(context, document)
    fields = {name: value for name, value in view.public().items() if name not in (ERROR, "nextExecuteTime")}
    return {"task": _summary(view), "fields": fields}


async def _listed(
    name: str, read: Callable[[int], Awaitable[ListPage[T]]], show: Callable[[T], Fields], limit: int
) -> ToolAnswer:
    """Answer with a page. One that is too long is read again with fewer items, to get the right cursor."""
    while True:
        page = await read(limit)
        items = fitting([show(each) for each in page.items])
        if len(items) == len(page.items):
            return ToolAnswer({name: items}, paging={"nextCursor": page.next})
        limit = len(items)


class FindTasks(ToolCall):
    """List or search the tasks, newest first. A task is one watched page, list, price or site. Each comes
    with its id, status, last verdict, last change and next check, and a price task with its current and
    lowest price. For what changed, use `list_changes`."""

    effect = "reads"

    search: str = ""
    """Words that must all be in the task's name, address, tags or id."""
    tag: str | None = Field(None, max_length=1000)
    """Only tasks with this tag."""
    status: TaskStatus | None = None
    """Only tasks with this status."""
    sort: TaskOrder | None = None
    """Order price tasks by this, within each currency. A minus reverses it."""
    limit: Limit = 25
    cursor: Cursor = ""

    async def run(self, context: Context) -> ToolAnswer:
        wanted = TaskFilter(self.search, self.tag, self.status, self.sort)
        return await _listed(
            "tasks",
            lambda limit: list_tasks(context, wanted, self.cursor or None, limit),
            _summary,
            self.limit,
        )


class GetTask(ToolCall):
    """Show one task: its status and warnings, all its fields with credentials masked, and its latest checks
    with the reason why each did or did not alert. Use it to explain a failure or a silence, and before an
    edit."""

    effect = "reads"

    task: TaskName

    async def run(self, context: Context) -> ToolAnswer:
        document = await find_task(context, self.task)
        rows = await latest_rows(context, document.key, RECENT_CHECKS)
        checks = [row_outline(public_row(row)) for row in reversed(rows)]
        notes = [None if await are_checks_served(context) else NO_SERVICE]
        return ToolAnswer(await _described(context, document) | {"latestChecks": checks}, notes)


class ListPages(ToolCall):
    """List the pages that a task with `site` has found, the last to change first. A page's `_id` or address
    works as `task` in `get_text`, `get_diff`, `list_changes` and `replay`."""

    effect = "reads"

    task: TaskName
    search: str = ""
    """Words that must all be in the page's address or title."""
    status: PageStatus | None = None
    """Only pages with this status."""
    limit: Limit = 50
    cursor: Cursor = ""

    async def run(self, context: Context) -> ToolAnswer:
        site = await find_task(context, self.task)
        return await _listed(
            "pages",
            lambda limit: list_pages(context, site, self.cursor or None, limit, self.status, self.search),
            lambda page: filled(page.public()),
            self.limit,
        )


class Preview(PageArguments):
    """Fetch a page now and show the text that a task with these fields would watch, or with `site` the pages
    that it would find. Saves nothing. Use it before `add_task`, to see that the text holds what the user
    cares about. To find a selector, pass `"output": "source"`, which shows the markup, with `search` for
    words near the part. It also takes every other field from `describe_fields`."""

    effect = "tries"
    fetches = True

    search: LineSearch = ""
    offset: Offset = 0

    async def run(self, context: Context) -> ToolAnswer:
        fields = await with_credentials(context, self.document("search", "offset")) | {"_id": "preview"}
        try:
            if asks_for_site(fields):
                return ToolAnswer((await preview_site(context, fields)).public())
            found = await preview(context, fields)
        except CheckError as error:
            return ToolAnswer(
                {"error": {"code": error.kind, "message": str(error), "field": None}}, failed=True
            )
        text, about = await asyncio.to_thread(lines_with, found.text, self.search), public_preview(found)
        part, following = text_part(text, self.offset)
        furniture = about["furniture"] if text == found.text else []
        content = filled({"engine": about["engine"], "remarks": about["notes"], "furniture": furniture})
        content |= {"text": part, "characters": len(text)}
        notes = [
            "A change to the lines listed under `furniture` alone would not alert." * bool(furniture),
            NO_LINES * bool(found.text and not text),
        ]
        return ToolAnswer(content, notes, {"nextOffset": following})


class AddTask(PageArguments):
    """Start watching a page, a list, a price or a whole site. Runs the first check, and answers with the
    task's id, its warnings and the start of the text that is watched: read these to see that it is right.
    Only `pageURL` is required. It also takes every other field from `describe_fields`."""

    effect = "adds"
    fetches = True

    name: Text = None
    """A short name, which alerts show and which works in place of the id."""
    every: Text = None
    """How often to check, such as 15m or 1d. Default: 1h."""
    when: Object = None
    """Which changes alert. Default: all. Such as {"appears": "in stock"}, {"below": 200}, {"falls": "10%"},
    {"lines": "new"} or {"minChange": 50}. {"about": "remote Python roles"} needs the server to have a
    language model."""
    notify: Texts = None
    """Where alerts go, such as mailto:you@example.com, a webhook's URL or channel:NAME. Use only targets that
    the user has named. Default: the server's."""
    tags: Texts = None
    """Labels to find the task and its changes by."""

    async def run(self, context: Context) -> ToolAnswer:
        fields = self.document()
        twin = await find_twin(context, fields) if isinstance(self.css_selector, str | None) else None
        document = await add_task(context, fields, first_check_by_caller=True)
        content, notes = await _check(context, document, WAIT_SECONDS)
        if twin:
            content["alsoWatchedBy"] = id_text(twin.key)
            notes.append("The task in `alsoWatchedBy` has the same address and selector. Is one enough?")
        return ToolAnswer(content, notes)


class CheckTask(ToolCall):
    """Check a task now, even a paused one, and wait for the verdict: baseline, unchanged, changed or failed,
    with its reason. This is a real check: it enters the history, and a change sends its alerts. `get_diff`
    then shows the change."""

    effect = "adds"
    fetches = True

    task: TaskName
    wait: float = Field(WAIT_SECONDS, ge=1, le=MAX_WAIT)
    """Seconds to wait for the verdict."""

    async def run(self, context: Context) -> ToolAnswer:
        content, notes = await _check(context, await find_task(context, self.task), self.wait)
        return ToolAnswer(content, notes, failed="notChecked" in content)


async def _check(context: Context, document: TaskDocument, seconds: float) -> tuple[Fields, list[str]]:
    report = await request_check(context, [document])
    await await_checks(context, report, seconds)
    content: Fields = {"task": _summary(await view_task(context, document))}
    notes = [UNFINISHED * bool(report.waiting), NO_SERVICE * (not await are_checks_served(context))]
    for problem in report.problems.values():
        content["notChecked"] = problem
    for row in await with_texts(context, list(report.rows.values())):
        content["check"] = row_outline(public_row(row))
        notes.append(FAILED * (row.verdict == "failed"))
        if row.verdict == "baseline" and row.text_content:
            content["text"], following = text_part(row.text_content, 0, FIRST_TEXT)
            notes.append("`text` is only the start. `get_text` has it all." * bool(following))
    return content, notes


class EditTask(ToolCall):
    """Change a task's fields. Also pauses it ({"paused": true}), resumes it ({"paused": null}) and renames it
    ({"name": "…"}). An edit raises no alert; a new address or selector starts from a new baseline. Try a new
    rule or filter with `replay` first, which takes the same `edit`."""

    effect = "alters"

    task: TaskName
    edit: dict[str, Any] = Field(min_length=1)
    """A JSON merge patch of fields from `describe_fields`, such as {"every": "5m"}. Lists are replaced whole,
    and null removes a field. Objects merge, so to replace a rule's condition, set the old one to null:
    {"when": {"below": null, "falls": "10%"}}."""

    async def run(self, context: Context) -> ToolAnswer:
        document = await patch_task(context, await find_task(context, self.task), task_fields(self.edit))
        return ToolAnswer(await _described(context, document))


class RemoveTask(ToolCall):
    """Delete a task with its whole history, for good. Do so only when the user asks for it. To stop the
    checks and keep the history, pause it with `edit_task`."""

    effect = "alters"

    task: TaskName = Field(
        description="The task's whole id. A name is refused, so that a guess deletes nothing."
    )

    async def run(self, context: Context) -> ToolAnswer:
        document = await find_task(context, self.task)
        if self.task not in (task_id := id_text(document.key), document.key):
            raise InvalidInputError(
                f"task: give the whole id, which is {task_id} if you mean that task", "task"
            )
        summary = _summary(await view_task(context, document))
        await remove_task(context, document.key)
        return ToolAnswer({"removed": {name: summary.get(name) for name in ("taskId", "alias", "pageURL")}})
