"""A page as a tree, for the kinds of watch that need more of it than its text."""

import re
from typing import Any

from msgspec import Struct

from pagebell_content.errors import CheckError, Retry
from pagebell_content.formats.challenge import is_challenge
from pagebell_content.formats.decoding import decode
from pagebell_content.formats.html import HtmlPage, values_in
from pagebell_content.formats.html_text import pieces
from pagebell_content.formats.json import parse_json
from pagebell_content.formats.query import ReadRequest
from pagebell_content.formats.readers import PDF, SELF_CLOSED, is_binary, markup_kind
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import Selector

__all__ = [
    "HtmlPage",
    "JsonPage",
    "XmlPage",
    "data_blocks",
    "no_items",
    "no_match",
    "open_tree",
    "require_text",
]

_WRAPPER = re.compile(r"[/*\s]*+<!(?:--|\[CDATA\[)[/*\s]*")


class JsonPage(Struct, frozen=True):
    values: list[Any]


class XmlPage(Struct, frozen=True):
    source: str


def open_tree(page: Page, query: ReadRequest) -> HtmlPage | JsonPage | XmlPage | None:
    """None for the formats without a tree: PDF, plain text and binaries."""
    media_type = page.content_type.partition(";")[0].strip().lower()
    if PDF.match(page.body) or is_binary(page, media_type):
        return None
    source = decode(page.body, page.content_type)
    if values := parse_json(source, declared="json" in media_type):
        return JsonPage(values)
    markup = markup_kind(source, media_type, wanted=True)
    if markup != "html":
        return XmlPage(source) if markup else None
    html = HtmlPage(SELF_CLOSED.sub(r"<\1\2></\1>", source) if "xml" in media_type else source, query)
    if is_challenge(html.tree):
        raise CheckError("challenge", "the site answered with a bot challenge", Retry.TRANSIENT)
    return html


def data_blocks(html: HtmlPage, media_type: str) -> list[Any]:
    blocks = (block.text().strip() for block in html.tree.css(f'script[type*="{media_type}" i]'))
    return [value for block in blocks for value in values_in(_unwrapped(block))]


def _unwrapped(block: str) -> str:
    """Without the comment or CDATA marks that old templates put around a script."""
    opening = _WRAPPER.match(block)
    if opening is None:
        return block
    return block[opening.end() :].rstrip("/* \r\n").removesuffix("]]>").rstrip("/*-> \r\n\t")


def require_text(html: HtmlPage) -> None:
    """A page that shows nothing yet proves no list empty."""
    if not any(piece.strip() for piece in pieces(html.root)):
        raise CheckError("blank", "the page has no text", Retry.TRANSIENT)


def no_match(selector: Selector) -> CheckError:
    return CheckError("no_match", f"the selector {selector.written!r} matched nothing")


def no_items(selector: Selector) -> CheckError:
    """Taken for an empty list, a typo or a redesign would keep the task quiet for good."""
    fix = "if the list may be empty, name the element around it in cssSelector"
    return CheckError("no_match", f"items {selector.written!r} matched nothing; {fix}")
