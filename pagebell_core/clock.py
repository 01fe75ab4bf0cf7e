"""Read, convert and format times. Everything counts in milliseconds, and an instant counts from the epoch."""

import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

from pagebell_core.errors import InvalidInputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

NEVER = 253_402_214_400_000
"""The last day of the year 9999: a time that sorts after every real one."""

Clock = Callable[[], int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_PART = r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(ms|[wdhms]) ?"


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def to_datetime(instant: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + instant * _MILLISECOND).astimezone(zone)


def from_datetime(moment: datetime, zone: tzinfo = UTC) -> int:
    """Convert a datetime to an instant. `zone` applies if the datetime has none."""
    return (moment.replace(tzinfo=moment.tzinfo or zone) - _EPOCH) // _MILLISECOND


def to_iso(instant: int) -> str:
    return to_datetime(instant).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_instant(value: object, zone: tzinfo = UTC) -> int:
    """Read a date, epoch milliseconds or ISO 8601 text, clamped to the years 1970 to 9999."""
    if isinstance(value, str):
        text = value.strip()
        try:
            value = int(text) if text.isdigit() and len(text) > 8 else datetime.fromisoformat(text)
        except ValueError:
            value = text
    if isinstance(value, datetime):
        value = from_datetime(value, zone)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf:
        return min(max(int(value), 0), NEVER)
    raise InvalidInputError(f"{value!r} is not a time; use epoch milliseconds or 2030-01-31T12:00:00Z")


def parse_duration(text: str) -> int:
    """Read `500ms`, `30s` or `1h30m`."""
    if re.match(r"[0-9.]+ ?M(?![sS])", text.strip()):  # Elsewhere that is months, which nothing here counts.
        raise InvalidInputError(f"{text!r} may be minutes or months; write it like 5m, or like 30d")
    lowered = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART}){{1,6}}", lowered):
        raise InvalidInputError(f"{text!r} is not a duration; write it like 30s, 5m, 2h or 1d")
    return round(sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, lowered)))


def format_duration(duration: int) -> str:
    """Write a duration in its two largest units, such as `1h30m`."""
    parts: list[str] = []
    for unit in ("d", "h", "m", "s"):
        amount, duration = divmod(duration, _UNITS[unit])
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or f"{duration}ms"
