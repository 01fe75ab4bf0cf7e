"""Read another tool's settings by type, and keep track of which were read."""

import json
import math
from collections.abc import Iterator

from pagebell_core.errors import InvalidInputError

_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}
_LARGEST = 1e15


class MonitorOptions:
    """A set of settings. A wrong type raises InvalidInputError, which names the key and never the value."""

    def __init__(self, values: object, name: str) -> None:
        if values is not None and not isinstance(values, dict):
            raise InvalidInputError(f"{name} is not a set of named values")
        self.name = name
        self.values: dict[str, object] = values or {}
        self._read: set[str] = set()

    def raw(self, key: str) -> object:
        self._read.add(key)
        return self.values.get(key)

    def is_set(self, key: str) -> bool:
        return bool(self.raw(key))

    def skip(self, *keys: str) -> None:
        self._read.update(keys)

    def unread(self) -> Iterator[str]:
        """Yield the keys that are set and that nothing has asked for."""
        return (key for key, value in self.values.items() if value and key not in self._read)

    def text(self, key: str) -> str:
        return self._text(key, self.raw(key))

    def texts(self, key: str) -> list[str]:
        """Read a list of texts, without the blank ones. A single text counts as a list of one."""
        return [text for item in self.items(key) if (text := self._text(key, item)).strip()]

    def items(self, key: str) -> list[object]:
        value = self.raw(key)
        return value if isinstance(value, list) else [value] if value else []

    def pairs(self, key: str) -> dict[str, str]:
        return {name: self._text(key, value) for name, value in self.section(key).values.items()}

    def section(self, key: str) -> "MonitorOptions":
        return MonitorOptions(self.raw(key) or None, key)

    def sections(self, key: str, name: str) -> "list[MonitorOptions]":
        """Read a list of sections. `name` is what messages call one of them."""
        return [MonitorOptions(item, name) for item in self.items(key)]

    def embedded(self, key: str) -> "MonitorOptions":
        """Read a section that may be written as JSON inside a text."""
        value = self.raw(key) or None
        return MonitorOptions(_parse_json(value, key) if isinstance(value, str) else value, key)

    def flag(self, key: str, default: bool = False) -> bool:
        if (value := self.raw(key)) in (None, ""):
            return default
        if (flag := _FLAGS.get(self._text(key, value).lower())) is None:
            raise InvalidInputError(f"{key} is neither true nor false")
        return flag

    def number(self, key: str) -> float:
        """Read a number, which is 0 where the key is not set."""
        if (number := number_of(self.text(key).strip() or "0")) is None:
            raise InvalidInputError(f"{key} is not a number")
        return number

    def _text(self, key: str, value: object) -> str:
        if isinstance(value, dict | list):
            raise InvalidInputError(f"{key} holds a {type(value).__name__} where a text belongs")
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def number_of(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    if not math.isfinite(number) or abs(number) >= _LARGEST:
        return None
    return int(number) if number.is_integer() else number


def parse_options(text: str, name: str) -> MonitorOptions:
    return MonitorOptions(_parse_json(text, name), name)


def _parse_json(text: str, name: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"{name} is not JSON (line {error.lineno}: {error.msg.lower()})") from None
    except (RecursionError, ValueError):
        raise InvalidInputError(f"{name} nests too deep or has too long a number") from None
