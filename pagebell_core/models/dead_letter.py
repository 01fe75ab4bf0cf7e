"""Work that ran out of tries or cannot be read."""

from dataclasses import dataclass

from pagebell_core.models.record import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class Rejection(Record):
    """A message on the topic `dead`: the original, and why it went there."""

    queue: str
    body: bytes
    reason: str
    deliveries: int = 1
