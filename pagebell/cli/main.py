"""The `pagebell` command, and its exit codes: 0 success, 1 fatal or wrong usage, 2 some items failed."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from pagebell.cli import (
    alert_commands,
    apply_commands,
    check_commands,
    dead_letter_commands,
    export_commands,
    filter_commands,
    import_commands,
    replay_commands,
    role_commands,
    status_commands,
    suggest_commands,
    task_commands,
    user_commands,
)
from pagebell.cli.output import complain
from pagebell_core.errors import PagebellError
from pagebell_core.version import VERSION

app = typer.Typer(
    help="Watch web pages, and get an alert when they change.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS = {
    "Tasks": [task_commands],
    "Checks": [check_commands, replay_commands, suggest_commands],
    "Files": [import_commands, export_commands, apply_commands],
    "Services": [role_commands],
    "Operations": [alert_commands, status_commands],
}
_GROUPS = {
    "filters": ("Tasks", filter_commands, "Share remove and ignore rules between tasks."),
    "users": ("Operations", user_commands, "Manage accounts and API tokens."),
    "dead-letters": ("Operations", dead_letter_commands, "Review what ran out of tries or cannot be read."),
}
for _panel, _modules in _PANELS.items():
    for _module in _modules:
        for _name, _command in _module.COMMANDS.items():
            app.command(_name, rich_help_panel=_panel)(_command)
for _name, (_panel, _module, _help) in _GROUPS.items():
    app.add_typer(_group := typer.Typer(help=_help), name=_name, rich_help_panel=_panel)
    for _verb, _command in _module.COMMANDS.items():
        _group.command(_verb)(_command)


@app.callback(invoke_without_command=True)
def _front(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"pagebell {VERSION}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    if len(arguments) > 1 and arguments[0] == "--json":
        arguments = [*arguments[1:], "--json"]
    try:
        # Not standalone, because Typer would answer wrong usage with 2.
        return int(app(list(arguments), prog_name="pagebell", standalone_mode=False) or 0)
    except PagebellError as error:
        complain(str(error))
    except typer.TyperException as error:
        complain(f"{error.format_message().rstrip('.')}; see --help")
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        complain(str(error))
    return 1


def main() -> None:
    sys.exit(run(sys.argv[1:]))
