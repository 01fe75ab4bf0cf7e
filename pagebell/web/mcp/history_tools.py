"""The tools that ask the history what changed, what a page said, and what another rule would have done."""

import asyncio
from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import BeforeValidator, Field

from pagebell.operations.change_reports import ChangeReport, diff_listing, load_report, task_reference
from pagebell.operations.context import Context
from pagebell.operations.history.evidence import compare_times, text_at
from pagebell.operations.history.inbox import list_changes
from pagebell.operations.history.query import ChangeFilters, parse_query
from pagebell.operations.history.replay import ReplayRow
from pagebell.operations.history.rows import CheckComparison, LoadedChange, compare_checks
from pagebell.operations.history.times import BEGINNING, parse_moment, parse_period
from pagebell.operations.json_output import public_row
from pagebell.operations.paging import cursor_at
from pagebell.operations.tasks.editing import find_task
from pagebell.web.api.checks import ReplayedCheck, ReplayPage
from pagebell.web.mcp.answers import NO_LINES, ToolAnswer, filled, fitting, lines_with, row_outline, text_part
from pagebell.web.mcp.fields import task_fields
from pagebell.web.mcp.tool import Cursor, Limit, LineSearch, Moment, Offset, TaskName, ToolCall, Zone
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

DIFF_LINES = 24
"""The unchanged lines around a change count too, and are then left out."""
DIFF_SPAN = 200
LAST_PERIODS = 10
INCOMPLETE = (
    "The result may differ from real checks: some pages were not kept, or the language model has not judged "
    "some changes, each of which then counts as an alert."
)

