"""Read the times that people ask the history about."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from pagebell_core.clock import NEVER, parse_duration, parse_instant, to_datetime
from pagebell_core.errors import InvalidInputError

_DAYS_AGO = {"today": 0, "yesterday": 1}
_AS_PRINTED = re.compile("[0-9-]{10} [0-9:]{8}")
"""A check's time as commands print it, without its milliseconds. It has to find that check."""


def parse_moment(text: str, now: int, name: str, prefix: str = "", timezone: str = "") -> int:
    """Read an age, a time, or a day, which stands for its end unless `name` is `since`.

    A time is in `timezone`, or else the machine's, unless it names another. `prefix` makes the name a flag.
    """
    text, zone = text.strip(), _zone(timezone)
    if text.lower() == "now":  # The clock of the machine that saved the latest check may be ahead.
        return now if name == "since" else NEVER
    with suppress(InvalidInputError):
        return max(now - parse_duration(text), 0)
    with suppress(InvalidInputError, ValueError, OverflowError):
        if text.isdigit() and len(text) > len("20300131"):
            return parse_instant(text)
        if day := _day(text, now, zone):
            moment = datetime.combine(day, time.min if name == "since" else time.max)
        elif name != "since" and _AS_PRINTED.fullmatch(text):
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
    start = parse_moment(since, now, "since", prefix, timezone) if since else None
    end = parse_moment(until, now, "until", prefix, timezone) if until else None
    if start is not None and end is not None and start > end:
        raise InvalidInputError(f"{prefix}since is not before {prefix}until; swap them", "since")
    return start, end
