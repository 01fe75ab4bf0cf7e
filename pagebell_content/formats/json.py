"""Write the text of JSON and JSON Lines: one value a line, keys sorted, numbers as they were written."""

import json
import re
from collections.abc import Sequence
from json.encoder import encode_basestring
from operator import itemgetter
from typing import Any, Self

from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.limits import MAX_JSON_DEPTH, SizeBudget, cut_off, too_deep
from pagebell_content.selectors.parsing import Selector

_SPACE = re.compile(r"[ \t\r\n\x1e]*")
_GUARD = re.compile(r"\s*(?:\)\]\}',?|while\(1\);|for ?\(;;\);)?\s*")
"""What some APIs put first, so that no other site can run their answer as a script."""
_SURE_START = re.compile(r'(?:\[\s*+|(?!))*+\{\s*+"|\[\s*+["\[]')
_UNFINISHED_TOKEN = re.compile(r"(?:t|tr|tru|f|fa|fal|fals|n|nu|nul|[-.eE+]{1,2}|\\?u[0-9a-fA-F]{0,4})?\s*")
REMOVED = object()


class _Number(float):
    """Compares as a float in JSONPath filters, and prints with every digit."""

    __slots__ = ("written",)
    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number


_DECODER = json.JSONDecoder(
    # Sorted at once, so that `$.*` does not depend on the order of keys either.
    object_pairs_hook=lambda pairs: dict(sorted(pairs, key=itemgetter(0))),
    parse_float=_Number,
    parse_constant=_Number,
    parse_int=lambda written: int(written) if len(written) < 100 else _Number(written),
    strict=False,
)


def parse_json(source: str, declared: bool) -> list[Any] | None:
    """Return the values of JSON or JSON Lines, or None for any other text. Raises CheckError."""
    position = _end_of(_GUARD, source, 0)
    if not declared and not source.startswith(("{", "["), position):
        return None
    sure = declared or bool(_SURE_START.match(source, position))
    values = []
    try:
        while position < len(source):
            value, end = _DECODER.raw_decode(source, position)
            values.append(value)
            position = _end_of(_SPACE, source, end)
            if position < len(source) and "\n" not in source[end:position]:
                return None
    except RecursionError:
        raise too_deep("JSON", MAX_JSON_DEPTH) from None
    except json.JSONDecodeError as error:
        if sure and (error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.fullmatch(source, error.pos)):
            raise cut_off("JSON") from None
        return None
    return values


def _end_of(optional: re.Pattern[str], source: str, position: int) -> int:
    match = optional.match(source, position)
    return match.end() if match else position


def read_json(values: list[Any], request: ReadRequest) -> SelectedContent:
    for selector in request.selectors:
        if selector.language != "json":
            raise selector.misfit("JSON", "use a JSONPath such as $.price")
    texts = select_json(values, request.selectors, request.remove)
    return SelectedContent(texts, indented=True)


def select_json(
    values: list[Any], selectors: Sequence[Selector], remove: Sequence[Selector]
) -> list[str | None]:
    """Return each selector's text from all values. Everything is matched before anything is removed."""
    found = [_matches(values, selector) for selector in selectors]
    unwanted = [match for rule in remove if rule.language == "json" for match in _matches(values, rule)]
    for match in unwanted:
        if match.parent is not None and _holds(match.parent.obj, match.parts[-1]):
            match.parent.obj[match.parts[-1]] = REMOVED
    budget = SizeBudget()
    if not selectors:
        return [text_of(values, budget)]
    return [
        text_of([m.obj for m in matches if not is_removed(m)], budget) if matches else None
        for matches in found
    ]


def _matches(values: list[Any], selector: Selector) -> list[Any]:
    from pagebell_content.selectors.json_path import run_json_path

    return run_json_path(values, selector.query)


def _holds(container: Any, key: Any) -> bool:
    """Return False for matches that are not members, such as the keys that `~` selects."""
    return key in container if isinstance(container, dict) else isinstance(key, int)


def is_removed(match: Any) -> bool:
    while (parent := match.parent) is not None:
        if _holds(parent.obj, match.parts[-1]) and parent.obj[match.parts[-1]] is REMOVED:
            return True
        match = parent
    return False


def text_of(values: list[Any], budget: SizeBudget) -> str:
    return "\n".join(
        budget.take(value) if isinstance(value, str) else _pretty(value, "\n", budget) for value in values
    )


def _pretty(value: Any, newline: str, budget: SizeBudget) -> str:
    if isinstance(value, str):
        return budget.take(encode_basestring(value))
    if not isinstance(value, dict | list):
        return (
            value.written if isinstance(value, _Number) else "null" if value is None else str(value).lower()
        )
    if len(newline) > 2 * MAX_JSON_DEPTH:
        raise too_deep("JSON", MAX_JSON_DEPTH)
    inner = newline + "  "
    if isinstance(value, dict):
        opening, closing = "{}"
        members = [
            budget.take(f"{inner}{encode_basestring(key)}: ") + _pretty(member, inner, budget)
            for key, member in value.items()
            if member is not REMOVED
        ]
    else:
        opening, closing = "[]"
        members = [
            budget.take(inner) + _pretty(member, inner, budget) for member in value if member is not REMOVED
        ]
    return f"{opening}{','.join(members)}{newline if members else ''}{closing}"
