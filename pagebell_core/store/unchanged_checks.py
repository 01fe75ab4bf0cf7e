"""Define the store's interface for reading unchanged checks in bulk, without the rest of their rows."""

from collections.abc import Sequence
from typing import Protocol

from pagebell_core.records.confirmations import UnchangedCheck


class UnchangedChecks(Protocol):
    async def finished(self, before: int, limit: int) -> list[UnchangedCheck]:
        """Load the oldest checks of all tasks that finished before a time."""

    async def between(self, task_key: str, after: int, before: int) -> list[UnchangedCheck]:
        """Load a task's checks between two scheduled times, oldest first."""

    async def text_times(self, task_key: str, after: int, before: int) -> list[int]:
        """Return the scheduled times, between these two, of the task's baselines and changes."""

    async def delete(self, checks: Sequence[UnchangedCheck]) -> None: ...
