import asyncio
import os
import signal
import time

import pytest

from pagebell_content.cost import is_heavy
from pagebell_content.extract import extract
from pagebell_content.limits import attempt_within
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.runtime import extraction_pool
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition

DEEP = Page(body=b"<div>" * 3900, content_type="text/html")
MANY_WALKS = ", ".join(f"x{n} *" for n in range(100))
SMALL = Page(body=b"<p>Hello</p>", content_type="text/html")
LARGE = Page(body=b"<p>Hello</p>" * 30_000, content_type="text/html")


def watching(selector=None):
    return Definition(url="http://localhost/", selector=selector)


@pytest.fixture
async def reader():
    reader = ExtractionPool(processes=1)
    yield reader
    await reader.close()


@pytest.mark.parametrize(
    ("page", "selector", "heavy"),
    [
        (SMALL, "div > p.price", False),
        (SMALL, 'main a[title="a b c"], ul > li + li b', False),
        (SMALL, "main div p", True),
        (SMALL, "main :is(a, b) :not(i, u)", True),
        (SMALL, "h1 ~ p", True),
        (SMALL, "p:nth-child(2n of:nth-child(n))", True),
        (SMALL, "//p", True),
        (SMALL, "count(//p)", True),
        (SMALL, "$..price", True),
        (SMALL, "div:has(p)", True),
        (SMALL, MANY_WALKS, False),
        (DEEP, "main p", False),
        (DEEP, MANY_WALKS, True),
        (DEEP, "x > * > * > * > * > * *", True),
        (
            Page(body=b"<p class='" + b"a " * 500_000 + b"'>", content_type="text/html"),
            ",".join([".b"] * 600),
            True,
        ),
        (LARGE, None, True),
        (Page(body=(b"<p>" + b"Hello " * 50 + b"</p>") * 3000, content_type="text/html"), None, False),
        (Page(body=b"[" + b"1," * 200_000 + b"1]", content_type="text/html"), None, True),
        (Page(body=b"%PDF-1.7"), None, True),
        (Page(body=b"<b>" * 5000), None, True),
    ],
)
def test_only_ordinary_pages_are_read_in_place(page, selector, heavy):
    assert is_heavy(page, watching(selector)) == heavy


async def test_another_process_gives_the_same_text_and_the_same_failure(reader, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_SHOP", "tiger")
    assert await reader.extract(LARGE, watching("p")) == extract(LARGE, watching("p"))
    with pytest.raises(CheckError) as caught:
        await reader.extract(LARGE, watching("table"))
    assert caught.value.kind == "no_match"
    assert await reader.call(os.getenv, "PAGEBELL_SECRET_SHOP") is None
    assert await reader.call(os.getpid) == await reader.call(os.getpid) != os.getpid()


@pytest.mark.parametrize("hider", ["", "<svg><style>", "<title><!--</title>", "<title><a b='</title>"])
@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_markup_that_may_stall_the_parser_is_never_parsed_in_place(hider, charset):
    markup = f"<p>Hello{hider}<p {' '.join(f'a{number}' for number in range(2000))}>"
    page = Page(body=markup.encode(charset), content_type="text/html")
    assert attempt_within(60, extract, page, watching()) is None


async def test_a_crash_fails_one_page(reader):
    with pytest.raises(CheckError, match="crashed"):
        await reader.call(signal.raise_signal, signal.SIGKILL)
    assert await reader.call(abs, -1) == 1


async def test_a_read_that_hangs_is_ended():
    with pytest.raises(CheckError, match=r"more than 0\.2 seconds") as caught:
        await ExtractionPool(seconds=0.2).call(time.sleep, 60)
    assert caught.value.kind == "too_complex"


async def test_a_cancelled_read_holds_up_no_small_page_and_leaves_no_process(reader):
    process = await reader.call(os.getpid)
    hanging = asyncio.create_task(reader.call(time.sleep, 60))
    await asyncio.sleep(0)
    assert (await reader.extract(SMALL, watching())).text == "Hello"
    hanging.cancel()
    await asyncio.wait([hanging])
    with pytest.raises(ProcessLookupError):
        os.getpgid(process)


async def test_a_read_that_runs_out_of_time_in_place_gives_its_text_from_a_process(reader, monkeypatch):
    attempts = []

    def attempt(*arguments):
        attempts.append(attempt_within(*arguments))
        return attempts[-1]

    monkeypatch.setattr(extraction_pool, "IN_PLACE_SECONDS", 0)
    monkeypatch.setattr(extraction_pool, "attempt_within", attempt)
    definition = Definition(url="http://localhost/", ignore=("l+",))
    assert [(await reader.extract(SMALL, definition)).text for _ in range(2)] == ["Heo", "Heo"]
    assert attempts == [None]


async def test_slow_work_that_a_reserved_process_gave_up_is_done_in_its_turn(reader, monkeypatch):
    monkeypatch.setattr(extraction_pool, "QUICK_SECONDS", 0.01)
    hanging = asyncio.create_task(reader.call(time.sleep, 60))
    slow = asyncio.create_task(reader.call(sum, range(10**7)))
    await asyncio.sleep(0)
    assert await reader.call(abs, -1) == 1
    assert not slow.done()
    hanging.cancel()
    assert await slow == sum(range(10**7))
    await asyncio.wait([hanging])
