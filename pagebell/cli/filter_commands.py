"""`pagebell filters`."""

from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import counted, note, print_json_array, say
from pagebell.cli.runtime import with_context

Name = Annotated[str, Argument(metavar="NAME", help="The set's name.")]


def set_filters(
    name: Name,
    remove: Annotated[list[str] | None, Option(help="A selector to erase from the page. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, Option(help="A regular expression to erase. Repeatable.")] = None,
) -> int:
    """Make or replace a set. A task uses it with --filters NAME."""
    from pagebell.operations.filter_sets import put_filter_set

    users = with_context(lambda context: put_filter_set(context, name, remove or [], ignore or []))
    say(f"Saved {name}, used by {counted(users, 'task')}", "bold")
    return 0


def list_filters(json: Json = False) -> int:
    """List the sets and their rules."""
    from pagebell.cli.tables import print_fields
    from pagebell.operations.filter_sets import all_filter_sets

    sets = with_context(all_filter_sets)
    if json:
        print_json_array({"name": each.id, "remove": each.remove, "ignore": each.ignore} for each in sets)
        return 0
    for each in sets:
        say(each.id, "bold")
        print_fields([("  Remove", each.remove), ("  Ignore", each.ignore)])
    if not sets:
        note("No sets yet. Make one with: pagebell filters set NAME --ignore PATTERN")
    return 0


def remove_filters(name: Name) -> int:
    """Delete a set that no task uses."""
    from pagebell.operations.filter_sets import delete_filter_set

    with_context(lambda context: delete_filter_set(context, name))
    say(f"Removed {name}", "bold")
    return 0


COMMANDS = {"set": set_filters, "list": list_filters, "remove": remove_filters}
