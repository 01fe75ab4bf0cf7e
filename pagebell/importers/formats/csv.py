"""Read tasks from CSV or TSV, with whichever separator gives the best header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.cells import clean
from pagebell.importers.formats.headers import (
    Row,
    blank_header,
    find_header,
    known_columns,
    top_of,
    urls_column,
)
from pagebell.importers.formats.table import Table, read_tables
from pagebell.importers.formats.urls import continues_url, starts_column
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
_DECLARED = re.compile(r'"?sep=([^\w\n"])', re.I)


def _dialect(source: ImportSource) -> tuple[str, Row] | None:
    """Return the separator and the header, or None if the text is no table."""
    declared = _DECLARED.match(source.head)
    separators = [declared[1]] if declared else _SEPARATORS
    tops = {each: top_of(_rows(io.StringIO(source.head), each)) for each in separators}
    found = [
        (separator, header)
        for separator, top in tops.items()
        if (header := find_header(top))
        # Punctuation does not count in a header, so `URL,` would pass for a single column.
        and not (separator == _ONE_COLUMN and re.search("[,;\t|]", header.cells[0]))
    ]
    if found:
        return max(found, key=lambda each: (known_columns(each[1]), len(each[1].cells)))
    # A comma is the likeliest to be part of a cell, so it comes last.
    for separator, top in reversed(tops.items()):
        if (header := blank_header(top)) and _has_columns(top, separator, bool(source.choices)):
            return separator, header
    return None


def _has_columns(top: Sequence[Row], separator: str, is_said: bool) -> bool:
    """Tell a table without a header from a list of URLs, some of which hold the separator."""
    at = urls_column(top) or 0
    rows = [row for row in top if row.has_url]
    wide = [row for row in rows if row.is_wide and not re.search(r"\s", row.cell(at))]
    if not wide or is_said:
        return bool(wide)
    if all("://" in cell for row in wide for cell in row.cells if cell):
        return False
    if separator in "\t|" or at:
        return 2 * len(wide) >= len(rows) or separator == "\t"
    parted = [row for row in wide if starts_column(*row.cells)]
    if len(wide) < len(rows):  # Among plain URLs, a bare word after a comma is rather part of its URL.
        parted = [row for row in parted if not row.cell(1).islower() or " " in row.cell(1)]
    return 2 * len(wide) >= len(rows) and bool(parted)


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    dialect = _dialect(source)
    assert dialect is not None
    separator, header = dialect
    _require_well_formed(source.lines(), separator)

    def rows() -> Iterator[Row]:
        return _rows(source.lines(), separator)

    is_doubtful = not header.cells and separator in ",;"
    return read_tables([Table(header, (lambda: _whole_urls(rows)) if is_doubtful else rows)], source.choices)


def _whole_urls(rows: Callable[[], Iterator[Row]]) -> Iterator[Row]:
    """Refuse each row whose URL the separator has cut, since no header tells its number of cells."""
    at = urls_column(top_of(rows())) or 0
    for row in rows():
        if continues_url(row.cell(at), *row.cells[at + 1 :]):
            fault = "the URL seems to hold the separator; put it in double quotes"
            yield replace(row, cells=row.cells[: at + 1], fault=fault)
        else:
            yield row


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield the rows that are not blank, numbered as a spreadsheet shows them."""
    for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
        if any(cells := [clean(cell) for cell in cells]):
            yield Row(number, cells)


def _require_well_formed(lines: Iterable[str], separator: str) -> None:
    """Refuse the whole file for a stray quote, which would swallow the rows below it."""
    padding = re.compile(f'" +(?=[{re.escape(separator)}\n]|$)')  # Harmless, but `strict` refuses it.
    unpadded = (padding.sub('"', line) for line in lines)
    reader, line = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'close each double quote, and write one inside a cell as ""'
        raise InvalidInputError(f"line {line}: this is not valid CSV ({error}); {fix}") from None


FORMAT = FileFormat("csv", "a table in CSV", lambda source: _dialect(source) is not None, _read)
