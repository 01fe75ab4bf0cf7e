"""The commands `apply` and `schema`, for tasks that are kept in a file."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import console, note, print_error, print_json, progress_bar, safe, say, warn
from pagebell.cli.runtime import with_context
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.files.apply.applying import deleted_files, execute_plan, read_files_to_apply
from pagebell.operations.files.apply.plan import (
    Action,
    ApplyPlan,
    ApplyStep,
    FieldDifference,
    label_of,
    plan_apply,
)
from pagebell.task_schema import task_file_schema, task_schema
from pagebell_core.ids import id_text
from pagebell_core.task.documents import plain

SHOWN_ADDITIONS = 100
"""Only additions are cut short: a change or a removal is never applied unseen."""
SHOWN_ERRORS = 50
_MARKS: dict[Action, tuple[str, str]] = {
    "add": ("+", "green"),
    "change": ("~", "yellow"),
    "remove": ("-", "red"),
}


def apply(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Tasks in YAML or JSON, or a folder of them. - is standard input."),
    ],
    prune: Annotated[bool, Option("--prune", help="Remove the tasks that have left these files.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask. Without a terminal it never does.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the plan.")] = False,
    as_json: Json = False,
) -> int:
    read = read_files_to_apply([Path("/dev/stdin") if str(file) == "-" else file for file in files])

    async def planned(context: Context) -> ApplyPlan:
        return await plan_apply(context, [*read, *await deleted_files(context, files, read)], prune)

    plan = with_context(planned)
    # A script has said what it wants by running the command, and by its flags.
    asks = bool(plan.steps) and not (yes or dry_run) and sys.stdin.isatty()
    if plan.errors:
        _print_errors(plan, f"{files[0]}, " if len(files) == 1 and not files[0].is_dir() else "")
    elif asks or not as_json:
        _print_plan(plan, to_stderr=as_json or (asks and not sys.stdout.isatty()))
    applies = not (plan.errors or dry_run) and (not asks or _confirm())
    if applies:
        with progress_bar("Applying", len(plan.steps)) as progress:
            with_context(lambda context: execute_plan(context, plan, progress))
    if as_json:
        print_json(_plan_as_json(plan, applies))
    elif applies and plan.steps:
        say("Applied.", "green")
    return 0 if applies or (dry_run and not plan.errors) else 1


def schema(
    task: Annotated[bool, Option("--task", help="Of one task, rather than of a task file.")] = False,
    as_json: Annotated[bool, Option("--json", hidden=True)] = False,
) -> None:
    print(json.dumps(task_schema() if task else task_file_schema(), indent=2))


def _confirm() -> bool:
    if not (confirmed := typer.confirm("Apply this plan?", err=True)):
        note("Nothing was written.")
    return confirmed


def _print_plan(plan: ApplyPlan, to_stderr: bool) -> None:
    """Print the plan. With `to_stderr` it leaves standard output free."""
    out = console(errors=to_stderr)
    for line, style in _lines(plan):
        out.print(safe(line), style=style, soft_wrap=True)
    _print_warnings(plan)
    counts = Counter(step.action for step in plan.steps)
    if parts := [f"{counts[action]:,} to {action}" for action in _MARKS if counts[action]]:
        out.print(f"Plan: {', '.join(parts)}, {plan.unchanged:,} unchanged.", style="bold")
    else:
        out.print(f"Nothing to change: {counted(plan.unchanged, 'task')} as in the file.")


def _lines(plan: ApplyPlan) -> Iterator[tuple[str, str | None]]:
    additions = 0
    for step in plan.steps:
        additions += step.action == "add"
        if step.action != "add" or additions <= SHOWN_ADDITIONS:
            sign, style = _MARKS[step.action]
            fields = [f"    {each.field}: {_values(step, each)}" for each in step.differences()]
            yield f"{sign} {_title(step)}", style
            if fields:
                yield "\n".join(fields), None
    if additions > SHOWN_ADDITIONS:
        yield f"+ {additions - SHOWN_ADDITIONS:,} more; --json lists them all", "green"
    for document in plan.strays:
        yield f"? {label_of(document)} has left the file; --prune removes it", None


def _print_errors(plan: ApplyPlan, prefix: str) -> None:
    for place, cause in plan.errors[:SHOWN_ERRORS]:
        print_error(f"{prefix}{place}: {cause}")
    note(f"{counted(len(plan.errors), 'invalid task')}; nothing was written.")


def _plan_as_json(plan: ApplyPlan, applied: bool) -> dict[str, object]:
    steps = [] if plan.errors else plan.steps
    strays = [] if plan.errors else plan.strays
    return {
        "applied": applied,
        **{action: [_as_json(step) for step in steps if step.action == action] for action in _MARKS},
        "unchanged": plan.unchanged,
        "strays": [{"id": id_text(each.key), "name": label_of(each)} for each in strays],
        "errors": [{"place": place, "message": cause} for place, cause in plan.errors],
        "warnings": [{"place": place, "message": cause} for place, cause in plan.warnings],
    }


def _as_json(step: ApplyStep) -> dict[str, object]:
    fields = [{"field": each.field, "old": each.old, "new": each.new} for each in step.differences()]
    return {"id": id_text(step.key), "name": step.label, "fields": fields}


def _title(step: ApplyStep) -> str:
    if step.action == "add":
        return step.label
    title = f"{step.label} ({id_text(step.key)})"
    return f"{title}, with its history" if step.action == "remove" else title


def _values(step: ApplyStep, difference: FieldDifference) -> str:
    old, new = (
        "(none)" if value is None else json.dumps(value, ensure_ascii=False, default=plain)
        for value in (difference.old, difference.new)
    )
    if step.action == "add":
        return new
    return f"{new} (another credential)" if old == new else f"{old} → {new}"


def _print_warnings(plan: ApplyPlan) -> None:
    places = defaultdict(list)
    for place, warning in plan.warnings:
        places[warning].append(place)
    for warning, (first, *more) in places.items():
        warn(f"{first}{f' and {len(more):,} more' if more else ''}: {warning}")
