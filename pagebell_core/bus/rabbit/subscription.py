"""Receive messages through outages, and quarantine those that may be crashing their subscriber."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import aio_pika
from aio_pika.abc import AbstractIncomingMessage
from msgspec import Struct, field

from pagebell_core.bus.port import Inbox
from pagebell_core.bus.rabbit.bundle import unwrap, wrap
from pagebell_core.bus.rabbit.connection import Broker, Connection, outages
from pagebell_core.bus.rabbit.prefetch import PrefetchBalancer
from pagebell_core.bus.rabbit.queues import QUARANTINE_DELIVERIES, destination
from pagebell_core.bus.topics import DEAD, Priority, Topic
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.dead_letter import Rejection
from pagebell_core.waiting import OUTAGE_PAUSE_SECONDS, finish_or_cancel, wait_for

QUARANTINE_AFTER = 2
"""A message is quarantined once it has been returned this often. Once is an ordinary restart."""
MAX_PREFETCH = 2000
POLL_SECONDS = 0.5
CLOSE_SECONDS = 1.0

_ORIGIN = "pagebell-queue"
_REASON = "pagebell-reason"

Receiver = Callable[[AbstractIncomingMessage], Awaitable[None]]


class _ReceivedBundle(Struct, eq=False):
    """One message from the broker, which is acknowledged once every delivery in it is settled."""

    message: AbstractIncomingMessage
    balancer: PrefetchBalancer
    connection: Connection
    broker: Broker
    partly_settled: set["_ReceivedBundle"]
    """The connection's bundles in which some deliveries are settled and others are not."""
    unsettled: list["_Delivery"] = field(default_factory=list)

    async def settle(self, deliveries: Sequence["_Delivery"]) -> None:
        if not (settled := [each for each in deliveries if each in self.unsettled]):
            return
        for each in settled:
            self.unsettled.remove(each)
        self.balancer.count(self.message.consumer_tag, 0 if self.unsettled else -1, -len(settled))
        if self.unsettled:
            self.partly_settled.add(self)
            return
        self.partly_settled.discard(self)
        with contextlib.suppress(UnavailableError):
            async with outages(self.broker):
                await self.message.ack()

    async def move(
        self, deliveries: Sequence["_Delivery"], exchange: str, key: str, copies: Sequence[aio_pika.Message]
    ) -> None:
        """Publish copies of the deliveries, and settle them once the broker has confirmed the copies."""
        try:
            async with outages(self.broker):
                target = await self.connection.channel.get_exchange(exchange, ensure=False)
                for copy in copies:
                    await target.publish(copy, key)
        except UnavailableError:
            self.connection.failed = True  # Closing the connection requeues the bundle.
        else:
            await self.settle(deliveries)

    async def requeue_unsettled(self) -> None:
        if remaining := list(self.unsettled):
            await self.move(remaining, "", self.balancer.queue, [wrap([each.body for each in remaining])])


class _Delivery(Struct, frozen=True, eq=False):
    body: bytes
    queue: str
    received: _ReceivedBundle

    async def ack(self) -> None:
        await self.received.settle([self])

    async def reject(self, reason: str) -> None:
        # A plain reject would reach the same exchange, but without the reason.
        if self in self.received.unsettled:
            copy = wrap([self.body], {_ORIGIN: self.queue, _REASON: reason[:1000]})
            await self.received.move([self], self.received.connection.queues.name(DEAD), "", [copy])


