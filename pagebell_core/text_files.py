"""Read text files as editors and spreadsheets save them."""

import io
import logging
import re
from pathlib import Path
from typing import IO

from pagebell_core.errors import InvalidInputError

MAX_FILE_BYTES = 256 * 1024 * 1024

_WESTERN_SITE = "http://example.fr/"
"""Never fetched. Its top-level domain makes the detector prefer Windows-1252, so that £5 is not Ł5."""
_EASTERN_LATIN = ("cp1250", "cp1254", "cp1257", "iso8859-2")
_GARBLED = re.compile(r"[ÂÃ][\xa0-¿€-™]|â€|[a-z][ŒŠŽŸ‚]|[^\W\d][£¥§©±³¶¹¼½¾¿×÷”¤¦¨¬¯¸ˆ˜ƒ†‡‰]+[^\W\d]")
"""Matches what UTF-8 and other code pages look like in Windows-1252: symbols inside words."""


def read_text_file(path: Path) -> str:
    """Return the file's text, and log a warning if its encoding had to be guessed."""
    try:
        with path.open("rb") as file:
            data = read_bounded(file)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return decode_and_warn(data, str(path))


def read_bounded(file: IO[bytes]) -> bytes:
    """Read the rest of a file or pipe, and refuse one that is larger than `MAX_FILE_BYTES`."""
    known_too_large = file.seekable() and _remaining(file) > MAX_FILE_BYTES
    if known_too_large or len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InvalidInputError("it is larger than 256 MiB; split it")
    return data


def _remaining(file: IO[bytes]) -> int:
    here = file.tell()
    end = file.seek(0, io.SEEK_END)
    return end - file.seek(here)


def decode_and_warn(data: bytes, name: str) -> str:
    """Decode as `decode_text` does, log its warning, and put the file's name into messages."""
    try:
        text, warning = decode_text(data)
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}, {error}") from None
    if warning:
        logging.getLogger(__name__).warning("%s: %s", name, warning)
    return text


def decode_text(data: bytes) -> tuple[str, str | None]:
    """Return the text, and a warning for the user if it is not Unicode, since a code page is a guess.

    The text has no byte order mark, and `\\n` for every line end. Raises InvalidInputError, also for any
    code page but Windows-1252: a few words cannot tell the others apart, and a misread word never matches.
    """
    from w3lib.encoding import html_encoding

    # The file is no web page, so a <meta charset> quoted in it must not count. Nor is it a stream, so an
    # accent at its very end must not pass for the start of a UTF-8 character.
    sample = data.replace(b"<", b" ") + b"\n"
    encoding = html_encoding(None, sample, url=_WESTERN_SITE)
    try:
        text = data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise _not_text(data.count(b"\n", 0, error.start)) from None
    if "\0" in text:
        raise _not_text(text.count("\n", 0, text.index("\0")))
    if encoding.startswith("utf"):
        return text, None
    if encoding != "cp1252" or not _is_western(text, html_encoding(None, sample)):
        raise _not_text(re.split(r"[^\0-\x7f]", text, maxsplit=1)[0].count("\n"))
    return text, f"the file was read as {encoding}; if a name or a word looks wrong, save it as UTF-8"


def _is_western(text: str, likeliest: str) -> bool:
    """Tell whether text that was read as Windows-1252 has the same words in the likeliest code page."""
    others = {c for c in set(text) - set("œŒ") if c != c.encode("cp1252").decode(likeliest, "replace")}
    if likeliest not in _EASTERN_LATIN or not others:
        return not _GARBLED.search(text)
    other = f"[{re.escape(''.join(others))}]"
    return not (_GARBLED.search(text) or re.search(rf"[^\W\d]{other}|{other}[^\W\d]", text))


def _not_text(lines_above: int) -> InvalidInputError:
    return InvalidInputError(f"line {lines_above + 1}: this is not UTF-8 text; save the file as UTF-8")
