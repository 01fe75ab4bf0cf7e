"""Replace the parts of a request that go stale or must not be stored, and fill them in again.

A placeholder stands between two separators. It names the time, a random number, one of the document's tokens,
or a span of an earlier answer.
"""

import random
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote

from msgspec import Struct

from pagebell_core.clock import MINUTE, SECOND
from pagebell_core.masking import names_a_credential

SEPARATOR = "\x1f"
"""Patterns take this for white space."""
MAX_TEMPLATE_LENGTH = 8 * 1024

_PLACEHOLDER = re.compile(f"{SEPARATOR}([^{SEPARATOR}]*){SEPARATOR}")
_NUMBER = re.compile(r"(?<![\d.])(?:0\.\d{8,}|\d{13}|\d{10})(?!\d)")
_NAMED_VALUE = re.compile(r"""(?<![\w-])([\w-]++)(?=["']?[=:] ?["']?(?:[A-Za-z]{1,7} )?([^\s&"',;]{8,}))""")
_LIKE_A_KEY = re.compile(r"(?<![\w-])(?=[A-Za-z_-]*+\d)[\w-]{20,}+", re.ASCII)


class UnstorableError(Exception):
    """A request is too long, or holds a credential that no answer of the page has."""


class RequestContext(Struct, frozen=True):
    """What the page had received by the time of a request."""

    tokens: tuple[bytes, ...]
    bodies: Mapping[int, bytes]
    """By their positions in the log. The first is the document without its tokens."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    def fill(self, template: str, now: int) -> str:
        """Raises KeyError if an answer that the template needs is missing."""
        return _PLACEHOLDER.sub(lambda found: self._value(found[1].split(), now), template)

    def _value(self, words: list[str], now: int) -> str:
        match words:
            case ["time", unit]:
                return str(now // int(unit))
            case ["token", index]:
                return self.tokens[int(index)].decode()
            case ["quoted", index]:
                return quote(self.tokens[int(index)], safe="")
            case ["span", source, start, end]:
                return self.bodies[int(source)][int(start) : int(end)].decode(errors="replace")
        return str(random.random())

    def template(
        self,
        text: str,
        began: float,
        drawn: Collection[str],
        cookies: Iterable[str],
        may_hold_keys: bool = True,
    ) -> str:
        """Put placeholders into a part of a request. Raises UnstorableError.

        `began` is the time of the rendering, and `drawn` are the values that scripts got by chance.
        """
        if SEPARATOR in text or len(text) > MAX_TEMPLATE_LENGTH:
            raise UnstorableError
        for index, token in enumerate(self.tokens):
            text = text.replace(token.decode(), _placeholder("token", index))
            text = text.replace(quote(token, safe=""), _placeholder("quoted", index))
        text = _NUMBER.sub(lambda found: self._for_number(found[0], began, drawn), text)
        named = [value for name, value in _NAMED_VALUE.findall(text) if names_a_credential(name)]
        for credential in (*named, *cookies):
            if credential in text:
                text = text.replace(credential, self._span_of(credential.encode()))
        return _LIKE_A_KEY.sub(lambda found: self._for_word(found[0]), text) if may_hold_keys else text

    def _for_word(self, word: str) -> str:
        """A long word from an earlier answer may be a key, even in a path or under a harmless name."""
        try:
            return self._span_of(word.encode())
        except UnstorableError:
            return word

    def _for_number(self, number: str, began: float, drawn: Collection[str]) -> str:
        """A cache would answer an old cache buster with old data."""
        if not number.isdecimal():
            return _placeholder("random") if number in drawn else number
        unit = 1 if len(number) == 13 else SECOND
        is_now = -SECOND <= int(number) * unit - began < 5 * MINUTE
        is_given = any(number.encode() in body for body in self.bodies.values())
        return _placeholder("time", unit) if is_now and not is_given else number

    def _span_of(self, value: bytes) -> str:
        for source, body in self.bodies.items():
            if (start := body.find(value)) >= 0:
                return _placeholder("span", source, start, start + len(value))
        raise UnstorableError


def sources_of(template: str) -> set[int]:
    """Return the positions of the answers whose bodies the template needs."""
    return {int(each.split()[1]) for each in _PLACEHOLDER.findall(template) if each.startswith("span")}


def _placeholder(*words: object) -> str:
    return SEPARATOR + " ".join(map(str, words)) + SEPARATOR
