"""Commands that run the service, whole or one role at a time."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pagebell.cli.flags import Json
from pagebell.cli.output import SOME_FAILED, note, print_json_array
from pagebell.cli.runtime import with_context, with_settings
from pagebell.defaults import DEFAULT_BATCH, DEFAULT_SLOTS, DEFAULT_TABS

if TYPE_CHECKING:
    from pagebell_core.records.heartbeat import Role
    from pagebell_core.settings import Settings

_DRAIN = "Draining a backlog"
_REHEARSED = 10_000

Concurrency = Annotated[int, Option(metavar="N", min=1, max=2000, help="Checks at once, in each process.")]
Tabs = Annotated[
    int, Option(metavar="N", min=1, max=200, help="How many of those may use the browser at once.")
]
Batch = Annotated[
    int, Option(metavar="N", min=1, max=2000, help="Items taken at once.", rich_help_panel=_DRAIN)
]
MaxItems = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        help="Stop after so many items; by itself, also once none is left.",
        rich_help_panel=_DRAIN,
    ),
]
MaxSeconds = Annotated[
    float | None, Option(metavar="N", min=0.1, help="Stop after this time.", rich_help_panel=_DRAIN)
]
DryRun = Annotated[
    bool, Option("--dry-run", help="List what is due, and do nothing.", rich_help_panel=_DRAIN)
]


def run(
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Also serve tasks whose workerId or pptrId is this name."),
    ] = None,
    concurrency: Concurrency = DEFAULT_SLOTS,
    tabs: Tabs = DEFAULT_TABS,
    max_seconds: MaxSeconds = None,
) -> int:
    """Run every role and the dashboard in one process."""
    from pagebell_core.records.heartbeat import ROLES

    return _serve(*ROLES, name=name, concurrency=concurrency, tabs=tabs, max_seconds=max_seconds)


def scheduler(
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Also plan tasks whose workerId is this name.")
    ] = None,
    batch: Batch = DEFAULT_BATCH,
    max_items: MaxItems = None,
    max_seconds: MaxSeconds = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Publish the checks that fall due."""
    if dry_run:
        from pagebell.operations.system.dry_run import due_checks

        return _list_due(
            with_context(lambda context: due_checks(context, name, max_items or _REHEARSED)), json
        )
    return _serve("scheduler", name=name, batch=batch, max_items=max_items, max_seconds=max_seconds)


def worker(
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Also check tasks whose pptrId is this name.")
    ] = None,
    concurrency: Concurrency = DEFAULT_SLOTS,
    tabs: Tabs = DEFAULT_TABS,
    processes: Annotated[
        int, Option(metavar="N", min=1, max=256, help="Worker processes, each with its own browser.")
    ] = 1,
    batch: Batch = DEFAULT_BATCH,
    max_items: MaxItems = None,
    max_seconds: MaxSeconds = None,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> int:
    """Fetch pages. Needs the broker, and no store."""
    from pagebell.service.process import require_broker
    from pagebell.service.roles import RoleOptions
    from pagebell.service.supervisor import stop_with_supervisor, supervise

    options: dict[str, Any] = {"name": name, "concurrency": concurrency, "tabs": tabs, "batch": batch}
    options |= {"max_items": max_items, "max_seconds": max_seconds}
    if supervised:
        stop_with_supervisor()
    if processes == 1:
        return _serve("worker", **options)

    async def work(settings: "Settings") -> int:
        require_broker(["worker"], settings)
        return await supervise(settings, RoleOptions(**options), processes)

    return with_settings(work, service=True)


def saver(batch: Batch = DEFAULT_BATCH, max_items: MaxItems = None, max_seconds: MaxSeconds = None) -> int:
    """Keep the history, and decide what has changed."""
    return _serve("saver", batch=batch, max_items=max_items, max_seconds=max_seconds)


def notifier(
    batch: Batch = DEFAULT_BATCH,
    max_items: MaxItems = None,
    max_seconds: MaxSeconds = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Send the alerts in the outbox."""
    if dry_run:
        from pagebell.operations.system.dry_run import due_alerts

        return _list_due(with_context(lambda context: due_alerts(context, max_items or _REHEARSED)), json)
    return _serve("notifier", batch=batch, max_items=max_items, max_seconds=max_seconds)


def web() -> int:
    """Serve the dashboard and the REST API."""
    return _serve()


def _serve(*roles: "Role", **options: Any) -> int:
    from pagebell.service.process import serve
    from pagebell.service.roles import RoleOptions
    from pagebell.service.supervisor import start_anew

    ending = with_settings(lambda settings: serve(roles, settings, RoleOptions(**options)), service=True)
    if ending == "bloated":
        start_anew()
    return SOME_FAILED if ending == "some failed" else 0


def _list_due(items: list[dict[str, str]], json: bool) -> int:
    from pagebell.cli.tables import print_table

    if json:
        print_json_array(items)
    elif items:
        print_table(
            [name.removesuffix("Id").title() for name in items[0]], [list(item.values()) for item in items]
        )
    else:
        note("Nothing is due.")
    return 0


COMMANDS = {
    "run": run,
    "scheduler": scheduler,
    "worker": worker,
    "saver": saver,
    "notifier": notifier,
    "web": web,
}
