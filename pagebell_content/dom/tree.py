"""An HTML page as a list of its visible texts, and the elements that span them."""

from functools import cached_property

from msgspec import Struct, field
from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagebell_content.dom.naming import is_struck
from pagebell_content.errors import CheckError
from pagebell_content.formats.html import parse_html
from pagebell_content.formats.html_contains import marking
from pagebell_content.formats.html_text import UNSEEN
from pagebell_content.formats.html_writer import HtmlTextWriter
from pagebell_content.formats.html_xpath import XPathTree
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
    struck: bool
    children: list["Element"] = field(default_factory=list)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_heading(self) -> bool:
        return self.tag in _HEADINGS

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
        self._visit(self._root, None, seen=True)
        self._by_node = {element.node.mem_id: element for element in self.elements}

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

    def _visit(self, node: LexborNode, parent: Element | None, seen: bool) -> Element:
        depth = parent.depth + 1 if parent else 0
        if depth > MAX_DEPTH or len(self.elements) >= MAX_ELEMENTS:
            raise CheckError("too_complex", "the page is too large to pick or repair a selector in")
        tag, start = node.tag or "", len(self.texts)
        attributes = {name: value or "" for name, value in node.attributes.items()}
        struck = is_struck(tag, attributes) or bool(parent and parent.struck)
        element = Element(node, tag, attributes, parent, depth, start, start, self._heading, struck)
        self.elements.append(element)
        is_hidden = "hidden" in attributes and (not self._writer or self._writer.is_hidden(node, attributes))
        seen = seen and tag not in UNSEEN and not is_hidden
        if seen and self._writer and (label := _tidy(self._writer.own_words(node, attributes))):
            self.labels.add(len(self.texts))
            self.texts.append(label)
            self.owners.append(element)
        for child in node.iter(include_text=True):
            if child.is_element_node:
                element.children.append(self._visit(child, element, seen))
            elif seen and child.is_text_node and (text := _tidy(child.text_content or "")):
                self.texts.append(text)
                self.owners.append(element)
        element.end = len(self.texts)
        if element.is_heading and element.end > start:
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
    return " ".join(plain(text).split())
