"""Define the store's interface for paged listings of tasks, changes and alerts.

Each query reads one range of an index, newest first, from just after the position `before`. What it finds
may lag behind another program's write, so callers compare it with the task's document.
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
        """List tasks from their documents, so that a new one shows at once. Raises BadCursorError.

        `words` are lower case. They narrow the result to roughly those whose `search_text` has them all.
        """

    async def count_tasks(self, owner: str | None, tag: str | None, most: int) -> int: ...

    async def tags(self, owner: str | None, limit: int) -> list[str]:
        """List the tags in use, in no set order."""

    async def with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, before: str | None, limit: int
    ) -> list[ListedTask]:
        """List tasks by status, from the states that have listing keys. Positions differ from `tasks`."""

    async def count_with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, most: int
    ) -> int: ...

    async def in_facet(self, name: str, before: str | None, limit: int) -> list[ListedTask]:
        """List the states that have this among their `facets`, such as a site's pages."""

    async def changes(
        self, owner: str | None, before: str | None, limit: int, after: str = "", skip: Collection[str] = ()
    ) -> list[ListedTask]:
        """List the history rows that have a `place`, which is their position, as are `after` and `skip`."""

    async def change_rows(self, places: Collection[str]) -> dict[str, HistoryRow]:
        """Load rows by their place, without `text_content` and `outer_html`."""

    async def alerts(
        self, owner: str | None, task_key: str | None, status: DeliveryStatus, before: str | None, limit: int
    ) -> list[OutboxEntry]:
        """List alerts, whose position is their `place`. If a task is given, the owner is ignored."""

    async def reassign(self, owners: Mapping[str, str | None]) -> None:
        """Move the changes and alerts of these tasks into the listings of these owners."""
