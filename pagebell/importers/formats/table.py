"""Rows of cells as tasks, whether they come from CSV or from a workbook."""

import re
from collections.abc import Callable, Iterator, Sequence

from pagebell.importers.entry import ImportEntry, ImportLoss
from pagebell.importers.formats.cells import is_url
from pagebell.importers.formats.columns import ENABLED, URL, Column, about_unknown, columns_of
from pagebell.importers.formats.header import MAX_COLUMNS, Row, top_of, unnamed_urls
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

_CRON = re.compile(r"[0-9*][^ ]*(?: +[0-9*?][^ ]*){2}(?: +[^ ]+){2,3}")
_FORMULA_ERROR = re.compile(r"#(N/A|(NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL|ERROR)!)|#{3,})")
_NOTHING = {"n/a", "null", "nan", "none", "-", "–", "—", "\\n"}
_FREE_TEXT = ("extra.alias", "extra.detectWord", "body", "when.appears", "when.disappears", "ignore", ENABLED)


def read_table(
    header: Row, rows: Callable[[], Iterator[Row]], sheet: str = ""
) -> Iterator[ImportEntry | ImportLoss]:
    """`rows` starts from the top each time. `sheet` goes in front of each place."""
    urls_at = unnamed_urls(header, top_of(row for row in rows() if row.number > header.number))
    try:
        if any(header.cells[MAX_COLUMNS:]):
            raise InvalidInputError(f"the table has more than {MAX_COLUMNS} columns")
        columns = columns_of(header.cells, urls_at)
    except InvalidInputError as error:
        raise InvalidInputError(f"{sheet}row {header.number}: {error}") from None
    if urls_at is not None:
        yield ImportLoss(f"{sheet}the URLs were taken from the column {header.cells[urls_at]!r}")
    yield from (ImportLoss(sheet + about_unknown(column)) for column in columns if not column.known)
    if dated := [column for column in columns if column.holds_dates]:
        for row in rows():
            for column in dated if row.number > header.number else ():
                column.dates.see(row.cell(column.index))
    for row in rows():
        if row.number > header.number and row.cells != header.cells and not _is_comment(row):
            yield _entry(f"{sheet}row {row.number}", row, columns)


def _is_comment(row: Row) -> bool:
    return row.cell(0).startswith("# ") and not any(map(is_url, row.cells))


def _entry(place: str, row: Row, columns: Sequence[Column]) -> ImportEntry:
    try:
        _require_in_shape(row, columns)
        values = _values(row, columns)
    except InvalidInputError as error:
        return ImportEntry(place, error)
    losses = []
    for column in columns:
        if column.path == ENABLED and not values.get(ENABLED):
            values["paused"] = True
            if ENABLED not in values:
                losses.append(
                    ImportLoss(f"{column.header} is blank, which may mean no", changes_meaning=True)
                )
        elif column.path == "extra.detectWord" in values and not column.header.endswith("detectWord"):
            values.setdefault("extra.detectMode", "2")
    values.pop(ENABLED, None)
    if "cronSyntax" not in values and _CRON.fullmatch(str(values.get("every"))):
        values["cronSyntax"] = values.pop("every")
    return ImportEntry(place, _nested(values), losses)


def _require_in_shape(row: Row, columns: Sequence[Column]) -> None:
    if row.fault:
        raise InvalidInputError(row.fault)
    if any(row.cells[columns[-1].index + 1 :]):
        fix = "name every column, and put a cell that holds the separator in double quotes"
        raise InvalidInputError(f"the row has more cells than the header; {fix}")


def _values(row: Row, columns: Sequence[Column]) -> Fields:
    """By path."""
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
    return values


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
