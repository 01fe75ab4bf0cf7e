"""How the status looks on the terminal and in JSON."""

from typing import Any

from rich.text import Text

from pagebell.cli.output import note, print_json, relative_time, say
from pagebell.cli.tables import Cell, coloured, print_table
from pagebell.operations.status import Figure, Status
from pagebell_core.clock import to_iso
from pagebell_core.models.heartbeat import Heartbeat
from pagebell_core.models.site import Site


def print_status(status: Status, json: bool) -> None:
    if json:
        print_json(_public(status))
        return
    print_table(("Figure", "Value", "Threshold", "", "Name"), map(_figure_row, status.figures))
    if waiting := [(queue, f"{depth:,}") for queue, depth in status.queues.items() if depth]:
        say()
        print_table(("Queue", "Waiting"), waiting)
    if status.sites:
        say()
        print_table(
            ("Site", "Slowed because"), [(site.id, _why_slow(site, status.now)) for site in status.sites]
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


def _why_slow(site: Site, now: int) -> str:
    if site.held_until > now:
        return f"it asked for a pause, which ends {relative_time(site.held_until, now)}"
    return f"it is oversubscribed: its last slot is {relative_time(site.behind_until, now)}"


def _public(status: Status) -> dict[str, Any]:
    return {
        "ok": status.ok,
        "figures": {f.name: {"value": f.value, "threshold": f.threshold, "ok": f.ok} for f in status.figures},
        "queues": status.queues,
        "sites": [{"site": site.id, "reason": _why_slow(site, status.now)} for site in status.sites],
        "members": [
            {
                name: getattr(member, name)
                for name in ("role", "name", "host", "pid", "browser", "slots", "busy")
            }
            | {"seen": to_iso(member.at)}
            for member in status.members
        ],
    }
