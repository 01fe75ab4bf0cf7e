"""Claim due alerts, keep their leases while they are sent, and record how each try ended."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from notifier.bursts import kind_of
from notifier.delivery import AlertDelivery, DeliveryOutcome
from notifier.members import beyond_mail_quota, mail_payer, without_removed_owners
from notifier.model.gatekeeper import pass_gates, postponed
from notifier.planning import AlertBatch, TargetPlan, TargetPlanner
from notifier.target_upkeep import TargetUpkeep, blank_status
from pagebell_core.alerting.corrections import follow_edits
from pagebell_core.alerting.readdressing import follow_channels
from pagebell_core.alerting.target_statuses import MAX_WAITING, probe_now, status_id_of, troubled_targets
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import Retry
from pagebell_core.quotas import mail_quota
from pagebell_core.records.alert import OPERATOR, OutboxEntry
from pagebell_core.records.target_status import TargetStatus
from pagebell_core.runtime.role_loop import POLL_SECONDS, RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.waiting import GRACE_SECONDS, finish_or_cancel

MAX_IN_FLIGHT = 256
MAX_PER_TARGET = 8
"""With this limit, a target that hangs holds only a few of the slots."""


class _RunningAttempt(Struct, eq=False):
    """A try that is under way, with its entries as they were last written."""

    entries: list[OutboxEntry]
    sending: asyncio.Task[DeliveryOutcome]
    probe: bool
    started_at: int


class AlertDispatcher:
    """Sends the outbox. One loop does all writing, so no lease is renewed after its outcome is recorded.

    With `task_keys` it serves a command that is about to end: it sends only those tasks' alerts and
    Pagebell's own, and keeps none back for the rest of a burst.
    """

    def __init__(
        self,
        store: Store,
        delivery: AlertDelivery,
        settings: Settings,
        clock: Clock,
        task_keys: Collection[str] | None = None,
    ) -> None:
        self._store = store
        self._outbox = store.outbox
        self._delivery = delivery
        self._settings = settings
        self._lease = settings.lease
        self._clock = clock
        self._task_keys = None if task_keys is None else {*task_keys, OPERATOR.key}
        self._upkeep = TargetUpkeep(store, settings, clock)
        self._attempts: list[_RunningAttempt] = []

    async def run(self, role_loop: RoleLoop, last_write: Callable[[], object] = object) -> None:
        try:
            if self._task_keys is None:
                await role_loop.retry_until_done(self._probe_all)
            await role_loop.poll(lambda: self.step(role_loop), last_write)
            await self._finish(role_loop)
            if self._task_keys is not None:
                await role_loop.retry_until_done(lambda: self._send_last_notices(role_loop))
        finally:
            await finish_or_cancel(self._unfinished(), seconds=0)
            await role_loop.retry_until_done(lambda: self._record(role_loop))

    async def _probe_all(self) -> None:
        """Probe every paused target, since a restart is how a corrected setting takes effect."""
        await probe_now(self._store, await troubled_targets(self._store), self._clock())

    async def _send_last_notices(self, role_loop: RoleLoop) -> None:
        """Send a command's notices at its end, when every target has been tried."""
        self._task_keys = {OPERATOR.key}
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            await self._record(role_loop)
            await self._upkeep.poll()
            if not await self.claim(role_loop.batch) and not self._attempts:
                return
            await self._await_progress()

    async def step(self, role_loop: RoleLoop) -> bool:
        """Record what has ended and start what is due. Returns whether there is more to do at once."""
        await self._record(role_loop)
        if self._task_keys is None:
            await self._upkeep.poll()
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

    def _unfinished(self) -> list[asyncio.Task[DeliveryOutcome]]:
        return [attempt.sending for attempt in self._attempts if not attempt.sending.done()]

    async def claim(self, batch: int) -> bool:
        """Start sending what is due and first in its thread. Returns whether that changed anything."""
        limit, now = min(batch, MAX_IN_FLIGHT - len(self._attempts)), self._clock()
        load: Counter[str] = Counter()
        for attempt in self._attempts:  # The other alerts of a probed target wait for its answer.
            load[attempt.entries[0].alert.target.key] += MAX_PER_TARGET if attempt.probe else 1
        full = [target for target, count in load.items() if count >= MAX_PER_TARGET]
        found = await self._outbox.due(now, limit, full, self._task_keys) if limit > 0 else []
        if not (found := self._not_in_flight(found)):
            return False
        due = await without_removed_owners(self._store, found, now)
        due = await self._follow_targets(await self._past_gates(due, now), now)
        by_target = defaultdict(list)
        for entry in due:
            by_target[status_id_of(entry.alert)].append(entry)
        stored = await self._store.targets.load(by_target)
        heads = await self._outbox.heads({entry.alert.thread for entry in due})
        plans, changed = [], []
        for name, entries in by_target.items():
            status = stored.get(name) or blank_status(entries[0].alert)
            room = min(MAX_PER_TARGET - load[status.target_key], limit)
            plan = await self._plan(status, entries, heads, room, now)
            load[status.target_key] += len(plan.batches)
            plans.append(plan)
            changed += [plan.status] if plan.status != status else []
        # Only the notifier that writes a status sends the probe or the burst that the write accounts for.
        won = await self._store.targets.save(changed, durable=False) if changed else {}
        lost = {status.id for status in changed} - won.keys()
        plans = [plan for plan in plans if plan.status.id not in lost]
        return await self._carry_out(plans, now) or bool(lost) or len(due) < len(found)

    def _not_in_flight(self, entries: list[OutboxEntry]) -> list[OutboxEntry]:
        ours = {entry.alert.id for attempt in self._attempts for entry in attempt.entries} if entries else ()
        return [entry for entry in entries if entry.alert.id not in ours]

    async def _past_gates(self, due: list[OutboxEntry], now: int) -> list[OutboxEntry]:
        """Return the entries that the language model lets through or has no say in. The undecided wait."""
        entries = await pass_gates(self._store, due, now)
        if undecided := [postponed(entry, now) for entry in entries if entry.alert.event.gates]:
            await self._outbox.save(undecided)
        return [entry for entry in entries if not entry.alert.event.gates]

    async def _follow_targets(self, due: list[OutboxEntry], now: int) -> list[OutboxEntry]:
        """Return the entries whose address stands. The others move to their corrected target or channel."""
        if failed := {entry.alert.task.key for entry in due if entry.last_error}:
            moved = await follow_edits(self._store, self._settings, failed, now)
            due = [entry for entry in due if entry.alert.id not in moved]
        return await follow_channels(self._store, due, now)

    async def _plan(
        self, status: TargetStatus, due: list[OutboxEntry], heads: dict[str, OutboxEntry], room: int, now: int
    ) -> TargetPlan:
        planner = TargetPlanner(status, due, now, at_once=self._task_keys is not None)
        if not (waiting := planner.hold_back()) or room <= 0:
            return planner.plan
        ahead = (heads.get(entry.alert.thread, entry) for entry in waiting)
        if status.paused or any(kind_of(entry.alert) for entry in (*waiting, *ahead)):
            waiting += await self._backlog(status, {entry.alert.id for entry in due}, now)
            heads = await self._outbox.heads({entry.alert.thread for entry in waiting})
        planner.arrange(waiting, heads, room, self._settings.retry_delay)
        return planner.plan

    async def _backlog(self, status: TargetStatus, due_ids: Collection[str], now: int) -> list[OutboxEntry]:
        """Load the target's other waiting alerts, which may go out together with those that are due."""
        entries = [
            entry
            for entry in self._not_in_flight(await self._outbox.waiting(status.target_key, MAX_WAITING))
            if entry.alert.id not in due_ids
            and not (entry.claimed and entry.due_at > now)
            and (self._task_keys is None or entry.alert.task.key in self._task_keys)
        ]
        entries = await without_removed_owners(self._store, entries, now)
        entries = await follow_channels(self._store, await pass_gates(self._store, entries, now), now)
        return [entry for entry in entries if status_id_of(entry.alert) == status.id]

    async def _carry_out(self, plans: Sequence[TargetPlan], now: int) -> bool:
        batches = [batch for plan in plans for batch in plan.batches]
        leased = {entry.alert.id: self._leased(entry, now) for batch in batches for entry in batch.entries}
        changes = [entry for plan in plans for entry in plan.changes if entry.alert.id not in leased]
        saved = await self._outbox.save([*leased.values(), *changes])
        probing = (entry.alert.id for batch in batches if batch.probe for entry in batch.entries)
        saved |= await self._reclaim([leased[name] for name in probing if name not in saved], now)
        if released := [entry for batch in batches for entry in await self._start(batch, saved, now)]:
            await self._outbox.save(released)
        await self._wake_successors([entry for entry in saved.values() if entry.status != "waiting"], now)
        return bool(saved)

    async def _reclaim(self, lost: Sequence[OutboxEntry], now: int) -> dict[str, OutboxEntry]:
        """Claim the alerts of a probe that another notifier has only postponed, so that they go together.

        It postpones them on seeing the status that this notifier has just written for the probe.
        """
        stored = await self._outbox.load([entry.alert.id for entry in lost]) if lost else {}
        postponed_only = [
            replace(entry, version=found.version)
            for entry in lost
            if (found := stored.get(entry.alert.id))
            and (found.status, found.claimed, found.attempts) == ("waiting", False, entry.attempts)
            and found.alert.thread == entry.alert.thread
            and found.due_at > now
        ]
        return await self._outbox.save(postponed_only) if postponed_only else {}

    def _leased(self, entry: OutboxEntry, now: int) -> OutboxEntry:
        return replace(entry, claimed=True, due_at=now + self._lease)

    async def _start(self, batch: AlertBatch, saved: dict[str, OutboxEntry], now: int) -> list[OutboxEntry]:
        """Send the alerts whose claim was won. Returns those that wait behind a lost claim, or for quota."""
        entries: list[OutboxEntry] = []
        behind, broken = [], set()
        for planned in batch.entries:
            if (entry := saved.get(planned.alert.id)) is None:
                broken.add(planned.alert.thread)
            elif planned.alert.thread in broken:
                behind.append(replace(entry, claimed=False, due_at=now))
            else:
                entries.append(entry)
        if not entries:
            return behind
        if waiting := await beyond_mail_quota(mail_quota(self._store, self._settings), entries, now):
            return behind + waiting
        sending = asyncio.create_task(self._delivery.attempt(replace(batch, entries=entries)))
        self._attempts.append(_RunningAttempt(entries, sending, batch.probe, now))
        return behind

    async def record(self) -> list[OutboxEntry]:
        """Write and return the outcome of every finished try, and renew the leases of the others."""
        now = self._clock()
        changes = {attempt: entries for attempt in self._attempts if (entries := self._changes(attempt, now))}
        ended = [attempt.sending for attempt, entries in changes.items() if not entries[0].claimed]
        answers = [sending.result().answer for sending in ended if not sending.cancelled()]
        # The statuses come first, so that no notifier finds an alert free and its target not yet paused.
        await self._upkeep.record([answer for answer in answers if answer.retry != Retry.SYSTEM])
        written = [entry for entries in changes.values() for entry in entries]
        saved = await self._outbox.save(written) if written else {}
        for attempt, entries in changes.items():
            attempt.entries = [saved.get(entry.alert.id, entry) for entry in entries]
            if not entries[0].claimed:
                self._attempts.remove(attempt)
                await self._refund(attempt)
            elif any(entry.alert.id not in saved for entry in entries):
                # Another notifier has taken over. This try could now arrive behind a later alert.
                attempt.sending.cancel()
        await self._wake_successors([entry for entry in saved.values() if entry.status != "waiting"], now)
        return [entry for entry in written if entry.tried and not entry.claimed]

    async def _refund(self, attempt: _RunningAttempt) -> None:
        """Give back a mail that will be tried again, so that an outage uses up no member's quota."""
        member = mail_payer(attempt.entries[0].alert)
        if member and all(entry.status == "waiting" for entry in attempt.entries):
            await mail_quota(self._store, self._settings).take(member, attempt.started_at, -1)

    def _changes(self, attempt: _RunningAttempt, now: int) -> list[OutboxEntry]:
        if attempt.sending.done():
            tried = [] if attempt.sending.cancelled() else attempt.sending.result().entries
            outcomes = {entry.alert.id: entry for entry in tried}
            return [
                replace(outcomes[entry.alert.id], version=entry.version)
                if entry.alert.id in outcomes
                else replace(entry, claimed=False, due_at=now)
                for entry in attempt.entries
            ]
        if attempt.entries[0].due_at - now < self._lease * 2 // 3:
            return [self._leased(entry, now) for entry in attempt.entries]
        return []

    async def _wake_successors(self, finished: Sequence[OutboxEntry], now: int) -> None:
        if finished:
            heads = await self._outbox.heads({entry.alert.thread for entry in finished})
            parked = [
                head
                for head in heads.values()
                if head.due_at > now >= (head.alert.digest_at or 0) and not (head.claimed or head.tried)
            ]
            await self._outbox.save([replace(head, due_at=now) for head in parked])
