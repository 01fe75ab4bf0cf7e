"""Find the key and the fields of each item in a tree of HTML or XML."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from pagebell_content.errors import CheckError
from pagebell_content.items.line import ItemFields
from pagebell_content.options import BARE_NAME
from pagebell_content.selectors.matches import SelectorMatch
from pagebell_content.selectors.parsing import Selector, parse_selector

Node = TypeVar("Node")

ITEM_MARK = "data-pagebell-item"
"""The attribute that items carry while their keys are sought, so that one XPath serves all of them."""


def key_selectors(key: str) -> Iterator[Selector]:
    """Yield the selectors to try in turn. A bare name is an element, or else an attribute."""
    if BARE_NAME.fullmatch(key):
        name = key.removeprefix("@")
        if name == key:
            yield parse_selector(f"css:{name}")
        yield parse_selector(f"css:[{name}]::attr({name})")
    elif (selector := parse_selector(key)).language == "xpath":
        yield parse_selector(f"//*[@{ITEM_MARK}]/{'.' * selector.query.startswith('/')}{selector.query}")
    else:
        yield selector


def first_in_each(
    items: Sequence[SelectorMatch[Node]],
    picks: Sequence[SelectorMatch[Node]],
    parent: Callable[[Node], Node | None],
    identity: Callable[[Node], Hashable],
) -> dict[int, SelectorMatch[Node]]:
    """Return the first match inside each item, by the item's index. This is linear in deep trees."""
    owners: dict[Hashable, int | None] = {
        identity(item.node): n for n, item in enumerate(items) if item.node is not None
    }
    first: dict[int, SelectorMatch[Node]] = {}
    for pick in picks:
        node, trail = pick.node, []
        while node is not None and identity(node) not in owners:
            trail.append(node)
            node = parent(node)
        owner = None if node is None else owners[identity(node)]
        owners.update((identity(step), owner) for step in trail)
        if owner is not None:
            first.setdefault(owner, pick)
    return first


def fields_of(index: int, found: Mapping[str, Mapping[int, str]]) -> ItemFields:
    """Return one item's fields, given each field's values by the items' indexes."""
    return tuple((name, values[index]) for name, values in found.items() if index in values)


def no_key(key: str) -> CheckError:
    return CheckError("no_match", f"itemKey {key!r} matched in no item; correct it, or leave it out")
