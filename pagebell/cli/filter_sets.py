"""The commands under `pagebell filter-sets`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_fields, print_json, print_json_array, say
from pagebell.cli.runtime import store_command
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.tasks.filter_sets import all_filter_sets, delete_filter_set, put_filter_set

Name = Annotated[str, Argument(metavar="NAME", help="The set's name.")]


@store_command
async def put_set(
    context: Context,
    name: Name,
    remove: Annotated[
        list[str] | None, Option(metavar="SELECTOR", help="Erase this from the page. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="REGEX", help="Erase this from the text. Repeatable.")
    ] = None,
    json: Json = False,
) -> None:
    """Make or replace a set. A task uses it with --filter-set NAME."""
    task_count = await put_filter_set(context, name, remove or [], ignore or [])
    if json:
        print_json(_fields(name, remove or [], ignore or []))
    else:
        say(f"Saved {name}, used by {counted(task_count, 'task')}", "bold")


@store_command
async def list_sets(context: Context, json: Json = False) -> None:
    """List the sets and their filters."""
    sets = await all_filter_sets(context)
    if json:
        print_json_array(_fields(each.id, each.remove, each.ignore) for each in sets)
        return
    for each in sets:
        say(each.id, "bold")
        print_fields([("  Remove", each.remove), ("  Ignore", each.ignore)])
    if not sets:
        note("No sets yet. Make one with: pagebell filter-sets set NAME --ignore REGEX")


@store_command
async def remove_set(context: Context, name: Name, json: Json = False) -> None:
    """Delete a set that no task uses."""
    await delete_filter_set(context, name)
    print_json({"name": name}) if json else say(f"Removed {name}", "bold")


def _fields(name: str, remove: Sequence[str], ignore: Sequence[str]) -> dict[str, object]:
    return {"name": name, "remove": remove, "ignore": ignore}


COMMANDS = {"set": put_set, "list": list_sets, "remove": remove_set}
