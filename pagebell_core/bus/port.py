"""Define the bus's interface.

Delivery is at least once, and methods raise UnavailableError during an outage.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from pagebell_core.bus.inbox import Inbox
from pagebell_core.bus.topics import Priority, Topic
from pagebell_core.clock import MINUTE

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
