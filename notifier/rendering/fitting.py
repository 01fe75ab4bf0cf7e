"""Fit a message into a service's size limit. Text is cut before it is escaped, so no escape is broken."""

from bisect import bisect_right
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

MIN_HEADLINE = 20
"""A link that leaves less room than this for the headline is left out, since half a link is of no use."""
MIN_LINE = 20


class MessageParts(Struct, frozen=True):
    headline: str
    details: str
    link: str = ""

    @property
    def text(self) -> str:
        return "\n".join(part for part in (self.headline, self.details, self.link) if part)


def fit(parts: MessageParts, fits: Callable[[str], bool]) -> str:
    """Shorten a message until it fits: first its details, then the end of its headline."""
    if fits(parts.text):
        return parts.text
    if not fits(MessageParts(parts.headline[:MIN_HEADLINE] + "…", "", parts.link).text):
        parts = replace(parts, link="")
    details = shorten(parts.details, lambda text: fits(replace(parts, details=text).text))
    if details != parts.details:
        details = _at_a_line_end(details)
    headline = shorten(parts.headline, lambda text: fits(MessageParts(text, details, parts.link).text))
    return MessageParts(headline, details, parts.link).text


def shorten(text: str, fits: Callable[[str], bool]) -> str:
    """Return the longest start of the text that fits, with an ellipsis if it was cut."""
    if fits(text):
        return text
    length = bisect_right(range(1, len(text)), False, key=lambda end: not fits(f"{text[:end]}…"))
    return f"{text[:length]}…" if length else ""


def one_line(text: str, limit: int) -> str:
    """Collapse white space, drop control characters, and cut the text to `limit` characters."""
    line = "".join(filter(str.isprintable, " ".join(text.split(maxsplit=limit))[: 4 * limit]))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _at_a_line_end(cut: str) -> str:
    """Drop a short partial line from the end, because one such as `Price: 4…` misleads."""
    complete_lines, _, partial_line = cut.rpartition("\n")
    if len(partial_line) > MIN_LINE:
        return cut
    return f"{complete_lines}\n…" if complete_lines else ""
