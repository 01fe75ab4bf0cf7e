"""Notice HTML that is cut off although its transfer looked complete, whichever engine met it.

Closing tags are optional, so their absence counts only where the page had them before.
"""

import re

from pagebell_core.errors import CheckError, Retry
from pagebell_core.records.check import PageEnding

_EDGE_BYTES = 4096
_SAME_SIZE = 0.0005
"""By this share a page's size may differ from the one at which its tags were counted."""
_DOCUMENT = re.compile(rb"(?i)<(?:!doctype\s+html|html|head|body)\b")
# Before a quotation mark, the tags are part of a script's string.
_CLOSING = re.compile(rb"""(?i)</(?:body|html)\s*+>\s*+(?:</html\s*+>|(?!))?+(?!["'`\\])""")
_HALF_A_TAG = re.compile(rb"(?i)<(?:[a-z/!][^<>]*+)?\Z")
_END_TAG = re.compile(rb"</\w++>\s*+\Z")
_RAW_PARTS = ((b"<script", b"</script"), (b"<style", b"</style"), (b"<!--", b"-->"))


def require_ending(
    body: bytes, content_type: str, has_length: bool, expected: PageEnding | None
) -> PageEnding | None:
    """Return how an HTML document ends, or raise CheckError if it ends worse than expected.

    Anything else, a fragment of HTML too, gives None.
    """
    if "html" not in (content_type.lower() or "html") or not _DOCUMENT.search(body, 0, _EDGE_BYTES):
        return None
    expected = expected or PageEnding()
    ending = _ending_of(body, expected)
    if expected.kind == "broken" or (has_length and (ending.kind, expected.kind) != ("broken", "closed")):
        return ending
    if ending.kind == "broken":
        raise _cut_off(" inside a tag, script or comment")
    is_as_long = ending.tags >= expected.tags and _END_TAG.search(body[-_EDGE_BYTES:])
    if (ending.kind, expected.kind) == ("open", "closed") and not is_as_long:
        raise _cut_off(": it ends without the closing tags that it had before")
    return ending


def _cut_off(how: str) -> CheckError:
    message = f"the HTML is cut off{how}; if it is meant to end that way, `pagebell accept` reads it"
    return CheckError("cut_off", message, Retry.TRANSIENT)


def _ending_of(body: bytes, expected: PageEnding) -> PageEnding:
    size, tail = len(body), max(len(body) - _EDGE_BYTES, 0)
    # Caches and trackers append their own markup, which may be long.
    is_closed = _CLOSING.search(body, tail) or _CLOSING.search(body, size // 2)
    # Counting takes two passes, and a large page that has kept its size has kept its tags, or very nearly.
    if is_closed and expected.kind == "closed" and abs(size - expected.size) < int(size * _SAME_SIZE):
        return expected
    tags = body.count(b"<") - body.count(b"</")
    if is_closed:
        return PageEnding(kind="closed", tags=tags, size=size)
    markup = body.lower()
    is_inside = any(markup.rfind(start) > markup.rfind(end) for start, end in _RAW_PARTS)
    return PageEnding(kind="broken" if is_inside or _HALF_A_TAG.search(body, tail) else "open", tags=tags)
