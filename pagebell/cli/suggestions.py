"""The command `suggest`, which proposes filters against a task's noise."""

import json
import shlex
from typing import Annotated

from msgspec.structs import asdict
from typer import Argument, Option

from pagebell.cli.flags import FILTER_FLAGS, Json, TaskId
from pagebell.cli.output import print_json, safe, say
from pagebell.cli.replay import print_backtest
from pagebell.cli.runtime import store_command
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest
from pagebell.operations.history.suggestions import (
    Suggestion,
    SuggestionReport,
    apply_report,
    edit_for,
    suggest_filters,
)
from pagebell.operations.tasks.editing import find_task
from pagebell_core.ids import id_text
from pagebell_core.task.documents import Fields

_FLAG_NAMES = {flag.path: name for name, flag in FILTER_FLAGS.items()}


@store_command
async def suggest(
    context: Context,
    task: TaskId,
    numbers: Annotated[
        list[int] | None, Argument(metavar="NUMBER", help="Only these suggestions. Default: all.")
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Add the filters to the task.")] = False,
    json: Json = False,
) -> None:
    """Changes nothing without --apply."""
    document = await find_task(context, task)
    report = await suggest_filters(context, document, numbers or ())
    if apply:
        await apply_report(context, document, report)
    command = edit_command(id_text(document.key), report.edit)
    if json:
        print_json(report_as_json(report, command, apply))
    else:
        print_report(report, command, apply)


def edit_command(task_id: str, edit: Fields) -> str | None:
    """Write the `edit` command that sets exactly these filters. `--apply` may find others later."""
    flags: list[str] = []
    for name, value in edit.items():
        flag = _FLAG_NAMES.get(name)
        if flag and all(safe(each) == each and "\n" not in each for each in value):
            flags += [word for each in value for word in (f"--{flag}", each)]
        else:
            flags += ["--set", f"{name}={json.dumps(value)}"]
    target = [*flags, "--", task_id] if task_id.startswith("-") else [task_id, *flags]
    return shlex.join(["pagebell", "edit", *target]) if flags else None


def print_report(report: SuggestionReport, command: str | None, applied: bool) -> None:
    for suggestion in report.suggestions:
        _print_suggestion(suggestion, report.checks)
    for spared in report.spared:
        say(f"Left alone, because it holds {spared.what}: {spared.example}")
    if report.backtest is None:
        checks = counted(report.checks, "check")
        say(f"Nothing to suggest: no safe filter would have saved an alert in {checks}.")
        return
    if len(report.suggestions) > 1:
        say("All together:")
        print_backtest(report.backtest)
    if applied:
        say(f"Applied {counted(len(report.suggestions), 'suggestion')}.")
    elif report.backtest.saves_alerts:
        say(f"Nothing was changed. Add --apply, with numbers to take only some, or run:\n  {command}")


def _print_suggestion(suggestion: Suggestion, checks: int) -> None:
    proposal = suggestion.proposal
    say(f"{suggestion.number}. Hide {proposal.hides}", "bold")
    for name, value in edit_for({}, [proposal]).items():
        for each in value if isinstance(value, list) else [value]:
            say(f"   {name}: {each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)}")
    say(f"   Changed in {proposal.changes:,} of {counted(checks, 'check')}, such as:")
    for example in proposal.examples:
        say(f"     {example}", "dim")
    for warning in suggestion.warnings:
        say(f"   Warning: {warning}.", "yellow")
    if suggestion.backtest.saves_alerts:
        print_backtest(suggestion.backtest)
    else:
        say("It saves alerts only together with the others.", "bold")
    say()


def report_as_json(report: SuggestionReport, command: str | None, applied: bool) -> dict[str, object]:
    suggestions = [
        {
            "number": each.number,
            "kind": each.proposal.kind,
            "hides": each.proposal.hides,
            "examples": each.proposal.examples,
            "changes": each.proposal.changes,
            "filters": edit_for({}, [each.proposal]),
            "warnings": each.warnings,
            "backtest": _backtest_as_json(each.backtest),
        }
        for each in report.suggestions
    ]
    return {
        "checks": report.checks,
        "suggestions": suggestions,
        "spared": [asdict(each) for each in report.spared],
        "backtest": report.backtest and _backtest_as_json(report.backtest),
        "edit": report.edit,
        "command": command,
        "applied": applied and bool(report.edit),
    }


def _backtest_as_json(backtest: Backtest) -> dict[str, object]:
    return {
        "checks": backtest.checks,
        "alertsBefore": backtest.alerts_before,
        "alertsAfter": backtest.alerts_after,
        "incomplete": backtest.incomplete,
    }
