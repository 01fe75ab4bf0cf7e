"""Read the text of a PDF."""

import threading
from contextlib import closing

import pypdfium2

from pagebell_content.errors import CheckError
from pagebell_content.limits import MAX_PDF_PAGES, SizeBudget, cut_off

_PDFIUM = threading.Lock()
"""PDFium crashes when two threads call it, even for different documents."""


def pdf_text(body: bytes) -> str:
    # PDFium repairs half a file into a shorter document, which would look like a change.
    if b"%%EOF" not in body.rstrip(b"\0 \r\n")[-1024:]:
        raise cut_off("PDF")
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(body)) as document:
            if (count := len(document)) > MAX_PDF_PAGES:
                raise CheckError("too_large", f"the PDF has {count:,} pages; the limit is {MAX_PDF_PAGES:,}")
            budget = SizeBudget()
            return "\n".join(budget.take(_page_text(document, number)) for number in range(count))
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise CheckError("unreadable", f"the PDF {cause}") from None


def _page_text(document: pypdfium2.PdfDocument, number: int) -> str:
    with closing(document[number]) as page, closing(page.get_textpage()) as characters:
        return str(characters.get_text_range())
