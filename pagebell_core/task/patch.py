"""The one definition of an edit to a task document.

The command line, the API, the client, the dashboard and a task file's defaults each express what they want
as a `Patch`, and `apply_patch` carries it out. Nothing here validates a task or changes its arguments.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import MAX_DEPTH, Fields
from pagebell_core.task.fields import is_blank

FieldPath = tuple[str, ...]
"""The names that lead to a field, such as `("extra", "alias")`."""
Patch = Mapping[FieldPath, Any]
"""The new value of each field. None removes the field, and any other value replaces it."""

_DISPLACES = {"every": "cronSyntax", "cronSyntax": "every"}
_PAIR_SEPARATORS = {"headers": ":", "cookies": "="}
_DEFAULTS_MERGED_BY_KEY = ("extra", "headers", "cookies", "other")


def apply_patch(fields: Fields, patch: Patch) -> Fields:
    """Return the fields as the patch leaves them.

    A schedule displaces one of the other kind, unless the patch names both. A path may lead into a field
    that is missing or has a short form, such as `visual: true`. Raises InvalidInputError if it leads into
    any other value that is not an object.
    """
    displaced: Patch = {
        (other,): None
        for name, other in _DISPLACES.items()
        if not is_blank(schedule := patch.get((name,))) and schedule != []
    }
    edited = dict(fields)
    # An object is written before its members, so that a patch can hold both.
    for path, value in sorted({**displaced, **patch}.items(), key=lambda change: len(change[0])):
        _write(edited, path, value)
    return edited


def parse_path(text: str) -> FieldPath:
    """Split a dotted name such as `visual.tolerance`. The name of a header or cookie keeps its dots."""
    path = text.split(".")
    if not all(path) or len(path) > MAX_DEPTH:
        raise InvalidInputError(f"{text[:100]!r} is not a field's name; write it like visual.tolerance")
    for depth, name in enumerate(path[:-1], 1):
        if name in _PAIR_SEPARATORS and path[0] != "other":
            return (*path[:depth], ".".join(path[depth:]))
    return tuple(path)


def from_merge_patch(fields: Fields, merge_patch: Fields) -> Patch:
    """Translate a JSON merge patch (RFC 7396): objects merge, null removes, and anything else replaces."""
    return dict(_merge_changes(fields, merge_patch, ()))


def with_defaults(defaults: Fields, task: Fields) -> Fields:
    """Apply a task of a file to the file's defaults. The task's own fields come first in the result."""
    merged = apply_patch(deepcopy(defaults), {(name,): value for name, value in task.items()})
    for name in _DEFAULTS_MERGED_BY_KEY:
        if isinstance(defaults.get(name), dict) and isinstance(task.get(name), dict):
            members: Patch = {(name, key): value for key, value in task[name].items()}
            section = apply_patch({name: deepcopy(defaults[name])}, members)[name]
            merged[name] = _without_removals(task[name], defaults[name]) | section
    return _without_removals(task, defaults) | merged


def _without_removals(own: Fields, defaults: Fields) -> Fields:
    """Leave out each null that drops a default. Any other null stays as the file has it."""
    return {name: value for name, value in own.items() if value is not None or name not in defaults}


def _merge_changes(old: Fields, merge_patch: Fields, parent: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    for name, value in merge_patch.items():
        path = (*parent, name)
        if not isinstance(value, dict):
            yield path, value
        elif isinstance(old.get(name), dict):
            yield from _merge_changes(old[name], value, path)
        else:
            yield path, {}
            yield from _merge_changes({}, value, path)


def _write(fields: Fields, path: FieldPath, value: object, depth: int = 0) -> None:
    """Change `fields` in place, but copy each object below it that the path leads through."""
    name = path[depth]
    if depth + 1 < len(path):
        members = _as_object(path[: depth + 1], fields.get(name))
        if value is not None or path[depth + 1] in members:
            _write(members, path, value, depth + 1)
            fields[name] = members
    elif value is None:
        fields.pop(name, None)
    else:
        fields[name] = value


def _as_object(path: FieldPath, value: object) -> Fields:
    """Return a new object that means the same as the field's value."""
    match path, value:
        case _, dict(members):
            return dict(members)
        case _, bool() | []:
            return {}
        case _ if is_blank(value):
            return {}
        case ("notify",) | (*_, "when"), [only]:
            return _as_object(path, only)
        case (*_, "when"), list(rules):
            return {"all": rules}
        case ("notify",), str(url):
            return {"url": url}
        case ("basicAuth",), str(pair) if ":" in pair:
            return dict(zip(("username", "password"), pair.split(":", 1), strict=True))
        case ("headers" | "cookies" as name,), str() | list() if pairs := _as_pairs(name, value):
            return pairs
    field = ".".join(path)
    raise InvalidInputError(f"{field} is not an object, so it has no field to edit; set all of it", field)


def _as_pairs(name: str, value: str | list[Any]) -> Fields | None:
    """Read lines such as `Name: value`. Return None if an object would lose any of them."""
    if isinstance(value, str):
        value = [line for line in value.split(";") if line.strip()] if name == "cookies" else [value]
    pairs = {}
    for line in value:
        match line.split(_PAIR_SEPARATORS[name], 1) if isinstance(line, str) else line:
            case [str(key), text]:
                pairs[key.strip()] = text.strip() if isinstance(text, str) else text
    return pairs if len(pairs) == len(value) else None
