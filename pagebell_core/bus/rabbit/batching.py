"""Group commit: small publishes that come at about the same time become one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from pagebell_core.bus.port import BusMessage
from pagebell_core.errors import UnavailableError

GATHER_SECONDS = 0.005


class PublishBatcher:
    """One publish is under way at a time, so the slower the broker, the more each holds."""

    def __init__(self, publish: Callable[[Sequence[BusMessage]], Awaitable[None]]) -> None:
        self._publish = publish
        self._waiting: list[tuple[BusMessage, asyncio.Future[None]]] = []
        self._sending: asyncio.Task[None] | None = None

    async def publish(self, message: BusMessage) -> None:
        """A caller that is cancelled takes no other with it."""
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
            await asyncio.sleep(GATHER_SECONDS)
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