Names = Annotated[
    list[str],
    Field(max_length=50),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class ListChanges(ToolCall):
    """List what changed across all tasks, newest first, with the start of each diff: `+` was added, `-` was
    removed, `~` was edited or moved, and `§` is the heading above. It answers "what changed this week?", and
    with `search` "when did this phrase come, and when did it go?". A task's first check is no change. For a
    whole diff, give the change's task and `beginTime` to `get_diff`."""

    effect = "reads"

    since: Moment = ""
    """An age such as 7d, `today`, a day such as 2030-01-31, or an ISO time."""
    until: Moment = ""
    """Likewise. A day is included."""
    task: Names = []  # noqa: RUF012
    """Only these tasks, by id, name or address. A site stands for its pages."""
    tag: Names = []  # noqa: RUF012
    """Only tasks with one of these tags."""
    site: str = Field("", max_length=4000)
    """Only this host, such as example.com, or this site's task."""
    search: str = ""
    """Words or "a phrase" in the added or removed lines. `match` then says whether they were added or
    removed."""
    minor: bool = False
    """Also list the changes that were kept quiet as minor, such as those to menus and footers."""
    timezone: Zone = ""
    limit: Limit = 20
    cursor: Cursor = ""

    async def run(self, context: Context) -> ToolAnswer:
        filters = self.model_dump(exclude={"minor", "limit", "cursor"}) | {"since": self.since or BEGINNING}
        query, kind = await parse_query(context, ChangeFilters(**filters)), None if self.minor else False
        page = await list_changes(context, self.cursor or None, self.limit, minor=kind, query=query)
        changes: list[Fields] = []
        for entry in page.items:
            change = await asyncio.to_thread(_change, await load_report(context, entry))
            if len(longer := fitting([*changes, change])) == len(changes):
                return ToolAnswer(
                    {"changes": changes}, paging={"nextCursor": page.items[len(changes) - 1].cursor}
                )
            changes = longer
        is_empty = not (changes or page.next or self.minor)
        notes = [
            "Nothing matches. Minor changes need `minor`, and `find_tasks` shows failing tasks." * is_empty
        ]
        return ToolAnswer({"changes": changes}, notes, {"nextCursor": page.next})


def _change(report: ChangeReport) -> Fields:
    entry, (lines, rest) = report.entry, report.listing(DIFF_LINES, DIFF_SPAN)
    return filled(
        {
            "task": filled(task_reference(entry.document) | {"title": entry.title}),
            **row_outline(public_row(entry.row)),
            "match": entry.match and entry.match.side,
            "diff": [line.text for line in lines if line.kind != "same"],
            "notShown": rest,
        }
    )


class GetDiff(ToolCall):
    """Show a whole diff of one task: of its last change, of the change with this `beginTime`, or the net
    difference between two dates. Lines with `-` were removed and lines with `+` added; the others are
    context."""

    effect = "reads"

    task: TaskName
    begin_time: int | None = None
    """The `beginTime` of a change, as the other tools give it."""
    since: Moment = ""
    """Instead: compare the text of this time, such as 30d or 2030-01-31, with that of `until`."""
    until: Moment = ""
    """Default: now."""
    timezone: Zone = ""
    offset: Offset = 0

    async def run(self, context: Context) -> ToolAnswer:
        document = await find_task(context, self.task)
        if not (self.since or self.until):
            compared = await compare_checks(context, document.key, None, self.begin_time)
        elif self.begin_time is None:
            period = parse_period(self.since, self.until, context.clock(), timezone=self.timezone)
            compared = await compare_times(context, document, *period)
        else:
            raise InvalidInputError("give either beginTime, or since and until", "beginTime")
        return await asyncio.to_thread(self._answer, compared)

    def _answer(self, compared: CheckComparison) -> ToolAnswer:
        change, lines = compared.change, []
        for index, block in enumerate(blocks := change.diff.blocks):
            if block.changed:
                lines += [*(f"- {line}" for line in block.old), *(f"+ {line}" for line in block.new)]
            elif index < len(blocks) - 1:
                lines += ["  …"] * (len(block.new) > 1) + [f"  {line}" for line in block.new[-1:]]
        part, following = text_part("\n".join(lines), self.offset)
        summary = change.change_summary
        content = {
            "from": compared.start and to_iso(compared.start.finish_time),
            "to": row_outline(public_row(change.row)),
            "headline": summary.headline if summary else change.diff.summary(),
            "diff": part,
        }
        return ToolAnswer(
            filled(content), ["The two texts are the same." * (not lines)], {"nextOffset": following}
        )


class GetText(ToolCall):
    """Show what a watched page said at a date, or says as of its last good check. It comes from the history,
    and nothing is fetched. The answer also tells when that text was first seen and replaced, how often checks
    confirmed it, and the address, time and SHA-256 of the original page."""

    effect = "reads"

    task: TaskName
    at: Moment = "now"
    """An age such as 7d, an ISO time, or a day such as 2030-01-31 for its end."""
    search: LineSearch = ""
    timezone: Zone = ""
    offset: Offset = 0

    async def run(self, context: Context) -> ToolAnswer:
        at = parse_moment(self.at or "now", context.clock(), "at", timezone=self.timezone)
        past = await text_at(context, await find_task(context, self.task), at)
        text, about = await asyncio.to_thread(lines_with, past.text, self.search), past.public()
        part, following = text_part(text, self.offset)
        about["confirmed"]["periods"] = about["confirmed"]["periods"][-LAST_PERIODS:]
        about["nextPages"] = len(about["nextPages"]) or None
        notes = [
            NO_LINES * bool(self.search.strip() and not text),
            "Pass this answer's `at` too, so that the parts are of one text." * bool(following),
        ]
        return ToolAnswer(
            filled(about) | {"text": part, "characters": len(text)}, notes, {"nextOffset": following}
        )


class Replay(ToolCall):
    """Try a rule or a filter on a task's past before you save it. Runs the stored history again with `edit`
    applied; it saves nothing, fetches no page and sends no alert. `totals` compares the number of alerts
    before and after. `checks` lists, oldest first, each one that alerted or would have: `alerted` is with the
    edit, and `original.alerted` without. If the result is right, give the same `edit` to `edit_task`."""

    effect = "tries"

    task: TaskName
    edit: dict[str, Any] | None = None
    """A JSON merge patch, as for `edit_task`. Such as {"when": {"minChange": 50}}, {"ignore": ["\\\\d+
    views"]}, {"remove": [".ads"]} or {"when": {"about": "changes to fees"}}."""
    since: Moment = ""
    """An age such as 30d, a day or an ISO time. Default: all of the history."""
    until: Moment = ""
    """Likewise. A day is included."""
    timezone: Zone = ""
    limit: Limit = 20
    cursor: Cursor = ""

    async def run(self, context: Context) -> ToolAnswer:
        document = await find_task(context, self.task)
        since, until = parse_period(self.since, self.until, context.clock(), timezone=self.timezone)
        excerpts: list[Fields] = []

        def write(check: ReplayRow) -> ReplayedCheck:
            excerpts.append(_excerpt(check))
            return ReplayedCheck.replayed(check)

        page = ReplayPage(self.cursor or None, self.limit, write)
        end = None if until is None else until + 1
        totals = await page.fill(context, document, task_fields(self.edit or {}), since, end)
        checks = await asyncio.to_thread(lambda: fitting(list(map(_replayed, page.items, excerpts))))
        following = page.next
        if len(checks) < len(page.items):
            following = cursor_at("replay", str(page.items[len(checks) - 1].begin_time))
        notes = [
            INCOMPLETE * totals.incomplete,
            "With the edit, checks would have failed: see `newlyFailed`." * bool(totals.newly_failed),
        ]
        content = {"totals": totals.model_dump(by_alias=True), "checks": checks}
        return ToolAnswer(content, notes, {"nextCursor": following})


def _excerpt(check: ReplayRow) -> Fields:
    """Return the start of a check's diff as `list_changes` shows it, with the content before the menus."""
    after = check.after
    if after.before is None:
        return {}
    row, kind = replace(check.row, outline=after.outline), after.alert.kind if after.alert else "text"
    lines, rest = diff_listing(LoadedChange(row, after.before, after.text or "", kind), DIFF_LINES, DIFF_SPAN)
    return {"diff": [line.text for line in lines if line.kind != "same"], "notShown": rest}


def _replayed(check: ReplayedCheck, excerpt: Fields) -> Fields:
    return row_outline(
        check.model_dump(by_alias=True, exclude={"diff": True, "original": {"text_hash"}}) | excerpt
    )
