"""Repair the selectors of a list: those of its box, its items, their key and their fields.

A replacement counts if it finds the items, or the values, that the last good page had.
"""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from pagebell_content.dom.selector_writing import name_selectors
from pagebell_content.dom.tree import DomTree
from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.items.line import ListItem
from pagebell_content.items.text import list_items, main_list_of
from pagebell_content.normalise import normalise
from pagebell_content.options import AUTOMATIC, BARE_NAME, ExtractOptions
from pagebell_content.page import Page
from pagebell_content.patterns import pattern_in
from pagebell_content.repair.json import json_replacement
from pagebell_content.repair.proposal import MAX_PAGE_BYTES, HtmlRepair, propose
from pagebell_content.selectors.json_path import run_json_path
from pagebell_content.selectors.parsing import parse_selector
from pagebell_content.summary.items import item_title

MAX_CANDIDATES = 40


def repair_list(old_page: Page, new_page: Page, options: ExtractOptions) -> ExtractOptions | None:
    """Return options that read the same list from the new page, or None if there are none beyond doubt."""
    if any(len(page.body) > MAX_PAGE_BYTES or not 200 <= page.status < 300 for page in (old_page, new_page)):
        return None
    try:
        return _ListRepair(old_page, new_page, options).repaired()
    except (CheckError, InvalidInputError):
        return None


class _ListRepair:
    def __init__(self, old_page: Page, new_page: Page, options: ExtractOptions) -> None:
        self._old_page = old_page
        self._new_page = new_page
        self._options = options
        self._old = list_items(old_page, options)
        self._by_name = {name: item for item in self._old for name in (item.link, item_title(item)) if name}

    def repaired(self) -> ExtractOptions | None:
        if (found := self._with_items()) is None:
            return None
        key, fields = self._options.item_key, []
        if key and not (key := self._part(found, key, None)):
            return None
        for name, written in self._options.item_fields:
            fields.append(
                (name, written if pattern_in(written) else self._part(found, written, name) or written)
            )
        found = replace(found, item_key=key, item_fields=tuple(fields))
        return None if found == self._options else found

    def _with_items(self) -> ExtractOptions | None:
        """Return the options with a box and items that match, and as yet without key and fields."""
        bare = replace(self._options, item_key=None, item_fields=())
        if self._read(bare):
            return bare
        boxes = propose(self._old_page, self._new_page, replace(bare, items=None, next_page=None))
        moved = replace(bare, selector=boxes[0], more_selectors=boxes[1:]) if boxes else bare
        unboxed = replace(bare, selector="body", more_selectors=()) if bare.selectors else bare
        for boxed in [moved] if moved == unboxed else [moved, unboxed]:
            for items in filter(None, self._item_selectors(boxed)):
                if self._has_the_same_items(tried := replace(boxed, items=items)):
                    return tried
        return None

    def _item_selectors(self, options: ExtractOptions) -> Iterator[str | None]:
        written = self._old_page.main_list if options.items == AUTOMATIC else options.items
        yield written
        with suppress(CheckError):
            found = main_list_of(self._new_page, options)
            yield found.selector if found else None
        selector = parse_selector(written or "body")
        if selector.language == "json":
            yield json_replacement(self._old_page, self._new_page, selector)
        else:
            yield HtmlRepair(self._old_page, self._new_page).replacement(selector)

    def _has_the_same_items(self, options: ExtractOptions) -> bool:
        """Half of the items must be known, and a box that repeats a few of them is not the list."""
        items, expected = self._read(options), len(self._old) / len(self._old_page.pages)
        return bool(items) and 2 * sum(self._before(each) is not None for each in items) >= max(
            len(items), expected
        )

    def _part(self, options: ExtractOptions, written: str, name: str | None) -> str | None:
        """Return what finds the key, or the field with this name: the selector itself or its replacement."""

        def value_of(item: ListItem | None) -> str | None:
            return item and (item.key if name is None else dict(item.fields).get(name))

        def values(selector: str) -> list[tuple[str, str | None]]:
            """Return each value that the selector finds, beside the value that its item had."""
            items = self._read(replace(options, item_fields=(("part", selector),)))
            return [(item.fields[0][1], value_of(self._before(item))) for item in items if item.fields]

        if values(written):
            return written
        wanted = set(filter(None, map(value_of, self._old)))
        for selector in list(dict.fromkeys(self._holders(options, wanted)))[:MAX_CANDIDATES]:
            pairs = [(now, was) for now, was in values(selector) if was]
            if 2 * sum(now == was for now, was in pairs) > len(pairs):
                return selector
        return None

    def _holders(self, options: ExtractOptions, wanted: set[str]) -> Iterator[str]:
        """Yield selectors for the parts of the new items that hold one of the values."""
        written = (self._new_page.main_list if options.items == AUTOMATIC else options.items) or "body"
        if (selector := parse_selector(written)).language == "json":
            for match in run_json_path(SniffedPage(self._new_page).json_values, selector.query):
                members = match.obj.items() if isinstance(match.obj, dict) else ()
                yield from (
                    name for name, value in members if str(value) in wanted and BARE_NAME.fullmatch(name)
                )
            return
        tree = DomTree(self._new_page)
        parts = tree.matching(written)
        for part in parts:
            parts += part.children
            yield from (f"@{name}" for name, value in part.attributes.items() if value in wanted)
            if part.parent and normalise(tree.text(part)) in wanted:
                yield from name_selectors(part)
                yield from (part.tag, f"{part.tag}:nth-child({part.parent.children.index(part) + 1})")

    def _before(self, item: ListItem) -> ListItem | None:
        return self._by_name.get(item.link) or self._by_name.get(item_title(item))

    def _read(self, options: ExtractOptions) -> list[ListItem]:
        try:
            return list_items(self._new_page, options)
        except (CheckError, InvalidInputError):
            return []
