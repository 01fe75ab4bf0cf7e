"""Define the store's interface.

Every method raises UnavailableError while the database is down or refuses writes. A write is on disk
when its method returns, unless it says otherwise.
"""

import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Mapping, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from pagebell_core.errors import PagebellError
from pagebell_core.records.alert import Alert, DeliveryStatus, OutboxEntry
from pagebell_core.records.bookkeeping import ApplyManifest, RestoreProgress
from pagebell_core.records.channel import Channel
from pagebell_core.records.confirmations import Confirmations
from pagebell_core.records.dead_letter import DeadLetter
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.records.history import HistoryRow, Verdict
from pagebell_core.records.member_usage import MemberUsage
from pagebell_core.records.model import ModelQuestion, ModelUsage
from pagebell_core.records.site import Site
from pagebell_core.records.state import TaskState
from pagebell_core.records.stored_settings import StoredSettings
from pagebell_core.records.submission import Submission
from pagebell_core.records.target_status import TargetStatus
from pagebell_core.records.user import ReadMarks, Token, TokenKind, User
from pagebell_core.store.change_index import ChangeIndex
from pagebell_core.store.listings import Listings
from pagebell_core.store.unchanged_checks import UnchangedChecks
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.filter_set import FilterSet

TableRecord = TypeVar(
    "TableRecord",
    MemberUsage,
    Submission,
    StoredSettings,
    ModelUsage,
    ModelQuestion,
    Confirmations,
    TargetStatus,
    Channel,
    DeadLetter,
    FilterSet,
    ApplyManifest,
    ReadMarks,
    RestoreProgress,
    Site,
)


class ScheduleAnnotation(Struct, frozen=True):
    """The two fields of a task document that the scheduler keeps."""

    document: TaskDocument
    next_time: int
    error: str | None


BlobName = tuple[str, str]
"""A task's key and a hash."""


class Blob(Struct, frozen=True):
    """A compressed text, page or definition, named by the SHA-256 of what it expands to."""

    task_key: str
    hash: str
    data: bytes
    previous: str | None = None
    """The hash of the version that this one follows, if any. The store then keeps only one of them whole."""

    @property
    def name(self) -> BlobName:
        return self.task_key, self.hash


class BlobReferences(Struct, frozen=True):
    """The blobs that one history row refers to, with what retention needs to know of that row."""

    begin_time: int
    finish_time: int
    verdict: Verdict
    hashes: Sequence[str]
    minor: bool = False


class FinishedCheck(Struct, frozen=True):
    """The part of a history row that system-wide statistics need."""

    finish_time: int
    verdict: Verdict
    lag: int


class Tasks(Protocol):
    sweep_rate: int
    """How many documents a second the sweep for foreign edits may read."""

    async def insert(self, documents: Sequence[TaskDocument]) -> set[str]:
        """Insert tasks, and return the keys that were new. An existing task stays as it is."""

    async def load(self, keys: Collection[str], portable: bool = False) -> dict[str, TaskDocument]: ...

    async def update(self, key: str, values: Fields, unset: Collection[str] = ()) -> None:
        """Set and remove top-level fields, and leave the others."""

    async def delete(self, key: str) -> None: ...

    def stream(self, batch: int, portable: bool = False) -> AsyncGenerator[list[TaskDocument], None]:
        """Stream all tasks. With `portable`, this store's own types come as Extended JSON for `insert`."""

    async def watching(
        self, page_url: str, selector: str | None, owner: str | None, site: bool = False
    ) -> str | None:
        """Find the key of a task or a site with this page and selector, among one owner's or everyone's."""

    async def named(self, alias: str, limit: int) -> list[str]: ...

    async def starting_with(self, prefix: str, limit: int) -> list[str]:
        """Find the keys of ObjectIds and string ids that have this prefix. Integer ids never match."""

    async def followers(self, keys: Collection[str]) -> dict[str, str]:
        """Map the key of each task whose `after` names one of these tasks to that task's id as text."""

    async def touched(self, now: int, scheduler: str | None, limit: int) -> list[str]:
        """Find the keys of this scheduler's tasks whose `nextExecuteTime` is anything but a future number."""

    async def annotate(self, annotations: Sequence[ScheduleAnnotation]) -> None:
        """Write the scheduler's fields, unless a document's `nextExecuteTime` changed since it was loaded."""


