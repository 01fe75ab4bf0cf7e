"""Read what HTML says of a product: the words of a price, and its product data in the shape of JSON-LD.

What is struck out is left out, and raised cents are kept apart.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from selectolax.lexbor import LexborNode

from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.html_styles import PageStyles
from pagebell_content.formats.html_text import EDGES, UNSEEN, VALUE_ATTRIBUTES, text_of
from pagebell_content.formats.trees import data_blocks
from pagebell_content.limits import TimeBudget
from pagebell_content.price.amounts import MAX_PRICE_TEXT, SEAM, SUPERSCRIPTS
from pagebell_content.word_sets import names

_OLD = names("old was rrp msrp uvp strike strikethrough struck crossed compare original previous")
_ABOUT_OTHERS = names("has with no show")
"""`has-old-price` is the class of a box around both prices."""
_NOT_A_ROLE = _ABOUT_OTHERS | names("cat category tag")
_CENTS = names("cents cent fraction decimal decimals")
_NAMING = ("class", "id", "itemprop", "data-testid", "data-test")
_CLASS_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_RAISE = str.maketrans("0123456789", SUPERSCRIPTS)
_ANCESTORS = 4


def price_words(
    match: LexborNode, limit: int = MAX_PRICE_TEXT, styles: PageStyles | None = None
) -> str | None:
    """Return the words, up to just past `limit` characters, or None for (a part of) an old price."""
    if is_old(match) or _is_in_old(match):
        return None
    if match.tag in VALUE_ATTRIBUTES:
        return text_of(match)
    parts, length = [" "], 0
    stack: list[LexborNode | str] = [match]
    while stack and length <= limit:
        node = stack.pop()
        if styles and not isinstance(node, str) and node.is_element_node and styles.voids(node):
            node = " "
        if text := node if isinstance(node, str) else _open(node, stack):
            parts.append(SEAM + text if parts[-1][-1].isdecimal() and text[0].isdecimal() else text)
            length += len(text)
    return "".join(parts)


def _open(node: LexborNode, stack: list[LexborNode | str]) -> str:
    """Return the text that starts this node, and put what follows on the stack."""
    if node.is_text_node:
        return re.sub(r"\s+", " ", node.text_content or "")
    if not node.is_element_node or node.tag in UNSEEN or "hidden" in node.attrs or is_old(node):
        return " " * node.is_element_node
    if cents := raised_cents(node, name_words(node)):
        return cents
    before, after = EDGES.get(node.tag or "", ("", ""))
    stack += [after, *reversed(list(node.iter(include_text=True)))]
    return before


def raised_cents(node: LexborNode, words: frozenset[str]) -> str:
    """Return the element's digits as superscripts if they are cents. `words` are its `name_words`."""
    digits = node.text(deep=False).strip() if node.tag == "sup" or words & _CENTS else ""
    # One raised digit is a footnote, which the reader of amounts drops.
    is_raised = digits and re.fullmatch(r"\d\d?" if node.tag == "sup" else r"\d\d", digits)
    return digits.translate(_RAISE) if is_raised else ""


def name_words(node: LexborNode) -> frozenset[str]:
    """Return the words of the names that the page's author gave to the element."""
    attributes = node.attributes
    written = " ".join(value[:500] for name in _NAMING if (value := attributes.get(name)))
    return frozenset().union(*(words for words in map(_words_of, written.split()) if not words & _NOT_A_ROLE))


def is_disabled(node: LexborNode) -> bool:
    classes = (node.attrs.get("class") or "").split()
    by_class = any(name.endswith("disabled") and ":" not in name for name in classes)
    return by_class or "disabled" in node.attrs or node.attrs.get("aria-disabled") == "true"


def _is_in_old(node: LexborNode) -> bool:
    for _ in range(_ANCESTORS):
        if (parent := node.parent) is None or not parent.is_element_node:
            break
        node = parent
        if _is_struck(node) or any("price" in words and _says_old(words) for words in _classes(node)):
            return True
    return False


def is_old(node: LexborNode) -> bool:
    return _is_struck(node) or any(map(_says_old, _classes(node)))


def _is_struck(node: LexborNode) -> bool:
    return (
        node.tag in ("del", "s", "strike")
        or "line-through" in (node.attrs.get("style") or "")
        or any("strike" in name and value == "true" for name, value in node.attributes.items())
    )


def _says_old(words: frozenset[str]) -> bool:
    return (bool(words & _OLD) or {"line", "through"} <= words) and not words & _ABOUT_OTHERS


def _classes(node: LexborNode) -> list[frozenset[str]]:
    return list(map(_words_of, (node.attrs.get("class") or "")[:500].split()))


@lru_cache(4096)
def _words_of(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _CLASS_WORD.findall(name)))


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
                if not name.startswith("@"):
                    owner.setdefault(name, []).append(inner)
        else:
            for name in _WANTED.intersection(properties):
                budget.seconds_left()
                if value := _value(node):
                    owner.setdefault(name, []).append(value)
        stack += [(child, inner) for child in reversed(list(node.iter())) if child.is_element_node]
    return things if any("offers" in thing for thing in things) or "price" not in loose else [*things, loose]


def _value(node: LexborNode) -> str:
    words = price_words(node, MAX_VALUE_LENGTH)
    if words is None:
        return ""
    whole = words if len(words) <= MAX_VALUE_LENGTH else ""
    return node.attrs.get("content") or node.attrs.get("href") or node.attrs.get("value") or whole
