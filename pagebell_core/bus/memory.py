"""Implement the bus inside one process. It loses its messages on exit, and the scheduler publishes again."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec import Struct, field

from pagebell_core.bus.port import BusMessage, Inbox
from pagebell_core.bus.topics import DEAD, Priority, Topic
from pagebell_core.clock import SECOND, Clock, system_clock
from pagebell_core.records.dead_letter import Rejection


class _Consumer(Struct, eq=False):
    inbox: Inbox
    priority: Priority
    prefetch: int
    unsettled: dict["_Delivery", None] = field(default_factory=dict)


class _Queue(Struct, eq=False):
    ready: deque[bytes] = field(default_factory=deque)
    consumers: list[_Consumer] = field(default_factory=list)


class _Delivery(Struct, eq=False):
    body: bytes
    queue: str
    bus: "MemoryBus"
    consumer: _Consumer

    async def ack(self) -> None:
        self.consumer.unsettled.pop(self, None)
        self.bus.dispatch(self.queue)

    async def reject(self, reason: str) -> None:
        if self not in self.consumer.unsettled:
            return  # It is settled, or was requeued for another consumer.
        rejection = Rejection(queue=self.queue, body=self.body, reason=reason)
        await self.bus.publish([BusMessage(DEAD, rejection.pack())])
        await self.ack()


class MemoryBus:
    def __init__(self, clock: Clock = system_clock) -> None:
        self._clock = clock
        self._queues: defaultdict[str, _Queue] = defaultdict(_Queue)
        self._epochs: set[int] = set()

    async def publish(self, messages: Sequence[BusMessage]) -> None:
        for message in messages:
            self._release(message)

    @asynccontextmanager
    async def subscribe(self, prefetch: Mapping[Topic, int]) -> AsyncIterator[Inbox]:
        inbox = Inbox()
        consumers = {
            topic.queue(priority): _Consumer(inbox, priority, count)
            for topic, count in prefetch.items()
            for priority in topic.priorities
        }
        for name, consumer in consumers.items():
            self._queues[name].consumers.append(consumer)
            self.dispatch(name)
        try:
            yield inbox
        finally:
            for name, consumer in consumers.items():
                self._queues[name].consumers.remove(consumer)
                self._queues[name].ready.extendleft(held.body for held in reversed(consumer.unsettled))
                consumer.unsettled.clear()
                self.dispatch(name)

    async def probe(self) -> None:
        pass

    async def depth(self, topic: Topic, priority: Priority = "medium") -> int:
        return len(self._queues[topic.queue(priority)].ready)

    async def purge(self, topic: Topic) -> None:
        for priority in topic.priorities:
            self._queues[topic.queue(priority)].ready.clear()

    async def has_epoch(self, epoch: int) -> bool:
        return epoch in self._epochs

    async def set_epoch(self, epoch: int) -> None:
        self._epochs.add(epoch)

    async def close(self) -> None:
        self._queues.clear()

    def dispatch(self, name: str) -> None:
        queue = self._queues[name]
        while queue.ready and (free := [c for c in queue.consumers if len(c.unsettled) < c.prefetch]):
            consumer = min(free, key=lambda c: len(c.unsettled))
            delivery = _Delivery(queue.ready.popleft(), name, self, consumer)
            consumer.unsettled[delivery] = None
            consumer.inbox.put(consumer.priority, delivery)

    def _release(self, message: BusMessage) -> None:
        # The loop's timers stand still while a laptop sleeps and may fire a hair early, so the wall clock
        # decides.
        if (delay := message.ready_at - self._clock()) > 0:
            asyncio.get_running_loop().call_later(min(delay / SECOND, 30), self._release, message)
            return
        name = message.topic.queue(message.priority)
        if not message.topic.ephemeral or self._queues[name].consumers:
            self._queues[name].ready.append(message.body)
            self.dispatch(name)
