"""Find the main list of a page, and write a selector that will still find it when its items have changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import sqrt
from typing import Any

from msgspec import Struct

from pagebell_content.dom.naming import is_stable_name
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.focus.regions import find_furniture
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import JsonPage, XmlPage, open_tree
from pagebell_content.page import Page
from pagebell_content.selectors.json_path import member_step, run_json_path
from pagebell_content.word_sets import names

MAX_ITEM_LENGTH = 300
"""An item gains nothing from more text, or the few sections of a page would outweigh its many items."""
SAMPLES = 12
MAX_PARTS = 150
MIN_LIKENESS = 0.3
MIN_SHARE = 0.15
"""Short items without links that hold less of the content are options or facts, and no main list."""
OUTER_SHARE = 0.7
"""A group that holds the best one is the list if it has this share of its score."""
FURNITURE_WEIGHT = 0.1
SHORT_ITEM = 30
"""A real list may be taken for a menu or a sidebar, but its items are longer than this."""

_NEVER_ITEMS = names(
    "html body head td th option optgroup select button label br thead tbody tfoot svg g text"
)
_NEVER_AROUND = ("header", "footer", "consent banner", "dialog")
_PROSE = names("p span b i em strong font code pre h1 h2 h3 h4 h5 h6 dt dd")
_NAME = re.compile(r"[A-Za-z_][\w-]*")
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")


class FoundList(Struct, frozen=True):
    selector: str
    count: int
    share: float = 1
    """How much of the content of an HTML page is in the list."""

    @property
    def is_minor(self) -> bool:
        """Whether the list is so little of its page that it is more likely teasers than the subject."""
        return self.share < MIN_SHARE


def find_main_list(page: Page, request: ReadRequest) -> FoundList | None:
    """Return the main list inside what the request selects, or None if there is none. Raises CheckError."""
    tree = open_tree(page, request)
    if isinstance(tree, HtmlPage):
        return _ListFinder(DomTree(tree.tree), request).best()
    if isinstance(tree, JsonPage):
        paths = [each.query for each in request.selectors if each.language == "json"]
        boxes = [match.obj for path in paths for match in run_json_path(tree.values, path)] or tree.values
        return max(_arrays(boxes[0], "$"), key=lambda each: each[0], default=(0, None))[1]
    return _in_xml(tree) if tree else None


def _arrays(value: Any, path: str, depth: int = 0) -> Iterator[tuple[int, FoundList]]:
    """Yield the arrays that are in no other, each with its number of values."""
    if isinstance(value, list):
        size = sum(len(each) if isinstance(each, dict) else 1 for each in value)
        yield size, FoundList(f"{path}[*]", len(value))
    for name, member in value.items() if isinstance(value, dict) and depth < 10 else ():
        yield from _arrays(member, path + member_step(name), depth + 1)


def _in_xml(tree: XmlPage) -> FoundList | None:
    from pagebell_content.formats import xml

    root = xml.parse_xml(tree.source)
    if xml.local_name(root) in xml.FEEDS:
        return FoundList("item, entry", sum(1 for _ in root.iter("{*}item", "{*}entry")))
    sizes: Counter[tuple[str, int]] = Counter()
    for parent in root.iter("*"):
        counts = Counter(map(xml.local_name, parent.iterchildren("*")))
        for child in parent.iterchildren("*"):
            if (count := counts[name := xml.local_name(child)]) > 1:
                sizes[name, count] += 1 + len(child)
    return next(
        (FoundList(f"//*[local-name()='{n}']", count) for (n, count), _ in sizes.most_common(1)), None
    )


class _ListFinder:
    """Groups the elements that stand in the same place of the page's structure, and scores each group."""

    def __init__(self, tree: DomTree, request: ReadRequest) -> None:
        self._tree = tree
        self._boxes = {each for box in request.selectors for each in tree.elements_of(tree.select(box))}
        erased = (rule for rule in request.remove if rule.language != "json" and not rule.attribute)
        self._removed = {each for rule in erased for each in tree.elements_of(tree.select(rule))}
        self._regions = {} if request.selectors else find_furniture(tree)
        self._has_boxes = bool(request.selectors)

    def best(self) -> FoundList | None:
        scored = [(self._score(items, weight), items) for items, weight in self._groups()]
        score, items = max(scored, key=lambda each: each[0], default=(0, []))
        if not score:
            return None
        around = {each for item in items for each in item.lineage()[1:]}
        for outer_score, outer in scored:
            holds_them = 2 * len(around.intersection(outer)) > len(outer) and outer[0].depth < items[0].depth
            if holds_them and len(outer) <= len(items) and outer_score >= OUTER_SHARE * score:
                items = outer
        selector = self._selector(items)
        furniture = [each for each, region in self._regions.items() if region != "content"]
        content = self._length(self._tree.elements[:1]) - self._length(furniture)
        share = self._length(items) / max(content, 1)
        has_links = any(item.node.css_first("a[href]") for item in items)
        if share < MIN_SHARE and self._length(items) < SHORT_ITEM * len(items) and not has_links:
            return None
        return FoundList(selector, len(self._matching(selector)), share)

    def _length(self, elements: list[Element]) -> int:
        return sum(len(text) for each in elements for text in self._tree.texts[each.start : each.end])

    def _groups(self) -> Iterator[tuple[list[Element], float]]:
        """Yield each group with its weight. The rows of a grid and the sections of a list make one group."""
        places: dict[object, int] = {}
        groups: defaultdict[object, list[Element]] = defaultdict(list)
        weights: dict[object, float] = {}
        stack = [(self._tree.elements[0], 0, 1.0, not self._has_boxes)]
        while stack:
            parent, place, weight, inside = stack.pop()
            inside = inside or parent in self._boxes
            children = [
                each for each in parent.children if each.start < each.end and each not in self._removed
            ]
            common = _common_classes(children)
            for child in reversed(children):
                region = self._regions.get(child)
                if region in _NEVER_AROUND or (region and child.tag == "nav"):
                    continue
                own_weight = weight if region is None else 1.0 if region == "content" else FURNITURE_WEIGHT
                name = common.get(child) or _kind_of(child)
                own = places.setdefault((place, child.tag, name), len(places) + 1)
                stack.append((child, own, own_weight, inside))
                if inside and child.tag not in _NEVER_ITEMS and not _is_table_head(child):
                    # The items of one list may differ in their classes, such as `odd` and `featured`.
                    for key in {(own, weight), (place, child.tag, weight)}:
                        groups[key].append(child)
                        weights[key] = max(weights.get(key, 0), own_weight)
        for group, items in groups.items():
            if len(items) > 1:
                yield sorted(items, key=lambda each: each.start), weights[group]

    def _score(self, items: list[Element], weight: float) -> float:
        sampled = items[:: len(items) // SAMPLES + 1]
        parts = [_parts(item) for item in sampled]
        neighbours = list(pairwise(items))[:: len(items) // SAMPLES + 1]
        likeness = sum(_likeness(*pair) for pair in neighbours) / len(neighbours)
        texts = [self._tree.text(item) for item in sampled]
        is_menu = weight < 1 and sum(map(len, texts)) < SHORT_ITEM * len(texts)
        if is_menu or likeness < MIN_LIKENESS or 2 * len(set(texts)) <= len(texts):
            return 0
        links = [{part.attributes.get("href", "#") for part in each if part.tag == "a"} for each in parts]
        uses = Counter(link for each in links for link in each)
        total = 0.0
        for own, text, own_links in zip(parts, texts, links, strict=True):
            headings = Counter(part.tag for part in own if part.is_heading)
            has_link = any(uses[link] == 1 and not link.startswith("#") for link in own_links)
            signs = 1 + 2 * has_link + bool(headings) + bool(_PRICE.search(text))
            signs += any(part.tag in ("img", "time") for part in own)
            worth = sqrt(min(len(text), MAX_ITEM_LENGTH)) * signs / sqrt(max(headings.values(), default=1))
            total += worth * (0.3 if own[0].tag in _PROSE else 1)
        # An item's own parts make a group too, but the list is the outermost of them.
        return weight * total / len(sampled) * len(items) * likeness * 0.97 ** items[0].depth

    def _selector(self, items: list[Element]) -> str:
        """Name the items by their place under a named element. No position is used, since lists move."""
        wanted, level, below = set(items), items, ""
        best = ""
        while (parents := list(dict.fromkeys(each.parent for each in level if each.parent))) and not best:
            below = f" > {_step(level, parents)}{below}"
            level = parents
            shared = [name for name in _names(level[0]) if all(name in _names(each) for each in level)]
            anchors = [_tag(level[0]) + name for name in shared]
            anchors += [level[0].tag] * (level[0].tag in ("main", "body"))
            best = next((a + below for a in anchors if wanted.issuperset(self._matching(a + below))), "")
            if level[0].tag == "body":
                return best or f"body{below}"
        return best

    def _matching(self, selector: str) -> list[Element]:
        found = (each for each in self._tree.matching(selector) if each.start < each.end)
        return [each for each in found if not self._has_boxes or not self._boxes.isdisjoint(each.lineage())]


def _step(elements: list[Element], parents: list[Element]) -> str:
    """Write a class only where the tag is not enough, because a later item may lack that class."""
    tag, chosen = _tag(elements[0]), set(elements)
    others = [
        each
        for parent in parents
        for each in parent.children
        if each.tag == elements[0].tag and each.start < each.end and each not in chosen
    ]
    if others and all(map(_is_table_head, others)):
        return "tr:has(td)"
    taken = {name for each in others for name in _classes(each)}
    own = [name for name in _classes(elements[0]) if all(name in _classes(each) for each in elements)]
    telling = sorted((name for name in own if name not in taken), key=lambda name: not is_stable_name(name))
    return f"{tag}.{telling[0]}" if others and telling else tag


def _common_classes(siblings: list[Element]) -> dict[Element, str]:
    """Give each element the one of its classes that most of its siblings share."""
    counts = Counter((each.tag, name) for each in siblings for name in _classes(each))
    best = {
        each: max(_classes(each), key=lambda name: counts[each.tag, name], default="") for each in siblings
    }
    return {each: f".{name}" for each, name in best.items() if counts[each.tag, name] > 1}


def _likeness(one: Element, other: Element) -> float:
    """Return the share of the kinds of parts that two elements have in common."""
    first, second = ({(part.tag, _first_class(part)) for part in _parts(each)[1:]} for each in (one, other))
    return len(first & second) / len(first | second) if first or second else 1


def _kind_of(element: Element) -> str:
    """Return what tells an element from its siblings. Sections that are built alike are parts of one list."""
    if element.tag == "section" and (inside := {_first_class(part) for part in _parts(element)} - {""}):
        return " ".join(sorted(inside))
    return next(reversed(_names(element)[:2]), "")


def _parts(item: Element) -> list[Element]:
    parts = [item]
    for part in parts:
        parts += [] if part.tag == "svg" else part.children[: MAX_PARTS - len(parts)]
    return parts


def _classes(element: Element) -> list[str]:
    return list(filter(_NAME.fullmatch, element.attributes.get("class", "").split()[:30]))


def _first_class(element: Element) -> str:
    return re.sub(r"\d+", "", element.attributes.get("class", "").partition(" ")[0])


def _names(element: Element) -> list[str]:
    identifier = element.attributes.get("id", "")
    classes = [f".{name}" for name in _classes(element) if _is_lasting(name)][:3]
    return [f"#{identifier}", *classes] if _is_lasting(identifier) else classes


def _is_lasting(name: str) -> bool:
    """A name with a digit counts columns or numbers the element, and either may change."""
    return bool(_NAME.fullmatch(name)) and is_stable_name(name) and not any(map(str.isdigit, name))


def _tag(element: Element) -> str:
    return element.tag if _NAME.fullmatch(element.tag) else "*"


def _is_table_head(element: Element) -> bool:
    return element.tag == "tr" and all(cell.tag == "th" for cell in element.children)
