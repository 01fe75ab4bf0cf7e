"""The text of a list: one line an item, sorted, so that the order on the page is no change."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.filters import apply_filters
from pagebell_content.formats.query import ReadRequest
from pagebell_content.formats.trees import HtmlPage, XmlPage, data_blocks, open_tree
from pagebell_content.items.html import html_items
from pagebell_content.items.line import LINK, PART_SEPARATOR, ListItem
from pagebell_content.normalise import normalise
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.patterns import PatternMatcher
from pagebell_content.selectors.parsing import Selector, parse_selector

MAX_ITEMS = 100_000

_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id)=")
_UNSAFE_IN_LINK = str.maketrans({" ": "%20", "<": "%3C", ">": "%3E"})


def item_text(page: Page, query: ReadRequest, rules: ExtractOptions, selector: str) -> str:
    boxes = tuple(each for each in query.selectors if not each.is_whole_page)
    query = replace(query, selectors=boxes, output="text")
    items = _items(page, query, parse_selector(selector), rules.item_key)
    if len(items) > MAX_ITEMS:
        raise CheckError("too_large", f"the list has more than {MAX_ITEMS:,} items; narrow the selector")
    rewrite = _rewriter(rules)
    lines = "\n".join(sorted(filter(None, (_filtered(item, rules, rewrite).line for item in items))))
    whole_items = ExtractOptions(
        keep_lines=_cased(rules.keep_lines, rules),
        drop_lines=_cased(rules.drop_lines, rules),
        unique_lines=rules.unique_lines,
    )
    return apply_filters(lines, whole_items, normalise)


def _items(page: Page, query: ReadRequest, selector: Selector, key: str | None) -> list[ListItem]:
    tree = open_tree(page, query)
    if tree is None:
        raise selector.misfit("a page that is not HTML, XML or JSON", "remove items, and use sortLines")
    if isinstance(tree, XmlPage):
        from pagebell_content.items.xml import xml_items

        return xml_items(tree.source, query, selector, key)
    if isinstance(tree, HtmlPage) and selector.language != "json":
        return html_items(tree, query, selector, key)
    from pagebell_content.items.json import json_items

    values = data_blocks(tree, "json") if isinstance(tree, HtmlPage) else tree.values
    if not values:
        raise selector.misfit("HTML without JSON blocks", "use CSS or an XPath")
    return json_items(values, query, selector, key)


def _rewriter(rules: ExtractOptions) -> Callable[[str], str]:
    """`ignore` and `replace`, with one time limit for all of a list's items."""
    rewrites = [(pattern, "") for pattern in rules.ignore]
    rewrites += [(each.pattern, each.replacement) for each in rules.replace]
    matchers = [(PatternMatcher(pattern, rules.ignore_case), template) for pattern, template in rewrites]

    def rewrite(text: str) -> str:
        text = normalise(text)
        for matcher, template in matchers if text else ():
            text = normalise(matcher.replace(text, template))
        return text

    return rewrite


def _filtered(item: ListItem, rules: ExtractOptions, rewrite: Callable[[str], str]) -> ListItem:
    """Each part on its own, so that no pattern can break the line's form or join two items."""
    text = rewrite(item.text)
    if rules.extract:
        text = apply_filters(text, ExtractOptions(extract=_cased(rules.extract, rules)), normalise)
    if rules.ignore_case:
        text = normalise(text.casefold())
    link = rewrite(_untracked(item.link)).replace("\n", "").translate(_UNSAFE_IN_LINK)
    key = rewrite(_untracked(item.key)).replace("\n", " ")
    return ListItem(text.replace("\n", PART_SEPARATOR), link if LINK.fullmatch(link) else "", key)


def _cased(patterns: tuple[str, ...], rules: ExtractOptions) -> tuple[str, ...]:
    """`ignore_case` itself would also fold the links."""
    return tuple(f"(?i){pattern}" for pattern in patterns) if rules.ignore_case else patterns


def _untracked(link: str) -> str:
    """Campaign parameters change while the item stays the same."""
    if not _TRACKING.search(link):
        return link
    address, hash_, fragment = link.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(part for part in query.split("&") if not _TRACKING.match(part))
    return f"{path}{'?' * bool(kept)}{kept}{hash_}{fragment}"
