"""Parse dates as people and spreadsheets spell them, and refuse those that are ambiguous."""

# A cell names no zone; its task supplies one.
# ruff: noqa: DTZ001

import re
from datetime import datetime, time, timedelta

from dateutil import parser

from pagebell_core.clock import SECOND, parse_instant, to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

DATE_FIELDS = ("endTime", "snoozeUntil")

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEAR_LAST = re.compile(r"([0-9]{1,2})([./-]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9])")
_UNAMBIGUOUS = re.compile("^[0-9]{4}[./年-]|^[0-9]{8}(T|$)|[a-zA-Z]{3}")
"""A date that starts with its year, or names its month."""
_LONGEST = 64
_FIX = "write it like 2027-03-04"


class DateColumn:
    """Parses one column. Let it `see` every cell first: a date like 25/03/2027 settles the order for all."""

    def __init__(self) -> None:
        self._day_first: set[bool] = set()

    def see(self, text: str) -> None:
        if found := _YEAR_LAST.match(text):
            first, second = int(found[1]), int(found[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                self._day_first.add(first > 12)

    def read(self, text: str) -> str:
        """Return the date in ISO 8601, with a zone only if the cell names one. Raises InvalidInputError."""
        if re.fullmatch("[0-9]{10}|[0-9]{12,14}", text):
            return to_iso(int(text) * (SECOND if len(text) == 10 else 1))
        try:
            return iso_text(self._parse(text))
        except InvalidInputError:
            raise
        except (ValueError, OverflowError):
            raise InvalidInputError(f"{text[:_LONGEST]!r} is not a whole date; {_FIX}") from None

    def _parse(self, text: str) -> datetime:
        if re.fullmatch("[3-9][0-9]{4}([.,][0-9]+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        if found := _YEAR_LAST.match(text):
            if len(found[4]) == 2 and found[2] == "-":
                raise InvalidInputError(f"in {text!r} the year may come first or last; {_FIX}")
            day_first = self._starts_with_day(found)
            moment = _parse_whole(text, day_first)
            if moment.day == int(found[1 if day_first else 3]):  # dateutil swaps what does not fit.
                return moment
        elif _UNAMBIGUOUS.search(text):
            return _parse_whole(text)
        raise ValueError(text)

    def _starts_with_day(self, found: re.Match[str]) -> bool:
        first, second = int(found[1]), int(found[3])
        if first == second or max(first, second) > 12:
            return first >= second
        if len(self._day_first) == 1:
            return True in self._day_first
        if found[2] == "." and not self._day_first:
            return True
        doubt = ", and the column has both orders" if self._day_first else ""
        raise InvalidInputError(f"{found[0]!r} may start with the day or the month{doubt}; {_FIX}")


def with_iso_dates(task: Fields) -> Fields:
    """Rewrite a task document's dates in ISO 8601 where they need it. Raises InvalidInputError."""
    for name in DATE_FIELDS:
        if isinstance(text := task.get(name), str) and text.strip() and not _is_instant(text):
            try:
                task = task | {name: DateColumn().read(text.strip())}
            except InvalidInputError as error:
                raise InvalidInputError(f"{name}: {error}") from None
    return task


def _is_instant(text: str) -> bool:
    try:
        parse_instant(text)
    except InvalidInputError:
        return False
    return True


def iso_text(moment: datetime) -> str:
    is_a_day = moment.time() == time() and moment.tzinfo is None
    return moment.date().isoformat() if is_a_day else moment.isoformat()


class _DateWords(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "年", "月", "日"]  # noqa: RUF012

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Put a year of two digits into this century, since a task's dates lie ahead."""
        return year + 2000 if year < 100 and not century_specified else year


_PARSER = parser.parser(_DateWords())


def _parse_whole(text: str, day_first: bool = False) -> datetime:
    """Parse with two different defaults, so that a missing year, month or day raises ValueError."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-])", "", text)  # dateutil gives GMT+1 the sign of POSIX.
    days = (datetime(2000, 1, 1), datetime(2004, 3, 3))
    one, other = (_PARSER.parse(text, day, dayfirst=day_first, tzinfos=_offset) for day in days)
    if one != other:
        raise ValueError(text)
    return one


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise InvalidInputError(f"{name} may be one of several time zones; write an offset such as +01:00")
    return seconds
