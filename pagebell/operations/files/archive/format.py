"""The archive as bytes: a line that names the format, one zstd frame of records, and the SHA-256 of both.

A record is a MessagePack pair of its kind and its body. The last is of the kind `end`.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from pagebell_core.errors import InvalidInputError

if TYPE_CHECKING:
    from pagebell.importers.source import ImportSource

FORMAT_VERSION = 2
"""Raise it whenever an older Pagebell would lose something by restoring."""
SIGNATURE = b"pagebell archive"
MAX_RECORD_BYTES = 64 * 1024 * 1024

_END = "end"
_CHECKSUM_BYTES = 32
_CHUNK = 256 * 1024
_DAMAGED = "the archive is cut off or damaged, and nothing was restored; copy it again"


def is_archive(source: "ImportSource") -> bool:
    return source.starts_with(SIGNATURE)


class ArchiveWriter:
    """Writes an archive. Unless `finish` is called, a restore refuses the file as cut off."""

    def __init__(self, file: IO[bytes]) -> None:
        import msgpack
        import zstandard

        self._file = file
        self._hash = hashlib.sha256()
        self._packer = msgpack.Packer()
        self._compressor = zstandard.ZstdCompressor(3).compressobj()
        self._put(b"%s %d\n" % (SIGNATURE, FORMAT_VERSION))

    def write(self, kind: str, body: object) -> None:
        self._put(self._compressor.compress(self._packer.pack((kind, body))))

    def finish(self) -> None:
        self.write(_END, None)
        self._put(self._compressor.flush())
        self._file.write(self._hash.digest())

    def _put(self, data: bytes) -> None:
        self._hash.update(data)
        self._file.write(data)


class ArchiveReader:
    """Reads an archive. Making one reads the whole file, and raises InvalidInputError unless it is intact."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        self._start = self._read_header()
        self.checksum = self._verify()

    @property
    def position(self) -> int:
        return self._file.tell()

    def records(self) -> Iterator[tuple[str, Any, int]]:
        """Yield each record's kind, body and size in bytes."""
        import msgpack
        import zstandard

        self._file.seek(self._start)
        stream = zstandard.ZstdDecompressor().stream_reader(self._file, closefd=False)
        unpacker = msgpack.Unpacker(stream, read_size=_CHUNK, max_buffer_size=MAX_RECORD_BYTES)
        try:
            while True:
                start = unpacker.tell()
                kind, body = unpacker.unpack()
                if kind == _END:
                    return
                yield kind, body, unpacker.tell() - start
        except (ValueError, TypeError, msgpack.UnpackException, zstandard.ZstdError):
            raise InvalidInputError("the archive holds a record that cannot be read") from None

    def _read_header(self) -> int:
        self._file.seek(0)
        header = re.match(SIGNATURE + rb" ([0-9]{1,9})\n", self._file.read(32))
        if not header:
            raise InvalidInputError(_DAMAGED)
        if (version := int(header[1])) > FORMAT_VERSION:
            raise InvalidInputError(
                f"the archive has format version {version}, and this Pagebell reads up to {FORMAT_VERSION}; "
                "upgrade Pagebell"
            )
        return header.end()

    def _verify(self) -> str:
        self._file.seek(0)
        content, left = hashlib.sha256(), self.size - _CHECKSUM_BYTES
        while left > 0 and (chunk := self._file.read(min(left, _CHUNK))):
            content.update(chunk)
            left -= len(chunk)
        if self._file.read(_CHECKSUM_BYTES) != content.digest():
            raise InvalidInputError(_DAMAGED)
        return content.hexdigest()
