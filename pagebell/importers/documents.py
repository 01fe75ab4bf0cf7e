"""Task documents as JSON: one, an array, or one after another as in JSON Lines and mongoexport."""

import json
import re
from collections.abc import Iterator

from pagebell.importers.entry import Entry
from pagebell_core.documents import untag
from pagebell_core.errors import InvalidInputError

_DECODER = json.JSONDecoder(object_hook=untag)
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def read_documents(text: str) -> list[Entry]:
    """In JSON Lines a broken line is one refused entry. Raises InvalidInputError if nothing can be read."""
    try:
        values = list(_values(text))
    except InvalidInputError:
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if not _is_json_lines([line for _, line in lines]):
            raise
        return [entry for number, line in lines for entry in _line(number, line)]
    if not values:
        raise InvalidInputError("the file is empty")
    return [entry for line, value in values for entry in _entries(f"line {line}", value)]


def _is_json_lines(lines: list[str]) -> bool:
    whole = sum(line.startswith("{") and line.rstrip(" \t,").endswith("}") for line in lines)
    return whole > 0 and whole * 2 >= len(lines) and not lines[0].lstrip().startswith("[")


def _line(number: int, line: str) -> list[Entry]:
    try:
        return [entry for _, value in _values(line, number) for entry in _entries(f"line {number}", value)]
    except InvalidInputError as error:
        return [Entry(f"line {number}", InvalidInputError(str(error).partition(", ")[2]))]


def _values(text: str, line: int = 1) -> Iterator[tuple[int, object]]:
    first_line, counted, position = line, 0, 0
    while (between := _BETWEEN.match(text, position)) and (position := between.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            place = f"line {first_line + error.lineno - 1}, column {error.colno}"
            raise InvalidInputError(f"{place}: this is not JSON ({error.msg.lower()})") from None
        except (RecursionError, ValueError):
            raise InvalidInputError(
                f"line {line}, the JSON nests too deep or has too long a number"
            ) from None
        yield line, value


def _entries(place: str, value: object) -> list[Entry]:
    if isinstance(value, dict) and "pageURL" not in value and isinstance(value.get("tasks"), list):
        value = value["tasks"]
    if isinstance(value, list):
        return [_entry(f"task {number}", item) for number, item in enumerate(value, 1)]
    return [_entry(place, value)]


def _entry(place: str, value: object) -> Entry:
    if isinstance(value, dict):
        return Entry(place, value)
    return Entry(place, InvalidInputError('a task is an object, like {"pageURL": "https://example.com/"}'))
