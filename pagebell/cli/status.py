"""The command `status`, which says whether checks and alerts keep up, and a role's `--dry-run`."""

from functools import partial
from typing import Annotated

from rich.text import Text
from typer import Option

from pagebell.adapters import open_bus
from pagebell.cli.flags import Json
from pagebell.cli.output import (
    Cell,
    coloured,
    note,
    print_json,
    print_json_array,
    print_table,
    relative_time,
    say,
    warn,
)
from pagebell.cli.runtime import SOME_FAILED, store_command
from pagebell.operations.context import Context
from pagebell.operations.json_output import public_status, slowdown_reason
from pagebell.operations.system.dry_run import due_alerts, due_checks
from pagebell.operations.system.status import GaugeReading, SystemStatus, measure, parse_thresholds
from pagebell.operations.target_views import TargetView
from pagebell_core.records.heartbeat import Heartbeat, Role

_DEFAULT_LIMIT = 10_000


@store_command
async def status(
    context: Context,
    threshold: Annotated[
        list[str] | None, Option(metavar="NAME=NUMBER", help="Such as queue_depth=5000. Repeatable.")
    ] = None,
    json: Json = False,
) -> int:
    """Exits with 2 when a figure is past its threshold."""
    thresholds = parse_thresholds(threshold or [])
    async with open_bus(context.settings) as bus:
        found = await measure(context, bus, thresholds)
    print_json(public_status(found)) if json else _print_status(found)
    return 0 if found.ok else SOME_FAILED


def _print_status(status: SystemStatus) -> None:
    print_table(("Figure", "Value", "Threshold", "", "Name"), map(_figure_row, status.figures))
    for problem in status.problems:
        warn(problem)
    if status.targets:
        say()
        rows = [_target_row(target, status.now) for target in status.targets]
        print_table(("Target", "State", "Since", "Last error"), rows)
    if waiting := [(queue, f"{depth:,}") for queue, depth in status.queues.items() if depth]:
        say()
        print_table(("Queue", "Waiting"), waiting)
    if status.sites:
        format_time = partial(relative_time, now=status.now)
        say()
        sites = [(site.id, slowdown_reason(site, status.now, format_time)) for site in status.sites]
        print_table(("Site", "Slowed because"), sites)
    say()
    if status.processes:
        rows = [_process_row(process, status.now) for process in status.processes]
        print_table(("Role", "Name", "Host", "Process", "Load", "Browser", "Seen"), rows)
    elif not status.problems:
        note("No service is running.")


def _figure_row(figure: GaugeReading) -> list[Cell]:
    gauge = figure.gauge
    limit = f"{'at least' if gauge.is_minimum else 'at most'} {figure.threshold:,g}{gauge.unit}"
    verdict = coloured("ok" if figure.ok else "past")
    return [gauge.label, f"{figure.value:,}{gauge.unit}", limit, verdict, Text(figure.name, "dim")]


def _target_row(target: TargetView, now: int) -> list[str]:
    return [
        target.label,
        target.state,
        relative_time(target.status.since or now, now),
        target.status.error or "",
    ]


def _process_row(process: Heartbeat, now: int) -> list[str]:
    load, browser = f"{process.busy}/{process.slots}", "yes" if process.browser else "no"
    own = [load, browser] if process.role == "worker" else ["", ""]
    seen = relative_time(process.at, now)
    return [process.role, process.name or "", process.host, str(process.pid), *own, seen]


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
