"""Work that ran out of tries or cannot be read."""

from dataclasses import dataclass
from typing import Literal

from pagebell_core.models.record import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class Rejection(Record):
    """A message on the topic `dead`: the original, and why it went there."""

    queue: str
    body: bytes
    reason: str
    deliveries: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLetter(Record):
    """A message that waits for review. A dead alert stays in the outbox instead."""

    id: str
    kind: Literal["check", "result", "message"]
    rejection: Rejection
    at: int
    task_key: str | None = None
    """Known where the message could be read."""
    truncated: bool = False
    version: int = 0

    @property
    def rank(self) -> int:
        return self.at
