"""Finds a list again: some of its items first, then all that are built like them."""

from pagebell_content.dom.places import Places
from pagebell_content.dom.tree import Element, common_ancestor
from pagebell_content.repair.single import find_one

SAMPLES = 8
MIN_FOUND = 2


def find_list(targets: list[Element], old: Places, new: Places) -> list[Element] | None:
    found = _by_value(targets, old, new)
    if len(found) < max(MIN_FOUND, len(targets) // 3):
        samples = [*targets[:: len(targets) // SAMPLES + 1], targets[-1]]
        found = {each: match for each in samples if (match := find_one(each, old, new))}
    if len(set(found.values())) < MIN_FOUND:
        return None
    if common_ancestor(list(found)) is not common_ancestor(targets):
        return None  # These are from one part of the list, and say nothing of the rest.
    # One kind of wrapper may hold every field of a row, and only what is inside tell them apart.
    for layer in (0, -1):
        items = _kin([new.wrappers(each)[layer] for each in found.values()], new)
        if len(items) >= MIN_FOUND and not _has_strangers(items, targets, old, new):
            return items if _starts_alike(targets[0], items[0], old, new) else None
    return None


def _by_value(targets: list[Element], old: Places, new: Places) -> dict[Element, Element]:
    """A figure is no name: another item may have that price today."""
    return {
        target: same[0]
        for target in targets
        if sum(map(str.isalpha, value := old.value(target))) > 4
        and len(old.with_value(value)) == 1 == len(same := new.with_value(value))
    }


def _kin(found: list[Element], new: Places) -> list[Element]:
    holder = common_ancestor(found)
    paths = [_path(each, holder) for each in found]
    if len({tuple(step.tag for step in path) for path in paths}) > 1 or not paths[0]:
        return []
    level = [holder]
    for steps in zip(*paths, strict=True):
        shared = set.intersection(*(set(step.attributes.get("class", "").split()) for step in steps))
        level = [child for each in level for child in each.children if child.tag == steps[0].tag]
        if steps[0].parent is holder and len(paths[0]) > 1:
            continue  # Rows differ in classes such as `odd` and `new`; their fields do not.
        level = [each for each in level if shared <= set(each.attributes.get("class", "").split())]
    return [each for each in level if new.value(each) and each.struck == found[0].struck]


def _path(element: Element, holder: Element) -> list[Element]:
    return element.lineage()[: element.depth - holder.depth][::-1]


def _has_strangers(items: list[Element], targets: list[Element], old: Places, new: Places) -> bool:
    """Whether the items take in what the old selector left out: other texts, or more fields of a row."""
    own = set().union(*map(old.marks_in, targets))
    if any(not new.marks_in(item) <= own for item in items):
        return True
    return _most_in_a_row(items) > _most_in_a_row(targets)


def _most_in_a_row(items: list[Element]) -> float:
    holder = common_ancestor(items)
    return len(items) / len({tuple(_path(item, holder)[:1]) for item in items})


def _starts_alike(target: Element, item: Element, old: Places, new: Places) -> bool:
    """A box of related or popular items may repeat those of a list that is gone."""
    if target.heading == item.heading:
        return True
    was, now = old.place(target).sides[0], new.place(item).sides[0]
    return was.landmark is not None and (was.landmark, was.trail) == (now.landmark, now.trail)
