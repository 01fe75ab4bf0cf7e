"""Tell what a page hides or strikes out, from attributes, class names and its own `<style>` elements.

Only selectors made of tags, classes, ids and `:not` are applied, as on a wide screen. They are matched
here, since a page's own selectors could make the parser backtrack for minutes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from selectolax.lexbor import LexborNode

_MAX_RULES_A_NAME = 50
_MAX_STRUCK_NAMES = 100
_MAX_ANCESTORS = 40
_MAX_STEPS = 2_000_000
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_DECLARATION = re.compile(r"(?<![\w-])(display|visibility|text-decoration)(?:-line)?\s*:([^;]*)", re.I)
_APPLIES = re.compile(r"@(?:layer|supports|media(?!.*(?:max-|print|<)))", re.S)
_PLAIN_SELECTOR = re.compile(r"(?:[\w\s.#>-]|:not\(\.[\w-]+\)){1,200}")
_NEGATION = re.compile(r":not\(([^)]*)\)")
_NAME = re.compile(r"[.#]?[\w-]+")
_PLAIN_NAME = re.compile(r"[.#]?[a-zA-Z_][\w-]*", re.ASCII)
_HIDING_CLASS = re.compile(
    r"\.(?!visual|overflow|scroll|sr-|mobile|phone|tablet|small|medium|xs|sm|md|print|label|a11y)"
    r"(?:(?:[\w-]+--|[a-z]+-)?(?:hidden|hide)|(?:d|(?:\w+-)?display)-none)"
)
_is_hiding_class = lru_cache(4096)(_HIDING_CLASS.fullmatch)
_SHOWING_CLASS = re.compile(r"\.(?:d-)?(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")


class _Step(Struct, frozen=True):
    needed: frozenset[str]
    excluded: frozenset[str]

    @classmethod
    def parse(cls, written: str) -> "_Step":
        return cls(
            frozenset(_NAME.findall(_NEGATION.sub("", written))), frozenset(_NEGATION.findall(written))
        )

    def fits(self, names: frozenset[str]) -> bool:
        return self.needed <= names and self.excluded.isdisjoint(names)


_Rules = list[tuple[str, list[tuple[str, str]]]]
"""Selectors with their declarations."""


class _Rule(Struct, frozen=True):
    weight: tuple[int, ...]
    steps: list[_Step]
    """For the element, and then for its ancestors."""
    declarations: list[tuple[str, str]]


class PageStyles:
    def __init__(self, root: LexborNode, rules: _Rules | None = None) -> None:
        """Apply the given rules, or else all those of the page."""
        self._names: dict[int, frozenset[str]] = {}
        self._styles: dict[int, dict[str, str]] = {}
        self._steps = 0
        self.is_partial = root.css_first('link[rel="stylesheet" i]') is not None
        """Whether the page links to style sheets, which are not read."""
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        if rules is None and (rules := [rule for sheet in _sheets(root) for rule in _rules(sheet)]):
            used = {name for node in root.css("[class], [id]") for name in self._names_of(node)}
            rules = [
                (selector, declarations)
                for selector, declarations in rules
                if all(name in used for name in _NAME.findall(_NEGATION.sub("", selector)) if name[0] in ".#")
            ]
        for order, (selector, declarations) in enumerate(rules):
            steps = [_Step.parse(step) for step in selector.replace(">", " ").split()[::-1]]
            needed = steps[0].needed if steps else ()
            if needed and len(alike := self._rules[min(needed)]) < _MAX_RULES_A_NAME:
                alike.append(_Rule((selector.count("#"), selector.count("."), order), steps, declarations))

    def candidates(self, root: LexborNode) -> list[LexborNode]:
        """Return the elements that the first rules may apply to."""
        names = list(filter(_PLAIN_NAME.fullmatch, self._rules))[:_MAX_STRUCK_NAMES]
        return root.css(",".join(names)) if names else []

    def hides(self, node: LexborNode) -> bool:
        """Return whether the element itself is hidden, whatever its ancestors are."""
        style, names = self._style(node), self._names_of(node)
        if "hidden" in node.attrs or "hidden" in style.get("visibility", ""):
            return True
        is_hidden = "none" in style["display"] if "display" in style else any(map(_is_hiding_class, names))
        return is_hidden and not any(map(_SHOWING_CLASS.match, names))

    def strikes(self, node: LexborNode) -> bool:
        return "line-through" in self._style(node).get("text-decoration", "")

    def voids(self, node: LexborNode) -> bool:
        return self.hides(node) or self.strikes(node)

    def _style(self, node: LexborNode) -> dict[str, str]:
        if (style := self._styles.get(node.mem_id)) is None:
            style = self._styles[node.mem_id] = self._cascade(node)
        return style

    def _cascade(self, node: LexborNode) -> dict[str, str]:
        rules = [rule for name in self._names_of(node) for rule in self._rules.get(name, ())]
        inline = node.attrs.get("style")
        if not (rules or inline):
            return {}
        rules = sorted((rule for rule in rules if self._matches(rule, node)), key=lambda rule: rule.weight)
        found = [*(each for rule in rules for each in rule.declarations), *_DECLARATION.findall(inline or "")]
        return dict(sorted(found, key=lambda each: "!important" in each[1]))

    def _matches(self, rule: _Rule, node: LexborNode) -> bool:
        if self._steps > _MAX_STEPS or not rule.steps[0].fits(self._names_of(node)):
            return False
        matched = 1
        for _ in range(_MAX_ANCESTORS):
            if matched == len(rule.steps) or (parent := node.parent) is None or not parent.is_element_node:
                break
            node, self._steps = parent, self._steps + 1
            matched += rule.steps[matched].fits(self._names_of(node))
        return matched == len(rule.steps)

    def _names_of(self, node: LexborNode) -> frozenset[str]:
        if (names := self._names.get(node.mem_id)) is None:
            classes = (f".{name}" for name in (node.attrs.get("class") or "")[:500].split())
            names = self._names[node.mem_id] = frozenset((node.tag or "", f"#{node.id}", *classes))
        return names


def struck_by_style(root: LexborNode) -> set[int]:
    """Return the `mem_id` of each element that a rule of the page's own strikes out."""
    sheets = striking_sheets(root)
    rules = [rule for sheet in sheets for rule in _rules(sheet) if "line-through" in str(rule[1])]
    if not rules:
        return set()
    styles = PageStyles(root, rules)
    return {node.mem_id for node in styles.candidates(root) if styles.strikes(node)}


def striking_sheets(root: LexborNode) -> list[str]:
    return [sheet for sheet in _sheets(root) if "line-through" in sheet]


def _sheets(root: LexborNode) -> Iterator[str]:
    return (each.text() for each in root.css("style") if _APPLIES.match(f"@media {each.attrs.get('media')}"))


def _rules(sheet: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield each plain selector with those of its declarations that can hide or strike out."""
    applies = [True]
    for block in _COMMENT.sub("", sheet).split("}"):
        *heads, body = block.split("{")
        for head in heads:
            head = head.rpartition(";")[2].strip()
            applies.append(applies[-1] and (not head.startswith("@") or bool(_APPLIES.match(head))))
        if heads and applies[-1] and ("displ" in body or "visib" in body or "text-dec" in body):
            declarations = _DECLARATION.findall(body)[-10:]
            yield from ((each, declarations) for each in head.split(",") if _PLAIN_SELECTOR.fullmatch(each))
        if len(applies) > 1:
            applies.pop()
