"""Keep a subscriber supplied with a number of one queue's messages, however they are bundled.

The broker limits a consumer by bundles, and the limit cannot be changed. Were it high, a subscriber would
hoard full bundles. Were it low, single messages or one slow check in each bundle would leave it idle.
So each consumer has a low limit, and consumers come and go.
"""

import asyncio
import math
import secrets
import time
from collections.abc import Awaitable, Callable

from aio_pika.abc import AbstractChannel, AbstractIncomingMessage

SPARE_SECONDS = 2.0
"""A consumer is cancelled when the consumers have not all been full for this long."""


class PrefetchBalancer:
    def __init__(
        self, channel: AbstractChannel, queue: str, wanted: int, bundle: int, unbalanced: asyncio.Event
    ) -> None:
        self.queue = queue
        self.consumers: dict[str, int] = {}
        """The number of bundles that each consumer holds, by its tag."""
        self._channel = channel
        self._wanted = wanted
        self._limit = math.ceil(wanted / bundle)
        self._unbalanced = unbalanced
        self._unsettled = 0
        self._full_at = 0.0

    def count(self, tag: str | None, bundles: int, messages: int) -> None:
        """Record bundles and messages: positive numbers as they arrive, negative ones as they are settled."""
        self._unsettled += messages
        if tag in self.consumers:
            self.consumers[tag] += bundles
        if bundles > 0 and self._full:
            self._full_at = time.monotonic()
        if self._starved or self._oversupplied:
            self._unbalanced.set()

    async def balance(self, receive: Callable[[AbstractIncomingMessage], Awaitable[None]]) -> None:
        """Add or cancel a consumer, if needed.

        Calls on one channel must not overlap, because the limit is set on the channel for the next consumer.
        """
        if self._starved:
            self.consumers[tag := secrets.token_hex(8)] = 0
            await self._channel.set_qos(prefetch_count=self._limit)
            queue = await self._channel.get_queue(self.queue, ensure=False)
            await queue.consume(receive, consumer_tag=tag)
        elif self._oversupplied or self._has_spare:
            await self._cancel(max(self.consumers, key=self.consumers.__getitem__))
        self.count(None, 0, 0)

    async def close(self) -> None:
        for tag in list(self.consumers):
            await self._cancel(tag)

    async def _cancel(self, tag: str) -> None:
        """Cancel a consumer. The messages that it has received must still be settled."""
        del self.consumers[tag]
        await (await self._channel.get_queue(self.queue, ensure=False)).cancel(tag)

    @property
    def _full(self) -> bool:
        return min(self.consumers.values(), default=self._limit) >= self._limit

    @property
    def _starved(self) -> bool:
        return self._unsettled < self._wanted and self._full

    @property
    def _oversupplied(self) -> bool:
        return self._unsettled > 2 * self._wanted and len(self.consumers) > 1

    @property
    def _has_spare(self) -> bool:
        return len(self.consumers) > 1 and not self._full and time.monotonic() > self._full_at + SPARE_SECONDS
