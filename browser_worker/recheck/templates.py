"""Replace the parts of a request that go stale, and fill them in again.

A placeholder stands between two separators. It names the time, a random number or a token of the document.
"""

import glob
import random
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from urllib.parse import quote

from msgspec import Struct

from pagebell_core.clock import MINUTE, SECOND

SEPARATOR = "\x1f"

_PLACEHOLDER = re.compile(f"{SEPARATOR}([^{SEPARATOR}]*){SEPARATOR}")
_NUMBER = re.compile(r"(?<![\d.])(?:0\.\d{8,}|\d{13}|\d{10})(?!\d)")


class RequestTemplate(Struct, frozen=True):
    url: str
    body: str
    headers: str
    """These are lines of `name: value`."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    def filled(self, tokens: Sequence[bytes], now: int) -> "RequestTemplate":
        def value(placeholder: re.Match[str]) -> str:
            match placeholder[1].split():
                case ["time", unit]:
                    return str(now // int(unit))
                case ["token", index]:
                    return tokens[int(index)].decode()
                case ["quoted", index]:
                    return quote(tokens[int(index)], safe="")
            return str(random.random())

        return RequestTemplate(
            *(_PLACEHOLDER.sub(value, each) for each in (self.url, self.body, self.headers))
        )

    def matches(self, url: str, body: str) -> bool:
        """Tell whether a request is this one, whatever stands in the places of its placeholders."""
        pairs = (url.partition("#")[0], self.url), (body, self.body)
        return all(fnmatchcase(text, _PLACEHOLDER.sub("*", glob.escape(own))) for text, own in pairs)


class TemplateWriter(Struct, frozen=True):
    """Knows what went into the requests of one rendering."""

    tokens: Sequence[bytes]
    began: float
    """The time of the rendering."""
    drawn: Collection[str]
    """The values that scripts got by chance."""
    received: Sequence[bytes]
    """The document without its tokens, and the other answers."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    def template(self, *parts: str) -> RequestTemplate:
        """Put placeholders into a request's address, body and headers, which must hold no separator."""
        return RequestTemplate(*map(self._with_placeholders, parts))

    def _with_placeholders(self, text: str) -> str:
        for index, token in enumerate(self.tokens):
            text = text.replace(token.decode(), _placeholder("token", index))
            text = text.replace(quote(token, safe=""), _placeholder("quoted", index))
        return _NUMBER.sub(lambda found: self._for_number(found[0]), text)

    def _for_number(self, number: str) -> str:
        """A cache would answer an old cache buster with old data."""
        if not number.isdecimal():
            return _placeholder("random") if number in self.drawn else number
        unit = 1 if len(number) == 13 else SECOND
        is_now = -SECOND <= int(number) * unit - self.began < 5 * MINUTE
        is_stale = is_now and not any(number.encode() in body for body in self.received)
        return _placeholder("time", unit) if is_stale else number


def _placeholder(*words: object) -> str:
    return SEPARATOR + " ".join(map(str, words)) + SEPARATOR
