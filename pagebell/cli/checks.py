"""The commands that run checks and show their history."""

from collections.abc import AsyncIterator, Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import (
    coloured,
    console,
    json_array,
    local_time,
    note,
    print_error,
    print_json,
    print_table,
    progress_bar,
    safe,
    say,
    warn,
)
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.cli.tasks import describe_delivery
from pagebell.formatting import counted
from pagebell.operations.checks.requests import CheckReport, check_now
from pagebell.operations.context import Context
from pagebell.operations.history.rows import LoadedChange, find_change, stream_history, with_texts
from pagebell.operations.history.screenshots import find_screenshot
from pagebell.operations.json_output import public_row
from pagebell.operations.tasks.editing import find_task
from pagebell.operations.tasks.views import TaskView, view_all, view_tasks
from pagebell_content.summary.model import ChangeSummary
from pagebell_content.summary.passages import arrange
from pagebell_content.summary.text import passage_excerpt
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.history import HistoryRow

SHOWN_ALERTS = 20
_COLOURS = {
    "same": "dim",
    "removed": "red",
    "added": "green",
    "changed": "yellow",
    "moved": "cyan",
    "heading": "bold",
}


@store_command
async def check(
    context: Context,
    tasks: Annotated[list[str] | None, Argument(metavar="ID", help="Ids, starts of ids, or names.")] = None,
    every_task: Annotated[bool, Option("--all", help="Every task that is neither paused nor ended.")] = False,
    json: Json = False,
) -> int:
    """Waits for the verdicts and for the first try of each alert."""
    if bool(tasks) == every_task:
        raise InvalidInputError("name the tasks to check, or give --all instead")
    if every_task:
        views = [view for view in await view_all(context) if view.status not in ("paused", "ended")]
    else:
        documents = {found.key: found for each in tasks or () if (found := await find_task(context, each))}
        views = await view_tasks(context, list(documents.values()))
    with progress_bar(
        "Checking", sum(1 + (view.site.pages if view.site else 0) for view in views)
    ) as progress:
        report = await check_now(context, [view.document for view in views], progress)
    checked = [(view, report.rows[view.document.key]) for view in views if view.document.key in report.rows]
    if json:
        with json_array() as write:
            await print_rows_as_json(context, [row for _, row in checked], write)
    else:
        await print_verdicts(context, checked)
    print_problems(report, views, rows_shown=not json)
    return SOME_FAILED if report.failed else 0


@store_command
async def history(
    context: Context,
    task: TaskId,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only the newest so many checks.")] = None,
    json: Json = False,
) -> None:
    pages = stream_history(context, (await find_task(context, task)).key, limit)
    if not json:
        await print_history(pages)
        return
    with json_array() as write:
        async for rows in pages:
            await print_rows_as_json(context, rows, write)


@store_command
async def diff(
    context: Context,
    task: TaskId,
    sequence: Annotated[
        int | None, Option("--check", metavar="N", help="The number of a check in the history.")
    ] = None,
    json: Json = False,
) -> None:
    print_change(await find_change(context, (await find_task(context, task)).key, sequence), json)


@store_command
async def screenshot(
    context: Context, task: TaskId, file: Annotated[Path, Argument(metavar="FILE", help="The JPEG to write.")]
) -> None:
    file.write_bytes(await find_screenshot(context, (await find_task(context, task)).key))
    note(f"Wrote {file}")


async def print_rows_as_json(
    context: Context, rows: Sequence[HistoryRow], write: Callable[[object], None]
) -> None:
    for row in await with_texts(context, rows):
        write(public_row(row))


async def print_verdicts(context: Context, checked: Sequence[tuple[TaskView, HistoryRow]]) -> None:
    if not checked:
        note("Nothing was checked.")
        return
    rows = [(view.name, coloured(row.verdict), row.engine or "", row.reason) for view, row in checked]
    print_table(("Task", "Verdict", "Engine", "Reason"), rows, wrap=True)
    [(view, row), *others] = checked
    if not others:
        await _print_outcome(context, view.document.key, row)


