"""The routes that request, preview, list, compare and replay checks."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from pagebell.operations.checks.acceptance import accept_page
from pagebell.operations.checks.requests import are_checks_served, await_checks, request_check
from pagebell.operations.context import Context
from pagebell.operations.history.evidence import compare_times
from pagebell.operations.history.replay import (
    Backtest,
    ReplayRow,
    parse_range,
    replay,
    replay_turn,
    trial_definition,
)
from pagebell.operations.history.rows import compare_checks, list_history, with_texts
from pagebell.operations.history.times import parse_period
from pagebell.operations.json_output import public_check, public_preview
from pagebell.operations.paging import cursor_at, read_cursor, time_at
from pagebell.operations.preview.preview import preview
from pagebell.operations.sites.preview import asks_for_site, preview_site
from pagebell.operations.tasks.patching import patched, with_credentials
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import (
    ApiInput,
    ApiModel,
    Body,
    Cursor,
    InputText,
    LenientJsonResponse,
    Limit,
    Page,
    parsed,
    ref,
    request_body,
)
from pagebell.web.api.history import PAGE_DIFF, Zone
from pagebell.web.api.models import Check, Comparison, Lines
from pagebell.web.api.site_preview import SitePreview
from pagebell.web.api.tasks import EXAMPLE
from pagebell_core.clock import NEVER
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.history import Verdict
from pagebell_core.task.definition import Engine
from pagebell_core.task.documents import Fields, TaskDocument

router = APIRouter(tags=["Checks"])

MAX_WAIT = 60
PAGE_TEXT = 2 << 20
"""A page of the history ends once its texts have this many characters."""
_ROWS_AT_ONCE = 10


class Requested(ApiModel):
    """The check will run. Its row is the first in the history with a higher `sequence`."""

    task_id: str
    after_sequence: int
    served: bool
    """False while no service is running: the check then waits for one."""


class Furniture(ApiModel):
    """Lines of the text whose changes would be minor, counted from 1."""

    kind: str
    first_line: int
    last_line: int


class Preview(ApiModel):
    """As `pagebell preview --json` prints it."""

    status: Literal["success", "error"]
    text_content: str | None
    text_hash: str | None
    truncated: bool
    furniture: list[Furniture]
    notes: list[str]
    """Such as that the reading stopped at the limit of pages."""
    engine: Engine | None
    err: str | None
    error_kind: str | None


Wait = Annotated[float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait for the verdict.")]
_REQUESTED: dict[int | str, dict[str, Any]] = {
    202: {"model": Requested, "description": "The check will run."}
}


@router.post("/tasks/{task_id}/check", response_model=Check, responses=_REQUESTED)
async def check_task(context: Acting, document: OwnTask, wait: Wait = 0) -> Check | LenientJsonResponse:
    """Checks once, a paused task too. Answers 200 with the row if it comes in time, and else 202."""
    report = await request_check(context, [document])
    if wait:
        await await_checks(context, report, wait)
    report.require_all()
    if rows := await with_texts(context, list(report.rows.values())):
        return Check.of(rows[0])
    requested = Requested(
        task_id=id_text(document.key),
        after_sequence=report.waiting[document.key].sequence,
        served=await are_checks_served(context),
    )
    return LenientJsonResponse(requested.model_dump(by_alias=True), 202)


@router.post("/tasks/{task_id}/accept", response_model=Check, responses=_REQUESTED)
async def accept_task_page(context: Acting, document: OwnTask, wait: Wait = 0) -> Check | LenientJsonResponse:
    """Takes the page that the last check refused or warned about as the right one, and checks once."""
    await accept_page(context, document)
    return await check_task(context, document, wait)


@router.post("/preview", openapi_extra=request_body(ref("Task"), EXAMPLE))
async def preview_task(context: Acting, body: Body) -> Preview | SitePreview:
    """The text, or a site's pages, that this task would watch. A page that fails is a 200 with `err`.

    Stores nothing. With the `_id` of a stored task, masks stand for that task's credentials.
    """
    fields = await with_credentials(context, body) | {"_id": "preview"}
    try:
        if asks_for_site(fields):
            return SitePreview.model_validate((await preview_site(context, fields)).public())
        found = await preview(context, fields)
    except CheckError as error:
        return Preview.model_validate(public_preview(error))
    return Preview.model_validate(public_preview(found))


@router.get("/tasks/{task_id}/history")
async def list_checks(
    context: Acting,
    document: OwnTask,
    verdict: Annotated[Verdict | None, Query(description="Only checks with this verdict.")] = None,
    text: Annotated[bool, Query(description="False leaves out `textContent` and `outerHtml`.")] = True,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Check]:
    """The task's checks, newest first. Long texts make a page short."""
    checks: list[Check] = []
    while len(checks) < limit and sum(check.size for check in checks) < PAGE_TEXT:
        page = await list_history(context, document, cursor, min(limit - len(checks), _ROWS_AT_ONCE), verdict)
        rows = await with_texts(context, page.items) if text else page.items
        checks += [Check.of(row, text) for row in rows]
        if (cursor := page.next) is None or not rows:
            break
    return Page(items=checks, next_cursor=cursor)


