"""Name and declare the broker's queues."""

from typing import Any

from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel, AbstractQueue

from pagebell_core.bus.topics import DEAD, Priority, Topic

EPHEMERAL_TTL = 15_000
QUARANTINE_DELIVERIES = 5
"""How often a quarantined message may be delivered again before it is a dead letter."""


def dead_lettering(exchange: str) -> dict[str, Any]:
    """Return the arguments of a queue that keeps a dead message until the next queue has confirmed it."""
    return {
        "x-queue-type": "quorum",
        "x-dead-letter-exchange": exchange,
        "x-dead-letter-strategy": "at-least-once",
        "x-overflow": "reject-publish",
    }


class Queues:
    def __init__(self, channel: AbstractChannel, prefix: str) -> None:
        self._channel = channel
        self._prefix = prefix
        self._declared: set[Topic] = set()

    def name(self, topic: Topic, priority: Priority = "medium") -> str:
        return f"{self._prefix}.{topic.queue(priority)}"

    def quarantine(self, topic: Topic) -> str | None:
        """Name the queue for messages whose subscribers died holding them. It delivers one at a time."""
        return None if topic.ephemeral or topic == DEAD else f"{self._prefix}.{topic.name}.suspects"

    async def declare(self, topic: Topic) -> None:
        if topic in self._declared:
            return
        if topic == DEAD:
            await self._declare_dead()
        elif topic.ephemeral:
            await self._declare(self.name(topic), {"x-queue-type": "quorum", "x-message-ttl": EPHEMERAL_TTL})
        else:
            await self.declare(DEAD)
            arguments = dead_lettering(self.name(DEAD))
            for priority in topic.priorities:
                await self._declare(self.name(topic, priority), arguments)
            await self._declare(
                self.quarantine(topic) or "", {**arguments, "x-delivery-limit": QUARANTINE_DELIVERIES}
            )
        self._declared.add(topic)

    async def depth(self, topic: Topic, priority: Priority) -> int:
        """Count ready messages. Quarantined ones count as `medium`, the one priority that every topic has."""
        names = [self.name(topic, priority), self.quarantine(topic) if priority == "medium" else None]
        queues = [await self._channel.declare_queue(name, passive=True) for name in names if name]
        return sum(queue.declaration_result.message_count or 0 for queue in queues)

    async def purge(self, topic: Topic) -> None:
        for name in [*(self.name(topic, priority) for priority in topic.priorities), self.quarantine(topic)]:
            if name:
                await (await self._channel.get_queue(name, ensure=False)).purge()

    async def _declare_dead(self) -> None:
        name = self.name(DEAD)
        exchange = await self._channel.declare_exchange(name, ExchangeType.FANOUT, durable=True)
        # From 4.0 on a quorum queue drops a message after 20 deliveries, and this one has nowhere to send it.
        arguments: dict[str, Any] = {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}
        await (await self._declare(name, arguments)).bind(exchange)

    async def _declare(self, name: str, arguments: dict[str, Any]) -> AbstractQueue:
        return await self._channel.declare_queue(name, durable=True, arguments=arguments)
