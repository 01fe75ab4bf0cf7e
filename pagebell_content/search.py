"""Find words in a change, in any script and whatever their case and accents.

A text is read as tokens: words, single symbols, and single characters of the scripts that put no space around
every word. A term is what an index keeps of a token, or of two such characters in a row. Terms only narrow
a search down, and the tokens decide.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, Self

from msgspec import Struct

from pagebell_content.diff.compare import UNSPACED, Diff
from pagebell_content.errors import InvalidInputError

Match = Literal["added", "removed", "both"]

MAX_SEARCH_LENGTH = 200
PREFIX_LENGTHS = (4, 7)
"""A word of the first length also finds the words that start with it. The index keeps starts of each."""

# Hebrew, Arabic and Korean have spaces, but join articles and particles to their words.
_BY_CHARACTER = re.compile(f"[{UNSPACED}\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\uac00-\ud7a3]")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_PHRASE = re.compile(r'["“„]([^"“”]*)["“”]|(\S+)')


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character's entry when it is first met."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(character := chr(code))
        # Before it is decomposed, a symbol such as ™ would join the word in front of it.
        if category[0] == "S" and (parts := unicodedata.normalize("NFKD", character)) != character:
            folded = f" {parts.translate(self)} "
        else:
            plain = _ACCENT.sub("", unicodedata.normalize("NFKD", character).casefold())
            folded = "".join(map(_spaced, unicodedata.normalize("NFC", plain)))
        self[code] = folded
        return folded


def _spaced(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # Soft hyphens and joiners are invisible.
        return " " * (character == "\u200b")
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LNMS":
        return " "
    if category[0] == "S" or _BY_CHARACTER.match(character):
        return f" {character} "
    return _PLAIN_LETTERS.get(character, character)


_FOLDING = _Folding()
_HALF_WIDTH = re.compile("[\uff66-\uff9f]+")


def tokens_of(text: str) -> list[str]:
    # Half-width kana have their voicing marks apart, which only compatibility composition joins.
    widened = _HALF_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", widened).translate(_FOLDING).split()


def _is_prefix(token: str) -> bool:
    """Tell whether the token finds longer ones too. A number does not, or 100 would find 1000."""
    return len(token) >= PREFIX_LENGTHS[0] and not any(map(str.isdigit, token))


def _terms(tokens: Sequence[str]) -> Iterator[str]:
    for token in set(tokens):
        if len(token) < PREFIX_LENGTHS[0] or not _is_prefix(token):
            yield token
        yield from (token[:n] for n in PREFIX_LENGTHS if len(token) >= n and _is_prefix(token[:n]))
    for first, second in set(pairwise(tokens)):
        if _BY_CHARACTER.match(first) and _BY_CHARACTER.match(second):
            yield f"{first} {second}"


def _passages(diff: Diff, side: Literal["old", "new"]) -> list[list[str]]:
    """Return the tokens of each run of changed lines, within which a phrase may cross a line's end."""
    return [tokens_of("\n".join(getattr(block, side))) for block in diff.blocks if block.changed]


def terms_of(diff: Diff) -> set[str]:
    """Return the terms of the lines that were added and removed."""
    return {term for tokens in (*_passages(diff, "old"), *_passages(diff, "new")) for term in _terms(tokens)}


class Search(Struct, frozen=True):
    """Words and quoted phrases, all of which a change must have in its added or removed lines."""

    phrases: Sequence[Sequence[str]]

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_SEARCH_LENGTH:
            raise InvalidInputError(f"search: the limit is {MAX_SEARCH_LENGTH} characters", "search")
        phrases = [tokens for quoted, word in _PHRASE.findall(text) if (tokens := tokens_of(quoted or word))]
        if not phrases:
            raise InvalidInputError(f"search: {text!r} holds no word, number or symbol", "search")
        return cls(phrases)

    @property
    def terms(self) -> list[str]:
        """The terms that every matching change has, with the longest first, since those are the rarest."""
        terms = {term for tokens in self.phrases for term in _terms(tokens)}
        return sorted(terms, key=lambda term: (-len(term), term))

    def match(self, diff: Diff) -> Match | None:
        """Say whether the words came, went, or are on both sides of the change. None means not at all."""
        old, new = _passages(diff, "old"), _passages(diff, "new")
        before, after = self._counts(old), self._counts(new)
        if not all(map(max, before, after)):
            return None
        # The words come and go together, so the rarest of them counts.
        if min(before) == min(after):
            return "both"
        return "added" if min(after) > min(before) else "removed"

    def is_in(self, line: str) -> bool:
        """Tell whether the line has any of the words or phrases."""
        return any(self._counts([tokens_of(line)]))

    def _counts(self, passages: Sequence[Sequence[str]]) -> list[int]:
        # Each token has spaces of its own, so that one occurrence does not use up the next one's.
        text = "\n".join(f" {'  '.join(tokens)} " for tokens in passages)
        return [
            text.count(f" {'  '.join(each)}{'' if _is_prefix(each[-1]) else ' '}") for each in self.phrases
        ]