@router.get("/tasks/{task_id}/diff")
async def diff_checks(
    context: Acting,
    document: OwnTask,
    start: Annotated[
        int | None,
        Query(alias="from", ge=0, le=NEVER, description="The `beginTime` of the check to compare with."),
    ] = None,
    end: Annotated[
        int | None, Query(alias="to", ge=0, le=NEVER, description="The `beginTime` of a check.")
    ] = None,
    since: Annotated[str, Query(max_length=100, description="Instead: an age, a day or a time.")] = "",
    until: Annotated[str, Query(max_length=100, description="With `since`. Default: now.")] = "",
    timezone: Zone = "",
) -> Comparison:
    """Compares the texts of two checks or times. `to` alone gives what it found, and none the last change."""
    if not (since or until):
        compared = await compare_checks(context, document.key, start, end)
    elif start is None and end is None:
        period = parse_period(since, until, context.clock(), timezone=timezone)
        compared = await compare_times(context, document, *period)
    else:
        raise InvalidInputError(
            "name either checks, with from and to, or times, with since and until", "since"
        )
    return await asyncio.to_thread(Comparison.of, compared.start, compared.change)


class ReplayRequest(ApiInput):
    edit: dict[str, Any] | None = None
    """A merge patch to try on the task."""
    since: InputText | None = None
    """An age such as `7d`, or a time."""
    until: InputText | None = None


_SCHEMA = ReplayRequest.described(edit={"anyOf": [ref("TaskPatch"), {"type": "null"}]})
_EXAMPLE = {"edit": {"ignore": [r"\d+ views"]}, "since": "30d"}


class Original(ApiModel):
    verdict: Verdict
    minor: bool
    reason: str
    text_hash: str | None
    alerted: bool


class ReplayedCheck(Check):
    """The row that the check would have left, without its text."""

    alerted: bool
    """Whether it would have."""
    diff: Lines | None
    incomplete: bool
    """A page that was not kept may have changed the outcome."""
    original: Original

    @classmethod
    def replayed(cls, check: ReplayRow) -> "ReplayedCheck":
        fields = public_check(check)
        diff = fields["diff"] and Lines.of(**fields["diff"])
        return cls.from_public({**fields, "diff": diff}, text=False)


class Totals(ApiModel):
    """Over the whole range, whatever the page."""

    checks: int
    alerts_before: int
    alerts_after: int
    newly_failed: int
    incomplete: bool


class Replay(Page[ReplayedCheck]):
    totals: Totals


@router.post("/tasks/{task_id}/replay", openapi_extra=request_body(_SCHEMA, _EXAMPLE))
async def replay_task(
    context: Acting, document: OwnTask, body: Body, cursor: Cursor = None, limit: Limit = 50
) -> Replay:
    """The checks that alerted or would have, oldest first. Changes nothing and sends nothing."""
    arguments = parsed(ReplayRequest, body)
    period = parse_range(arguments.since, arguments.until, context.clock(), prefix="")
    page = ReplayPage(cursor, limit)
    totals = await page.fill(context, document, arguments.edit, *period)
    return Replay(items=page.items, next_cursor=page.next, totals=totals)


class ReplayPage:
    """Keeps one page of the checks that pass by. A cursor is the time of the last check before the page."""

    def __init__(
        self,
        cursor: str | None,
        limit: int,
        write: Callable[[ReplayRow], ReplayedCheck] = ReplayedCheck.replayed,
    ) -> None:
        self.items: list[ReplayedCheck] = []
        self.next: str | None = None
        self._after = time_at(read_cursor(cursor, "replay")[1]) if cursor else -1
        self._limit = limit
        self._write = write
        self._characters_left = PAGE_DIFF

    async def fill(
        self,
        context: Context,
        document: TaskDocument,
        edit: Fields | None,
        since: int | None,
        until: int | None,
    ) -> Totals:
        """Replay the checks from `since` and before `until`, and keep those that alerted or would have."""
        trial = await trial_definition(context, document, patched(document, edit)) if edit else None
        totals = Backtest()
        async with replay_turn(), aclosing(replay(context, document, trial, since, until)) as checks:
            async for check in checks:
                totals.count(check)
                if check.before.alert or check.after.alert:
                    await self._offer(check)
        return Totals.model_validate(totals, from_attributes=True)

    async def _offer(self, check: ReplayRow) -> None:
        if check.row.begin_time <= self._after:
            return
        if len(self.items) == self._limit or self._characters_left <= 0:
            self.next = cursor_at("replay", str(self.items[-1].begin_time))
            return
        self.items.append(item := await asyncio.to_thread(self._write, check))
        self._characters_left -= sum(map(len, [*item.diff.added, *item.diff.removed])) if item.diff else 0
