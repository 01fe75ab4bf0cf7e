"""Find the element behind words that a user has selected, so that a picture can leave it out."""

import re

from msgspec import Struct

from pagebell_content.dom.anchoring import anchored_selector
from pagebell_content.dom.selector_writing import name_selectors
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.html_text import EDGES
from pagebell_content.formats.html_writer import HtmlTextWriter
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.page import Page
from pagebell_content.protected import protected_kind

MAX_LENGTH = 1000
MAX_PLACES = 3

_MARKS_AND_SPACES = re.compile(r"[\s|~]")


class MaskChoice(Struct, frozen=True):
    selector: str
    text: str
    """All the words of the element, which the mask hides."""
    is_protected: bool
    """They look like a price, a version or a stock level."""


def mask_choices(page: Page, before: str, selected: str, after: str) -> list[MaskChoice]:
    """Return the elements that show the selection, the likeliest first. Raises CheckError.

    `before` and `after` are the rest of its line. A block keeps its size when its words change, so it leads
    unless it would hide a price as well.
    """
    html = parse_html(SniffedPage(page).html)
    assert html.root is not None
    tree = DomTree(html, HtmlTextWriter(html.root, lambda: page.url, links=False))
    words, line = _squeezed(selected), _squeezed(before + selected + after)
    lines = _innermost(tree, tree.elements[0], line) if words else []
    holders = [each for around in lines for each in _innermost(tree, around, words)]
    choices = []
    for holder in holders[:MAX_PLACES]:
        if any(each.tag == "object" for each in holder.lineage()):
            continue  # A mask does not reach into a frame.
        block = next((each for each in holder.lineage() if each.tag in EDGES), holder)
        for element in dict.fromkeys([block, holder]):
            text = tree.text(element)
            if element.depth > 1 and len(text) < MAX_LENGTH and (selector := _selector(element, tree)):
                choices.append(MaskChoice(selector, text, bool(protected_kind(text))))
    return sorted(choices, key=lambda each: (each.is_protected, len(_squeezed(each.text)) > len(line)))


def _innermost(tree: DomTree, element: Element, words: str) -> list[Element]:
    if words not in _squeezed("".join(tree.texts[element.start : element.end])):
        return []
    return [each for child in element.children for each in _innermost(tree, child, words)] or [element]


def _selector(element: Element, tree: DomTree) -> str | None:
    names = (*name_selectors(element), *(f"{name} {element.tag}" for name in _names_around(element)))
    named = next((each for each in names if tree.matching(each) == [element]), None)
    return named or anchored_selector(element, tree)


def _names_around(element: Element) -> list[str]:
    """Name the parent, unless the element may be the first of a series."""
    return name_selectors(element.parent) if element.parent and element.tag not in EDGES else []


def _squeezed(text: str) -> str:
    return _MARKS_AND_SPACES.sub("", text).casefold()
