"""The elements that play the same part as a given one: the other titles of a list, the rest of a column."""

from pagebell_content.dom.naming import is_steady
from pagebell_content.dom.tree import Element

MAX_LEVELS = 8
_CELLS = ("td", "th")


def all_like(element: Element, more_than: int = 1) -> list[Element]:
    """From the nearest repeating ancestor that gives more than so many. Else just the element."""
    line = element.lineage()[:MAX_LEVELS]
    for level, row in enumerate(line):
        if row.parent is None or row.tag in _CELLS:  # A cell's like is in the next row, not beside it.
            continue
        found = [each for each in row.parent.children if _resembles(each, row)]
        for step in reversed(line[:level]):
            found = [child for each in found for child in _counterparts(step, each)]
        if len(found) > more_than:
            return found
    return [element]


def _counterparts(model: Element, parent: Element) -> list[Element]:
    if model.tag in _CELLS and model.parent:
        column = model.parent.children.index(model)
        return [cell for cell in parent.children[column : column + 1] if cell.tag == model.tag]
    return [child for child in parent.children if _resembles(child, model)]


def _resembles(one: Element, other: Element) -> bool:
    """The first class says what an element is; later ones mostly say how it differs."""
    return one.tag == other.tag and _first_class(one) == _first_class(other)


def _first_class(element: Element) -> str | None:
    return next(filter(is_steady, element.attributes.get("class", "").split()), None)
