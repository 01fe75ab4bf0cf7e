"""Read a workbook's cells with openpyxl, as they look on the screen.

This calls the steps of `load_workbook` itself, and so some private names, because neither of its modes will
do. Read-only mode drops hyperlinks and merged cells. The other makes an object for each cell of a merged
range, which a tiny file can make billions. Both refuse a whole sheet for an odd filter.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import ROW_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from pagebell.importers.formats.cells import clean, unlike_thousands
from pagebell.importers.formats.dates import iso_text
from pagebell.importers.formats.headers import MAX_COLUMNS, Row
from pagebell.importers.source import MIB, Folder
from pagebell_core.errors import InvalidInputError

MAX_EXPANDED_BYTES = 64 * MIB
MAX_SHEETS = 100
MAX_CELL_CHARACTERS = 32_767

_MERGE_TAG, _LINK_TAG = f"{{{SHEET_MAIN_NS}}}mergeCell", f"{{{SHEET_MAIN_NS}}}hyperlink"
_LINK_FORMULA = re.compile(r'=HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)$|[,;)])', re.I)
_PERCENT_FORMAT = re.compile(r'(?:"[^"]*"|\\.|[^"\\%])*%')
_SAVE_AGAIN = "open it, and save it again as an Excel workbook (.xlsx) or as CSV"

Position = tuple[int, int]
"""The numbers of a cell's row and column, from 1."""


