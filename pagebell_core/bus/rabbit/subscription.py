"""Receiving messages through outages, and keeping a deadly message away from its neighbours."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import aio_pika
from aio_pika.abc import AbstractIncomingMessage
from msgspec import Struct, field

from pagebell_core.bus.inbox import Inbox
from pagebell_core.bus.rabbit.bundle import unwrap, wrap
from pagebell_core.bus.rabbit.connection import Broker, Connection, outages
from pagebell_core.bus.rabbit.delay import destination
from pagebell_core.bus.rabbit.prefetch import PrefetchBalancer
from pagebell_core.bus.rabbit.queues import SUSPECT_DELIVERIES
from pagebell_core.bus.topics import DEAD, Priority, Topic
from pagebell_core.errors import UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.dead_letter import Rejection
from pagebell_core.waiting import OUTAGE_PAUSE_SECONDS, finish_or_cancel, wait_for

SUSPECT_AFTER = 2
"""Returned deliveries that make a message a suspect. One is an ordinary restart."""
MAX_PREFETCH = 2000
LOOK_SECONDS = 0.5
LEAVE_SECONDS = 1.0

_ORIGIN = "pagebell-queue"
_REASON = "pagebell-reason"

Receiver = Callable[[AbstractIncomingMessage], Awaitable[None]]


class _Receipt(Struct, eq=False):
    """One message of the broker's: a bundle, which is acknowledged once all in it are settled."""

    message: AbstractIncomingMessage
    tap: PrefetchBalancer
    link: Connection
    broker: Broker
    begun: set["_Receipt"]
    """Those of the link that are settled in part."""
    unsettled: list["_Delivery"] = field(default_factory=list)

    async def settle(self, deliveries: Sequence["_Delivery"]) -> None:
        if not (settled := [each for each in deliveries if each in self.unsettled]):
            return
        for each in settled:
            self.unsettled.remove(each)
        self.tap.count(self.message.consumer_tag, 0 if self.unsettled else -1, -len(settled))
        if self.unsettled:
            self.begun.add(self)
            return
        self.begun.discard(self)
        with contextlib.suppress(UnavailableError):
            async with outages(self.broker):
                await self.message.ack()

    async def move(
        self, deliveries: Sequence["_Delivery"], exchange: str, key: str, copies: Sequence[aio_pika.Message]
    ) -> None:
        """Settle the deliveries once the broker has confirmed their copies."""
        try:
            async with outages(self.broker):
                target = await self.link.channel.get_exchange(exchange, ensure=False)
                for copy in copies:
                    await target.publish(copy, key)
        except UnavailableError:
            self.link.failed = True  # Closing the link hands the bundle back.
        else:
            await self.settle(deliveries)

    async def hand_back_rest(self) -> None:
        if rest := list(self.unsettled):
            await self.move(rest, "", self.tap.queue, [wrap([each.body for each in rest])])


class _Delivery(Struct, frozen=True, eq=False):
    body: bytes
    queue: str
    receipt: _Receipt

    async def ack(self) -> None:
        await self.receipt.settle([self])

    async def reject(self, reason: str) -> None:
        # A plain reject would reach the same exchange, but without the reason.
        if self in self.receipt.unsettled:
            copy = wrap([self.body], {_ORIGIN: self.queue, _REASON: reason[:1000]})
            await self.receipt.move([self], self.receipt.link.queues.name(DEAD), "", [copy])


