import io
import zipfile
from datetime import date, datetime

import pytest
import xlwt
from openpyxl.styles import Font

from tests.pagebell_content.text.office import archive, docx, paragraph, xlsx
from tests.pagebell_content.text.pages import failure_of, text_of

FEES = "Sheet: Fees\nHall | | 0.3\n| 2026-03-02 | 19% | ~~free~~ | TRUE"


def test_a_word_file_gives_its_paragraphs_tables_and_headers():
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Hall", "", "1 &lt; 2"))
    body = paragraph("Budget") + paragraph("May", "<w:strike/>") + f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    for saved in ("Monday", "Friday"):
        assert (
            text_of(docx(body, saved, paragraph("Draft 3")), "") == "Budget\n~~May~~\nHall | | 1 < 2\nDraft 3"
        )


def test_a_workbook_gives_the_rows_of_its_visible_sheets():
    def edit(book):
        book.active["C3"].number_format = "0%"
        book.active["D3"].font = Font(strike=True)
        book.create_sheet("Empty")
        (hidden := book.create_sheet("Workings")).append(["secret"])
        hidden.sheet_state = "hidden"

    rows = ["Hall", None, 0.1 + 0.2], [], [None, date(2026, 3, 2), 0.19, "free", True]
    assert text_of(xlsx(*rows, edit=edit), "") == FEES


def test_an_old_workbook_reads_like_a_new_one():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Fees")
    sheet.write(0, 0, "Hall")
    sheet.write(0, 2, 0.1 + 0.2)
    sheet.write(2, 1, datetime.fromisoformat("2026-03-02"), xlwt.easyxf(num_format_str="DD.MM.YY"))
    sheet.write(2, 2, 0.19, xlwt.easyxf(num_format_str="0%"))
    sheet.write(2, 3, "free", xlwt.easyxf("font: struck_out on"))
    sheet.write(2, 4, True)
    sheet.write(3, 0, 1.5, xlwt.easyxf(num_format_str="[h]:mm:ss"))
    book.save(file := io.BytesIO())
    assert text_of(file.getvalue(), "application/vnd.ms-excel") == f"{FEES}\n1 day, 12:00:00"
    assert failure_of(file.getvalue()[:1024] + file.getvalue()[2048:], "") == "unreadable"


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        (docx(paragraph("")), {}),
        (xlsx(), {}),
        (docx(paragraph("a")), {"output": "source"}),
        (xlsx(["a"]), {"output": "source"}),
        (archive({"a.docx": docx(paragraph("a")), "b.xlsx": xlsx(["a"])}, zipfile.ZIP_STORED), {}),
    ],
    ids=range(5),
)
def test_a_file_without_text_or_an_archive_of_files_goes_by_hash(body, fields):
    assert text_of(body, "", **fields).startswith("Binary file of ")


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: docx(paragraph("a"))[:-40], "cut_off"),
        (lambda: docx("<w:p/>" * 50_001), "too_large"),
        (lambda: xlsx(["a"])[:-40], "cut_off"),
        (lambda: docx("<w:p>"), "unreadable"),
        (lambda: docx(paragraph("&a;"), prolog='<!DOCTYPE d [<!ENTITY a "b">]>'), "unreadable"),
        (lambda: docx(" " * 9_000_000), "too_large"),
        (lambda: archive({f"word/document{n}.xml": "" for n in range(10_001)}), "too_large"),
        (lambda: xlsx(*[{"XFD": 1}] * 130), "too_large"),
    ],
    ids=range(8),
)
def test_a_broken_or_huge_file_is_a_failed_check(make, kind):
    assert failure_of(make(), "") == kind
