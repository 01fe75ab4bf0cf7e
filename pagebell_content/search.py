"""Find words in a change, in any script and whatever their case and accents.

A text is read as tokens: words, runs of digits, single symbols, and single characters of the scripts that
put no space around every word. It is read twice, as it is written and with its compounds joined, so that
`e-mail` and `email`, or `1,299` and `1299`, find each other. A term is what an index keeps of tokens. Terms
only narrow a search down, and the tokens decide.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, pairwise
from typing import Literal, Self

from msgspec import Struct

from pagebell_content.diff.compare import UNSPACED, Diff
from pagebell_content.errors import InvalidInputError
from pagebell_content.lazy_regex import lazy_regex

Match = Literal["added", "removed", "both"]

MAX_SEARCH_LENGTH = 200
PART = 4
"""A word of this many letters also finds those that start with it. The index keeps each such part."""
STEM, MAX_ENDING = 3, 2
"""A word of three letters also finds those with a short ending, as `fee` finds `fees`."""
INNER = 5
"""An unquoted word of this many letters is also found inside others."""

# Hebrew, Arabic and Korean have spaces, but join articles and particles to their words.
_BY_CHARACTER = lazy_regex(f"[{UNSPACED}\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\uac00-\ud7a3]")
_ACCENT = lazy_regex("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_PHRASE = lazy_regex(r'["“„«]([^"“”»]*)["“”»]|(\S+)')

_PIECE = lazy_regex(r"(?s).{1,50}(?:\s|\Z)|.{1,50}")
"""A few words of a line, or so many characters where it has no spaces."""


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
_HALF_WIDTH = lazy_regex("[\uff66-\uff9f]+")
_LETTER = r"[^\W\d_]"
_DIGITS = lazy_regex(r"[0-9]+")
_JOINER = lazy_regex(
    rf"(?:[-\u2010\u2011]\n?|['’`´._·])(?={_LETTER})(?:(?<={_LETTER}.)|(?<={_LETTER}.\n))"
    r"|[,.'’ \u00a0\u2009\u202f](?<=\d.)(?=(?:\d\d,){0,4}\d{3}(?!\d))"
)
"""Punctuation inside a word, and the marks between a number's thousands."""
_CURRENCY_LAST = lazy_regex(r"(?<![\d.,])(\d[\d.,]{0,20})[ \u00a0\u202f]?([$¢£¥\u20a0-\u20c0])(?! ?\d)")

Tokens = tuple[str, ...]


def _tokens(text: str) -> Tokens:
    # Half-width kana have their voicing marks apart, which only compatibility composition joins.
    widened = _HALF_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    folded = unicodedata.normalize("NFC", widened).translate(_FOLDING)
    return tuple(_DIGITS.sub(r" \g<0> ", folded).split())


def _readings(text: str) -> tuple[Tokens, Tokens]:
    """Return the tokens as written, and with compounds joined and each currency sign before its amount."""
    joined, written = _CURRENCY_LAST.sub(r" \2\1 ", _JOINER.sub("", text)), _tokens(text)
    return written, written if joined == text else _tokens(joined)


def _terms(tokens: Tokens) -> Iterator[str]:
    """Yield the terms that any text has in which these tokens are found."""
    for token in set(tokens):
        if len(token) <= PART or token.isdigit():
            yield token
        else:
            yield from (token[start : start + PART] for start in range(len(token) - PART + 1))
    for first, second in set(pairwise(tokens)):
        if _BY_CHARACTER.match(first) and _BY_CHARACTER.match(second):
            yield f"{first} {second}"


def _passages(diff: Diff, side: Literal["old", "new"]) -> list[tuple[Tokens, Tokens]]:
    """Return the readings of each run of changed lines, within which a phrase may cross a line's end."""
    return [_readings("\n".join(getattr(block, side))) for block in diff.blocks if block.changed]


