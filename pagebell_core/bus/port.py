"""Define the bus's interface, and the inbox that hands a subscriber its messages by priority.

Delivery is at least once, and methods raise UnavailableError during an outage.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from pagebell_core.bus.topics import WEIGHTS, Priority, Topic
from pagebell_core.clock import MINUTE
from pagebell_core.errors import UnavailableError
from pagebell_core.waiting import wait_for


class BrokerAlarmError(UnavailableError):
    """The broker runs, but takes no messages until it has more memory or disk."""


class Delivery(Protocol):
    """A received message. `ack` and `reject` never raise: if the bus is down, the message comes again."""

    @property
    def body(self) -> bytes: ...

    @property
    def queue(self) -> str: ...

    async def ack(self) -> None: ...

    async def reject(self, reason: str) -> None:
        """Send the message to the dead letters."""


class Inbox:
    def __init__(self) -> None:
        self._waiting: dict[Priority, deque[Delivery]] = {priority: deque() for priority in WEIGHTS}
        self._credit: Counter[Priority] = Counter()
        self._arrived = asyncio.Event()
        self._wanted = 1

    def put(self, priority: Priority, delivery: Delivery) -> None:
        self._waiting[priority].append(delivery)
        if self._wanted == 1 or self._size() >= self._wanted:
            self._arrived.set()

    def wake(self) -> None:
        """End the current wait for messages."""
        self._arrived.set()

    def clear(self) -> None:
        for waiting in self._waiting.values():
            waiting.clear()

    def waiting(self) -> list[Delivery]:
        return [delivery for waiting in self._waiting.values() for delivery in waiting]

    async def fill(self, count: int, seconds: float) -> None:
        """Wait until `count` messages are buffered, but no longer than `seconds`."""
        self._wanted = count
        try:
            if seconds > 0 and self._size() < count:
                self._arrived.clear()
                await wait_for(self._arrived, seconds)
        finally:
            self._wanted = 1

    async def take(self, limit: int, seconds: float) -> Sequence[Delivery]:
        """Take up to `limit` messages by priority, waiting up to `seconds` for the first one only."""
        await self.fill(1, seconds)
        if len(filled := [waiting for waiting in self._waiting.values() if waiting]) == 1:
            return [filled[0].popleft() for _ in range(min(limit, len(filled[0])))]
        taken: list[Delivery] = []
        while len(taken) < limit and any(self._waiting.values()):
            taken.append(self._waiting[self._next_priority()].popleft())
        return taken

    def _size(self) -> int:
        return sum(map(len, self._waiting.values()))

    def _next_priority(self) -> Priority:
        """Pick by smooth weighted round robin: credit grows with weight, and the highest credit wins."""
        present = {priority: weight for priority, weight in WEIGHTS.items() if self._waiting[priority]}
        self._credit.update(present)
        chosen = max(present, key=self._credit.__getitem__)
        self._credit[chosen] -= sum(present.values())
        return chosen


MAX_DELAY = 30 * MINUTE


class BusMessage(Struct, frozen=True):
    topic: Topic
    body: bytes
    priority: Priority = "medium"
    ready_at: int = 0
    """The message is not delivered before this time, which lies at most MAX_DELAY ahead."""
    bundle: int = 1
    """How many messages, itself included, may travel as one, up to its topic's limit.

    They go to one subscriber, and if that dies before it has settled them all, they all come again.
    """


class Bus(Protocol):
    async def publish(self, messages: Sequence[BusMessage]) -> None:
        """Publish the messages, and return once the bus has confirmed all of them."""

    def subscribe(self, prefetch: Mapping[Topic, int]) -> AbstractAsyncContextManager[Inbox]:
        """Receive up to `prefetch` unsettled messages from each queue of each topic, through any outage.

        Bundles can bring a few times as many. Leaving the context requeues the unsettled messages.
        """

    async def probe(self) -> None:
        """Return once the bus has shown that it can publish, and that every subscription is connected."""

    async def depth(self, topic: Topic, priority: Priority = "medium") -> int:
        """Count the messages that are ready and not yet with a subscriber. A bundle counts as one."""

    async def purge(self, topic: Topic) -> None:
        """Drop the messages that are ready. Delayed ones still arrive."""

    async def has_epoch(self, epoch: int) -> bool:
        """Tell whether `set_epoch` was called with this number since the bus last lost its data."""

    async def set_epoch(self, epoch: int) -> None: ...

    async def close(self) -> None: ...


async def is_empty(bus: Bus, topic: Topic) -> bool:
    return not any([await bus.depth(topic, priority) for priority in topic.priorities])
