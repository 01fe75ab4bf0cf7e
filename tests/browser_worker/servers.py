"""Servers on loopback that speak below HTTP: one for raw bytes, and a SOCKS5 and HTTP proxy."""

import asyncio
import contextlib
from contextlib import asynccontextmanager
from urllib.parse import urlsplit


@asynccontextmanager
async def raw_server(talk):
    """Yields the port. `talk(reader, writer)` serves each connection."""
    talks = []

    async def serve(reader, writer):
        talks.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await talk(reader, writer)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            for task in talks:
                task.cancel()
            await asyncio.gather(*talks)


class Relay:
    """A proxy that leads to one site, whatever it is asked for."""

    def __init__(self, site):
        self.asked = []
        self._site = site

    async def __call__(self, reader, writer):
        first = await reader.readexactly(1)
        start = await (self._socks(reader, writer) if first == b"\5" else self._http(first, reader, writer))
        answers, onward = await asyncio.open_connection(self._site.host, self._site.port)
        with contextlib.closing(onward):
            onward.write(start)
            await asyncio.gather(_pipe(reader, onward), _pipe(answers, writer))

    async def _socks(self, reader, writer):
        login = None
        if 2 in await _counted(reader):
            writer.write(b"\5\2")
            await reader.readexactly(1)
            login = b":".join([await _counted(reader), await _counted(reader)]).decode()
            writer.write(b"\1\0")
        else:
            writer.write(b"\5\0")
        assert await reader.readexactly(4) == b"\5\1\0\3"
        self.asked.append(((await _counted(reader)).decode(), login))
        await reader.readexactly(2)
        writer.write(b"\5\0\0\1" + bytes(6))
        return b""

    async def _http(self, first, reader, writer):
        line, *headers = (first + await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
        method, target, version = line.split()
        login = [header for header in headers if header.lower().startswith("proxy-authorization")]
        self.asked.append((f"{method} {target}", login[0].split()[-1] if login else None))
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return b""
        kept = [header for header in headers if header not in login]
        return "\r\n".join([f"{method} {urlsplit(target).path} {version}", *kept]).encode()


async def _counted(reader):
    return await reader.readexactly((await reader.readexactly(1))[0])


async def _pipe(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
