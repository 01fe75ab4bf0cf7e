"""Remove known secrets from whatever leaves a worker."""

import base64
import html
from collections.abc import Callable
from functools import lru_cache, partial

import re2

from pagebell_core.masking import MASK

MIN_SECRET_LENGTH = 4
"""A shorter secret occurs all over a page, and its masks would give it away."""
MAX_SECRET_LENGTH = 1000
"""A longer secret is searched for in parts, which keeps each pattern small."""

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1
_OPTIONS.longest_match = True
_OPTIONS.log_errors = False


class SecretScrubber:
    def __init__(self) -> None:
        self._secrets: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, secret: str) -> None:
        starts = range(0, len(secret), MAX_SECRET_LENGTH)
        parts = (secret[start : start + MAX_SECRET_LENGTH] for start in starts)
        found = {part for part in parts if len(part) >= MIN_SECRET_LENGTH}
        # The longest first, so that no part of a secret is left around a shorter one.
        self._secrets = sorted(found.union(self._secrets), key=lambda each: (-len(each), each))

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace") if self else text

    def data(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = _eraser(secret)(data)
        return data


@lru_cache(1024)
def _eraser(secret: str) -> Callable[[bytes], bytes]:
    encoded = re2.escape(base64.b64encode(secret.encode(errors="replace")))
    pattern = "".join(map(_spellings, secret)).encode() + b"|" + encoded
    return partial(re2.compile(pattern, _OPTIONS).sub, MASK.encode())


def _spellings(character: str) -> str:
    """Match a character plain or escaped: programs differ in what they escape in URLs, HTML and JSON."""
    if character.isascii() and character.isalnum():
        return character
    raw, code = character.encode(errors="replace"), ord(character)
    plain = "".join(f"\\x{byte:02x}" for byte in raw)
    escapes = ["".join(f"%{byte:02x}" for byte in raw), f"&#0*{code};", f"&#x0*{code:x};", f"\\\\u{code:04x}"]
    if (entity := html.escape(character)) != character:
        escapes.append(entity)
    if character == " ":
        escapes.append("\\+")
    return f"(?:\\\\?{plain}|(?i:{'|'.join(escapes)}))"
