"""Open what is being imported: a text file, a zip file or a folder."""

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
from pagebell_core.text_files import decode_text, read_bounded

HEAD_CHARACTERS = 64 * 1024


class ImportSource:
    """A file or folder to import. Reading raises InvalidInputError, and the caller adds the name to it."""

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
    def _decoded(self) -> tuple[str, str | None]:
        if self.folder is not None:
            return "", None
        self.file.seek(0)
        text, warning = decode_text(read_bounded(self.file))
        # Text copied from a chat or a README comes between Markdown fences. Their lines stay, empty.
        return re.sub(r"(?m)^```\w* *$", "", text) if text.startswith("```") else text, warning

    @property
    def text(self) -> str:
        """The text as `decode_text` gives it, which is empty for a zip file or a folder."""
        return self._decoded[0]

    @property
    def encoding_warning(self) -> str | None:
        return self._decoded[1]

    @property
    def head(self) -> str:
        """The start of the text, by which a format is recognised."""
        return self.text[:HEAD_CHARACTERS]

    def lines(self) -> Iterator[str]:
        """Yield each line with its line end, without making a second copy of the text."""
        return (line[0] for line in re.finditer(".*\n|.+", self.text))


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
