"""`pagebell dead-letters`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import (
    SOME_FAILED,
    complain,
    counted,
    local_time,
    note,
    print_json,
    print_json_array,
    say,
)
from pagebell.cli.runtime import with_context
from pagebell_core.errors import InvalidInputError

if TYPE_CHECKING:
    from pagebell.operations.alerts.dead_letters import DeadLetterView
    from pagebell.operations.context import Context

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


def list_letters(
    ids: Ids = None, kind: Kind = None, task: Task = None, search: Search = None, json: Json = False
) -> int:
    """List what waits for review."""
    from pagebell.cli.tables import print_table
    from pagebell_core.ids import id_text

    letters = with_context(lambda context: _find(context, (ids, kind, task, search)))
    if json:
        print_json_array(letter.public() for letter in letters)
    elif letters:
        for each in letters:
            task_name = f" of task {id_text(each.task_key)}" if each.task_key else ""
            say(each.id, "bold")
            print_table((), [("  ", local_time(each.at), f"{each.kind}{task_name}", each.origin)])
            say(f"  {counted(each.attempts, 'attempt')}: {each.reason}", "dim")
    else:
        note("No dead letters.")
    return 0


def retry(
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    json: Json = False,
) -> int:
    """Send dead letters back where they came from. An alert keeps its id."""
    return _settle((ids, kind, task, search), every, "retried", json)


def discard(
    ids: Ids = None,
    kind: Kind = None,
    task: Task = None,
    search: Search = None,
    every: Every = False,
    json: Json = False,
) -> int:
    """Give dead letters up for good."""
    return _settle((ids, kind, task, search), every, "discarded", json)


async def _find(context: "Context", wanted: _Filter) -> "list[DeadLetterView]":
    from pagebell.operations.alerts.dead_letters import DeadLetterFilter, find_letters
    from pagebell.operations.tasks.editing import find_task

    ids, kind, task, search = wanted
    task_key = None if task is None else (await find_task(context, task)).key
    return await find_letters(
        context, DeadLetterFilter(ids=ids or (), kind=kind, task_key=task_key, containing=search)
    )


def _settle(wanted: _Filter, every: bool, verb: str, json: bool) -> int:
    from pagebell.adapters import open_bus
    from pagebell.operations.alerts.dead_letters import discard_letter, retry_letter

    if not (every or any(wanted)):
        raise InvalidInputError("say which dead letters: give ids, --kind, --task, --search or --all")
    done: list[str] = []

    async def work(context: "Context") -> int:
        letters = await _find(context, wanted)
        async with open_bus(context.settings) as bus:
            for letter in letters:
                try:
                    await (
                        retry_letter(context, bus, letter)
                        if verb == "retried"
                        else discard_letter(context, letter)
                    )
                    done.append(letter.id)
                except InvalidInputError as error:
                    complain(str(error))
        return SOME_FAILED if len(done) < len(letters) else 0

    code = with_context(work)
    print_json({verb: done}) if json else say(f"{verb.title()} {counted(len(done), 'dead letter')}", "bold")
    return code


COMMANDS = {"list": list_letters, "retry": retry, "discard": discard}
