"""Decide whether and when to try again after a failure."""

import random
from email.utils import parsedate_to_datetime

from pagebell_core.clock import DAY, SECOND, from_datetime
from pagebell_core.errors import Retry

MAX_DOUBLINGS = 6
JITTER = 0.2


def retry_delay(first: int, failures: int, retry_after: int | None, seed: str) -> int:
    """Compute the wait after a number of failures in a row.

    The jitter comes from `seed`, so items that failed together are retried apart while this stays pure.
    """
    delay = first * 2 ** min(max(failures - 1, 0), MAX_DOUBLINGS)
    jittered = delay * (1 - JITTER * random.Random(f"{seed}/{failures}").random())
    return max(round(jittered), retry_after or 0)


def parse_retry_after(header: str | None, now: int) -> int | None:
    """Read the wait that a `Retry-After` header asks for, in milliseconds and up to a day."""
    value = (header or "").strip()
    try:
        wait = int(value) * SECOND if value.isdigit() else from_datetime(parsedate_to_datetime(value)) - now
    except (ValueError, OverflowError):
        return None
    return min(max(wait, 0), DAY)


def retry_for_status(status: int) -> Retry:
    """Decide whether a retry can help after an HTTP error status."""
    return Retry.TRANSIENT if status >= 500 or status in (408, 425, 429) else Retry.INVALID
