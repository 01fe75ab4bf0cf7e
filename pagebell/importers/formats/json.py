"""Parse JSON and MongoDB's Extended JSON: one value, an array, or one value after another."""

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
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_NEXT_ITEM = re.compile(r"[^\s,]")
_SYNTAX_CHECKER = json.JSONDecoder(object_pairs_hook=lambda _: None)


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
    """Yield each value, or each item of an array. Bad syntax raises InvalidInputError before the first."""
    if not is_json_lines(source.head):
        yield from _values(source.text)
        return
    for number, line in enumerate(source.lines(), 1):
        try:
            yield from _values(line.rstrip(), number)
        except InvalidInputError as error:
            yield JsonValue(number, InvalidInputError(str(error).partition(", ")[2]))


def _values(text: str, first_line: int = 1) -> Iterator[JsonValue]:
    repeated: list[str] = []

    def build(pairs: list[tuple[str, Any]]) -> object:
        if len(fields := dict(pairs)) < len(pairs):
            repeated.append(Counter(name for name, _ in pairs).most_common(1)[0][0])
        return untag(fields)

    # Parsing twice costs less than holding every value, and a broken file must not be half imported.
    line, counted, decoder = first_line, 0, json.JSONDecoder(object_pairs_hook=build)
    try:
        starts = list(_value_starts(text))
        for start in starts:
            line, counted = line + text.count("\n", counted, start), start
            value = decoder.raw_decode(text, start)[0]
            if repeated:
                value = InvalidInputError(f"{repeated[0]!r} is set twice; keep one")
            yield JsonValue(line, value)
            repeated.clear()
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InvalidInputError(f"{place}: this is not JSON ({error.msg.lower()})") from None
    except (RecursionError, ValueError):
        raise InvalidInputError(f"line {line}, the JSON nests too deep or has too long a number") from None


def _value_starts(text: str) -> Iterator[int]:
    """Check the syntax, and yield the offset of each value at the top, or of its items if it is an array."""
    end = 0
    while found := _NEXT_VALUE.search(text, end):
        start = found.start()
        end = _SYNTAX_CHECKER.raw_decode(text, start)[1]
        if text[start] != "[":
            yield start
            continue
        position = start + 1
        while item := _NEXT_ITEM.search(text, position, end - 1):
            yield item.start()
            position = _SYNTAX_CHECKER.raw_decode(text, item.start())[1]
