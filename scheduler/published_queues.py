"""Record where a check was published: to which queue, and under which epoch of the broker."""

from typing import Self, cast

from msgspec import Struct

from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import Priority, Topic, topic_named
from pagebell_core.store.ports import States


class PublishedQueue(Struct, frozen=True):
    broker_epoch: int
    topic: Topic
    priority: Priority

    @classmethod
    def parse(cls, text: str) -> Self:
        broker_epoch, topic, priority = text.split("/")
        return cls(int(broker_epoch), topic_named(topic), cast(Priority, priority))

    def __str__(self) -> str:
        return f"{self.broker_epoch}/{self.topic.name}/{self.priority}"


class BrokerEpochs:
    """Counts the broker's losses of data, so that checks published before one are sent again.

    The broker keeps a marker for each epoch. If the marker is gone, so are the checks of that epoch.
    """

    def __init__(self, states: States, bus: Bus) -> None:
        self._states = states
        self._bus = bus
        self._epoch = 0

    async def current(self) -> int:
        if not (self._epoch and await self._bus.has_epoch(self._epoch)):
            queues = map(PublishedQueue.parse, await self._states.published_queues())
            newest = max([self._epoch, *(queue.broker_epoch for queue in queues)])
            if not (newest and await self._bus.has_epoch(newest)):
                newest += 1
                await self._bus.set_epoch(newest)
            self._epoch = newest
        return self._epoch
