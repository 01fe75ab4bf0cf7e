"""JSON and MongoDB's Extended JSON: one value, an array, or one value after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import untag

_START = re.compile(
    r"""\s*+(?://[^\n]*+\s*+|(?!))*+(?:\[\s*+|(?!))*+(?:\{(?!\s*\w+:)|(?<=[\[\s])(?:["\]]|\Z))"""
)
_BETWEEN = re.compile(r"(?:[\s,\ufeff]+|//[^\n]*)*")


class JsonValue(Struct, frozen=True):
    line: int
    value: Any
    """An InvalidInputError where just this item cannot be read."""


def is_json(head: str) -> bool:
    return head.lstrip().startswith(("[", "{", "//")) and bool(_START.match(head))


def is_json_lines(head: str) -> bool:
    lines = [line for line in head.replace("\ufeff", "").split("\n") if line.strip()]
    whole = sum(line.lstrip().startswith("{") and line.rstrip(" \t,").endswith("}") for line in lines)
    spread = any(line.rstrip().endswith(("[", "{")) or line.lstrip().startswith("[") for line in lines[:2])
    return len(lines) > 1 and whole * 2 >= len(lines) and not spread


def read_json(source: ImportSource) -> Iterator[JsonValue]:
    """Each value, or each item of an array. Raises InvalidInputError, and then before the first."""
    if is_json_lines(source.head):
        yield from _lines(source)
        return
    text = source.text()
    # Parsing twice costs less than holding every value, and a broken file must not be half imported.
    for _ in _items(text):
        pass
    yield from _items(text)


def _lines(source: ImportSource) -> Iterator[JsonValue]:
    with source.open_text() as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield from list(_items(line.rstrip(), number))
            except InvalidInputError as error:
                yield JsonValue(number, InvalidInputError(str(error).partition(", ")[2]))


def _items(text: str, first_line: int = 1) -> Iterator[JsonValue]:
    repeated: list[str] = []

    def build(pairs: list[tuple[str, Any]]) -> object:
        if len(fields := dict(pairs)) < len(pairs):
            repeated.append(Counter(name for name, _ in pairs).most_common(1)[0][0])
        return untag(fields)

    decoder = json.JSONDecoder(object_pairs_hook=build)
    line, counted, position, in_array = first_line, 0, 0, False
    while (between := _BETWEEN.match(text, position)) and (position := between.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if text[position] == ("]" if in_array else "["):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            place = f"line {first_line + error.lineno - 1}, column {error.colno}"
            raise InvalidInputError(f"{place}: this is not JSON ({error.msg.lower()})") from None
        except (RecursionError, ValueError):
            cause = "the JSON nests too deep or has too long a number"
            raise InvalidInputError(f"line {line}, {cause}") from None
        yield JsonValue(
            line, InvalidInputError(f"{repeated[0]!r} is set twice; keep one") if repeated else value
        )
        repeated.clear()
    if in_array:
        raise InvalidInputError(f"line {line}, the array never ends; the file may be cut off")