def terms_of(diff: Diff) -> set[str]:
    """Return the terms of the lines that were added and removed."""
    terms: set[str] = set()
    for readings in (*_passages(diff, "old"), *_passages(diff, "new")):
        for tokens in set(readings):
            terms.update(_terms(tokens))
            words = (each for each in set(tokens) if not each.isdigit())
            terms.update(each[:STEM] for each in words if len(each) <= STEM + MAX_ENDING)
    return terms


class Phrase(Struct, frozen=True):
    """One word of a search, or several in quotes."""

    readings: Sequence[Tokens]
    is_quoted: bool

    @property
    def term_groups(self) -> Iterator[tuple[str, ...]]:
        """Yield groups with a term of each reading, so that whichever reading is found has one of each."""
        terms = [sorted(set(_terms(each)), key=lambda term: (-len(term), term)) for each in self.readings]
        for group in islice(zip(*map(cycle, terms), strict=False), max(map(len, terms))):
            yield tuple(sorted(set(group)))

    def count(self, texts: Sequence[str]) -> int:
        """Count the phrase in the readings of a text, which `_spelt_out` has written."""
        return max(len(re.findall(self._pattern(each), text)) for each in self.readings for text in texts)

    def _pattern(self, tokens: Tokens) -> str:
        first, last = tokens[0], tokens[-1]
        start = "" if len(first) >= INNER and not (self.is_quoted or first.isdigit()) else " "
        if last.isdigit() or len(last) < STEM:  # A number is whole, or 100 would find 1000.
            end = "(?= )"
        else:
            end = "" if len(last) >= PART else f"(?=[^ ]{{0,{MAX_ENDING}}} )"
        return start + re.escape(" ".join(tokens)) + end


def _spelt_out(passages: Sequence[tuple[Tokens, Tokens]]) -> list[str]:
    """Write each reading of the passages as one text, with a space on both sides of every token."""
    return list({"\n".join(f" {' '.join(each[reading])} " for each in passages) for reading in (0, 1)})


class Search(Struct, frozen=True):
    """Words and quoted phrases, all of which a change must have in its added or removed lines."""

    phrases: Sequence[Phrase]

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_SEARCH_LENGTH:
            raise InvalidInputError(f"search: the limit is {MAX_SEARCH_LENGTH} characters", "search")
        phrases = [
            Phrase(readings, bool(quoted))
            for quoted, word in _PHRASE.findall(text)
            if (readings := list(dict.fromkeys(filter(None, _readings(quoted or word)))))
        ]
        if not phrases:
            raise InvalidInputError(f"search: {text!r} holds no word, number or symbol", "search")
        return cls(phrases)

    @property
    def term_groups(self) -> list[tuple[str, ...]]:
        """Every matching change has a term of each group. Long terms come first, since they are rarer."""
        groups = {group for phrase in self.phrases for group in phrase.term_groups}
        return sorted(groups, key=lambda group: (-min(map(len, group)), group))

    def match(self, diff: Diff) -> Match | None:
        """Say whether the words came, went, or are on both sides of the change. None means not at all."""
        before, after = self._counts(_passages(diff, "old")), self._counts(_passages(diff, "new"))
        if not all(map(max, before, after)):
            return None
        # The words come and go together, so the rarest of them counts.
        if min(before) == min(after):
            return "both"
        return "added" if min(after) > min(before) else "removed"

    def is_in(self, line: str) -> bool:
        """Tell whether the line has any of the words or phrases."""
        return any(self._counts([_readings(line)]))

    def cut_to_match(self, line: str) -> str:
        """Cut a line that has one of the phrases down to the words around the first."""
        ends = [0, *(piece.end() for piece in _PIECE.finditer(line))]
        last = bisect_left(ends, True, key=lambda end: self.is_in(line[:end]))
        start, end = ends[max(last - 2, 0)], ends[min(last + 1, len(ends) - 1)]
        return "… " * (start > 0) + line[start:end].strip() + " …" * (end < len(line))

    def _counts(self, passages: Sequence[tuple[Tokens, Tokens]]) -> list[int]:
        texts = _spelt_out(passages)
        return [phrase.count(texts) for phrase in self.phrases]
