"""Calls over every kind of bus."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import preview_topic
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.runtime import calls
from pagebell_core.runtime.calls import answer_calls, call
from pagebell_core.runtime.role_loop import RoleLoop

TOPIC = preview_topic(needs_browser=False)


@asynccontextmanager
async def answering(bus, handle):
    task = asyncio.create_task(answer_calls(bus, [TOPIC], handle, role_loop := RoleLoop()))
    await asyncio.sleep(0)
    try:
        yield
    finally:
        role_loop.stop()
        await task


async def test_each_caller_gets_its_own_answer_past_garbage(bus):
    everyone = asyncio.Barrier(3)

    async def shout(body):
        await everyone.wait()
        return body.upper()

    async with answering(bus, shout):
        await bus.publish([BusMessage(TOPIC, b"garbage")])
        assert await asyncio.gather(*(call(bus, TOPIC, body) for body in (b"a", b"b", b""))) == [
            b"A",
            b"B",
            b"",
        ]


async def test_a_refusal_and_an_answer_that_is_too_large_reach_the_caller(bus, monkeypatch):
    monkeypatch.setattr(calls, "MAX_BYTES", 10)

    async def handle(body):
        if body == b"bad":
            raise InvalidInputError("that is bad")
        return bytes(11)

    async with answering(bus, handle):
        for body, words in [(b"bad", "that is bad"), (b"large", "cannot carry")]:
            with pytest.raises(UnavailableError, match=words):
                await call(bus, TOPIC, body)
