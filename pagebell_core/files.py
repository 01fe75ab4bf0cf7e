"""Reading text files as editors save them."""

import codecs
from pathlib import Path

from pagebell_core.errors import InvalidInputError

MAX_FILE_BYTES = 256 * 1024 * 1024


def read_text_file(path: Path) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. Every line ends in `\\n`."""
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
            too_large = len(data) > MAX_FILE_BYTES or path.stat().st_size > MAX_FILE_BYTES
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}") from None
    if too_large:
        raise InvalidInputError(f"{path} is larger than 256 MiB; split it")
    try:
        text = data.decode(_encoding_of(data))
    except UnicodeDecodeError as error:
        # Guessing a legacy code page would turn a watched word into one that never matches.
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            f"{path}, line {line}: the text is not UTF-8; save the file as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if data[:1] == b"\0" else "utf-8-sig"
