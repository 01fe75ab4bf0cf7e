"""Read the items of a list in JSON. The text of an object is its JSON on one line."""

import re
from typing import Any

from pagebell_content.formats.json import REMOVED, is_removed, select_json, text_of
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import no_items
from pagebell_content.items.keys import fields_of, no_key
from pagebell_content.items.line import ID_NAMES, ItemFields, ListItem
from pagebell_content.limits import SizeBudget
from pagebell_content.options import BARE_NAME
from pagebell_content.selectors.json_path import run_json_path
from pagebell_content.selectors.matches import resolve
from pagebell_content.selectors.parsing import Selector, parse_selector

_LINK_NAMES = ("html_url", "permalink", "link", "url", "href")
_CONTAINER = re.compile(
    r"""\$(?:\.[^.\[*\s]+|\[(?:-?[0-9]+|'[^'\\]*'|"[^"\\]*")\]|\.\.[^.\[*\s]+|(?!))*+(?=\.\*|\[)"""
)
_LINE_BREAK = re.compile(r"\n *")


def json_items(
    values: list[Any], request: ReadRequest, selector: Selector, key: str | None, fields: ItemFields
) -> list[ListItem]:
    if selector.language != "json":
        raise selector.misfit("JSON", "use a JSONPath such as $.items[*]")
    matches = run_json_path(_boxes(values, request), selector.query)
    if not (matches or request.selectors or _has_container(values, selector)):
        raise no_items(selector)
    if request.remove:
        select_json(values, (), request.remove)  # It erases in place.
    found = [match.obj for match in matches if not is_removed(match)]
    # `$.jobs` means the jobs, but a lone match of `$.rows[*]` is one row.
    if len(found) == 1 and isinstance(found[0], list) and not re.search(r"[*?:]|\.\.", selector.query):
        found = [value for value in found[0] if value is not REMOVED]
    keys = _keys(found, key) if key and found else [_member(value, ID_NAMES) for value in found]
    if key and found and not any(keys):
        raise no_key(key)
    members = {name: dict(enumerate(_keys(found, written))) for name, written in fields}
    budget = SizeBudget()
    return [
        _item(value, keys[n], request.url, budget)._replace(fields=fields_of(n, members))
        for n, value in enumerate(found)
    ]


def _has_container(values: list[Any], selector: Selector) -> bool:
    """Return whether the list itself exists, such as `$.jobs` for the selector `$.jobs[*].title`."""
    path = _CONTAINER.match(selector.query)
    return path is not None and bool(run_json_path(values, path[0]))


def _boxes(values: list[Any], request: ReadRequest) -> list[Any]:
    boxes = []
    for selector in request.selectors:
        if selector.language != "json":
            raise selector.misfit("JSON", "use a JSONPath such as $.items")
        if not (found := run_json_path(values, selector.query)):
            raise selector.no_match()
        boxes += [match.obj for match in found]
    return boxes or values


def _keys(values: list[Any], key: str) -> list[str]:
    if BARE_NAME.fullmatch(key):
        keys = [_member(value, (key, key.removeprefix("@"))) for value in values]
    elif (selector := parse_selector(key)).language == "json":
        matches = reversed(run_json_path(values, selector.query))
        first = {
            id(match.root): text_of([match.obj], SizeBudget()) for match in matches if not is_removed(match)
        }
        keys = [first.get(id(value), "") for value in values]
    else:
        raise selector.misfit("the items of JSON", "use a member's name, or a JSONPath such as $.id")
    return keys


def _member(value: Any, names: tuple[str, ...]) -> str:
    members = (value.get(name) for name in names) if isinstance(value, dict) else ()
    return next((str(member) for member in members if isinstance(member, str | int | float)), "")


def _item(value: Any, key: str, url: str, budget: SizeBudget) -> ListItem:
    address = _member(value, _LINK_NAMES)
    text = text_of([value], budget)
    return ListItem(
        text if isinstance(value, str) else _LINE_BREAK.sub(" ", text),
        budget.take(resolve(url, address)) if address else "",
        key,
    )
