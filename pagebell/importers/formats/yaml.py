"""YAML within limits, in which a value means what it looks like.

Only `true`, `false`, `null`, `~` and numbers in their shortest spelling are anything but text. So `no`,
`12:30`, `010`, `1.10` and `2027-03-04` stay as they were typed, and every key is text.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from typing import Any

import yaml
from msgspec import Struct, field

from pagebell_core.errors import InvalidInputError

MAX_CHARACTERS = 64 * 1024 * 1024
MAX_DEPTH = 64
ALIAS_ALLOWANCE = 1_000_000
ALIAS_FACTOR = 20
"""Aliases may add `ALIAS_ALLOWANCE` characters, and this many times the length of the text."""

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]{1,3})?")
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_STANDARD + name for name in ("str", "timestamp", "python/str", "python/unicode"))}
_OTHER_TAGS = {None, *(_STANDARD + name for name in ("int", "float", "bool", "null", "seq", "map", "merge"))}
_ANCHOR_HINT = "put text that starts with * or & in quotes"
_NO_BREAK = "a no-break space stands where YAML needs a plain one; retype it"
_FAILED_ENTRY = re.compile(r"(?:[\w.-]+:|-)\xa0")


class YamlDocument(Struct, frozen=True):
    line: int
    value: Any
    _lines: dict[tuple[int, int], int] = field(default_factory=dict)

    __repr__ = object.__repr__  # The fields may hold secrets.

    def line_of(self, items: list[Any], index: int) -> int:
        """Where an item of one of the document's lists starts."""
        return self._lines.get((id(items), index), self.line)


def read_yaml(text: str) -> Iterator[YamlDocument]:
    """Each document that is not empty. Raises InvalidInputError, as `line N: cause`."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidInputError("the YAML is larger than 64 MiB; split it, or use JSON Lines")
    builder = _Builder(text)
    try:
        while not isinstance(event := builder.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                document = builder.document()
                if document.value is not None:
                    yield document
    except yaml.MarkedYAMLError as error:
        raise InvalidInputError(_explain(error, text)) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise InvalidInputError(f"line {line}: YAML cannot hold a control character; remove it") from None


def plain_value(text: str) -> object:
    """What text without quotes stands for. A writer must quote each text that this would change."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if (decimal := _DECIMAL.fullmatch(text)) and (decimal[1] or repr(float(text)) == text):
        return float(text)
    return text


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    problem, mark = error.problem or "", error.problem_mark
    if error.context_mark and re.search("end of stream|expected ':'|expected ','|alphabetic", problem):
        mark = error.context_mark
    line = mark.line + 1 if mark else 1
    near = text.split("\n", line)[:line][-2:]
    if odd := [n for n, each in enumerate(near, line - len(near) + 1) if re.search("^ *\xa0|[:-]\xa0", each)]:
        return f"line {odd[0]}: {_NO_BREAK}"
    if re.match(" *\t", near[-1]):
        return f"line {line}: YAML is indented with spaces, and this line has a tab"
    hint = "check the indentation, and put text that holds `: ` or starts with a symbol in quotes"
    return f"line {line}: this is not valid YAML ({problem}); {hint}"


def _refusal(event: Any, cause: str) -> InvalidInputError:
    return InvalidInputError(f"line {event.start_mark.line + 1}: {cause}")


class _Builder:
    """Builds values from the parser's events, so that each limit applies before the work is done."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events = yaml.parse(text, _PARSER)
        self._allowance = ALIAS_ALLOWANCE + ALIAS_FACTOR * len(text)
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._lines: dict[tuple[int, int], int] = {}
        self._size = self._deepest = 0

    def next_event(self) -> Any:
        return next(self._events)

    def document(self) -> YamlDocument:
        self._anchors, self._lines = {}, {}
        event = self.next_event()
        return YamlDocument(event.start_mark.line + 1, self._value(event, 0), self._lines)

    def _value(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._node(event, depth)
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._node(event, depth)
        self._anchors[event.anchor] = (value, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _node(self, event: Any, depth: int) -> object:
        if event.tag not in _OTHER_TAGS and event.tag not in _TEXT_TAGS:
            raise _refusal(event, f"the tag {event.tag!r} is not read; put text that starts with ! in quotes")
        if isinstance(event, yaml.ScalarEvent):
            self._require_spaces(event)
            self._size += len(event.value) + 8
            is_text = event.tag in _TEXT_TAGS or (event.style and event.tag is None)
            return event.value if is_text else plain_value(event.value)
        self._size += 8
        self._reach(event, depth + 1)
        return self._list(depth) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(depth)

    def _require_spaces(self, event: Any) -> None:
        """Text copied from a web page may still parse, with a line taken for a value or for an outer key."""
        if "\xa0" in event.value and not event.style:
            start = event.start_mark
            opens_line = not self._text_lines[start.line][: start.column].strip(" -")
            if opens_line and (event.value[0] == "\xa0" or _FAILED_ENTRY.match(event.value)):
                raise _refusal(event, _NO_BREAK)

    @cached_property
    def _text_lines(self) -> list[str]:
        return re.split("\r\n|[\n\r\x85\u2028\u2029]", self._text)

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _refusal(event, f"the YAML nests more than {MAX_DEPTH} levels deep; flatten it")
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> object:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"*{event.anchor} names no finished anchor above it; {_ANCHOR_HINT}")
        value, size, height = self._anchors[event.anchor]
        self._reach(event, depth + height)
        self._size += size
        self._allowance -= size
        if self._allowance < 0:
            raise _refusal(event, f"aliases make the YAML more than {ALIAS_FACTOR} times as large; use fewer")
        return deepcopy(value)

    def _list(self, depth: int) -> list[object]:
        items: list[object] = []
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            self._lines[id(items), len(items)] = event.start_mark.line + 1
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        while not isinstance(key := self.next_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _refusal(key, "a key must be text; put text that starts with { or [ in quotes")
            self._require_spaces(key)
            if key.value in own:
                raise _refusal(key, f"{key.value!r} is set twice; keep one, or start the next task with `- `")
            self._size += len(key.value)
            value = self._value(self.next_event(), depth + 1)
            if key.value == "<<" and not key.style:
                merged = _merged(key, value) | merged
            else:
                own[key.value] = value
        return merged | own if merged else own


def _merged(key: Any, value: object) -> dict[str, object]:
    """What `<<` brings in. Of several mappings the first wins."""
    merged: dict[str, object] = {}
    for mapping in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(mapping, dict):
            raise _refusal(key, "<< takes a mapping or a list of mappings")
        merged |= mapping
    return merged
