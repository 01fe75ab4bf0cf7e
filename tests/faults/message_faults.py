"""Messages that come twice, come late or make no sense."""

import asyncio
from collections import Counter

import aio_pika
import msgpack

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.rabbit import RabbitBus
from pagebell_core.bus.rabbit.queues import STEP, LadderExchange
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, check_topic
from pagebell_core.records.check import Result
from tests.faults.environment import PREFIX

INTERCEPTED_TEXTS = 4


async def shuffle_results(trial):
    """Takes results from under the savers. Half go back at once and twice; the others are withheld.

    When every page has moved on they all come again, newest first, and each new text is an old one.
    """
    bus = RabbitBus(trial.env.rabbit.url, PREFIX)
    try:
        taken = await _intercept(trial, bus)
        for _ in range(2):
            await trial.recover()
            await bus.publish([BusMessage(RESULTS, body) for body in reversed(taken)])
    finally:
        await bus.close()


async def _intercept(trial, bus):
    taken = []
    async with bus.subscribe({RESULTS: 50}) as inbox:

        async def enough_new_texts():
            for delivery in await inbox.take(50, 0):
                taken.append(delivery.body)
                if len(taken) % 2:
                    await bus.publish([BusMessage(RESULTS, delivery.body)] * 2)
                await delivery.ack()
            return (
                sum(bool(getattr(Result.unpack(body).outcome, "text", None)) for body in taken)
                >= INTERCEPTED_TEXTS
            )

        await trial.until(enough_new_texts, "results to intercept")
    return taken


async def publish_garbage(trial):
    """Put garbage on every queue. All must become dead letters, except on the queue of heartbeats."""
    topics = [RESULTS, check_topic(False), check_topic(True)]
    queues = [topic.queue(priority) for topic in topics for priority in topic.priorities]
    queues += [f"{topic.name}.suspects" for topic in topics] + [DEAD.name]
    queues += [f"delay.{STEP}ms", f"delay.{2 * STEP}ms"]
    owed = await _dead_letters(trial)
    async with await aio_pika.connect(trial.env.rabbit.url, timeout=30) as connection:
        channel = await connection.channel(on_return_raises=True)
        # After a wipe, no check may have been early enough to need it.
        await LadderExchange.declare(channel, PREFIX)
        for queue in [*queues, HEARTBEATS.name]:
            for body in _garbage(trial.rng):
                await channel.default_exchange.publish(aio_pika.Message(body), f"{PREFIX}.{queue}")
                owed[queue] += queue in queues

    async def all_dead():
        return not owed - await _dead_letters(trial)

    await trial.until(all_dead, "the garbage to be listed as dead letters")


def _garbage(rng):
    noise = rng.randbytes(40)
    return [b"\xc1" + noise, msgpack.packb({"ticket": noise}), msgpack.packb([noise] * 3)[:-9]]


async def _dead_letters(trial):
    listing = await asyncio.to_thread(trial.env.deployment.run, "dead-letters", "list", "--json")
    return Counter(letter["queue"] for letter in listing.json())
