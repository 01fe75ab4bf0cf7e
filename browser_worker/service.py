"""Run the worker role: take checks from the bus, and acknowledge each once its result is confirmed."""

import asyncio
import contextlib

from msgspec.structs import replace

from browser_worker.checker import CheckRunner
from browser_worker.pacing import CheckPacer
from pagebell_core.bus.port import Bus, BusMessage, Delivery, Inbox
from pagebell_core.bus.topics import HEARTBEATS, MAX_BUNDLE, RESULTS, Priority, Topic, check_topic
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.check import DEFERRED, Check, Failure
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.runtime.role_loop import POLL_SECONDS, RoleLoop, next_poll
from pagebell_core.waiting import finish_or_cancel, wait_for

_BROWSER_QUEUES = check_topic(needs_browser=True).name


class Worker:
    def __init__(
        self, checker: CheckRunner, bus: Bus, lease: int, slots: int, name: str | None = None
    ) -> None:
        self.heartbeat = replace(
            Heartbeat.of_this_process("worker", lease, name), browser=checker.tabs > 0, slots=slots
        )
        self._checker = checker
        self._pacer = CheckPacer(checker, slots, name or self.heartbeat.host)
        self._bus = bus
        self._running: dict[asyncio.Task[None], Delivery] = {}
        self._one_ended = asyncio.Event()
        self._reached: dict[str, int] = {}

    async def run(self, role_loop: RoleLoop) -> None:
        async with self._bus.subscribe(self._prefetch()) as inbox:
            # Heartbeats go on after a stop, so that the running checks are not taken for lost.
            heartbeats = asyncio.create_task(
                RoleLoop().repeat(lambda: self._send_heartbeat(inbox), self.heartbeat.period)
            )
            try:
                while not role_loop.stopped:
                    await self._take(inbox, role_loop)
            finally:
                try:
                    await finish_or_cancel(self._running)
                finally:
                    await finish_or_cancel([heartbeats], seconds=0)
        with contextlib.suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(1):
                await self._bus.publish(
                    [BusMessage(HEARTBEATS, replace(self.heartbeat, leaving=True).pack())]
                )

    def _prefetch(self) -> dict[Topic, int]:
        """Prefetch no more checks of a kind than can run at once, so that the rest stay free for others."""
        capacities = {False: self.heartbeat.slots, True: min(self._checker.tabs, self.heartbeat.slots)}
        return {
            check_topic(needs_browser, name): capacity
            for needs_browser, capacity in capacities.items()
            for name in {None, self.heartbeat.name}
            if capacity
        }

    async def _take(self, inbox: Inbox, role_loop: RoleLoop) -> None:
        self._pacer.reclaim_slots()
        free = min(self.heartbeat.slots - self._busy, role_loop.capacity(len(self._running)))
        if free <= 0:
            await self._until_one_ends(role_loop)
            return
        taken = await role_loop.take(inbox, free, next_poll() if self._running else None)
        if not (taken or self._running):
            role_loop.mark_idle()
        if role_loop.stopped:
            return  # Leaving the subscription requeues them.
        for delivery in taken:
            task = asyncio.create_task(self._handle(delivery, role_loop))
            self._running[task] = delivery
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._one_ended.set()

    @property
    def _busy(self) -> int:
        return len(self._running) - self._pacer.waiting

    async def _until_one_ends(self, role_loop: RoleLoop) -> None:
        if self._running:
            self._one_ended.clear()
            await wait_for(self._one_ended, POLL_SECONDS)
        else:
            await role_loop.pause(POLL_SECONDS)

    async def _handle(self, delivery: Delivery, role_loop: RoleLoop) -> None:
        try:
            check = Check.unpack(delivery.body)
        except InvalidInputError as error:
            log.error("a check cannot be read", cause=str(error))
            await delivery.reject(str(error))
            role_loop.count("failed")
            return
        self._reached[delivery.queue] = check.ready_at
        urgent, in_browser = delivery.queue.endswith(".now"), delivery.queue.startswith(_BROWSER_QUEUES)
        if (result := await self._pacer.run(check, role_loop, urgent, in_browser)) is None:
            return  # Leaving the subscription requeues it.

        # A check that overtook others in its queue does not wait behind their results.
        priority: Priority = "high" if urgent or delivery.queue.endswith(".high") else "medium"

        async def publish_result() -> None:
            await self._bus.publish([BusMessage(RESULTS, result.pack(), priority, bundle=MAX_BUNDLE)])
            await delivery.ack()

        await role_loop.retry_until_done(publish_result)
        if not isinstance(result.outcome, Failure):
            role_loop.count("done")
        elif result.outcome.kind != DEFERRED:
            role_loop.count("failed")

    async def _send_heartbeat(self, inbox: Inbox) -> None:
        holding = []
        for delivery in [*self._running.values(), *inbox.waiting()]:
            with contextlib.suppress(InvalidInputError):
                holding.append(Check.unpack(delivery.body).ticket.check_id)
        heartbeat = replace(self.heartbeat, busy=self._busy, holding=tuple(holding), reached=self._reached)
        await self._bus.publish([BusMessage(HEARTBEATS, heartbeat.pack())])
