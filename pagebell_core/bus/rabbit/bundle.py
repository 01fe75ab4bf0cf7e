"""Send several messages as one, because a confirmed message costs the broker the same whatever it holds."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import aio_pika
import msgspec
from aio_pika.abc import AbstractIncomingMessage
from msgspec import Struct, field

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import MAX_BUNDLE
from pagebell_core.errors import UnavailableError

MAX_BYTES = 256 * 1024
"""The largest bundle. A larger message travels alone."""

_MARKER = "pagebell-bundle"
_BODIES = msgspec.msgpack.Decoder(list[bytes])


class Bundle(Struct):
    """Messages for one queue that become ready within one delay step of each other."""

    messages: list[BusMessage] = field(default_factory=list)
    size: int = 0
    limit: int = MAX_BUNDLE

    def fits(self, message: BusMessage) -> bool:
        has_room = len(self.messages) < min(self.limit, message.bundle)
        return has_room and self.size + len(message.body) <= MAX_BYTES

    def add(self, message: BusMessage) -> None:
        self.messages.append(message)
        self.size += len(message.body)
        self.limit = min(self.limit, message.bundle)

    @property
    def ready_at(self) -> int:
        return max(message.ready_at for message in self.messages)

    @property
    def bodies(self) -> list[bytes]:
        return [message.body for message in self.messages]


def bundled(messages: Sequence[BusMessage], now: int, step: int) -> list[Bundle]:
    """Group messages into bundles, which keep the order of their first messages."""
    filling: dict[object, Bundle] = {}
    bundles: list[Bundle] = []
    for message in messages:
        group = (message.topic.name, message.priority, max(math.ceil((message.ready_at - now) / step), 0))
        if (bundle := filling.get(group)) is None or not bundle.fits(message):
            bundles.append(bundle := Bundle())
            if message.bundle > 1:
                filling[group] = bundle
        bundle.add(message)
    return bundles


def wrap(bodies: Sequence[bytes], headers: dict[str, Any] | None = None) -> aio_pika.Message:
    # Always a new message: the broker drops one that carries an old `x-death` header as a cycle.
    body, marker = (bodies[0], {}) if len(bodies) == 1 else (msgspec.msgpack.encode(bodies), {_MARKER: True})
    return aio_pika.Message(
        body, headers={**marker, **(headers or {})}, delivery_mode=aio_pika.DeliveryMode.PERSISTENT
    )


def unwrap(message: AbstractIncomingMessage) -> list[bytes]:
    """Return the bodies in a message. A malformed bundle is one body, which its subscriber will reject."""
    try:
        return (_MARKER in message.headers and _BODIES.decode(message.body)) or [message.body]
    except msgspec.DecodeError:
        return [message.body]


BATCH_SECONDS = 0.005


class PublishBatcher:
    """Combines single publishes that come at about the same time, as a database does in a group commit.

    One batch is under way at a time, so the slower the broker, the larger each batch.
    """

    def __init__(self, publish: Callable[[Sequence[BusMessage]], Awaitable[None]]) -> None:
        self._publish = publish
        self._waiting: list[tuple[BusMessage, asyncio.Future[None]]] = []
        self._sending: asyncio.Task[None] | None = None

    async def publish(self, message: BusMessage) -> None:
        """Wait until the message's batch is confirmed. Cancelling one caller affects no other."""
        self._waiting.append((message, confirmed := asyncio.get_running_loop().create_future()))
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send_all())
        await confirmed

    async def close(self) -> None:
        if self._sending is not None:
            self._sending.cancel()
            await asyncio.gather(self._sending, return_exceptions=True)
        self._answer(len(self._waiting), UnavailableError("the bus was closed"))

    async def _send_all(self) -> None:
        while self._waiting:
            await asyncio.sleep(BATCH_SECONDS)
            messages = [message for message, _ in self._waiting]
            try:
                await self._publish(messages)
            except Exception as error:
                self._answer(len(messages), error)
            else:
                self._answer(len(messages), None)

    def _answer(self, count: int, error: Exception | None) -> None:
        answered, self._waiting = self._waiting[:count], self._waiting[count:]
        for _, confirmed in answered:
            if not confirmed.done():
                confirmed.set_exception(error) if error else confirmed.set_result(None)
