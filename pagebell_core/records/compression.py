"""Compress pages and texts with zstd, for the bus and the store."""

import threading

import zstandard

from pagebell_core.errors import InvalidInputError

MAX_EXPANDED_BYTES = 128 * 1024 * 1024


class _Codecs(threading.local):
    """A compressor and a decompressor for each thread: they are costly to make, and not thread-safe."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(3)
        self.decompressor = zstandard.ZstdDecompressor()


_CODECS = _Codecs()


def compress(data: bytes) -> bytes:
    return _CODECS.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    """Expand the data. Raises InvalidInputError if it is damaged or would expand past the limit."""
    try:
        if not 0 <= zstandard.frame_content_size(data) <= MAX_EXPANDED_BYTES:
            raise InvalidInputError("compressed data does not state a size within the limit")
        return _CODECS.decompressor.decompress(data)
    except zstandard.ZstdError as error:
        raise InvalidInputError(f"compressed data is damaged: {error}") from error


def expanded_size(data: bytes) -> int:
    """Return the original size of what `compress` made, without expanding it."""
    return zstandard.frame_content_size(data)
