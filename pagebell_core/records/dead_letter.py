"""Work that ran out of tries or cannot be read."""

from typing import Literal

from pagebell_content.record import Record


class Rejection(Record, frozen=True, kw_only=True):
    """A message on the topic `dead`: the original, and why it went there."""

    queue: str
    body: bytes
    reason: str
    deliveries: int = 1


class DeadLetter(Record, frozen=True, kw_only=True):
    """A message that waits for review. A dead alert stays in the outbox instead."""

    id: str
    kind: Literal["check", "result", "message"]
    rejection: Rejection
    at: int
    task_key: str | None = None
    """Set if the message could be read."""
    truncated: bool = False
    version: int = 0

    @property
    def rank(self) -> int:
        return self.at