class States(Protocol):
    async def load(self, keys: Collection[str]) -> dict[str, TaskState]: ...

    async def save(self, states: Sequence[TaskState], durable: bool = True) -> dict[str, TaskState]:
        """Write each state whose `version` is still the stored one, and return those, with new versions.

        A write that another overtakes at once may be reported as lost.
        With `durable` off, a crash may undo the writes. A store that has transactions may move the row of
        an unchanged check to the history in the same write, and then returns the state without it.
        """

    async def delete(self, key: str) -> None: ...

    async def due(self, now: int, horizon: int, scheduler: str | None, limit: int) -> list[str]:
        """Find up to `limit` keys to wake by `now`, and as many due by `horizon`, earliest first."""

    def stream(self, batch: int, prefix: str = "") -> AsyncGenerator[list[TaskState], None]:
        """Stream the states whose key starts with `prefix`, ordered by key."""

    async def count_ready(self, before: int) -> int:
        """Count the tasks with a check, published or not, that could have started before this time."""

    async def published_queues(self) -> set[str]:
        """Return the queues that pending checks were published to."""

    async def waiting_in(self, queue: str, ready_before: int, limit: int) -> list[TaskState]:
        """Load the states whose pending check waits in this queue, oldest first."""


class History(Protocol):
    async def add(self, rows: Sequence[HistoryRow]) -> None:
        """Insert rows. A row that exists already stays as it is."""

    async def overwrite(self, rows: Sequence[HistoryRow]) -> None:
        """Put rows in the place of the stored ones, each in one write, and have their words indexed again."""

    async def amend(self, row: HistoryRow, version: int) -> bool:
        """Write a row's reason and `model`, if the stored `model` has this version. Without one that is 0."""

    async def after(self, task_key: str, begin_time: int, limit: int) -> list[HistoryRow]:
        """Load the next rows after a scheduled time, oldest first."""

    async def latest(self, task_key: str, limit: int, verdict: Verdict | None = None) -> list[HistoryRow]:
        """Load the newest rows, oldest first."""

    async def before(
        self, task_key: str, begin_time: int, limit: int, verdict: Verdict | None = None
    ) -> list[HistoryRow]:
        """Load the last rows before a scheduled time, oldest first."""

    async def at(self, task_key: str, begin_time: int) -> HistoryRow | None: ...

    async def at_times(self, begin_times: Mapping[str, int]) -> list[HistoryRow]:
        """Load for each task the row with the given time, if it has one."""

    async def find(self, task_key: str, row_id: str) -> HistoryRow | None: ...

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[HistoryRow], None]:
        """Stream the rows task by task, oldest first."""

    async def finishes(self, since: int, limit: int) -> list[FinishedCheck]:
        """Load the checks of all tasks that finished since a time, newest first."""

    async def count_verdicts(self, since: int) -> dict[str, int]:
        """Count the checks that finished since a time, by verdict."""

    async def blob_references(self, task_key: str) -> list[BlobReferences]:
        """Load the blob references of a task's rows, oldest first."""

    async def delete(self, task_key: str, begin_times: Collection[int]) -> None: ...

    async def delete_finished(self, verdict: Verdict, before: int, limit: int) -> int:
        """Delete old rows with this verdict from all tasks, and return how many were deleted."""

    async def delete_all(self, task_key: str) -> None: ...


class Blobs(Protocol):
    async def put(self, blobs: Sequence[Blob], now: int) -> None: ...

    async def get(self, task_key: str, content_hash: str) -> bytes | None:
        """Load a blob's data. Raises InvalidInputError for a damaged delta; `load` and `stream` log it."""

    async def load(self, names: Collection[BlobName], max_bytes: int) -> list[Blob]:
        """Load blobs by task key and hash, leaving out those larger than `max_bytes`."""

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]: ...

    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int:
        """Delete a task's other blobs and count them. `put_before` spares those of a commit under way."""


