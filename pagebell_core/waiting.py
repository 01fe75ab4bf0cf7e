"""Wait for an event, or for running work, with a time limit."""

import asyncio
import contextlib
from collections.abc import Collection
from typing import Any


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Wait until the event is set or the time is up, whichever comes first."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


OUTAGE_PAUSE_SECONDS = 1.0

GRACE_SECONDS = 8.0
"""How long running work may take after a stop. Docker kills after 10 seconds."""


async def finish_or_cancel(running: Collection[asyncio.Task[Any]], seconds: float = GRACE_SECONDS) -> None:
    """Wait up to `seconds` for the tasks to finish, then cancel those that are left."""
    tasks = list(running)
    if not tasks:
        return
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
