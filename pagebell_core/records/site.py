"""A site is a host name. Its record allots the times at which it may be fetched."""

import math
import re
from typing import Self

from msgspec.structs import replace

from pagebell_content.record import Record
from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.errors import Retry
from pagebell_core.records.check import Failure, Success
from pagebell_core.task.definition import Definition

MAX_HOLD = HOUR
OVERSUBSCRIBED_AFTER = MINUTE
LEAST_PATIENCE = 5 * SECOND

_HOST = re.compile(r"[^/]*//(?:[^/?#]*@)?(?:\[([^\]]*)|([^/?#:]*))")


def site_of(url: str) -> str:
    """Return the host of a valid URL. Each check asks often, and `urlsplit` takes ten times as long."""
    found = _HOST.match(url)
    return (found[1] or found[2]).lower().rstrip(".") if found else ""


def hold_asked(definition: Definition, outcome: Success | Failure) -> int:
    """Return how long a check's outcome holds back all checks of its site, in milliseconds; 0 for no hold.

    An answer through a proxy holds back only its own task, since the limit may be the proxy's.
    """
    if isinstance(outcome, Success) or outcome.retry != Retry.TRANSIENT or definition.proxy:
        return 0
    return min(outcome.retry_after or 0, MAX_HOLD)


def patience_for(ready_at: int, next_time: int | None) -> int:
    """Return how long a check may wait for a slot: until its task's next time, and a minute at most."""
    until_next = OVERSUBSCRIBED_AFTER if next_time is None else next_time - ready_at
    return min(max(until_next, LEAST_PATIENCE), OVERSUBSCRIBED_AFTER)


class Site(Record, frozen=True, kw_only=True):
    id: str
    taken: tuple[tuple[float, float], ...] = ()
    """The reserved intervals, in order. A check that is due now still fits before one due later."""
    held_until: int = 0
    """The end of the pause that the site asked for with Retry-After."""
    behind_until: int = 0
    """Up to this time its checks wait too long for their slots."""
    version: int = 0

    @property
    def rank(self) -> int:
        return max(self.behind_until, self.held_until)

    def held(self, wait: int, now: int) -> Self:
        return replace(self, held_until=max(self.held_until, now + wait))

    def reserve(
        self, wanted: int, rate: float, now: int, patience: int = OVERSUBSCRIBED_AFTER
    ) -> tuple[Self, int]:
        """Reserve the first free slot from `wanted` on, and return the new record and the slot's time.

        A wait longer than `patience` marks the site as oversubscribed.
        """
        start: float = max(wanted, self.held_until)
        if not rate:
            return self, int(start)
        spacing = SECOND / rate
        before: list[tuple[float, float]] = []
        after = [interval for interval in self.taken if interval[1] > now]
        while after and after[0][0] < start + spacing:
            start = max(start, after[0][1])
            before.append(after.pop(0))
        begin, end = start, start + spacing
        # A gap too small for a slot is closed, which keeps the list short.
        if before and begin - before[-1][1] < spacing:
            begin = before.pop()[0]
        if after and after[0][0] - end < spacing:
            end = after.pop(0)[1]
        slot = math.floor(start)
        is_behind = slot - max(wanted, self.held_until) > patience
        behind_until = max(self.behind_until, slot if is_behind else 0)
        return replace(self, taken=(*before, (begin, end), *after), behind_until=behind_until), slot
