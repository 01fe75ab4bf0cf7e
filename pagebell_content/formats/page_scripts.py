"""Tell whether a page's scripts have changed, apart from the values that vary without effect.

A value's place is the text just before it, and how often that text has occurred by then. A place is noise
once its value has differed at several checks in a row while the browser's text stayed the same.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Self
from zlib import crc32

import xxhash
from msgspec.structs import replace

from pagebell_content.page import Page
from pagebell_content.record import Record

MAX_VALUES = 128
MAX_VARYING = 32
TOKEN_LENGTH = 8
TOKEN_CHECKS = 2
NUMBER_CHECKS = 5
"""A short number may be a count of stock, so it takes longer than a token to be called noise."""

_SCRIPT = re.compile(rb"<script\b([^<>]*+)>([^<]*+(?:<(?!/script)[^<]*+|(?!))*+)", re.IGNORECASE)
_QUOTED = rb"""[\w-]++=(?:"[^"]*+"|'[^']*+'|[^\s>]*+)"""
_SOURCE = re.compile(rb"\s(?=src=)" + _QUOTED, re.IGNORECASE)
# Each pattern starts with a literal, which is many times faster to search for than a choice.
_ATTRIBUTES = (re.compile(rb"data-" + _QUOTED), re.compile(rb"on(?<=\son)" + _QUOTED))
_WORD = re.compile(rb"[\w+/.%-]++(?::\d[\w+/.%-]*+|(?!))*+")
_DIGIT = re.compile(rb"\d")


class VaryingValue(Record, frozen=True, kw_only=True):
    before: str
    occurrence: int
    checks_left: int = 0
    """At how many more checks the value must differ before it is noise."""


class ScriptSummary(Record, frozen=True, kw_only=True):
    """The scripts of a page at the last check in which both engines gave the same text."""

    digest: str
    """The hash of the scripts without their noise."""
    values: bytes = b""
    """Four bytes for each value in its place, from which the next rendering learns what has varied."""
    varying: tuple[VaryingValue, ...] = ()

    def seen_again(self) -> Self:
        """Forget the values that are not noise yet, because a check has found them unchanged."""
        return replace(self, varying=tuple(each for each in self.varying if not each.checks_left))


def scripts_of(body: bytes) -> bytes:
    """Return the scripts, their addresses, the event handlers, and the data that the page holds for them."""
    markup = body.replace(b"\0", b"")
    parts = [b"".join(_SOURCE.findall(tag)) + b"\n" + code for tag, code in _SCRIPT.findall(markup)]
    return b"\n".join([*parts, *(found for pattern in _ATTRIBUTES for found in pattern.findall(markup))])


def scripts_match(page: Page, known: ScriptSummary) -> bool:
    return _digest(scripts_of(page.body), known.varying) == known.digest


def summarise_scripts(page: Page, before: ScriptSummary | None, same_text: bool) -> ScriptSummary:
    """Summarise the scripts. With the same text, what differs from `before` comes nearer to being noise."""
    scripts, values, varying = scripts_of(page.body), [], []
    left = {(each.before, each.occurrence): each.checks_left for each in before.varying} if before else {}
    for start, word in _values_in(scripts):
        label = scripts[start : word.start()]
        place = label.decode("latin-1"), scripts.count(label, 0, start)
        values.append(crc32(b"%d %s%s" % (place[1], label, word[0])).to_bytes(4))
        if before and values[-1] not in before.values and (same_text or left.get(place) == 0):
            needed = left.get(place, TOKEN_CHECKS if len(word[0]) >= TOKEN_LENGTH else NUMBER_CHECKS)
            varying.append(VaryingValue(before=place[0], occurrence=place[1], checks_left=max(needed - 1, 0)))
    kept = tuple(varying[:MAX_VARYING])
    return ScriptSummary(digest=_digest(scripts, kept), values=b"".join(values), varying=kept)


def _is_value(word: bytes) -> bool:
    """Tell whether a word may be noise. Zero never is, because scripts so often test for it."""
    return len(word) >= 2 * TOKEN_LENGTH or (_DIGIT.search(word) is not None and bool(word.strip(b"0.")))


def _values_in(scripts: bytes) -> list[tuple[int, re.Match[bytes]]]:
    """List the values that are most like tokens, each with the start of the text that labels it."""

    def labelled() -> Iterator[tuple[int, re.Match[bytes]]]:
        start = 0
        for word in _WORD.finditer(scripts):
            if not _is_value(word[0]):
                start = word.start()
                continue
            if start < word.start():
                yield max(start, word.start() - 32), word
            start = word.end()

    # A nonce has a label to itself, while the values of a list share theirs.
    found = list(labelled())
    uses = Counter(scripts[start : word.start()] for start, word in found)

    def rank(value: tuple[int, re.Match[bytes]]) -> tuple[bool, int]:
        start, word = value
        is_token = len(word[0]) >= TOKEN_LENGTH and _DIGIT.search(word[0])
        return not is_token, uses[scripts[start : word.start()]]

    return sorted(found, key=rank)[:MAX_VALUES]


def _digest(scripts: bytes, varying: tuple[VaryingValue, ...]) -> str:
    noise = []
    for place in varying:
        if not place.checks_left:
            parts = scripts.split(place.before.encode("latin-1"), place.occurrence + 1)
            word = _WORD.match(scripts, len(scripts) - len(parts[-1]))
            if len(parts) == place.occurrence + 2 and word and _is_value(word[0]):
                noise.append(word.span())
    digest, position = xxhash.xxh3_64(), 0
    for start, end in sorted(noise):
        digest.update(scripts[position:start] + b"\0")
        position = end
    digest.update(scripts[position:])
    return digest.hexdigest()
