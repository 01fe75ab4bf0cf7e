"""Implement the bus on RabbitMQ, with quorum queues, publisher confirms and a delayed exchange."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from pagebell_core.bus.port import BrokerAlarmError, BusMessage, Inbox
from pagebell_core.bus.rabbit.bundle import PublishBatcher
from pagebell_core.bus.rabbit.connection import Broker, Connection, outages
from pagebell_core.bus.rabbit.subscription import Subscription
from pagebell_core.bus.topics import Priority, Topic
from pagebell_core.clock import SECOND, Clock, system_clock


class RabbitBus:
    """Connects to the broker on first use, and again after any failure.

    aio-pika's own reconnection is not used: it neither retries the first connection nor declares anew what a
    wiped broker has lost.
    """

    def __init__(
        self,
        url: str,
        prefix: str,
        delay: str = "auto",
        clock: Clock = system_clock,
        lease: int = 30 * SECOND,
    ) -> None:
        self._broker = Broker(url, prefix, delay, lease)
        self._subscriptions: set[Subscription] = set()
        self._clock = clock
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._batcher = PublishBatcher(self._publish)

    async def publish(self, messages: Sequence[BusMessage]) -> None:
        if len(messages) == 1 and messages[0].bundle > 1 and not messages[0].ready_at:
            await self._batcher.publish(messages[0])
        else:
            await self._publish(messages)

    async def _publish(self, messages: Sequence[BusMessage]) -> None:
        async with self._connected() as connection:
            await connection.publish(messages, self._clock)

    @asynccontextmanager
    async def subscribe(self, prefetch: Mapping[Topic, int]) -> AsyncIterator[Inbox]:
        subscription = Subscription(self._broker, prefetch)
        receiving = asyncio.create_task(subscription.run())
        self._subscriptions.add(subscription)
        try:
            yield subscription.inbox
        finally:
            self._subscriptions.remove(subscription)
            receiving.cancel()
            await asyncio.gather(receiving, return_exceptions=True)

    async def probe(self) -> None:
        async with self._connected() as connection:
            await connection.ping(publishing=True)
        for subscription in list(self._subscriptions):
            await subscription.probe()

    async def depth(self, topic: Topic, priority: Priority = "medium") -> int:
        async with self._connected() as connection:
            return await connection.depth(topic, priority)

    async def purge(self, topic: Topic) -> None:
        async with self._connected() as connection:
            await connection.purge(topic)

    async def has_epoch(self, epoch: int) -> bool:
        async with self._connected() as connection:
            return await connection.has_epoch(epoch)

    async def set_epoch(self, epoch: int) -> None:
        async with self._connected() as connection:
            await connection.set_epoch(epoch)

    async def close(self) -> None:
        await self._batcher.close()
        await self._disconnect()

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        async with outages(self._broker):
            async with self._connecting:
                if self._connection is not None:
                    # It is kept, to hear of the alarm's end. A new one would be blocked too.
                    self._connection.alarm.require_clear()
                if self._connection is None or self._connection.broken:
                    await self._disconnect()
                    self._connection = await Connection.open(self._broker)
                connection = self._connection
            try:
                yield connection
            except BrokerAlarmError:
                raise
            except BaseException:
                connection.failed = True
                raise
