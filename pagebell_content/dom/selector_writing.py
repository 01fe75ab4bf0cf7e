"""Write a CSS selector for given elements: by their names, else by a label, and by position last."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from pagebell_content.dom.locations import ElementLocator, text_key
from pagebell_content.dom.naming import IDENTIFYING, is_stable_name
from pagebell_content.dom.tree import DomTree, Element, common_ancestor

MAX_TRIES = 60
"""The limit for each way of writing a selector, because every try searches the page."""
MAX_LABEL_TRIES = 8
MAX_LENGTH = 200

_IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*[_-])[A-Za-z]*\d\w*")
_LABEL = re.compile(r"[^\d\\\x00-\x1f]{2,40}")


def write_selector(found: list[Element], page: ElementLocator) -> str | None:
    """Write a selector that matches just these elements, or wrappers with the same text, if one exists."""
    chains = [page.wrappers(element) for element in found]
    wanted = [each[0] for each in chains]
    inner = chains[0][::-1]
    container = common_ancestor(wanted) if len(found) > 1 else wanted[0].parent
    scopes = container.lineage() if container else []
    tries = chain(
        islice(_by_names(inner, scopes), MAX_TRIES),
        islice(_by_label(wanted[0], len(found) > 1, scopes, page), MAX_LABEL_TRIES),
        islice(_by_position(wanted), MAX_TRIES),
    )
    suffix = f"::attr({page.attribute})" if page.attribute else ""
    for written in dict.fromkeys(each + suffix for each in tries if len(each) <= MAX_LENGTH):
        matches = page.tree.matching(written)
        if len(matches) == len(wanted) and [page.wrappers(each)[0] for each in matches] == wanted:
            return written
    return None


def path_selector(found: list[Element], tree: DomTree) -> str:
    """Write a path from the nearest unique id, or from the body. Of a list, it may match more than these."""
    paths = list(_by_position(found))
    ids = Counter(f"#{each.attributes.get('id', '').lower()}" for each in tree.elements)
    return next((path for path in paths if ids[path.partition(" ")[0].lower()] == 1), paths[-1])


def name_selectors(element: Element) -> list[str]:
    """Write a selector for each name of the element. A name such as `ad-4711` is matched by its prefix."""
    prefixes = [
        f"[{attribute}^={_quoted(numbered[1])}]"
        for attribute in ("id", "class")
        if (numbered := _NUMBERED.fullmatch(element.attributes.get(attribute, "")))
    ]
    return [_tag(element) + name for name in (*_names(element), *prefixes)]


def _names(element: Element) -> list[str]:
    """Return selectors for the element's id, attributes and classes, the most stable first."""
    attributes = element.attributes
    found = [
        f"[{name}={_quoted(value)}]" for name in IDENTIFYING if _is_plain(value := attributes.get(name, ""))
    ]
    if _is_name(identifier := attributes.get("id", "")):
        found.insert(0, f"#{identifier}")
    return found + [f".{name}" for name in attributes.get("class", "").split() if _is_name(name)][:3]


def _is_name(name: str) -> bool:
    return is_stable_name(name) and bool(_IDENTIFIER.fullmatch(name))


def _is_plain(value: str) -> bool:
    return value.isprintable() and is_stable_name(value.replace(":", "-"))


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _tag(element: Element) -> str:
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def _step(element: Element) -> str:
    return next(iter(_names(element)), _tag(element))


def _by_names(inner: list[Element], scopes: list[Element]) -> Iterator[str]:
    own = [name for element in inner for name in _names(element)][:4]
    yield from own
    yield from (_tag(element) + name for element in inner for name in _names(element)[:1])
    if inner[0].tag == "h1":
        yield "h1"
    around = [name for each in inner[-1].lineage()[1:] for name in _names(each)[:2]][:6]
    around += [each.tag for each in scopes if each.tag in ("main", "article")][:1]
    yield from (f"{scope} {name}" for scope in around for name in own)
    # A bare tag says little, so it needs a scope close by.
    for each in inner[-1].lineage()[1:4]:
        yield from (f"{scope} {_tag(element)}" for scope in _names(each)[:2] for element in inner[:2])


def _by_label(element: Element, is_list: bool, scopes: list[Element], page: ElementLocator) -> Iterator[str]:
    line = element.lineage()
    first = line.index(scopes[0]) if is_list else 0
    for level, each in list(enumerate(line))[first : first + 4]:
        if each.parent is None:
            return
        steps = [_step(step) for step in line[: level + 1][::-1]]
        below = "".join(f" > {step}" for step in steps[1:])
        if level == 0 and not page.is_text(each) and _is_label(caption := page.tree.text(each), page):
            yield f"{_tag(each)}:contains({_quoted(caption)})"
        siblings = each.parent.children
        index = siblings.index(each)
        if index and _is_label(label := page.tree.text(siblings[index - 1]), page):
            yield f"{_tag(siblings[index - 1])}:contains({_quoted(label)}) + {steps[0]}{below}"
        if level and each.start < element.start and _is_label(label := page.tree.texts[each.start], page):
            row = f"{steps[0]}:contains({_quoted(label)})"
            yield row + below
            if level == 1 and not is_list:
                yield f"{row} > {_position([element])}"


def _is_label(text: str, page: ElementLocator) -> bool:
    return text_key(text) in page.landmark_keys and bool(_LABEL.fullmatch(text))


def _by_position(found: list[Element]) -> Iterator[str]:
    """Yield ever longer paths down to the elements, from a named ancestor and at last from the body."""
    lineages = [each.lineage() for each in found if each.depth == found[0].depth]
    below = ""
    for level in zip(*lineages, strict=True):
        elements = list(dict.fromkeys(level))
        if below and len(elements) == 1:
            yield from (name + below for name in _names(elements[0])[:1])
        step = _position(elements)
        if elements[0].tag in ("body", "main", "table") or elements[0].depth <= 1:
            yield step + below
        if elements[0].depth <= 1:
            return
        below = f" > {step}{below}"


def _position(elements: list[Element]) -> str:
    """Write the step that the elements share: their tag, with their position or else their classes."""
    tags = set(map(_tag, elements))
    tag = tags.pop() if len(tags) == 1 else "*"
    if len({each.parent for each in elements}) == len(elements):
        children = [each.parent.children if each.parent else [each] for each in elements]
        of_type = [[each for each in siblings if tag in (each.tag, "*")] for siblings in children]
        if all(len(siblings) == 1 for siblings in of_type):
            return tag
        for counting, rows in [("of-type", of_type)] * (tag != "*") + [("child", children)]:
            indexes = {siblings.index(each) for each, siblings in zip(elements, rows, strict=True)}
            if len(indexes) == 1:
                return f"{tag}:nth-{counting}({indexes.pop() + 1})"
    shared = set.intersection(*(set(each.attributes.get("class", "").split()) for each in elements))
    return tag + "".join(f".{name}" for name in sorted(shared) if _is_name(name))
