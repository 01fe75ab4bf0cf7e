"""The file that `apply` is given."""

import re
from pathlib import Path

from pagebell.importers.entry import ImportEntry
from pagebell.importers.formats import task_files
from pagebell.importers.formats import urls as url_list
from pagebell.importers.recognition import format_of
from pagebell.importers.source import ImportSource, open_source
from pagebell.operations.files.archive.format import is_archive
from pagebell_core.errors import InvalidInputError

_EMPTY_LIST = re.compile(r"""(?m)^(?:[^#\n]*tasks["']?\s*:)?\s*\[\s*\]""")
_TASK_FILES = (task_files.JSON, task_files.JSON_LINES, task_files.YAML, url_list.FORMAT, None)
"""A YAML list of bare URLs looks like any list of URLs, and an empty one like nothing."""


def read_wanted(file: Path) -> tuple[str, list[ImportEntry]]:
    """The name that stands for the file from one run to the next, and its tasks."""
    try:
        with open_source(file) as source:
            entries, name = _entries(source), task_files.name_of(source)
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}") from None
    # A pipe's path is used again for other content.
    if not (name or file.is_file()):
        raise InvalidInputError(
            f"{file} is a pipe; put a `name` beside `tasks` to say which tasks it manages"
        )
    return f"name:{name}" if name else f"path:{file.resolve()}", entries


def _entries(source: ImportSource) -> list[ImportEntry]:
    if source.folder is not None or is_archive(source) or format_of(source) not in _TASK_FILES:
        raise InvalidInputError(
            "it is no task file; read it with `pagebell import`, and `pagebell export tasks.yaml` writes one"
        )
    entries = [each for each in task_files.read_task_file(source) if isinstance(each, ImportEntry)]
    # A file that a failed step has emptied must not prune every task.
    if not entries and not _EMPTY_LIST.search(source.head):
        raise InvalidInputError("it holds no tasks; if you mean that, write `tasks: []`")
    return entries
