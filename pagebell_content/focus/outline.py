"""What a summary needs to know about a change, besides its two texts."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from pagebell_content.hashing import line_hash
from pagebell_content.record import Record

MAX_LINES = 100


class ChangeOutline(Record, frozen=True, kw_only=True, dict=True):
    """The changed lines that are content, and the headings above them.

    Lines are named by their hashes, with spaces between them. So an outline is small enough to be stored with
    each alert, and the outlines of changes that merge into one alert can be joined.
    """

    content: str = ""
    headings: str = ""
    partial: bool = False
    """More content changed than is named, so any line behind the first named one may be content too."""
    content_before: str = ""
    content_after: str = ""
    """Hashes of all the content of the two versions. They are empty where the furniture counts as well."""

    @classmethod
    def of(cls, content: Iterable[str], headings: Iterable[str]) -> "ChangeOutline":
        return cls._bounded(map(line_hash, content), map(line_hash, headings))

    def joined(self, later: "ChangeOutline") -> "ChangeOutline | None":
        """Return None if the lines do not all fit, because it is then unknown where the content starts."""
        if not later.content:
            return replace(self, content_after=later.content_after)
        content, headings = f"{self.content} {later.content}", f"{self.headings} {later.headings}"
        both = self._bounded(content.split(), headings.split())
        if self.partial or later.partial or both.partial:
            return None
        return replace(both, content_before=self.content_before, content_after=later.content_after)

    def is_undone_by(self, later: "ChangeOutline | None") -> bool:
        """Return whether the later change takes the content back to where this one began."""
        return bool(later and later.content_after and later.content_after == self.content_before)

    def is_content(self, line: str) -> bool:
        return line_hash(line) in self._content

    def is_heading(self, line: str) -> bool:
        return line_hash(line) in self._headings

    @cached_property
    def _content(self) -> set[str]:
        return set(self.content.split())

    @cached_property
    def _headings(self) -> set[str]:
        return set(self.headings.split())

    @classmethod
    def _bounded(cls, content: Iterable[str], headings: Iterable[str]) -> "ChangeOutline":
        named = list(dict.fromkeys(content))
        return cls(
            content=" ".join(named[:MAX_LINES]),
            headings=" ".join(islice(dict.fromkeys(headings), MAX_LINES)),
            partial=len(named) > MAX_LINES,
        )
