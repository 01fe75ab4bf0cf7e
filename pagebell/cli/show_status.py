"""How the status looks on the terminal and in JSON."""

from functools import partial

from rich.text import Text

from pagebell.cli.output import note, print_json, relative_time, say, warn
from pagebell.cli.tables import Cell, coloured, print_table
from pagebell.operations.json_output import public_status, why_slow
from pagebell.operations.system.status import GaugeReading, SystemStatus
from pagebell_core.records.heartbeat import Heartbeat


def print_status(status: SystemStatus, json: bool) -> None:
    if json:
        print_json(public_status(status))
        return
    print_table(("Figure", "Value", "Threshold", "", "Name"), map(_figure_row, status.figures))
    for problem in status.problems:
        warn(problem)
    if waiting := [(queue, f"{depth:,}") for queue, depth in status.queues.items() if depth]:
        say()
        print_table(("Queue", "Waiting"), waiting)
    if status.sites:
        spell = partial(relative_time, now=status.now)
        say()
        print_table(
            ("Site", "Slowed because"),
            [(site.id, why_slow(site, status.now, spell)) for site in status.sites],
        )
    say()
    if status.processes:
        rows = [_process_row(process, status.now) for process in status.processes]
        print_table(("Role", "Name", "Host", "Process", "Load", "Browser", "Seen"), rows)
    else:
        note("No service is running.")


def _figure_row(figure: GaugeReading) -> list[Cell]:
    gauge = figure.gauge
    limit = f"{'at least' if gauge.is_minimum else 'at most'} {figure.threshold:,g}{gauge.unit}"
    verdict = coloured("ok" if figure.ok else "past")
    return [gauge.label, f"{figure.value:,}{gauge.unit}", limit, verdict, Text(figure.name, "dim")]


def _process_row(process: Heartbeat, now: int) -> list[str]:
    load, browser = f"{process.busy}/{process.slots}", "yes" if process.browser else "no"
    own = [load, browser] if process.role == "worker" else ["", ""]
    return [
        process.role,
        process.name or "",
        process.host,
        str(process.pid),
        *own,
        relative_time(process.at, now),
    ]
