"""Read tasks from CSV or TSV, with whichever separator gives the best header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.cells import clean
from pagebell.importers.formats.table import Row, find_header, known_columns, read_table, top_of
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
_DECLARED = re.compile(r'"?sep=([^\w\n"])', re.I)


def _dialect(source: ImportSource) -> tuple[str, Row] | None:
    """Return the separator and the header, or None if the text is no table."""
    declared = _DECLARED.match(source.head)
    found = [
        (separator, header)
        for separator in ([declared[1]] if declared else _SEPARATORS)
        if (header := find_header(top_of(_rows(io.StringIO(source.head), separator))))
        # Punctuation does not count in a header, so `URL,` would pass for a single column.
        and not (separator == _ONE_COLUMN and re.search("[,;\t|]", header.cells[0]))
    ]
    return max(found, key=lambda each: (known_columns(each[1]), len(each[1].cells)), default=None)


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    dialect = _dialect(source)
    assert dialect is not None
    separator, header = dialect
    _require_well_formed(source.lines(), separator)
    return read_table(header, lambda: _rows(source.lines(), separator))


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
