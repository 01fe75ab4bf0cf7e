"""What is being imported: a text file, a zip file or a folder."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from pagebell.importers.folders import DiskFolder, Folder, ZipFolder
from pagebell_core.errors import InvalidInputError
from pagebell_core.text_files import MAX_FILE_BYTES, TextEncoding, encoding_of, read_bounded

HEAD_CHARACTERS = 64 * 1024


class ImportSource:
    """Reading raises InvalidInputError. Messages leave out the name, which the caller puts in front."""

    def __init__(self, name: str, content: IO[bytes] | Folder) -> None:
        """A file must be seekable, and stay open while the source is in use."""
        self.name = name
        self.file = io.BytesIO() if isinstance(content, Folder) else content
        self.size = self.file.seek(0, os.SEEK_END)
        self.folder = content if isinstance(content, Folder) else None
        """The files of a zip or a folder. Such a source has no text."""
        if self.starts_with(b"PK\x03\x04", b"PK\x05\x06"):
            self.folder = ZipFolder(self.file)

    def starts_with(self, *signatures: bytes) -> bool:
        self.file.seek(0)
        return self.file.read(16).startswith(signatures)

    @cached_property
    def encoding(self) -> TextEncoding:
        if self.size > MAX_FILE_BYTES:
            raise InvalidInputError("it is larger than 256 MiB; split it")
        return encoding_of(self.file)

    @cached_property
    def head(self) -> str:
        """The start of the text, to recognise a format by. Empty for a zip or a folder."""
        if self.folder is not None:
            return ""
        with self.open_text() as text:
            return text.read(HEAD_CHARACTERS)

    def text(self) -> str:
        with self.open_text() as text:
            return text.read()

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """From the start, without a byte order mark, and with `\\n` for every line end."""
        encoding = self.encoding
        self.file.seek(encoding.start)
        text = io.TextIOWrapper(self.file, encoding.name)
        try:
            yield self._unfenced(text)
        finally:
            if not self.file.closed:
                text.detach()

    def _unfenced(self, text: IO[str]) -> IO[str]:
        """Text copied from a chat or a README comes between Markdown fences. Their lines stay, empty."""
        start = text.tell()
        is_fenced = text.read(3) == "```"
        text.seek(start)
        return io.StringIO(re.sub(r"(?m)^```\w* *$", "", text.read())) if is_fenced else text


@contextmanager
def open_source(path: Path) -> Iterator[ImportSource]:
    if path.is_dir():
        yield ImportSource(str(path), DiskFolder(path))
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"it cannot be read: {error.strerror}") from None
    with file:
        yield ImportSource(str(path), file if file.seekable() else io.BytesIO(read_bounded(file)))
