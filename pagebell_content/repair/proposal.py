"""Propose a replacement for each of a task's selectors that no longer matches."""

import re
from functools import cached_property

from msgspec.structs import replace

from pagebell_content.dom.locations import ElementLocator, landmarks, text_key
from pagebell_content.dom.selector_writing import write_selector
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.extract import extract
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.repair.json import json_replacement
from pagebell_content.repair.matching import find_list, find_one
from pagebell_content.selectors.parsing import Selector, parse_selector

MAX_PAGE_BYTES = 4 * 1024 * 1024


def propose(old_page: Page, new_page: Page, options: ExtractOptions) -> tuple[str, ...] | None:
    """Return the task's new selectors, if some broke and each of those has a replacement beyond doubt."""
    if any(len(page.body) > MAX_PAGE_BYTES or not 200 <= page.status < 300 for page in (old_page, new_page)):
        return None
    try:
        return _repaired(old_page, new_page, options)
    except (CheckError, InvalidInputError):
        return None


def _repaired(old_page: Page, new_page: Page, options: ExtractOptions) -> tuple[str, ...] | None:
    html = HtmlRepair(old_page, new_page)
    repaired = []
    for written in options.selectors:
        selector = parse_selector(written)
        if selector.is_whole_page or _matches(new_page, written, options):
            repaired.append(written)
            continue
        is_json = selector.language == "json"
        found = json_replacement(old_page, new_page, selector) if is_json else html.replacement(selector)
        if found is None or not _matches(new_page, found, options):
            return None
        repaired.append(found)
    return None if tuple(repaired) == options.selectors else tuple(repaired)


def _matches(page: Page, selector: str, options: ExtractOptions) -> bool:
    """Try a selector. Raises CheckError for a page that none would help with, such as a bot challenge."""
    try:
        extract(page, replace(options, selector=selector, more_selectors=(), allow_missing=False))
    except CheckError as error:
        if error.kind != "no_match":
            raise
        return False
    return True


_POSITIONAL = re.compile(r":(?:first|last|nth)-|\[\s*(?:\d+|last\(\))\s*\]")


class HtmlRepair:
    """Repairs the selectors of one task, and parses the pages once, when the first selector needs them."""

    def __init__(self, old_page: Page, new_page: Page) -> None:
        self._pages = old_page, new_page

    @cached_property
    def _trees(self) -> tuple[DomTree, DomTree]:
        return DomTree(self._pages[0]), DomTree(self._pages[1])

    def replacement(self, selector: Selector) -> str | None:
        """Return a selector for the same elements in the new page, or None. Raises CheckError."""
        before, after = self._trees
        matches = before.select(selector)
        targets = _outermost(before.elements_of(matches))
        attributes = {pick.attribute for pick in matches}
        if not targets or len(attributes) > 1 or not _has_same_subject(before, after, targets):
            return None
        [attribute] = attributes
        # CSS cannot say "only this element's own text", as `text()` does.
        if not attribute and matches[0].value is not None and any(each.children for each in targets):
            return None
        landmark_keys = landmarks(before, after)
        old = ElementLocator(before, after, landmark_keys, attribute)
        new = ElementLocator(after, before, landmark_keys, attribute)
        if len(targets) > 1:
            items = find_list(targets, old, new)
            return write_selector(items, new) if items else None
        found = find_one(targets[0], old, new)
        if found and _POSITIONAL.search(selector.query) and _rank(targets[0], old) != _rank(found, new):
            return None  # "The first of the list" does not mean the item that was first back then.
        return write_selector([found], new) if found else None


def _outermost(elements: list[Element]) -> list[Element]:
    chosen = set(elements)
    return [each for each in elements if chosen.isdisjoint(each.lineage()[1:])]


def _rank(element: Element, page: ElementLocator) -> int:
    """Count the elements before this one that have the same tags and classes around them."""

    def build(each: Element) -> list[tuple[str, str | None]]:
        return [(step.tag, step.attributes.get("class")) for step in each.lineage()]

    element = page.wrappers(element)[0]
    wanted = build(element)
    earlier = (each for each in page.candidates if each.start < element.start and each.depth == element.depth)
    return sum(build(each) == wanted for each in earlier)


def _has_same_subject(old: DomTree, new: DomTree, targets: list[Element]) -> bool:
    """Compare the headlines, since another product's page has the same labels in the same places."""
    watched = {index for target in targets for index in range(*target.span)}
    headings = [each for each in old.headings if each.start not in watched]
    titled = [text for each in headings if (text := text_key(old.text(each))) in text_key(old.title)]
    headlines = [text_key(old.text(each)) for each in headings if each.tag == "h1"]
    if titled and new.title:
        return all(text in text_key(new.title) for text in titled) and set(titled) <= _short_texts(new)
    if headlines:
        now = {text_key(new.text(each)) for each in new.headings if each.tag == "h1"}
        return headlines[0] in (now or _short_texts(new))
    return text_key(old.title) in text_key(new.title) or (
        bool(new.title) and text_key(new.title) in text_key(old.title)
    )


def _short_texts(tree: DomTree) -> set[str]:
    return {*map(text_key, tree.texts), *(text_key(tree.text(each)) for each in tree.headings)}
