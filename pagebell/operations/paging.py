"""Pages of a listing, and the cursors that lead from one to the next."""

import re
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from pagebell_core.errors import InvalidInputError
from pagebell_core.store.listings import BadCursorError

T = TypeVar("T")

MAX_PAGE = 1000
MAX_ROUNDS = 10

Source = Callable[[str | None, int], Awaitable[Sequence[tuple[str, T | None]]]]
"""Reads up to so many entries after a position: each a position and its item, or None to skip it."""


class ListPage(Struct, Generic[T], frozen=True):
    items: Sequence[T]
    next: str | None = None
    """The next page's cursor, or None on the last. Skipped entries can leave a page short or empty."""


class BoundedCount(Struct, frozen=True):
    """A count that stops at a limit, so that it costs the same however much is stored."""

    number: int
    more: bool = False

    @classmethod
    def capped(cls, found: int, most: int) -> "BoundedCount":
        return cls(min(found, most), found > most)

    def __str__(self) -> str:
        return f"{self.number}+" if self.more else str(self.number)

    def __bool__(self) -> bool:
        return self.number > 0 or self.more


def cursor_at(listing: str, position: str) -> str:
    return urlsafe_b64encode(f"{listing} {position}".encode()).decode().rstrip("=")


def read_cursor(cursor: str, *listings: str) -> tuple[str, str]:
    """Return the listing that the cursor belongs to, and its position. Raises BadCursorError."""
    try:
        text = b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode()
    except ValueError:
        raise BadCursorError from None
    listing, space, position = text.partition(" ")
    if listing not in listings or not space:
        raise BadCursorError
    return listing, position


def time_at(position: str) -> int:
    if not re.fullmatch("-?[0-9]{1,18}", position):
        raise BadCursorError
    return int(position)


def require_page_size(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise InvalidInputError(f"limit: a page holds 1 to {MAX_PAGE} entries", "limit")


async def read_page(
    listing: str, source: Source[T], cursor: str | None, limit: int, rounds: int = MAX_ROUNDS
) -> ListPage[T]:
    """Read the source until the page is full, but at most `rounds` times, which bounds its cost."""
    require_page_size(limit)
    position = (read_cursor(cursor, listing)[1] or None) if cursor else None
    items: list[T] = []
    for _ in range(rounds):
        found = await source(position, limit + 1)
        for next_position, item in found:
            if item is not None:
                if len(items) == limit:
                    return ListPage(items, cursor_at(listing, position or ""))
                items.append(item)
            position = next_position
        if len(found) <= limit:
            return ListPage(items)
    return ListPage(items, cursor_at(listing, position or ""))