async def _print_outcome(context: Context, key: str, row: HistoryRow) -> None:
    """Print a check's change and the alerts that were sent. `print_problems` reports the unsent ones."""
    if row.verdict == "changed" and (change := await find_change(context, key)):
        say()
        print_diff(change, 40, 300)
    for entry in await context.store.outbox.of_task(key, limit=SHOWN_ALERTS):
        if entry.alert.check_id == row.id and entry.status == "sent":
            note(f"Sent the alert to {entry.alert.target.label}")


def print_problems(report: CheckReport, views: Sequence[TaskView], rows_shown: bool) -> None:
    names = {view.document.key: view.name for view in views}
    for key, problem in report.problems.items():
        print_error(f"{names[key]}: {problem}")
    for key, row in report.rows.items():
        if row.verdict == "failed" and not rows_shown:
            print_error(f"{names[key]}: the check failed: {row.reason}")
    for entry in report.unsent:
        if entry.status == "waiting" or report.has_raised(entry.alert):
            warn(f"{names.get(entry.alert.task.key, entry.alert.task.url)}: {describe_delivery(entry)}")


async def print_history(pages: AsyncIterator[list[HistoryRow]]) -> None:
    headings: Sequence[str] = ("Check", "Time", "Verdict", "Engine", "Reason")
    async for page in pages:
        runs = groupby(page, key=lambda row: row.is_quiet or row.id)
        rows = [_history_line(list(run)) for _, run in runs]
        if rows:
            print_table(headings, rows, widths=(9, 19, 10, 7), wrap=True)
            headings = ()
    if headings:
        note("No checks yet.")


def _history_line(run: list[HistoryRow]) -> tuple[str, str, Text, str, str]:
    """Describe one check, or a run of minor changes."""
    last = run[-1]
    numbers, reason = str(last.sequence), last.reason
    if len(run) > 1:
        numbers, reason = f"{run[0].sequence}-{numbers}", f"{len(run):,} minor changes, the last: {reason}"
    verdict = Text("minor", "dim") if last.is_quiet else coloured(last.verdict)
    return numbers, local_time(last.begin_time), verdict, last.engine or "", reason


def print_change(change: LoadedChange | None, json: bool) -> None:
    if json and change:
        lines = {"added": change.diff.added, "removed": change.diff.removed}
        details = {"details": summary.details} if (summary := change.change_summary) else {}
        print_json({**public_row(change.row), "diff": lines, **details})
    elif json:
        print_json(None)
    elif change:
        say(f"Check {change.row.sequence}, {local_time(change.row.finish_time)}: {change.row.reason}", "bold")
        print_diff(change, 100_000, 100_000)
    else:
        note("No change yet.")


def print_diff(change: LoadedChange, max_lines: int, max_span: int) -> None:
    if (summary := change.change_summary) and summary.points:
        _print_points(summary, max_lines)
        return
    out, shown = console(), passage_excerpt(arrange(change.diff, change.row.outline), max_lines, max_span)
    for line in shown.lines:
        text = Text(f"{line.sign} ", _COLOURS[line.kind])
        for span in line.spans:
            text.append(safe(span.text), "reverse" if span.kind != "same" and len(line.spans) > 1 else None)
        out.print(text, soft_wrap=True) if out.is_terminal else print(text.plain)
    if shown.omitted:
        note(f"… and {counted(shown.omitted, 'more changed line')}")


def _print_points(summary: ChangeSummary, limit: int) -> None:
    for point in summary.points[:limit]:
        say(f"{point.sign} {point.text}" + (f"  {point.link}" if point.link else ""), _COLOURS[point.kind])
    if omitted := summary.omitted + max(len(summary.points) - limit, 0):
        note(f"… and {counted(omitted, 'more change')}")
