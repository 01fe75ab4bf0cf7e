"""The record that a form of the dashboard was sent, by which it is carried out only once."""

from pagebell_content.record import Record


class Submission(Record, frozen=True, kw_only=True):
    id: str
    """A hash of the form's address and fields."""
    sent_at: int
    answer: str | None = None
    """The response, encrypted with a key that only the same form yields. None while it is being made."""
    version: int = 0

    @property
    def rank(self) -> int:
        return self.sent_at
