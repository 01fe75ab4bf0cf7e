"""Excel workbooks, written by openpyxl and edited where only Excel would differ."""

import io
import zipfile
from datetime import date, datetime, timedelta

import pytest
from openpyxl import Workbook
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import ARC_CONTENT_TYPES, SHARED_STRINGS, SHEET_MAIN_NS

from pagebell_core.errors import InvalidInputError
from tests.pagebell.importers.reading import A, B, notes, read, zipped

SHEET = "xl/worksheets/sheet1.xml"


def book(*rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def saved(workbook, old=b"", new=b""):
    workbook.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[SHEET]
    return zipped(parts | {SHEET: parts[SHEET].replace(old, new, 1)})


@pytest.mark.parametrize("mac", [False, True])
def test_cells_read_as_they_look(mac):
    workbook = book(
        ["Our pages"],
        [],
        ["URL", "Name", "Until", "Interval", "Paused", "Falls", "Below"],
        [A, 2027, date(2027, 3, 4), timedelta(minutes=90), True, 0.05, 1.234],
        [B, None, datetime.fromisoformat("2027-03-04T08:30")],
    )
    workbook.active["F4"].number_format = "0%"
    if mac:
        workbook.epoch = CALENDAR_MAC_1904
    first = {
        "pageURL": A,
        "extra": {"alias": "2027"},
        "endTime": "2027-03-04",
        "every": "1h30m",
        "paused": True,
    }
    assert read(saved(workbook)) == [
        first | {"when": {"falls": "5%", "below": "1.2340"}},
        {"pageURL": B, "endTime": "2027-03-04T08:30:00"},
    ]


def test_links_give_their_target_unless_the_text_is_a_url():
    workbook = book(["Link"], ["Shop"], [B], [f'=HYPERLINK("{B}","News")'])
    workbook.active["A2"].hyperlink = workbook.active["A3"].hyperlink = A
    assert read(saved(workbook)) == [
        {"pageURL": A, "extra": {"alias": "Shop"}},
        {"pageURL": B},
        {"pageURL": B, "extra": {"alias": "News"}},
    ]


def test_a_formula_gives_its_saved_result_or_a_message():
    workbook = book(["URL", "minLength"], [A, "=2+3"], [B, "=1+1"])
    first, second = read(saved(workbook, b"<f>2+3</f>", b"<f>2+3</f><v>5</v>"))
    assert first["extra"] == {"minLength": 5}
    assert second.startswith("row 3: the formula in B3 has no stored result")


def test_shared_texts_as_excel_stores_them():
    rich = '<r><t xml:space="preserve">東京 </t></r><r><t>shop_x000D_</t></r>'
    rich += '<rPh sb="0" eb="1"><t>とうきょう</t></rPh>'
    cell = b'<c r="B2" t="n"><v>0</v>'
    data = saved(book(["URL", "Name"], [A, 0]), cell, cell.replace(b'"n"', b'"s"'))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    texts = f'<sst xmlns="{SHEET_MAIN_NS}"><si>{rich}</si></sst>'
    listed = f'<Override PartName="/xl/t.xml" ContentType="{SHARED_STRINGS}"/></Types>'.encode()
    parts[ARC_CONTENT_TYPES] = parts[ARC_CONTENT_TYPES].replace(b"</Types>", listed)
    assert read(zipped(parts | {"xl/t.xml": texts})) == [{"pageURL": A, "extra": {"alias": "東京 shop"}}]


def test_a_chart_sheet_and_a_filter_on_a_whole_row_do_not_get_in_the_way():
    workbook = book(["URL"], [A])
    workbook.create_chartsheet().add_chart(BarChart())
    filtered = b'</sheetData><autoFilter ref="$1:$1"/>'
    assert read(saved(workbook, b"</sheetData>", filtered)) == [{"pageURL": A}]


def test_a_merge_of_the_whole_sheet_is_not_expanded():
    merge = b'</sheetData><mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'
    assert read(saved(book(["URL"], [A]), b"</sheetData>", merge)) == [{"pageURL": A}]


def test_a_workbook_past_the_expanded_size_is_refused(monkeypatch):
    monkeypatch.setattr("pagebell.importers.formats.workbook.MAX_EXPANDED_BYTES", 1 << 20)
    with pytest.raises(InvalidInputError, match="expands to more than 1 MiB"):
        read(saved(book(["URL"], [A]), b"<sheetData>", b"<sheetData>" + b" " * (1 << 20)))


def test_a_merged_cell_counts_in_each_of_its_rows():
    workbook = book(["Group", "URL"], ["shops", A], [None, B], [None, A])
    workbook.active.merge_cells("A2:A3")
    assert [task.get("tags") for task in read(saved(workbook))] == [["shops"], ["shops"], None]


def test_every_visible_sheet_with_urls_is_read():
    workbook = book(["URL", "Paused"], [A, "perhaps"])
    for name, row in {"Bare": [None, B], "Help": ["Read me"], "Old": [A]}.items():
        workbook.create_sheet(name).append(row)
    workbook["Old"].sheet_state = "hidden"
    assert read(saved(workbook)) == ["Sheet, row 2: Paused: 'perhaps' is neither yes nor no", {"pageURL": B}]
    assert notes(saved(workbook)) == [
        "the sheet 'Help' has no column headed URL, and was left out",
        "the sheet 'Old' is hidden, and was left out",
    ]


def test_a_cell_in_the_far_corner_costs_one_row():
    workbook = book(["URL"], [A])
    workbook.active["XFD1048576"] = "x"
    assert [str(each)[:12] for each in read(saved(workbook))] == ["{'pageURL': ", "row 1048576:"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY a "b">]><worksheet', "declares a document type"),
        (b"<sheetData>", b"<a>" * 100, "is damaged"),
        (b"</sheetData>", b"", "is damaged"),
        (b"</sheetData>", b"<row><c><f>1</f><v>x</v></c></row></sheetData>", "is damaged"),
    ],
)
def test_a_sheet_that_is_no_sheet_is_refused(old, new, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(saved(book(["URL"], [A]), old, new))
