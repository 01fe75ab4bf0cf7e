"""Read the words of a price in HTML, leaving out what is struck out and keeping raised cents apart."""

import re

from selectolax.lexbor import LexborNode

from pagebell_content.formats.html_text import EDGES, UNSEEN, text_of
from pagebell_content.price.amounts import MAX_PRICE_TEXT, SEAM, SUPERSCRIPTS
from pagebell_content.word_sets import names

_OLD = names("old was rrp msrp uvp strike strikethrough struck crossed compare original previous")
_ABOUT_OTHERS = names("has with no show")
"""`has-old-price` is the class of a box around both prices."""
_CENTS = names("cents cent fraction decimal decimals")
_CLASS_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_RAISE = str.maketrans("0123456789", SUPERSCRIPTS)
_ANCESTORS = 4


def price_words(match: LexborNode, limit: int = MAX_PRICE_TEXT) -> str | None:
    """Return the words, up to just past `limit` characters, or None for (a part of) an old price."""
    if _is_old(match) or _is_in_old(match):
        return None
    if match.tag in ("meta", "input", "img"):
        return text_of(match)
    parts, length = [" "], 0
    stack: list[LexborNode | str] = [match]
    while stack and length <= limit:
        node = stack.pop()
        if text := node if isinstance(node, str) else _open(node, stack):
            parts.append(SEAM + text if parts[-1][-1].isdecimal() and text[0].isdecimal() else text)
            length += len(text)
    return "".join(parts)


def _open(node: LexborNode, stack: list[LexborNode | str]) -> str:
    """Return the text that starts this node, and put what follows on the stack."""
    if node.is_text_node:
        return re.sub(r"\s+", " ", node.text_content or "")
    if not node.is_element_node or node.tag in UNSEEN or "hidden" in node.attrs or _is_old(node):
        return " " * node.is_element_node
    if node.tag == "sup" or any(words & _CENTS for words in _classes(node)):
        digits = node.text(deep=False).strip()
        # One raised digit is a footnote, which the reader of amounts drops.
        if re.fullmatch(r"\d\d?" if node.tag == "sup" else r"\d\d", digits):
            return digits.translate(_RAISE)
    before, after = EDGES.get(node.tag or "", ("", ""))
    stack += [after, *reversed(list(node.iter(include_text=True)))]
    return before


def _is_in_old(node: LexborNode) -> bool:
    for _ in range(_ANCESTORS):
        if (parent := node.parent) is None or not parent.is_element_node:
            break
        node = parent
        if _is_struck(node) or any("price" in words and _says_old(words) for words in _classes(node)):
            return True
    return False


def _is_old(node: LexborNode) -> bool:
    return _is_struck(node) or any(map(_says_old, _classes(node)))


def _is_struck(node: LexborNode) -> bool:
    return (
        node.tag in ("del", "s", "strike")
        or "line-through" in (node.attrs.get("style") or "")
        or node.attrs.get("data-a-strike") == "true"
    )


def _says_old(words: set[str]) -> bool:
    return (bool(words & _OLD) or {"line", "through"} <= words) and not words & _ABOUT_OTHERS


def _classes(node: LexborNode) -> list[set[str]]:
    written = (node.attrs.get("class") or "")[:500].split()
    return [set(map(str.lower, _CLASS_WORD.findall(name))) for name in written]
