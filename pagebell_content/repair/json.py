"""Replace a JSONPath whose key was renamed or moved. A path with a filter or an index is left alone."""

import re
from collections import defaultdict

from jsonpath import JSONPathMatch
from msgspec import Struct, field

from pagebell_content.dom.naming import STRUCK_WORDS, words
from pagebell_content.formats.decoding import decode
from pagebell_content.formats.json import parse_json
from pagebell_content.page import Page
from pagebell_content.selectors.json_path import member_step, run_json_path
from pagebell_content.selectors.parsing import Selector

MAX_VALUES = 200_000

_Path = tuple[str | None, ...]
"""Keys, with None for every item of an array."""


class _JsonField(Struct):
    values: list[object] = field(default_factory=list)
    sibling_strings: set[str] = field(default_factory=set)
    """The strings beside it, which say what it is a field of."""
    parent_strings: set[str] = field(default_factory=set)


def json_replacement(old_page: Page, new_page: Page, selector: Selector) -> str | None:
    before, after = (parse_json(decode(p.body, p.content_type), declared=False) for p in (old_page, new_page))
    if not before or not after:
        return None
    old, new = _fields(before), _fields(after)
    matches = run_json_path(before, selector.query)
    paths = {_path_of(match) for match in matches}
    if len(paths) != 1 or (path := paths.pop()) not in old or len(old[path].values) != len(matches):
        return None
    if None in path and re.search(r"\[\s*[?\d-]", selector.query):
        return None
    found = [each for each in new if each not in old and _is_successor(path, old[path], each, new[each])]
    return _written(found[0]) if len(found) == 1 else None


def _is_successor(path: _Path, old: _JsonField, new_path: _Path, new: _JsonField) -> bool:
    was, now = words(path[-1] or ""), words(new_path[-1] or "")
    added = words(" ".join(filter(None, new_path))) - words(" ".join(filter(None, path)))
    if path.count(None) != new_path.count(None) or added & STRUCK_WORDS:
        return False
    if {type(value) is str for value in old.values} != {type(value) is str for value in new.values}:
        return False
    beside = 2 * len(old.sibling_strings & new.sibling_strings) > len(old.sibling_strings)
    if old.values != new.values:
        return beside and bool(was) and was == now
    below = (
        2 * len(old.sibling_strings & new.parent_strings) > len(old.sibling_strings)
        and not new.sibling_strings
    )
    # `true` and `0` turn up anywhere.
    is_distinctive = any(len(str(value)) > 2 and not isinstance(value, bool | None) for value in old.values)
    return (beside or below) and (is_distinctive or was == now)


def _fields(roots: list[object]) -> dict[_Path, _JsonField]:
    """Group a document's values by their path. The result is empty if there are too many."""
    fields: dict[_Path, _JsonField] = defaultdict(_JsonField)
    strings: dict[_Path, set[str]] = defaultdict(set)
    waiting: list[tuple[_Path, object]] = [((), root) for root in roots]
    for path, value in waiting:
        if len(waiting) > MAX_VALUES:
            return {}
        fields[path].values.append(value)
        if isinstance(value, dict):
            waiting += [((*path, name), member) for name, member in value.items()]
        elif isinstance(value, list):
            waiting += [((*path, None), item) for item in value]
        elif isinstance(value, str):
            strings[path[:-1]].add(value)
    for path, each in fields.items():
        own = {value for value in each.values if isinstance(value, str)}
        each.sibling_strings = strings[path[:-1]] - own if own else strings[path[:-1]]
        each.parent_strings = strings[path[:-2]]
    return dict(fields)


def _path_of(match: JSONPathMatch) -> _Path:
    keys = []
    while match.parent is not None:
        keys.append(match.parts[-1] if isinstance(match.parts[-1], str) else None)
        match = match.parent
    return tuple(keys[::-1])


def _written(path: _Path) -> str:
    return "$" + "".join("[*]" if key is None else member_step(key) for key in path)
