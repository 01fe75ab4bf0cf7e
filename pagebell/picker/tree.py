"""The tree whose elements the picker counts. It is the one that `extract` reads."""

from msgspec.structs import replace

from pagebell_content.dom.tree import DomTree
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.query import ReadRequest
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.formats.trees import open_tree
from pagebell_content.page import Page
from pagebell_core.errors import CheckError


def outline_of(page: Page) -> DomTree:
    """Raises CheckError for a page that is too large."""
    if "xml" in page.content_type.partition(";")[0].lower():
        markup = SniffedPage(page).html
        page = replace(page, body=markup.encode(), content_type="text/html; charset=utf-8")
    return DomTree(page)


def pickable_title(page: Page) -> str | None:
    """None where there is nothing to point at: in other formats than HTML, or beyond the limits."""
    try:
        is_html = page.status < 300 and isinstance(
            open_tree(page, ReadRequest((), (), "text", False, page.url)), HtmlPage
        )
        return outline_of(page).title if is_html else None
    except CheckError:
        return None
