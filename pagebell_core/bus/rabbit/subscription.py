"""Receiving messages through outages, and keeping a deadly message away from its neighbours."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from aio_pika.abc import AbstractIncomingMessage

from pagebell_core.bus.inbox import Inbox
from pagebell_core.bus.rabbit.delay import destination, persistent
from pagebell_core.bus.rabbit.link import Broker, Link, outages
from pagebell_core.bus.rabbit.queues import SUSPECT_DELIVERIES
from pagebell_core.bus.topics import DEAD, Priority, Topic
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.models.dead_letter import Rejection
from pagebell_core.shift import OUTAGE_PAUSE_SECONDS

SUSPECT_AFTER = 2
"""Returned deliveries that make a message a suspect. One is an ordinary restart."""

_ORIGIN = "pagebell-queue"
_REASON = "pagebell-reason"


@dataclass(frozen=True, slots=True, eq=False)
class _Delivery:
    body: bytes
    queue: str
    message: AbstractIncomingMessage
    link: Link
    broker: Broker

    async def ack(self) -> None:
        with contextlib.suppress(UnavailableError):
            async with outages(self.broker):
                await self.message.ack()

    async def reject(self, reason: str) -> None:
        # A plain reject would reach the same exchange, but without the reason.
        await self.move(self.link.queues.name(DEAD), "", {_REASON: reason[:1000]})

    async def move(self, exchange: str, routing_key: str, headers: dict[str, Any]) -> None:
        try:
            async with outages(self.broker):
                target = await self.link.channel.get_exchange(exchange, ensure=False)
                await target.publish(persistent(self.body, {_ORIGIN: self.queue, **headers}), routing_key)
                await self.message.ack()
        except UnavailableError:
            self.link.failed = True  # Closing the link hands the message back.


class Subscription:
    """Has a connection of its own, because the broker blocks connections that publish under an alarm."""

    def __init__(self, broker: Broker, prefetch: Mapping[Topic, int]) -> None:
        self.inbox = Inbox()
        self._broker = broker
        self._prefetch = prefetch

    async def run(self) -> None:
        reported = None
        while True:
            try:
                await self._receive()
                reported = None
            except UnavailableError as error:
                if str(error) != reported:
                    log.warning("waiting for the broker", cause=(reported := str(error)))
            await asyncio.sleep(OUTAGE_PAUSE_SECONDS)

    async def _receive(self) -> None:
        async with outages(self._broker):
            link = await Link.open(self._broker)
        try:
            async with outages(self._broker):
                expected = sum([await self._consume(link, topic, n) for topic, n in self._prefetch.items()])
                consumers = (await link.channel.get_underlay_channel()).consumers  # type: ignore[attr-defined]
            # The broker cancels the consumer of a deleted queue and leaves the channel open.
            while not link.broken and len(consumers) == expected:
                await asyncio.sleep(0.5)
            log.warning("the connection to the broker was lost")
        finally:
            await link.close()
            self.inbox.clear()

    async def _consume(self, link: Link, topic: Topic, prefetch: int) -> int:
        """Returns the number of consumers started."""
        await link.queues.declare(topic)
        sources = [(link.queues.name(topic, priority), priority, prefetch) for priority in topic.priorities]
        if suspects := link.queues.suspects(topic):
            sources.append((suspects, "high", 1))
        for name, priority, count in sources:
            await link.channel.set_qos(prefetch_count=min(count, 2000))
            queue = await link.channel.get_queue(name, ensure=False)
            await queue.consume(partial(self._arrived, link, topic, name, priority))
        return len(sources)

    async def _arrived(
        self, link: Link, topic: Topic, name: str, priority: Priority, message: AbstractIncomingMessage
    ) -> None:
        body = self._rejection(message).pack() if topic == DEAD else message.body
        origin = str(message.headers.get(_ORIGIN) or name.removeprefix(f"{self._broker.prefix}."))
        delivery = _Delivery(body, origin, message, link, self._broker)
        suspects = link.queues.suspects(topic)
        returned = message.headers.get("x-delivery-count")
        # A crash counts against every prefetched message. Taken one at a time, only the cause keeps crashing.
        if suspects and suspects != name and isinstance(returned, int) and returned >= SUSPECT_AFTER:
            await delivery.move("", suspects, {})
        else:
            self.inbox.put(priority, delivery)

    def _rejection(self, message: AbstractIncomingMessage) -> Rejection:
        headers = message.headers
        queue = str(headers.get(_ORIGIN) or headers.get("x-last-death-queue") or DEAD.name)
        cause = str(headers.get("x-last-death-reason", "no reason given"))
        if cause == "delivery_limit":
            reason = "its consumer died every time that it was delivered"
        elif cause == "expired":  # Only the ladder lets messages expire into an exchange.
            queue = destination(message.routing_key or queue)
            reason = "its delay ended, and there was no queue to take it"
        else:
            reason = str(headers.get(_REASON) or f"the broker gave up on it: {cause}")
        return Rejection(
            queue=queue.removeprefix(f"{self._broker.prefix}."),
            body=message.body,
            reason=reason,
            deliveries=SUSPECT_AFTER + SUSPECT_DELIVERIES + 1 if cause == "delivery_limit" else 1,
        )
