"""Turn a click, or a button of the picker, into a change of the task's selectors."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

from msgspec import Struct

from pagebell.picker.similar import similar_elements
from pagebell.picker.traits import leans_on_position, trait_selectors
from pagebell_content.dom.anchoring import anchored_selector
from pagebell_content.dom.locations import ElementLocator, landmarks, text_key
from pagebell_content.dom.selector_writing import path_selector, write_selector
from pagebell_content.dom.tree import DomTree, Element, html_tree
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import parse_selector
from pagebell_content.word_sets import names
from pagebell_core.errors import CheckError, InvalidInputError

MAX_TRAIT_TRIES = 30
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
    picker = ElementPicker(page)
    found = {role: picker.find(*selectors) for role, selectors in picks.items()}
    if scope := set(found.get("watch", ())):
        found["items"] = [each for each in found.get("items", ()) if scope.intersection(each.lineage())]
    numbers = {element: number for number, element in enumerate(picker.tree.elements)}
    return {role: [numbers[each] for each in elements] for role, elements in found.items()}


def apply_action(page: Page, picks: Picks, request: PickerAction) -> Picks:
    """Return the selectors after an action. Raises CheckError if it cannot be carried out."""
    picker, selectors = ElementPicker(page), picks[request.role]
    clicked = None if request.element is None else picker.element(request.element)
    if request.action == "click" and clicked:
        selectors = picker.toggle(selectors, clicked, request.role)
    else:
        selectors = picker.adjust(selectors, request, clicked)
    changed = picks | {request.role: selectors}
    if request.role == "items" and (items := picker.find(*selectors)):
        around = {each for item in items for each in item.lineage()[1:]}
        changed["watch"] = tuple(each for each in picks["watch"] if around.intersection(picker.find(each)))
    return changed


class ElementPicker:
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

    def element(self, number: int) -> Element:
        if not 0 <= number < len(self.tree.elements):
            raise CheckError("picker_action", "the page has no such element; load it again")
        return self.tree.elements[number]

    def find(self, *selectors: str) -> list[Element]:
        parsed = (each for each in map(parse_selector, selectors) if each.language != "json")
        try:
            return self.tree.elements_of([pick for each in parsed for pick in self.tree.select(each)])
        except InvalidInputError as error:
            raise CheckError("bad_selector", str(error)) from None

    def toggle(self, selectors: Sequence[str], clicked: Element, role: Role) -> tuple[str, ...]:
        partial = [each for each in selectors if not parse_selector(each).is_whole_page]
        around = set(clicked.lineage())
        if (others := [each for each in partial if not around.intersection(self.find(each))]) != partial:
            return tuple(others)
        if role == "items":
            return (self.write(similar_elements(clicked), role),)
        return self._add_selector(partial, [clicked], role)

    def adjust(
        self, selectors: Sequence[str], request: PickerAction, clicked: Element | None
    ) -> tuple[str, ...]:
        if not (current := self.find(*selectors[-1:])):
            raise CheckError("picker_action", "click a part of the page first")
        clicked_path = clicked.lineage() if clicked else []
        model = next((each for each in current if each in clicked_path), current[0])
        if request.action == "alike":
            found = similar_elements(model, more_than=len(current))
            if len(found) <= len(current):
                raise CheckError("picker_action", "nothing else on the page is like this")
        elif request.action == "wider":
            found = list(dict.fromkeys(map(_wider, current)))
        else:
            inner = _narrower(model, clicked_path)
            inside = set(current)
            like = similar_elements(inner, more_than=len(current) - 1) if len(current) > 1 else [inner]
            found = [each for each in like if inside.intersection(each.lineage())]
        return self._add_selector(selectors[:-1], found, request.role)

    def _add_selector(self, selectors: Sequence[str], found: list[Element], role: Role) -> tuple[str, ...]:
        """Add a selector for the elements, and drop the selectors that it covers."""
        new = set(found)

        def is_covered(selector: str) -> bool:
            elements = self.find(selector)
            return bool(elements) and all(new.intersection(each.lineage()) for each in elements)

        return (*(each for each in selectors if not is_covered(each)), self.write(found, role))

    def write(self, found: list[Element], role: Role) -> str:
        """Write a selector by the elements' names, else by what sets their rows apart, else by position."""
        if found[0].tag in ("html", "body"):
            return "body"
        exact = write_selector(found, self._locator)
        written = exact or path_selector(found, self.tree)
        # Next to a label, an element is well placed to be watched. An exclusion would pass to a newcomer.
        is_loose = not exact or leans_on_position(exact) or (role == "exclude" and ":contains(" in exact)
        if role == "items" or not (is_loose or role == "exclude"):
            return written
        if by_trait := self._by_trait(found, role == "exclude", only_adverts=not is_loose):
            return by_trait
        is_lone = is_loose and role == "exclude" and not found[1:] and not similar_elements(found[0])[1:]
        return (anchored_selector(found[0], self.tree) if is_lone else None) or written

    def _by_trait(self, found: list[Element], to_exclude: bool, only_adverts: bool) -> str | None:
        """An exclusion by a mark also takes the other rows that have it, such as every advert."""
        tries = trait_selectors(found, self.tree, to_exclude)
        if only_adverts:
            tries = (each for each in tries if each.trait.is_advert and each.is_whole_row)
        for tried in islice(tries, MAX_TRAIT_TRIES):
            matches = set(self.find(tried.written))
            if matches == set(found):
                return tried.written
            is_level = all(each.depth == found[0].depth for each in matches)
            if not (to_exclude and is_level and matches > set(found)):
                continue
            if tried.trait.is_advert:
                return tried.written
            if tried.trait.is_mark and tried.is_whole_row:
                listed = set(similar_elements(found[0], len(found)))
                if matches < listed and len(matches) <= len(listed) / 2:
                    return tried.written
        return None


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
