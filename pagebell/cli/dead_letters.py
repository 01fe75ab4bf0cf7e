"""The commands under `pagebell dead-letters`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated

from typer import Argument, Option

from pagebell.adapters import open_bus
from pagebell.cli.flags import Json
from pagebell.cli.output import local_time, note, print_error, print_json, print_json_array, print_table, say
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.formatting import counted
from pagebell.operations.alerts.dead_letters import (
    DeadLetterFilter,
    DeadLetterView,
    discard_letter,
    find_letters,
    retry_letter,
)
from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import find_task
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text

Ids = Annotated[list[str] | None, Argument(metavar="ID", help="Dead letters' ids, or their starts.")]
Kind = Annotated[
    str | None, Option("--kind", metavar="KIND", help="Only this kind: alert, check, result or message.")
]
Task = Annotated[str | None, Option(metavar="ID", help="Only those of this task.")]
Search = Annotated[
    str | None, Option(metavar="TEXT", help="Only those whose error, target or queue holds this text.")
]
Every = Annotated[bool, Option("--all", help="Every dead letter.")]


@store_command
async def list_dead_letters(
    context: Context,
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    json: Json = False,
) -> None:
    """List what waits for review."""
    dead_letters = await _find(context, ids, kind, task, search)
    if json:
        print_json_array(each.public() for each in dead_letters)
    elif dead_letters:
        for each in dead_letters:
            task_name = f" of task {id_text(each.task_key)}" if each.task_key else ""
            say(each.id, "bold")
            print_table((), [("  ", local_time(each.at), f"{each.kind}{task_name}", each.origin)])
            say(f"  About {each.task_name}: {each.about}" if each.task_name else f"  About: {each.about}")
            say(f"  {counted(each.attempts, 'attempt')}: {each.reason}", "dim")
            if each.new_targets:
                say(f"  Its target was corrected, and a retry goes to {', '.join(each.new_targets)}")
            elif each.new_targets is not None:
                say("  Its target was removed; retry it with --to TARGET, or discard it")
    else:
        note("No dead letters.")


async def _find(context: Context, ids: Ids, kind: Kind, task: Task, search: Search) -> list[DeadLetterView]:
    task_key = None if task is None else (await find_task(context, task)).key
    wanted = DeadLetterFilter(ids=ids or (), kind=kind, task_key=task_key, containing=search)
    return await find_letters(context, wanted)


@store_command
async def retry_dead_letters(
    context: Context,
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    to: Annotated[
        str | None, Option(metavar="TARGET", help="For alerts whose target was removed: send them here.")
    ] = None,
    json: Json = False,
) -> int:
    """Send dead letters back where they came from. An alert keeps its id, and follows a corrected target."""
    _require_selection(every, ids, kind, task, search)
    found = await _find(context, ids, kind, task, search)
    if not (json or to):
        for label in dict.fromkeys(label for each in found for label in each.new_targets or ()):
            note(f"Sending to the corrected target {label}")
    async with open_bus(context.settings) as bus:
        return await _settle(found, partial(retry_letter, context, bus, to=to), "retried", json)


@store_command
async def discard_dead_letters(
    context: Context,
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    json: Json = False,
) -> int:
    """Give dead letters up for good."""
    _require_selection(every, ids, kind, task, search)
    found = await _find(context, ids, kind, task, search)
    return await _settle(found, partial(discard_letter, context), "discarded", json)


def _require_selection(*flags: object) -> None:
    if not any(flags):
        raise InvalidInputError("say which dead letters: give ids, --kind, --task, --search or --all")


async def _settle(
    found: Sequence[DeadLetterView], act: Callable[[DeadLetterView], Awaitable[None]], verb: str, json: bool
) -> int:
    done = []
    for each in found:
        try:
            await act(each)
            done.append(each.id)
        except InvalidInputError as error:
            print_error(str(error) + " with --to" * (error.field == "to"))
    if json:
        print_json({verb: done})
    else:
        say(f"{verb.title()} {counted(len(done), 'dead letter')}", "bold")
    return SOME_FAILED if len(done) < len(found) else 0


COMMANDS = {"list": list_dead_letters, "retry": retry_dead_letters, "discard": discard_dead_letters}
