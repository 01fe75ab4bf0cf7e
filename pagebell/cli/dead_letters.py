"""The commands under `pagebell dead-letters`."""

from typing import Annotated

from typer import Argument, Option

from pagebell.adapters import open_bus
from pagebell.cli.flags import Json
from pagebell.cli.output import local_time, note, print_error, print_json, print_json_array, say
from pagebell.cli.runtime import SOME_FAILED, store_command, with_context
from pagebell.cli.tables import print_table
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

_Filter = tuple[list[str] | None, str | None, str | None, str | None]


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
    dead_letters = await _find(context, (ids, kind, task, search))
    if json:
        print_json_array(dead_letter.public() for dead_letter in dead_letters)
    elif dead_letters:
        for each in dead_letters:
            task_name = f" of task {id_text(each.task_key)}" if each.task_key else ""
            say(each.id, "bold")
            print_table((), [("  ", local_time(each.at), f"{each.kind}{task_name}", each.origin)])
            say(f"  {counted(each.attempts, 'attempt')}: {each.reason}", "dim")
    else:
        note("No dead letters.")


def retry(
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    json: Json = False,
) -> int:
    """Send dead letters back where they came from. An alert keeps its id."""
    return _retry_or_discard((ids, kind, task, search), every, "retried", json)


def discard(
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    json: Json = False,
) -> int:
    """Give dead letters up for good."""
    return _retry_or_discard((ids, kind, task, search), every, "discarded", json)


async def _find(context: Context, wanted: _Filter) -> list[DeadLetterView]:
    ids, kind, task, search = wanted
    task_key = None if task is None else (await find_task(context, task)).key
    return await find_letters(
        context, DeadLetterFilter(ids=ids or (), kind=kind, task_key=task_key, containing=search)
    )


def _retry_or_discard(wanted: _Filter, every: bool, verb: str, json: bool) -> int:
    if not (every or any(wanted)):
        raise InvalidInputError("say which dead letters: give ids, --kind, --task, --search or --all")
    done: list[str] = []

    async def work(context: Context) -> int:
        dead_letters = await _find(context, wanted)
        async with open_bus(context.settings) as bus:
            for dead_letter in dead_letters:
                try:
                    await (
                        retry_letter(context, bus, dead_letter)
                        if verb == "retried"
                        else discard_letter(context, dead_letter)
                    )
                    done.append(dead_letter.id)
                except InvalidInputError as error:
                    print_error(str(error))
        return SOME_FAILED if len(done) < len(dead_letters) else 0

    code = with_context(work)
    print_json({verb: done}) if json else say(f"{verb.title()} {counted(len(done), 'dead letter')}", "bold")
    return code


COMMANDS = {"list": list_dead_letters, "retry": retry, "discard": discard}
