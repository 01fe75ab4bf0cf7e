"""The commands that run the service, with all its roles or with one."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from pagebell.cli.flags import Json
from pagebell.cli.runtime import SOME_FAILED, with_settings
from pagebell.defaults import DEFAULT_BATCH, DEFAULT_SLOTS, DEFAULT_TABS
from pagebell.service.process import RoleOptions, require_broker, serve
from pagebell.service.supervisor import restart_process, stop_with_supervisor, supervise
from pagebell_core.records.heartbeat import ROLES, Role
from pagebell_core.settings import Settings

_DrainOption = partial(Option, rich_help_panel="Draining a backlog")

Concurrency = Annotated[int, Option(metavar="N", min=1, max=2000, help="Checks at once, in each process.")]
Tabs = Annotated[
    int, Option(metavar="N", min=1, max=200, help="How many of those may use the browser at once.")
]
Batch = Annotated[int, _DrainOption(metavar="N", min=1, max=2000, help="Items taken at once.")]
MaxItems = Annotated[
    int | None,
    _DrainOption(metavar="N", min=1, help="Stop after so many items; by itself, also once none is left."),
]
MaxSeconds = Annotated[float | None, _DrainOption(metavar="N", min=0.1, help="Stop after this time.")]
DryRun = Annotated[bool, _DrainOption("--dry-run", help="List what is due, and do nothing.")]


def run(
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Also serve tasks whose workerId or pptrId is this name."),
    ] = None,
    concurrency: Concurrency = DEFAULT_SLOTS,
    tabs: Tabs = DEFAULT_TABS,
    max_seconds: MaxSeconds = None,
) -> int:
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
    if dry_run:
        return _dry_run("scheduler", name, max_items, json)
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
    """Needs the broker, and no store."""
    options: dict[str, Any] = {"name": name, "concurrency": concurrency, "tabs": tabs, "batch": batch}
    options |= {"max_items": max_items, "max_seconds": max_seconds}
    if supervised:
        stop_with_supervisor()
    if processes == 1:
        return _serve("worker", **options)

    async def work(settings: Settings) -> int:
        require_broker(["worker"], settings)
        return await supervise(settings, RoleOptions(**options), processes)

    return with_settings(work, service=True)


def saver(batch: Batch = DEFAULT_BATCH, max_items: MaxItems = None, max_seconds: MaxSeconds = None) -> int:
    return _serve("saver", batch=batch, max_items=max_items, max_seconds=max_seconds)


def notifier(
    batch: Batch = DEFAULT_BATCH,
    max_items: MaxItems = None,
    max_seconds: MaxSeconds = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    if dry_run:
        return _dry_run("notifier", None, max_items, json)
    return _serve("notifier", batch=batch, max_items=max_items, max_seconds=max_seconds)


def web() -> int:
    return _serve()


def _serve(*roles: Role, **options: Any) -> int:
    reason = with_settings(lambda settings: serve(roles, settings, RoleOptions(**options)), service=True)
    if reason == "over memory":
        restart_process()
    return SOME_FAILED if reason == "some failed" else 0


def _dry_run(role: Role, name: str | None, limit: int | None, json: bool) -> int:
    # Imported here, so that a running service does not hold the terminal's library in memory.
    from pagebell.cli.status import print_due

    print_due(role, name, limit, json)
    return 0
