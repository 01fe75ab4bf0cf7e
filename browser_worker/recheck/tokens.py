"""Find the tokens by which a document differs at each request, and cut them out of the next one.

A token's place is its distance from the one before. So nothing of the document is stored, and a change
anywhere else moves or alters the rest, which is compared whole.
"""

import re
from base64 import b64decode
from urllib.parse import unquote_to_bytes
from zlib import crc32

from msgspec import Struct

from pagebell_content.formats.page_scripts import TOKEN_LENGTH

MAX_TOKENS = 128

_WORD = re.compile(rb"(\d[\w+/.%:-]*+|[\w+/.%-]++)")
_REMARK = re.compile(rb"""<!--[^<>"']{0,200}-->""")
_LIKE_A_TOKEN = re.compile(rb"\d[\w+/.%:-]{7}|[A-Za-z]{24}")
_DATA = re.compile(rb'":|\["|</')
_BASE64 = re.compile(rb"[\w+/-]{16,}+=*+")


class SplitDocument(Struct, frozen=True):
    fixed: bytes
    """The document without its tokens."""
    gaps: tuple[int, ...] = ()
    """How many bytes stand before each token, from the end of the last."""
    tokens: tuple[bytes, ...] = ()

    __repr__ = object.__repr__  # The tokens may be secret.

    @property
    def marks(self) -> tuple[int, ...]:
        """Return enough of each token's hash to tell that it has not come again."""
        return tuple(crc32(token) & 0xFFFFFF for token in self.tokens)


def without_remarks(body: bytes) -> bytes:
    """Empty the short comments, in which servers and caches note the time."""
    return _REMARK.sub(b"<!---->", body)


def may_have_tokens(document: bytes) -> bool:
    """Search a document's content, whose first line is its address."""
    return _LIKE_A_TOKEN.search(document, document.find(b"\n")) is not None


def gaps_between(one: bytes, other: bytes) -> tuple[int, ...]:
    """Return the places of the tokens in which two documents differ, or none if anything else differs."""
    if one == other or len(ours := _WORD.split(one)) != len(theirs := _WORD.split(other)):
        return ()
    gaps: list[int] = []
    gap = 0
    for index, (mine, yours) in enumerate(zip(ours, theirs, strict=True)):
        if mine == yours:
            gap += len(mine)
        elif index % 2 and min(len(mine), len(yours)) >= TOKEN_LENGTH and len(gaps) < MAX_TOKENS:
            gaps.append(gap)
            gap = 0
        else:
            return ()
    return tuple(gaps)


def split(document: bytes, gaps: tuple[int, ...]) -> SplitDocument:
    """Cut out the tokens. If one of the places holds none, the document stays whole."""
    parts, tokens, position = [], [], 0
    for gap in gaps:
        word = _WORD.match(document, position + gap)
        if word is None or len(word[0]) < TOKEN_LENGTH or _holds_data(word[0]):
            return SplitDocument(document)
        parts.append(document[position : word.start()])
        tokens.append(word[0])
        position = word.end()
    return SplitDocument(b"\0".join([*parts, document[position:]]), gaps, tuple(tokens))


def _holds_data(word: bytes) -> bool:
    """Tell whether a word is encoded JSON or markup, in which a token may stand beside the page's text."""
    plain = unquote_to_bytes(word)
    if _BASE64.fullmatch(plain):
        digits = plain.rstrip(b"=")
        plain = b64decode(digits[: len(digits) // 4 * 4], b"-_")
        # The last character may be cut in two.
        if "\ufffd" in plain.decode(errors="replace")[:-1]:
            return False
    return _DATA.search(plain) is not None
