"""How a replay looks on the terminal and in JSON."""

from dataclasses import replace

from rich.text import Text

from pagebell.cli.output import console, counted, local_time, note, safe, say, warn
from pagebell.cli.show_checks import print_diff, public_row
from pagebell.cli.show_tasks import describe_delivery
from pagebell.cli.tables import coloured
from pagebell.operations.history import Change
from pagebell.operations.replay import Backtest, Replayed
from pagebell.operations.resend import Resent
from pagebell_core.documents import Fields
from pagebell_core.ids import sha256
from pagebell_core.models.history import HistoryRow, clip
from pagebell_core.text.diff import diff_lines

DIFF_LINES = 20
DIFF_SPAN = 300


def public_check(check: Replayed) -> Fields:
    """The history row that the check would have left, and what it was."""
    row, after = check.row, check.after
    diff = None if after.before is None else diff_lines(after.before, after.text or "")
    return {
        **public_row(_replayed_row(check)),
        "alerts": after.alert is not None,
        "diff": diff and {"added": diff.added, "removed": diff.removed},
        "incomplete": check.incomplete,
        "original": {
            "verdict": row.verdict,
            "reason": row.reason,
            "textHash": row.text_hash,
            "alerts": check.before.alert is not None,
        },
    }


def _replayed_row(check: Replayed) -> HistoryRow:
    after, row = check.after, replace(check.row, verdict=check.after.verdict, reason=check.after.reason)
    if after.failure and check.row.verdict != "failed":
        failed = replace(row, status="error", err=after.failure.message, error_kind=after.failure.kind)
        return replace(
            failed, text_hash=None, text_content=None, truncated=False, outer_html=None, previous_hash=None
        )
    if after.text is None:
        return row
    text_hash, kept = sha256(after.text.encode()), clip(after.text)
    return replace(
        row,
        text_hash=text_hash,
        text_content=kept,
        truncated=len(kept) < len(after.text),
        outer_html=row.outer_html if text_hash == row.text_hash else None,
        previous_hash=None if after.before is None else sha256(after.before.encode()),
    )


def print_check(check: Replayed, every_check: bool) -> None:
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
        print_diff(Change(row, after.before, after.text or "", after.alert.kind), DIFF_LINES, DIFF_SPAN)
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


def print_resent(resent: Resent) -> None:
    note(f"Sent {resent.alerts - len(resent.unsent):,} of {counted(resent.alerts, 'alert')}.")
    for entry in resent.unsent:
        if entry.tried:
            warn(f"check {entry.alert.sequence}: {describe_delivery(entry)}")
    if untried := sum(not entry.tried for entry in resent.unsent):
        note(f"Still in the outbox, untried: {counted(untried, 'alert')}.")
