"""Read tasks from a list of URLs, one on each line."""

import re
from collections.abc import Iterable, Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.cells import is_url, web_address
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

_DECORATION = re.compile(r"^(?:[-*•]|[0-9]{1,6}[.)])\s+|\s#(?:\s.*)?$")
_LINK = re.compile(r"\[([^\]]*)\]\((\S+)\)")
_SEPARATOR = re.compile("[,;]")
_SECOND_COLUMN = re.compile(r"[^?]*[,;]\D")
_ADD_A_HEADER = "to give more than a URL, put a header such as URL,Name above the columns"


def _lines(text: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text, 1):
        line = _DECORATION.sub("", line.strip().lstrip("\ufeff")).rstrip(",; \t")
        if line and not line.startswith(("#", "//")) and line != "---":
            yield number, line


def _recognises(source: ImportSource) -> bool:
    lines = [line for _, line in _lines(source.head.split("\n"))]
    urls = sum(is_url(_fields(line)["pageURL"].split()[0]) for line in lines)
    return urls > 0 and urls * 3 >= len(lines)


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    _require_one_column(source.head)
    started = False
    for number, line in _lines(source.lines()):
        fields = _fields(line)
        started = started or is_url(fields["pageURL"]) or "/" in line.split()[0]
        if not started and "://" not in line:
            yield ImportLoss(f"line {number} was taken for a title")
        elif len(words := fields["pageURL"].split()) > 1 or re.search("[,;]https?://", words[0]):
            cause = "the line holds more than a URL; write a space in a URL as %20, and"
            yield ImportEntry(f"line {number}", InvalidInputError(f"{cause} {_ADD_A_HEADER}"))
        else:
            yield ImportEntry(f"line {number}", fields, is_listed_address=True)


def _require_one_column(head: str) -> None:
    """Refuse columns without a header. A comma may be part of a URL, so they would give wrong addresses."""
    lines = [(number, line) for number, line in _lines(head.split("\n")) if is_url(line)]
    if all(_SEPARATOR.search(line) for _, line in lines):
        for number, line in lines:
            if _SECOND_COLUMN.match(line):
                raise InvalidInputError(
                    f"line {number}: a comma or semicolon may part columns or belong to the URL; "
                    f"{_ADD_A_HEADER}, or else just the header URL"
                )


def _fields(line: str) -> Fields:
    if link := _LINK.fullmatch(line):
        return {"pageURL": link[2], "extra": {"alias": link[1]}}
    return {"pageURL": web_address(line) or line}


FORMAT = FileFormat("urls", "a list of URLs", _recognises, _read)
