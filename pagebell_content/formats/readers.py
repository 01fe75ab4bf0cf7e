"""Recognise a page's format by its content, and hand the page to that format's reader.

A format is a module with a reader, and an entry in `FORMATS`. The Content-Type header settles only what the
content leaves open. A reader's library is imported when its format first turns up.
"""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.formats.decoding import decode
from pagebell_content.formats.html import read_html
from pagebell_content.formats.json import parse_json, read_json
from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_content.word_sets import names

_SNIFF_LENGTH = 4096
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1B), 0x1C, 0x1D])
_CONTROL = re.compile(f"[{_CONTROLS.decode()}]")
_FIRST_TAG = re.compile(
    r"(?:[\s\ufeff]++|<\?.*?>|<!--.*?-->|(?!))*+<(?:(!doctype)\s++)?([^\W\d][\w:.-]*+)(?=[\s/>\[]|\Z)",
    re.I | re.DOTALL,
)
_HTML_TAGS = names(
    """html head body title meta link script style div span p a b i em strong h1 h2 h3 h4 h5 h6 ul ol li dl
    table tr main article section header nav form img br pre font center iframe"""
)
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|div|span|a|p|b|i)(\s[^<>]*)?/>")
_UNINFORMATIVE = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")


class SniffedPage:
    """A page and what is known of its format. Each fact is worked out once, when it is first needed.

    With `wants_tree`, markup counts as markup even where it is served as plain text. With `as_source`, JSON
    and XML count as plain text, and Word and Excel files go by their hash.
    """

    def __init__(self, page: Page, wants_tree: bool = False, as_source: bool = False) -> None:
        self.page = page
        self.media_type = page.content_type.partition(";")[0].strip().lower()
        self.wants_tree = wants_tree
        self.as_source = as_source

    @cached_property
    def format(self) -> "Format":
        """Raises CheckError for JSON that is cut off or nested too deeply."""
        return next(each for each in FORMATS if each.recognises(self))

    @cached_property
    def text(self) -> str:
        return decode(self.page.body, self.page.content_type)

    @cached_property
    def json_values(self) -> list[Any]:
        """The one value of JSON or the values of JSON Lines. Any other text has none."""
        return [] if self.as_source else parse_json(self.text, declared="json" in self.media_type) or []

    @cached_property
    def markup_kind(self) -> Literal["html", "xml"] | None:
        return _markup_kind(self.text, self.media_type, self.wants_tree)

    @property
    def html(self) -> str:
        """The text for an HTML parser, which does not know the self-closing tags of XHTML."""
        return _SELF_CLOSED.sub(r"<\1\2></\1>", self.text) if "xml" in self.media_type else self.text


class Format(Struct, frozen=True):
    name: str
    recognises: Callable[[SniffedPage], bool]
    read: Callable[[SniffedPage, ReadRequest], SelectedContent]
    without_tree: str = ""
    """What an error message calls a page of this format, if selectors cannot pick from it."""
    is_slow: bool = False
    """Whether even a small page may be slow to read. Each page is tested, so `recognises` must be cheap."""


def sniff(page: Page, wants_tree: bool = False) -> Format:
    """Return the format that `extract` reads the page as. Raises CheckError."""
    return SniffedPage(page, wants_tree).format


def has_slow_format(page: Page) -> bool:
    sniffed = SniffedPage(page)
    return any(each.recognises(sniffed) for each in FORMATS if each.is_slow)


def read_content(page: Page, request: ReadRequest) -> SelectedContent:
    """Read what the request selects from a page of any format. Raises CheckError or InvalidInputError."""
    # Task documents say `body` for the whole of a page in any format.
    is_whole = all(each.is_whole_page for each in request.selectors)
    sniffed = SniffedPage(page, not is_whole, request.output == "source" and is_whole and not request.remove)
    found = sniffed.format
    if is_whole and found.name != "html":
        request = replace(request, selectors=())
    if found.without_tree and request.selectors:
        fix = "remove it, and narrow the text with keepLines or extract"
        raise request.selectors[0].misfit(found.without_tree, fix)
    return found.read(sniffed, request)


def _is_pdf(sniffed: SniffedPage) -> bool:
    body = sniffed.page.body
    return bool(_PDF.match(body)) or ("pdf" in sniffed.media_type and b"%PDF-" in body[:1024])


