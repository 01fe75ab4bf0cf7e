"""Parse a page into a tree, for prices and lists, which need more of it than its text."""

import re
from typing import Any

from msgspec import Struct

from pagebell_content.errors import CheckError, Retry
from pagebell_content.formats.html import HtmlPage, values_in
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import Selector

_WRAPPER = re.compile(r"[/*\s]*+<!(?:--|\[CDATA\[)[/*\s]*")


class JsonPage(Struct, frozen=True):
    values: list[Any]


class XmlPage(Struct, frozen=True):
    source: str


def open_tree(page: Page, request: ReadRequest) -> HtmlPage | JsonPage | XmlPage | None:
    """Parse the page. Return None for a format without a tree, such as PDF or plain text."""
    sniffed = SniffedPage(page, wants_tree=True)
    match sniffed.format.name:
        case "json":
            return JsonPage(sniffed.json_values)
        case "xml":
            return XmlPage(sniffed.text)
        case "html" | "blank":
            return HtmlPage(sniffed.html, request)
    return None


def data_blocks(html: HtmlPage, media_type: str) -> list[Any]:
    blocks = (block.text().strip() for block in html.tree.css(f'script[type*="{media_type}" i]'))
    return [value for block in blocks for value in values_in(block) or values_in(_mended(block))]


def _mended(block: str) -> str:
    """Mend the slips of hand-written templates: trailing commas, and line breaks inside strings."""
    source = re.sub(r"[\n\r\t]", " ", _unwrapped(block)).rstrip("; ")
    return re.sub(r'("(?:[^"\\]|\\.|(?!))*+"?)|,(?= *+[]}])', lambda found: found[1] or "", source)


def _unwrapped(block: str) -> str:
    """Strip the comment or CDATA marks that old templates put around a script."""
    opening = _WRAPPER.match(block)
    if opening is None:
        return block
    return block[opening.end() :].rstrip("/* \r\n").removesuffix("]]>").rstrip("/*-> \r\n\t")


def require_text(html: HtmlPage) -> None:
    """Raise CheckError for a page that shows nothing yet, since that does not prove a list empty."""
    if not html.has_words():
        raise CheckError("blank", "the page has no text", Retry.TRANSIENT)


def no_items(selector: Selector) -> CheckError:
    """Return the error for a list without items. Read as an empty list, a typo would silence the task."""
    fix = "if the list may be empty, name the element around it in cssSelector"
    return CheckError("no_match", f"items {selector.written!r} matched nothing; {fix}")
