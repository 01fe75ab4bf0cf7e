"""Undoing transfer compression in small steps, so that a bomb is noticed before it takes the memory."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import brotli
import zstandard

from pagebell_core.errors import CheckError, Retry

ACCEPTED = "gzip, deflate, br, zstd"
MAX_LAYERS = 4
STEP_BYTES = 1024 * 1024

_GZIP_MAGIC = b"\x1f\x8b"
# Each input slice bounds one step's output: deflate grows 1,000-fold at most, and zstd 32,000-fold.
_ZLIB_SLICE = 8 * 1024
_ZSTD_SLICE = 256

Decoder = Callable[[bytes], Iterator[bytes]]


def decoders(encodings: str) -> list[Decoder]:
    """In the order to run them, which is the reverse of `encodings`. Raises CheckError."""
    names = [name.strip() for name in encodings.lower().split(",")]
    if unread := {"compress", "x-compress", "dcb", "dcz"}.intersection(names):
        raise CheckError("encoding", f"the server sent {min(unread)} compression, which was not asked for")
    # Browsers pass over other names, such as a misplaced `utf-8`.
    layers = [_DECODERS[name] for name in names if name in _DECODERS]
    if len(layers) > MAX_LAYERS:
        raise CheckError("encoding", f"the body is compressed more than {MAX_LAYERS} times over")
    return layers[::-1]


@contextmanager
def named_damage() -> Iterator[None]:
    """Turns what decoders raise into CheckError."""
    try:
        yield
    except (zlib.error, brotli.error, zstandard.ZstdError) as error:
        raise CheckError("cut_off", f"the compressed body is damaged: {error}", Retry.TRANSIENT) from None
    except EOFError:
        raise CheckError("cut_off", "the compressed body ends too early", Retry.TRANSIENT) from None


def _inflate(body: bytes) -> Iterator[bytes]:
    # Some servers leave the zlib header off, and browsers accept that.
    wrapped = body.startswith(_GZIP_MAGIC) or (
        body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    )
    position = 0
    # Another member may follow. Anything else that follows is padding.
    while position == 0 or body.startswith(_GZIP_MAGIC, position):
        stream = zlib.decompressobj(32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
        while not stream.eof:
            piece = _slice(body, position, _ZLIB_SLICE)
            yield stream.decompress(piece)
            position += len(piece) - len(stream.unused_data)


def _unzstd(body: bytes) -> Iterator[bytes]:
    position, decompressor = 0, zstandard.ZstdDecompressor()
    while position < len(body):
        stream = decompressor.decompressobj()
        while not stream.eof:
            piece = _slice(body, position, _ZSTD_SLICE)
            yield stream.decompress(piece)
            position += len(piece) - len(stream.unused_data)


def _unbrotli(body: bytes) -> Iterator[bytes]:
    stream = brotli.Decompressor()
    yield stream.process(body, output_buffer_limit=STEP_BYTES)
    while not stream.is_finished():
        if not (piece := stream.process(b"", output_buffer_limit=STEP_BYTES)) and not stream.is_finished():
            raise EOFError
        yield piece


def _slice(body: bytes, position: int, size: int) -> bytes:
    if position >= len(body):
        raise EOFError
    return body[position : position + size]


_DECODERS: dict[str, Decoder] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": _unzstd,
}
