"""Ask another process for something over the bus, and wait for its answer.

A call is taken at most once and is never repeated, because someone is waiting and can ask again. While it is
in hand the caller gets signs of life, so it needs no guess at how long the work may take.
"""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Collection

from pagebell_content.record import Record
from pagebell_core.bus.port import Bus, BusMessage
from pagebell_core.bus.topics import Topic
from pagebell_core.errors import InvalidInputError, PagebellError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.waiting import finish_or_cancel

SILENCE_SECONDS = 15.0
"""How long a caller waits for a sign of life. An unclaimed call expires after the same time."""
AT_ONCE = 16
MAX_BYTES = 15 * 1024 * 1024
"""RabbitMQ refuses a message of 16 MiB."""

Handler = Callable[[bytes], Awaitable[bytes]]


class UnansweredError(UnavailableError):
    """No process took the call."""


class _Call(Record, frozen=True, kw_only=True):
    id: str
    body: bytes


class _Reply(Record, frozen=True, kw_only=True):
    """An answer or an error. With neither, it says that the call is in hand."""

    body: bytes | None = None
    error: str | None = None


def _replies_to(call_id: str) -> Topic:
    return Topic(f"replies.{call_id}", ephemeral=True, temporary=True)


def _fitting(body: bytes) -> bytes:
    if len(body) > MAX_BYTES:
        raise UnavailableError(f"the page takes over {MAX_BYTES >> 20} MiB, which the broker cannot carry")
    return body


async def call(bus: Bus, topic: Topic, body: bytes) -> bytes:
    """Send a call and return its answer. Raises UnansweredError and UnavailableError."""
    sent, is_taken = _Call(id=secrets.token_hex(16), body=_fitting(body)), False
    await bus.probe()
    async with bus.subscribe({_replies_to(sent.id): 10}) as inbox:
        await bus.publish([BusMessage(topic, sent.pack())])
        while taken := await inbox.take(1, SILENCE_SECONDS):
            await taken[0].ack()
            reply, is_taken = _Reply.unpack(taken[0].body), True
            if reply.error is not None:
                raise UnavailableError(reply.error)
            if reply.body is not None:
                return reply.body
    if is_taken:
        raise UnavailableError("the worker stopped before it answered; try again")
    raise UnansweredError("nobody took the call")


async def answer_calls(bus: Bus, topics: Collection[Topic], handle: Handler, role_loop: RoleLoop) -> None:
    """Answer calls until the role stops."""
    running: set[asyncio.Task[None]] = set()
    try:
        async with bus.subscribe(dict.fromkeys(topics, 1)) as inbox:
            while not role_loop.stopped:
                if len(running) >= AT_ONCE:
                    await role_loop.pause(0.1)
                    continue
                for delivery in await role_loop.take(inbox, 1, 60):
                    await delivery.ack()
                    running.add(task := asyncio.create_task(_answer(bus, delivery.body, handle)))
                    task.add_done_callback(running.discard)
    finally:
        await finish_or_cancel(running)


async def _answer(bus: Bus, body: bytes, handle: Handler) -> None:
    try:
        received = _Call.unpack(body)
    except InvalidInputError as error:
        log.error("a call cannot be read", cause=str(error))
        return
    topic, work = _replies_to(received.id[:32]), asyncio.create_task(_reply(received.body, handle))
    try:
        with contextlib.suppress(UnavailableError):  # The caller then stops waiting by itself.
            while not work.done():
                await bus.publish([BusMessage(topic, _Reply().pack())])
                await asyncio.wait([work], timeout=SILENCE_SECONDS / 3)
            await bus.publish([BusMessage(topic, work.result().pack())])
    finally:
        await finish_or_cancel([work], seconds=0)


async def _reply(body: bytes, handle: Handler) -> _Reply:
    try:
        return _Reply(body=_fitting(await handle(body)))
    except PagebellError as error:
        return _Reply(error=str(error))
    except Exception:
        log.exception("a call broke")
        return _Reply(error="the worker ran into a fault of its own; its log has the details")
