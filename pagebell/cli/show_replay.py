"""How a replay looks on the terminal and in JSON."""

from rich.text import Text

from pagebell.cli.output import console, counted, local_time, note, safe, say, warn
from pagebell.cli.show_checks import print_diff
from pagebell.cli.show_tasks import describe_delivery
from pagebell.cli.tables import coloured
from pagebell.operations.history.replay import Backtest, ReplayRow
from pagebell.operations.history.resend import ResendReport
from pagebell.operations.history.rows import LoadedChange

DIFF_LINES = 20
DIFF_SPAN = 300


def print_check(check: ReplayRow, every_check: bool) -> None:
    """Alerts with their diffs. Other checks get a line on request."""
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
    """One line: the alerts before and after, and what speaks against trusting that."""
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
    if not backtest.incomplete:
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
