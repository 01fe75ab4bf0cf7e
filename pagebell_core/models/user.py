"""The owners of tasks, what they sign in with, and what they have read."""

from dataclasses import dataclass, field
from typing import Literal

from pagebell_core.errors import InvalidInputError
from pagebell_core.models.record import Record

Role = Literal["admin", "member"]
TokenKind = Literal["session", "api"]


@dataclass(frozen=True, slots=True, kw_only=True)
class User(Record):
    key: str
    email: str
    """Empty where another program wrote none."""
    role: Role | None = None
    """None where another program wrote none. An account that is no admin counts as a member."""
    password_hash: str | None = field(default=None, repr=False)

    @property
    def is_account(self) -> bool:
        return self.password_hash is not None

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


class EmailTakenError(InvalidInputError):
    def __init__(self, email: str) -> None:
        super().__init__(f"email: an account for {email} is there already")


@dataclass(frozen=True, slots=True, kw_only=True)
class Token(Record):
    """A login session or an API token. Only the hash of its secret is kept."""

    hash: str
    user_key: str
    kind: TokenKind
    name: str = ""
    created_at: int
    expires_at: int | None = None
    used_at: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadMarks(Record):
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
"""Whoever uses a dashboard that has no accounts. No user's key starts so."""