class Subscription:
    """Has a connection of its own, because the broker blocks connections that publish under an alarm."""

    def __init__(self, broker: Broker, prefetch: Mapping[Topic, int]) -> None:
        self.inbox = Inbox()
        self._broker = broker
        self._prefetch = prefetch
        self._unbalanced = asyncio.Event()
        self._begun: set[_Receipt] = set()
        self._moving_suspects = asyncio.Lock()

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
            link = await Connection.open(self._broker)
        self._begun = set()
        taps: dict[PrefetchBalancer, Receiver] = {}
        try:
            async with outages(self._broker):
                for topic, count in self._prefetch.items():
                    await link.queues.declare(topic)
                    taps |= self._taps(link, topic, min(count, MAX_PREFETCH))
                consumers = (await link.channel.get_underlay_channel()).consumers  # type: ignore[attr-defined]
            # The broker cancels the consumers of a deleted queue and leaves the channel open.
            while not link.broken and all(tag in consumers for tap in taps for tag in tap.consumers):
                await self._balance(taps)
            log.warning("the connection to the broker was lost")
        finally:
            try:
                await self._leave(link, list(taps))
            finally:
                link.failed = True
                await link.close()
                self.inbox.clear()

    def _taps(self, link: Connection, topic: Topic, count: int) -> dict[PrefetchBalancer, Receiver]:
        sources = [(link.queues.name(topic, p), p, count, topic.bundle(p)) for p in topic.priorities]
        if suspects := link.queues.suspects(topic):
            sources.append((suspects, "high", 1, 1))
        taps: dict[PrefetchBalancer, Receiver] = {}
        for name, priority, wanted, bundle in sources:
            tap = PrefetchBalancer(link.channel, name, wanted, bundle, self._unbalanced)
            taps[tap] = partial(self._arrived, link, topic, tap, priority)
        return taps

    async def _balance(self, taps: Mapping[PrefetchBalancer, Receiver]) -> None:
        async def each() -> None:
            async with outages(self._broker):
                for tap, receive in taps.items():
                    await tap.balance(receive)

        self._unbalanced.clear()
        # The driver closes the channel of a call that is cancelled, and leaving still needs it.
        balancing = asyncio.create_task(each())
        try:
            await asyncio.shield(balancing)
        except asyncio.CancelledError:
            await finish_or_cancel([balancing], LEAVE_SECONDS)
            raise
        await wait_for(self._unbalanced, LOOK_SECONDS)

    async def _leave(self, link: Connection, taps: Sequence[PrefetchBalancer]) -> None:
        """Closing hands whole bundles back. Without this, what is settled or copied would come again."""
        if link.broken or not (self._begun or self._moving_suspects.locked()):
            return
        with contextlib.suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(LEAVE_SECONDS), outages(self._broker):
                for tap in taps:
                    await tap.close()  # Or the rest would come straight back.
                async with self._moving_suspects:
                    await asyncio.gather(*(receipt.hand_back_rest() for receipt in list(self._begun)))

    async def _arrived(
        self,
        link: Connection,
        topic: Topic,
        tap: PrefetchBalancer,
        priority: Priority,
        message: AbstractIncomingMessage,
    ) -> None:
        origin = str(message.headers.get(_ORIGIN) or tap.queue.removeprefix(f"{self._broker.prefix}."))
        receipt, bodies = _Receipt(message, tap, link, self._broker, self._begun), unwrap(message)
        for body in bodies:
            shown = self._rejection(message, body).pack() if topic == DEAD else body
            receipt.unsettled.append(_Delivery(shown, origin, receipt))
        tap.count(message.consumer_tag, 1, len(bodies))
        if topic == DEAD:
            receipt.begun = set()  # A copy would lose the broker's reasons, and a repeat is harmless.
        suspects = link.queues.suspects(topic)
        returned = message.headers.get("x-delivery-count")
        # A crash counts against every prefetched message. Taken one at a time, only the cause keeps crashing.
        if suspects and suspects != tap.queue and isinstance(returned, int) and returned >= SUSPECT_AFTER:
            singles = [wrap([body], {_ORIGIN: origin}) for body in bodies]
            async with self._moving_suspects:
                if not link.broken:
                    await receipt.move(list(receipt.unsettled), "", suspects, singles)
        else:
            for delivery in receipt.unsettled:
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
            deliveries=SUSPECT_AFTER + SUSPECT_DELIVERIES + 1 if cause == "delivery_limit" else 1,
        )
