"""Describe an element by the shape of its text, and by landmarks: texts that each of two pages has once."""

import re
from collections import Counter, defaultdict
from enum import IntEnum
from functools import cached_property

from msgspec import Struct
from rapidfuzz.fuzz import ratio

from pagebell_content.dom.naming import IDENTIFYING, name_words
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.formats.html_text import VALUE_ATTRIBUTES

_NUMBER = re.compile(r"[-+−]?\d(?:[\d.,'’]|\s(?=[\d.,]))*")
_WORD = re.compile(r"[^\W\d_]+")


class Similarity(IntEnum):
    NONE = 0
    KIND = 1
    """Both are words, of a similar length."""
    SHAPE = 2
    """Only the numbers differ, or a long text is lightly edited."""
    SAME = 3


def shape(text: str) -> str:
    """Reduce a text to its form: `$1,249.00` and `$ 99` have one shape, and so have `Price:` and `PRICE`."""
    return "".join(_NUMBER.sub("0", text).casefold().split()).rstrip(":")


def similarity(old: str, new: str) -> Similarity:
    if old.replace(" ", "") == new.replace(" ", ""):
        return Similarity.SAME
    if not old or not new:
        return Similarity.NONE
    if shape(old) == shape(new):
        return Similarity.SHAPE
    if _is_figure(old) or _is_figure(new):
        return Similarity.NONE
    if len(old) > 40 and ratio(old, new) > 75:
        return Similarity.SHAPE
    return Similarity.KIND if len(old) < 4 * len(new) and len(new) < 4 * len(old) else Similarity.NONE


def _is_figure(text: str) -> bool:
    """Return whether the text is a number with at most a unit."""
    return bool(_NUMBER.search(text)) and sum(map(len, _WORD.findall(text))) <= 4


MAX_LANDMARK_DISTANCE = 8


class AdjacentText(Struct, frozen=True):
    """The texts on one side of an element, before it or after it."""

    landmark: str | None
    shapes: tuple[str, ...]
    """The shapes of the texts up to the landmark and with it, nearest first."""
    is_label: bool
    """The nearest text is closer in the tree than that of the other side."""
    is_close: bool
    """The nearest text is at least as close as that of the other side."""
    is_new: bool
    """The other page has no text of the nearest text's shape."""
    is_lookalike: bool
    """The nearest text looks like the element itself, and has no label of its own."""


class ElementLocation(Struct, frozen=True):
    element: Element
    value: str
    caption: str
    """The element's own text, where an attribute is watched."""
    sides: tuple[AdjacentText, AdjacentText]
    column: str
    words: frozenset[str]
    identity: frozenset[tuple[str, str]]


def landmarks(old: DomTree, new: DomTree) -> frozenset[str]:
    before, after = (Counter(map(text_key, tree.texts)) for tree in (old, new))
    return frozenset(
        text
        for text, count in before.items()
        if count == 1 == after[text] and sum(map(str.isalpha, text)) > 1
    )


def text_key(text: str) -> str:
    return text.casefold().rstrip(": ")


