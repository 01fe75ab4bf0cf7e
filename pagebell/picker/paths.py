"""A selector for elements that no name and no label tells apart."""

import re
from collections import Counter

from pagebell_content.dom.naming import is_stable_name
from pagebell_content.dom.tree import Element

_NAME = re.compile(r"[a-zA-Z][\w-]*", re.ASCII)


def by_path(found: list[Element], page: list[Element]) -> str:
    """Each step down from an id, or from the body, says what all the elements have in common there."""
    lines = [element.lineage()[::-1][2:] for element in found]
    as_deep = [line for line in lines if len(line) == len(lines[0])]
    ids = Counter(each.attributes.get("id", "").lower() for each in page)
    steps = ["body"]
    for level in map(set, zip(*as_deep, strict=True)):
        name = next(iter(level)).attributes.get("id", "")
        is_anchor = len(level) == 1 == ids[name.lower()] and _is_name(name)
        steps = [f"#{name}"] if is_anchor else [*steps, _step(level)]
    return " > ".join(steps)


def _is_name(name: str) -> bool:
    return is_stable_name(name) and bool(_NAME.fullmatch(name))


def _step(elements: set[Element]) -> str:
    first = next(iter(elements))
    same_tag = all(each.tag == first.tag for each in elements) and _NAME.fullmatch(first.tag)
    tag = first.tag if same_tag else "*"
    place = first.parent.children.index(first) if first.parent else 0
    if all(each.parent and each.parent.children[place : place + 1] == [each] for each in elements):
        return f"{tag}:nth-child({place + 1})"
    shared = set.intersection(*(set(each.attributes.get("class", "").split()) for each in elements))
    return tag + "".join(f".{name}" for name in sorted(shared) if _is_name(name))
