"""Compress pages and texts with zstd, for the bus and the store."""

import threading

import zstandard

from pagebell_core.errors import InvalidInputError

MAX_EXPANDED_BYTES = 128 * 1024 * 1024
_MAX_FAST_BASE_BYTES = 16_000_000
"""The fast strategies of zstd use only the last 16 MiB of a dictionary."""


class _Codecs(threading.local):
    """A compressor and a decompressor for each thread: they are costly to make, and not thread-safe."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(3)
        self.decompressor = zstandard.ZstdDecompressor()


_CODECS = _Codecs()


def compress(data: bytes) -> bytes:
    return _CODECS.compressor.compress(data)


def compress_delta(data: bytes, base: bytes) -> bytes:
    """Compress data with a similar `base` as its dictionary, which expanding it needs too."""
    # The window and the hash tables must span the base, or zstd would see only its end.
    bits = max((len(data) + len(base)).bit_length(), 10)
    parameters = zstandard.ZstdCompressionParameters(
        strategy=zstandard.STRATEGY_DFAST if len(base) < _MAX_FAST_BASE_BYTES else zstandard.STRATEGY_GREEDY,
        window_log=bits,
        hash_log=min(bits - 3, 23),
        chain_log=min(bits - 4, 22),
        search_log=2,
        min_match=5,
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress(data)


def decompress(data: bytes, base: bytes | None = None) -> bytes:
    """Expand the data. Raises InvalidInputError if it is damaged or would expand past the limit."""
    try:
        if not 0 <= zstandard.frame_content_size(data) <= MAX_EXPANDED_BYTES:
            raise InvalidInputError("compressed data does not state a size within the limit")
        codec = zstandard.ZstdDecompressor(_dictionary(base)) if base else _CODECS.decompressor
        return codec.decompress(data)
    except zstandard.ZstdError as error:
        raise InvalidInputError(f"compressed data is damaged: {error}") from error


def expanded_size(data: bytes) -> int:
    """Return the original size of compressed data without expanding it, or 0 if its start is damaged."""
    try:
        return max(zstandard.frame_content_size(data), 0)
    except zstandard.ZstdError:
        return 0


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
