"""The site that every contender checks: a process of its own, whose CPU nobody is charged for."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvloop
from msgspec import Struct
from msgspec.structs import asdict

from benchmarks.compare.pages import HOSTS, SLOW_SECONDS, body
from benchmarks.compare.real_pages import RealPage, read_pages


class Traffic(Struct):
    """What the site has served since the round began."""

    pages: int = 0
    alerts: int = 0
    last: float = 0


class Site(Struct, frozen=True):
    port: int

    def url(self, kind: str, number: int, hosts: int = HOSTS) -> str:
        return f"http://127.0.0.{number % hosts + 1}:{self.port}/{kind}/{number}"

    @property
    def hook(self) -> str:
        return f"http://127.0.0.1:{self.port}/hook/0"

    def begin_round(self, round_: int) -> None:
        self._ask(f"round/{round_}")

    def traffic(self) -> Traffic:
        return Traffic(**json.loads(self._ask("traffic/0")))

    def arrivals(self) -> dict[int, list[int]]:
        """When each small page was asked for in this round, in milliseconds."""
        return {int(number): times for number, times in json.loads(self._ask("arrivals/0")).items()}

    def _ask(self, path: str) -> bytes:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/{path}", timeout=30) as answer:
            return bytes(answer.read())


@contextmanager
def running_site(real_pages: Path | None = None) -> Iterator[Site]:
    command = [sys.executable, "-m", __name__, *([str(real_pages)] if real_pages else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Site(int(process.stdout.readline() or sys.exit("the site did not start")))
        finally:
            process.kill()


class _Server:
    def __init__(self, real_pages: list[RealPage]) -> None:
        self._real_pages = real_pages
        self._round = self._requests = 0
        self._traffic = Traffic()
        self._arrivals: dict[int, list[int]] = {}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = head.partition(b"content-length:")[2].partition(b"\r")[0]
                await reader.readexactly(int(length or 0))
                kind, _, number = head.split()[1].decode()[1:].partition("/")
                content = await self._answer(kind, int(number)) if number.isdecimal() else b""
                media_type = b"application/json" if kind == "data" else b"text/html"
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: %s; charset=utf-8\r\n"
                    b"Content-Length: %d\r\n\r\n%s" % (media_type, len(content), content)
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _answer(self, kind: str, number: int) -> bytes:
        if kind == "traffic":
            return json.dumps(asdict(self._traffic)).encode()
        if kind == "arrivals":
            return json.dumps(self._arrivals).encode()
        if kind == "small":
            self._arrivals.setdefault(number, []).append(time.time_ns() // 1_000_000)
        if kind == "round":
            self._round, self._traffic, self._arrivals = number, Traffic(), {}
            return b""
        if kind == "hook":
            self._traffic.alerts += 1
            return b""
        if kind in SLOW_SECONDS:
            await asyncio.sleep(SLOW_SECONDS[kind])
        self._requests += 1
        self._traffic.pages += 1
        self._traffic.last = time.time()
        return body(kind, number, self._round, self._requests, self._real_pages)


async def _main() -> None:
    server, port = _Server(read_pages(Path(sys.argv[1])) if sys.argv[1:] else []), 0
    for host in range(1, HOSTS + 1):
        listener = await asyncio.start_server(server.serve, f"127.0.0.{host}", port, backlog=4096)
        port = listener.sockets[0].getsockname()[1]
    print(port, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(_main())
