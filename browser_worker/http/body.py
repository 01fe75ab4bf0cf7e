"""Receiving a response's body, within the page's limit and the worker's memory."""

import asyncio
import io

import aiohttp

from browser_worker.http.decompression import Decoder, decoders, named_damage
from browser_worker.network.limits import too_large
from browser_worker.network.memory import MemoryReservation

BREATH_BYTES = 1024 * 1024
"""Other checks run after so much has been expanded."""
_STEP_COST = 1024
"""Steps that give no output take time too."""


class BodyReader:
    """Of one fetch."""

    def __init__(self, allowance: MemoryReservation, deadline: asyncio.Timeout, repeatable: bool) -> None:
        self._allowance = allowance
        self._deadline = deadline
        self._repeatable = repeatable

    async def read(self, response: aiohttp.ClientResponse, limit: int) -> bytes:
        """Raises CheckError, and aiohttp's errors."""
        body, headers = await self._receive(response, limit), response.headers
        if layers := [*headers.getall("content-encoding", ()), *headers.getall("transfer-encoding", ())]:
            with named_damage():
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
            if not self._allowance.take(len(chunk)):
                await self._overdraw()
            if chunk := await response.content.readany():
                received.write(chunk)
        return received.getvalue()

    async def _expand(self, decode: Decoder, body: bytes, limit: int) -> bytes | None:
        """None where memory is short. One step may give megabytes, so nothing is kept for the wait."""
        kept, size, work = [], 0, 0
        for piece in decode(body):
            if (size := size + len(piece)) > limit:
                raise too_large()
            if not self._allowance.take(len(piece)):
                return None
            if piece:
                kept.append(piece)
            if (work := work + len(piece) + _STEP_COST) > BREATH_BYTES:
                work = 0
                await asyncio.sleep(0)
        return b"".join(kept)

    async def _overdraw(self) -> None:
        await self._allowance.overdraw(self._deadline, self._repeatable)
