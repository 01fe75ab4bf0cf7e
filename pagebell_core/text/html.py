"""The text of HTML, as a reader sees it."""

from collections.abc import Sequence
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from pagebell_core.errors import InvalidInputError

MAX_SELECTOR_LENGTH = 2000

_UNSEEN = frozenset(
    [
        "head",
        "script",
        "style",
        "template",
        "noscript",
        "iframe",
        "noembed",
        "noframes",
        "-comment",
        "-doctype",
    ]
)
_BLOCKS = frozenset(
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "br",
        "caption",
        "center",
        "dd",
        "details",
        "dialog",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hgroup",
        "hr",
        "legend",
        "li",
        "main",
        "menu",
        "nav",
        "ol",
        "optgroup",
        "option",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "tbody",
        "tfoot",
        "thead",
        "title",
        "tr",
        "ul",
    ]
)
_CELLS = frozenset(("td", "th"))


@lru_cache(maxsize=1024)
def require_selector(selector: str) -> str:
    if len(selector) > MAX_SELECTOR_LENGTH:
        raise InvalidInputError(f"the selector is longer than {MAX_SELECTOR_LENGTH} characters; shorten it")
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise InvalidInputError(
            f"{selector!r} is not a CSS selector; write it like '#price' or 'main .item > a'"
        ) from None
    return selector.strip()


def select(markup: str, selector: str | None, remove: Sequence[str]) -> list[LexborNode]:
    """The matches in document order, without what `remove` matches. A match inside another counts once."""
    tree = LexborHTMLParser(markup, scripting=True)
    # Everything is matched before anything is removed, so `:nth-child` means what it does in a browser.
    matches = _outermost(tree.css(selector or "body"))
    unwanted = _outermost([node for rule in remove for node in tree.css(rule)])
    gone = {node.mem_id for node in unwanted}
    kept = [node for node in matches if node.mem_id not in gone and not _inside(node, gone)]
    for node in unwanted:
        if node.tag != "html":
            node.decompose()
    return kept


def text_of(match: LexborNode) -> str:
    """One line a block. Inline tags add no space, and cells are kept apart."""
    parts: list[str] = []
    # An explicit stack, because pages nest deeper than Python recurses.
    stack: list[str | tuple[LexborNode, bool]] = _children(match, match.tag == "pre")
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            parts.append(item)
            continue
        node, preformatted = item
        tag = node.tag
        if tag == "-text":
            text = node.text_content or ""
            parts.append(text if preformatted else text.replace("\n", " "))
        elif tag not in _UNSEEN:
            edge = "\n" if tag in _BLOCKS else " " if tag in _CELLS else ""
            parts.append(edge)
            stack.append(edge)
            stack.extend(_children(node, preformatted or tag == "pre"))
    return "".join(parts)


def _children(node: LexborNode, preformatted: bool) -> list[str | tuple[LexborNode, bool]]:
    return [(child, preformatted) for child in reversed(list(node.iter(include_text=True)))]


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    unique = {node.mem_id: node for node in nodes}
    ids = set(unique)
    return [node for node in unique.values() if not _inside(node, ids)]


def _inside(node: LexborNode, ancestors: set[int]) -> bool:
    parent = node.parent if ancestors else None
    while parent is not None and parent.mem_id not in ancestors:
        parent = parent.parent
    return parent is not None
