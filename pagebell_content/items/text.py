"""Write the text of a list: one line an item, sorted, so that a new order on the page is no change."""

import re

from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.filters import Filter, Step, filter_steps
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import XmlPage, data_blocks, open_tree
from pagebell_content.items.html import html_items
from pagebell_content.items.line import LINK, PART_SEPARATOR, ListItem
from pagebell_content.normalise import normalise
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.selectors.links import stable_link, without_parameters
from pagebell_content.selectors.parsing import Selector, parse_selector

MAX_ITEMS = 100_000

_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id)=.*")
_UNSAFE_IN_LINK = str.maketrans({" ": "%20", "<": "%3C", ">": "%3E"})


def item_text(page: Page, request: ReadRequest, options: ExtractOptions, selector: str) -> str:
    boxes = tuple(each for each in request.selectors if not each.is_whole_page)
    request = replace(request, selectors=boxes, output="text")
    items = _items(page, request, parse_selector(selector), options.item_key)
    if len(items) > MAX_ITEMS:
        raise CheckError("too_large", f"the list has more than {MAX_ITEMS:,} items; narrow the selector")
    items = [ListItem(normalise(each.text), *map(_untracked, (each.link, each.key))) for each in items]
    for each, step in filter_steps(options):
        items = _filtered(items, each, step)
    return "\n".join(sorted(filter(None, map(_line, items))))


def _items(page: Page, request: ReadRequest, selector: Selector, key: str | None) -> list[ListItem]:
    tree = open_tree(page, request)
    if tree is None:
        raise selector.misfit("a page that is not HTML, XML or JSON", "remove items, and use sortLines")
    if isinstance(tree, XmlPage):
        from pagebell_content.items.xml import xml_items

        return xml_items(tree.source, request, selector, key)
    if isinstance(tree, HtmlPage) and selector.language != "json":
        return html_items(tree, request, selector, key)
    from pagebell_content.items.json import json_items

    values = data_blocks(tree, "json") if isinstance(tree, HtmlPage) else tree.values
    if not values:
        raise selector.misfit("HTML without JSON blocks", "use CSS or an XPath")
    return json_items(values, request, selector, key)


def _filtered(items: list[ListItem], applied: Filter, step: Step) -> list[ListItem]:
    """Run one step of a filter. Parts are rewritten one by one, so that no pattern can join two items."""
    if applied.scope == "lines":
        lines = list(map(_line, items))
        by_line = dict(zip(lines, items, strict=True))
        return [by_line[line] for line in step("\n".join(lines)).split("\n") if line]

    def rewrite(text: str) -> str:
        return text and normalise(step(text))

    if applied.scope == "text":
        return [item._replace(text=rewrite(item.text)) for item in items]
    return [ListItem(*map(rewrite, item)) for item in items]


def _line(item: ListItem) -> str:
    link = item.link.replace("\n", "").translate(_UNSAFE_IN_LINK)
    text, key = item.text.replace("\n", PART_SEPARATOR), item.key.replace("\n", " ")
    return ListItem(text, link if LINK.fullmatch(link) else "", key).line


def _untracked(link: str) -> str:
    """Drop campaign parameters and session ids, which change while the item stays the same."""
    return without_parameters(stable_link(normalise(link)), _TRACKING)
