"""Commands that say how Pagebell is doing."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from pagebell.cli.flags import Json
from pagebell.cli.output import SOME_FAILED, print_json
from pagebell.cli.runtime import with_context, with_settings

if TYPE_CHECKING:
    from pagebell.operations.context import Context
    from pagebell.operations.system.status import SystemStatus


def status(
    threshold: Annotated[
        list[str] | None, Option(metavar="NAME=NUMBER", help="Such as queue_depth=5000. Repeatable.")
    ] = None,
    json: Json = False,
) -> int:
    """Show whether checks and alerts keep up. Exits with 2 when a figure is past its threshold."""
    from pagebell.adapters import open_bus
    from pagebell.cli.show_status import print_status
    from pagebell.operations.system.status import measure, parse_thresholds

    thresholds = parse_thresholds(threshold or [])

    async def work(context: "Context") -> "SystemStatus":
        async with open_bus(context.settings) as bus:
            return await measure(context, bus, thresholds)

    found = with_context(work)
    print_status(found, json)
    return 0 if found.ok else SOME_FAILED


def doctor(json: Json = False) -> int:
    """Try the store, the broker, the browser and the mail server."""
    from pagebell.cli.tables import coloured, print_fields
    from pagebell.operations.system.doctor import examine

    diagnoses = with_settings(examine)
    if json:
        from msgspec.structs import asdict

        print_json([asdict(each) for each in diagnoses])
    else:
        print_fields((each.part, coloured(each.result, each.detail)) for each in diagnoses)
    return SOME_FAILED if any(each.result == "failed" for each in diagnoses) else 0


COMMANDS = {"status": status, "doctor": doctor}
