"""What a member has used of the hourly quotas."""

from msgspec import Struct


class MemberUsage(Struct, frozen=True, kw_only=True):
    """One member's count of checks or of mails, in the hour in which it was last written."""

    id: str
    """The quota's name, a colon and the user's key."""
    hour: int = 0
    """The time at which that hour began."""
    used: int = 0
    version: int = 0

    @property
    def rank(self) -> int:
        return self.hour
