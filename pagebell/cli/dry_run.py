"""What `scheduler --dry-run` and `notifier --dry-run` print."""

from pagebell.cli.output import note, print_json_array
from pagebell.cli.runtime import store_command
from pagebell.cli.tables import print_table
from pagebell.operations.context import Context
from pagebell.operations.system.dry_run import due_alerts, due_checks
from pagebell_core.records.heartbeat import Role

_DEFAULT_LIMIT = 10_000


@store_command
async def print_due(context: Context, role: Role, name: str | None, limit: int | None, json: bool) -> None:
    limit = limit or _DEFAULT_LIMIT
    items = await (due_checks(context, name, limit) if role == "scheduler" else due_alerts(context, limit))
    if json:
        print_json_array(items)
    elif items:
        headings = [key.removesuffix("Id").title() for key in items[0]]
        print_table(headings, [list(item.values()) for item in items])
    else:
        note("Nothing is due.")
