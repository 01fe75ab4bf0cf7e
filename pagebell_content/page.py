"""The page that a check fetched."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.record import Record

MISSING = "Nothing matches the selector."
"""The text of a page on which nothing matches, if the task allows that."""


class Page(Record, frozen=True, kw_only=True):
    """The bytes or the rendered DOM that a check fetched."""

    body: bytes
    content_type: str = ""
    url: str = ""
    """Where it was found, after redirects and without credentials. Links are relative to this."""
    status: int = 200
    following: tuple["Page", ...] = ()
    """The pages that its "next" links led to, in order."""
    has_more: bool = False
    """The last of those links to yet another page, which was not read."""
    earlier_views: tuple[bytes, ...] = ()
    """What the page showed before it dropped items to make room for those that a repeated step loaded."""
    main_list: str | None = None
    """The selector that `items: true` stood for when the page was fetched."""

    @property
    def pages(self) -> list["Page"]:
        """This page by itself, and then those that follow it."""
        return [replace(self, following=(), has_more=False), *self.following]

    @property
    def size(self) -> int:
        return sum(map(len, (self.body, *self.earlier_views, *(each.body for each in self.following))))


class MainList(Record, frozen=True, kw_only=True):
    """The list that `items: true` has found, which later checks keep to."""

    selector: str
    samples: tuple[int, ...] = ()
    """Hashes of some of its items, by which it is recognised after a redesign."""


class PageVersion(Struct, frozen=True):
    """A page together with the text that was extracted from it."""

    page: Page
    text: str
