"""Roles poll less while nothing is written, and gather work before a commit."""

import asyncio
from itertools import count

from pagebell_core.bus.port import Inbox
from pagebell_core.runtime.role_loop import QUIET_POLLS, RoleLoop
from tests.support.records import state


async def polled_at(writes, ticks=12):
    """The ticks at which the step runs, where the store is written to just before those in `writes`."""
    role_loop, clock, steps = RoleLoop(), count(1), []
    now = 0

    async def pause(_seconds):
        nonlocal now
        if (now := next(clock)) >= ticks:
            role_loop.stop()

    async def step():
        steps.append(now)

    role_loop.pause = pause
    await role_loop.poll(step, lambda: sum(tick <= now for tick in writes))
    return steps


async def test_a_quiet_store_is_asked_at_every_fourth_poll():
    assert await polled_at([]) == [0, 1, 1 + QUIET_POLLS, 1 + 2 * QUIET_POLLS]


async def test_a_write_is_looked_into_at_once_and_once_more():
    assert await polled_at([3]) == [0, 1, 3, 4, 8]


async def test_a_write_by_another_process_shows(open_store):
    one, other = await open_store(), await open_store()
    try:
        seen = one.last_write()
        async with asyncio.timeout(10):  # File times move in steps.
            for number in count():
                await other.states.save([state(f"i:{number}")])
                if one.last_write() != seen:
                    break
    finally:
        await one.close()
        await other.close()


async def test_gathering_ends_with_the_message_that_fills_the_batch():
    inbox = Inbox()
    filling = asyncio.create_task(inbox.fill(3, 60))
    for message in "abc":
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        assert not filling.done()
        inbox.put("medium", message)
    await asyncio.wait_for(filling, 10)
    assert await inbox.take(10, 0) == ["a", "b", "c"]


async def test_a_stop_ends_the_wait_for_a_message():
    role_loop = RoleLoop()
    taking = asyncio.create_task(role_loop.take(Inbox(), 1, seconds=3600))
    await asyncio.sleep(0)
    assert not taking.done()
    role_loop.stop()
    assert await taking == []
