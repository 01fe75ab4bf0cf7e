"""Work out when a task is due, and read the times of day at which its alerts may go out."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import Struct
from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, PlainValidator

from pagebell_content.hashing import fingerprint
from pagebell_core.clock import DAY, SECOND, from_datetime, parse_duration, to_datetime
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Duration, as_text, text_matching
from pagebell_core.validation import zone_named

_FIELD_SPANS = {"second": 60, "minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}
_EXAMPLE = "write five fields like '*/15 9-17 * * mon-fri', or six with the seconds first"


class Schedule(Struct, frozen=True):
    crons: tuple[str, ...]
    every: int
    """The interval, which applies where there is no cron line."""
    zone: str
    end: int | None
    seed: str
    """Spreads tasks with the same interval over it."""

    def next_after(self, instant: int) -> int | None:
        """The first scheduled time strictly after `instant`; None once the schedule has ended."""
        if self.crons:
            # Cron times are whole seconds, so tasks planned in one second share one cached answer.
            found = min(_next_cron_time(line, self.zone, instant // SECOND) for line in self.crons)
        else:
            offset = int(fingerprint(self.seed), 16) % self.every
            found = instant + self.every - (instant - offset) % self.every
        return found if self.covers(found) else None

    def covers(self, instant: int) -> bool:
        return self.end is None or instant <= self.end

    def upcoming(self, instant: int, count: int) -> list[int]:
        times: list[int] = []
        while len(times) < count and (found := self.next_after(times[-1] if times else instant)) is not None:
            times.append(found)
        return times

    @property
    def fingerprint(self) -> str:
        return _shared_digest(self.crons, self.every, self.zone, self.end)


_shared_digest = lru_cache(256)(fingerprint)


@lru_cache(maxsize=4096)
def require_cron(line: str) -> str:
    """Normalise a cron line's spaces. Raise InvalidInputError if it would not do what it says."""
    from croniter import CroniterError, croniter

    fields = line.split()
    line = " ".join(fields)
    if len(line) > 500 or not (len(fields) in (5, 6) or (len(fields) == 1 and line.startswith("@"))):
        raise InvalidInputError(f"{line[:80]!r} is not a cron line; {_EXAMPLE}")
    for field, (name, span) in zip(reversed(fields), reversed(_FIELD_SPANS.items()), strict=False):
        if re.search(r"(?i)(^|,)[rh]($|[,(/])", field):
            raise InvalidInputError(
                f"{line!r} has a random {name}; name one, or use `every` to spread checks"
            )
        if any(int(step) > span for step in re.findall("/([0-9]+)", field)):
            raise InvalidInputError(
                f"{line!r} steps past the end of the {name} field; use `every` for an interval like 90m"
            )
    if not croniter.is_valid(line, second_at_beginning=True):
        raise InvalidInputError(f"{line!r} is not a cron line; {_EXAMPLE}")
    try:
        croniter(line, 0, second_at_beginning=True).get_next()
    except CroniterError:
        raise InvalidInputError(f"{line!r} names a date that never comes; check its day and month") from None
    return line


@lru_cache(maxsize=4096)
def _next_cron_time(line: str, zone: str, second: int) -> int:
    from croniter import croniter

    times = croniter(line, to_datetime(second * SECOND, zone_named(zone)), second_at_beginning=True)
    # As in Vixie cron: a line that names its hours runs once when the clocks go back,
    # and a line that runs every hour keeps its rhythm through the repeated hour.
    hours = times.expanded[1]
    names_its_hours = hours != ["*"] and len(hours) < 24
    while True:
        found = from_datetime(times.get_next(datetime))
        if found > second * SECOND and not (names_its_hours and to_datetime(found, zone_named(zone)).fold):
            return found


OFF = "off"
_TIME = r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
_DAY_WORDS = {"daily": "*", "weekly": "mon", "weekdays": "mon-fri", "weekends": "sat,sun"}
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?"
_DAYS = f"{'|'.join(_DAY_WORDS)}|monthly|{_WEEKDAY}(?: *[-,] *{_WEEKDAY})*"
_DAYS_AND_TIME = f"(?=.)({_DAYS})? *(?:(?:at +)?{_TIME})?"
_SPELLINGS = {
    r"^(?:every|each|on) +": "",
    r"^day(?= +at)": "daily",
    r"^(weekday|weekend)\b": r"\1s",
    r"^month\b": "monthly",
    r"(?<=[a-z]) +and +": ",",
    r"(?<=[a-z]) +to +": "-",
    r"(?<=at )([0-9]{1,2})$": r"\1:00",
}
_TWELVE_HOURS = re.compile(r"\b(1[0-2]|0?[1-9])(:[0-5][0-9])? ?([ap])m\b")


def next_time(times: str, zone: str, after: int) -> int:
    """Return the next of the times of a digest, or the next start or end of quiet hours."""
    return Schedule((cron_line(times),), DAY, zone, None, "").next_after(after) or after


