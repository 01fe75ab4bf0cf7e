"""Summarise the change of a JSON text as the paths that changed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any, Literal

from msgspec import Struct

from pagebell_content.diff.compare import diff_lines
from pagebell_content.items.line import ID_NAMES, TITLE_NAMES
from pagebell_content.summary.model import (
    MAX_HEADLINE_LENGTH,
    MAX_POINTS,
    ChangeSummary,
    SummaryPoint,
    before_and_after,
    short,
)

MAX_JSON_LENGTH = 4_000_000
"""Of one text. Parsed JSON takes some ten times the memory of its text."""
MAX_DEPTH = 20
"""Deeper values are compared whole, because each level reads everything below it."""

_ABSENT: Any = object()
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")


class JsonChange(Struct, frozen=True):
    path: str
    old: Any = _ABSENT
    new: Any = _ABSENT

    @property
    def kind(self) -> Literal["added", "removed", "changed"]:
        return "added" if self.old is _ABSENT else "removed" if self.new is _ABSENT else "changed"

    @property
    def where(self) -> str:
        return short(self.path.removeprefix(".") or "$", 150)

    @property
    def text(self) -> str:
        if self.kind == "changed":
            return f"{self.where}: {before_and_after(_written(self.old), _written(self.new))}"
        return f"{self.where}: {short(_written(self.new if self.old is _ABSENT else self.old), 150)}"

    @property
    def details(self) -> dict[str, Any]:
        sides = {"previous": self.old, "current": self.new}
        values = {name: _bounded(value) for name, value in sides.items() if value is not _ABSENT}
        return {"path": self.where, "change": self.kind, **values}


def summarise_json(previous: str, current: str) -> ChangeSummary | None:
    changes = changes_between(previous, current)
    if not (shown := list(islice(changes, MAX_POINTS))):
        return None
    omitted = sum(1 for _ in changes)
    first, more = shown[0], len(shown) + omitted - 1
    news = first.text if first.kind == "changed" else f"{first.kind} {first.text}"
    rest = f" and {more:,} more" if more else ""
    return ChangeSummary(
        headline=short(news, MAX_HEADLINE_LENGTH - len(rest)) + rest,
        points=tuple(SummaryPoint(kind=change.kind, text=change.text) for change in shown),
        omitted=omitted,
        details={"kind": "json", "changes": [change.details for change in shown], "omitted": omitted},
    )


def changes_between(previous: str, current: str) -> Iterator[JsonChange]:
    """Yield the changed paths, or nothing unless both texts are JSON."""
    if (old := container_in(previous)) is not None and (new := container_in(current)) is not None:
        yield from _changes("", old, new, 0)


def container_in(text: str) -> dict[str, Any] | list[Any] | None:
    """Parse an object or an array. Several values, as from JSON Lines, are read as one array."""
    if len(text) > MAX_JSON_LENGTH or not text.startswith(("{", "[")):
        return None
    joined = text.replace("}\n{", "},{").replace("]\n[", "],[")
    try:
        values: list[Any] = json.loads(f"[{joined}]", parse_float=_float, parse_constant=str)
        # Python may parse deeper than it can write from further down the stack.
        _written(_nested(values, 4 * MAX_DEPTH))
    except (ValueError, RecursionError):
        return None
    return values[0] if len(values) == 1 else values


def _nested(value: Any, levels: int) -> Any:
    for _ in range(levels):
        value = [value]
    return value


def _float(written: str) -> float | str:
    """A number that a float would round or overflow stays text, so that its change is not lost."""
    number = float(written)
    return number if abs(number) < 1e300 and (len(written) < 17 or repr(number) == written) else written


def _changes(path: str, old: Any, new: Any, depth: int) -> Iterator[JsonChange]:
    if depth < MAX_DEPTH and isinstance(old, dict) and isinstance(new, dict):
        steps = _members(old, new)
    elif depth < MAX_DEPTH and isinstance(old, list) and isinstance(new, list):
        steps = _elements(old, new)
    else:
        # In Python, true equals 1.
        if old != new or isinstance(old, bool) != isinstance(new, bool):
            yield JsonChange(path, old, new)
        return
    for step, before, after in steps:
        yield from _changes(path + step[:200], before, after, depth + 1)


_Steps = Iterator[tuple[str, Any, Any]]


def _members(old: dict[str, Any], new: dict[str, Any]) -> _Steps:
    for name in new | old:
        step = f".{name}" if _PLAIN_NAME.fullmatch(name) else f"[{_written(name)}]"
        yield step, old.get(name, _ABSENT), new.get(name, _ABSENT)


def _elements(old: list[Any], new: list[Any]) -> _Steps:
    if name := _id_name(old, new):
        before, after = ({element[name]: element for element in side} for side in (old, new))
        for key in after | before:
            yield f"[{name}={_written(key)}]", before.get(key, _ABSENT), after.get(key, _ABSENT)
        return
    # Aligned first, so that an insertion does not change every later index.
    i = j = 0
    for block in diff_lines(*("\n".join(map(_written, side)) for side in (old, new))).blocks:
        pairs = zip_longest(old[i : i + len(block.old)], new[j : j + len(block.new)], fillvalue=_ABSENT)
        for n, (before_, after_) in enumerate(pairs if block.changed else ()):
            yield f"[{(i if after_ is _ABSENT else j) + n}]", before_, after_
        i, j = i + len(block.old), j + len(block.new)


def _id_name(old: list[Any], new: list[Any]) -> str | None:
    """Return the name of a member that tells all elements apart on each side, if there is one."""
    if not (old or new) or not all(isinstance(element, dict) for element in (*old, *new)):
        return None
    first = (new or old)[0]
    own = [name for name in first if name.endswith(("Id", "_id", "ID"))][:5]
    for name in (*ID_NAMES, *own, "url", *TITLE_NAMES):
        if name in first and _tells_apart(name, old) and _tells_apart(name, new):
            return name
    return None


def _tells_apart(name: str, elements: list[dict[str, Any]]) -> bool:
    keys = Counter(key for element in elements if type(key := element.get(name)) in (str, int))
    return len(keys) == len(elements)


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _written(value: Any) -> str:
    """Write a value for people. An escaped lone surrogate is valid JSON, but cannot be sent."""
    text = _encode(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _bounded(value: Any) -> Any:
    written = _written(value)
    return json.loads(written) if len(written) <= 300 else short(written)
