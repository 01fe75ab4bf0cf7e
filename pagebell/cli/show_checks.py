"""How checks and changes look on the terminal."""

from collections.abc import AsyncIterator, Callable, Sequence

from rich.text import Text

from pagebell.cli.output import complain, console, counted, local_time, note, print_json, safe, say, warn
from pagebell.cli.show_tasks import describe_delivery
from pagebell.cli.tables import coloured, print_table
from pagebell.operations.checks.requests import CheckReport
from pagebell.operations.context import Context
from pagebell.operations.history.rows import LoadedChange, find_change, with_texts
from pagebell.operations.json_output import public_row
from pagebell.operations.tasks.views import TaskView
from pagebell_content.diff.excerpt import excerpt
from pagebell_content.summary.model import ChangeSummary
from pagebell_core.records.history import HistoryRow

FIRST_LINES = 12
SHOWN_ALERTS = 20
_COLOURS = {"same": "dim", "removed": "red", "added": "green", "changed": "yellow"}


async def print_rows_as_json(
    context: Context, rows: Sequence[HistoryRow], write: Callable[[object], None]
) -> None:
    for row in await with_texts(context, rows):
        write(public_row(row))


def print_first_check(row: HistoryRow | None) -> None:
    if row is None or row.text_content is None:
        return
    lines = row.text_content.split("\n")
    say()
    for line in lines[:FIRST_LINES]:
        say(f"  │ {line[:300]}{'…' * (len(line) > 300)}")
    if len(lines) > FIRST_LINES:
        say(f"  │ … and {counted(len(lines) - FIRST_LINES, 'more line')}", "dim")
    say()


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
    """Its change, and the alerts that went out. The others are among the troubles."""
    if row.verdict == "changed" and (change := await find_change(context, key)):
        say()
        print_diff(change, 40, 300)
    for entry in await context.store.outbox.of_task(key, limit=SHOWN_ALERTS):
        if entry.alert.check_id == row.id and entry.status == "sent":
            note(f"Sent the alert to {entry.alert.target.label}")


def print_troubles(report: CheckReport, views: Sequence[TaskView], rows_shown: bool) -> None:
    names = {view.document.key: view.name for view in views}
    for key, problem in report.problems.items():
        complain(f"{names[key]}: {problem}")
    for key, row in report.rows.items():
        if row.verdict == "failed" and not rows_shown:
            complain(f"{names[key]}: the check failed: {row.reason}")
    for entry in report.unsent:
        if entry.status == "waiting" or entry.alert.check_id == report.rows[entry.alert.task.key].id:
            warn(f"{names[entry.alert.task.key]}: {describe_delivery(entry)}")


async def print_history(pages: AsyncIterator[list[HistoryRow]]) -> None:
    headings: Sequence[str] = ("Check", "Time", "Verdict", "Engine", "Reason")
    async for page in pages:
        rows = [
            (str(r.sequence), local_time(r.begin_time), coloured(r.verdict), r.engine or "", r.reason)
            for r in page
        ]
        if rows:
            print_table(headings, rows, widths=(6, 19, 10, 7), wrap=True)
            headings = ()
    if headings:
        note("No checks yet.")


def print_change(change: LoadedChange | None, json: bool) -> None:
    if json and change:
        diff = change.diff
        details = {"details": change_summary.details} if (change_summary := change.change_summary) else {}
        print_json(
            {**public_row(change.row), "diff": {"added": diff.added, "removed": diff.removed}, **details}
        )
    elif json:
        print_json(None)
    elif change:
        say(f"Check {change.row.sequence}, {local_time(change.row.finish_time)}: {change.row.reason}", "bold")
        print_diff(change, 100_000, 100_000)
    else:
        note("No change yet.")


def print_diff(change: LoadedChange, max_lines: int, max_span: int) -> None:
    if (change_summary := change.change_summary) and change_summary.points:
        _print_points(change_summary, max_lines)
        return
    out, shown = console(), excerpt(change.diff, max_lines, max_span)
    for line in shown.lines:
        text = Text(f"{line.sign} ", _COLOURS[line.kind])
        for span in line.spans:
            text.append(safe(span.text), "reverse" if span.kind != "same" and len(line.spans) > 1 else None)
        out.print(text, soft_wrap=True) if out.is_terminal else print(text.plain)
    if shown.omitted:
        note(f"… and {counted(shown.omitted, 'more changed line')}")


def _print_points(change_summary: ChangeSummary, limit: int) -> None:
    for point in change_summary.points[:limit]:
        say(f"{point.sign} {point.text}" + (f"  {point.link}" if point.link else ""), _COLOURS[point.kind])
    if omitted := change_summary.omitted + max(len(change_summary.points) - limit, 0):
        note(f"… and {counted(omitted, 'more change')}")
