"""Write the text of an HTML element as a reader sees it."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from pagebell_content.selectors.matches import resolve
from pagebell_content.word_sets import names

# With the fallbacks that browsers do not show, and the parts of SVG and MathML that are not drawn.
UNSEEN = names(
    """head title script style template noscript iframe noembed noframes datalist rp audio video canvas
    desc metadata defs symbol annotation annotation-xml -comment -doctype"""
)
_PREFORMATTED = names("pre textarea listing plaintext xmp")
_BLOCKS = _PREFORMATTED | names(
    """address article aside blockquote br caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup option p search
    section summary table tbody tfoot thead tr ul"""
)
_BOXES = names("td th button select text foreignObject")
EDGES = dict.fromkeys(_BLOCKS, ("\n", "\n")) | dict.fromkeys(_BOXES, (" ", " ")) | {"rt": ("(", ")")}
_NO_EDGES = ("", "")
VALUE_ATTRIBUTES = {"meta": "content", "img": "alt", "input": "value"}


def text_of(match: LexborNode, link_base: str | None = None) -> str:
    """Return the element's text. With `link_base`, each link is followed by its address."""
    if attribute := VALUE_ATTRIBUTES.get(match.tag or ""):
        return match.attrs.get(attribute) or ""
    return "".join(pieces(match, link_base)) + _address(match, link_base)


def pieces(match: LexborNode, link_base: str | None = None) -> Iterator[str]:
    """Yield the text in pieces, with a line break around each block and a space around each cell.

    The element itself is read even if it is hidden.
    """
    # An explicit stack, because pages nest deeper than Python recurses.
    stack = [(match.iter(include_text=True), "", match.tag in _PREFORMATTED or _is_in_pre(match))]
    while stack:
        children, closing, preformatted = stack[-1]
        for node in children:
            tag = node.tag
            if tag == "-text":
                text = node.text_content or ""
                yield text if preformatted else text.replace("\n", " ")
            elif tag == "input":
                yield _button_label(node)
            elif tag not in UNSEEN and node.is_element_node and not _is_hidden(node):
                before, after = EDGES.get(tag or "", _NO_EDGES)
                if link_base is not None:
                    after = _address(node, link_base) + after
                yield before
                stack.append((node.iter(include_text=True), after, preformatted or tag in _PREFORMATTED))
                break
        else:
            stack.pop()
            yield closing


def _is_in_pre(match: LexborNode) -> bool:
    """Look at the parent only, which finds `pre > code`. A longer search would be slow on deep pages."""
    return (parent := match.parent) is not None and parent.tag == "pre"


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attrs
    return "hidden" in attributes and attributes["hidden"] != "until-found"


def _button_label(node: LexborNode) -> str:
    is_button = (node.attrs.get("type") or "").lower() in ("submit", "button", "reset")
    return f" {node.attrs.get('value') or ''} " if is_button and not _is_hidden(node) else ""


def _address(node: LexborNode, base: str | None) -> str:
    address = node.attrs.get("href") if base is not None and node.tag == "a" else None
    return f" <{resolve(base or '', address)}> " if address else ""
