"""The page that a check fetched."""

from functools import cached_property

from pagebell_content.record import Record


class Page(Record, frozen=True, kw_only=True, dict=True):
    """The bytes or the rendered DOM that a check fetched."""

    body: bytes
    content_type: str = ""
    url: str = ""
    """Where it was found, after redirects and without credentials. Links are relative to this."""
    status: int = 200

    @cached_property
    def tags(self) -> int:
        """At most so many, in markup. `replace` searches with memchr, at half the cost of `count`."""
        return len(self.body) - len(self.body.replace(b"<", b""))
