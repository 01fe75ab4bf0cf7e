"""The commands `add` and `accept`. They run a check, so they load more than the other task commands."""

import math
import warnings
from typing import Annotated

from typer import Option
from tzlocal import get_localzone_name

from pagebell.cli.checks import print_problems, print_rows_as_json, print_verdicts
from pagebell.cli.flags import TASK_FLAGS, Json, TaskId, Url, Values, apply_flags, with_flags
from pagebell.cli.output import json_array, progress_bar, say, warn
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.cli.site_preview import confirm_site
from pagebell.cli.tasks import print_task, resolve_after, warn_if_name_is_shared
from pagebell.formatting import counted
from pagebell.operations.checks.acceptance import accept_page
from pagebell.operations.checks.requests import CheckReport, are_checks_served, check_now, pauses_asked
from pagebell.operations.context import Context
from pagebell.operations.sites.preview import asks_for_site
from pagebell.operations.tasks.editing import add_task, find_task
from pagebell.operations.tasks.unique import add_unless_watched
from pagebell.operations.tasks.views import view_task
from pagebell_core.records.history import HistoryRow
from pagebell_core.settings import Settings
from pagebell_core.validation import require_zone

FIRST_LINES = 12
ROUND_SECONDS = 60
"""How long `add` waits for the first round of a site while a service runs it."""


@with_flags(TASK_FLAGS)
@store_command
async def add(
    context: Context,
    url: Url,
    values: Values,
    no_check: Annotated[bool, Option("--no-check", help="Leave the first check to the service.")] = False,
    if_absent: Annotated[
        bool, Option("--if-absent", help="Add nothing if a task has this URL and selector.")
    ] = False,
    json: Json = False,
) -> int:
    """Runs the first check, and shows the text and the next checks."""
    page = {"pageURL": url.strip(), "timezone": _local_zone(context.settings)}
    fields = apply_flags(page, await resolve_after(context, values))
    pauses = await pauses_asked(context, [page["pageURL"]])
    check = not (no_check or pauses or "pptrId" in fields)
    if check and asks_for_site(fields) and not (json or if_absent):
        await confirm_site(context, fields)
    if if_absent:
        document, duplicate = await add_unless_watched(context, fields, first_check_by_caller=check)
    else:
        document, duplicate = await add_task(context, fields, first_check_by_caller=check), False
    check = check and not duplicate
    report = CheckReport()
    if check:
        is_left = asks_for_site(fields) and await are_checks_served(context)
        with progress_bar("Checking", 1) as progress:
            report = await check_now(context, [document], progress, ROUND_SECONDS if is_left else math.inf)
    view = await view_task(context, document)
    if not json:
        say(f"{'Already watching' if duplicate else 'Added'} {view.name}", "bold")
        print_first_check(None if view.site else report.rows.get(document.key))
    print_task(view, json, last_check=not check)
    if report.waiting and not (report.problems or json):
        say("The service carries on with the first round.", "dim")
    print_problems(report, [view], rows_shown=False)
    await warn_if_name_is_shared(context, values)
    for pause in pauses.values():
        warn(f"the next check waits, because {pause}")
    if not (json or await are_checks_served(context)):
        say("Scheduled checks happen while `pagebell run` is running.", "dim")
    return SOME_FAILED if report.failed else 0


@store_command
async def accept(context: Context, task: TaskId, json: Json = False) -> int:
    """Checks now, and records the step to that page as a change."""
    view = await view_task(context, await find_task(context, task))
    await accept_page(context, view.document)
    with progress_bar("Checking", 1) as progress:
        report = await check_now(context, [view.document], progress)
    rows = list(report.rows.values())
    if json:
        with json_array() as write:
            await print_rows_as_json(context, rows, write)
    else:
        await print_verdicts(context, [(view, row) for row in rows])
    print_problems(report, [view], rows_shown=not json)
    return SOME_FAILED if report.failed else 0


def _local_zone(settings: Settings) -> str:
    if "timezone" in settings.model_fields_set:
        return settings.timezone
    try:
        with warnings.catch_warnings(action="ignore"):
            return require_zone(get_localzone_name() or settings.timezone)
    except (LookupError, ValueError, OSError):
        return settings.timezone


def print_first_check(row: HistoryRow | None) -> None:
    if row is None or row.text_content is None:
        return
    lines = row.text_content.split("\n")
    say()
    for line in lines[:FIRST_LINES]:
        say(f"  │ {line[:300]}{'…' * (len(line) > 300)}")
    if len(lines) > FIRST_LINES:
        say(f"  │ … and {counted(len(lines) - FIRST_LINES, 'more line')}", "dim")
    for clause in row.clauses:
        if clause.code == "note":
            say(f"  Note: {clause.text}")
    say()
