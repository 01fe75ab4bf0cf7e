"""The settings that are kept in the store, one record for each section of the Settings screen."""

from msgspec import field

from pagebell_content.record import Record


class MailTest(Record, frozen=True, kw_only=True):
    """The latest test of the mail server."""

    id: str
    """Names the request, so that a form which is sent twice sends one mail."""
    to: str
    at: int
    accepted: bool = False
    answer: str | None = None
    """The server's words, without secrets. None while the test is under way."""


class StoredSettings(Record, frozen=True, kw_only=True):
    id: str
    """The section's name."""
    values: dict[str, str] = field(default_factory=dict)
    """Each value as the environment would hold it, by the name of its field in `Settings`."""
    test: MailTest | None = None
    version: int = 0

    @property
    def rank(self) -> int:
        return 0