@lru_cache(maxsize=256)
def cron_line(times: str) -> str:
    """Return the cron line for times that are one already, or are written like `weekdays at 09:00`."""
    return require_cron(cron_for_words(times) or times)


def cron_for_words(text: str) -> str | None:
    """Return the cron line for days, a time of day or both. Without a time it is 08:00."""
    words = with_24_hours(" ".join(text[:200].lower().split()))
    for pattern, plain in _SPELLINGS.items():
        words = re.sub(pattern, plain, words)
    if not (found := re.fullmatch(_DAYS_AND_TIME, words)):
        return None
    days, hour, minute, second = found.groups()
    names = re.findall("[a-z]+|-", days or "daily")
    weekdays = ",".join(_DAY_WORDS.get(name, name[:3]) for name in names).replace(",-,", "-")
    dates = "1 * *" if days == "monthly" else f"* * {weekdays}"
    return f"{int(second or 0) or ''} {int(minute or 0)} {int(hour or 8)} {dates}".strip()


def words_for_cron(line: str) -> str | None:
    """Return the words that stand for exactly this cron line, if there are any."""
    if not (found := re.fullmatch(r"([0-9]{1,2}) ([0-9]{1,2}) (\S+ \* \S+)", line)):
        return None
    named = {f"* * {days}": word for word, days in _DAY_WORDS.items() if word != "weekly"}
    days = (named | {"1 * *": "monthly"}).get(found[3], found[3][4:])
    words = f"{days} at {found[2]:0>2}:{found[1]:0>2}"
    return words if cron_for_words(words) == line else None


def with_24_hours(text: str) -> str:
    """Rewrite each time such as `9pm` as `21:00`."""
    return _TWELVE_HOURS.sub(lambda at: f"{int(at[1]) % 12 + 12 * (at[3] == 'p')}{at[2] or ':00'}", text)


def short_duration(text: str) -> str:
    """Shorten a duration in words, such as `every 2 hours` to `2h`."""
    words = re.sub(r"(?i)^every\s+", "", text.strip())
    words = "hour" if words.lower() == "hourly" else words
    units = r"(?i) ?(?<![a-z])(sec(?:ond)?|min(?:ute)?|hour|day|week)s?\b"
    short = re.sub(units, lambda unit: unit[1][0].lower(), words)
    return f"1{short}" if short != words and len(short) == 1 else short


def _every(value: object) -> int | str:
    return _read_every(str(value), repr(value))


@lru_cache(maxsize=256)
def _read_every(text: str, shown: str) -> int | str:
    if cron := cron_for_words(text):
        return require_cron(cron)
    try:
        interval = parse_duration(short_duration(text))
    except InvalidInputError as error:
        raise InvalidInputError(f"{error}; or name times, like daily or 'weekdays at 09:00'") from None
    if not SECOND <= interval <= 3660 * DAY:
        raise InvalidInputError(f"{shown} is out of range; use an interval from 1s to 3660d")
    return interval


def _pause(value: object) -> int:
    text = str(as_text(value)).strip()
    return min(parse_duration(f"{text}ms" if text.isdigit() else text), 3660 * DAY)


def _digest_times(text: str) -> str:
    is_cron = text.startswith("@") or len(text.split()) >= 5
    if text != OFF and not (is_cron or cron_for_words(text)):
        raise InvalidInputError(
            f"{text[:80]!r} is not a time of day; write it like 08:00, 'monday 08:00', weekly or a cron line"
        )
    if text != OFF:
        cron_line(text)
    return text


def _hours(text: str) -> str:
    span = re.sub(" *[-–] *", "-", text)
    start, _, end = span.partition("-")
    if span != OFF and (not re.fullmatch(f"{_TIME}-{_TIME}", span) or start.zfill(5) == end.zfill(5)):
        raise InvalidInputError(f"{text!r} is not a span of the day; write it like 22:00-07:00")
    return span


def _off_if_false(value: object) -> object:
    return OFF if value is False else value.strip() if isinstance(value, str) else value


_DAY_TIMES: Any = Literal[False] | text_matching(f"{OFF}|{_TIME}(?: *[-–] *{_TIME})?")

_TIME_WORDS = "sec|min|hour|day|dail|week|mon|tue|wed|thu|fri|sat|sun|every|at |am|pm|:"
_ANY_CASE = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", _TIME_WORDS)
Every = Annotated[int | str, PlainValidator(_every, Duration | text_matching(f".*(?:{_ANY_CASE}).*"))]
"""An interval in milliseconds, or the cron line for times in words."""
Pause = Annotated[int, BeforeValidator(_pause, Duration | NonNegativeInt)]
"""A duration, or digits for milliseconds."""
DigestTimes = Annotated[
    str, BeforeValidator(_off_if_false, Literal[False] | str), AfterValidator(_digest_times)
]
Hours = Annotated[str, BeforeValidator(_off_if_false, _DAY_TIMES), AfterValidator(_hours)]
