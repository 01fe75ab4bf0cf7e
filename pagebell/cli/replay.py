"""The command `replay`, which runs a task's history again."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext
from typing import Annotated

from rich.text import Text
from typer import Option

from pagebell.cli.checks import print_diff
from pagebell.cli.flags import (
    FILTER_FLAGS,
    FOCUS_FLAGS,
    TASK_FLAGS,
    Json,
    TaskId,
    Values,
    apply_flags,
    with_flags,
)
from pagebell.cli.output import coloured, console, json_array, local_time, note, safe, say, warn
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.cli.tasks import describe_delivery
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, ReplayRow, parse_range, replay, trial_definition
from pagebell.operations.history.resend import AlertResender, ResendReport
from pagebell.operations.history.rows import LoadedChange
from pagebell.operations.json_output import public_check
from pagebell.operations.tasks.editing import edit_task, find_task
from pagebell_core.errors import InvalidInputError

_REPLAYABLE = ("selector", "output", "min-length", *FOCUS_FLAGS, *FILTER_FLAGS, "word", "when", "set")


@with_flags({name: TASK_FLAGS[name] for name in _REPLAYABLE})
@store_command
async def replay_task(
    context: Context,
    task: TaskId,
    values: Values,
    unset: Annotated[list[str] | None, Option(metavar="FIELD", help="Without a field. Repeatable.")] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="From this time or age, such as 2030-01-31 or 7d.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Only checks before this time or age.")] = None,
    every_check: Annotated[bool, Option("--all", help="Also list the checks that do not alert.")] = False,
    save: Annotated[bool, Option("--save", help="Adopt the flags, as `edit` would.")] = False,
    send: Annotated[
        str | None, Option(metavar="TARGET", help="Deliver the alerts there, as replays.")
    ] = None,
    json: Json = False,
) -> int:
    """Changes and sends nothing unless asked to."""
    edited = bool(values or unset)
    if save and not edited:
        raise InvalidInputError(
            "there is nothing to save; give a flag such as --ignore REGEX, or --unset FIELD"
        )
    start, end = parse_range(since, until, context.clock())
    document = await find_task(context, task)
    fields = apply_flags(document.fields, values, unset or ())
    trial = await trial_definition(context, document, fields) if edited else None
    resender = None if send is None else await AlertResender.to(context, fields, send)
    result = await _print_checks(replay(context, document, trial, start, end), resender, every_check, json)
    if not json:
        print_summary(result, edited)
    warn_if_incomplete(result, edited)
    if save:
        await edit_task(context, document, fields)
        note("Saved: the next check runs with these flags.")
    if resender is None:
        return 0
    print_resent(resent := await resender.finish())
    return SOME_FAILED if resent.failed else 0


async def _print_checks(
    checks: AsyncGenerator[ReplayRow, None],
    resender: AlertResender | None,
    every_check: bool,
    json: bool,
) -> Backtest:
    result = Backtest()
    with json_array() if json else nullcontext() as write:
        async with aclosing(checks):
            async for check in checks:
                result.count(check)
                write(public_check(check)) if write else print_check(check, every_check)
                if resender:
                    await resender.add(check)
    return result


DIFF_LINES = 20
DIFF_SPAN = 300


def print_check(check: ReplayRow, every_check: bool) -> None:
    """Print a check that alerts, with its diff. With `every_check`, any other check gets one line."""
    row, after = check.row, check.after
    if not (after.alert or every_check):
        return
    remarks = ["alert"] if after.alert else ["no alert any more"] if check.before.alert else []
    remarks += [f"was {row.verdict}"] * (after.verdict != row.verdict) + ["incomplete"] * check.incomplete
    line = Text.assemble(
        (f"Check {row.sequence}, {local_time(row.begin_time)}: ", "bold" if after.alert else ""),
        coloured(after.verdict),
        f" ({', '.join(remarks)})" if remarks else "",
        f": {safe(after.reason)}",
    )
    console().print(line, soft_wrap=True)
    if after.alert and after.before is not None:
        print_diff(LoadedChange(row, after.before, after.text or "", after.alert.kind), DIFF_LINES, DIFF_SPAN)
    if after.alert:
        say()


def print_backtest(backtest: Backtest) -> None:
    """Print one line with the number of alerts before and after, and any reason to doubt it."""
    before, after = counted(backtest.alerts_before, "alert"), f"{backtest.alerts_after:,}"
    line = f"{before} in {counted(backtest.checks, 'check')} would have been {after}"
    if backtest.newly_failed:
        line += f", and {counted(backtest.newly_failed, 'more check')} would have failed"
    say(f"{line}{' (incomplete)' * backtest.incomplete}.", "bold")


def print_summary(backtest: Backtest, edited: bool) -> None:
    if not backtest.checks:
        note("No checks to replay.")
    elif edited:
        print_backtest(backtest)
    else:
        others = backtest.other_verdicts
        outcome = f"{counted(others, 'verdict')} came out otherwise" if others else "verdicts as recorded"
        checks, alerts = counted(backtest.checks, "check"), counted(backtest.alerts_after, "alert")
        say(f"Replayed {checks}: {alerts}, {outcome}.", "bold")


def warn_if_incomplete(backtest: Backtest, edited: bool) -> None:
    if backtest.unjudged:
        warn(f"the model has not judged {counted(backtest.unjudged, 'change')}, and each counts as an alert")
    if not backtest.incomplete_checks:
        return
    checks = counted(backtest.incomplete_checks, "check")
    if edited:
        warn(
            f"the result is incomplete: {checks} may depend on pages that were not kept; "
            "with `pagebell edit ID --set keepPages=true` the task keeps every distinct page from now on"
        )
    else:
        warn(f"the result is incomplete: {checks} could not be run again, because the texts have expired")


def print_resent(resent: ResendReport) -> None:
    note(f"Sent {resent.alerts - len(resent.unsent):,} of {counted(resent.alerts, 'alert')}.")
    for entry in resent.unsent:
        if entry.tried:
            warn(f"check {entry.alert.sequence}: {describe_delivery(entry)}")
    if untried := sum(not entry.tried for entry in resent.unsent):
        note(f"Still in the outbox, untried: {counted(untried, 'alert')}.")
