"""What travels on the bus: a check on its way to a worker, and its result on the way back."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from pagebell_core.clock import NEVER
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls
from pagebell_core.models.definition import Definition, Engine
from pagebell_core.models.record import Record

Millis = Annotated[int, Field(ge=0, le=NEVER)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Page(Record):
    """The bytes or the rendered DOM that a check fetched."""

    body: bytes
    content_type: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Ticket(Record):
    """Names one try of one check."""

    task_key: str
    check_id: str
    sequence: int
    attempt: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Known(Record):
    """A text that the store already has, so that a worker need not send it again."""

    text_hash: str
    extractor: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Check(Record):
    ticket: Ticket
    definition: Definition
    ready_at: int
    """When it became due in its queue, by the scheduler's clock."""
    known: Known | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure(Record):
    kind: str
    message: str
    retry: Retry = Retry.INVALID
    retry_after: Millis | None = None

    @classmethod
    def of(cls, error: CheckError) -> Self:
        message = mask_urls(str(error)[:1000]).encode(errors="replace").decode()
        return cls(kind=error.kind, message=message, retry=error.retry, retry_after=error.retry_after)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(Record):
    """A page that was read. The compressed parts are left out where the text was known."""

    text_hash: str
    length: int
    extractor: int
    text: bytes | None = None
    page: bytes | None = None
    outer_html: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Record):
    ticket: Ticket
    outcome: Reading | Failure
    worker: str | None = None
    engine: Engine | None = None
    started_at: Millis = 0
    """By the worker's clock, so it never decides the order of checks."""
    duration: Millis = 0
