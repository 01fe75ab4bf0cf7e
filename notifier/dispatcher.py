"""Claim due alerts, keep their leases while they are sent, and record how each try ended."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from notifier.delivery import AlertDelivery, digest_members
from pagebell_core.clock import HOUR, SECOND, Clock
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.runtime.role_loop import POLL_SECONDS, RoleLoop
from pagebell_core.store.ports import Outbox
from pagebell_core.waiting import GRACE_SECONDS, finish_or_cancel

WINDOW = HOUR
BUDGET = 20
"""One notifier sends one target this many health alerts in a window. Changes are never held back."""


class AlertLimiter:
    """Limits health alerts when many tasks break at once: a target gets the first few, then one digest."""

    def __init__(self) -> None:
        self._window = 0
        self._passed: Counter[str] = Counter()

    def defer_to_digest(self, entry: OutboxEntry, now: int) -> OutboxEntry | None:
        """Return the entry deferred to the digest at the window's end, or None if it may be sent alone."""
        if entry.alert.event.type not in ("task.failing", "task.recovered") or entry.tried or entry.claimed:
            return None
        if now // WINDOW != self._window:
            self._window, self._passed = now // WINDOW, Counter()
        self._passed[entry.alert.target.key] += 1
        if self._passed[entry.alert.target.key] <= BUDGET:
            return None
        return replace(entry, bundled=True, due_at=(self._window + 1) * WINDOW)


MAX_IN_FLIGHT = 256
MAX_PER_TARGET = 8
"""With this limit, a target that hangs holds only a few of the slots."""
RECHECK = SECOND
"""How soon an alert is looked at again while an earlier one of its thread is being sent."""


class _Attempt(Struct, eq=False):
    """A message that is being sent, for one alert or for the members of a digest."""

    entries: list[OutboxEntry]
    sending: asyncio.Task[list[OutboxEntry]]


