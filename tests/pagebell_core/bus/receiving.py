"""Waiting for messages."""

import asyncio

from tests.support.waiting import eventually


async def receive(inbox, count):
    deliveries = []
    async with asyncio.timeout(30):
        while len(deliveries) < count:
            deliveries += await inbox.take(count - len(deliveries), 30)
    return deliveries


async def drain(inbox, count):
    """The bodies of the next messages, each acknowledged as it comes."""
    bodies = []
    for _ in range(count):
        [delivery] = await receive(inbox, 1)
        await delivery.ack()
        bodies.append(delivery.body)
    return bodies


async def depth_reaches(bus, topic, expected, priority="medium"):
    async def reached():
        return await bus.depth(topic, priority) == expected

    return await eventually(reached, what=f"a depth of {expected} in {topic.queue(priority)}")
