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
_NAMED = re.compile(r"(?![a-z]\w*:)((?:(?!://).){1,200}?)[ :=>–—-]{0,4} (https?://\S+)")
_SEPARATOR = re.compile("[,;]")
_URL_TAIL = re.compile(r"_\S*|[\w%.+-]+=\S*|(?!n/a$|[0-9/]+$)[a-z0-9%_.+-]+/\S*")
_PAGE_FILE = re.compile(r"\S{1,500}\.(?:html?|php|aspx?)\b\S*")
_COORDINATES = re.compile(r"[0-9]\.[0-9]+,-?[0-9]+\.[0-9]")
_CELL = re.compile(r"[$€£]?[0-9]{1,4}(?:[.,][0-9]{2})?[$€£]?|[A-Z][a-z]+")
_ADD_A_HEADER = "to give more than a URL, put a header such as URL,Name above the columns"


def continues_url(url: str, rest: str = "", *later: str) -> bool:
    """Tell whether what follows a comma or a semicolon is surely more of the URL before it."""
    if rest.isdigit() and any(_PAGE_FILE.fullmatch(each) and "://" not in each for each in later):
        return True
    is_tail = (_URL_TAIL.fullmatch(rest) or _PAGE_FILE.fullmatch(rest)) and "://" not in rest
    return bool(is_tail or _COORDINATES.search(f"{url[-12:]},{rest[:12]}"))


def starts_column(url: str, rest: str, *later: str) -> bool:
    """Tell whether it is rather a cell of its own. A query often holds a list of words or of numbers."""
    if continues_url(url, rest, *later):
        return False
    if "?" not in url or re.search(r"[\s$€£@]|^[A-Z][a-z]", rest):
        return True
    return bool(_CELL.fullmatch(rest)) and not re.search("=[0-9.]+$", url)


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
        elif len(words := fields["pageURL"].split()) > 1 or _has_second_cell(words[0]):
            cause = "the line holds more than a URL; write a space in a URL as %20, and"
            yield ImportEntry(f"line {number}", InvalidInputError(f"{cause} {_ADD_A_HEADER}"))
        else:
            yield ImportEntry(f"line {number}", fields, is_listed_address=True)


def _has_second_cell(line: str) -> bool:
    url, *rest = _SEPARATOR.split(line, 1)
    is_cell = rest and _CELL.fullmatch(rest[0]) and starts_column(url, rest[0])
    return bool(is_cell or re.search("[,;]https?://", line))


def _require_one_column(head: str) -> None:
    """Refuse a list whose every line ends like `?id=7,199`, where the last number may be a column."""
    lines = [(number, line) for number, line in _lines(head.split("\n")) if is_url(line)]
    if lines and all(re.search(r"=[0-9]+[,;][0-9.]+$", line) for _, line in lines):
        raise InvalidInputError(
            f"line {lines[0][0]}: a comma or semicolon may part columns or belong to the URL; "
            f"{_ADD_A_HEADER}, or else just the header URL"
        )


def _fields(line: str) -> Fields:
    if link := _LINK.fullmatch(line):
        return {"pageURL": link[2], "extra": {"alias": link[1]}}
    if (named := _NAMED.fullmatch(line)) and not is_url(named[1].split()[0]):
        return {"pageURL": named[2], "extra": {"alias": named[1]}}
    return {"pageURL": web_address(line) or line}


FORMAT = FileFormat("urls", "a list of URLs", _recognises, _read)
