"""Claims due alerts, keeps their leases while they are sent, and records how each try ended."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from notifier.courier import Courier
from notifier.flood import FloodGate
from pagebell_core.clock import SECOND, Clock
from pagebell_core.models.alert import OutboxEntry
from pagebell_core.shift import GRACE_SECONDS, POLL_SECONDS, Shift, finish_or_cancel
from pagebell_core.store.ports import Outbox

MAX_IN_FLIGHT = 256
MAX_PER_TARGET = 8
"""So that a target that hangs holds only a few of the slots."""
RECHECK = SECOND
"""How soon an alert is looked at again while an earlier one of its thread is being sent."""


@dataclass(slots=True)
class _Flight:
    entry: OutboxEntry
    sending: asyncio.Task[OutboxEntry]


class Dispatcher:
    """One loop does all the writing, so a lease is never renewed after its outcome was recorded."""

    def __init__(
        self,
        outbox: Outbox,
        courier: Courier,
        lease: int,
        clock: Clock,
        task_keys: Collection[str] | None = None,
    ) -> None:
        self._outbox = outbox
        self._courier = courier
        self._lease = lease
        self._clock = clock
        self._task_keys = task_keys
        self._gate = FloodGate(outbox, lease)
        self._flights: dict[str, _Flight] = {}

    async def run(self, shift: Shift) -> None:
        try:
            await shift.repeat(lambda: self._step(shift))
            await self._finish(shift)
        finally:
            await finish_or_cancel(self._unfinished(), seconds=0)
            await shift.insist(lambda: self._record(shift))

    async def _step(self, shift: Shift) -> bool:
        await self._record(shift)
        if await self.claim(shift.room(len(self._flights))):
            return True
        if not self._flights:
            shift.rest()
        if len(self._unfinished()) == len(self._flights):  # Else there is an outcome to record.
            await self._await_progress()
        return bool(self._flights)

    async def _record(self, shift: Shift) -> None:
        for entry in await self.record():
            shift.count("done" if entry.status == "sent" else "failed")

    async def _finish(self, shift: Shift) -> None:
        """Give the tries in hand their time. A lease may be shorter than that, so it is still renewed."""
        deadline = time.monotonic() + GRACE_SECONDS
        while self._unfinished() and time.monotonic() < deadline:
            await shift.insist(lambda: self._record(shift))
            await self._await_progress()

    async def _await_progress(self) -> None:
        """Wait until a try ends or a lease may need renewing."""
        seconds = min(POLL_SECONDS, self._lease / 6 / SECOND)
        if sending := self._unfinished():
            await asyncio.wait(sending, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    def _unfinished(self) -> list[asyncio.Task[OutboxEntry]]:
        return [flight.sending for flight in self._flights.values() if not flight.sending.done()]

    async def claim(self, batch: int) -> bool:
        """Start sending what is due and first in its thread. Returns whether that changed anything."""
        limit, now = min(batch, MAX_IN_FLIGHT - len(self._flights)), self._clock()
        load = Counter(flight.entry.alert.target.key for flight in self._flights.values())
        full = [target for target, count in load.items() if count >= MAX_PER_TARGET]
        due = await self._outbox.due(now, limit, full, self._task_keys) if limit > 0 else []
        if not (due := [entry for entry in due if entry.alert.id not in self._flights]):
            return False
        heads = await self._outbox.heads({entry.alert.thread for entry in due})
        changes = []
        for entry in due:
            head = heads.get(entry.alert.thread, entry)
            if head.alert.id != entry.alert.id:
                changes.append(
                    replace(
                        entry, claimed=False, due_at=max(now + RECHECK, 0 if head.claimed else head.due_at)
                    )
                )
            elif load[target := entry.alert.target.key] < MAX_PER_TARGET:
                folded = await self._gate.fold(entry, now)
                load[target] += folded is None
                changes.append(folded or replace(entry, claimed=True, due_at=now + self._lease))
        saved = await self._outbox.save(changes)
        for alert_id, entry in saved.items():
            if entry.claimed:
                self._flights[alert_id] = _Flight(entry, asyncio.create_task(self._courier.deliver(entry)))
        await self._wake_successors([entry for entry in saved.values() if entry.status == "folded"], now)
        return bool(saved)

    async def record(self) -> list[OutboxEntry]:
        """Write and return the outcome of every finished try, and renew the leases of the others."""
        now = self._clock()
        changes = [change for flight in self._flights.values() if (change := self._change(flight, now))]
        if not changes:
            return []
        saved = await self._outbox.save(changes)
        for change in changes:
            if not change.claimed:
                del self._flights[change.alert.id]
            elif change.alert.id in saved:
                self._flights[change.alert.id].entry = saved[change.alert.id]
            else:
                # Another notifier has taken over. This try could now arrive behind a later alert.
                self._flights[change.alert.id].sending.cancel()
        await self._wake_successors([entry for entry in saved.values() if entry.status != "waiting"], now)
        return [change for change in changes if change.tried and not change.claimed]

    def _change(self, flight: _Flight, now: int) -> OutboxEntry | None:
        if flight.sending.cancelled():
            return replace(flight.entry, claimed=False, due_at=now)
        if flight.sending.done():
            return replace(flight.sending.result(), version=flight.entry.version)
        if flight.entry.due_at - now < self._lease * 2 // 3:
            return replace(flight.entry, due_at=now + self._lease)
        return None

    async def _wake_successors(self, finished: Sequence[OutboxEntry], now: int) -> None:
        if finished:
            heads = await self._outbox.heads({entry.alert.thread for entry in finished})
            parked = [
                head for head in heads.values() if head.due_at > now and not (head.claimed or head.tried)
            ]
            await self._outbox.save([replace(head, due_at=now) for head in parked])
