"""Read the rows of a table, from CSV or from a workbook, as tasks."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, takewhile

from msgspec import Struct
from msgspec.structs import replace

from pagebell.importers.entry import ImportEntry, ImportLoss, MappedColumn, TableMapping
from pagebell.importers.formats.cells import is_url
from pagebell.importers.formats.columns import (
    DYNAMIC,
    ENABLED,
    KEEP,
    MORE_FIELDS,
    PORTAL,
    PRICE_BELOW,
    PRICE_COLUMNS,
    SKIP,
    URL,
    Column,
    misspelling_hint,
    path_named,
)
from pagebell.importers.formats.headers import Row, width_of
from pagebell.importers.formats.mapping import FORMULA_ERROR, NOTHING, map_columns, path_chosen
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import mask_address, mask_urls
from pagebell_core.task.documents import Fields

JUDGED_ROWS = 200
SAMPLE_ROWS = 3
_SECRET = re.compile(r"(?:headers|cookies|basicAuth|login|steps|proxy|body|moreFields)\b")
_CRON = re.compile(r"[0-9*][^ ]*(?: +[0-9*?][^ ]*){2}(?: +[^ ]+){2,3}")
_FREE_TEXT = ("extra.alias", "extra.detectWord", "body", "when.appears", "when.disappears", "ignore", ENABLED)


class Table(Struct, frozen=True):
    header: Row
    """It has no cells if the table has no header."""
    rows: Callable[[], Iterator[Row]]
    """Starts from the top at each call."""
    sheet: str = ""

    @property
    def prefix(self) -> str:
        return f"{self.sheet}, " if self.sheet else ""

    def body(self) -> Iterator[Row]:
        rows = (row for row in self.rows() if row.number > self.header.number)
        return (row for row in rows if row.cells != self.header.cells and not _is_comment(row))

    def reference(self, index: int) -> str:
        return f"{self.sheet}{'!' * bool(self.sheet)}{index + 1}"

    def indexes_of(self, name: str, top: Sequence[Row]) -> list[int]:
        """Find the columns that a choice names: by their number, or else by their header."""
        indexes = range(width_of([self.header]) or width_of(top))
        own = name.strip().removeprefix(f"{self.sheet}!").casefold()
        headed = [index for index in indexes if own and self.header.cell(index).casefold() == own]
        numbered = [index for index in indexes if own == str(index + 1)]
        return numbered or headed


def read_tables(tables: Sequence[Table], choices: Mapping[str, str]) -> Iterator[ImportEntry | ImportLoss]:
    """Yield an entry for each row. A wrong choice or header raises InvalidInputError before the first."""
    tops = [list(islice(table.body(), JUDGED_ROWS)) for table in tables]
    chosen: list[dict[int, str]] = [{} for _ in tables]
    for name, choice in choices.items():
        found = [table.indexes_of(name, top) for table, top in zip(tables, tops, strict=True)]
        if not any(found):
            raise InvalidInputError(f"there is no column {name[:80]!r}; name one by its header or its number")
        for paths, indexes in zip(chosen, found, strict=True):
            paths |= dict.fromkeys(indexes, path_chosen(choice))
    mapped = [_columns(*each) for each in zip(tables, tops, chosen, strict=True)]
    for table, top, columns in zip(tables, tops, mapped, strict=True):
        yield from (ImportLoss(table.prefix + note) for column in columns if (note := _note(column)))
        yield from _skipped_titles(table)
        yield from _entries(table, columns, _mapping(table, columns, top))


def _skipped_titles(table: Table) -> Iterator[ImportLoss]:
    """Name the rows above the first URL of a table without a header, which may be tasks that lack one."""
    above = takewhile(lambda row: row.number <= table.header.number, table.rows())
    for row in () if table.header.cells else above:
        if not _is_comment(row):
            yield ImportLoss(f"{table.prefix}row {row.number} was taken for a title")


def _columns(table: Table, top: Sequence[Row], chosen: Mapping[int, str]) -> list[Column]:
    try:
        columns = map_columns(table.header, top, chosen)
    except InvalidInputError as error:
        raise InvalidInputError(f"{table.prefix}row {max(table.header.number, 1)}: {error}") from None
    if any(column.path == MORE_FIELDS for column in columns):  # In other tables they are the user's own.
        exported = [each for each in columns if each.header in PRICE_COLUMNS and not each.chosen]
        return [replace(each, path=SKIP) if each in exported else each for each in columns]
    return columns


def _note(column: Column) -> str | None:
    name = f"the column {column.header!r}" if column.header else column.label
    if column.chosen or column.path == SKIP:
        return None
    if column.path == URL and column.header and path_named(column.header) != URL:
        return f"the URLs were taken from {name}"
    if column.known:
        return None
    if column.doubt:
        return f"{name} {column.doubt}; it is kept under `other`"
    return f"{name} has no effect, and is kept under `other`{misspelling_hint(column.header)}"


def _mapping(table: Table, columns: Sequence[Column], top: Sequence[Row]) -> TableMapping:
    def sample(column: Column, text: str) -> str:
        is_secret = _SECRET.match(column.path) or _SECRET.match(path_named(column.header) or "")
        if column.path == "notify" or path_named(column.header) == "notify":
            text = " ".join(mask_address(each) if "://" in each else each for each in text[:2000].split())
        return "***" if text and is_secret else " ".join(mask_urls(text[:2000]).split())[:100]

    mapped = (
        MappedColumn(
            table.reference(each.index),
            each.label,
            each.path if each.known or each.path == SKIP else KEEP,
            each.chosen,
            each.doubt,
            tuple(sample(each, row.cell(each.index)) for row in top[:SAMPLE_ROWS]),
        )
        for each in columns
    )
    notes = (_note(each) for each in columns if not misspelling_hint(each.header))
    return TableMapping(table.sheet, tuple(mapped), tuple(table.prefix + note for note in notes if note))


def _entries(table: Table, columns: Sequence[Column], mapping: TableMapping) -> Iterator[ImportEntry]:
    width, used = columns[-1].index + 1, [column for column in columns if column.path != SKIP]
    if dated := [column for column in used if column.holds_dates]:
        for row in table.body():
            for column in dated:
                column.dates.see(row.cell(column.index))
    for row in table.body():
        yield replace(_entry(f"{table.prefix}row {row.number}", row, used, width), table=mapping)


def _is_comment(row: Row) -> bool:
    """Tell a comment, or the rule below the header of a Markdown table."""
    is_rule = all(re.fullmatch(":?-{3,}:?", cell) for cell in row.cells if cell)
    return is_rule or (row.cell(0).startswith("# ") and not any(map(is_url, row.cells)))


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
                doubt = f"{column.label} is blank, which may mean no"
                losses.append(ImportLoss(doubt, changes_meaning=True))
        elif column.path == "extra.detectWord" in values and not column.header.endswith("detectWord"):
            values.setdefault("extra.detectMode", "2")
    values.pop(ENABLED, None)
    if PRICE_BELOW in values:
        values |= {"price": values.get("price") or True, "when.below": values.pop(PRICE_BELOW)}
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
        raise InvalidInputError(f"{next(each.label for each in columns if each.path == URL)} is empty")
    if not isinstance(more := values.pop(MORE_FIELDS, {}), dict):
        raise InvalidInputError(f'{MORE_FIELDS}: write a JSON object, such as {{"every": "1h"}}')
    return {**more, **values}


def _value(column: Column, text: str) -> object:
    if not text or (text.lower() in NOTHING and column.path not in _FREE_TEXT):
        return None
    try:
        if column.known and FORMULA_ERROR.fullmatch(text):
            raise InvalidInputError(f"the cell shows {text}; mend it in the spreadsheet, and save again")
        return column.read(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"{column.label}: {error}") from None


def _nested(values: Fields) -> Fields:
    fields = {path: value for path, value in values.items() if "." not in path}
    for path, value in values.items():
        section, dot, name = path.partition(".")
        if dot:
            whole = fields.get(section, {})
            kept = whole if isinstance(whole, dict) else {} if whole is True else {section: whole}
            fields[section] = kept | {name: value}
    return fields
