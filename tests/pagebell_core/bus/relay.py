"""A port that leads to the broker only while it is open."""

import asyncio
import contextlib
from urllib.parse import urlsplit

from scripts.local_services import HOST, free_port


class Relay:
    def __init__(self, broker_url):
        self._broker = urlsplit(broker_url)
        self._port = free_port()
        self._server = None
        self._pipes = set()
        credentials, at, _ = self._broker.netloc.rpartition("@")
        self.url = self._broker._replace(netloc=f"{credentials}{at}{HOST}:{self._port}").geturl()

    async def open(self):
        self._server = await asyncio.start_server(self._connect, HOST, self._port)

    async def cut(self):
        if self._server:
            self._server.close()
        for pipe in self._pipes:
            pipe.cancel()
        await asyncio.gather(*self._pipes, return_exceptions=True)

    async def _connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(
            self._broker.hostname, self._broker.port or 5672
        )
        self._pipes |= {
            asyncio.create_task(_pipe(*ends)) for ends in ((reader, far_writer), (far_reader, writer))
        }


async def _pipe(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
