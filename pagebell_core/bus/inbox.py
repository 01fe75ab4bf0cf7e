"""Buffer the messages that a subscriber has received, and hand them out by priority."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from typing import Protocol

from pagebell_core.bus.topics import WEIGHTS, Priority
from pagebell_core.waiting import wait_for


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
