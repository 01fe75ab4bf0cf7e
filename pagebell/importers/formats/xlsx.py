"""Read tasks from every visible sheet of an Excel workbook that holds a table of URLs."""

from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.table import Row, find_header, read_table, top_of
from pagebell.importers.source import ImportSource


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    from pagebell.importers.formats.workbook import load_sheets  # openpyxl is slow to import.

    assert source.folder is not None
    sheets = load_sheets(source.folder)
    for name, sheet in sheets.items():
        if sheet is None:
            yield ImportLoss(f"the sheet {name!r} is hidden, and was left out")
            continue
        top = top_of(sheet.rows())
        if header := find_header(top) or _implied_header(top):
            yield from read_table(header, sheet.rows, f"{name}, " * (len(sheets) > 1))
        elif top:
            yield ImportLoss(f"the sheet {name!r} has no column headed URL, and was left out")


def _implied_header(top: list[Row]) -> Row | None:
    """Make up a header for a sheet that holds nothing but one column of URLs."""
    filled = {index for row in top for index, cell in enumerate(row.cells) if cell}
    first = next((row for row in top if row.has_url), None)
    if first is None or len(filled) != 1:
        return None
    return Row(first.number - 1, [*[""] * filled.pop(), "URL"])


FORMAT = FileFormat(
    "xlsx",
    "an Excel workbook",
    lambda source: bool(source.folder and "xl/workbook.xml" in source.folder),
    _read,
)
