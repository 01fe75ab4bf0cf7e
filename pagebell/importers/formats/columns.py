"""Map a table's headers to the fields of a task, and choose how each column's cells are read."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

from msgspec import Struct, field

from pagebell.importers.formats import cells
from pagebell.importers.formats.dates import DATE_FIELDS, DateColumn
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import Extra, WatchTask
from pagebell_core.task.rule import Rule

URL = "pageURL"
ENABLED = "enabled"
"""A column that is no field of a task, but stands for the opposite of `paused`."""
DYNAMIC, PORTAL = "dynamicWachet", "portalWachet"
"""Wachete's columns for a page that needs a browser, and for one whose links are followed."""
MORE_FIELDS = "moreFields"
"""A column with a JSON object of the fields that have no column of their own."""
PRICE_COLUMNS = ("currentPrice", "currency", "lowestPrice", "stock")
"""What an export says about a price task. These are no fields of it."""

_SYNONYMS = {
    URL: "url urls pageurls link links weblink webaddress websiteurl siteurl uri address webpage website "
    "websites page pages site sites",
    "extra.alias": "name taskname title label pagename sitename",
    "cssSelector": "selector selectors css xpath jsonpath element",
    "every": "interval checkevery checkinterval frequency schedule",
    "cronSyntax": "cron",
    "timezone": "zone tz",
    "endTime": "until enddate end ends expires expiry expirydate",
    "notify": "email emails mail emailaddress webhook targets target notifications notification",
    "tags": "tag labels category group folder",
    "extra.detectWord": "word words keyword keywords",
    "extra.alertDebounce": "debounce",
    "paused": "disabled",
    ENABLED: "active",
    "other.notes": "note comment comments description",
}
_FIELDS = {info.alias or name: info.annotation for name, info in WatchTask.model_fields.items()}
_CONDITIONS = [info.alias for info in Rule.model_fields.values()]
_PATHS = [
    *(f"extra.{info.alias}" for info in Extra.model_fields.values()),
    *(f"when.{name}" for name in _CONDITIONS if name not in ("all", "any", "number")),
    *_FIELDS,
    *("createdTime", "nextExecuteTime", "other", "other.notes", ENABLED, DYNAMIC, PORTAL, MORE_FIELDS),
]
_SWITCHES = {
    *(name for name, kind in _FIELDS.items() if kind is bool),
    ENABLED,
    DYNAMIC,
    PORTAL,
    *("when.changed", "when.newLowest", "when.backInStock"),
}
_LISTS: dict[str, Callable[[str], list[str]]] = {
    **dict.fromkeys(("tags", "filterSets"), cells.labels),
    **dict.fromkeys(("remove", "ignore", "keepLines", "dropLines", "extract", "headers"), cells.lines),
    "notify": cells.targets,
}
_READERS: dict[str, Callable[[str], object]] = {
    **_LISTS,
    **dict.fromkeys((*_SWITCHES, "price", "visual"), cells.truth),
    **dict.fromkeys(("maxAttempts", "extra.minLength", "createdTime", "nextExecuteTime"), cells.whole_number),
    **dict.fromkeys(("_id", "userId", "after"), cells.identifier),
    **dict.fromkeys((f"when.{n}" for n in ("below", "above", "moves", "rises", "falls")), cells.amount),
    **dict.fromkeys(
        ("cronSyntax", "when.appears", "when.disappears"),
        lambda text: cells.lines(text) if "\n" in text else text,
    ),
    "cssSelector": cells.selectors,
    "extra.detectWord": lambda text: cells.labels(text) if "\n" in text else text,
    "extra.alias": lambda text: " ".join(cells.lines(text)),
    URL: cells.web_address,
}
_DURATIONS = ("every", "timeout", "confirm", "extra.alertDebounce", "when.notSeenFor")


def _spelling(header: str) -> str:
    return re.sub(r"[(（][^)）]*[)）]|[\W_]", "", header[:200].lower())


