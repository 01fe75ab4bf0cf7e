"""Matches in a tree of HTML or XML, and how overlapping ones are counted."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar
from urllib.parse import urljoin

from msgspec import Struct

from pagebell_content.selectors.links import stable_link

Node = TypeVar("Node")

_ADDRESSES = frozenset(("href", "src", "action", "poster", "cite", "data-src", "data-href", "xlink:href"))


class SelectorMatch(Struct, Generic[Node]):
    """A matched element, a value of one such as an attribute, or the result of an XPath function."""

    node: Node | None
    value: str | None = None
    attribute: str | None = None

    def value_text(self, base: str) -> str:
        value = self.value or ""
        return link_text(base, value) if self.attribute in _ADDRESSES else value


class MatchedRegion(Generic[Node]):
    """The matched elements and all within them. Look-ups are cached, so deep trees stay linear."""

    def __init__(
        self,
        picks: Iterable[SelectorMatch[Node]],
        parent: Callable[[Node], Node | None],
        key: Callable[[Node], Hashable],
    ) -> None:
        self._parent = parent
        self._key = key
        self._roots = {key(p.node): p.node for p in picks if p.node is not None and p.value is None}
        self._known = dict.fromkeys(self._roots, True)

    def __contains__(self, node: Node | None) -> bool:
        trail = []
        inside = False
        while node is not None and self._roots:
            if (key := self._key(node)) in self._known:
                inside = self._known[key]
                break
            trail.append(key)
            node = self._parent(node)
        for key in trail:
            self._known[key] = inside
        return inside

    def outermost(self) -> list[Node]:
        return [node for node in self._roots.values() if self._parent(node) not in self]

    def distinct(self, picks: Iterable[SelectorMatch[Node]]) -> list[SelectorMatch[Node]]:
        """Return the matches without the elements that lie inside another match."""
        return [p for p in picks if p.node is None or p.value is not None or self._parent(p.node) not in self]


def link_text(base: str, address: str) -> str:
    """Return the address as it stands in a watched text."""
    return stable_link(resolve(base, address))


def resolve(base: str, address: str) -> str:
    try:
        return urljoin(base, address.strip())
    except ValueError:
        return address
