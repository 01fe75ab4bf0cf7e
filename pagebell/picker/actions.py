"""Turn a click, or a button of the picker, into a change of the task's selectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from pagebell_content.dom.locations import ElementLocator, landmarks, text_key
from pagebell_content.dom.naming import is_stable_name
from pagebell_content.dom.selector_writing import path_selector, write_selector
from pagebell_content.dom.tree import DomTree, Element, html_tree
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import parse_selector
from pagebell_content.word_sets import names
from pagebell_core.errors import CheckError, InvalidInputError

ActionKind = Literal["click", "wider", "narrower", "alike"]
Role = Literal["watch", "exclude", "items"]
Picks = dict[Role, tuple[str, ...]]

_LABELLING = names("th td dt label legend caption b strong h1 h2 h3 h4 h5 h6")


class PickerAction(Struct, frozen=True):
    action: ActionKind
    role: Role
    element: int | None
    """The number of the one that was clicked last. The buttons work on the role's last selector."""


def pickable_title(page: Page) -> str | None:
    """Return the page's title, or None if the page has no elements to point at."""
    tree = html_tree(page)
    return tree.title if tree else None


def matches(page: Page, picks: Picks) -> dict[Role, list[int]]:
    """The numbers of the elements that each role's selectors find."""
    picker = _Picker(page)
    found = {role: picker.find(*selectors) for role, selectors in picks.items()}
    if scope := set(found.get("watch", ())):
        found["items"] = [each for each in found.get("items", ()) if scope.intersection(each.lineage())]
    numbers = {element: number for number, element in enumerate(picker.tree.elements)}
    return {role: [numbers[each] for each in elements] for role, elements in found.items()}


def after(page: Page, picks: Picks, gesture: PickerAction) -> Picks:
    """Raises CheckError where the gesture leads nowhere."""
    picker, selectors = _Picker(page), picks[gesture.role]
    if gesture.element is not None and not 0 <= gesture.element < len(picker.tree.elements):
        raise CheckError("gesture", "the page has no such element; load it again")
    clicked = None if gesture.element is None else picker.tree.elements[gesture.element]
    if gesture.action == "click" and clicked:
        selectors = picker.toggled(selectors, clicked, as_list=gesture.role == "items")
    else:
        selectors = picker.adjusted(selectors, gesture.action, clicked)
    changed = picks | {gesture.role: selectors}
    if gesture.role == "items" and (items := picker.find(*selectors)):
        around = {each for item in items for each in item.lineage()[1:]}
        changed["watch"] = tuple(each for each in picks["watch"] if around.intersection(picker.find(each)))
    return changed


class _Picker:
    def __init__(self, page: Page) -> None:
        self.tree = DomTree(page)

    @cached_property
    def _places(self) -> ElementLocator:
        tree = self.tree
        labels = {
            text_key(run) for run, owner in zip(tree.texts, tree.owners, strict=True) if _labels(run, owner)
        }
        return ElementLocator(tree, tree, landmarks(tree, tree) & labels, None)

    def find(self, *selectors: str) -> list[Element]:
        parsed = (each for each in map(parse_selector, selectors) if each.language != "json")
        try:
            return self.tree.elements_of([pick for each in parsed for pick in self.tree.select(each)])
        except InvalidInputError as error:
            raise CheckError("bad_selector", str(error)) from None

    def toggled(self, selectors: Sequence[str], clicked: Element, as_list: bool) -> tuple[str, ...]:
        partial = [each for each in selectors if not parse_selector(each).is_whole_page]
        around = set(clicked.lineage())
        if (others := [each for each in partial if not around.intersection(self.find(each))]) != partial:
            return tuple(others)
        if as_list:
            return (self._write(all_like(clicked)),)
        return self._joined(partial, [clicked])

    def adjusted(
        self, selectors: Sequence[str], action: ActionKind, clicked: Element | None
    ) -> tuple[str, ...]:
        if not (current := self.find(*selectors[-1:])):
            raise CheckError("gesture", "click a part of the page first")
        trail = clicked.lineage() if clicked else []
        model = next((each for each in current if each in trail), current[0])
        if action == "alike":
            found = all_like(model, more_than=len(current))
            if len(found) <= len(current):
                raise CheckError("gesture", "nothing else on the page is like this")
        elif action == "wider":
            found = list(dict.fromkeys(map(_wider, current)))
        else:
            inner = _narrower(model, trail)
            inside = set(current)
            like = all_like(inner, more_than=len(current) - 1) if len(current) > 1 else [inner]
            found = [each for each in like if inside.intersection(each.lineage())]
        return self._joined(selectors[:-1], found)

    def _joined(self, selectors: Sequence[str], found: list[Element]) -> tuple[str, ...]:
        """Without those selectors that the new one swallows."""
        new = set(found)

        def is_swallowed(selector: str) -> bool:
            elements = self.find(selector)
            return bool(elements) and all(new.intersection(each.lineage()) for each in elements)

        return (*(each for each in selectors if not is_swallowed(each)), self._write(found))

    def _write(self, found: list[Element]) -> str:
        if found[0].tag in ("html", "body"):
            return "body"
        return write_selector(found, self._places) or path_selector(found, self.tree)


def _labels(run: str, owner: Element) -> bool:
    """With only one version of the page, the markup has to tell which texts will stay."""
    return run.endswith(":") or any(each.tag in _LABELLING for each in owner.lineage()[:3])


def _wider(element: Element) -> Element:
    """The nearest ancestor that holds more text."""
    line = [each for each in element.lineage() if each.tag != "html"] or [element]
    return next((each for each in line if each.span != element.span), line[-1])


def _narrower(element: Element, trail: list[Element]) -> Element:
    """The nearest descendant that holds less text: towards the last click, else the largest."""
    inner = element
    while inner.span == element.span:
        children = [each for each in inner.children if each in trail or each.end > each.start]
        if not children:
            raise CheckError("gesture", "this has no smaller part")
        inner = max(children, key=lambda each: (each in trail, each.end - each.start))
    return inner


MAX_LEVELS = 8
_CELLS = ("td", "th")


def all_like(element: Element, more_than: int = 1) -> list[Element]:
    """From the nearest repeating ancestor that gives more than so many. Else just the element."""
    line = element.lineage()[:MAX_LEVELS]
    for level, row in enumerate(line):
        if row.parent is None or row.tag in _CELLS:  # A cell's like is in the next row, not beside it.
            continue
        found = [each for each in row.parent.children if _resembles(each, row)]
        for step in reversed(line[:level]):
            found = [child for each in found for child in _counterparts(step, each)]
        if len(found) > more_than:
            return found
    return [element]


def _counterparts(model: Element, parent: Element) -> list[Element]:
    if model.tag in _CELLS and model.parent:
        column = model.parent.children.index(model)
        return [cell for cell in parent.children[column : column + 1] if cell.tag == model.tag]
    return [child for child in parent.children if _resembles(child, model)]


def _resembles(one: Element, other: Element) -> bool:
    """The first class says what an element is; later ones mostly say how it differs."""
    return one.tag == other.tag and _first_class(one) == _first_class(other)


def _first_class(element: Element) -> str | None:
    return next(filter(is_stable_name, element.attributes.get("class", "").split()), None)
