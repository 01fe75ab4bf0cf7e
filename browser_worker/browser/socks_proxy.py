"""Serve one tab's SOCKS5 proxy on loopback, which is the browser's only way to the network.

Playwright's routing misses redirect hops, workers and WebSockets; a proxy misses no connection. It speaks
SOCKS because a SOCKS refusal is an error, where an HTTP proxy's would be a page with a status.
"""

import asyncio
import contextlib
import re
import socket
import struct
from collections.abc import Coroutine
from ipaddress import ip_address
from typing import Self

import psutil
from yarl import URL

from browser_worker.network.access import NetworkAccess, Streams
from browser_worker.network.proxy import NO_CACHE, Proxy
from pagebell_core.errors import CheckError
from pagebell_core.peers import Peer
from pagebell_core.waiting import finish_or_cancel

MAX_TRAFFIC_BYTES = 128 * 1024 * 1024
"""This limits everything that the pages of one check receive."""
MAX_CONNECTIONS = 256

_CHUNK = 256 * 1024
_GRANTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_TLS_HANDSHAKE = b"\x16"
_RESET = struct.pack("ii", 1, 0)


def _own_processes() -> list[psutil.Process]:
    process = psutil.Process()
    return [*process.children(recursive=True), process]


class SocksProxy:
    def __init__(self, access: NetworkAccess, upstream: Proxy | None) -> None:
        self.url = ""
        self._serving: dict[asyncio.Task[None], asyncio.StreamWriter] = {}
        self._connected = True
        self.assign(access, upstream)

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_CHUNK)
        self.url = f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        await self.disconnect()

    async def disconnect(self) -> None:
        """End the check's connections, and refuse new ones."""
        self._connected = False
        await finish_or_cancel(self._serving, seconds=0)

    def assign(self, access: NetworkAccess, upstream: Proxy | None) -> None:
        """Take on the policy and the limits of the next check."""
        self.over_limit = False
        self._access = access
        self._upstream = upstream
        self._received = 0
        self._errors: dict[tuple[str | None, int | None], CheckError] = {}

    async def start_at(self, url: URL) -> None:
        """Judge the check's first address, which decides what else it may reach, and accept connections."""
        host = url.raw_host or ""
        await self._access.admit(host, self._upstream_for(url.scheme, host, url.port))
        self._connected = True

    def error_for(self, url: str) -> CheckError | None:
        """Return why the latest connection for `url` was not made. The browser learns only that it failed."""
        target = URL(url)
        return self._errors.get((target.raw_host, target.port))

    def _upstream_for(self, scheme: str, host: str, port: int | None) -> Proxy | None:
        return self._upstream or self._access.operators_proxy(scheme, host, port)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._serving) >= MAX_CONNECTIONS or self.over_limit or not self._connected:
            writer.transport.abort()
            return
        task = asyncio.create_task(self._serve((reader, writer)))
        self._serving[task] = writer
        task.add_done_callback(lambda _: self._serving.pop(task).close())

    async def _serve(self, browser: Streams) -> None:
        # Another user of the machine would reach the dashboard, and the task's proxy, as this one.
        if not await Peer(browser[1].transport, _own_processes).is_own_user():
            return
        with contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            host, port = await _read_target(browser)
            self._errors.pop((host, port), None)
            try:
                if self._upstream or self._access.policy.proxies.may_apply(host, port):
                    await self._through_proxy(browser, host, port)
                else:
                    await self._tunnel(browser, host, port)
            except CheckError as error:
                self._errors[host, port] = error

    async def _tunnel(self, browser: Streams, host: str, port: int) -> None:
        try:
            site = await self._access.connect(host, port)
        except CheckError:
            browser[1].write(_REFUSED)
            raise
        browser[1].write(_GRANTED)
        await self._relay(site, browser, _send_all(browser[0], site[1]))

    async def _through_proxy(self, browser: Streams, host: str, port: int) -> None:
        """Relay through a proxy. The first bytes decide which one, and how to ask: many tunnel only TLS."""
        browser[1].write(_GRANTED)
        first = await browser[0].readexactly(1)
        if first != _TLS_HANDSHAKE:
            first += await browser[0].readuntil(b"\r\n\r\n")
        proxy = self._upstream_for("https" if first == _TLS_HANDSHAKE else "http", host, port)
        route = await self._access.admit(host, proxy)
        is_stream = first == _TLS_HANDSHAKE or b"\r\nupgrade: websocket" in first.lower()
        if is_stream or proxy is None or not proxy.forwards(route):
            site = await self._access.open(route, host, port, proxy)
            site[1].write(first)
            await self._relay(site, browser, _send_all(browser[0], site[1]))
        else:
            site = await self._access.open(route, host, port, proxy, tunnel=False)
            origin = str(URL.build(scheme="http", host=host, port=port)).rstrip("/")
            await self._relay(site, browser, _send_requests(first, browser[0], site[1], origin, proxy))

    async def _relay(self, site: Streams, browser: Streams, sending: Coroutine[None, None, None]) -> None:
        directions = [asyncio.create_task(sending), asyncio.create_task(self._receive(site[0], browser[1]))]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            site[1].transport.abort()
            await finish_or_cancel(directions, seconds=0)

    async def _receive(self, site: asyncio.StreamReader, browser: asyncio.StreamWriter) -> None:
        try:
            while not self.over_limit and (chunk := await site.read(_CHUNK)):
                self._received += len(chunk)
                self.over_limit = self._received > MAX_TRAFFIC_BYTES
                browser.write(chunk)
                await browser.drain()
        except OSError:
            # A clean close would make a body that ends with its connection look complete.
            if not browser.is_closing():
                browser.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
                browser.transport.abort()


async def _read_target(browser: Streams) -> tuple[str, int]:
    reader, writer = browser
    version, methods = await reader.readexactly(2)
    if version != 5:
        raise ValueError("not SOCKS5")
    await reader.readexactly(methods)
    writer.write(b"\x05\x00")
    _, command, _, kind = await reader.readexactly(4)
    if command != 1:
        raise ValueError("not CONNECT")
    if kind == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii")
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
    return host.strip("[]"), int.from_bytes(await reader.readexactly(2))


async def _send_all(browser: asyncio.StreamReader, site: asyncio.StreamWriter) -> None:
    while chunk := await browser.read(_CHUNK):
        site.write(chunk)
        await site.drain()


async def _send_requests(
    head: bytes, browser: asyncio.StreamReader, site: asyncio.StreamWriter, origin: str, proxy: Proxy
) -> None:
    """Pass requests on with whole URLs. Chromium gives every HTTP/1.1 request body a length."""
    added = "".join(f"{name}: {value}\r\n" for name, value in (NO_CACHE | proxy.headers).items()).encode()
    while True:
        method, _, rest = head.partition(b" ")
        if not rest.startswith(b"/"):  # Anything else would become part of the host.
            return
        site.write(b"%s %s%s%s\r\n" % (method, origin.encode(), rest[:-2], added))
        length = re.search(rb"(?i)\r\ncontent-length: *(\d+)", head)
        left = int(length[1]) if length else 0
        while left:
            site.write(chunk := await browser.readexactly(min(left, _CHUNK)))
            left -= len(chunk)
            await site.drain()
        head = await browser.readuntil(b"\r\n\r\n")
