"""Excel workbooks: every visible sheet that holds a table of URLs.

The parts are streamed here because openpyxl gives hyperlinks only with the whole workbook in memory.
"""

from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.header import Row, find_header, top_of
from pagebell.importers.formats.table import read_table
from pagebell.importers.formats.xlsx.sheet import Sheet
from pagebell.importers.formats.xlsx.workbook import WORKBOOK, Workbook
from pagebell.importers.source import ImportSource


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    assert source.folder is not None
    workbook = Workbook(source.folder)
    for tab in workbook.tabs:
        if tab.hidden:
            yield ImportLoss(f"the sheet {tab.name!r} is hidden, and was left out")
            continue
        sheet = Sheet(workbook, tab.part)
        top = top_of(sheet.rows())
        if header := find_header(top) or _implied_header(top):
            yield from read_table(header, sheet.rows, f"{tab.name}, " * (len(workbook.tabs) > 1))
        elif top:
            yield ImportLoss(f"the sheet {tab.name!r} has no column headed URL, and was left out")


def _implied_header(top: list[Row]) -> Row | None:
    """A sheet that has nothing but URLs needs none."""
    filled = {index for row in top for index, cell in enumerate(row.cells) if cell}
    first = next((row for row in top if row.has_url), None)
    if first is None or len(filled) != 1:
        return None
    return Row(first.number - 1, [*[""] * filled.pop(), "URL"])


FORMAT = FileFormat(
    "xlsx", "an Excel workbook", lambda source: bool(source.folder and WORKBOOK in source.folder), _read
)
