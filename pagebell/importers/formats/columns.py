"""Name the field that a header stands for, and choose how each column's cells are read."""

import re
from collections.abc import Callable
from difflib import get_close_matches

from msgspec import Struct, field

from pagebell.importers.formats import cells
from pagebell.importers.formats.dates import DATE_FIELDS, DateColumn
from pagebell_core.task.model import Extra, WatchTask
from pagebell_core.task.rule import Rule

URL = "pageURL"
ENABLED = "enabled"
"""A column that is no field of a task, but stands for the opposite of `paused`."""
DYNAMIC, PORTAL = "dynamicWachet", "portalWachet"
"""Wachete's columns for a page that needs a browser, and for one whose links are followed."""
MORE_FIELDS = "moreFields"
"""A column with a JSON object of the fields that have no column of their own."""
PRICE_BELOW = "priceBelow"
"""A column of limits, which stands for `price` together with `when.below`."""
SKIP, KEEP = "skip", "keep"
"""The choices that leave a column out, and that keep it under `other`."""
PRICE_COLUMNS = ("currentPrice", "currency", "lowestPrice", "stock")
"""What an export says about a price task. These are no fields of it."""

_SYNONYMS = {
    URL: "url urls pageurls link links weblink webaddress websiteurl siteurl uri address webpage website "
    "websites page pages site sites homepage domain",
    "extra.alias": "name taskname title label pagename sitename productname product companyname company "
    "organisation organization vendor competitor",
    "cssSelector": "selector selectors css xpath jsonpath element",
    "every": "interval checkevery checkinterval frequency schedule",
    "cronSyntax": "cron",
    "timezone": "zone tz",
    "endTime": "until enddate end ends expires expiry expirydate",
    "notify": "email emails mail emailaddress webhook targets target notifications notification "
    "notifyemail notificationemail alertemail alertto alertsto sendalertsto",
    "ignore": "ignorepatterns",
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
    PRICE_BELOW,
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
    PRICE_BELOW: cells.amount,
    ENABLED: cells.is_active,
    "priority": cells.priority,
    "cssSelector": cells.selectors,
    "extra.detectWord": lambda text: cells.labels(text) if "\n" in text else text,
    "extra.alias": lambda text: " ".join(cells.lines(text)),
    URL: cells.web_address,
}
_DURATIONS = ("every", "timeout", "confirm", "extra.alertDebounce", "when.notSeenFor")


def spelling(header: str) -> str:
    return re.sub(r"[(（][^)）]*[)）]|[\W_]", "", header[:200].lower())


_NAMES = {spelling(name): path for path in _PATHS for name in (path, path.rpartition(".")[2])}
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
    """False for a column that is kept under `other`, or left out."""
    chosen: bool = False
    """The user has said what the column is."""
    doubt: str = ""
    """Why the column is not taken for what its header or its cells suggest."""
    unit: str | None = None
    dates: DateColumn = field(default_factory=DateColumn)

    @property
    def label(self) -> str:
        return self.header or f"column {self.index + 1}"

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
    named = _NAMES.get(spelling(header)) or _NAMES.get(spelling(_without_unit(header)[0]))
    numbered = _NAMES.get(spelling(header).rstrip("0123456789"))
    if named or numbered in _LISTS:
        return named or numbered
    return header if dot and section in ("other", "headers", "cookies", "price", "visual", "when") else None


def _without_unit(header: str) -> tuple[str, str | None]:
    """Split a header such as `Interval (minutes)` into `Interval` and `m`."""
    found = re.fullmatch(r"(.+?)[ _(（\[]+(?:in )?([a-z]+)[)）\]]?", header, re.I)
    unit = cells.unit_named(found[2]) if found else None
    return (found[1], unit) if found and unit else (header, None)


def unit_of(header: str) -> str | None:
    return _without_unit(header)[1]


def rank_of(header: str) -> int:
    """Of two headers for one field, the more exact has the lower rank."""
    return _RANKS.get(spelling(header), -1)


def is_list(path: str) -> bool:
    return path in _LISTS


def misspelling_hint(header: str) -> str:
    close = get_close_matches(spelling(header[:100]), _NAMES, 1, 0.8)
    return f"; did you mean {_NAMES[close[0]]}?" if close and not path_named(header) else ""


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
