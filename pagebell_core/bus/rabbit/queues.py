"""Name and declare the broker's queues, and the exchanges that delay messages on their way to them.

A delay uses the broker's plugin, or a ladder of ordinary queues whose messages expire.
"""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol, Self

from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel, AbstractExchange, AbstractQueue
from msgspec import Struct

from pagebell_core.bus.port import MAX_DELAY
from pagebell_core.bus.rabbit.bundle import wrap
from pagebell_core.bus.topics import DEAD, Priority, Topic

EPHEMERAL_TTL = 15_000
TEMPORARY_QUEUE_TTL = 60_000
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
        if topic.temporary:  # Each time, since the queue may have expired.
            expiring = {"x-message-ttl": EPHEMERAL_TTL, "x-expires": TEMPORARY_QUEUE_TTL}
            await self._declare(self.name(topic), {"x-queue-type": "classic", **expiring})
            return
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
            limited = {**arguments, "x-delivery-limit": QUARANTINE_DELIVERIES}
            await self._declare(self.quarantine(topic) or "", limited)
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


STEP = 250
"""The ladder's shortest wait. Delays round up to it, so no worker's clock can make a check early."""
RUNGS = math.ceil(MAX_DELAY / STEP).bit_length()
LEAST_PLUGIN_DELAY = 128
"""The driver sends a smaller number as a signed byte, which the plugin takes for no delay at all."""


def destination(routing_key: str) -> str:
    """Return the queue that a message on the ladder was bound for."""
    return re.sub(rf"^([01]\.){{{RUNGS}}}", "", routing_key)


class DelayedExchange(Protocol):
    async def bind(self, queue: str) -> None: ...

    async def publish(self, queue: str, bodies: Sequence[bytes], delay: int) -> None: ...


class PluginExchange(Struct, frozen=True):
    channel: AbstractChannel
    exchange: AbstractExchange

    @classmethod
    async def declare(cls, channel: AbstractChannel, prefix: str) -> Self:
        arguments: dict[str, Any] = {"x-delayed-type": "direct"}
        exchange = await channel.declare_exchange(
            f"{prefix}.delayed", ExchangeType.X_DELAYED_MESSAGE, durable=True, arguments=arguments
        )
        return cls(channel, exchange)

    async def bind(self, queue: str) -> None:
        await (await self.channel.get_queue(queue, ensure=False)).bind(self.exchange, queue)

    async def publish(self, queue: str, bodies: Sequence[bytes], delay: int) -> None:
        # The plugin answers NO_ROUTE to every mandatory publish, and delivers all the same.
        message = wrap(bodies, {"x-delay": max(delay, LEAST_PLUGIN_DELAY)})
        await self.exchange.publish(message, queue, mandatory=False)


class LadderExchange(Struct, frozen=True):
    """Rung n is a topic exchange and a queue whose messages expire after 2**n steps.

    The routing key is the delay's bits, then the destination. On a set bit a message waits in the rung's
    queue, on a clear one it passes straight on. A TTL on the message itself would not do: it fires only
    at the head of a queue.
    """

    channel: AbstractChannel
    final: AbstractExchange
    rungs: list[AbstractExchange]

    @classmethod
    async def declare(cls, channel: AbstractChannel, prefix: str) -> Self:
        # A queue keeps an expired message that has nowhere to go, and a few dozen stop all behind them.
        unroutable: dict[str, Any] = {"alternate-exchange": f"{prefix}.{DEAD.name}"}
        exchange = partial(
            channel.declare_exchange, type=ExchangeType.TOPIC, durable=True, arguments=unroutable
        )
        final = await exchange(f"{prefix}.delay.done")
        below, rungs = final, []
        for level in range(RUNGS):
            wait = STEP << level
            name = f"{prefix}.delay.{wait}ms"
            rung = await exchange(name)
            arguments = {**dead_lettering(below.name), "x-message-ttl": wait}
            queue = await channel.declare_queue(name, durable=True, arguments=arguments)
            higher_bits = "*." * (RUNGS - 1 - level)
            await queue.bind(rung, f"{higher_bits}1.#")
            await below.bind(rung, f"{higher_bits}0.#")
            rungs.append(below := rung)
        return cls(channel, final, rungs)

    async def bind(self, queue: str) -> None:
        await (await self.channel.get_queue(queue, ensure=False)).bind(self.final, "*." * RUNGS + queue)

    async def publish(self, queue: str, bodies: Sequence[bytes], delay: int) -> None:
        steps = math.ceil(delay / STEP)
        key = ".".join([*f"{steps:0{RUNGS}b}", queue])
        await self.rungs[steps.bit_length() - 1].publish(wrap(bodies), key)
