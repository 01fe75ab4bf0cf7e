"""The `pagebell` command, and its exit codes: 0 success, 1 fatal or wrong usage, 2 some items failed.

This is the one place that loads commands, and it loads only the one that is asked for. So the other modules
of this package import what they need at their top, and `pagebell --help` imports none of them.
"""

import gc
import inspect
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pkgutil import resolve_name
from typing import Annotated, Any, cast

import typer
from typer.main import get_command

from pagebell.cli.help import Command, Group, HelpRow
from pagebell_core.errors import PagebellError
from pagebell_core.version import VERSION

YOUNG_OBJECTS = 50_000
"""Imports and checks in hand keep so many alive, which the collector would walk often at its usual 700."""

_SECTIONS = {
    "Tasks": {
        "add": ("new_task:add", "Watch a page."),
        "list": ("tasks:list_tasks", "List the tasks."),
        "show": ("tasks:show", "Show one task, its next checks and its latest alerts."),
        "edit": ("tasks:edit", "Change a task."),
        "pause": ("tasks:pause", "Stop checking a task."),
        "resume": ("tasks:resume", "Check a paused task again, starting now."),
        "snooze": (
            "tasks:snooze",
            "Go on checking, but hold the alerts for a while and then send their net result.",
        ),
        "repair": (
            "tasks:repair",
            "Accept the selector that was proposed when the task's own stopped matching.",
        ),
        "accept": ("new_task:accept", "Take as the baseline a page that was refused as a login or an error."),
        "remove": ("tasks:remove", "Delete a task and its history."),
        "pages": ("sites:pages", "List the pages of a site, or exclude one."),
        "channels": ("channels:COMMANDS", "Name targets that many tasks share."),
        "filter-sets": ("filter_sets:COMMANDS", "Share filters between tasks."),
    },
    "Checks": {
        "preview": ("preview:preview", "Show the text that `add` would watch with the same flags."),
        "check": ("checks:check", "Check now, once."),
        "history": ("checks:history", "List a task's past checks, oldest first."),
        "diff": ("checks:diff", "Show what changed last, in one check, or between two times."),
        "changes": ("changes:changes", "List or search the changes of all tasks, with their diffs."),
        "text": ("changes:text", "Show a task's text as it was at a time, or save the original page."),
        "screenshot": (
            "checks:screenshot",
            "Save the latest screenshot: of a visual change, or of a failed browser step.",
        ),
        "replay": ("replay:replay_task", "Run the history again, as it was or with other flags."),
        "focus": ("focus:switch_focus", "Switch tasks between watching their content and their whole page."),
        "mark": ("focus:mark", "Say that a change matters, or that it is furniture."),
        "suggest": ("suggestions:suggest", "Propose filters that hide what keeps changing without meaning."),
    },
    "Files": {
        "import": (
            "transfer:import_file",
            "Add tasks from another monitor, a spreadsheet, a list of URLs or task documents, "
            "or restore an archive.",
        ),
        "export": (
            "transfer:export",
            "Write the tasks, their history, or an archive of everything, which is also the backup.",
        ),
        "apply": ("task_files:apply", "Make the tasks match files, after showing the plan."),
        "schema": ("task_files:schema", "Print the JSON Schema of a task file, for editors."),
    },
    "Services": {
        "run": ("roles:run", "Run every role and the dashboard in one process."),
        "scheduler": ("roles:scheduler", "Publish the checks that fall due."),
        "worker": ("roles:worker", "Fetch pages."),
        "saver": ("roles:saver", "Keep the history, and decide what has changed."),
        "notifier": ("roles:notifier", "Send the alerts in the outbox."),
        "web": ("roles:web", "Serve the dashboard and the REST API."),
        "mcp": ("mcp:mcp", "Serve an assistant by the Model Context Protocol, on standard input and output."),
    },
    "Operations": {
        "test-alert": (
            "doctor:send_test_alert",
            "Send a sample alert now, and show how each target took it.",
        ),
        "status": ("status:status", "Show whether checks and alerts keep up."),
        "settings": (
            "settings:COMMANDS",
            "Set the mail server, the default targets, the model and the zone.",
        ),
        "doctor": ("doctor:doctor", "Try the store, the broker, the browser and the mail server."),
        "users": ("accounts:USER_COMMANDS", "Manage accounts."),
        "tokens": ("accounts:TOKEN_COMMANDS", "Manage API tokens."),
        "dead-letters": ("dead_letters:COMMANDS", "Review what ran out of tries or cannot be read."),
    },
}
"""Each command's function or table of subcommands, and its summary, which a docstring may continue."""
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
_TYPER_OPTIONS: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}


class _LazyCommands(Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)

    def __getitem__(self, name: str) -> Any:
        location, summary = _COMMANDS[name]
        found = resolve_name(f"pagebell.cli.{location}")
        holder = typer.Typer(name=name, cls=Group, help=summary, **_TYPER_OPTIONS)
        if isinstance(found, dict):
            holder.callback(invoke_without_command=True)(_help_if_bare)
            for verb, function in found.items():
                holder.command(verb, cls=Command)(function)
        else:
            holder.command(name, cls=Command, help=f"{summary} {inspect.getdoc(found) or ''}")(found)
        return get_command(holder)


class _RootGroup(Group):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _LazyCommands()
        super().__init__(**options)

    def command_rows(self) -> list[HelpRow]:
        return [
            (heading, name, summary)
            for heading, section in _SECTIONS.items()
            for name, (_, summary) in section.items()
        ]


app = typer.Typer(
    cls=_RootGroup,
    help="Watch web pages, and get an alert when they change.",
    epilog="Start with `pagebell add URL`, then `pagebell run`. Each command has its own --help.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    **_TYPER_OPTIONS,
)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"pagebell {VERSION}")
        raise typer.Exit
    _help_if_bare(context)


def _help_if_bare(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. A command that returns None has succeeded."""
    if len(arguments) > 1 and arguments[0] == "--json":
        arguments = [*arguments[1:], "--json"]
    try:
        # Not standalone, because Typer would answer wrong usage with 2.
        return int(app(_with_switch_values(arguments), prog_name="pagebell", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        return _fail(message if message.endswith("?") else f"{message}; see --help")
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (PagebellError, OSError) as error:
        return _fail(str(error))


def _with_switch_values(arguments: Sequence[str]) -> list[str]:
    """Write `true` after a flag whose selector is left out, since Typer has no optional values."""
    filled = []
    for argument, following in pairwise([*arguments, "-"]):
        is_bare = argument in ("--items", "--next-page") and following.startswith(
            ("-", "http://", "https://")
        )
        filled += [argument, *["true"] * is_bare]
    return filled


def _fail(message: str) -> int:
    from pagebell.cli.output import print_error

    print_error(message)
    return 1


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every installed package.
    # httpx does without its command line, which would load Rich, Click and Pygments at the first alert.
    sys.modules.setdefault("httpx._main", cast(Any, None))
    code = run(sys.argv[1:])
    gc.freeze()  # Otherwise the interpreter walks all objects several times on its way out.
    sys.exit(code)
