"""A port in front of a server, whose connections can go silent as if a firewall had forgotten them."""

import asyncio
import contextlib
import threading
from urllib.parse import urlsplit

from scripts.local_services import HOST, free_port


class _Link:
    def __init__(self):
        self.silent = False
        self.is_monitor = False
        self.is_consumer = False


class SilencingRelay:
    """Runs on a thread of its own, so that a test may block."""

    def __init__(self, url):
        self._server, self._port = urlsplit(url), free_port()
        credentials, at, _ = self._server.netloc.rpartition("@")
        self.url = self._server._replace(netloc=f"{credentials}{at}{HOST}:{self._port}").geturl()
        self._links = set()
        self._handlers = set()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    def __enter__(self):
        self._thread.start()
        assert self._ready.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def silence(self, chosen=lambda link: True):
        """Pass nothing more over the open connections, not even their end, and return how many there are."""
        links = [link for link in list(self._links) if chosen(link) and not link.silent]
        for link in links:
            link.silent = True
        return len(links)

    async def _serve(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, HOST, self._port)
        self._ready.set()
        await self._stopping.wait()
        server.close()
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await asyncio.sleep(0)  # The transports close in the loop's next turn.

    async def _connect(self, reader, writer):
        link = _Link()
        self._handlers.add(asyncio.current_task())  # Else one whose ends have both closed is collected.
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.ExitStack() as stack:
            stack.callback(_hang_up, writer)
            far_reader, far_writer = await asyncio.open_connection(self._server.hostname, self._server.port)
            stack.callback(_hang_up, far_writer)
            self._links.add(link)
            await asyncio.gather(_pipe(link, reader, far_writer), _pipe(link, far_reader, writer))
        self._links.discard(link)


def _hang_up(writer):
    writer.transport.abort()


_BASIC_CONSUME = b"\x00\x3c\x00\x14\x00\x00"


async def _pipe(link, reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(65536):
            link.is_monitor |= b"maxAwaitTimeMS" in data
            link.is_consumer |= _BASIC_CONSUME in data
            if not link.silent:
                writer.write(data)
    if not link.silent:
        writer.close()
