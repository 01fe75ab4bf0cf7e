"""Find what the editor can propose for a page: what it is, and the link to its next page."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.preview.pool import borrow_engines
from pagebell_content.discovery.links import read_links
from pagebell_content.discovery.scope import SiteScope
from pagebell_content.dom.tree import html_tree
from pagebell_content.extract import extract
from pagebell_content.formats.readers import sniff
from pagebell_content.items.main_list import FoundList
from pagebell_content.items.text import main_list_of
from pagebell_content.options import AUTOMATIC, PriceOptions
from pagebell_content.page import Page
from pagebell_content.pagination.links import find_next
from pagebell_content.price.quote import parse_quote
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition

MIN_ITEMS = 3
MIN_SHARE = 0.4
"""A page that is watched as text is proposed as a list if that holds this share of its content."""
MIN_SITE_PAGES = 5
MIN_PROSE = 1500
"""A page is a document if it has so many characters in long lines."""
LONG_LINE = 150
MAX_ENTRY_LENGTH = 800


class WatchProposals(Struct, frozen=True):
    main_list: FoundList | None = None
    next_page: bool = False
    price: str = ""
    """The price, if the page offers one product."""
    is_document: bool = False
    pages_below: int = 0
    """How many pages at or below its address the page links to, if they are enough for a site."""


async def proposals_for(context: Context, page: Page, definition: Definition) -> WatchProposals:
    with suppress(CheckError):
        async with borrow_engines(context) as engines:
            return await engines.extraction_pool.call(_find, page.pages[0], definition)
    return WatchProposals()


def _find(page: Page, definition: Definition) -> WatchProposals:
    if definition.price or definition.visual:
        return WatchProposals()
    is_open = definition.kind == "text" and not (definition.selectors or definition.words)
    found = main_list_of(page, definition) if is_open or definition.items == AUTOMATIC else None
    next_page = not definition.next_page and find_next(page, AUTOMATIC) is not None
    if not is_open:
        return WatchProposals(found, next_page)
    if price := _price(page, definition):
        return WatchProposals(price=price)
    if found and (found.count < MIN_ITEMS or found.share < MIN_SHARE):
        found = None
    below = len(set(read_links(page, SiteScope(url=page.url)).links) - {page.url})
    is_document = not (found and _leads_on(found, page)) and _is_document(page, definition)
    found = None if is_document else found
    return WatchProposals(found, next_page, "", is_document, below if below >= MIN_SITE_PAGES else 0)


def _price(page: Page, definition: Definition) -> str:
    """Return the page's price, if it also says whether the product can be bought."""
    with suppress(CheckError):
        quote = parse_quote(extract(page, replace(definition, price=PriceOptions())).text)
        return quote.price if quote and quote.amounts and quote.stock else ""
    return ""


def _leads_on(found: FoundList, page: Page) -> bool:
    """Tell entries, which are short and mostly have links, from the paragraphs and sections of a text."""
    if (tree := html_tree(page)) is None:
        return True
    rows = tree.matching(found.selector)
    entries = [
        row
        for row in rows
        if row.tag != "p" and len(tree.text(row)) < MAX_ENTRY_LENGTH
        if row.tag == "tr" or row.node.css_first("a[href]:not([href^='#'])") is not None
    ]
    return len(entries) > len(rows) * 2 / 3


def _is_document(page: Page, definition: Definition) -> bool:
    if (name := sniff(page).name) not in ("html", "text"):
        return name in ("pdf", "word")
    lines = extract(page, definition).text.split("\n")
    return sum(len(line) for line in lines if len(line) >= LONG_LINE) >= MIN_PROSE
