"""Read the items of a list in HTML."""

import re
from operator import attrgetter

from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.html_text import text_of
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import no_items, require_text
from pagebell_content.items.keys import ITEM_MARK, fields_of, first_in_each, key_selectors, no_key
from pagebell_content.items.line import ItemFields, ListItem, title_first
from pagebell_content.selectors.matches import MatchedRegion, SelectorMatch
from pagebell_content.selectors.parsing import Selector

_Picks = list[SelectorMatch[LexborNode]]
_PARENT, _IDENTITY = attrgetter("parent"), attrgetter("mem_id")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_LINK = 'a[href]:not([href^="#"], [href=""], [href^="javascript:" i], [href^="mailto:" i])'
_NAMED_TITLE = '[class*="title" i], [class*="name" i], [itemprop="name"]'
_CALL_TO_ACTION = re.compile(
    r"(?i)(?:(?:read|learn|see|view|show|shop|buy|apply)(?: (?:more|now|details))?"
    r"|more|details|weiterlesen|mehr)\W*"
)
"""A link with such a text names no item."""


def html_items(
    html: HtmlPage, request: ReadRequest, selector: Selector, key: str | None, fields: ItemFields
) -> list[ListItem]:
    picks = html.find(selector)
    if not picks:
        require_text(html)
        if not request.selectors:
            raise no_items(selector)
    if boxes := _boxes(html, request):
        picks = [pick for pick in picks if pick.node in boxes]
    picks = MatchedRegion(picks, _PARENT, _IDENTITY).distinct(picks)
    keys = {n: _words(pick) or html.text(pick) for n, pick in _first_in_each(html, picks, key).items()}
    if key and picks and not keys:
        raise no_key(key)
    key_of = {id(pick): keys.get(n, "") for n, pick in enumerate(picks)}
    [kept] = html.remove(request.remove, [picks])
    values = {
        name: {n: html.text(pick) for n, pick in _first_in_each(html, kept, written).items()}
        for name, written in fields
    }
    return [
        _item(html, pick, key_of[id(pick)])._replace(fields=fields_of(n, values))
        for n, pick in enumerate(kept)
    ]


def _boxes(html: HtmlPage, request: ReadRequest) -> MatchedRegion[LexborNode] | None:
    boxes: _Picks = []
    for selector in request.selectors:
        if not (found := html.find(selector)):
            raise selector.no_match()
        boxes += found
    return MatchedRegion(boxes, _PARENT, _IDENTITY) if boxes else None


def _first_in_each(
    html: HtmlPage, items: _Picks, written: str | None
) -> dict[int, SelectorMatch[LexborNode]]:
    for selector in key_selectors(written) if written and items else ():
        if selector.language == "json":
            raise selector.misfit("the items of HTML", "use CSS, an XPath or an attribute's name")
        picks = _by_xpath(html, items, selector) if selector.language == "xpath" else html.find(selector)
        if first := first_in_each(items, picks, _PARENT, _IDENTITY):
            return first
    return {}


def _words(pick: SelectorMatch[LexborNode]) -> str:
    """Return a key without marks, so that an item that is struck out or gains a badge stays the same item."""
    return text_of(pick.node).strip() if pick.node is not None and pick.value is None else ""


def _by_xpath(html: HtmlPage, items: _Picks, selector: Selector) -> _Picks:
    from pagebell_content.formats.html_xpath import XPathTree

    for item in items:
        if item.node is not None:
            item.node.attrs[ITEM_MARK] = "1"
    return XPathTree(html.root).find(selector.query)


def _item(html: HtmlPage, pick: SelectorMatch[LexborNode], key: str) -> ListItem:
    text = html.text(pick)
    if pick.node is None or pick.value is not None:
        return ListItem("", text, key) if pick.attribute in ("href", "src") else ListItem(text, "", key)
    heading = pick.node.css_first(_HEADINGS)
    anchor = _anchor(pick.node, heading)
    link = (
        html.source(replace(pick, value=anchor.attrs.get("href") or "", attribute="href")) if anchor else ""
    )
    title = min(pick.node.css(_HEADINGS), key=attrgetter("tag")) if heading else anchor
    if anchor and not heading and _CALL_TO_ACTION.fullmatch(text_of(anchor).strip()):
        title = pick.node.css_first(_NAMED_TITLE)
    is_titled = title is not None and text_of(title).strip()
    return ListItem(title_first(text, html.text(SelectorMatch(title))) if is_titled else text, link, key)


def _anchor(item: LexborNode, heading: LexborNode | None) -> LexborNode | None:
    """Return the heading's link, or else the longest. The others are tags, authors and buttons."""
    if heading and (anchor := heading.css_first(_LINK)):
        return anchor
    if anchors := item.css(_LINK):
        return max(anchors[:20], key=lambda anchor: len(anchor.text().strip()))
    parent = item.parent
    return parent if parent and parent.tag == "a" and parent.attrs.get("href") else None
