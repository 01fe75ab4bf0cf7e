"""The commands under `pagebell dead-letters`."""

from collections.abc import Callable
from typing import Annotated, Literal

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
            say(f"  {counted(each.attempts, 'attempt')}: {each.reason}", "dim")
    else:
        note("No dead letters.")


async def _find(context: Context, ids: Ids, kind: Kind, task: Task, search: Search) -> list[DeadLetterView]:
    task_key = None if task is None else (await find_task(context, task)).key
    wanted = DeadLetterFilter(ids=ids or (), kind=kind, task_key=task_key, containing=search)
    return await find_letters(context, wanted)


def _command(verb: Literal["retried", "discarded"], description: str) -> Callable[..., int]:
    """Make `retry` or `discard`, which select dead letters by the same flags."""

    async def command(
        context: Context,
        ids: Ids = None,
        kind: Kind = None,
        task: Task = None,
        search: Search = None,
        every: Every = False,
        json: Json = False,
    ) -> int:
        if not (every or ids or kind or task or search):
            raise InvalidInputError("say which dead letters: give ids, --kind, --task, --search or --all")
        found, done = await _find(context, ids, kind, task, search), []
        async with open_bus(context.settings) as bus:
            for each in found:
                try:
                    if verb == "retried":
                        await retry_letter(context, bus, each)
                    else:
                        await discard_letter(context, each)
                    done.append(each.id)
                except InvalidInputError as error:
                    print_error(str(error))
        if json:
            print_json({verb: done})
        else:
            say(f"{verb.title()} {counted(len(done), 'dead letter')}", "bold")
        return SOME_FAILED if len(done) < len(found) else 0

    command.__doc__ = description
    return store_command(command)


COMMANDS = {
    "list": list_dead_letters,
    "retry": _command("retried", "Send dead letters back where they came from. An alert keeps its id."),
    "discard": _command("discarded", "Give dead letters up for good."),
}
