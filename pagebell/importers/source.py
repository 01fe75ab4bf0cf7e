"""Open what is being imported: a text file, a zip file or a folder.

Nothing is extracted from a zip file, and no name or link leads out of a folder.
"""

import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, KeysView, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from pagebell_core.errors import InvalidInputError
from pagebell_core.text_files import decode_and_warn, decode_text, read_bounded

MIB = 1024 * 1024
MAX_MEMBERS = 500_000
MAX_MEMBER_BYTES = 64 * MIB
EXPANSION_ALLOWANCE = 256 * MIB
MAX_EXPANSION = 200
"""A zip may expand to `EXPANSION_ALLOWANCE`, and this many times its own size."""

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, UnicodeError)
_ENCRYPTED = 1


class Folder(ABC):
    """A tree of files, whose names are relative and joined by `/`. Reading raises InvalidInputError."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._sizes = dict(sorted(sizes.items()))

    @property
    def names(self) -> KeysView[str]:
        """The sorted names of all regular files."""
        return self._sizes.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._sizes

    def size(self, name: str) -> int:
        return self._sizes[name]

    def find(self, base_name: str) -> str | None:
        """Return the least deep file of this name, since people zip a folder with its parents."""
        matches = (name for name in self._sizes if name.rpartition("/")[2] == base_name)
        return min(matches, key=lambda name: name.count("/"), default=None)

    def read(self, name: str, limit: int = MAX_MEMBER_BYTES) -> bytes:
        with self.open(name, limit) as file:
            return file.read(self._sizes[name] + 1)  # With a size, a zip is never expanded past it.

    def text(self, name: str, limit: int = MAX_MEMBER_BYTES) -> str:
        return decode_and_warn(self.read(name, limit), name)

    @contextmanager
    def open(self, name: str, limit: int | None = MAX_MEMBER_BYTES) -> Iterator[IO[bytes]]:
        """Open a file for reading in pieces, and turn any damage into InvalidInputError."""
        if name not in self._sizes:
            raise InvalidInputError(f"{name} is missing")
        if limit is not None and self._sizes[name] > limit:
            raise InvalidInputError(f"{name} is larger than {limit / MIB:g} MiB")
        try:
            with self._open(name) as file:
                yield file
        except _DAMAGE as error:
            raise InvalidInputError(f"{name} is damaged ({error})") from None
        except OSError as error:
            raise InvalidInputError(f"{name} cannot be read: {error.strerror or error}") from None

    @abstractmethod
    def _open(self, name: str) -> IO[bytes]: ...


class ZipFolder(Folder):
    """The members of a zip file, which the caller keeps open."""

    def __init__(self, file: IO[bytes]) -> None:
        _require_few(_count_members(file))
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_DAMAGE, OSError, ValueError):
            raise InvalidInputError("the zip file is damaged or cut off; make or download it again") from None
        members = self._zip.infolist()
        allowed = EXPANSION_ALLOWANCE + MAX_EXPANSION * file.seek(0, os.SEEK_END)
        if sum(member.file_size for member in members) > allowed:
            raise InvalidInputError(f"the zip file expands to more than {MAX_EXPANSION} times its size")
        self._members = {name: member for member in members if (name := _name_of(member))}
        super().__init__({name: member.file_size for name, member in self._members.items()})

    def _open(self, name: str) -> IO[bytes]:
        member = self._members[name]
        if member.flag_bits & _ENCRYPTED:
            raise InvalidInputError(f"{name} has a password; unpack the zip file, and import the folder")
        # zipfile cannot bound what one read of the other methods expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidInputError(f"{name} has an unusual compression; unpack it, and import the folder")
        return self._zip.open(member)


class DiskFolder(Folder):
    def __init__(self, root: Path) -> None:
        self._root = root
        sizes: dict[str, int] = {}
        waiting, seen = [""], 0
        while waiting:
            prefix = waiting.pop()
            for child in self._children(prefix):
                _require_few(seen := seen + 1)
                if child.is_dir(follow_symlinks=False):
                    waiting.append(f"{prefix}{child.name}/")
                elif child.is_file(follow_symlinks=False):
                    sizes[prefix + child.name] = child.stat().st_size
        super().__init__(sizes)

    def _children(self, prefix: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(self._root / prefix) as children:
                yield from children
        except OSError as error:
            if prefix != "lost+found/":  # At the top of a mounted volume, and only root's.
                raise InvalidInputError(f"{self._root / prefix} cannot be read: {error.strerror}") from None

    def _open(self, name: str) -> IO[bytes]:
        return (self._root / name).open("rb")


def _count_members(file: IO[bytes]) -> int:
    """Count members by their signature, because zipfile makes an object of each before it can tell."""
    file.seek(0)
    return sum(piece.count(b"PK\x01\x02") for piece in iter(lambda: file.read(MIB), b""))


def _require_few(members: int) -> None:
    if members > MAX_MEMBERS:
        raise InvalidInputError(f"it holds more than {MAX_MEMBERS:,} files")


def _name_of(member: zipfile.ZipInfo) -> str | None:
    """Return the member's path, or None if it is no regular file inside the archive, or macOS added it."""
    parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".")]
    is_link = stat.S_ISLNK(member.external_attr >> 16)
    if is_link or member.filename.endswith(("/", "\\")) or {"..", "__MACOSX"}.intersection(parts):
        return None
    return "/".join(parts)


HEAD_CHARACTERS = 64 * 1024


class ImportSource:
    """A file or folder to import. Reading raises InvalidInputError, and the caller adds the name to it."""

    def __init__(self, name: str, content: IO[bytes] | Folder, choices: Mapping[str, str] = {}) -> None:
        """A file must be seekable, and stay open while the source is in use."""
        self.name = name
        self.choices = choices
        """What the user says that a table's columns are, by their headers or numbers."""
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
def open_source(path: Path, choices: Mapping[str, str] = {}) -> Iterator[ImportSource]:
    if path.is_dir():
        yield ImportSource(str(path), DiskFolder(path), choices)
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"it cannot be read: {error.strerror}") from None
    with file:
        yield ImportSource(str(path), file if file.seekable() else io.BytesIO(read_bounded(file)), choices)