class Outbox(Protocol):
    async def add(self, alerts: Sequence[Alert]) -> None:
        """Insert new alerts in order. An alert that exists already stays as it is."""
        await self.insert([OutboxEntry.of(alert) for alert in alerts])

    async def insert(self, entries: Sequence[OutboxEntry]) -> None:
        """Insert entries as `add` does, but with the delivery status that they have."""

    async def load(self, ids: Collection[str]) -> dict[str, OutboxEntry]: ...

    def stream(
        self, task_keys: Collection[str] | None, batch: int
    ) -> AsyncGenerator[list[OutboxEntry], None]:
        """Stream entries task by task, by position. None means every task, the deleted ones too."""

    async def due(
        self,
        now: int,
        limit: int,
        skip_targets: Collection[str] = (),
        task_keys: Collection[str] | None = None,
    ) -> list[OutboxEntry]:
        """Load the waiting alerts whose time has come, earliest first."""

    async def heads(self, threads: Collection[str]) -> dict[str, OutboxEntry]:
        """Load the first waiting alert of each thread."""

    async def waiting(self, target: str, limit: int | None) -> list[OutboxEntry]:
        """Load the waiting alerts to the target with this key, oldest event first."""

    async def save(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        """Write each entry whose `version` is still the stored one, and return those by alert id."""

    async def readdress(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        """Write entries as `save` does, together with their alerts, which have another target and thread."""

    async def of_task(
        self, task_key: str, unsent: bool = False, limit: int | None = None
    ) -> list[OutboxEntry]:
        """Load a task's newest entries, oldest first. `unsent` keeps only the waiting and the dead ones."""

    async def find(self, status: DeliveryStatus, limit: int, after_id: str = "") -> list[OutboxEntry]:
        """Load the entries with this status, ordered by id."""

    async def count(self, status: DeliveryStatus, since: int = 0) -> int:
        """Count the entries with this status whose `due_at` is at or after `since`."""

    async def delete_finished(self, before: int) -> None:
        """Delete the entries that were sent or discarded before this time."""


class Users(Protocol):
    async def emails(self, keys: Collection[str]) -> dict[str, str]:
        return {key: user.email for key, user in (await self.load(keys)).items() if user.email}

    async def restricted(self, keys: Collection[str]) -> set[str]:
        """Pick the users whose tasks are not the operator's own: members, and accounts without a role."""
        users = (await self.load(keys)).values()
        return {user.key for user in users if (user.role or user.is_account) and not user.is_admin}

    async def load(self, keys: Collection[str]) -> dict[str, User]: ...

    async def by_email(self, email: str) -> User | None:
        """Find the account with this address, in any letter case."""

    async def with_email(self, email: str) -> list[User]:
        """Find users by address, with an account or not. This reads every user, so it is not for logins."""

    async def any_account(self) -> bool: ...

    async def save(self, user: User) -> None:
        """Save a user, keeping the fields that other programs have added. Raises EmailTakenError."""

    async def delete(self, key: str) -> None: ...

    def stream(self, batch: int) -> AsyncGenerator[list[User], None]: ...


class Tokens(Protocol):
    async def add(self, tokens: Sequence[Token]) -> None:
        """Insert tokens. A token that exists already stays as it is."""

    async def get(self, token_hash: str) -> Token | None:
        """Load a token, even if it has expired."""

    async def touch(self, token_hash: str, used_at: int, expires_at: int | None) -> None:
        """Record a token's use, without waiting for the disk. A deleted token stays deleted."""

    async def of_user(self, user_key: str, kind: TokenKind | None = None) -> list[Token]:
        """Load a user's tokens, oldest first."""

    async def delete(self, hashes: Collection[str]) -> None: ...

    async def delete_of_user(self, user_key: str, kind: TokenKind | None = None) -> None: ...

    async def delete_expired(self, now: int) -> None: ...

    def stream(self, batch: int) -> AsyncGenerator[list[Token], None]: ...


class RecordTable(Protocol[TableRecord]):
    """A table of small records, found by id and ordered by their `rank`."""

    async def load(self, ids: Collection[str]) -> dict[str, TableRecord]: ...

    async def save(self, records: Sequence[TableRecord], durable: bool = True) -> dict[str, TableRecord]:
        """Write each record whose `version` is still the stored one, as `States.save` does."""

    async def delete(self, ids: Collection[str]) -> None: ...

    async def count(self, least_rank: int = 0) -> int: ...

    def stream(self, batch: int, least_rank: int = 0) -> AsyncGenerator[list[TableRecord], None]: ...


class Heartbeats(Protocol):
    """The latest heartbeat of each process in the fleet."""

    async def put(self, heartbeats: Sequence[Heartbeat]) -> None:
        """Write heartbeats without waiting for the disk, since the next ones replace them anyway."""

    async def all(self) -> list[Heartbeat]: ...

    async def forget(self, ids: Collection[str]) -> None: ...


class Store(Struct, frozen=True):
    tasks: Tasks
    states: States
    history: History
    blobs: Blobs
    outbox: Outbox
    listings: Listings
    change_index: ChangeIndex
    unchanged_checks: UnchangedChecks
    users: Users
    tokens: Tokens
    read_marks: RecordTable[ReadMarks]
    heartbeats: Heartbeats
    dead_letters: RecordTable[DeadLetter]
    filter_sets: RecordTable[FilterSet]
    sites: RecordTable[Site]
    manifests: RecordTable[ApplyManifest]
    restores: RecordTable[RestoreProgress]
    channels: RecordTable[Channel]
    targets: RecordTable[TargetStatus]
    confirmations: RecordTable[Confirmations]
    questions: RecordTable[ModelQuestion]
    model_usage: RecordTable[ModelUsage]
    settings: RecordTable[StoredSettings]
    submissions: RecordTable[Submission]
    member_usage: RecordTable[MemberUsage]
    close: Callable[[], Awaitable[None]]
    last_write: Callable[[], object] = object
    """Returns a value that stays equal only while no process writes. It does not query the database."""
    trouble: Callable[[], str | None] = lambda: None
    """Names a fault that a small query would not show, such as a full disk, without making a query."""


def new_version() -> int:
    """Pick a random version, by which a writer can tell which writes of a conditional batch were its own."""
    return secrets.randbits(62) + 1  # A seeded generator would repeat itself after a fork.


def require_known_schema(found: int, known: int) -> None:
    if found > known:
        raise PagebellError(
            f"the store has schema version {found}, and this Pagebell knows up to {known}; upgrade Pagebell"
        )