class ElementLocator:
    """Locates the elements of one page that could be watched as text, or by the given attribute."""

    def __init__(
        self, tree: DomTree, other: DomTree, landmark_keys: frozenset[str], attribute: str | None
    ) -> None:
        self.tree = tree
        self.attribute = attribute
        self.keys = [text_key(text) for text in tree.texts]
        self.landmark_keys = {text: index for index, text in enumerate(self.keys) if text in landmark_keys}
        self._other_shapes = set(map(shape, other.texts))
        self._shapes = [shape(text) for text in tree.texts]
        self._known: dict[Element, ElementLocation] = {}

    def value(self, element: Element) -> str:
        name = self.attribute or VALUE_ATTRIBUTES.get(element.tag)
        return element.attributes.get(name, "")[:1000] if name else self.tree.text(element)

    def is_text(self, element: Element) -> bool:
        return not self.attribute and element.tag not in VALUE_ATTRIBUTES

    def wrappers(self, element: Element) -> list[Element]:
        """Return the nested elements that have the very same text, outermost first."""
        if not self.is_text(element) or element.start == element.end:
            return [element]
        while element.parent and element.parent.span == element.span:
            element = element.parent
        chain = [element]
        while inner := next((child for child in chain[-1].children if child.span == element.span), None):
            chain.append(inner)
        return chain

    @cached_property
    def candidates(self) -> list[Element]:
        """List the elements that have a value. Of several around one text, only the outermost counts."""
        return [
            element
            for element in self.tree.elements
            if self.value(element)
            and not (self.is_text(element) and element.parent and element.parent.span == element.span)
        ]

    @cached_property
    def by_value(self) -> dict[str, list[Element]]:
        found = defaultdict(list)
        for element in self.candidates:
            found[self.value(element).replace(" ", "")].append(element)
        return dict(found)

    def with_value(self, value: str) -> list[Element]:
        return self.by_value.get(value.replace(" ", ""), [])

    def near(self, location: ElementLocation) -> list[Element]:
        """Return the candidates that share a value, a landmark or an identity with a location."""
        before, after = (self.landmark_keys.get(side.landmark or "") for side in location.sides)
        close = [
            element
            for element in self.candidates
            if (before is not None and 0 < element.start - before <= MAX_LANDMARK_DISTANCE)
            or (after is not None and 0 <= after - element.end < MAX_LANDMARK_DISTANCE)
        ]
        named = [
            self.wrappers(element)[0]
            for name, value in location.identity
            for element in self.tree.elements
            if element.attributes.get(name) == value
        ]
        return list(dict.fromkeys([*close, *self.with_value(location.value), *named]))

    def landmarks_in(self, element: Element) -> set[str]:
        return self.landmark_keys.keys() & self.keys[element.start : element.end]

    def location(self, element: Element) -> ElementLocation:
        if element not in self._known:
            self._known[element] = self._describe(element)
        return self._known[element]

    def _describe(self, element: Element) -> ElementLocation:
        chain = self.wrappers(element)
        container = next((each for each in element.lineage() if each.span != element.span), element)
        has_before, has_after = container.start < element.start, container.end > element.end
        before = self._side(element, range(element.start - 1, -1, -1), has_before, has_after)
        after = self._side(element, range(element.end, len(self.keys)), has_after, has_before)
        return ElementLocation(
            element=chain[-1],
            value=self.value(element),
            caption="" if self.is_text(element) else self.tree.text(element),
            sides=(before, after),
            column=self._column(chain[-1]),
            words=frozenset().union(*(name_words(each.attributes) for each in chain)),
            identity=frozenset(
                (name, value)
                for each in chain
                for name in IDENTIFYING
                if (value := each.attributes.get(name))
            ),
        )

    def _side(self, element: Element, indexes: range, is_close: bool, other_is_close: bool) -> AdjacentText:
        shapes: list[str] = []
        landmark, is_new, is_lookalike = None, False, False
        for index in indexes[:MAX_LANDMARK_DISTANCE]:
            # A struck-out price comes and goes with a sale, and moves nothing.
            if self.tree.owners[index].struck and not element.struck:
                continue
            if not shapes:
                is_new = self._shapes[index] not in self._other_shapes
                is_lookalike = is_close and self._neighbour(index, element) == shape(self.value(element))
            shapes.append(self._shapes[index])
            if self.keys[index] in self.landmark_keys:
                landmark = self.keys[index]
                break
        return AdjacentText(
            landmark, tuple(shapes), is_close and not other_is_close, is_close, is_new, is_lookalike
        )

    def _neighbour(self, index: int, element: Element) -> str:
        """Return the shape of the largest element that holds this text but not the given element."""
        around = set(element.lineage())
        apart = [each for each in self.tree.owners[index].lineage() if each not in around]
        return shape(self.tree.text(apart[-1])) if apart else self._shapes[index]

    def _column(self, element: Element) -> str:
        line = element.lineage()
        cell, table = (next((each for each in line if each.tag == tag), None) for tag in ("td", "table"))
        if not (cell and cell.parent and table and table.start < cell.parent.start):
            return ""
        head = next((each for each in self.tree.owners[table.start].lineage() if each.tag == "tr"), None)
        if not head or len(head.children) != len(cell.parent.children):
            return ""
        title = head.children[cell.parent.children.index(cell)]
        return text_key(self.tree.text(title)) if title.tag == "th" else ""
