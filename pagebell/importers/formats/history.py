"""Define the columns of a history export, for the exporter to write and the importer to recognise."""

import re

from pagebell.importers.formats.columns import URL, path_named

HISTORY_COLUMNS = (
    "taskId", "task", "sequence", "beginTime", "finishTime", "status", "verdict", "reason", "engine", "err",
    "textHash", "textContent", "truncated",
)  # fmt: skip
"""The header of the CSV. JSON Lines has the same names as keys, except for `task`, and some more."""

_TASK_ID, _, *_ROW_POSITION = HISTORY_COLUMNS[:4]


def is_history(head: str) -> bool:
    """Tell whether the first line names a task's id and a place in its history, and no URL to watch."""
    line = head.partition("\n")[0]
    names = re.findall(r'"(\w+)"\s*:', line) if line.startswith("{") else re.split(r'[",;\t]+', line)
    return (
        _TASK_ID in names
        and any(each in names for each in _ROW_POSITION)
        and URL not in map(path_named, names)
    )
