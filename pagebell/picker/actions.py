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

MAX_LEVELS = 8
_CELLS = ("td", "th")
ActionKind = Literal["click", "wider", "narrower", "alike"]
Role = Literal["watch", "exclude", "items"]
Picks = dict[Role, tuple[str, ...]]

_LABELLING = names("th td dt label legend caption b strong h1 h2 h3 h4 h5 h6")


class PickerAction(Struct, frozen=True):
    action: ActionKind
    role: Role
    element: int | None
    """The number of the element clicked last. The buttons work on the role's last selector."""


def pickable_title(page: Page) -> str | None:
    """Return the page's title, or None if the page has no elements to point at."""
    tree = html_tree(page)
    return tree.title if tree else None


def matched_numbers(page: Page, picks: Picks) -> dict[Role, list[int]]:
    """Return the numbers of the elements that each role's selectors match."""
    picker = _Picker(page)
    found = {role: picker.find(*selectors) for role, selectors in picks.items()}
    if scope := set(found.get("watch", ())):
        found["items"] = [each for each in found.get("items", ()) if scope.intersection(each.lineage())]
    numbers = {element: number for number, element in enumerate(picker.tree.elements)}
    return {role: [numbers[each] for each in elements] for role, elements in found.items()}


def apply_action(page: Page, picks: Picks, request: PickerAction) -> Picks:
    """Return the selectors after an action. Raises CheckError if it cannot be carried out."""
    picker, selectors = _Picker(page), picks[request.role]
    if request.element is not None and not 0 <= request.element < len(picker.tree.elements):
        raise CheckError("picker_action", "the page has no such element; load it again")
    clicked = None if request.element is None else picker.tree.elements[request.element]
    if request.action == "click" and clicked:
        selectors = picker.toggle(selectors, clicked, as_list=request.role == "items")
    else:
        selectors = picker.adjust(selectors, request.action, clicked)
    changed = picks | {request.role: selectors}
    if request.role == "items" and (items := picker.find(*selectors)):
        around = {each for item in items for each in item.lineage()[1:]}
        changed["watch"] = tuple(each for each in picks["watch"] if around.intersection(picker.find(each)))
    return changed


class _Picker:
    def __init__(self, page: Page) -> None:
        self.tree = DomTree(page)

    @cached_property
    def _locator(self) -> ElementLocator:
        tree = self.tree
        labels = {
            text_key(text)
            for text, owner in zip(tree.texts, tree.owners, strict=True)
            if _is_label(text, owner)
        }
        return ElementLocator(tree, tree, landmarks(tree, tree) & labels, None)

    def find(self, *selectors: str) -> list[Element]:
        parsed = (each for each in map(parse_selector, selectors) if each.language != "json")
        try:
            return self.tree.elements_of([pick for each in parsed for pick in self.tree.select(each)])
        except InvalidInputError as error:
            raise CheckError("bad_selector", str(error)) from None

    def toggle(self, selectors: Sequence[str], clicked: Element, as_list: bool) -> tuple[str, ...]:
        partial = [each for each in selectors if not parse_selector(each).is_whole_page]
        around = set(clicked.lineage())
        if (others := [each for each in partial if not around.intersection(self.find(each))]) != partial:
            return tuple(others)
        if as_list:
            return (self._write(similar_elements(clicked)),)
        return self._add_selector(partial, [clicked])

    def adjust(
        self, selectors: Sequence[str], action: ActionKind, clicked: Element | None
    ) -> tuple[str, ...]:
        if not (current := self.find(*selectors[-1:])):
            raise CheckError("picker_action", "click a part of the page first")
        clicked_path = clicked.lineage() if clicked else []
        model = next((each for each in current if each in clicked_path), current[0])
        if action == "alike":
            found = similar_elements(model, more_than=len(current))
            if len(found) <= len(current):
                raise CheckError("picker_action", "nothing else on the page is like this")
        elif action == "wider":
            found = list(dict.fromkeys(map(_wider, current)))
        else:
            inner = _narrower(model, clicked_path)
            inside = set(current)
            like = similar_elements(inner, more_than=len(current) - 1) if len(current) > 1 else [inner]
            found = [each for each in like if inside.intersection(each.lineage())]
        return self._add_selector(selectors[:-1], found)

    def _add_selector(self, selectors: Sequence[str], found: list[Element]) -> tuple[str, ...]:
        """Add a selector for the elements, and drop the selectors that it covers."""
        new = set(found)

        def is_covered(selector: str) -> bool:
            elements = self.find(selector)
            return bool(elements) and all(new.intersection(each.lineage()) for each in elements)

        return (*(each for each in selectors if not is_covered(each)), self._write(found))

    def _write(self, found: list[Element]) -> str:
        if found[0].tag in ("html", "body"):
            return "body"
        return write_selector(found, self._locator) or path_selector(found, self.tree)


def _is_label(text: str, owner: Element) -> bool:
    """Guess from the markup whether a text will stay, since there is only one version of the page."""
    return text.endswith(":") or any(each.tag in _LABELLING for each in owner.lineage()[:3])


def _wider(element: Element) -> Element:
    """Return the nearest ancestor that holds more text."""
    line = [each for each in element.lineage() if each.tag != "html"] or [element]
    return next((each for each in line if each.span != element.span), line[-1])


def _narrower(element: Element, clicked_path: list[Element]) -> Element:
    """Return the nearest descendant that holds less text: towards the last click, else the largest."""
    inner = element
    while inner.span == element.span:
        children = [each for each in inner.children if each in clicked_path or each.end > each.start]
        if not children:
            raise CheckError("picker_action", "this has no smaller part")
        inner = max(children, key=lambda each: (each in clicked_path, each.end - each.start))
    return inner


def similar_elements(element: Element, more_than: int = 1) -> list[Element]:
    """Find the elements that play the same part, such as the other titles of a list or cells of a column.

    They come from the nearest repeating ancestor that gives more than `more_than`. Without one, the result
    is just the element.
    """
    line = element.lineage()[:MAX_LEVELS]
    for level, row in enumerate(line):
        if row.parent is None or row.tag in _CELLS:  # Similar cells are in the next row, not beside it.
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
    """Compare tags and first classes. Later classes mostly say how an element differs from its siblings."""
    return one.tag == other.tag and _first_class(one) == _first_class(other)


def _first_class(element: Element) -> str | None:
    return next(filter(is_stable_name, element.attributes.get("class", "").split()), None)
