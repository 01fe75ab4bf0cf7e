"""Find the header of a table, from CSV or from a workbook, and read its rows as tasks."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec import Struct, field

from pagebell.importers.entry import ImportEntry, ImportLoss
from pagebell.importers.formats.cells import is_url
from pagebell.importers.formats.columns import (
    DYNAMIC,
    ENABLED,
    MORE_FIELDS,
    PORTAL,
    PRICE_COLUMNS,
    URL,
    Column,
    columns_of,
    path_named,
    unknown_column_note,
)
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 256


class Row(Struct, frozen=True):
    """A row of a table that is not blank."""

    number: int
    cells: Sequence[str]
    links: Mapping[int, str] = field(default_factory=dict)
    """The targets of hyperlinks, by the index of their cell."""
    fault: str | None = None
    """Why the row cannot be read, if it cannot."""

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def has_url(self) -> bool:
        """Whether a cell holds a URL. Headers such as `extra.alias` look like hosts, and do not count."""
        return bool(self.links) or any(is_url(cell) and not path_named(cell) for cell in self.cells)


def top_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice(rows, MAX_TITLE_ROWS + 1))


def find_header(top: Sequence[Row]) -> Row | None:
    return _by_name(top) or _by_content(top)


def _by_name(top: Sequence[Row]) -> Row | None:
    """Of the rows above the first URL that name a column of URLs, return the one that names most fields."""
    candidates = []
    for row in top:
        if URL in map(path_named, row.cells[:MAX_COLUMNS]):
            candidates.append(row)
        elif candidates and row.has_url:
            break
    return max(reversed(candidates), key=known_columns, default=None)


def _by_content(top: Sequence[Row]) -> Row | None:
    """Return the row above the first URL, unless the rows are single cells, as in a list with a title."""
    first = next((index for index, row in enumerate(top) if row.has_url), 0)
    if not first or not _is_wide(header := top[first - 1]):
        return None
    below = top[first:]
    is_a_table = 2 * sum(map(_is_wide, below)) > len(below) and header.cell(0)[:2] not in ("# ", "//")
    return header if is_a_table and unnamed_urls(header, below) is not None else None


def _is_wide(row: Row) -> bool:
    return sum(map(bool, row.cells)) > 1


def known_columns(header: Row) -> int:
    return sum(path_named(cell) is not None for cell in header.cells[:MAX_COLUMNS])


def unnamed_urls(header: Row, below: Sequence[Row]) -> int | None:
    """Return the only column with URLs under an unknown header, unless a column headed URL holds them."""
    paths = {index: path_named(cell) for index, cell in enumerate(header.cells[:MAX_COLUMNS]) if cell}
    if any(path == URL and _holds_urls(index, below) for index, path in paths.items()):
        return None
    found = [
        index
        for index, path in paths.items()
        # `report.pdf` would pass for a host, so it takes a URL that is beyond doubt.
        if path is None
        and _holds_urls(index, below)
        and any(index in row.links or row.cell(index).startswith(("http", "www.")) for row in below)
    ]
    return found[0] if len(found) == 1 else None


def _holds_urls(index: int, rows: Sequence[Row]) -> bool:
    filled = [row for row in rows if row.cell(index)]
    return 2 * sum(index in row.links or is_url(row.cell(index)) for row in filled) >= max(len(filled), 1)


_CRON = re.compile(r"[0-9*][^ ]*(?: +[0-9*?][^ ]*){2}(?: +[^ ]+){2,3}")
_FORMULA_ERROR = re.compile(r"#(N/A|(NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL|ERROR)!)|#{3,})")
_NOTHING = {"n/a", "null", "nan", "none", "-", "–", "—", "\\n"}
_FREE_TEXT = ("extra.alias", "extra.detectWord", "body", "when.appears", "when.disappears", "ignore", ENABLED)


def read_table(
    header: Row, rows: Callable[[], Iterator[Row]], sheet: str = ""
) -> Iterator[ImportEntry | ImportLoss]:
    """Yield an entry for each row. `rows` starts from the top at each call, and `sheet` prefixes places."""

    def body() -> Iterator[Row]:
        return (row for row in rows() if row.number > header.number)

    urls_at = unnamed_urls(header, top_of(body()))
    try:
        if any(header.cells[MAX_COLUMNS:]):
            raise InvalidInputError(f"the table has more than {MAX_COLUMNS} columns")
        columns = columns_of(header.cells, urls_at)
    except InvalidInputError as error:
        raise InvalidInputError(f"{sheet}row {header.number}: {error}") from None
    width, columns = columns[-1].index + 1, _without_exported_prices(columns)
    if urls_at is not None:
        yield ImportLoss(f"{sheet}the URLs were taken from the column {header.cells[urls_at]!r}")
    yield from (ImportLoss(sheet + unknown_column_note(column)) for column in columns if not column.known)
    if dated := [column for column in columns if column.holds_dates]:
        for row in body():
            for column in dated:
                column.dates.see(row.cell(column.index))
    for row in body():
        if row.cells != header.cells and not _is_comment(row):
            yield _entry(f"{sheet}row {row.number}", row, columns, width)


def _without_exported_prices(columns: list[Column]) -> list[Column]:
    """In a table that Pagebell did not write, such columns are the user's own, and are kept."""
    is_exported = any(column.path == MORE_FIELDS for column in columns)
    return [column for column in columns if not (is_exported and column.header in PRICE_COLUMNS)]


