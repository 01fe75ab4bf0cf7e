"""The route that runs a task's history again, as it was or under an edit."""

import asyncio
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter

from pagebell.operations.history.replay import (
    Backtest,
    ReplayRow,
    parse_range,
    replay,
    replay_turn,
    trial_definition,
)
from pagebell.operations.json_output import public_check
from pagebell.operations.paging import cursor_at, read_cursor, time_at
from pagebell.operations.tasks.patching import patched
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.bodies import ApiInput, ApiModel, Body, InputText, Page, parsed, ref, request_body
from pagebell.web.api.models import Check, Lines
from pagebell.web.api.parameters import Cursor, Limit
from pagebell_core.records.history import Verdict

router = APIRouter(tags=["Checks"])

PAGE_DIFF = 2 << 20
"""A page ends once its diffs have this many characters."""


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
    since, until = parse_range(arguments.since, arguments.until, context.clock(), prefix="")
    trial = (
        await trial_definition(context, document, patched(document, arguments.edit))
        if arguments.edit
        else None
    )
    totals, page = Backtest(), _PageCollector(cursor, limit)
    async with replay_turn(), aclosing(replay(context, document, trial, since, until)) as checks:
        async for check in checks:
            totals.count(check)
            if check.before.alert or check.after.alert:
                await page.offer(check)
    return Replay(
        items=page.items, next_cursor=page.next, totals=Totals.model_validate(totals, from_attributes=True)
    )


class _PageCollector:
    """Keeps one page of the checks that pass by. A cursor is the time of the last check before the page."""

    def __init__(self, cursor: str | None, limit: int) -> None:
        self.items: list[ReplayedCheck] = []
        self.next: str | None = None
        self._after = time_at(read_cursor(cursor, "replay")[1]) if cursor else -1
        self._limit = limit
        self._characters_left = PAGE_DIFF

    async def offer(self, check: ReplayRow) -> None:
        if check.row.begin_time <= self._after:
            return
        if len(self.items) == self._limit or self._characters_left <= 0:
            self.next = cursor_at("replay", str(self.items[-1].begin_time))
            return
        self.items.append(item := await asyncio.to_thread(ReplayedCheck.replayed, check))
        self._characters_left -= sum(map(len, [*item.diff.added, *item.diff.removed])) if item.diff else 0
