"""When many tasks break at once, a target hears of the first few, and of the rest in one digest."""

from collections import Counter
from dataclasses import replace

from pagebell_core.clock import HOUR
from pagebell_core.models.alert import Alert, Event, OutboxEntry, TaskLabel
from pagebell_core.store.ports import Outbox

WINDOW = HOUR
BUDGET = 20
"""Health alerts that one notifier sends to one target in a window. Changes are never held back."""


class FloodGate:
    def __init__(self, outbox: Outbox, lease: int) -> None:
        self._outbox = outbox
        self._lease = lease
        self._window = 0
        self._passed: Counter[str] = Counter()
        self._opened: set[str] = set()

    async def fold(self, entry: OutboxEntry, now: int) -> OutboxEntry | None:
        """The entry as part of a digest; None where it may be sent by itself."""
        alert = entry.alert
        if alert.event.type not in ("task.failing", "task.recovered") or entry.tried:
            return None
        if now // WINDOW != self._window:
            self._window, self._passed, self._opened = now // WINDOW, Counter(), set()
        target = f"{alert.target.key}{'' if alert.trusted else '-public'}"
        if self._passed[target] < BUDGET:
            self._passed[target] += 1
            return None
        digest = _digest(f"digest-{target}-{self._window}", alert, (self._window + 1) * WINDOW)
        if digest.id not in self._opened:
            # A lease later, so that other notifiers have finished folding into it.
            await self._outbox.add([digest], due_at=digest.event.at + self._lease)
            self._opened.add(digest.id)
        return replace(entry, status="folded", digest=digest.id, due_at=now)


def _digest(alert_id: str, first: Alert, at: int) -> Alert:
    return Alert(
        id=alert_id,
        task=TaskLabel(key=first.task.key, alias="Pagebell", url="", zone=first.task.zone),
        check_id="",
        sequence=0,
        event=Event(type="digest", at=at, reason="more tasks failed or recovered"),
        target=first.target,
        thread=alert_id,
        position=first.position,
        trusted=first.trusted,
    )
