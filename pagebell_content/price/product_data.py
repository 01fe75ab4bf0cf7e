"""Read the product data of a page into the shape of JSON-LD, whichever way it was written."""

from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborNode

from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.trees import data_blocks
from pagebell_content.limits import TimeBudget
from pagebell_content.price.html import price_words

Thing = dict[str, Any]

MAX_VALUE_LENGTH = 300

_WANTED = frozenset(
    ("name", "url", "sku", "price", "lowPrice", "highPrice", "minPrice", "maxPrice", "priceCurrency")
) | {"availability", "priceType", "itemCondition"}
_OPEN_GRAPH = {
    "price": ("product:sale_price:amount", "product:price:amount", "og:price:amount"),
    "priceCurrency": ("product:sale_price:currency", "product:price:currency", "og:price:currency"),
    "availability": ("product:availability", "og:availability"),
}


def declarations(html: HtmlPage) -> Iterator[list[Any]]:
    """Yield the page's JSON-LD, microdata and Open Graph data lazily, the most trusted first."""
    yield data_blocks(html, "ld+json")
    yield _microdata(html.root)
    yield _open_graph(html)


def meta_tags(html: HtmlPage) -> dict[str, str]:
    tags = reversed(html.tree.css("meta[content]"))
    return {
        (t.attrs.get("property") or t.attrs.get("name") or ""): t.attrs.get("content") or "" for t in tags
    }


def _open_graph(html: HtmlPage) -> list[Thing]:
    tags = meta_tags(html)
    offer = {
        field: next((tags[name] for name in names if tags.get(name)), None)
        for field, names in _OPEN_GRAPH.items()
    }
    return [{"name": tags.get("og:title"), "offers": offer}] if any(offer.values()) else []


def _microdata(root: LexborNode) -> list[Thing]:
    if root.css_first("[itemprop]") is None:
        return []
    budget = TimeBudget("microdata")
    loose: Thing = {"@type": "Offer"}  # Many shops mark a price and leave out its scope.
    things = []
    stack = [(root, loose)]
    while stack:
        node, owner = stack.pop()
        properties = (node.attrs.get("itemprop") or "").split()[:5]
        inner = owner
        if "itemscope" in node.attrs:
            inner = {"@type": (node.attrs.get("itemtype") or "").split()}
            if not properties or owner is loose:
                things.append(inner)
            for name in properties if owner is not loose else ():
                _add(owner, name, inner)
        else:
            for name in _WANTED.intersection(properties):
                budget.seconds_left()
                _add(owner, name, _value(node))
        stack += [(child, inner) for child in reversed(list(node.iter())) if child.is_element_node]
    return things if any("offers" in thing for thing in things) or "price" not in loose else [*things, loose]


def _add(owner: Thing, name: str, value: object) -> None:
    if value and not name.startswith("@"):
        owner.setdefault(name, []).append(value)


def _value(node: LexborNode) -> str:
    words = price_words(node, MAX_VALUE_LENGTH)
    if words is None:
        return ""
    whole = words if len(words) <= MAX_VALUE_LENGTH else ""
    return node.attrs.get("content") or node.attrs.get("href") or node.attrs.get("value") or whole
