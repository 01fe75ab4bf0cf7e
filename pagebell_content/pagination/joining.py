"""Join the texts of a document's pages, so that it does not matter where each of them ends."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.html_text import text_of
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.page import Page
from pagebell_content.pagination import vocabulary
from pagebell_content.pagination.links import (
    CONTROLS,
    MAX_CONTROLS,
    address_of,
    ancestors,
    is_named,
    is_same_series,
    label_words,
    position_of,
)

MAX_PAGER_LENGTH = 300


def without_pager(page: Page, addresses: Collection[str]) -> Page:
    """Return an HTML page without its links to the other pages, which differ from each page to the next."""
    sniffed = SniffedPage(page)
    if sniffed.format.name != "html":
        return page
    html = HtmlPage(sniffed.html, ReadRequest((), (), "text", False, page.url))
    boxes = {}
    for node in html.tree.css(CONTROLS)[:MAX_CONTROLS]:
        address, label = address_of(node, html), label_words(text_of(node))
        if node.css_first("img") and not label:
            continue
        leads_on = address in addresses or (
            is_same_series(address, page.url) and not _is_item(address, label)
        )
        is_related = not {"next", "prev"}.isdisjoint((node.attrs.get("rel") or "").split())
        is_in_pager = any(is_named(each, vocabulary.PAGERS) for each in ancestors(node, 4))
        if (is_in_pager and not label.isdecimal() and _is_pager_label(label)) or (
            leads_on and (is_related or is_in_pager or _is_pager_label(label))
        ):
            box = _pager_around(node)
            boxes[box.mem_id] = box
    for box in boxes.values():
        box.decompose(recursive=False)
    body = (html.tree.html or "").encode(errors="replace")
    return replace(page, body=body, content_type="text/html; charset=utf-8") if boxes else page


def _is_item(address: str, label: str) -> bool:
    """Tell a link such as `/issues/12`, labelled 12, from one to a page such as `/issues?page=12`."""
    return label.replace(" ", "").isdecimal() and position_of(address) == (1, 0)


def _is_pager_label(label: str) -> bool:
    return len(label) <= MAX_PAGER_LENGTH and bool(vocabulary.PAGER_LABEL.fullmatch(label))


def _pager_around(link: LexborNode) -> LexborNode:
    box = link
    for each in list(ancestors(link, 5))[1:]:
        label = label_words(each.text(separator=" ")[: 10 * MAX_PAGER_LENGTH])
        if len(label) > MAX_PAGER_LENGTH or each.css_first("main, article, h1, img, td"):
            break
        has_prose = any(child.tag == "p" and not child.css_first("a") for child in each.iter())
        if is_named(each, vocabulary.PAGERS) or (_is_pager_label(label) and not has_prose):
            box = each
    return box


def join_pages(texts: Sequence[str]) -> str:
    """Join the texts. The lines that pages begin with are kept on the first, and their ending on the last."""
    pages = [text.split("\n") for text in texts if text]
    joined = []
    for index, lines in enumerate(pages):
        start = _shared_start(lines, pages[0]) if index else 0
        end = _shared_start(lines[start:][::-1], pages[-1][::-1]) if index < len(pages) - 1 else 0
        joined += lines[start : len(lines) - end]
    return "\n".join(joined)


def _shared_start(lines: list[str], other: list[str]) -> int:
    """Count the lines that both begin with. Last ones that recur, as "Apply" does, are part of an item."""
    pairs = zip(lines, other, strict=False)
    count = next((n for n, (one, two) in enumerate(pairs) if one != two), min(len(lines), len(other)))
    end = next(
        (n for n, pair in enumerate(zip(lines[::-1], other[::-1], strict=False)) if len({*pair}) > 1), 0
    )
    own = {*lines[count : len(lines) - end], *other[count : len(other) - end]}
    while count and lines[count - 1] in own:
        count -= 1
    return count
