"""Decide what to do with the waiting alerts of one target: which to send, together or alone, and when.

A message takes only the first alerts of a thread, and none while an earlier one is being sent, so a task's
alerts stay in order however they are combined. No I/O and no clock.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, takewhile

from msgspec import Struct, field
from msgspec.structs import replace

from notifier import bursts
from notifier.bursts import CHANGE, DIGEST, RECOVERED, health_of, kind_of
from notifier.providers.registry import is_read_by_a_person
from pagebell_core.alerting.holds import GATHER
from pagebell_core.clock import HOUR, SECOND
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.target_status import BurstProgress, TargetStatus
from pagebell_core.runtime.backoff import retry_delay

RECHECK = SECOND
"""How soon an alert is looked at again while an earlier one of its thread is being sent."""
MAX_PROGRAM_CHANGES = 50
"""A program's digest holds the body of every change, so further ones go into another."""
SUSPECT_AFTER = HOUR
"""When an alert of this age is still refused, the probes also find out whether its content is the cause."""
MAX_SUSPECTS = 3
OVERTAKEN = "the recovery came before this alert was sent"

Run = list[OutboxEntry]
"""Waiting alerts of one thread, in order and from its first."""


class AlertBatch(Struct, frozen=True):
    """The alerts of one try, which are one message unless they are sent `in_turn`."""

    entries: Sequence[OutboxEntry]
    probe: bool = False
    suspect: bool = False
    """The target may be refusing one of these alerts, and not all that it is sent."""
    in_turn: bool = False
    """The alerts are sent one by one until the target accepts one."""


class TargetPlan(Struct):
    status: TargetStatus
    batches: list[AlertBatch] = field(default_factory=list)
    changes: list[OutboxEntry] = field(default_factory=list)
    """The entries to write without sending them: those that wait longer, and those that are dropped."""


