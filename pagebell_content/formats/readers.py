"""Tells a page's format by its content, and hands it to that format's reader.

The Content-Type only settles what the content leaves open. Readers are imported when their format turns up.
"""

import re
from typing import Literal

from msgspec.structs import replace

from pagebell_content.formats.decoding import decode, decode_noting_utf8
from pagebell_content.formats.html import read_html
from pagebell_content.formats.json import parse_json, read_json
from pagebell_content.formats.query import ReadRequest, SelectedContent
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_content.word_sets import names

_SNIFF_LENGTH = 4096
PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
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
SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|div|span|a|p|b|i)(\s[^<>]*)?/>")
_UNINFORMATIVE = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")


def read_content(page: Page, query: ReadRequest) -> SelectedContent:
    media_type = page.content_type.partition(";")[0].strip().lower()
    # Task documents say `body` for pages of any format.
    other = replace(query, selectors=()) if all(each.is_whole_page for each in query.selectors) else query
    if PDF.match(page.body) or ("pdf" in media_type and b"%PDF-" in page.body[:1024]):
        return _read_pdf(page.body, other)
    if is_binary(page, media_type):
        _refuse_selectors(other, "a binary file")
        return _by_hash(page.body)
    source, is_utf8 = decode_noting_utf8(page.body, page.content_type)
    if not source or source.isspace():
        return SelectedContent([""], blank=True)
    as_it_is = other.output == "source" and not other.selectors and not other.remove
    if not as_it_is and (values := parse_json(source, declared="json" in media_type)):
        return read_json(values, other)
    markup = markup_kind(source, media_type, wanted=bool(other.selectors))
    if markup == "html" and "xml" in media_type:
        return read_html(SELF_CLOSED.sub(r"<\1\2></\1>", source), query)
    if markup == "html":
        return read_html(source, query, page if is_utf8 else None)
    if markup == "xml" and not as_it_is:
        from pagebell_content.formats.xml import read_xml

        return read_xml(source, other)
    return _read_plain(source, media_type, other)


def is_binary(page: Page, media_type: str) -> bool:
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


def markup_kind(source: str, media_type: str, wanted: bool) -> Literal["html", "xml"] | None:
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


def _read_pdf(body: bytes, query: ReadRequest) -> SelectedContent:
    from pagebell_content.formats.pdf import pdf_text

    _refuse_selectors(query, "a PDF")
    text = pdf_text(body)
    return SelectedContent([text]) if text.strip() else _by_hash(body)  # A scan has pictures only.


def _read_plain(source: str, media_type: str, query: ReadRequest) -> SelectedContent:
    _refuse_selectors(query, "plain text")
    if media_type == "text/tab-separated-values":
        source = source.replace("\t", " | ")  # As spaces, empty cells would vanish.
    return SelectedContent([source.replace("\r", "\n")])


def _by_hash(body: bytes) -> SelectedContent:
    return SelectedContent([f"Binary file of {len(body)} bytes, SHA-256 {sha256(body)}"])


def _refuse_selectors(query: ReadRequest, page_format: str) -> None:
    if query.selectors:
        raise query.selectors[0].misfit(
            page_format, "remove it, and narrow the text with keepLines or extract"
        )
