"""The page that a check fetched."""

from msgspec import Struct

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


class PageVersion(Struct, frozen=True):
    """A page together with the text that was extracted from it."""

    page: Page
    text: str
