"""Making a message fit a service's size limit. Text is cut before it is escaped, so no escape is broken."""

from bisect import bisect_right
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

LEAST_HEADLINE = 20
"""A link that leaves less room for the headline is left out: half a link is of no use."""
LEAST_LINE = 20


class MessageParts(Struct, frozen=True):
    headline: str
    details: str
    link: str = ""

    @property
    def text(self) -> str:
        return "\n".join(part for part in (self.headline, self.details, self.link) if part)


def fit(draft: MessageParts, fits: Callable[[str], bool]) -> str:
    """The details give way first, then the end of the headline."""
    if fits(draft.text):
        return draft.text
    if not fits(MessageParts(draft.headline[:LEAST_HEADLINE] + "…", "", draft.link).text):
        draft = replace(draft, link="")
    details = shorten(draft.details, lambda text: fits(replace(draft, details=text).text))
    if details != draft.details:
        details = _at_a_line_end(details)
    headline = shorten(draft.headline, lambda text: fits(MessageParts(text, details, draft.link).text))
    return MessageParts(headline, details, draft.link).text


def shorten(text: str, fits: Callable[[str], bool]) -> str:
    """The longest start of the text that fits, with an ellipsis where it is not the whole."""
    if fits(text):
        return text
    length = bisect_right(range(1, len(text)), False, key=lambda end: not fits(f"{text[:end]}…"))
    return f"{text[:length]}…" if length else ""


def one_line(text: str, limit: int) -> str:
    """Collapse white space, drop control characters, and cut the text to `limit` characters."""
    line = "".join(filter(str.isprintable, " ".join(text.split(maxsplit=limit))[: 4 * limit]))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _at_a_line_end(cut: str) -> str:
    """The stump of a line misleads: `Price: 4…`."""
    whole, _, stump = cut.rpartition("\n")
    if len(stump) > LEAST_LINE:
        return cut
    return f"{whole}\n…" if whole else ""
