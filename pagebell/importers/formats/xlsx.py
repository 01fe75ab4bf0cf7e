"""Read tasks from every visible sheet of an Excel workbook that holds a table of URLs."""

from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.headers import blank_header, find_header, top_of
from pagebell.importers.formats.table import Table, read_tables
from pagebell.importers.source import ImportSource


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    from pagebell.importers.formats.workbook import load_sheets  # openpyxl is slow to import.

    assert source.folder is not None
    sheets = load_sheets(source.folder)
    tables = []
    for name, sheet in sheets.items():
        if sheet is None:
            yield ImportLoss(f"the sheet {name!r} is hidden, and was left out")
            continue
        top = top_of(sheet.rows())
        if header := find_header(top) or blank_header(top):
            tables.append(Table(header, sheet.rows, name * (len(sheets) > 1)))
        elif top:
            yield ImportLoss(f"the sheet {name!r} has no column headed URL, and was left out")
    yield from read_tables(tables, source.choices)


FORMAT = FileFormat(
    "xlsx",
    "an Excel workbook",
    lambda source: bool(source.folder and "xl/workbook.xml" in source.folder),
    _read,
)
