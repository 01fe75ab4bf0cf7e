"""Read text files as editors and spreadsheets save them."""

import io
import logging
from pathlib import Path
from typing import IO

from pagebell_core.errors import InvalidInputError

MAX_FILE_BYTES = 256 * 1024 * 1024

_WESTERN_SITE = "http://example.fr/"
"""Never fetched. Its top-level domain makes the detector prefer Windows-1252, so that £5 is not Ł5."""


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

    The text has no byte order mark, and `\\n` for every line end. Raises InvalidInputError.
    """
    from w3lib.encoding import html_encoding

    # The file is no web page, so a <meta charset> quoted in it must not count. Nor is it a stream, so an
    # accent at its very end must not pass for the start of a UTF-8 character.
    encoding = html_encoding(None, data.replace(b"<", b" ") + b"\n", url=_WESTERN_SITE)
    try:
        text = data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise _not_text(data.count(b"\n", 0, error.start)) from None
    if "\0" in text:
        raise _not_text(text.count("\n", 0, text.index("\0")))
    warning = f"the file was read as {encoding}; if a name or a word looks wrong, save it as UTF-8"
    return text, None if encoding.startswith("utf") else warning


def _not_text(lines_above: int) -> InvalidInputError:
    return InvalidInputError(f"line {lines_above + 1}: this is not UTF-8 text; save the file as UTF-8")