class TargetPlanner:
    """Plans one target's due alerts. With `at_once` nothing waits for more of its burst."""

    def __init__(self, status: TargetStatus, due: Sequence[OutboxEntry], now: int, at_once: bool) -> None:
        paces = status.paces if at_once else bursts.note_arrivals(status.paces, due, now)
        self.plan = TargetPlan(replace(status, paces=paces))
        self._due = {entry.alert.id: entry for entry in due}
        self._now = now
        self._at_once = at_once

    def hold_back(self) -> list[OutboxEntry]:
        """Postpone the alerts for which the target's status is reason enough, and return the others."""
        status = self.plan.status
        until = bursts.held_until(status.paces, CHANGE)
        is_held = until > self._now and not (status.paused or self._at_once)
        for entry in list(self._due.values()):
            if status.resume_at > self._now:
                cause = status.error if status.paused else entry.last_error
                self._park([replace(entry, last_error=cause)], status.resume_at)
            elif is_held and not entry.tried and kind_of(entry.alert) == CHANGE:
                self._park([entry], until)
        return list(self._due.values())

    def arrange(
        self, waiting: Iterable[OutboxEntry], heads: Mapping[str, OutboxEntry], room: int, first_delay: int
    ) -> None:
        """Plan up to `room` tries. `waiting` holds the due alerts, and any that may go with them."""
        threads: dict[str, Run] = defaultdict(list)
        for entry in sorted(waiting, key=lambda entry: entry.alert.position):
            threads[entry.alert.thread].append(entry)
        if dropped := [entry for run in threads.values() for entry in self._overtaken(run)]:
            self.plan.changes += dropped
            return
        # A retry takes along the others that have failed, so that a backlog goes out as one message.
        retrying = self.plan.status.paused or any(_is_retry(entry) for entry in self._due.values())
        runs = []
        for thread, entries in threads.items():
            head = heads.get(thread, entries[0])
            is_first = head.alert.id == entries[0].alert.id
            run = list(takewhile(lambda entry: self._is_free(entry, retrying), entries)) if is_first else []
            runs += [run] if run else []
            if behind := entries[len(run) :]:
                ahead = behind[0] if is_first else head
                self._park(behind, max(self._now + RECHECK, 0 if ahead.claimed else ahead.due_at))
        runs.sort(key=lambda run: (run[0].alert.event.at, run[0].alert.id))
        if runs and self.plan.status.paused:
            self._probe(runs, first_delay)
        else:
            self._send(runs, room)

    def _overtaken(self, run: Run) -> list[OutboxEntry]:
        """Drop the health alerts that a later recovery has made pointless."""
        last = max((n for n, entry in enumerate(run) if health_of(entry.alert) == RECOVERED), default=0)
        return [
            replace(entry, status="discarded", claimed=False, due_at=self._now, last_error=OVERTAKEN)
            for entry in run[:last]
            if health_of(entry.alert) and not (entry.claimed and entry.due_at > self._now)
        ]

    def _is_free(self, entry: OutboxEntry, retrying: bool) -> bool:
        if entry.alert.event.gates:  # It waits for the language model, and so do those behind it.
            return False
        if entry.due_at <= self._now:
            return True
        if entry.claimed or (entry.alert.digest_at or 0) > self._now + GATHER:
            return False
        return not entry.tried or self.plan.status.paused or (retrying and kind_of(entry.alert) is not None)

    def _park(self, entries: Iterable[OutboxEntry], until: int) -> None:
        for entry in entries:
            if self._due.pop(entry.alert.id, None):
                self.plan.changes.append(replace(entry, claimed=False, due_at=until))

    def _probe(self, runs: list[Run], first_delay: int) -> None:
        """Try a paused target with one message. Each probe starts at another thread."""
        status = self.plan.status
        wait = retry_delay(first_delay, status.probes + 2, None, status.id)
        self.plan.status = replace(status, probes=status.probes + 1, resume_at=self._now + wait)
        suspect = status.probes > 0 and self._now - runs[0][0].alert.event.at >= SUSPECT_AFTER
        together = _message([_combinable(run) for run in runs])
        if suspect and status.probes % 2:
            turn = status.probes // 2 % len(runs)
            others = [run[0] for run in runs if run is not runs[turn]]
            entries = [*runs[turn][:MAX_SUSPECTS], *(runs[turn][MAX_SUSPECTS:] + others)[:1]]
            batch = AlertBatch(entries, probe=True, in_turn=True)
        elif together and (together[0].bundled or len(together) > bursts.singles_for(together[0].alert)):
            batch = AlertBatch(together, probe=True, suspect=suspect)
        else:
            batch = AlertBatch([runs[(status.probes + 1) % len(runs)][0]], probe=True)
        self.plan.batches.append(batch)

    def _send(self, runs: list[Run], room: int) -> None:
        kinds = {kind_of(entry.alert) for entry in self._due.values()}
        # An alert that goes alone is not kept waiting by the health alerts ahead of it.
        pressing = {
            kind_of(run[0].alert)
            for run in runs
            if any(kind_of(entry.alert) is None for entry in run[1:] if entry.alert.id in self._due)
        }
        for kind in sorted(filter(None, kinds | pressing)):
            parts = [part for run in runs if (part := _through_last(_combinable(run), kind))]
            if parts and len(self.plan.batches) < room:
                self._send_kind(kind, parts, room, kind in pressing)
            taken = {entry.alert.thread for batch in self.plan.batches for entry in batch.entries}
            runs = [run for run in runs if run[0].alert.thread not in taken]
        alone = [run[0] for run in runs if kind_of(run[0].alert) is None and run[0].alert.id in self._due]
        self.plan.batches += [AlertBatch([entry]) for entry in alone[: room - len(self.plan.batches)]]
        for run in runs:  # What is behind an alert that goes alone must not fill the next look at the outbox.
            self._park(run[len(_combinable(run)) or 1 :], self._now + RECHECK)

    def _send_kind(self, kind: str, parts: list[Run], room: int, pressing: bool) -> None:
        """Send the alerts of one kind with those ahead of them in their threads, or let them wait."""
        entries = [entry for part in parts for entry in part]
        ours = [entry for entry in entries if kind_of(entry.alert) == kind]
        paces = self.plan.status.paces
        is_paced = kind != DIGEST and not self._at_once and not any(map(_is_retry, entries))
        if is_paced and not pressing:
            gathered = bursts.gathered_at(kind, [entry.alert for entry in ours])
            if (until := max(gathered, bursts.held_until(paces, kind))) > self._now:
                self._park(ours, until)
                return
        pace = paces.get(kind, BurstProgress()) if is_paced else BurstProgress()
        if kind != DIGEST and len(entries) <= bursts.singles_left(pace, entries[0].alert):
            messages = [part[:1] for part in parts[: room - len(self.plan.batches)]]
        else:
            messages = [_message(parts)]
        self.plan.batches += map(AlertBatch, messages)
        for message in messages if is_paced else ():
            if alerts := [entry.alert for entry in message if kind_of(entry.alert) == kind]:
                pace = bursts.after_message(pace, kind, alerts, self._now)
                self.plan.status = replace(self.plan.status, paces=paces | {kind: pace})


def _is_retry(entry: OutboxEntry) -> bool:
    return entry.tried and kind_of(entry.alert) is not None


def _combinable(run: Run) -> Run:
    return list(takewhile(lambda entry: kind_of(entry.alert), run))


def _through_last(run: Run, kind: str) -> Run:
    return run[: max((n + 1 for n, entry in enumerate(run) if kind_of(entry.alert) == kind), default=0)]


def _message(parts: Sequence[Run]) -> list[OutboxEntry]:
    """Pick the alerts of one message from these runs, oldest first."""
    if not (parts := [part for part in parts if part]):
        return []
    first = parts[0][0]
    for_person = is_read_by_a_person(first.alert.target)
    if first.bundled or not for_person:  # Each template that was written for a digest or a program is kept.
        template = first.alert.target.template
        parts = [list(takewhile(lambda entry: entry.alert.target.template == template, p)) for p in parts]
    # Times never fall within a thread here, even if the clocks of two savers disagree.
    timed = [
        pair
        for part in parts
        for pair in zip(accumulate((entry.alert.event.at for entry in part), max), part, strict=True)
    ]
    entries = [entry for _, entry in sorted(timed, key=lambda pair: pair[0])]
    if for_person:
        return entries
    changes = accumulate(health_of(entry.alert) is None for entry in entries)
    return entries[: sum(count <= MAX_PROGRAM_CHANGES for count in changes)]
