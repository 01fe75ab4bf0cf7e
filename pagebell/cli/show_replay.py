"""How a replay looks on the terminal and in JSON."""

from pagebell.cli.output import counted, say
from pagebell.operations.replay import Backtest


def print_backtest(backtest: Backtest) -> None:
    """One line: the alerts before and after, and what speaks against trusting that."""
    before, after = counted(backtest.alerts_before, "alert"), f"{backtest.alerts_after:,}"
    line = f"{before} in {counted(backtest.checks, 'check')} would have been {after}"
    if backtest.newly_failed:
        line += f", and {counted(backtest.newly_failed, 'more check')} would have failed"
    say(f"{line}{' (incomplete)' * backtest.incomplete}.", "bold")
