"""An HTML page as a list of its visible texts, and the elements that span them."""

from functools import cached_property
from typing import cast

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagebell_content.dom.naming import is_struck
from pagebell_content.errors import CheckError
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.html_contains import marking
from pagebell_content.formats.html_text import UNSEEN
from pagebell_content.formats.html_writer import HtmlTextWriter
from pagebell_content.formats.readers import SniffedPage, sniff
from pagebell_content.normalise import plain
from pagebell_content.page import Page
from pagebell_content.selectors.matches import SelectorMatch
from pagebell_content.selectors.parsing import Selector, parse_selector
from pagebell_content.word_sets import names

MAX_ELEMENTS = 50_000
MAX_DEPTH = 200
MAX_TEXTS_COMPARED = 60
MAX_CHARACTERS_COMPARED = 1000

_HEADINGS = names("h1 h2 h3 h4 h5 h6 caption legend")
_LABELLED_TAGS = names("img svg input td th progress meter")
"""Any other element has a label only through its role, its `aria-label` or its `title`."""


class Element(Struct, eq=False):
    node: LexborNode
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    depth: int
    start: int
    """The element's texts are `DomTree.texts[start:end]`."""
    end: int
    heading: str
    """The text of the last heading before the element."""
    children: list["Element"]

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_heading(self) -> bool:
        return self.tag in _HEADINGS

    @property
    def struck(self) -> bool:
        return any(is_struck(each.tag, each.attributes) for each in self.lineage())

    def lineage(self) -> list["Element"]:
        """Return the element itself, then its ancestors."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line


class DomTree:
    """The parsed page. Creating one raises CheckError for a page beyond the limits.

    With a `writer`, the texts include the labels and the closed tabs that it writes. Its elements keep their
    `children` only for as long as the tree is kept.
    """

    def __init__(self, page: Page | LexborHTMLParser, writer: HtmlTextWriter | None = None) -> None:
        self.elements: list[Element] = []
        self._writer = writer
        self._tree = parse_html(SniffedPage(page).html) if isinstance(page, Page) else page
        assert self._tree.root is not None
        self.texts: list[str] = []
        """The text nodes that a reader sees, in order."""
        self.owners: list[Element] = []
        """The element that directly holds each text."""
        self.labels: set[int] = set()
        """The indexes of the texts that are labels of images or icons."""
        self.headings: list[Element] = []
        self._heading = ""
        self._root = self._tree.root
        self._visit(self._root, self._root.tag or "", None, 0, seen=True)

    def __del__(self) -> None:
        """Break the cycles of parents and children, which would keep the parser's memory until a collection.

        The collector does not see that memory, so hundreds of small pages would pile up before it runs.
        """
        for element in self.elements:
            element.children.clear()

    @cached_property
    def title(self) -> str:
        node = self._tree.css_first("head > title")
        return _tidy(node.text())[:MAX_CHARACTERS_COMPARED] if node else ""

    def text(self, element: Element) -> str:
        """Return the element's text, or its beginning if it is long."""
        texts = self.texts[element.start : min(element.end, element.start + MAX_TEXTS_COMPARED)]
        return " ".join(text[:MAX_CHARACTERS_COMPARED] for text in texts)[:MAX_CHARACTERS_COMPARED]

    def select(self, selector: Selector) -> list[SelectorMatch[LexborNode]]:
        if selector.language == "xpath":
            from pagebell_content.formats.html_xpath import XPathTree

            return XPathTree(self._root).find(selector.query)
        with marking(self._root, selector.needles):
            nodes = {node.mem_id: node for node in self._tree.css(selector.marked)}.values()
        name = selector.attribute and selector.attribute.lower()
        return [SelectorMatch(node, None, name) for node in nodes if not name or name in node.attrs]

    def elements_of(self, matches: list[SelectorMatch[LexborNode]]) -> list[Element]:
        return list(
            dict.fromkeys(self._by_node[pick.node.mem_id] for pick in matches if pick.node is not None)
        )

    def matching(self, written: str) -> list[Element]:
        """Return the elements that a selector finds, given as a user writes it."""
        return self.elements_of(self.select(parse_selector(written)))

    @cached_property
    def _by_node(self) -> dict[int, Element]:
        return {element.node.mem_id: element for element in self.elements}

    def _visit(self, node: LexborNode, tag: str, parent: Element | None, depth: int, seen: bool) -> Element:
        if depth > MAX_DEPTH or len(self.elements) >= MAX_ELEMENTS:
            raise CheckError("too_complex", "the page is too large to pick or repair a selector in")
        texts, writer, attributes = self.texts, self._writer, cast("dict[str, str]", node.attributes)
        if None in attributes.values():
            attributes = {name: value or "" for name, value in attributes.items()}
        start = len(texts)
        element = Element(node, tag, attributes, parent, depth, start, start, self._heading, [])
        self.elements.append(element)
        if tag in UNSEEN or ("hidden" in attributes and (not writer or writer.is_hidden(node, attributes))):
            seen = False
        elif (
            seen
            and writer
            and (
                tag in _LABELLED_TAGS
                or "title" in attributes
                or "aria-label" in attributes
                or "role" in attributes
            )
            and (label := _tidy(writer.own_words(node, attributes)))
        ):
            self.labels.add(start)
            texts.append(label)
            self.owners.append(element)
        child = node.first_child
        while child is not None:
            if child.is_element_node:
                element.children.append(self._visit(child, child.tag or "", element, depth + 1, seen))
            elif seen and (text := child.text_content) and not text.isspace() and (text := _tidy(text)):
                texts.append(text)
                self.owners.append(element)
            child = child.next
        element.end = len(texts)
        if tag in _HEADINGS and element.end > start:
            self._heading = self.text(element)
            self.headings.append(element)
        return element


def html_tree(page: Page) -> DomTree | None:
    """Return the page's tree, or None if the page is not HTML or is beyond the limits."""
    try:
        is_html = sniff(page, wants_tree=True).name == "html"
        return DomTree(page) if is_html and page.status < 300 else None
    except CheckError:
        return None


def common_ancestor(elements: list[Element]) -> Element:
    shared = set(elements[0].lineage()).intersection(*(element.lineage() for element in elements[1:]))
    return max(shared, key=lambda element: element.depth)


def _tidy(text: str) -> str:
    if text.isascii() and (joined := " ".join(text.split())).isprintable():
        return joined
    return " ".join(plain(text).split())
