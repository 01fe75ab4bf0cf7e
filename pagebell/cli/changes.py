"""The commands `changes` and `text`, which ask the history what changed and what a page said."""

import sys
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Option

from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import (
    console,
    json_array,
    local_time,
    note,
    print_json,
    progress_bar,
    safe,
    say,
    warn,
)
from pagebell.cli.runtime import store_command
from pagebell.formatting import counted
from pagebell.operations.change_reports import ChangeReport, DiffLine, load_report
from pagebell.operations.context import Context
from pagebell.operations.history.evidence import OriginalPage, PastText, text_at
from pagebell.operations.history.inbox import InboxEntry, stream_changes
from pagebell.operations.history.query import ChangeFilters, parse_query, update_index
from pagebell.operations.history.times import BEGINNING, parse_moment
from pagebell.operations.tasks.editing import find_task
from pagebell_content.hashing import sha256
from pagebell_core.errors import InvalidInputError

DEFAULT_LIMIT = 50
SHOWN_PERIODS = 20
_FORMATS = {"text": "text", "markdown": "markdown", "md": "markdown", "json": "json"}
_COLOURS = {
    "same": "dim",
    "removed": "red",
    "added": "green",
    "changed": "yellow",
    "moved": "cyan",
    "heading": "bold",
}


@store_command
async def changes(
    context: Context,
    since: Annotated[str, Option(metavar="TIME", help="An age such as 7d, a day or a time.")] = "",
    until: Annotated[str, Option(metavar="TIME", help="Likewise. A day is included.")] = "",
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="TAG", help="Only tasks with it. Repeatable.")
    ] = None,
    tasks: Annotated[
        list[str] | None, Option("--task", metavar="ID", help="Only this task. Repeatable.")
    ] = None,
    site: Annotated[
        str, Option("--site", metavar="SITE", help="A site's task with its pages, or a host.")
    ] = "",
    search: Annotated[
        str, Option(metavar="WORDS", help='Words or "a phrase" in the added or removed lines.')
    ] = "",
    minor: Annotated[bool, Option("--minor", help="Also the minor changes.")] = False,
    only_minor: Annotated[bool, Option("--only-minor", help="The minor changes alone.")] = False,
    limit: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help=f"Only the newest N. Default: all; {DEFAULT_LIMIT} on a terminal without --since.",
        ),
    ] = None,
    format_name: Annotated[
        str, Option("--format", metavar="FORMAT", help="text, markdown or json.")
    ] = "text",
    json: Json = False,
) -> None:
    """Newest first."""
    if (chosen := _FORMATS.get(format_name.lower())) is None:
        raise InvalidInputError(f"--format: {format_name!r} is unknown; use text, markdown or json")
    if json and chosen == "markdown":
        raise InvalidInputError("give either --json or --format markdown")
    chosen = "json" if json else chosen
    filters = ChangeFilters(
        since=since or BEGINNING, until=until, tag=tags or (), task=tasks or (), site=site, search=search
    )
    query = await parse_query(context, filters, "--")
    if query.needs_terms:
        with progress_bar("Indexing", 0) as progress:
            await update_index(context, progress)
    is_capped = not (limit or since) and sys.stdout.isatty()
    kind = True if only_minor else None if minor else False
    entries = stream_changes(context, query, kind, DEFAULT_LIMIT if is_capped else limit)
    count = await _print_changes(context, entries, chosen)
    if not count and chosen != "json":
        note("No such changes." + " --minor includes the minor ones." * (kind is False))
    if is_capped and count == DEFAULT_LIMIT:
        note(f"These are the newest {DEFAULT_LIMIT}; --since or --limit shows more.")


async def _print_changes(context: Context, entries: AsyncIterator[InboxEntry], format_name: str) -> int:
    """Print the changes as they are found, and count them."""
    count = 0
    with json_array() if format_name == "json" else nullcontext() as write:
        async for entry in entries:
            report, count = await load_report(context, entry), count + 1
            if write:
                write(report.public())
            elif format_name == "markdown":
                print(safe(report.as_markdown(local_time)), end="")
            else:
                print_report(report)
    return count


def print_report(report: ChangeReport) -> None:
    say(report.heading(local_time), "bold")
    say(report.remark, "dim")
    lines, rest = report.listing()
    print_diff_lines(lines)
    say(f"{rest}\n" if rest else "", "dim")


def print_diff_lines(lines: list[DiffLine]) -> None:
    out = console()
    for line in lines:
        shown = Text(f"{line.sign} ", _COLOURS[line.kind])
        for span in line.spans:
            shown.append(safe(span.text), "reverse" if span.kind != "same" and len(line.spans) > 1 else None)
        out.print(shown, soft_wrap=True) if out.is_terminal else print(shown.plain)


@store_command
async def text(
    context: Context,
    task: TaskId,
    at: Annotated[
        str, Option(metavar="TIME", help="An age such as 7d, a time, or a day for its end.")
    ] = "now",
    original: Annotated[bool, Option("--original", help="The page or file as it was fetched.")] = False,
    page: Annotated[int, Option(metavar="N", min=1, help="With --original: which page of `nextPage`.")] = 1,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write it to this file.")
    ] = None,
    json: Json = False,
) -> None:
    """Its times, its hash and the checks that confirmed it go to standard error."""
    past = await text_at(
        context, await find_task(context, task), parse_moment(at, context.clock(), "at", "--")
    )
    source = past.original(page) if original else None
    output = None if str(output) == "-" else output
    if output:
        output.write_bytes(source.page.body if source else past.text.encode())
    if json:
        fields = past.public()
        if source:
            fields["original"] = source.public() | (
                {} if output else {"base64": b64encode(source.page.body).decode()}
            )
        print_json(fields)
        return
    if not output:
        _write(past, source)
    _describe_original(past, source) if source else _describe(past)
    if output:
        note(f"Wrote {output}")


def _write(past: PastText, source: OriginalPage | None) -> None:
    if source is None:
        print(safe(past.text))
    elif sys.stdout.isatty():
        raise InvalidInputError(f"a page's bytes could command the terminal; add --output {source.file_name}")
    else:
        sys.stdout.buffer.write(source.page.body)


def _describe(past: PastText) -> None:
    replaced = f", and replaced {local_time(past.following.finish_time)}" if past.following else ""
    note(f"First seen {local_time(past.row.finish_time)}{replaced}. SHA-256 {sha256(past.text.encode())}")
    if earlier := past.periods[:-SHOWN_PERIODS]:
        checks = counted(sum(period.count for period in earlier), "check")
        note(f"Confirmed by {checks} from {local_time(earlier[0].first)} on, with gaps that --json lists.")
    for period in past.periods[-SHOWN_PERIODS:]:
        times = f"from {local_time(period.first)} to {local_time(period.last)}"
        note(f"Confirmed by {counted(period.count, 'check')} {times}.")
    if past.failure:
        warn(f"the last check before that time failed: {past.failure.reason}")
    if past.is_incomplete:
        warn("before the next change there was another text, from a filter edit or an expired minor change")


def _describe_original(past: PastText, source: OriginalPage) -> None:
    about = source.public()
    note(f"Fetched {about['fetchTime']} from {source.url}" + ", as the browser built it" * source.is_rendered)
    note(
        f"SHA-256 {about['sha256']}, {counted(about['size'], 'byte')}, {about['contentType'] or 'of no type'}"
    )
    if len(past.originals) > 1:
        note(f"The check read {len(past.originals)} pages; --page N writes another.")
