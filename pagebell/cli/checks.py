"""The commands that run checks and show their history."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from rich.text import Text
from typer import Argument, Option

from pagebell.cli.changes import print_diff_lines, print_report
from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import (
    coloured,
    json_array,
    local_time,
    note,
    print_error,
    print_json,
    print_table,
    progress_bar,
    say,
    warn,
)
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.cli.tasks import describe_delivery
from pagebell.formatting import counted
from pagebell.operations.change_reports import diff_listing
from pagebell.operations.checks.requests import CheckReport, check_now
from pagebell.operations.context import Context
from pagebell.operations.cron import changes_found, due_tasks, stand_in_for_service
from pagebell.operations.history.evidence import compare_times
from pagebell.operations.history.rows import (
    CheckComparison,
    LoadedChange,
    find_change,
    stream_history,
    with_texts,
)
from pagebell.operations.history.screenshots import find_screenshot
from pagebell.operations.history.times import parse_period
from pagebell.operations.json_output import public_row
from pagebell.operations.tasks.editing import find_task
from pagebell.operations.tasks.lookup import tagged_tasks
from pagebell.operations.tasks.views import TaskView, view_briefly
from pagebell.run_lock import cron_lock
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.history import HistoryRow
from pagebell_core.task.documents import Fields

SHOWN_ALERTS = 20


@store_command
async def check(
    context: Context,
    tasks: Annotated[list[str] | None, Argument(metavar="ID", help="Ids, names or addresses.")] = None,
    every_task: Annotated[bool, Option("--all", help="Every task that is neither paused nor ended.")] = False,
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="TAG", help="Those with this tag. Repeatable.")
    ] = None,
    due: Annotated[bool, Option("--due", help="Only those whose time has come, as from cron.")] = False,
    changes_only: Annotated[bool, Option("--changes-only", help="Print only diffs and failures.")] = False,
    json: Json = False,
) -> int:
    """Waits for the verdicts and for the first try of each alert."""
    if (tasks and (every_task or tags)) or not (tasks or every_task or tags or due):
        raise InvalidInputError("name the tasks to check, or give --all, --tag or --due instead")
    with cron_lock(context.settings, [tasks, tags]) if due else nullcontext(True) as is_first:
        if not is_first and not changes_only:
            note("An earlier `check --due` of these tasks is still running.")
        views = await _chosen(context, tasks or (), tags or ()) if is_first else []
        views = await due_tasks(context, views) if due else views
        with progress_bar(
            "Checking", sum(1 + (view.site.pages if view.site else 0) for view in views)
        ) as progress:
            report = await check_now(context, [view.document for view in views], progress)
        await _print_checks(context, report, views, changes_only, json)
        if is_first and (due or changes_only):
            for entry in await stand_in_for_service(context, report):
                warn(f"{entry.alert.task.url}: {describe_delivery(entry)}")
    return SOME_FAILED if report.failed else 0


async def _chosen(context: Context, references: Sequence[str], tags: Sequence[str]) -> list[TaskView]:
    if references:
        documents = {found.key: found for each in references if (found := await find_task(context, each))}
        return await view_briefly(context, list(documents.values()))
    if tags:
        views = await view_briefly(context, await tagged_tasks(context, tags))
    else:
        batches = context.store.tasks.stream(1000)
        views = [view async for batch in batches for view in await view_briefly(context, batch)]
    return [view for view in views if view.status not in ("paused", "ended")]


async def _print_checks(
    context: Context, report: CheckReport, views: Sequence[TaskView], changes_only: bool, json: bool
) -> None:
    checked = [(view, report.rows[view.document.key]) for view in views if view.document.key in report.rows]
    if changes_only and json:
        with json_array() as write:
            async for change in changes_found(context, checked):
                write(change.public())
            await print_rows_as_json(context, [row for _, row in checked if row.verdict == "failed"], write)
    elif changes_only:
        async for change in changes_found(context, checked):
            print_report(change)
    elif json:
        with json_array() as write:
            await print_rows_as_json(context, [row for _, row in checked], write)
    else:
        await print_verdicts(context, checked)
    if changes_only:  # An alert that only waits for its time, as for a digest, is no failure.
        failed = [each for each in report.unsent if each.last_error and each.status != "discarded"]
        report = replace(report, unsent=failed)
    print_problems(report, views, rows_shown=not (json or changes_only))


@store_command
async def history(
    context: Context,
    task: TaskId,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only the newest so many checks.")] = None,
    json: Json = False,
) -> None:
    key = (await find_task(context, task)).key
    pages = stream_history(context, key, limit)
    if not json:
        if limit is None and (expired := (await context.store.confirmations.load([key])).get(key)):
            checks = counted(sum(period.count for period in expired.periods), "unchanged check")
            times = f"from {local_time(expired.periods[0].first)} to {local_time(expired.periods[-1].last)}"
            note(
                f"The rows of {checks} {times} have expired; `pagebell text --at` shows what they confirmed."
            )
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
    since: Annotated[
        str, Option("--since", "--from", metavar="TIME", help="Compare the text of this time…")
    ] = "",
    until: Annotated[
        str, Option("--until", "--to", metavar="TIME", help="…with that of this. Default: now.")
    ] = "",
    json: Json = False,
) -> None:
    document = await find_task(context, task)
    if not (since or until):
        print_change(await find_change(context, document.key, sequence), json)
    elif sequence is None:
        period = parse_period(since, until, context.clock(), "--")
        _print_comparison(await compare_times(context, document, *period), json)
    else:
        raise InvalidInputError("give either --check, or --since and --until")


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
    by_key = {view.document.key: view for view in views}
    for key, problem in report.problems.items():
        print_error(f"{by_key[key].name}: {problem}")
    for key, row in report.rows.items():
        if row.verdict == "failed" and not rows_shown:
            print_error(f"{by_key[key].name}: the check failed: {row.reason}")
    for entry in report.unsent:
        if entry.status == "waiting" or report.has_raised(entry.alert):
            view = by_key.get(entry.alert.task.key)
            warn(f"{view.name if view else entry.alert.task.url}: {describe_delivery(entry)}")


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
    if json:
        print_json(change and _public_change(change))
    elif change:
        say(f"Check {change.row.sequence}, {local_time(change.row.finish_time)}: {change.row.reason}", "bold")
        print_diff(change, 100_000, 100_000)
    else:
        note("No change yet.")


def print_diff(change: LoadedChange, max_lines: int, max_span: int) -> None:
    lines, rest = diff_listing(change, max_lines, max_span)
    print_diff_lines(lines)
    if rest:
        note(rest)


def _print_comparison(compared: CheckComparison, json: bool) -> None:
    start, change = compared.start or compared.change.row, compared.change
    if json:
        print_json({**_public_change(change), "from": public_row(start)})
        return
    times = f"{local_time(start.finish_time)} to that of {local_time(change.row.finish_time)}"
    say(f"From the text of {times}: {change.diff.summary() or 'no difference'}", "bold")
    print_diff(change, 100_000, 100_000)


def _public_change(change: LoadedChange) -> Fields:
    lines = {"added": change.diff.added, "removed": change.diff.removed}
    details = {"details": summary.details} if (summary := change.change_summary) else {}
    return {**public_row(change.row), "diff": lines, **details}
