"""A lane says where a check was published: to which queue, of which life of the bus."""

from typing import Self, cast

from msgspec import Struct

from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import Priority, Topic, topic_named
from pagebell_core.store.ports import States


class PublishedQueue(Struct, frozen=True):
    mark: int
    topic: Topic
    priority: Priority

    @classmethod
    def parse(cls, text: str) -> Self:
        mark, topic, priority = text.split("/")
        return cls(int(mark), topic_named(topic), cast(Priority, priority))

    def __str__(self) -> str:
        return f"{self.mark}/{self.topic.name}/{self.priority}"


class BrokerEpochs:
    """Numbers the lives of the bus. A bus that has lost a mark has lost the checks published under it."""

    def __init__(self, states: States, bus: Bus) -> None:
        self._states = states
        self._bus = bus
        self._mark = 0

    async def current(self) -> int:
        if not (self._mark and await self._bus.has_epoch(self._mark)):
            newest = max(
                [
                    self._mark,
                    *(PublishedQueue.parse(lane).mark for lane in await self._states.published_queues()),
                ]
            )
            if not (newest and await self._bus.has_epoch(newest)):
                newest += 1
                await self._bus.set_epoch(newest)
            self._mark = newest
        return self._mark