class Subscription:
    """Fills an inbox over a separate connection, because a broker under an alarm blocks publishing ones."""

    def __init__(self, broker: Broker, prefetch: Mapping[Topic, int]) -> None:
        self.inbox = Inbox()
        self._broker = broker
        self._prefetch = prefetch
        self._unbalanced = asyncio.Event()
        self._partly_settled: set[_ReceivedBundle] = set()
        self._quarantining = asyncio.Lock()
        self._connection: Connection | None = None
        self._outage: str | None = None

    async def run(self) -> None:
        while True:
            try:
                await self._receive()
                self._outage = "the connection to RabbitMQ was lost"
            except UnavailableError as error:
                if str(error) != self._outage:
                    log.warning("waiting for the broker", cause=str(error))
                self._outage = str(error)
            await asyncio.sleep(OUTAGE_PAUSE_SECONDS)

    async def probe(self) -> None:
        """Raise UnavailableError unless messages can arrive. A first connection is given its time."""
        if self._connection is not None:
            async with outages(self._broker):
                await self._connection.ping(publishing=False)
        elif self._outage:
            raise UnavailableError(self._outage)

    async def _receive(self) -> None:
        async with outages(self._broker):
            connection = await Connection.open(self._broker)
        self._connection, self._partly_settled = connection, set()
        balancers: dict[PrefetchBalancer, Receiver] = {}
        try:
            async with outages(self._broker):
                for topic, count in self._prefetch.items():
                    await connection.queues.declare(topic)
                    balancers |= self._balancers(connection, topic, min(count, MAX_PREFETCH))
                consumers = (await connection.channel.get_underlay_channel()).consumers  # type: ignore[attr-defined]
            # The broker cancels the consumers of a deleted queue and leaves the channel open.
            while not connection.broken and all(b.consumers.keys() <= consumers.keys() for b in balancers):
                await self._balance(balancers)
            log.warning("the connection to the broker was lost")
        finally:
            try:
                await self._requeue_partial_bundles(connection, list(balancers))
            finally:
                connection.failed = True
                await connection.close()
                self._connection = None
                self.inbox.clear()

    def _balancers(
        self, connection: Connection, topic: Topic, count: int
    ) -> dict[PrefetchBalancer, Receiver]:
        sources = [(connection.queues.name(topic, p), p, count, topic.bundle(p)) for p in topic.priorities]
        if quarantine := connection.queues.quarantine(topic):
            sources.append((quarantine, "high", 1, 1))
        balancers: dict[PrefetchBalancer, Receiver] = {}
        for name, priority, wanted, bundle in sources:
            balancer = PrefetchBalancer(connection.channel, name, wanted, bundle, self._unbalanced)
            balancers[balancer] = partial(self._on_message, connection, topic, balancer, priority)
        return balancers

    async def _balance(self, balancers: Mapping[PrefetchBalancer, Receiver]) -> None:
        async def each() -> None:
            async with outages(self._broker):
                for balancer, receive in balancers.items():
                    await balancer.balance(receive)

        self._unbalanced.clear()
        # The driver closes the channel of a call that is cancelled, and requeueing still needs it.
        balancing = asyncio.create_task(each())
        try:
            await asyncio.shield(balancing)
        except asyncio.CancelledError:
            await finish_or_cancel([balancing], CLOSE_SECONDS)
            raise
        await wait_for(self._unbalanced, POLL_SECONDS)

    async def _requeue_partial_bundles(
        self, connection: Connection, balancers: Sequence[PrefetchBalancer]
    ) -> None:
        """Requeue the unsettled deliveries of partly settled bundles, before the connection closes.

        Closing requeues entire bundles, so what is settled or copied already would come again.
        """
        if connection.broken or not (self._partly_settled or self._quarantining.locked()):
            return
        with contextlib.suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS), outages(self._broker):
                for balancer in balancers:
                    await balancer.close()  # Otherwise the requeued messages would come straight back.
                async with self._quarantining:
                    await asyncio.gather(*(each.requeue_unsettled() for each in list(self._partly_settled)))

    async def _on_message(
        self,
        connection: Connection,
        topic: Topic,
        balancer: PrefetchBalancer,
        priority: Priority,
        message: AbstractIncomingMessage,
    ) -> None:
        origin = str(message.headers.get(_ORIGIN) or balancer.queue.removeprefix(f"{self._broker.prefix}."))
        received = _ReceivedBundle(message, balancer, connection, self._broker, self._partly_settled)
        bodies = unwrap(message)
        for body in bodies:
            shown = self._rejection(message, body).pack() if topic == DEAD else body
            received.unsettled.append(_Delivery(shown, origin, received))
        balancer.count(message.consumer_tag, 1, len(bodies))
        if topic == DEAD:
            # Never requeued in part: a copy would lose the broker's reasons, and a repeat is harmless.
            received.partly_settled = set()
        quarantine = connection.queues.quarantine(topic)
        returned = message.headers.get("x-delivery-count")
        # A crash counts against every prefetched message. Taken one at a time, only the cause keeps crashing.
        is_suspect = isinstance(returned, int) and returned >= QUARANTINE_AFTER
        if is_suspect and quarantine and quarantine != balancer.queue:
            singles = [wrap([body], {_ORIGIN: origin}) for body in bodies]
            async with self._quarantining:
                if not connection.broken:
                    await received.move(list(received.unsettled), "", quarantine, singles)
        else:
            for delivery in received.unsettled:
                self.inbox.put(priority, delivery)

    def _rejection(self, message: AbstractIncomingMessage, body: bytes) -> Rejection:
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
            body=body,
            reason=reason,
            deliveries=QUARANTINE_AFTER + QUARANTINE_DELIVERIES + 1 if cause == "delivery_limit" else 1,
        )
