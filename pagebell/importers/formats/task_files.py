"""Read Pagebell's own task documents from JSON or YAML: one, a list, or `tasks` with their `defaults`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.dates import with_iso_dates
from pagebell.importers.formats.json import is_json, is_json_lines, read_json
from pagebell.importers.formats.yaml import YamlDocument, read_yaml
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.prices import PRICE_SUMMARY
from pagebell_core.task.documents import Fields, dump_extended, untag
from pagebell_core.task.patch import with_defaults
from pagebell_core.text_files import MAX_FILE_BYTES

_FILE_KEYS = ("name", "defaults", "tasks", "$schema")
_YAML_KEY = re.compile(r"""(?:^[ \t-]*|[{,] ?)["']?(?:pageURL|tasks|defaults)["']? *:(?:\s|$)""", re.M | re.I)
_LOST_SELECTOR = re.compile(
    r"""^[ -]*(?:cssSelector|remove|items):(?: [^#'"\n|>]*)? (#[^\s#]+)|^ *- (#[^\s#]+) *$""", re.M
)


class _TopLevelValue(Struct, frozen=True):
    """A value at the top of a file."""

    line: int
    value: Any
    document: YamlDocument | None = None

    def place_of(self, items: list[Any], index: int) -> str:
        return f"line {self.document.line_of(items, index)}" if self.document else f"task {index + 1}"


def read_task_file(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    """Yield an entry for each task of the file. Raises InvalidInputError."""
    for part in _parts(source):
        if _holds_tasks(part.value):
            yield from _listed(part, *_defaults_and_tasks(part))
        elif isinstance(part.value, list) and part.document:
            yield from _listed(part, {}, part.value)
        else:
            yield _entry(f"line {part.line}", {}, part.value)


def name_of(source: ImportSource) -> str | None:
    """Return the `name` that stands beside `tasks`, if there is one."""
    for part in _parts(source):
        if _holds_tasks(part.value) and part.value.get("name") is not None:
            return str(part.value["name"])
    return None


def _parts(source: ImportSource) -> Iterator[_TopLevelValue]:
    if is_json(source.head):
        return (_TopLevelValue(item.line, item.value) for item in read_json(source))
    text = source.text
    if lost := _LOST_SELECTOR.search(text):
        line = text.count("\n", 0, lost.start()) + 1
        raise InvalidInputError(
            f"line {line}: YAML reads {lost[1] or lost[2]} as a comment; put the selector in quotes, "
            "or a space after the # of a comment"
        )
    documents = list(read_yaml(text))  # A broken file must not be half imported.
    return (_TopLevelValue(each.line, _untagged(each.value), each) for each in documents)


def _untagged(value: object) -> object:
    """Decode Extended JSON in place, because a document finds the lines of its lists by their identity."""
    if isinstance(value, list):
        value[:] = map(_untagged, value)
    elif isinstance(value, dict):
        value.update({name: _untagged(item) for name, item in value.items()})
        return untag(value)
    return value


def _holds_tasks(value: object) -> bool:
    return isinstance(value, dict) and "pageURL" not in value and ("tasks" in value or "defaults" in value)


def _defaults_and_tasks(part: _TopLevelValue) -> tuple[Fields, list[Any]]:
    defaults, tasks = part.value.get("defaults") or {}, part.value.get("tasks") or []
    for name in part.value:
        if name not in _FILE_KEYS and not name.startswith("x-"):
            fix = "put it under defaults, or start its name with x-"
            raise InvalidInputError(f"{name!r} has no meaning beside tasks; {fix}")
    if not isinstance(defaults, dict) or "_id" in defaults:
        raise InvalidInputError("defaults must hold fields of a task, other than _id")
    if not isinstance(tasks, list) or "tasks" not in part.value:
        raise InvalidInputError("tasks must be a list; in YAML, start each task with `- `")
    if len(dump_extended(defaults)) * len(tasks) > MAX_FILE_BYTES:
        raise InvalidInputError("with the defaults in each task, it is larger than 256 MiB; split it")
    return defaults, tasks


def _listed(part: _TopLevelValue, defaults: Fields, tasks: list[Any]) -> Iterator[ImportEntry]:
    for index, task in enumerate(tasks):
        if task is not None:
            yield _entry(part.place_of(tasks, index), defaults, task)


def _entry(place: str, defaults: Fields, value: object) -> ImportEntry:
    if isinstance(value, str):
        value = {"pageURL": value}
    if isinstance(value, dict):
        value.pop(PRICE_SUMMARY, None)
        try:
            return ImportEntry(place, with_iso_dates(with_defaults(defaults, value) if defaults else value))
        except InvalidInputError as error:
            return ImportEntry(place, error)
    no_task = InvalidInputError('a task is an object, like {"pageURL": "https://example.com/"}')
    return ImportEntry(place, value if isinstance(value, InvalidInputError) else no_task)


JSON_LINES = FileFormat(
    "jsonl",
    "task documents in JSON Lines",
    lambda source: is_json(source.head) and is_json_lines(source.head),
    read_task_file,
)
JSON = FileFormat("json", "task documents in JSON", lambda source: is_json(source.head), read_task_file)
YAML = FileFormat(
    "yaml", "task documents in YAML", lambda source: bool(_YAML_KEY.search(source.head)), read_task_file
)
