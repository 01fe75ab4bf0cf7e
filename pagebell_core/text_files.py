"""Reading text files as editors and spreadsheets save them."""

import codecs
import io
import logging
import re
from pathlib import Path
from typing import IO

from msgspec import Struct

from pagebell_core.errors import InvalidInputError

MAX_FILE_BYTES = 256 * 1024 * 1024
WINDOWS = "cp1252"
NOT_UNICODE = "the file was read as Windows-1252; if a name or a word looks wrong, save it as UTF-8"

_PIECE = 1024 * 1024
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Read as Windows-1252, other code pages give runs of accented letters, or symbols inside words. So does
# UTF-8 with a stray byte. A wrong guess would turn a watched word into one that never matches.
_NOT_WESTERN = re.compile(
    "[À-ÿ]{4}|[^\0-\x7f]{5}|[ÂÃ][\xa0-¿€-™]|â€|[\x80-\x9f¤¦¨¬¯¸ˆ˜ƒ†‡‰]|[^\\W\\d][£¥§©±³¶¹¼½¾¿×÷][^\\W\\d]"
)


class TextEncoding(Struct, frozen=True):
    name: str
    start: int = 0
    """Where the text starts, after a byte order mark."""


def read_text_file(path: Path) -> str:
    """As `decode_text` reads it. A guessed encoding is told on standard error."""
    try:
        with path.open("rb") as file:
            data = read_bounded(file)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}") from None
    except InvalidInputError:
        raise InvalidInputError(f"{path} is larger than 256 MiB; split it") from None
    try:
        if encoding_of(io.BytesIO(data)).name == WINDOWS:
            logging.getLogger(__name__).warning("%s: %s", path, NOT_UNICODE)
        return decode_text(data)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {error}") from None


def read_bounded(file: IO[bytes]) -> bytes:
    known_too_large = file.seekable() and _remaining(file) > MAX_FILE_BYTES
    if known_too_large or len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InvalidInputError("it is larger than 256 MiB; split it")
    return data


def _remaining(file: IO[bytes]) -> int:
    here = file.tell()
    end = file.seek(0, io.SEEK_END)
    return end - file.seek(here)


def decode_text(data: bytes) -> str:
    """Without a byte order mark, and with `\\n` for every line end."""
    encoding = encoding_of(io.BytesIO(data))
    return data[encoding.start :].decode(encoding.name).replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(file: IO[bytes]) -> TextEncoding:
    """Unicode, or Windows-1252 where that reads like a Western language. Raises InvalidInputError."""
    file.seek(0)
    encoding = _declared(file.read(4))
    line = _first_bad_line(file, encoding)
    if line is None:
        return encoding
    if encoding == TextEncoding("utf-8") and _first_bad_line(file, TextEncoding(WINDOWS)) is None:
        return TextEncoding(WINDOWS)
    raise InvalidInputError(f"line {line}: the text is not UTF-8; save the file as UTF-8")


def _declared(start: bytes) -> TextEncoding:
    for mark, name in _MARKS.items():
        if start.startswith(mark):
            return TextEncoding(name, len(mark))
    if start[1:2] == b"\0":
        return TextEncoding("utf-16-le")
    return TextEncoding("utf-16-be" if start[:1] == b"\0" else "utf-8")


def _first_bad_line(file: IO[bytes], encoding: TextEncoding) -> int | None:
    file.seek(encoding.start)
    decoder, line = codecs.getincrementaldecoder(encoding.name)(), 1
    while True:
        piece = file.read(_PIECE)
        try:
            text = decoder.decode(piece, final=not piece)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start)
        if encoding.name == WINDOWS and _NOT_WESTERN.search(text):
            return line
        if not piece:
            return None
        line += text.count("\n")
