"""An event is something that happened to a task; an alert is one event on its way to one target."""

from typing import Literal, Self

from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.record import Record
from pagebell_core.masking import mask_urls
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.channel import ChannelReference
from pagebell_core.records.check import Failure
from pagebell_core.records.listing_keys import place
from pagebell_core.records.model import Gate, ModelReport
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import Target

EventType = Literal[
    "page.changed",
    "page.added",
    "page.removed",
    "site.changed",
    "word.found",
    "task.failing",
    "task.recovered",
    "target.failing",
    "target.recovered",
    "digest",
    "operator.dead_letters",
    "fleet.silent",
    "fleet.recovered",
]
DeliveryStatus = Literal["waiting", "sent", "dead", "discarded"]
TASK_ROUTE = ""
"""The route of the targets that have no rule of their own."""
UNSENT: tuple[DeliveryStatus, ...] = ("waiting", "dead")


class TextVersion(Record, frozen=True, kw_only=True):
    """A text, and when a check last saw it."""

    text_hash: str
    finish_time: int
    screenshot_hash: str | None = None

    @property
    def content(self) -> tuple[str, str | None]:
        return self.text_hash, self.screenshot_hash


class Event(Record, frozen=True, kw_only=True):
    type: EventType
    at: int
    reason: str
    previous: TextVersion | None = None
    current: TextVersion | None = None
    words: tuple[str, ...] = ()
    error: Failure | None = None
    routes: tuple[str, ...] | None = None
    """The routes whose rules raised the event; None if it is for every target."""
    changes: int = 1
    """How many changes the event stands for; held changes merge into one event."""
    replay: bool = False
    kind: str = "text"
    """The kind of the texts, which decides how their change is summarised."""
    outline: ChangeOutline | None = None
    gates: tuple[Gate, ...] = ()
    """The answers of the language model that the alert still waits for."""
    model: ModelReport | None = None
    items: tuple[str, ...] = ()
    """Hashes of the items that met a rule on fields. Without any, the event is about the whole change."""

    @property
    def hashes(self) -> set[str]:
        """The blobs that are needed to render the event."""
        return {
            name for version in (self.previous, self.current) if version for name in version.content if name
        }


class TaskLabel(Record, frozen=True, kw_only=True):
    """How a task is named in its alerts, which can outlive it."""

    key: str
    alias: str
    url: str
    """The page's URL, with its credentials masked."""
    zone: str = "UTC"
    title: str = ""
    """The title of the page, which names a task that has no alias."""
    site: str | None = None
    """The key of the site that the task is a page of."""
    owner: str | None = None
    """The key of the user whose task this is."""

    @classmethod
    def of(cls, task: WatchTask, title: str = "") -> Self:
        return cls(
            key=task.key,
            alias=task.extra.alias,
            url=mask_urls(task.page_url),
            zone=task.timezone,
            title=title,
            site=site_key_of(task.key),
            owner=task.user_key,
        )


OPERATOR = TaskLabel(key="p:pagebell", alias="Pagebell", url="")
"""Takes the place of the task in alerts about Pagebell itself. No task's key starts with `p:`."""


class Alert(Record, frozen=True, kw_only=True):
    id: str
    task: TaskLabel
    check_id: str
    sequence: int
    event: Event
    target: Target
    thread: str
    """Shared by one task's alerts to one target, which are sent by rising `position`."""
    position: int
    trusted: bool = True
    digest_at: int | None = None
    """When the alert is sent in a digest, with the target's other alerts of that time."""
    channel: ChannelReference | None = None
    """The channel that the target belongs to, which is looked up again before each try."""

    @property
    def place(self) -> str:
        """The alert's position in listings."""
        return place(self.event.at, self.id)


class OutboxEntry(Record, frozen=True, kw_only=True):
    """An alert with the status of its delivery."""

    alert: Alert
    status: DeliveryStatus = "waiting"
    attempts: int = 0
    """The tries that count against the limit."""
    due_at: int = 0
    """When a waiting alert may next be claimed; for any other, when it got its status."""
    claimed: bool = False
    """A notifier is sending it, and `due_at` is the end of its lease."""
    last_error: str | None = None
    bundled: bool = False
    """The alert is sent in a digest, and not in the order of its thread."""
    version: int = 0

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return cls(alert=alert, due_at=alert.digest_at or 0, bundled=alert.digest_at is not None)

    @property
    def tried(self) -> bool:
        return self.status != "waiting" or self.last_error is not None


class HeldAlert(Record, frozen=True, kw_only=True):
    """An alert that waits for the end of a debounce, of quiet hours or of a snooze, or for a digest."""

    alert: Alert
    earliest: int
    """When the debounce alone would release the alert."""
    release_at: int
    debounce: int = 0
    digested: bool = False
