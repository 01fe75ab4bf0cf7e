"""Waiting for a condition with a deadline, and a clock that moves only when told to."""

import asyncio
import inspect
import time

POLL_SECONDS = 0.02


def wait_for(condition, seconds=30, what=""):
    """Returns the first truthy value of `condition()`; fails the test when the time is up."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        _fail_after(deadline, seconds, what or condition)
        time.sleep(POLL_SECONDS)
    return value


async def eventually(condition, seconds=30, what=""):
    """`wait_for` that lets the event loop run; the condition may be async."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        _fail_after(deadline, seconds, what or condition)
        await asyncio.sleep(POLL_SECONDS)


def _fail_after(deadline, seconds, what):
    if time.monotonic() > deadline:
        raise AssertionError(f"Waited {seconds} s in vain for {what}")


class FakeClock:
    """Call it for epoch milliseconds. It starts at 2030-01-01T00:00:00Z unless told otherwise."""

    def __init__(self, now=1_893_456_000_000):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, ms):
        self.now += ms
