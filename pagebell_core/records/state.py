"""What Pagebell knows about a task, kept apart from the document that other programs may replace.

Every change is one conditional write of the whole state. Whatever must follow from a change (rows, alerts,
a publish, the document's `nextExecuteTime`) is written inside it first and carried out afterwards.
"""

import secrets
from typing import Literal, Self

from msgspec import field
from msgspec.structs import replace

from pagebell_content.record import Record
from pagebell_core.clock import SECOND
from pagebell_core.records.alert import Alert, HeldAlert
from pagebell_core.records.check import PendingCheck, Ticket
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.history import HistoryRow, LatestVerdict
from pagebell_core.records.listing_keys import ListingKeys, TaskStatus, facets, place
from pagebell_core.records.reasons import (
    Clause,
    stored_codes,
)

Halt = Literal["paused", "invalid", "deleted"]

EFFECTS_LEAD = 5 * SECOND
"""A published check cannot be called back, so one with side effects goes out no earlier than this."""
COPY_OUT_PATIENCE = 2 * SECOND
"""How long the committing process has to copy rows and alerts out before a scheduler does it too."""


class TaskState(Record, frozen=True, kw_only=True):
    key: str
    uid: str
    """Part of every check id, so that a task id used again never repeats one."""
    version: int = 0
    """Random, and new with every write; 0 until the first."""

    # The document as the scheduler last saw it.
    seen: str | None = None
    definition: str | None = None
    schedule: str | None = None
    scheduler: str | None = None
    halt: Halt | None = None
    listing_keys: ListingKeys | None = field(default=None, name="filing")
    shown: int | None = None
    """What the scheduler put into `nextExecuteTime`."""
    replaced_time_digest: str | None = field(default=None, name="shownBefore")
    """A digest of the value that `shown` replaces, until that write is known to be done."""

    # Planning.
    next_time: int | None = None
    """The first scheduled time that has no check yet."""
    last_time: int = 0
    """The scheduled time of the newest row."""
    sequence: int = 0
    pending: PendingCheck | None = None
    has_effects: bool = False
    urgent: bool = False
    """Its priority is high, so once due it is planned ahead of any backlog."""
    edited: bool = False
    trigger: str | None = None
    """The latest check of the task that this one runs `after`, if that found a change."""
    triggered: bool = False
    requested: bool = False
    restoring: bool = field(default=False, name="arriving")
    """Restored ahead of its document, so no scheduler may take the task for deleted."""

    # Results.
    decision_state: DecisionState = field(default_factory=DecisionState, name="memory")
    outcome: LatestVerdict | None = None
    changed_at: int | None = None
    alert_count: int = 0
    held: tuple[HeldAlert, ...] = ()
    debounce_until: dict[str, int] = field(default_factory=dict, name="calmUntil")
    """By target, when its debounce ends."""
    stored: int = 0
    """How many checks have stored blobs. Retention passes over a task with one."""

    # Committed, and perhaps not yet copied to the history and the outbox.
    rows: tuple[HistoryRow, ...] = ()
    alerts: tuple[Alert, ...] = ()

    @classmethod
    def new(cls, key: str) -> Self:
        return cls(key=key, uid=secrets.token_hex(8))

    def ticket(self, pending: PendingCheck) -> Ticket:
        return Ticket(
            task_key=self.key, check_id=pending.id, sequence=pending.sequence, attempt=pending.attempt
        )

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

    def after_edit(self) -> Self:
        """The state, asking any scheduler to read the document again."""
        return replace(self, edited=True, scheduler=None, restoring=False)

    def finish(self, row: HistoryRow) -> Self:
        """End the pending check with its row."""
        return replace(self, pending=None, last_time=row.begin_time, rows=(*self.rows, row))

    def supersede(self, reason: str, now: int) -> Self:
        """End the pending check without a result.

        One whose time has not come leaves no row and gives its time back to the schedule,
        so that no scheduled time is stored twice.
        """
        pending = self.pending
        if pending is None:
            return self
        if pending.scheduled_at > now and not pending.manual:
            return replace(self, pending=None, next_time=pending.scheduled_at)
        row = HistoryRow(
            id=pending.id,
            task_key=self.key,
            sequence=pending.sequence,
            begin_time=pending.scheduled_at,
            finish_time=now,
            status="error",
            err=reason,
            verdict="superseded",
            reason=reason,
            codes=stored_codes([Clause("superseded", reason)]),
        )
        return replace(self.finish(row), requested=self.requested or pending.manual)

    def unpublished(self) -> Self:
        """The state with its pending check waiting to be published again, under the same id."""
        return replace(self, pending=self.pending and replace(self.pending, queue=None, confirm_by=None))

    @property
    def is_failing(self) -> bool:
        return bool(self.decision_state.failures or self.decision_state.warned_at)

    @property
    def status(self) -> TaskStatus:
        """As far as the state can tell without the document."""
        if self.halt == "invalid":
            return "invalid"
        if (self.listing_keys and self.listing_keys.paused) or (self.halt == "paused" and not self.edited):
            return "paused"
        if self.definition and not self.halt and self.next_time is None and self.pending is None:
            return "ended"
        return "new" if self.outcome is None else "failing" if self.is_failing else "ok"

    @property
    def facets(self) -> tuple[str, ...]:
        """The listings by status that the task is in. An unchanged check leaves them as they are."""
        if self.listing_keys is None or self.halt == "deleted":
            return ()
        return facets(self.listing_keys.owner, self.status, self.listing_keys.tags)

    @property
    def place(self) -> str:
        return place(self.listing_keys.created if self.listing_keys else 0, self.key)

    @property
    def on_request(self) -> bool:
        """Whether someone has asked for a check that has not finished."""
        return self.requested or bool(self.pending and self.pending.manual)

    @property
    def due_at(self) -> int | None:
        """A scan takes the state once its window reaches this."""
        return None if self.has_effects or self.restoring else self._next_publish

    @property
    def _next_publish(self) -> int | None:
        if self.pending is None:
            return self.next_time
        return self.pending.ready_at if self.pending.queue is None else None

    @property
    def wake_at(self) -> int | None:
        """When a scheduler must look at the state, whatever its window."""
        if self.restoring:
            return None
        times = [row.finish_time + COPY_OUT_PATIENCE for row in self.rows]
        times += [alert.event.at + COPY_OUT_PATIENCE for alert in self.alerts]
        times += [held.release_at for held in self.held]
        if self.edited or self.requested or self.triggered:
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
        """The scheduler that must do what is due; None for any."""
        return None if self.on_request or self.rows or self.alerts else self.scheduler