def load_sheets(folder: Folder) -> "dict[str, Sheet | None]":
    """Return the sheets by name, with None for a hidden one. Raises InvalidInputError."""
    # The warnings are about what would be lost if the workbook were saved.
    warnings.filterwarnings("ignore", module="openpyxl")
    archive = _xml_parts(folder)
    with _reporting_damage():
        reader: Any = ExcelReader(archive, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        listed = list(reader.parser.find_sheets())
        if len(listed) > MAX_SHEETS:
            raise InvalidInputError(f"the workbook has more than {MAX_SHEETS} sheets")
        if not listed or len({link.target for _, link in listed}) < len(listed):
            raise InvalidInputError(f"the workbook's list of sheets cannot be read; {_SAVE_AGAIN}")
        return {
            sheet.name: Sheet(reader, link.target) if sheet.state == "visible" else None
            for sheet, link in listed
        }


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InvalidInputError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        raise InvalidInputError(f"the workbook is damaged ({error}); {_SAVE_AGAIN}") from None


def _xml_parts(folder: Folder) -> io.BytesIO:
    """Pack the workbook's XML without its pictures, so that openpyxl sees only what passed the limits."""
    names = [name for name in folder.names if name.endswith((".xml", ".rels"))]
    if sum(map(folder.size, names)) > MAX_EXPANDED_BYTES:
        limit = MAX_EXPANDED_BYTES // MIB
        raise InvalidInputError(f"the workbook expands to more than {limit} MiB; save it as CSV")
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            data = folder.read(name)
            if b"<!DOCTYPE" in data.replace(b"\0", b""):  # Its entities could expand past the limit.
                raise InvalidInputError(f"{name} declares a document type, which no workbook does")
            archive.writestr(name, data)
    return file


class Sheet:
    def __init__(self, reader: Any, part: str) -> None:
        """Read the sheet once for its formulas, and for the links and merged cells that follow its rows."""
        self._reader, self._part = reader, part
        self._styled: Any = Worksheet(reader.wb)
        self._formulas: dict[Position, str] = {}
        self._merged_down_to: dict[Position, int] = {}
        self._links: dict[Position, tuple[str, int]] = {}
        listing = get_rels_path(part)  # type: ignore[no-untyped-call]
        related = get_dependents(reader.archive, listing) if listing in reader.valid_files else []
        targets = {each.id: each.target for each in related}
        parser = self._parser(data_only=False)
        for element in self._elements(ROW_TAG, _MERGE_TAG, _LINK_TAG):
            if element.tag == ROW_TAG:
                number, cells = parser.parse_row(element)
                for cell in (each for each in cells if each["data_type"] == "f"):
                    formula = cell["value"]  # An array formula is an object.
                    self._formulas[number, cell["column"]] = getattr(formula, "text", str(formula))
                continue
            span = CellRange(element.get("ref"))
            start = (span.min_row, span.min_col)
            if element.tag == _MERGE_TAG:
                self._merged_down_to[start] = span.max_row
            elif target := targets.get(element.get(f"{{{REL_NS}}}id")):
                fragment = element.get("location")
                self._links[start] = (f"{target}#{fragment}" if fragment else target, span.max_row)

    def _elements(self, *tags: str) -> Iterator[Any]:
        """Yield only these elements, since openpyxl would refuse a sheet for an odd filter or margin."""
        with self._reader.archive.open(self._part) as file:
            for _, element in iterparse(file):
                if element.tag in tags:
                    yield element
                    element.clear()

    def _parser(self, data_only: bool) -> Any:
        reader, book = self._reader, self._reader.wb
        formats = (book.epoch, book._date_formats, book._timedelta_formats)
        return WorkSheetParser(self._part, reader.shared_strings, data_only, *formats)

    def rows(self) -> Iterator[Row]:
        """Yield the rows that are not blank. A merged cell or a link counts in each row that it spans."""
        merged: dict[int, tuple[str, int]] = {}
        linked: dict[int, tuple[str, int]] = {}
        parser = self._parser(data_only=True)
        for element in self._elements(ROW_TAG):
            with _reporting_damage():
                number, cells = parser.parse_row(element)
            texts, fault = {}, None
            for cell in cells:
                position, index = (number, cell["column"]), min(cell["column"] - 1, MAX_COLUMNS)
                try:
                    text = self._text(cell)
                except InvalidInputError as error:
                    text, fault = "", str(error)
                if link := _LINK_FORMULA.match(self._formulas.get(position, "")):
                    linked[index] = (link[1], number)
                    text = text if text not in ("", "0") else link[2] or link[1]
                elif text and position in self._links:
                    linked[index] = self._links[position]
                if text:
                    texts[index] = text
                    if position in self._merged_down_to:
                        merged[index] = (text, self._merged_down_to[position])
            if texts or fault:
                texts = _reaching(merged, number) | texts
                shown = [texts.get(index, "") for index in range(max(texts, default=0) + 1)]
                yield Row(number, shown, _reaching(linked, number), fault)

    def _text(self, parsed: dict[str, Any]) -> str:
        cell = ReadOnlyCell(self._styled, **parsed)
        formula = self._formulas.get((cell.row, cell.column))
        if formula and cell.value is None and cell.data_type != "str" and not _LINK_FORMULA.match(formula):
            fix = "open the workbook and save it again"
            raise InvalidInputError(f"the formula in {cell.coordinate} has no stored result; {fix}")
        try:
            text = clean(_displayed(cell))
        except (IndexError, OverflowError, ValueError):
            raise InvalidInputError(f"{cell.coordinate} cannot be read; type it again") from None
        if len(text) > MAX_CELL_CHARACTERS:
            raise InvalidInputError(f"{cell.coordinate} is longer than {MAX_CELL_CHARACTERS:,} characters")
        return text


def _displayed(cell: ReadOnlyCell) -> str:
    """Return what the cell shows, in the spelling that Pagebell reads."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime():
            return iso_text((value + timedelta(seconds=0.5)).replace(microsecond=0))
        case time():
            return _clock(value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6)
        case timedelta():
            return _clock(value.total_seconds())
        case int() | float() if _PERCENT_FORMAT.match(cell.number_format[:255]):
            return f"{value * 100:.12g}%"
        case int() | float():
            return unlike_thousands(f"{value:.15g}")
    return unescape(str(value)).replace("\r", "").encode(errors="replace").decode()


def _clock(seconds: float) -> str:
    whole = round(seconds)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"


def _reaching(spans: dict[int, tuple[str, int]], row: int) -> dict[int, str]:
    return {index: text for index, (text, last_row) in spans.items() if row <= last_row}