def _is_binary(sniffed: SniffedPage) -> bool:
    page, media_type = sniffed.page, sniffed.media_type
    head = page.body[:_SNIFF_LENGTH]
    if len(head.translate(None, _CONTROLS)) == len(head):
        return (
            media_type.startswith(("image/", "audio/", "video/", "font/")) and head.lstrip()[:1] not in b"<{"
        )
    text = decode(head, page.content_type)  # UTF-16 is full of zero bytes.
    controls = len(_CONTROL.findall(text))
    if _FIRST_TAG.match(text) and not media_type.startswith(("image/", "application/octet")):
        return False
    textual = media_type.startswith("text/") or "json" in media_type
    return controls > (1 + len(text) // 50 if textual else 0)


def _markup_kind(source: str, media_type: str, wanted: bool) -> Literal["html", "xml"] | None:
    first = _FIRST_TAG.match(source)
    name = first[2].lower() if first else ""
    says_html = media_type in ("text/html", "application/xhtml+xml")
    says_xml = media_type.endswith("xml") and not says_html
    if media_type.startswith("text/") and not (says_html or says_xml or wanted):
        return None  # Plain text keeps its angle brackets, unless a selector asks for a tree.
    if first is None:
        unlabelled = media_type in _UNINFORMATIVE and (wanted or "</" in source[:_SNIFF_LENGTH])
        if says_xml and source.lstrip().startswith("<"):
            return "xml"
        return "html" if says_html or (unlabelled and "<" in source) else None
    if name == "html":
        return "html"
    if says_xml or name in ("rss", "feed", "rdf:rdf", "urlset", "sitemapindex"):
        return "xml"
    if first[0].lstrip().startswith("<?xml") and not (says_html and name in _HTML_TAGS):
        return "xml"
    return "html" if says_html or name in _HTML_TAGS else "xml"


def _read_pdf(sniffed: SniffedPage, request: ReadRequest) -> SelectedContent:
    from pagebell_content.formats.pdf import pdf_text

    text = pdf_text(sniffed.page.body)
    return SelectedContent([text]) if text.strip() else _read_binary(sniffed, request)  # A scan has no text.


def _is_package_with(sniffed: SniffedPage, part: bytes) -> bool:
    return sniffed.page.body.startswith(b"PK\3\4") and part in sniffed.page.body


def _is_excel(sniffed: SniffedPage) -> bool:
    body = sniffed.page.body
    is_old = body.startswith(b"\xd0\xcf\x11\xe0") and "Workbook".encode("utf-16-le") in body
    return is_old or _is_package_with(sniffed, b"xl/work")


def _read_word(sniffed: SniffedPage, request: ReadRequest) -> SelectedContent:
    from pagebell_content.formats.word import word_text

    text = "" if sniffed.as_source else word_text(sniffed.page.body, request)
    return SelectedContent([text]) if text.strip() else _read_binary(sniffed, request)


def _read_excel(sniffed: SniffedPage, request: ReadRequest) -> SelectedContent:
    from pagebell_content.formats.excel import excel_text

    text = "" if sniffed.as_source else excel_text(sniffed.page.body)
    return SelectedContent([text]) if text.strip() else _read_binary(sniffed, request)


def _read_binary(sniffed: SniffedPage, _: ReadRequest) -> SelectedContent:
    body = sniffed.page.body
    return SelectedContent([f"Binary file of {len(body)} bytes, SHA-256 {sha256(body)}"])


def _read_blank(*_: object) -> SelectedContent:
    return SelectedContent([""], blank=True)


def _read_xml(sniffed: SniffedPage, request: ReadRequest) -> SelectedContent:
    from pagebell_content.formats.xml import read_xml

    return read_xml(sniffed.text, request)


def _read_text(sniffed: SniffedPage, _: ReadRequest) -> SelectedContent:
    text = sniffed.text.replace("\r", "\n")
    is_table = sniffed.media_type == "text/tab-separated-values"
    return SelectedContent([text.replace("\t", " | ") if is_table else text])  # Empty cells must not vanish.


FORMATS = (
    Format("pdf", _is_pdf, _read_pdf, without_tree="a PDF", is_slow=True),
    Format("word", partial(_is_package_with, part=b"word/document"), _read_word, "a Word file", is_slow=True),
    Format("excel", _is_excel, _read_excel, without_tree="an Excel file", is_slow=True),
    Format("binary", _is_binary, _read_binary, without_tree="a binary file"),
    Format("blank", lambda page: not page.text or page.text.isspace(), _read_blank),
    Format("json", lambda page: bool(page.json_values), lambda page, ask: read_json(page.json_values, ask)),
    Format("html", lambda page: page.markup_kind == "html", lambda page, ask: read_html(page.html, ask)),
    Format("xml", lambda page: page.markup_kind == "xml" and not page.as_source, _read_xml),
    Format("text", lambda _: True, _read_text, without_tree="plain text"),
)
"""A page has the first format that recognises it."""
