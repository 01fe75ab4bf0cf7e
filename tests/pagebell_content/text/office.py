"""Building Word and Excel files."""

import io
import zipfile

import openpyxl

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def archive(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as packed:
        for name, data in parts.items():
            packed.writestr(name, data)
    return file.getvalue()


def paragraph(text, style=""):
    return f"<w:p><w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r></w:p>"


def docx(body, saved="Monday", header="", prolog=""):
    return archive(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
            "docProps/core.xml": f"<saved>{saved}</saved>",
            "word/document.xml": f"{prolog}<w:document {W}><w:body>{body}</w:body></w:document>",
            "word/header1.xml": f"<w:hdr {W}>{header}</w:hdr>",
        }
    )


def xlsx(*rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.active.title = "Fees"
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(file := io.BytesIO())
    return file.getvalue()
