"""Read the words of an HTML element, without the marks that `html_writer` adds to a watched text."""

from collections.abc import Callable, Container, Iterator

from selectolax.lexbor import LexborNode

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
NO_EDGES = ("", "")
VALUE_ATTRIBUTES = {"meta": "content", "img": "alt", "input": "value"}


EdgesOf = Callable[[LexborNode, str], tuple[str, str | None]]
"""Gives what stands before and after an element with this tag. The second is None if it is not entered."""


def text_of(match: LexborNode) -> str:
    if attribute := VALUE_ATTRIBUTES.get(match.tag or ""):
        return match.attrs.get(attribute) or ""
    return "".join(pieces(match))


def _plain_edges(node: LexborNode, tag: str) -> tuple[str, str | None]:
    attributes = node.attrs
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        return "", None
    return (button_label(node), None) if tag == "input" else EDGES.get(tag, NO_EDGES)


def pieces(
    match: LexborNode, edges_of: EdgesOf = _plain_edges, notable: Container[int] | None = None
) -> Iterator[str]:
    """Yield the text in pieces, with a line break around each block and a space around each cell.

    The element itself is read even if it is hidden. With `notable`, only the elements with these `mem_id`s
    are shown to `edges_of`.
    """
    # An explicit stack, because pages nest deeper than Python recurses.
    stack: list[tuple[LexborNode | None, str, bool]] = []
    node, preformatted = match.first_child, match.tag in _PREFORMATTED or _is_in_pre(match)
    after: str | None
    while True:
        while node is None:
            if not stack:
                return
            node, after, preformatted = stack.pop()
            yield after
        if node.is_text_node:
            text = node.text_content or ""
            yield text if preformatted else text.replace("\n", " ")
        elif (tag := node.tag) and tag not in UNSEEN:
            if notable is None or node.mem_id in notable:
                before, after = edges_of(node, tag)
            else:
                before, after = EDGES.get(tag, NO_EDGES)
            yield before
            if after is not None:
                stack.append((node.next, after, preformatted))
                node, preformatted = node.first_child, preformatted or tag in _PREFORMATTED
                continue
        node = node.next


def _is_in_pre(match: LexborNode) -> bool:
    """Look at the parent only, which finds `pre > code`. A longer search would be slow on deep pages."""
    return (parent := match.parent) is not None and parent.tag == "pre"


def button_label(node: LexborNode) -> str:
    is_button = (node.attrs.get("type") or "").lower() in ("submit", "button", "reset")
    return f" {node.attrs.get('value') or ''} " if is_button else ""
