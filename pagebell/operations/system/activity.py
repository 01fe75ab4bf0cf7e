"""Count the newest checks of all tasks in equal intervals of time."""

import math
from collections.abc import Sequence

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND

MAX_CHECKS = 1000
"""How many checks are read, which bounds the cost. A busy store therefore shows a shorter time."""
MAX_BUCKETS = 48
_STEPS = (SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR // 2)


class ActivityBucket(Struct, frozen=True):
    start: int
    checks: int
    failed: int
    lag: int | None
    """The 95th percentile of the lag; None if there were no checks."""


class RecentActivity(Struct, frozen=True):
    step: int
    buckets: list[ActivityBucket]
    """The intervals, oldest first. The last one ends now."""


async def recent_activity(context: Context) -> RecentActivity | None:
    """Return the activity of at most a day, or None if no check has finished in that time."""
    context.actor.require_admin("see the status")
    now = context.clock()
    reach = min(DAY, context.settings.keep_unchanged)
    if not (finishes := await context.store.history.finishes(now - reach, MAX_CHECKS)):
        return None
    span = max(now - finishes[-1].finish_time, 0)
    cut = len(finishes) == MAX_CHECKS
    step = next(step for step in _STEPS if step * MAX_BUCKETS >= (span if cut else reach))
    # Where the rows were cut off, the oldest bucket is known only in part, and is left out.
    count = (span if cut else reach) // step
    lags: list[list[int]] = [[] for _ in range(count)]
    failed = [0] * count
    for finish in finishes:
        if (age := max(now - finish.finish_time, 0) // step) < count:
            lags[age].append(finish.lag)
            failed[age] += finish.verdict == "failed"
    buckets = [
        ActivityBucket(now - (age + 1) * step, len(lags[age]), failed[age], percentile_95(lags[age]))
        for age in reversed(range(count))
    ]
    return RecentActivity(step, buckets) if buckets else None


def percentile_95(values: Sequence[int]) -> int | None:
    return sorted(values)[math.ceil(len(values) * 0.95) - 1] if values else None
