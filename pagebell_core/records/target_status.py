"""What the notifiers know about one target of one owner: how its latest try ended, and when to send again."""

from typing import Self

from msgspec import field

from pagebell_content.hashing import fingerprint
from pagebell_content.record import Record
from pagebell_core.task.target import Target

TROUBLED = 2**62
"""The rank of the targets that fail, or whose owner has yet to hear that they work again."""


def status_id(target: Target, member: str | None) -> str:
    """Return the id of a recipient's status. `member` is None for the operator and the admins.

    Owners who name one address, and logins that differ, each have their own, so none can pause another.
    """
    return fingerprint(target.key, member, target.secret, sorted(target.headers.items()))


class BurstProgress(Record, frozen=True, kw_only=True):
    """The run of messages of one kind that a target has had lately."""

    messages: float = 0
    seen_at: int = 0
    """When a notifier last found a new alert of this kind."""
    next_at: int = 0
    """The earliest time for the next message."""
    thread: str | None = None
    """The thread of the last message, if that was a single alert."""


class TargetStatus(Record, frozen=True, kw_only=True):
    id: str
    target_key: str
    label: str
    """The masked address."""
    provider: str = ""
    member: str | None = None
    """The key of the member whose target this is, or None for the operator's."""
    task_key: str = ""
    """The task whose alert was tried last."""
    tried_at: int = 0
    sent_at: int | None = None
    """When the target last accepted a message."""
    error: str | None = None
    """Why the latest try failed, in the receiver's words and without secrets."""
    since: int | None = None
    """When the present run of failures began."""
    lasting: bool = False
    """The failures have gone on for long enough, or have cost an alert, so the owner is to hear of them."""
    paused: bool = False
    """The target refuses every alert. They wait without counting tries, and one at a time probes it."""
    probes: int = 0
    resume_at: int = 0
    """Nothing is sent before this time: the next probe, or the end of a wait that the receiver asked for."""
    told: tuple[Target, ...] = ()
    """The other targets through which the owner has heard of the failures."""
    told_at: int = 0
    paces: dict[str, BurstProgress] = field(default_factory=dict)
    version: int = 0

    @classmethod
    def of(cls, target: Target, member: str | None) -> Self:
        """Return the status of a target that has not been tried."""
        name, key = status_id(target, member), target.key
        return cls(id=name, target_key=key, label=target.label, provider=target.provider, member=member)

    @property
    def failing(self) -> bool:
        return self.error is not None

    @property
    def rank(self) -> int:
        used_at = max([self.tried_at, *(pace.seen_at for pace in self.paces.values())])
        return TROUBLED if self.failing or self.told else used_at
