"""zstd, for pages and texts on the bus and in the store."""

import zstandard

from pagebell_core.errors import InvalidInputError

MAX_EXPANDED_BYTES = 128 * 1024 * 1024


def compress(data: bytes) -> bytes:
    return zstandard.compress(data, 3)


def decompress(data: bytes) -> bytes:
    """Raises InvalidInputError for damaged data, and for data that would expand past the limit."""
    try:
        if not 0 <= zstandard.frame_content_size(data) <= MAX_EXPANDED_BYTES:
            raise InvalidInputError("compressed data does not state a size within the limit")
        return zstandard.decompress(data)
    except zstandard.ZstdError as error:
        raise InvalidInputError(f"compressed data is damaged: {error}") from error


def expanded_size(data: bytes) -> int:
    """Of what `compress` made, without expanding it."""
    return zstandard.frame_content_size(data)
