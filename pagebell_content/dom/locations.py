"""Where an element stands, told by landmarks: the texts that each of the two pages has exactly once."""

from collections import Counter, defaultdict
from functools import cached_property

from msgspec import Struct

from pagebell_content.dom.naming import IDENTIFYING, name_words
from pagebell_content.dom.similarity import shape
from pagebell_content.dom.tree import DomTree, Element

MAX_TRAIL = 8
_VALUE_ATTRIBUTES = {"meta": "content", "img": "alt", "input": "value"}


class AdjacentText(Struct, frozen=True):
    """What lies before an element, or after it."""

    landmark: str | None
    trail: tuple[str, ...]
    """The shapes of the texts up to the landmark and with it, nearest first."""
    is_label: bool
    """The nearest text is closer in the tree than that of the other side."""
    is_close: bool
    """It is at least as close."""
    is_new: bool
    """The other page has nothing of its shape."""
    is_twin: bool
    """It looks like the element itself, and has no label of its own."""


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
        run for run, count in before.items() if count == 1 == after[run] and sum(map(str.isalpha, run)) > 1
    )


def text_key(run: str) -> str:
    return run.casefold().rstrip(": ")


class ElementLocator:
    """The elements of one page that could be watched as text, or by the given attribute."""

    def __init__(self, tree: DomTree, other: DomTree, marks: frozenset[str], attribute: str | None) -> None:
        self.tree = tree
        self.attribute = attribute
        self.keys = [text_key(run) for run in tree.texts]
        self.marks = {run: index for index, run in enumerate(self.keys) if run in marks}
        self._other_shapes = set(map(shape, other.texts))
        self._shapes = [shape(run) for run in tree.texts]
        self._known: dict[Element, ElementLocation] = {}

    def value(self, element: Element) -> str:
        name = self.attribute or _VALUE_ATTRIBUTES.get(element.tag)
        return element.attributes.get(name, "")[:1000] if name else self.tree.text(element)

    def is_text(self, element: Element) -> bool:
        return not self.attribute and element.tag not in _VALUE_ATTRIBUTES

    def wrappers(self, element: Element) -> list[Element]:
        """The elements that give the very same text, outermost first."""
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
        """Of wrappers around one text, only the outermost."""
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

    def near(self, place: ElementLocation) -> list[Element]:
        """The candidates that share the value, a landmark or an identity with a place of the other page."""
        before, after = (self.marks.get(side.landmark or "") for side in place.sides)
        close = [
            element
            for element in self.candidates
            if (before is not None and 0 < element.start - before <= MAX_TRAIL)
            or (after is not None and 0 <= after - element.end < MAX_TRAIL)
        ]
        named = [
            self.wrappers(element)[0]
            for name, value in place.identity
            for element in self.tree.elements
            if element.attributes.get(name) == value
        ]
        return list(dict.fromkeys([*close, *self.with_value(place.value), *named]))

    def marks_in(self, element: Element) -> set[str]:
        return self.marks.keys() & self.keys[element.start : element.end]

    def place(self, element: Element) -> ElementLocation:
        if element not in self._known:
            self._known[element] = self._describe(element)
        return self._known[element]

    def _describe(self, element: Element) -> ElementLocation:
        chain = self.wrappers(element)
        holder = next((each for each in element.lineage() if each.span != element.span), element)
        has_before, has_after = holder.start < element.start, holder.end > element.end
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
        trail: list[str] = []
        landmark, is_new, is_twin = None, False, False
        for index in indexes[:MAX_TRAIL]:
            # A struck-out price comes and goes with a sale, and moves nothing.
            if self.tree.owners[index].struck and not element.struck:
                continue
            if not trail:
                is_new = self._shapes[index] not in self._other_shapes
                is_twin = is_close and self._neighbour(index, element) == shape(self.value(element))
            trail.append(self._shapes[index])
            if self.keys[index] in self.marks:
                landmark = self.keys[index]
                break
        return AdjacentText(
            landmark, tuple(trail), is_close and not other_is_close, is_close, is_new, is_twin
        )

    def _neighbour(self, index: int, element: Element) -> str:
        """The shape of the largest thing that holds this run, but not the element."""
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
