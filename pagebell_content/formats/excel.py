"""Read the visible sheets of an Excel workbook, as a line for each row."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from typing import Any

import openpyxl
import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from pagebell_content.errors import CheckError
from pagebell_content.formats.office import BY_HASH, packed, reporting_damage, xml_parts
from pagebell_content.limits import MAX_CELLS, MAX_EXCEL_MIB, SizeBudget

_Sheet = tuple[str, Iterable[list[str]]]
"""A sheet's name and its rows."""


def excel_text(body: bytes) -> str:
    lines, budget, cells = [], SizeBudget(), 0
    with reporting_damage("Excel file"):
        for name, rows in _sheets(body) if body.startswith(b"PK") else _old_sheets(body):
            heading = [f"Sheet: {name}"]
            for row in rows:
                if (cells := cells + max(len(row), 1)) > MAX_CELLS:
                    raise CheckError(
                        "too_large", f"the workbook has more than {MAX_CELLS:,} cells; {BY_HASH}"
                    )
                while row and not row[-1]:
                    row.pop()
                if row:
                    lines += [*heading, " | ".join(map(budget.take, row))]
                    heading = []
    return "\n".join(lines)


def _sheets(body: bytes) -> Iterator[_Sheet]:
    if not (parts := xml_parts(body, "Excel file", "xl/workbook", MAX_EXCEL_MIB)):
        return
    # The warnings are about what would be lost if the workbook were saved.
    warnings.filterwarnings("ignore", module="openpyxl")
    with closing(openpyxl.load_workbook(packed(parts), True, data_only=True, keep_links=False)) as book:
        sheet: Any
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Programs state them wrongly, which would cut rows off.
                yield sheet.title, (list(map(_cell_text, row)) for row in sheet.iter_rows())


def _cell_text(cell: Any) -> str:
    return "" if cell.value is None else _shown(cell.value, cell.number_format, cell.font.strike)


def _old_sheets(body: bytes) -> Iterator[_Sheet]:
    """Read the binary format. It has no sheets if it needs a password, or only lies inside another file."""
    options = {"on_demand": True, "ragged_rows": True, "formatting_info": True, "logfile": io.StringIO()}
    try:
        book = xlrd.open_workbook(file_contents=body, **options)
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or "find workbook" in str(error):
            return
        raise
    for sheet in book:
        if not sheet.visibility:
            yield sheet.name, ([_old_cell_text(book, cell) for cell in row] for row in sheet.get_rows())


def _old_cell_text(book: Any, cell: Any) -> str:
    value, style = cell.value, book.xf_list[cell.xf_index]
    number_format = book.format_map[style.format_key].format_str or ""
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < 2_900_000:
        value = from_excel(
            value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH, is_timedelta_format(number_format)
        )
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code[value]
    return _shown(value, number_format, book.font_list[style.font_index].struck_out)


def _shown(value: object, number_format: str, is_struck: bool) -> str:
    match value:
        case bool():
            text = str(value).upper()
        case int() | float():
            is_percentage = "%" in number_format and '"%' not in number_format and "\\%" not in number_format
            text = f"{value * 100:.12g}%" if is_percentage else f"{value:.15g}"
        case datetime() if value.time() == time():
            text = value.date().isoformat()
        case _:
            text = " ".join(str(value).split())
    return f"~~{text}~~" if is_struck and text else text