def _is_comment(row: Row) -> bool:
    return row.cell(0).startswith("# ") and not any(map(is_url, row.cells))


def _entry(place: str, row: Row, columns: Sequence[Column], width: int) -> ImportEntry:
    try:
        _require_in_shape(row, width)
        values = _values(row, columns)
    except InvalidInputError as error:
        return ImportEntry(place, error)
    losses = []
    for column in columns:
        if column.path == ENABLED and not values.get(ENABLED):
            values["paused"] = True
            if ENABLED not in values:
                doubt = f"{column.header} is blank, which may mean no"
                losses.append(ImportLoss(doubt, changes_meaning=True))
        elif column.path == "extra.detectWord" in values and not column.header.endswith("detectWord"):
            values.setdefault("extra.detectMode", "2")
    values.pop(ENABLED, None)
    if values.pop(DYNAMIC, None):
        values.setdefault("engine", "browser")
    if values.pop(PORTAL, None):
        losses.append(ImportLoss("it followed the page's links, and the task watches that page alone", True))
    if "cronSyntax" not in values and _CRON.fullmatch(str(values.get("every"))):
        values["cronSyntax"] = values.pop("every")
    return ImportEntry(place, _nested(values), losses, is_listed_address=True)


def _require_in_shape(row: Row, width: int) -> None:
    if row.fault:
        raise InvalidInputError(row.fault)
    if any(row.cells[width:]):
        fix = "name every column, and put a cell that holds the separator in double quotes"
        raise InvalidInputError(f"the row has more cells than the header; {fix}")


def _values(row: Row, columns: Sequence[Column]) -> Fields:
    """Return the row's values by the dotted path of their field."""
    values: Fields = {}
    for column in columns:
        text = row.cell(column.index)
        if column.path == URL and column.index in row.links and "://" not in text:
            if text and not is_url(text):
                values.setdefault("extra.alias", text)
            text = row.links[column.index]
        if (value := _value(column, text)) is not None:
            earlier = values.get(column.path)
            both_lists = isinstance(earlier, list) and isinstance(value, list)
            values[column.path] = earlier + value if both_lists else value  # type: ignore[operator]
    if URL not in values:
        raise InvalidInputError(f"{next(each.header for each in columns if each.path == URL)} is empty")
    if not isinstance(more := values.pop(MORE_FIELDS, {}), dict):
        raise InvalidInputError(f'{MORE_FIELDS}: write a JSON object, such as {{"every": "1h"}}')
    return {**more, **values}


def _value(column: Column, text: str) -> object:
    if not text or (text.lower() in _NOTHING and column.path not in _FREE_TEXT):
        return None
    try:
        if column.known and _FORMULA_ERROR.fullmatch(text):
            raise InvalidInputError(f"the cell shows {text}; mend it in the spreadsheet, and save again")
        return column.read(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"{column.header}: {error}") from None


def _nested(values: Fields) -> Fields:
    fields = {path: value for path, value in values.items() if "." not in path}
    for path, value in values.items():
        section, dot, name = path.partition(".")
        if dot:
            whole = fields.get(section, {})
            kept = whole if isinstance(whole, dict) else {} if whole is True else {section: whole}
            fields[section] = kept | {name: value}
    return fields
