"""Give texts that look the same one spelling."""

import re
import unicodedata

# Controls, the soft hyphen, zero-width spaces, direction marks and the byte order mark.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u180e\u200b\u200e\u200f"
    "\u202a-\u202e\u2060-\u206f\ufeff\ufffe\uffff]"
)
_ASCII_CONTROLS = bytes(code for code in range(128) if _INVISIBLE.match(chr(code)))
# A joiner spells a different word in Arabic and Indic scripts, and a different emoji. Elsewhere it is noise.
_JOINING = "\u0600-\u109f\u1780-\u18af\u2190-\u2bff\ufb50-\ufdff\ufe0f\ufe70-\ufefc\U0001f000-\U0001faff"
_IDLE_JOINER = re.compile(f"[\u200c\u200d](?<![{_JOINING}].)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNUSUAL = re.compile(f"{_INVISIBLE.pattern[:-1]}\u200c\u200d\ud800-\udfff]")
MARKS = re.compile(r"~~|^(?:\|+ )+| \|+(?= |$)", re.M)
_LONG_RUN_OF_MARKS = re.compile(r"([^\w\x00-\x7f]{100})")


def normalise(text: str) -> str:
    """Return the text in NFC, with single spaces, no empty lines and no invisible characters."""
    return "\n".join(filter(None, map(" ".join, map(str.split, plain(text).split("\n")))))


def normalise_indented(text: str) -> str:
    """Normalise the text, but keep each line's indentation."""
    lines = ((line, line.split()) for line in plain(text).split("\n"))
    return "\n".join(
        line[: len(line) - len(line.lstrip(" "))] + " ".join(words) for line, words in lines if words
    )


def without_marks(text: str) -> str:
    """Return the text without the bars between cells and the tildes around struck-out words."""
    return MARKS.sub("", text) if "|" in text or "~~" in text else text


def plain(text: str) -> str:
    """Return the text in NFC and without invisible characters."""
    if text.isascii():
        return text.encode().translate(None, _ASCII_CONTROLS).decode()
    if _UNUSUAL.search(text):
        text = _SURROGATE.sub("\ufffd", _IDLE_JOINER.sub("", _INVISIBLE.sub("", text)))
    if unicodedata.is_normalized("NFC", text):
        return text
    # Python sorts a run of combining marks in quadratic time, so absurd runs go piece by piece.
    return "".join(unicodedata.normalize("NFC", piece) for piece in _LONG_RUN_OF_MARKS.split(text))
