"""Delayed messages whose queue is gone, as when that of a retired worker is deleted."""

import aio_pika

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.rabbit import RabbitBus
from pagebell_core.bus.rabbit.queues import STEP, LadderExchange
from pagebell_core.bus.topics import DEAD, RESULTS
from pagebell_core.clock import system_clock
from pagebell_core.records.dead_letter import Rejection
from tests.pagebell_core.bus.receiving import drain

STRAYS = 100
"""The broker forwards no more from a queue once 32 are stuck."""


async def test_they_are_dead_letters_and_hold_up_no_other(broker_url, prefix):
    bus = RabbitBus(broker_url, prefix, "ttl")
    try:
        await bus.depth(DEAD)
        async with await aio_pika.connect(broker_url) as connection:
            ladder = await LadderExchange.declare(await connection.channel(), prefix)
            for _ in range(STRAYS):
                await ladder.publish(f"{prefix}.deleted", [b"stray"], STEP)
        await bus.publish([BusMessage(RESULTS, b"behind them", ready_at=system_clock() + STEP)])
        async with bus.subscribe({RESULTS: 1}) as results, bus.subscribe({DEAD: STRAYS}) as dead:
            assert await drain(results, 1) == [b"behind them"]
            letters = [Rejection.unpack(body) for body in await drain(dead, STRAYS)]
    finally:
        await bus.close()
    assert {(letter.queue, letter.body) for letter in letters} == {("deleted", b"stray")}
    assert "no queue" in letters[0].reason
