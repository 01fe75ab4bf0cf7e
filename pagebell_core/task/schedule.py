"""When a task is due: cron lines in a time zone, or a fixed interval."""

import re
from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from pagebell_content.hashing import fingerprint
from pagebell_core.clock import SECOND, from_datetime, to_datetime
from pagebell_core.errors import InvalidInputError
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
