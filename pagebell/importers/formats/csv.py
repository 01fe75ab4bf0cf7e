"""CSV and its kin, with whichever separator gives a header."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.cells import clean
from pagebell.importers.formats.header import Row, find_header, known_columns, top_of
from pagebell.importers.formats.table import read_table
from pagebell.importers.source import ImportSource

MAX_LINES_IN_A_ROW = 200

_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
_DECLARED = re.compile(r'"?sep=([^\w\n"])', re.I)


def _dialect(source: ImportSource) -> tuple[str, Row] | None:
    """The separator and the header."""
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

    def rows() -> Iterator[Row]:
        with source.open_text() as lines:
            yield from _rows(lines, separator)

    return read_table(header, rows)


def _rows(text: Iterable[str], separator: str) -> Iterator[Row]:
    """Numbered as a spreadsheet shows them. A stray quote spoils its own line and no other."""
    lines = _Lines(text)
    for number in count(1):
        lines.start_row()
        try:
            cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True), None)
        except csv.Error:
            yield Row(number, (), fault=f"a cell is longer than {csv.field_size_limit():,} characters")
            lines.give_back()
            continue
        if cells is None:
            return
        if lines.ran_out or (len(lines.taken) > 1 and not _is_well_quoted(lines.taken, separator)):
            yield Row(number, (), fault='a double quote is never closed; inside a cell, write it as ""')
            lines.give_back()
        elif any(cells := [clean(cell) for cell in cells]):
            yield Row(number, cells)


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    unpadded = (re.sub(f'" +(?=[{re.escape(separator)}\n]|$)', '"', line) for line in lines)
    try:
        return len(list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))) == 1
    except csv.Error:
        return False


class _Lines:
    """Feeds the parser one row's lines, and can take back all but the first."""

    def __init__(self, text: Iterable[str]) -> None:
        self._text = iter(text)
        self._returned: deque[str] = deque()
        self.start_row()

    def start_row(self) -> None:
        self.taken: list[str] = []
        self.ran_out = False

    def give_back(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))

    def __iter__(self) -> Iterator[str]:
        while len(self.taken) < MAX_LINES_IN_A_ROW:
            line = self._returned.popleft() if self._returned else next(self._text, None)
            if line is None:
                break
            self.taken.append(line)
            yield line
        self.ran_out = True


FORMAT = FileFormat("csv", "a table in CSV", lambda source: _dialect(source) is not None, _read)
