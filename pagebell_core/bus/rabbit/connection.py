"""Hold one connection to the broker, and remember what has been declared over it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aio_pika.exceptions import (
    AMQPError,
    ChannelInvalidStateError,
    ChannelNotFoundEntity,
    DeliveryError,
    PublishError,
)
from msgspec import Struct
from yarl import URL

from pagebell_core.bus.port import MAX_DELAY, BrokerAlarmError, BusMessage
from pagebell_core.bus.rabbit.bundle import Bundle, bundled, wrap
from pagebell_core.bus.rabbit.queues import STEP, DelayedExchange, LadderExchange, PluginExchange, Queues
from pagebell_core.bus.topics import Priority, Topic
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import UnavailableError, describe
from pagebell_core.logs import log
from pagebell_core.masking import mask_urls

CONNECT_SECONDS = 10
LEAST_HEARTBEAT_SECONDS = 2
"""The driver sends at most one heartbeat a second, which leaves a shorter interval no margin."""
NACK_PAUSES = (0.1, 0.3, 1, 2)
OPERATION_SECONDS = 60
"""aio-pika has no time-outs of its own, and a broker under a memory or disk alarm blocks for ever."""

BROKER_ERRORS = (AMQPError, ChannelInvalidStateError, OSError, RuntimeError)


class Broker(Struct, frozen=True):
    url: str
    prefix: str
    delay: str
    lease: int

    async def connect(self) -> AbstractConnection:
        """Connect so that both ends give the connection up within a lease of its going silent."""
        heartbeat = min(max(self.lease // (3 * SECOND), LEAST_HEARTBEAT_SECONDS), 60)
        url = URL(self.url)
        try:
            connection = await aio_pika.connect(
                url if "heartbeat" in url.query else url.update_query(heartbeat=heartbeat),
                timeout=min(2 * heartbeat, CONNECT_SECONDS),
                client_properties={"connection_name": self.prefix},
            )
        except (StopAsyncIteration, EOFError) as error:  # The driver lets these out of its frame reader.
            raise ConnectionError("it closed the connection during the handshake") from error
        # The driver would wait for three intervals more, and has no setting for that.
        driver = _driver_of(connection)
        driver._Connection__heartbeat_grace_timeout = 1.25 * (driver.heartbeat_timeout + 1)
        return connection


def _driver_of(connection: AbstractConnection) -> Any:
    if connection.transport is None:
        raise ChannelInvalidStateError("the connection is closed")
    return connection.transport.connection


class AlarmWatcher:
    """Notes when the broker blocks a connection for lack of memory or disk, which the driver only logs."""

    def __init__(self, connection: AbstractConnection) -> None:
        self.raised = asyncio.Event()
        self._reason = ""
        self._driver = driver = _driver_of(connection)
        block = driver._Connection__handle_connection_blocked
        unblock = driver._Connection__handle_connection_unblocked

        async def on_blocked(frame: Any) -> None:
            self._reason = frame.reason
            self.raised.set()
            log.warning("the broker takes no messages", cause=self._reason)
            await block(frame)

        async def on_unblocked(frame: Any) -> None:
            self.raised.clear()
            await unblock(frame)

        driver._Connection__handle_connection_blocked = on_blocked
        driver._Connection__handle_connection_unblocked = on_unblocked

    def require_clear(self) -> None:
        if self.raised.is_set() and self._driver.is_opened:
            lacking = " and ".join(each for each in ("memory", "disk") if each in self._reason) or "resource"
            raise BrokerAlarmError(
                f"RabbitMQ has a {lacking} alarm ({self._reason}) and takes no messages; "
                "free some on its host, or change its limit"
            )


@contextlib.asynccontextmanager
async def outages(broker: Broker) -> AsyncIterator[None]:
    """Turn the errors and hangs of a failing broker into UnavailableError."""
    try:
        async with asyncio.timeout(OPERATION_SECONDS):
            yield
    except (*BROKER_ERRORS, asyncio.CancelledError) as error:
        # The driver cancels the calls that wait on a connection when it closes.
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        is_silent = isinstance(error, TimeoutError | asyncio.CancelledError)
        reason = "it does not answer" if is_silent else describe(error)
        cause = f"RabbitMQ at {broker.url} cannot be used (check PAGEBELL_BROKER): {reason}"
        raise UnavailableError(mask_urls(cause)) from error


async def close_quietly(connection: AbstractConnection) -> None:
    with contextlib.suppress(*BROKER_ERRORS):
        async with asyncio.timeout(2):
            await connection.close()


class Connection:
    def __init__(self, broker: Broker, connection: AbstractConnection, channel: AbstractChannel) -> None:
        self.connection = connection
        self.channel = channel
        self.queues = Queues(channel, broker.prefix)
        self.alarm = AlarmWatcher(connection)
        self.failed = False
        self._broker = broker
        self._delayed: DelayedExchange | None = None
        self._declaring = asyncio.Lock()
        self._probe: AbstractChannel | None = None
        self._probing = asyncio.Lock()
        self._round_trip: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, broker: Broker) -> Self:
        connection = await broker.connect()
        try:
            return cls(broker, connection, await connection.channel(on_return_raises=True))
        except BaseException:
            await close_quietly(connection)
            raise

    @property
    def broken(self) -> bool:
        return self.failed or self.channel.is_closed

    async def close(self) -> None:
        await close_quietly(self.connection)

    async def ping(self, publishing: bool) -> None:
        """Wait for an answer from the broker. It reveals an alarm only to a connection that publishes."""
        if self._round_trip is None or self._round_trip.done():
            # A task of its own, because the driver closes the channel of a call that is cancelled.
            self._round_trip = asyncio.create_task(self._ask(publishing))
            self._round_trip.add_done_callback(lambda task: task.cancelled() or task.exception())
        round_trip, alarm = self._round_trip, asyncio.create_task(self.alarm.raised.wait())
        try:
            await asyncio.wait([round_trip, alarm], return_when=asyncio.FIRST_COMPLETED)
        finally:
            alarm.cancel()
        self.alarm.require_clear()
        await round_trip

    async def _ask(self, publishing: bool) -> None:
        if publishing:
            nowhere = f"{self._broker.prefix}.nowhere"
            await self.channel.default_exchange.publish(aio_pika.Message(b"ping"), nowhere, mandatory=False)
        else:
            await (await self.connection.channel(publisher_confirms=False)).close()

    async def publish(self, messages: Sequence[BusMessage], clock: Clock) -> None:
        now = clock()
        delayed = {self._queue(message) for message in messages if message.ready_at > now}
        async with self._declaring:
            for topic in {message.topic for message in messages}:
                await self.queues.declare(topic)
            # Bind each time: a deleted queue loses its binding, yet a delayed publish is still confirmed.
            for queue in delayed:
                await (await self._delayed_exchange()).bind(queue)
        sends = [self._send(bundle, clock) for bundle in bundled(messages, clock(), STEP)]
        outcomes = await asyncio.gather(*sends, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    async def depth(self, topic: Topic, priority: Priority) -> int:
        async with self._declaring:
            await self.queues.declare(topic)
        return await self.queues.depth(topic, priority)

    async def purge(self, topic: Topic) -> None:
        async with self._declaring:
            await self.queues.declare(topic)
        await self.queues.purge(topic)

    async def has_epoch(self, epoch: int) -> bool:
        # A failed passive declaration closes its channel, so probes use a separate one.
        async with self._probing:
            if self._probe is None or self._probe.is_closed:
                self._probe = await self.connection.channel(publisher_confirms=False)
            try:
                await self._probe.declare_exchange(self._epoch_exchange(epoch), passive=True)
            except ChannelNotFoundEntity:
                self._probe = None
                return False
        return True

    async def set_epoch(self, epoch: int) -> None:
        await self.channel.declare_exchange(self._epoch_exchange(epoch), durable=True, internal=True)

    def _epoch_exchange(self, epoch: int) -> str:
        return f"{self._broker.prefix}.mark.{epoch}"

    def _queue(self, message: BusMessage) -> str:
        return self.queues.name(message.topic, message.priority)

    async def _send(self, bundle: Bundle, clock: Clock) -> None:
        # A quorum queue that another process is still creating passes its declaration, and refuses messages.
        for pause in NACK_PAUSES:
            try:
                return await self._send_once(bundle, clock)
            except DeliveryError as error:
                if isinstance(error, PublishError):
                    raise  # The message is unroutable, and only declaring the queue again can help.
            await asyncio.sleep(pause)
        return await self._send_once(bundle, clock)

    async def _send_once(self, bundle: Bundle, clock: Clock) -> None:
        queue, delay = self._queue(bundle.messages[0]), bundle.ready_at - clock()
        if delay > MAX_DELAY:
            raise ValueError(f"a delay of {delay} ms is past the limit of the bus")
        if delay > 0 and self._delayed is not None:
            await self._delayed.publish(queue, bundle.bodies, delay)
        else:
            await self.channel.default_exchange.publish(wrap(bundle.bodies), queue)

    async def _delayed_exchange(self) -> DelayedExchange:
        if self._delayed is None:
            plugin = self._broker.delay != "ttl" and await self._has_plugin()
            if self._broker.delay == "plugin" and not plugin:
                raise UnavailableError(
                    "PAGEBELL_DELAY is plugin, but the broker lacks rabbitmq_delayed_message_exchange; "
                    "enable it or set PAGEBELL_DELAY=ttl"
                )
            exchange = PluginExchange if plugin else LadderExchange
            self._delayed = await exchange.declare(self.channel, self._broker.prefix)
        return self._delayed

    async def _has_plugin(self) -> bool:
        # Older brokers answer an unknown exchange type by closing the whole connection.
        connection = await self._broker.connect()
        try:
            await PluginExchange.declare(await connection.channel(), self._broker.prefix)
        except AMQPError as error:
            if "exchange type" not in str(error):
                raise
            return False
        finally:
            await close_quietly(connection)
        return True
