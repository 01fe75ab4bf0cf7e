"""Commands that run the service, whole or one role at a time."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from pagebell.cli.runtime import with_settings

if TYPE_CHECKING:
    from pagebell.roles import Options
    from pagebell_core.models.heartbeat import Role
    from pagebell_core.settings import Settings

Concurrency = Annotated[int, Option(min=1, max=2000, help="Checks at once, in each process.")]
Tabs = Annotated[int, Option(min=1, max=200, help="How many of those may use the browser at once.")]


def run(
    name: Annotated[
        str | None, Option(help="Also serve tasks whose workerId or pptrId is this name.")
    ] = None,
    concurrency: Concurrency = 50,
    tabs: Tabs = 4,
) -> int:
    """Run every role in one process."""
    from pagebell.roles import ALL_ROLES, Options

    return _serve(ALL_ROLES, Options(name=name, concurrency=concurrency, tabs=tabs))


def scheduler(
    name: Annotated[str | None, Option(help="Also plan tasks whose workerId is this name.")] = None,
) -> int:
    """Publish the checks that fall due."""
    from pagebell.roles import Options

    return _serve(("scheduler",), Options(name=name))


def worker(
    name: Annotated[str | None, Option(help="Also check tasks whose pptrId is this name.")] = None,
    concurrency: Concurrency = 50,
    tabs: Tabs = 4,
    processes: Annotated[
        int, Option(min=1, max=256, help="Worker processes, each with its own browser.")
    ] = 1,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> int:
    """Fetch pages. Needs the broker, and no store."""
    from pagebell.roles import Options, require_broker
    from pagebell.supervisor import stop_with_supervisor, supervise

    if processes == 1:
        if supervised:
            stop_with_supervisor()
        return _serve(("worker",), Options(name=name, concurrency=concurrency, tabs=tabs))
    arguments = [
        "worker",
        f"--concurrency={concurrency}",
        f"--tabs={tabs}",
        *([f"--name={name}"] if name else []),
    ]

    async def work(settings: "Settings") -> None:
        require_broker(("worker",), settings)
        await supervise(arguments, processes)

    with_settings(work, service=True)
    return 0


def saver() -> int:
    """Keep the history, and decide what has changed."""
    from pagebell.roles import Options

    return _serve(("saver",), Options())


def notifier() -> int:
    """Send the alerts in the outbox."""
    from pagebell.roles import Options

    return _serve(("notifier",), Options())


def _serve(roles: "tuple[Role, ...]", options: "Options") -> int:
    from pagebell.roles import serve

    with_settings(lambda settings: serve(roles, settings, options), service=True)
    return 0


COMMANDS = {"run": run, "scheduler": scheduler, "worker": worker, "saver": saver, "notifier": notifier}
