"""The bus on RabbitMQ: quorum queues, publisher confirms and a delayed exchange."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from pagebell_core.bus.inbox import Inbox
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.rabbit.bundle import PublishBatcher
from pagebell_core.bus.rabbit.connection import Broker, Connection, outages
from pagebell_core.bus.rabbit.subscription import Subscription
from pagebell_core.bus.topics import Priority, Topic
from pagebell_core.clock import Clock, system_clock


class RabbitBus:
    """Connects on first use, and again after any failure.

    aio-pika's own reconnection is not used: it neither retries the first connection nor declares anew
    what a wiped broker has lost.
    """

    def __init__(self, url: str, prefix: str, delay: str = "auto", clock: Clock = system_clock) -> None:
        self._broker = Broker(url, prefix, delay)
        self._clock = clock
        self._link: Connection | None = None
        self._connecting = asyncio.Lock()
        self._gathering = PublishBatcher(self._publish)

    async def publish(self, messages: Sequence[BusMessage]) -> None:
        if len(messages) == 1 and messages[0].bundle > 1 and not messages[0].ready_at:
            await self._gathering.publish(messages[0])
        else:
            await self._publish(messages)

    async def _publish(self, messages: Sequence[BusMessage]) -> None:
        async with self._linked() as link:
            await link.publish(messages, self._clock)

    @asynccontextmanager
    async def subscribe(self, prefetch: Mapping[Topic, int]) -> AsyncIterator[Inbox]:
        subscription = Subscription(self._broker, prefetch)
        receiving = asyncio.create_task(subscription.run())
        try:
            yield subscription.inbox
        finally:
            receiving.cancel()
            await asyncio.gather(receiving, return_exceptions=True)

    async def depth(self, topic: Topic, priority: Priority = "medium") -> int:
        async with self._linked() as link:
            return await link.depth(topic, priority)

    async def purge(self, topic: Topic) -> None:
        async with self._linked() as link:
            await link.purge(topic)

    async def has_epoch(self, mark: int) -> bool:
        async with self._linked() as link:
            return await link.has_epoch(mark)

    async def set_epoch(self, mark: int) -> None:
        async with self._linked() as link:
            await link.set_epoch(mark)

    async def close(self) -> None:
        await self._gathering.close()
        await self._unlink()

    async def _unlink(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            await link.close()

    @asynccontextmanager
    async def _linked(self) -> AsyncIterator[Connection]:
        async with outages(self._broker):
            async with self._connecting:
                if self._link is None or self._link.broken:
                    await self._unlink()
                    self._link = await Connection.open(self._broker)
                link = self._link
            try:
                yield link
            except BaseException:
                link.failed = True
                raise
