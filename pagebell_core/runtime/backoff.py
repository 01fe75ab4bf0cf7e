"""When to try again."""

import random
from email.utils import parsedate_to_datetime

from pagebell_core.clock import DAY, SECOND, from_datetime
from pagebell_core.errors import Retry

MAX_DOUBLINGS = 6
JITTER = 0.2


def retry_delay(first: int, failures: int, retry_after: int | None, seed: str) -> int:
    """The wait after a number of failures in a row.

    The jitter comes from `seed`, so items that failed together come back apart while this stays pure.
    """
    delay = first * 2 ** min(max(failures - 1, 0), MAX_DOUBLINGS)
    jittered = delay * (1 - JITTER * random.Random(f"{seed}/{failures}").random())
    return max(round(jittered), retry_after or 0)


def parse_retry_after(header: str | None, now: int) -> int | None:
    """The wait that a `Retry-After` header asks for, up to a day."""
    value = (header or "").strip()
    try:
        wait = int(value) * SECOND if value.isdigit() else from_datetime(parsedate_to_datetime(value)) - now
    except (ValueError, OverflowError):
        return None
    return min(max(wait, 0), DAY)


def retry_for_status(status: int) -> Retry:
    """Whether an HTTP error status may pass by itself."""
    return Retry.TRANSIENT if status >= 500 or status in (408, 425, 429) else Retry.INVALID
