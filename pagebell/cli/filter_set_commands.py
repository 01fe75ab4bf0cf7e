"""`pagebell filter-sets`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import counted, note, print_json, print_json_array, say
from pagebell.cli.runtime import with_context

Name = Annotated[str, Argument(metavar="NAME", help="The set's name.")]


def put_set(
    name: Name,
    remove: Annotated[
        list[str] | None, Option(metavar="SELECTOR", help="Erase this from the page. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="REGEX", help="Erase this from the text. Repeatable.")
    ] = None,
    json: Json = False,
) -> int:
    """Make or replace a set. A task uses it with --filter-set NAME."""
    from pagebell.operations.tasks.filter_sets import put_filter_set

    users = with_context(lambda context: put_filter_set(context, name, remove or [], ignore or []))
    if json:
        print_json(_fields(name, remove or [], ignore or []))
    else:
        say(f"Saved {name}, used by {counted(users, 'task')}", "bold")
    return 0


def list_sets(json: Json = False) -> int:
    """List the sets and their filters."""
    from pagebell.cli.tables import print_fields
    from pagebell.operations.tasks.filter_sets import all_filter_sets

    sets = with_context(all_filter_sets)
    if json:
        print_json_array(_fields(each.id, each.remove, each.ignore) for each in sets)
        return 0
    for each in sets:
        say(each.id, "bold")
        print_fields([("  Remove", each.remove), ("  Ignore", each.ignore)])
    if not sets:
        note("No sets yet. Make one with: pagebell filter-sets set NAME --ignore REGEX")
    return 0


def remove_set(name: Name, json: Json = False) -> int:
    """Delete a set that no task uses."""
    from pagebell.operations.tasks.filter_sets import delete_filter_set

    with_context(lambda context: delete_filter_set(context, name))
    print_json({"name": name}) if json else say(f"Removed {name}", "bold")
    return 0


def _fields(name: str, remove: Sequence[str], ignore: Sequence[str]) -> dict[str, object]:
    return {"name": name, "remove": remove, "ignore": ignore}


COMMANDS = {"set": put_set, "list": list_sets, "remove": remove_set}
