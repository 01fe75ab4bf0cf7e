"""The record that checks found a task's text unchanged, which outlives their rows."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.record import Record
from pagebell_core.clock import DAY, HOUR, NEVER

MAX_GAP = DAY + HOUR
"""A longer wait between two checks ends a period. The hour allows for a daily check that runs late."""


class UnchangedCheck(Struct, frozen=True):
    """The part of an unchanged check's row that a period needs."""

    task_key: str
    sequence: int
    begin_time: int
    finish_time: int


class ConfirmedPeriod(Record, frozen=True, array_like=True):
    """Checks that all confirmed one text, with at most MAX_GAP between two of them."""

    first: int
    last: int
    count: int


class Confirmations(Record, frozen=True, kw_only=True):
    """The periods of one task, oldest first."""

    id: str
    """The task's key."""
    periods: tuple[ConfirmedPeriod, ...] = ()
    last_time: int = -1
    """The scheduled time of the last check that was counted, by which none is counted twice."""
    sequence: int = 0
    """The number of that check."""
    version: int = 0

    @property
    def rank(self) -> int:
        return 0

    def counting(self, checks: Iterable[UnchangedCheck], text_times: Iterable[int] = ()) -> Self:
        """Add checks, given oldest first. `text_times` are the scheduled times at which a new text came."""
        periods, last_time, sequence = list(self.periods), self.last_time, self.sequence
        new_texts = sorted((time for time in text_times if time > last_time), reverse=True)
        for check in checks:
            if check.begin_time <= last_time:
                continue
            goes_on = bool(periods) and check.finish_time - periods[-1].last <= MAX_GAP
            while new_texts and new_texts[-1] < check.begin_time:
                goes_on = False
                new_texts.pop()
            period = periods.pop() if goes_on else ConfirmedPeriod(check.finish_time, check.finish_time, 0)
            periods.append(ConfirmedPeriod(period.first, check.finish_time, period.count + 1))
            last_time, sequence = check.begin_time, check.sequence
        return replace(self, periods=tuple(periods), last_time=last_time, sequence=sequence)

    def joined(self, other: Self) -> Self:
        """Merge an archived record into this one. Where periods overlap, the later record's count."""
        older, newer = sorted((other, self), key=lambda each: each.last_time)
        start = newer.periods[0].first if newer.periods else NEVER
        earlier = [period for period in older.periods if period.last < start]
        return replace(newer, periods=(*earlier, *newer.periods), version=self.version)
