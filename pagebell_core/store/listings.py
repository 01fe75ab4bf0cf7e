"""The port for what people page through: tasks, changes and alerts.

Each query reads one run of an index, newest first, from just after the position `before`. What it finds
may lag behind a foreign write, so callers hold it against the task's document.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from pagebell_core.errors import InvalidInputError
from pagebell_core.records.alert import DeliveryStatus, OutboxEntry
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import TaskStatus

END_PLACE = ":"
"""Sorts after every place, since a place starts with a digit."""


class BadCursorError(InvalidInputError):
    def __init__(self) -> None:
        super().__init__("cursor: this is no cursor of this listing; start at its first page", "cursor")


class ListedTask(Struct, frozen=True):
    task_key: str
    position: str


class Listings(Protocol):
    async def tasks(
        self, owner: str | None, tag: str | None, before: str | None, limit: int, words: Sequence[str] = ()
    ) -> list[ListedTask]:
        """From the documents, so a task is here at once. Raises BadCursorError.

        `words` are lower case. They narrow the result to about those whose `search_text` has them all.
        """

    async def count_tasks(self, owner: str | None, tag: str | None, most: int) -> int: ...

    async def tags(self, owner: str | None, limit: int) -> list[str]:
        """In no set order."""

    async def with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, before: str | None, limit: int
    ) -> list[ListedTask]:
        """From the states that have a filing. Its positions are not those of `tasks`."""

    async def count_with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, most: int
    ) -> int: ...

    async def changes(
        self, owner: str | None, before: str | None, limit: int, after: str = "", skip: Collection[str] = ()
    ) -> list[ListedTask]:
        """The rows that have a `place`, which is their position; `after` and `skip` are places too."""

    async def change_rows(self, places: Collection[str]) -> dict[str, HistoryRow]:
        """By place, without `text_content` and `outer_html`."""

    async def alerts(
        self, owner: str | None, task_key: str | None, status: DeliveryStatus, before: str | None, limit: int
    ) -> list[OutboxEntry]:
        """An entry's position is its alert's `place`. With a task, the owner is not looked at."""

    async def reassign(self, owners: Mapping[str, str | None]) -> None:
        """List the changes and alerts of these tasks under these owners."""
