"""zstd, for pages and texts on the bus and in the store."""

import threading

import zstandard

from pagebell_core.errors import InvalidInputError

MAX_EXPANDED_BYTES = 128 * 1024 * 1024


class _Codecs(threading.local):
    """Setting one up costs as much as using it, and no two threads may share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(3)
        self.decompressor = zstandard.ZstdDecompressor()


_CODECS = _Codecs()


def compress(data: bytes) -> bytes:
    return _CODECS.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    """Raises InvalidInputError for damaged data, and for data that would expand past the limit."""
    try:
        if not 0 <= zstandard.frame_content_size(data) <= MAX_EXPANDED_BYTES:
            raise InvalidInputError("compressed data does not state a size within the limit")
        return _CODECS.decompressor.decompress(data)
    except zstandard.ZstdError as error:
        raise InvalidInputError(f"compressed data is damaged: {error}") from error


def expanded_size(data: bytes) -> int:
    """Of what `compress` made, without expanding it."""
    return zstandard.frame_content_size(data)
