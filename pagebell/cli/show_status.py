"""How the status looks on the terminal and in JSON."""

from functools import partial

from rich.text import Text

from pagebell.cli.output import note, print_json, relative_time, say, warn
from pagebell.cli.tables import Cell, coloured, print_table
from pagebell.operations.public import public_status, why_slow
from pagebell.operations.system.status import Figure, Status
from pagebell_core.models.heartbeat import Heartbeat


def print_status(status: Status, json: bool) -> None:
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
    if status.members:
        rows = [_member_row(member, status.now) for member in status.members]
        print_table(("Role", "Name", "Host", "Process", "Load", "Browser", "Seen"), rows)
    else:
        note("No service is running.")


def _figure_row(figure: Figure) -> list[Cell]:
    gauge = figure.gauge
    limit = f"{'at least' if gauge.is_minimum else 'at most'} {figure.threshold:,g}{gauge.unit}"
    verdict = coloured("ok" if figure.ok else "past")
    return [gauge.label, f"{figure.value:,}{gauge.unit}", limit, verdict, Text(figure.name, "dim")]


def _member_row(member: Heartbeat, now: int) -> list[str]:
    load, browser = f"{member.busy}/{member.slots}", "yes" if member.browser else "no"
    own = [load, browser] if member.role == "worker" else ["", ""]
    return [member.role, member.name or "", member.host, str(member.pid), *own, relative_time(member.at, now)]
