"""A channel is a list of addresses that tasks share under a name."""

from pagebell_content.record import Record
from pagebell_core.task.target import Target


def channel_id(name: str, owner: str | None) -> str:
    """Return the id of a member's channel, or without an owner the operator's. No name has a slash."""
    return f"{name}/{owner}" if owner else name


class Channel(Record, frozen=True, kw_only=True):
    id: str
    options: Target
    """The target `channel:NAME`, with the secret, headers, template, rule and holds of every address."""
    urls: tuple[str, ...]
    revision: int
    """Rises with each edit."""
    joined: dict[str, int]
    """The revision that added each recipient, by the recipient's key."""
    version: int = 0

    @property
    def name(self) -> str:
        return self.id.partition("/")[0]

    @property
    def owner(self) -> str | None:
        """The key of the member whose channel this is, or None for the operator's."""
        return self.id.partition("/")[2] or None

    @property
    def rank(self) -> int:
        return 0


class ChannelReference(Record, frozen=True, kw_only=True):
    """The channel through which an alert was addressed."""

    id: str
    revision: int = 0
    """The channel's revision at that time, or 0 if there was no such channel."""
    options: Target
    """The target `channel:NAME` as the task has it. Its options replace the channel's."""
    sole: bool = False
    """The channel had no other recipient, so no other alert of it tells of the same event."""

    @property
    def name(self) -> str:
        return self.id.partition("/")[0]
