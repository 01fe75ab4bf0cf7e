"""`apply` and `schema`: tasks kept in a file."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_json, progress_bar, say
from pagebell.cli.runtime import with_context


def apply(
    file: Annotated[Path, Argument(metavar="FILE", help="Tasks in YAML or JSON. - is standard input.")],
    prune: Annotated[bool, Option("--prune", help="Remove the tasks that have left this file.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask. Without a terminal it never does.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the plan.")] = False,
    as_json: Json = False,
) -> int:
    """Make the tasks match a file, after showing the plan."""
    from pagebell.cli.show_plan import plan_as_json, show_errors, show_plan
    from pagebell.operations.files.apply.applying import carry_out
    from pagebell.operations.files.apply.plan import plan_apply
    from pagebell.operations.files.apply.reading import read_wanted

    name, entries = read_wanted(Path("/dev/stdin") if str(file) == "-" else file)
    plan = with_context(lambda context: plan_apply(context, name, entries, prune))
    # A script has said what it wants by running the command, and by its flags.
    asks = bool(plan.steps) and not (yes or dry_run) and sys.stdin.isatty()
    if plan.errors:
        show_errors(plan, str(file))
    elif asks or not as_json:
        show_plan(plan, aside=as_json or (asks and not sys.stdout.isatty()))
    go = not (plan.errors or dry_run) and (not asks or _agreed())
    if go:
        with progress_bar("Applying", len(plan.steps)) as progress:
            with_context(lambda context: carry_out(context, plan, progress))
    if as_json:
        print_json(plan_as_json(plan, go))
    elif go and plan.steps:
        say("Applied.", "green")
    return 0 if go or (dry_run and not plan.errors) else 1


def schema(
    task: Annotated[bool, Option("--task", help="Of one task, rather than of a task file.")] = False,
    as_json: Annotated[bool, Option("--json", hidden=True)] = False,
) -> int:
    """Print the JSON Schema of a task file, for editors."""
    from pagebell.task_schema import task_file_schema, task_schema

    print(json.dumps(task_schema() if task else task_file_schema(), indent=2))
    return 0


def _agreed() -> bool:
    if not (agreed := typer.confirm("Apply this plan?", err=True)):
        note("Nothing was written.")
    return agreed


COMMANDS = {"apply": apply, "schema": schema}
