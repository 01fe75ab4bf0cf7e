"""Distill's JSON export, in which a monitor's config, schedule and rule are JSON inside strings."""

import re
from collections import Counter
from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.monitors.distill.monitors import draft_of
from pagebell.importers.monitors.options import MonitorOptions, parse_json
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_SIGNS = [re.compile(sign) for sign in (r"\A\s*\{", r'"data"\s*:\s*\[', r'"(uri|client)"\s*:')]


def _recognises(source: ImportSource) -> bool:
    return all(sign.search(source.head) for sign in _SIGNS) and '"pageURL"' not in source.head


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    export = MonitorOptions(parse_json(source.text, "the file"), "the file")
    if not (monitors := export.items("data")):
        raise InvalidInputError("the export holds no monitors")
    yield ImportLoss(
        "Distill's history and actions stay behind; the tasks alert PAGEBELL_NOTIFY, or their --notify"
    )
    seen: Counter[str] = Counter()
    for number, item in enumerate(monitors, 1):
        try:
            monitor = MonitorOptions(item, "a monitor")
            # An export has no ids, and several monitors may watch one page.
            name = f"{monitor.text('uri')}:{monitor.text('name')}"
            seen[name] += 1
            draft = draft_of(monitor)
        except InvalidInputError as error:
            yield ImportEntry(f"monitor {number}", error)
        else:
            yield ImportEntry(f"monitor {number}", draft.fields, draft.losses, f"distill:{name}:{seen[name]}")


FORMAT = FileFormat("distill", "a Distill export", _recognises, _read)
