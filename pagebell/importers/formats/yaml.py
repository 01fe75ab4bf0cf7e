"""Parse YAML within limits, so that a value means what it looks like.

Only `true`, `false`, `null`, `~` and numbers in their shortest spelling are anything but text. So `no`,
`12:30`, `010`, `1.10` and `2027-03-04` stay as they were typed, and every key is text.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import yaml
from msgspec import Struct

from pagebell_core.errors import InvalidInputError

MAX_CHARACTERS = 64 * 1024 * 1024
MAX_DEPTH = 64
ALIAS_ALLOWANCE = 1_000_000
ALIAS_FACTOR = 20
"""With its aliases expanded, a text may have this many times its length, plus `ALIAS_ALLOWANCE`."""

_NODE_SIZE = 8
"""The characters that a node counts for, besides its text."""
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]{1,3})?")
_STANDARD = "tag:yaml.org,2002:"
_PLAIN, _MERGE = "tag:pagebell:plain", _STANDARD + "merge"
_SHAPES = {_STANDARD + "seq": "sequence", _STANDARD + "map": "mapping"}
_NO_BREAK = "a no-break space stands where YAML needs a plain one; retype it"
_FAILED_ENTRY = re.compile(r"\xa0|(?:[\w.-]+:|-)\xa0")


class YamlDocument(Struct, frozen=True):
    line: int
    value: Any
    _item_lines: dict[int, list[int]]

    __repr__ = object.__repr__  # The fields may hold secrets.

    def line_of(self, items: list[Any], index: int) -> int:
        """Return the line where an item of one of the document's lists starts."""
        return self._item_lines[id(items)][index]


def read_yaml(text: str) -> Iterator[YamlDocument]:
    """Yield each document that is not empty. Raises InvalidInputError, as `line N: cause`."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidInputError("the YAML is larger than 64 MiB; split it, or use JSON Lines")
    try:
        yield from _Loader(text).documents()
    except yaml.MarkedYAMLError as error:
        raise InvalidInputError(_explain(error, text)) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise InvalidInputError(f"line {line}: YAML cannot hold a control character; remove it") from None


def plain_value(text: str) -> object:
    """Return the value of text without quotes. A writer must quote each text that this would change."""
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


def _invalid(node: yaml.Node, cause: str) -> InvalidInputError:
    return InvalidInputError(f"line {node.start_mark.line + 1}: {cause}")


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """A safe loader that checks each document against the limits before it builds any value of it."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}
    yaml_constructors: ClassVar[dict[Any, Any]] = {}

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._text = text
        self._allowance = ALIAS_ALLOWANCE + ALIAS_FACTOR * len(text)
        self._depth = 0
        self._item_lines: dict[int, list[int]] = {}

    def documents(self) -> Iterator[YamlDocument]:
        while self.check_node():
            node, self._item_lines = self.get_node(), {}
            self._check(node, 1)
            if (value := self.construct_object(node)) is not None:
                yield YamlDocument(node.start_mark.line + 1, value, self._item_lines)

    # The parser calls these two around each node. In C it could overflow the stack before `_check` runs.
    def descend_resolver(self, parent: yaml.Node, _index: object) -> None:
        self._depth += 1
        _require_shallow(parent, self._depth - 1)

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def _check(self, node: yaml.Node, depth: int) -> None:
        """Walk the document as it will be once its aliases are expanded."""
        self._allowance -= _NODE_SIZE + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self._allowance < 0:
            raise _invalid(node, f"aliases make the YAML more than {ALIAS_FACTOR} times as large; use fewer")
        if node.tag not in self.yaml_constructors or _SHAPES.get(node.tag, "scalar") != node.id:  # type: ignore[attr-defined]
            raise _invalid(node, f"the tag {node.tag!r} is not read; put text that starts with ! in quotes")
        if isinstance(node, yaml.ScalarNode):
            self._require_plain_spaces(node)
            return
        _require_shallow(node, depth)
        is_mapping = isinstance(node, yaml.MappingNode)
        if is_mapping:
            _require_distinct_keys(node)
        for child in chain.from_iterable(node.value) if is_mapping else node.value:
            self._check(child, depth + 1)

    def _require_plain_spaces(self, node: yaml.ScalarNode) -> None:
        """Refuse text copied from a web page, which may parse with a line taken for a value or outer key."""
        if not node.style and _FAILED_ENTRY.match(node.value):
            start = node.start_mark
            if not self._text_lines[start.line][: start.column].strip(" -"):
                raise _invalid(node, _NO_BREAK)

    @cached_property
    def _text_lines(self) -> list[str]:
        return re.split("\r\n|[\n\r\x85\u2028\u2029]", self._text)

    def construct_object(self, node: yaml.Node, deep: bool = True) -> object:
        """Build a new value each time, so that two aliases of one anchor share nothing."""
        return self.yaml_constructors[node.tag](self, node)

    def construct_list(self, node: yaml.SequenceNode) -> list[object]:
        items: list[object] = self.construct_sequence(node)
        self._item_lines[id(items)] = [child.start_mark.line + 1 for child in node.value]
        return items

    def construct_dict(self, node: yaml.MappingNode) -> dict[str, object]:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value) for key, value in node.value}


def _require_shallow(node: yaml.Node, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _invalid(node, f"the YAML nests more than {MAX_DEPTH} levels deep; flatten it")


def _require_distinct_keys(mapping: yaml.Node) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _invalid(key, "a key must be text; put text that starts with { or [ in quotes")
        if key.value in seen and key.tag != _MERGE:
            raise _invalid(key, f"{key.value!r} is set twice; keep one, or start the next task with `- `")
        seen.add(key.value)


_Loader.add_implicit_resolver(_MERGE, re.compile("<<$"), ["<"])
_Loader.add_implicit_resolver(_PLAIN, re.compile(""), None)
_Loader.add_constructor(_STANDARD + "seq", _Loader.construct_list)
_Loader.add_constructor(_STANDARD + "map", _Loader.construct_dict)
for _name in ("str", "timestamp", "merge", "python/str", "python/unicode"):
    _Loader.add_constructor(_STANDARD + _name, _Loader.construct_scalar)
for _tag in (_PLAIN, *(_STANDARD + name for name in ("int", "float", "bool", "null"))):
    _Loader.add_constructor(_tag, lambda _, node: plain_value(node.value))
