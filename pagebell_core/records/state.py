"""What Pagebell knows about a task, kept apart from the document that other programs may replace.

Every transition is one conditional write of the whole state. Whatever must follow from it (rows, alerts,
a publish, the document's `nextExecuteTime`) is written inside the state first and carried out afterwards.
docs/task-state.md has a diagram of the transitions.
"""

import secrets
from collections.abc import Sequence
from typing import Literal, Self

from msgspec import field
from msgspec.structs import replace

from pagebell_content.record import Record
from pagebell_core.clock import SECOND
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.alert import Alert, HeldAlert
from pagebell_core.records.check import PendingCheck, Ticket
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.history import HistoryRow, LatestVerdict
from pagebell_core.records.listing_keys import ListingKeys, TaskStatus, facets, place
from pagebell_core.records.site_state import OPEN_ROUNDS, PageState, Round, SiteState
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.model import WatchTask

Halt = Literal["paused", "invalid", "deleted"]

EFFECTS_LEAD = 5 * SECOND
"""A published check cannot be recalled, so one with side effects is published at most this far ahead."""
COPY_OUT_TIMEOUT = 2 * SECOND
"""How long the committing process has to copy rows and alerts out before a scheduler does it too."""


class TaskState(Record, frozen=True, kw_only=True):
    key: str
    uid: str
    """Part of every check id, so that a task id that is used again never repeats a check id."""
    version: int = 0
    """A random number that changes with every write; 0 until the first."""

    # The document as the scheduler last saw it.
    document_digest: str | None = field(default=None, name="seen")
    definition: str | None = None
    schedule: str | None = None
    scheduler: str | None = None
    halt: Halt | None = None
    listing_keys: ListingKeys | None = field(default=None, name="filing")
    written_time: int | None = field(default=None, name="shown")
    """The value that the scheduler wrote to `nextExecuteTime`."""
    replaced_time_digest: str | None = field(default=None, name="shownBefore")
    """A digest of the value that `written_time` replaces, until that write is known to be done."""

    # Planning.
    next_time: int | None = None
    """The first scheduled time that has no check yet."""
    last_time: int = 0
    """The scheduled time of the newest row."""
    sequence: int = 0
    pending: PendingCheck | None = None
    has_effects: bool = False
    urgent: bool = False
    """The task's priority is high, so once it is due it is planned ahead of any backlog."""
    edited: bool = False
    trigger: str | None = None
    """The id of the latest change of the task that this one runs `after`."""
    triggered: bool = False
    requested: bool = False
    restoring: bool = field(default=False, name="arriving")
    """The state was stored ahead of its document, so no scheduler may take the task for deleted."""

    # Results.
    decision_state: DecisionState = field(default_factory=DecisionState, name="memory")
    outcome: LatestVerdict | None = None
    changed_at: int | None = None
    alert_count: int = 0
    held: tuple[HeldAlert, ...] = ()
    debounce_until: dict[str, int] = field(default_factory=dict, name="calmUntil")
    """When the debounce of each target ends."""
    stored: int = 0
    """How many checks have stored blobs. Retention skips a task with only one."""

    # At most one of these is set: the task is a site, or a page of one.
    site: SiteState | None = None
    page: PageState | None = None

    # Committed, and perhaps not yet copied to the history and the outbox.
    rows: tuple[HistoryRow, ...] = ()
    alerts: tuple[Alert, ...] = ()

    @classmethod
    def new(cls, key: str) -> Self:
        return cls(key=key, uid=secrets.token_hex(8))

    # Transitions that ask a scheduler to act.

    def after_edit(self) -> Self:
        """Ask any scheduler to read the document again."""
        return replace(self, edited=True, scheduler=None, restoring=False)

    def request_check(self) -> Self:
        return replace(self, requested=True)

    def trigger_by(self, check_id: str) -> Self:
        """Ask for one check because the task that this one runs `after` has changed."""
        return self if self.trigger == check_id else replace(self, trigger=check_id, triggered=True)

    def begin_import(self, rows: Sequence[HistoryRow] = ()) -> Self:
        """Hold the state of another monitor's task until its document arrives, and count these past rows.

        The first check will not alert, since the other monitor has already reported what is on the page.
        """
        sequence = max((row.sequence for row in rows), default=0)
        changes = [row.finish_time for row in rows if row.verdict == "changed"]
        return replace(
            self,
            restoring=True,
            decision_state=replace(self.decision_state, quiet_start=True),
            sequence=max(self.sequence, sequence),
            stored=max(self.stored, sequence),
            last_time=max([self.last_time, *(row.begin_time for row in rows)]),
            changed_at=max([self.changed_at or 0, *changes]) or None,
        )

    # Transitions that follow the document.

    def relist(self, document: TaskDocument) -> Self:
        """Copy from the document what listings filter by."""
        if self.listing_keys and self.document_digest == document.digest and not self.edited:
            return self
        return replace(self, listing_keys=ListingKeys.of(document))

    def adopt(self, document: TaskDocument, task: WatchTask, asked_time: int | None, now: int) -> Self:
        """Bring the state in line with a valid document, whoever edited it."""
        state = self
        if self.pending and (reason := self.pending.why_outdated(task)):
            state = self.supersede(reason, now)
        if task.paused:
            state = state.reschedule(None)
        elif self.page is None:  # A page is checked when a round of its site visits it.
            state = state._follow_schedule(task, asked_time, now)
        ended = state.next_time is not None and not task.schedule.covers(max(state.next_time, now))
        return replace(
            state,
            next_time=None if ended else state.next_time,
            document_digest=document.digest,
            definition=task.fingerprint,
            schedule=task.schedule.fingerprint,
            scheduler=task.worker_id,
            halt="paused" if task.paused else None,
            has_effects=task.definition.has_effects,
            urgent=task.priority == "high",
            edited=False,
            triggered=False,
        )

    def _follow_schedule(self, task: WatchTask, asked_time: int | None, now: int) -> Self:
        """Decide when the task is checked next."""
        next_time: int | None
        # A check that is still pending has outlasted an edit of the rules, and will be judged by them.
        covered = self.pending and asked_time is None and self.schedule == task.schedule.fingerprint
        if self.definition is None:
            next_time = now if self.triggered else asked_time or now
        elif self.halt or self.triggered or (self.definition != task.fingerprint and not covered):
            next_time = now
        elif asked_time is not None:
            next_time = asked_time
        elif self.schedule != task.schedule.fingerprint:
            owed = self.pending is None and self.next_time is not None and self.next_time <= now
            next_time = self.next_time if owed else task.schedule.next_after(max(now, self.last_time))
        else:
            return self
        if self.pending and self.pending.is_ahead_of(now):
            return self.supersede("the schedule changed", now).reschedule(next_time)
        return self.reschedule(next_time)

    def reschedule(self, next_time: int | None) -> Self:
        return replace(self, next_time=next_time)

    def hand_over(self, document: TaskDocument, scheduler: str | None) -> Self:
        """Leave the task to the scheduler that it names."""
        return replace(self, document_digest=document.digest, scheduler=scheduler, edited=True)

    def invalidate(self, document: TaskDocument, now: int) -> Self:
        return replace(self._halted("invalid", now), document_digest=document.digest)

    def delete(self, now: int) -> Self:
        """Stop the checks and forget the baseline. The state itself stays while unsent alerts need blobs."""
        return replace(
            self._halted("deleted", now),
            decision_state=DecisionState(),
            document_digest=None,
            definition=None,
            written_time=None,
            replaced_time_digest=None,
            site=None,
            page=None,
        )

    def _halted(self, halt: Halt, now: int) -> Self:
        state = self.supersede(f"the task is {halt}", now)
        return replace(
            state, halt=halt, next_time=None, edited=False, requested=False, triggered=False, scheduler=None
        )

    def write_time(self, time: int | None, replaced_digest: str | None = None) -> Self:
        """Record a write to `nextExecuteTime`: as planned with `replaced_digest`, and as done without it."""
        return replace(self, written_time=time, replaced_time_digest=replaced_digest)

    # Transitions of the pending check.

    def claim(self, check: PendingCheck) -> Self:
        """Make a `new_check` the pending one. A manual check answers the request."""
        requested = self.requested and not check.manual
        return replace(self, pending=check, sequence=check.sequence, requested=requested)

    def published(self, pending: PendingCheck) -> Self:
        """Record the queue and the slot of the pending check, and whether the bus has confirmed it."""
        return replace(self, pending=pending)

    def unpublished(self) -> Self:
        """Have the pending check published again, under the same id."""
        return replace(self, pending=self.pending and replace(self.pending, queue=None, confirm_by=None))

    def retry(self, pending: PendingCheck, ready_at: int) -> Self:
        """Plan another round of the pending check."""
        again = replace(pending, attempt=pending.attempt + 1, ready_at=ready_at, has_slot=False)
        return replace(self, pending=again).unpublished()

    def finish(self, row: HistoryRow, decision_state: DecisionState) -> Self:
        """End the pending check with a verdict."""
        return replace(
            self._with_row(row),
            decision_state=decision_state,
            stored=self.stored + bool(row.hashes),
            outcome=LatestVerdict(verdict=row.verdict, reason=row.reason, at=row.finish_time),
            changed_at=row.finish_time if row.verdict == "changed" and not row.is_quiet else self.changed_at,
        )

    def supersede(self, reason: str, now: int) -> Self:
        """End the pending check before it has a result.

        A check whose time has not come leaves no row and gives its time back to the schedule,
        so that no scheduled time is stored twice.
        """
        if (pending := self.pending) is None:
            return self
        if pending.is_ahead_of(now):
            return self.drop_check().reschedule(pending.scheduled_at)
        row = HistoryRow.superseded(self.key, pending, reason, now)
        return replace(self._with_row(row), requested=self.on_request)

    def discard_result(self, row: HistoryRow) -> Self:
        """End the pending check whose result came after an edit that no scheduler has seen yet."""
        return replace(self._with_row(row), requested=self.on_request, edited=True)

    def drop_check(self) -> Self:
        """End the pending check without a row."""
        return replace(self, pending=None)

    def _with_row(self, row: HistoryRow) -> Self:
        return replace(self, pending=None, last_time=row.begin_time, rows=(*self.rows, row))

    # Transitions of what results and alerts leave behind.

    def remember(self, decision_state: DecisionState) -> Self:
        """Update the decision state without ending a check."""
        return replace(self, decision_state=decision_state)

    def hold(self, held: Sequence[HeldAlert]) -> Self:
        return replace(self, held=tuple(held))

    def commit_alerts(self, alerts: Sequence[Alert], debounce_until: dict[str, int]) -> Self:
        """Give the alerts their positions in the order of sending, and queue them for the outbox."""
        added = [replace(alert, position=n) for n, alert in enumerate(alerts, self.alert_count)]
        count = self.alert_count + len(added)
        return replace(self, alerts=(*self.alerts, *added), alert_count=count, debounce_until=debounce_until)

    def copied_out(self) -> Self:
        return replace(self, rows=(), alerts=())

    # What follows from the state.

    def new_check(self, time: int, definition: str, manual: bool = False) -> PendingCheck:
        time = max(time, self.last_time + 1)
        return PendingCheck(
            id=f"{self.uid}-{time}",
            sequence=self.sequence + 1,
            scheduled_at=time,
            ready_at=time,
            definition=definition,
            manual=manual,
        )

    def ticket(self, pending: PendingCheck) -> Ticket:
        return Ticket(
            task_key=self.key, check_id=pending.id, sequence=pending.sequence, attempt=pending.attempt
        )

    @property
    def needed_blobs(self) -> set[str]:
        """The hashes of the blobs that the state refers to, which must be kept and archived with it."""
        alerts = (*self.alerts, *(held.alert for held in self.held))
        parts = (self.decision_state.baseline, *self.rows, *(alert.event for alert in alerts))
        hashes = (name for part in parts if part for name in part.hashes)
        of_sites = (self.round.listed_hash if self.round else None, *(self.page.hashes if self.page else ()))
        return set(filter(None, (*hashes, *of_sites, self.decision_state.lines_seen_hash)))

    @property
    def round(self) -> Round | None:
        """The site's open round. No check of the site itself is planned until it ends."""
        return self.site.round if self.site else None

    @property
    def status(self) -> TaskStatus:
        """The task's status, as of the document that the state last followed."""
        if self.halt == "invalid":
            return "invalid"
        if (self.listing_keys and self.listing_keys.paused) or (self.halt == "paused" and not self.edited):
            return "paused"
        scheduled = self.next_time is not None or (self.pending and not self.pending.manual)
        if self.page:
            scheduled = self.page.presence in ("new", "present")
        if self.definition and not self.halt and not scheduled:
            return "ended"
        if self.outcome is None:
            return "new"
        return "failing" if self.decision_state.failures or self.decision_state.warned_at else "ok"

    @property
    def title(self) -> str:
        """The title of the page, as of the last check that found a new text."""
        return self.decision_state.baseline.title if self.decision_state.baseline else ""

    @property
    def next_check_at(self) -> int | None:
        """When the next try may start. It lies in the past while a check runs or is late."""
        return self.pending.ready_at if self.pending else self.next_time

    @property
    def on_request(self) -> bool:
        """Whether someone has asked for a check that has not finished."""
        check = self.round.check if self.round else self.pending
        return self.requested or bool(check and check.manual)

    @property
    def facets(self) -> tuple[str, ...]:
        """The listings by status that the task is in. An unchanged check leaves them as they are."""
        if self.page:
            return self.page.facets(site_key_of(self.key) or "", self.decision_state.failures)
        if self.listing_keys is None or self.halt == "deleted":
            return ()
        listed = facets(self.listing_keys.owner, self.status, self.listing_keys.tags)
        return (*listed, OPEN_ROUNDS) if self.round else listed

    @property
    def place(self) -> str:
        if self.page:
            return place(max(self.changed_at or 0, self.page.since), self.key)
        return place(self.listing_keys.created if self.listing_keys else 0, self.key)

    @property
    def due_at(self) -> int | None:
        """A scheduler plans the task once its look-ahead window reaches this time."""
        return None if self.has_effects or self.restoring else self._next_publish

    @property
    def _next_publish(self) -> int | None:
        return None if self.round or (self.pending and self.pending.queue) else self.next_check_at

    @property
    def wake_at(self) -> int | None:
        """When a scheduler must look at the state, whatever its window."""
        if self.restoring:
            return None
        times = [row.finish_time + COPY_OUT_TIMEOUT for row in self.rows]
        times += [alert.event.at + COPY_OUT_TIMEOUT for alert in self.alerts]
        times += [held.release_at for held in self.held]
        if self.edited or self.triggered or (self.requested and not self.round):
            times.append(0)
        if self.has_effects and self._next_publish is not None:
            times.append(self._next_publish - EFFECTS_LEAD)
        if self.urgent and self._next_publish is not None:
            times.append(self._next_publish)
        if self.pending and self.pending.confirm_by is not None:
            times.append(self.pending.confirm_by)
        return min(times, default=None)

    @property
    def planner(self) -> str | None:
        """The name of the scheduler that must do what is due; None if any may."""
        return None if self.on_request or self.rows or self.alerts else self.scheduler
