"""Read the times that people ask the history about."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from pagebell_core.clock import NEVER, SECOND, parse_duration, parse_instant, to_datetime
from pagebell_core.errors import InvalidInputError

BEGINNING = "1970-01-01T00:00Z"
"""As `since`, it stands for the whole history."""
_MAX_SECONDS = 10**11
"""A smaller number counts seconds, as `date +%s` does. In milliseconds it would lie before 1974."""
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LOST_PLUS = re.compile("(T[0-9:.]+) ([0-9]{2}:?[0-9]{2})$")
"""An offset whose plus sign was not escaped in an address, and so arrives as a space."""
_AS_PRINTED = re.compile("[0-9-]{10} [0-9:]{8}")
"""A check's time as commands print it, without its milliseconds. It has to find that check."""


def parse_moment(
    text: str, now: int, name: str, prefix: str = "", timezone: str = "", at_start: bool = False
) -> int:
    """Read an age, a time, or a day, which stands for its end unless `at_start` is set.

    A time is in `timezone`, or else the machine's, unless it names another. `prefix` makes the name a flag.
    """
    text, zone = _LOST_PLUS.sub(r"\1+\2", text.strip()), _zone(timezone)
    if text.lower() == "now":  # The clock of the machine that saved the latest check may be ahead.
        return now if at_start else NEVER
    with suppress(InvalidInputError):
        return max(now - parse_duration(text), 0)
    with suppress(InvalidInputError, ValueError, OverflowError):
        if text.isdigit() and len(text) > len("20300131"):
            return parse_instant(int(text) * (SECOND if int(text) < _MAX_SECONDS else 1))
        if day := _day(text, now, zone):
            moment = datetime.combine(day, time.min if at_start else time.max)
        elif not at_start and _AS_PRINTED.fullmatch(text):
            moment = datetime.fromisoformat(f"{text}.999")
        else:
            moment = datetime.fromisoformat(text)
        return parse_instant(moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone(zone))
    raise InvalidInputError(
        f"{prefix}{name}: {text[:100]!r} is not a time; write it like 7d, 2030-01-31 or 2030-01-31T12:00",
        name,
    )


def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise InvalidInputError(
            f"timezone: {name!r} is unknown; write it like Europe/Berlin", "timezone"
        ) from None


def _day(text: str, now: int, zone: tzinfo | None) -> date | None:
    if text.lower() in _DAYS_AGO:
        return to_datetime(now).astimezone(zone).date() - timedelta(_DAYS_AGO[text.lower()])
    return date.fromisoformat(text) if re.fullmatch("[0-9]{4}-?[0-9]{2}-?[0-9]{2}", text) else None


def parse_period(
    since: str | None, until: str | None, now: int, prefix: str = "", timezone: str = ""
) -> tuple[int | None, int | None]:
    """Read both ends of a period, which belong to it. One that is empty stays open."""
    start = parse_moment(since, now, "since", prefix, timezone, at_start=True) if since else None
    end = parse_moment(until, now, "until", prefix, timezone) if until else None
    if start is not None and end is not None and start > end:
        raise InvalidInputError(f"{prefix}since is not before {prefix}until; swap them", "since")
    return start, end
