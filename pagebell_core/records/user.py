"""The owners of tasks, what they sign in with, and what they have read."""

from typing import Literal

from pagebell_content.record import Record
from pagebell_core.errors import InvalidInputError

Role = Literal["admin", "member", "removed"]
TokenKind = Literal["session", "api"]


class User(Record, frozen=True, kw_only=True):
    key: str
    email: str
    """Empty if another program wrote the user without an address."""
    role: Role | None = None
    """None if another program wrote the user without a role. Any account but an admin's is a member's."""
    password_hash: str | None = None

    def __repr__(self) -> str:
        return f"User({self.key!r}, {self.email!r}, {self.role!r})"  # Without the hash, for logs.

    @property
    def is_account(self) -> bool:
        return self.password_hash is not None

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    @property
    def is_removed(self) -> bool:
        return self.role == "removed" and not self.is_account


class EmailTakenError(InvalidInputError):
    def __init__(self, email: str) -> None:
        super().__init__(f"email: an account for {email} is there already")


class Token(Record, frozen=True, kw_only=True):
    """A login session or an API token. Only the hash of its secret is kept."""

    hash: str
    user_key: str
    kind: TokenKind
    name: str = ""
    read_only: bool = False
    created_at: int
    expires_at: int | None = None
    used_at: int | None = None


class ReadMarks(Record, frozen=True, kw_only=True):
    """Which changes one reader has seen."""

    id: str
    """The user's key, or OPERATOR_READER."""
    until: str = ""
    """Every change up to this place is read."""
    later: tuple[str, ...] = ()
    """The places of the later changes that are read, in order."""
    version: int = 0

    @property
    def rank(self) -> int:
        return 0


OPERATOR_READER = "p:operator"
"""The reader of a dashboard that has no accounts. No user's key starts with `p:`."""
