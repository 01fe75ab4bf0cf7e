"""When many tasks break at once, a target hears of the first few, and of the rest in one digest."""

from collections import Counter

from msgspec.structs import replace

from pagebell_core.clock import HOUR
from pagebell_core.records.alert import OutboxEntry

WINDOW = HOUR
BUDGET = 20
"""Health alerts that one notifier sends to one target in a window. Changes are never held back."""


class AlertLimiter:
    def __init__(self) -> None:
        self._window = 0
        self._passed: Counter[str] = Counter()

    def divert(self, entry: OutboxEntry, now: int) -> OutboxEntry | None:
        """The entry, put aside for the digest at the end of the window; None where it may go by itself."""
        if entry.alert.event.type not in ("task.failing", "task.recovered") or entry.tried or entry.claimed:
            return None
        if now // WINDOW != self._window:
            self._window, self._passed = now // WINDOW, Counter()
        self._passed[entry.alert.target.key] += 1
        if self._passed[entry.alert.target.key] <= BUDGET:
            return None
        return replace(entry, bundled=True, due_at=(self._window + 1) * WINDOW)