class AlertDispatcher:
    """Sends the outbox. One loop does all writing, so no lease is renewed after its outcome is recorded."""

    def __init__(
        self,
        outbox: Outbox,
        delivery: AlertDelivery,
        lease: int,
        clock: Clock,
        task_keys: Collection[str] | None = None,
    ) -> None:
        self._outbox = outbox
        self._delivery = delivery
        self._lease = lease
        self._clock = clock
        self._task_keys = task_keys
        self._limiter = AlertLimiter()
        self._attempts: list[_Attempt] = []

    async def run(self, role_loop: RoleLoop, last_write: Callable[[], object] = object) -> None:
        try:
            await role_loop.poll(lambda: self._step(role_loop), last_write)
            await self._finish(role_loop)
        finally:
            await finish_or_cancel(self._unfinished(), seconds=0)
            await role_loop.retry_until_done(lambda: self._record(role_loop))

    async def _step(self, role_loop: RoleLoop) -> bool:
        await self._record(role_loop)
        if await self.claim(role_loop.capacity(len(self._attempts))):
            return True
        if not self._attempts:
            role_loop.mark_idle()
        if len(self._unfinished()) == len(self._attempts):  # Else there is an outcome to record.
            await self._await_progress()
        return bool(self._attempts)

    async def _record(self, role_loop: RoleLoop) -> None:
        for entry in await self.record():
            role_loop.count("done" if entry.status == "sent" else "failed")

    async def _finish(self, role_loop: RoleLoop) -> None:
        """Let the running tries finish within the grace period, and keep renewing their leases."""
        deadline = time.monotonic() + GRACE_SECONDS
        while self._unfinished() and time.monotonic() < deadline:
            await role_loop.retry_until_done(lambda: self._record(role_loop))
            await self._await_progress()

    async def _await_progress(self) -> None:
        """Wait until a try ends or a lease may need renewing."""
        seconds = min(POLL_SECONDS, self._lease / 6 / SECOND)
        if sending := self._unfinished():
            await asyncio.wait(sending, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    def _unfinished(self) -> list[asyncio.Task[list[OutboxEntry]]]:
        return [attempt.sending for attempt in self._attempts if not attempt.sending.done()]

    async def claim(self, batch: int) -> bool:
        """Start sending what is due and first in its thread. Returns whether that changed anything."""
        limit, now = min(batch, MAX_IN_FLIGHT - len(self._attempts)), self._clock()
        load = Counter(attempt.entries[0].alert.target.key for attempt in self._attempts)
        full = [target for target, count in load.items() if count >= MAX_PER_TARGET]
        due = await self._outbox.due(now, limit, full, self._task_keys) if limit > 0 else []
        in_flight = (
            {entry.alert.id for attempt in self._attempts for entry in attempt.entries} if due else set()
        )
        due = [entry for entry in due if entry.alert.id not in in_flight]
        digests = {entry.alert.target.key: entry for entry in reversed(due) if entry.bundled}
        started = [await self._claim_digest(first, in_flight, now) for first in digests.values()]
        singles = [entry for entry in due if not entry.bundled]
        return (bool(singles) and await self._claim_singles(singles, load, now)) or any(started)

    async def _claim_singles(self, due: Sequence[OutboxEntry], load: Counter[str], now: int) -> bool:
        heads = await self._outbox.heads({entry.alert.thread for entry in due})
        changes = []
        for entry in due:
            head = heads.get(entry.alert.thread, entry)
            if head.alert.id != entry.alert.id:
                parked_until = max(now + RECHECK, 0 if head.claimed else head.due_at)
                changes.append(replace(entry, claimed=False, due_at=parked_until))
            elif load[target := entry.alert.target.key] < MAX_PER_TARGET:
                deferred = self._limiter.defer_to_digest(entry, now)
                load[target] += deferred is None
                changes.append(deferred or self._leased(entry, now))
        saved = list((await self._outbox.save(changes)).values())
        for entry in saved:
            if entry.claimed:
                self._start([entry])
        await self._wake_successors([entry for entry in saved if entry.bundled], now)
        return bool(saved)

    async def _claim_digest(self, first: OutboxEntry, in_flight: Collection[str], now: int) -> bool:
        members = [
            entry
            for entry in await digest_members(self._outbox, first, now)
            if entry.alert.id not in in_flight
        ]
        if won := await self._outbox.save([self._leased(entry, now) for entry in members]):
            self._start(list(won.values()))
        return bool(won)

    def _leased(self, entry: OutboxEntry, now: int) -> OutboxEntry:
        return replace(entry, claimed=True, due_at=now + self._lease)

    def _start(self, entries: list[OutboxEntry]) -> None:
        self._attempts.append(_Attempt(entries, asyncio.create_task(self._delivery.deliver(entries))))

    async def record(self) -> list[OutboxEntry]:
        """Write and return the outcome of every finished try, and renew the leases of the others."""
        now = self._clock()
        changes = {attempt: entries for attempt in self._attempts if (entries := self._changes(attempt, now))}
        written = [entry for entries in changes.values() for entry in entries]
        saved = await self._outbox.save(written) if written else {}
        for attempt, entries in changes.items():
            attempt.entries = [saved.get(entry.alert.id, entry) for entry in entries]
            if not entries[0].claimed:
                self._attempts.remove(attempt)
            elif any(entry.alert.id not in saved for entry in entries):
                # Another notifier has taken over. This try could now arrive behind a later alert.
                attempt.sending.cancel()
        await self._wake_successors([entry for entry in saved.values() if entry.status != "waiting"], now)
        return [entry for entry in written if entry.tried and not entry.claimed]

    def _changes(self, attempt: _Attempt, now: int) -> list[OutboxEntry]:
        if attempt.sending.cancelled():
            return [replace(entry, claimed=False, due_at=now) for entry in attempt.entries]
        if attempt.sending.done():
            outcomes = zip(attempt.sending.result(), attempt.entries, strict=True)
            return [replace(outcome, version=entry.version) for outcome, entry in outcomes]
        if attempt.entries[0].due_at - now < self._lease * 2 // 3:
            return [self._leased(entry, now) for entry in attempt.entries]
        return []

    async def _wake_successors(self, finished: Sequence[OutboxEntry], now: int) -> None:
        if finished:
            heads = await self._outbox.heads({entry.alert.thread for entry in finished})
            parked = [
                head for head in heads.values() if head.due_at > now and not (head.claimed or head.tried)
            ]
            await self._outbox.save([replace(head, due_at=now) for head in parked])