_NAMES = {_spelling(name): path for path in _PATHS for name in (path, path.rpartition(".")[2])}
del _NAMES["id"]  # A column of row numbers. Only `_id` is the task's id.
del _NAMES["changed"]  # A column of dates. Only `when.changed` is the condition.
del _NAMES["field"]  # A column of subjects. Only `when.field` is the rule's.
del _NAMES["site"]  # A column of addresses or of names, which gives way to one headed URL.
_NAMES |= {name: path for path, names in _SYNONYMS.items() for name in names.split()}
_RANKS = {name: rank for rank, name in enumerate(_NAMES)}


class Column(Struct, frozen=True):
    index: int
    header: str
    path: str
    """The field, with a dot inside a section."""
    known: bool = True
    unit: str | None = None
    dates: DateColumn = field(default_factory=DateColumn)

    @property
    def holds_dates(self) -> bool:
        return self.path in DATE_FIELDS

    def read(self, text: str) -> object:
        """Parse a cell of this column. Raises InvalidInputError."""
        if self.path not in ("body", "extra.alias") and (value := cells.structure(text)) is not None:
            return value
        if self.holds_dates:
            return self.dates.read(text)
        if self.path in _DURATIONS:
            return cells.duration(text, self.unit)
        return _READERS.get(self.path, str)(text)


def path_named(header: str) -> str | None:
    section, dot, _ = header.partition(".")
    if header.lower() == "_id":
        return "_id"
    if len(header) > 200:
        return None
    named = _NAMES.get(_spelling(header)) or _NAMES.get(_spelling(_without_unit(header)[0]))
    numbered = _NAMES.get(_spelling(header).rstrip("0123456789"))
    if named or numbered in _LISTS:
        return named or numbered
    return header if dot and section in ("other", "headers", "cookies", "price", "visual", "when") else None


def _without_unit(header: str) -> tuple[str, str | None]:
    """Split a header such as `Interval (minutes)` into `Interval` and `m`."""
    found = re.fullmatch(r"(.+?)[ _(（\[]+(?:in )?([a-z]+)[)）\]]?", header, re.I)
    unit = cells.unit_named(found[2]) if found else None
    return (found[1], unit) if found and unit else (header, None)


def columns_of(headers: Sequence[str], urls_at: int | None = None) -> list[Column]:
    """Map the headers to columns. Raises InvalidInputError.

    Of two headers for one field the more exact wins, unless the field is a list. `urls_at` is the column of
    URLs, whatever the headers say.
    """
    named = [(index, header) for index, header in enumerate(headers) if header and index != urls_at]
    columns = [] if urls_at is None else [Column(urls_at, headers[urls_at], URL)]
    for index, header in sorted(named, key=lambda each: _RANKS.get(_spelling(each[1]), -1)):
        path = path_named(header)
        rival = next((each for each in columns if each.path == path and path not in _LISTS), None)
        if rival and _spelling(rival.header) == _spelling(header):
            raise InvalidInputError(f"two columns are headed {header!r}; remove or rename one")
        if path and not rival:
            columns.append(Column(index, header, path, unit=_without_unit(header)[1]))
        else:
            name = header.lstrip("$").replace(".", " ")
            taken = any(each.path == f"other.{name}" for each in columns)
            columns.append(Column(index, header, f"other.{name}{f' {index + 1}' * taken}", known=False))
    return sorted(columns, key=lambda column: column.index)


def unknown_column_note(column: Column) -> str:
    close = get_close_matches(_spelling(column.header[:100]), _NAMES, 1, 0.8)
    hint = f"; did you mean {_NAMES[close[0]]}?" if close and not path_named(column.header) else ""
    return f"the column {column.header!r} has no effect, and is kept under `other`{hint}"


HISTORY_COLUMNS = (
    "taskId", "task", "sequence", "beginTime", "finishTime", "status", "verdict", "reason", "engine", "err",
    "textHash", "textContent", "truncated",
)  # fmt: skip
"""The header of a history export in CSV. JSON Lines has these keys, except for `task`, and more."""


def is_history(head: str) -> bool:
    """Tell whether the text is a history export: its first line names a task and a check, and no URL."""
    line = head.partition("\n")[0]
    names = re.findall(r'"(\w+)"\s*:', line) if line.startswith("{") else re.split(r'[",;\t]+', line)
    has_position = "sequence" in names or "beginTime" in names
    return "taskId" in names and has_position and URL not in map(path_named, names)
