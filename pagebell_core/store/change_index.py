"""Define the store's interface for the index that finds changes by their words and their task.

Every row with the verdict `changed` enters the index with the one term UNINDEXED, whoever stores it, and
leaves it when the row is deleted. `index_changes` gives it its real terms.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from pagebell_core.records.history import HistoryRow

UNINDEXED = 0

Terms = Sequence[int]
"""Signed numbers of 32 bits."""


class IndexedChange(Struct, frozen=True):
    task_key: str
    begin_time: int
    position: str
    """A `place` at the row's finish time."""


class ChangeIndex(Protocol):
    async def unindexed(self, limit: int) -> list[IndexedChange]:
        """Find changes that wait for their terms, in the order that suits the store."""

    async def find(self, groups: Sequence[Terms], after: str, before: str, limit: int) -> list[IndexedChange]:
        """Find the changes between two positions that have a term of every group, newest first.

        The entries of the first group are read, so it should be the rarest. Only it may have UNINDEXED.
        """

    async def rows(self, changes: Sequence[IndexedChange]) -> list[HistoryRow]:
        """Load the rows that are still stored, in any order, without `text_content` and `outer_html`."""

    async def count(self, terms: Terms, most: int) -> int:
        """Count the entries of these terms, up to `most`."""

    async def put(self, changes: Sequence[tuple[IndexedChange, Collection[int]]]) -> None:
        """Replace the terms of the changes that are still stored, without waiting for the disk."""
