"""What a member has used of the hourly quotas."""

from pagebell_content.record import Record


class MemberUsage(Record, frozen=True, kw_only=True):
    """One member's count of checks or of mails in one hour. A later hour takes the record over."""

    id: str
    hour: int = 0
    """The time at which that hour began."""
    used: int = 0
    version: int = 0

    @property
    def rank(self) -> int:
        return self.hour
