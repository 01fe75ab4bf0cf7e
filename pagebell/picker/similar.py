"""Find the elements that play the same part as a given one, such as the other titles of a list."""

from collections import Counter

from pagebell_content.dom.naming import is_stable_name
from pagebell_content.dom.tree import Element

MAX_LEVELS = 8
MAX_GROUP_LEVELS = 4
_CELLS = ("td", "th")
_LISTS = ("ul", "ol", "table", "tbody")


def classes_of(element: Element) -> list[str]:
    return element.attributes.get("class", "").split()


def similar_elements(element: Element, more_than: int = 1) -> list[Element]:
    """Find the element's counterparts in the other rows of its list, in every group of that list.

    They come from the nearest repeating ancestor that gives more than `more_than`. Without one, the result
    is just the element.
    """
    line = element.lineage()[:MAX_LEVELS]
    for siblings_of in (resembling, _without_extra_classes):
        for level, row in enumerate(line):
            if row.parent is None or row.tag in _CELLS:  # Similar cells are in the next row, not beside it.
                continue
            found = siblings_of(row)
            if found[1:] or row.tag in ("li", "tr"):
                found = _in_all_groups(row, found)
            for step in reversed(line[:level]):
                found = [child for each in found for child in _counterparts(step, each)]
            if len(found) > more_than:
                return found
    return [element]


def _without_extra_classes(row: Element) -> list[Element]:
    """Return the row and the siblings that it would equal but for classes of its own."""
    same = [each for each in row.parent.children if each.tag == row.tag] if row.parent else []
    counts = Counter(name for each in same if each is not row for name in set(classes_of(each)))
    shared = {name for name in classes_of(row) if counts[name] >= max(len(same) // 2, 1)}
    found = [
        each
        for each in same
        if each is row or (shared.issubset(classes_of(each)) if shared else not classes_of(each))
    ]
    return found if shared or found[2:] else [row]


def resembling(row: Element) -> list[Element]:
    """Return the row and the siblings of its sort, which the class that most of them share tells."""
    return _of_its_sort(row, row.parent.children) if row.parent else [row]


def _of_its_sort(model: Element, candidates: list[Element]) -> list[Element]:
    same = [each for each in candidates if each.tag == model.tag]
    if name := _sort_class(model, same):
        return [each for each in same if name in classes_of(each)]
    is_unnamed, shape = not _named_classes(model), _shape(model)
    if model.tag in ("li", "tr"):
        # Among bare rows, one with a class is a row too, unless it is built otherwise, like a heading.
        bare = [each for each in same if not _named_classes(each)]
        shapes = {shape, *map(_shape, bare)}
        return [
            each
            for each in same
            if each is model or not _named_classes(each) or (bare and _shape(each) in shapes)
        ]
    has_bare = is_unnamed or any(not _named_classes(each) and _shape(each) == shape for each in same)
    return [
        each
        for each in same
        if each is model
        or (is_unnamed and not _named_classes(each))
        or (has_bare and len(shape) > 1 and _shape(each) == shape)
    ]


def _sort_class(model: Element, same: list[Element]) -> str | None:
    """Return the model's class that most of the others have. A name counts before a class that styles."""
    counts = Counter(name for each in same if each is not model for name in set(classes_of(each)))
    own = _named_classes(model)
    shared = [name for name in own if counts[name]]
    bare = sum(not _named_classes(each) and _is_built_like(each, model) for each in same)
    if model.tag in ("li", "tr") and bare > len(same) / 2:
        return None
    if not shared and own and len(_shape(model)) > 1:
        shared = [name for name in classes_of(model) if counts[name] > 1]
    return max(shared, key=counts.__getitem__, default=None)


def _named_classes(element: Element) -> list[str]:
    return list(filter(is_stable_name, classes_of(element)))


def _shape(element: Element) -> tuple[str, ...]:
    return tuple(child.tag for child in element.children)


def _is_built_like(row: Element, model: Element) -> bool:
    return row.tag != "tr" or _shape(row) == _shape(model)


def _in_all_groups(row: Element, rows: list[Element]) -> list[Element]:
    """Extend a list's rows to those in the groups beside it, which the same tags lead to."""
    line = row.lineage()[: MAX_GROUP_LEVELS + 2]
    name = _sort_class(row, rows) if rows[1:] else next(iter(_named_classes(row)), None)
    shapes = set(map(_shape, rows))

    def is_row(other: Element) -> bool:
        if other.tag != row.tag or other.parent is row.parent:
            return False
        return name in classes_of(other) if name else row.tag == "li" or _shape(other) in shapes

    for level in range(2, len(line)):
        lists = [line[level]]
        for step in reversed(line[1:level]):
            # Rows with a name are known by it. Bare ones must stand in groups that are alike.
            lists = [
                child
                for each in lists
                for child in each.children
                if child.tag == step.tag and (name or _is_like_group(child, step))
            ]
        own = set(rows)
        rows = [child for each in lists for child in each.children if child in own or is_row(child)]
    return rows


def _is_like_group(other: Element, group: Element) -> bool:
    names, other_names = set(_named_classes(group)), set(_named_classes(other))
    if other is group or names & other_names:
        return True
    if group.tag in _LISTS:
        return not (names or other_names)
    if classes_of(group) and classes_of(group) == classes_of(other):
        return True
    return len(set(_shape(group))) > 1 and set(_shape(other)) == set(_shape(group))


def _counterparts(model: Element, parent: Element) -> list[Element]:
    """Return the children of `parent` that stand for what the model is in its own parent."""
    if model.tag in _CELLS and model.parent:
        column = model.parent.children.index(model)
        return [cell for cell in parent.children[column : column + 1] if cell.tag == model.tag]
    same = [child for child in parent.children if child.tag == model.tag]
    own = set(_named_classes(model))
    overlaps = [len(own.intersection(classes_of(child))) for child in same]
    if best := max(overlaps, default=0):
        return [child for child, overlap in zip(same, overlaps, strict=True) if overlap >= best]
    bare = [child for child in same if not _named_classes(child)]
    is_alone = model.parent is not None and sum(each.tag == model.tag for each in model.parent.children) == 1
    # The only link of a row is still its link if it has a class more or less.
    return same if is_alone and len(same) == 1 and (bare or not own) else [] if own else bare
