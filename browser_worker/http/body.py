"""Receive and decompress a response's body, within the page's limit and the worker's memory.

Decompression goes in small steps, so that a bomb is noticed before it takes the memory.
"""

import asyncio
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import aiohttp
import brotli
import zstandard

from browser_worker.network.limits import too_large
from browser_worker.network.memory import MemoryReservation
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
    """Return the decoders in the order to run them, the reverse of `encodings`. Raises CheckError."""
    names = [name.strip() for name in encodings.lower().split(",")]
    if unsupported := {"compress", "x-compress", "dcb", "dcz"}.intersection(names):
        raise CheckError(
            "encoding", f"the server sent {min(unsupported)} compression, which was not asked for"
        )
    # Browsers pass over other names, such as a misplaced `utf-8`.
    layers = [_DECODERS[name] for name in names if name in _DECODERS]
    if len(layers) > MAX_LAYERS:
        raise CheckError("encoding", f"the body is compressed more than {MAX_LAYERS} times over")
    return layers[::-1]


@contextmanager
def _decoding_errors() -> Iterator[None]:
    """Turn the errors of the decoders into CheckError."""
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


YIELD_AFTER_BYTES = 1024 * 1024
"""Other checks get to run after this much has been decompressed."""
_STEP_COST = 1024
"""Each step counts as this many bytes more, because a step that gives no output takes time too."""


class BodyReader:
    """Reads the bodies of one fetch, and charges them to the check's memory."""

    def __init__(self, memory: MemoryReservation, deadline: asyncio.Timeout, repeatable: bool) -> None:
        self._memory = memory
        self._deadline = deadline
        self._repeatable = repeatable

    async def read(self, response: aiohttp.ClientResponse, limit: int) -> bytes:
        """Receive and decompress a body of up to `limit` bytes. Raises CheckError, and aiohttp's errors."""
        body, headers = await self._receive(response, limit), response.headers
        if layers := [*headers.getall("content-encoding", ()), *headers.getall("transfer-encoding", ())]:
            with _decoding_errors():
                for decode in decoders(",".join(layers)):
                    while (expanded := body and await self._expand(decode, body, limit)) is None:
                        await self._overdraw()
                    body = expanded
        return body

    async def _receive(self, response: aiohttp.ClientResponse, limit: int) -> bytes:
        if (response.content_length or 0) > limit:
            raise too_large()
        # Most pages arrive in one piece, which a BytesIO hands back without a copy.
        received = io.BytesIO(chunk := await response.content.readany())
        received.seek(0, io.SEEK_END)
        while chunk:
            if received.tell() > limit:
                raise too_large()
            if not self._memory.take(len(chunk)):
                await self._overdraw()
            if chunk := await response.content.readany():
                received.write(chunk)
        return received.getvalue()

    async def _expand(self, decode: Decoder, body: bytes, limit: int) -> bytes | None:
        """Decompress, or return None if memory is short. A step may give megabytes, so a wait keeps none."""
        kept, size, work = [], 0, 0
        for piece in decode(body):
            if (size := size + len(piece)) > limit:
                raise too_large()
            if not self._memory.take(len(piece)):
                return None
            if piece:
                kept.append(piece)
            if (work := work + len(piece) + _STEP_COST) > YIELD_AFTER_BYTES:
                work = 0
                await asyncio.sleep(0)
        return b"".join(kept)

    async def _overdraw(self) -> None:
        await self._memory.overdraw(self._deadline, self._repeatable)
