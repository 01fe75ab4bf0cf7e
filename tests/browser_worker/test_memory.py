"""What a worker holds while many large pages arrive, and afterwards."""

import asyncio
import gc
import gzip
import tracemalloc
from contextlib import contextmanager

import pytest

from browser_worker.network import memory
from pagebell_core.records.check import DEFERRED
from tests.browser_worker.fetching import open_runner
from tests.browser_worker.rendering import open_browser
from tests.browser_worker.servers import raw_server
from tests.support.waiting import eventually

MIB = 1024 * 1024
PAGE = b"<p>Hello</p><!--" + b"x" * 3 * MIB + b"-->"


@contextmanager
def traced():
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()


@pytest.fixture
def scarce(monkeypatch):
    monkeypatch.setattr(memory, "OWN_BYTES", 1000)
    monkeypatch.setattr(memory, "SHARED_BYTES", MIB)
    monkeypatch.setattr(memory, "OVERDRAFTS", 1)


def serving(body, headers=b"", stalled=None):
    """With `stalled`, a list, it keeps the last byte back and notes the connection there."""

    async def talk(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        length = len(body) + (stalled is not None)
        writer.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n" % (headers, length)
        )
        for start in range(0, len(body), 65536):
            writer.write(body[start : start + 65536])
            await writer.drain()
        if stalled is not None:
            stalled.append(writer)
            await reader.read()

    return raw_server(talk)


@pytest.mark.parametrize("packed", [False, True])
async def test_large_pages_take_turns(scarce, packed):
    server = serving(gzip.compress(PAGE), b"Content-Encoding: gzip\r\n") if packed else serving(PAGE)
    async with server as port, open_runner() as runner:
        with traced():
            checks = [runner.text(f"http://127.0.0.1:{port}/", selector="p") for _ in range(20)]
            assert await asyncio.gather(*checks) == ["Hello"] * 20
            assert tracemalloc.get_traced_memory()[1] < 14 * len(PAGE)


async def test_waiting_for_memory_is_no_failure_and_holds_up_no_small_page(scarce, site, monkeypatch):
    monkeypatch.setattr(memory, "MAX_WAIT_SECONDS", 1.5)
    site.serve("/small", "<p>Small</p>")
    site.serve("/large", PAGE)
    stalled = []
    async with serving(PAGE * 8, stalled=stalled) as port, open_runner() as runner:
        hog = asyncio.create_task(runner.result(f"http://127.0.0.1:{port}/"))
        await eventually(lambda: stalled)
        assert await runner.text(site.url("/small")) == "Small"
        assert (await runner.failure(site.url("/large"), timeout=1000)).kind == DEFERRED
        hog.cancel()
        await asyncio.wait([hog])
        assert await runner.text(site.url("/large")) == "Hello"


@pytest.mark.browser
async def test_half_a_rendered_page_is_noticed_while_memory_is_short(scarce, site, browser_path, monkeypatch):
    monkeypatch.setattr(memory, "SHARED_BYTES", 0)
    monkeypatch.setattr(memory, "MAX_WAIT_SECONDS", 0.1)
    packed = gzip.compress(f"<html>{' '.join(map(str, range(9000)))}</html>".encode())
    site.serve("/", packed[:9000], headers={"Content-Encoding": "gzip"})
    stalled = []
    async with serving(PAGE * 8, stalled=stalled) as port, open_runner(browser=browser_path) as runner:
        hog = asyncio.create_task(runner.result(f"http://127.0.0.1:{port}/"))
        await eventually(lambda: stalled)
        assert (await runner.failure(site.url(), engine="browser")).kind == "cut_off"
        hog.cancel()
        await asyncio.wait([hog])


async def test_the_deadline_runs_again_after_a_wait_that_is_broken_off(monkeypatch):
    monkeypatch.setattr(memory, "OVERDRAFTS", 0)
    async with asyncio.timeout(60) as deadline:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await memory.MemoryReservation(memory.PageMemory()).overdraw(deadline, repeatable=True)
        assert deadline.when() is not None


@pytest.mark.parametrize("engine", ["http", "auto"])
@pytest.mark.parametrize(("kind", "headers"), [("no_match", {}), ("cut_off", {"Content-Length": "999999"})])
async def test_a_failed_check_frees_its_page_without_the_collector(runner, site, engine, kind, headers):
    site.serve("/", page := b"<script></script><p>Hello</p><!--" + b"x" * 200_000 + b"-->", headers=headers)

    async def kind_of_failure():
        return (await runner.failure(site.url(), selector="h1", engine=engine)).kind

    await kind_of_failure()
    gc.disable()
    try:
        with traced():
            assert await asyncio.gather(*(kind_of_failure() for _ in range(20))) == [kind] * 20
            assert tracemalloc.get_traced_memory()[0] < 10 * len(page)
    finally:
        gc.enable()


@pytest.mark.browser
async def test_rendered_pages_do_not_pile_up(site, browser_path, monkeypatch):
    monkeypatch.setattr("browser_worker.browser.engine.GC_INTERVAL_SECONDS", 0)
    site.serve("/", page := b"<p>Hello</p><!--" + b"x" * 500_000 + b"-->")
    async with open_browser(browser_path) as browser:
        await browser.text(site.url())
        gc.disable()
        try:
            with traced():
                assert [await browser.text(site.url()) for _ in range(6)] == ["Hello"] * 6
                assert tracemalloc.get_traced_memory()[0] < 4 * len(page)
        finally:
            gc.enable()


async def test_an_idle_connection_is_soon_closed(runner):
    closed = asyncio.Event()

    async def talk(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nHello")
        await reader.read()
        closed.set()

    async with raw_server(talk) as port:
        assert await runner.text(f"http://127.0.0.1:{port}/") == "Hello"
        await asyncio.wait_for(closed.wait(), 10)
