import asyncio
import os
import signal
import threading
import time
from contextlib import asynccontextmanager
from shlex import quote

import pytest
import pytest_asyncio

from browser_worker.browser_engine import BrowserEngine
from browser_worker.checker import Checker
from browser_worker.settle import QUIET_SECONDS
from pagebell_core.clock import system_clock
from pagebell_core.compression import decompress
from pagebell_core.errors import Retry
from tests.support.site import Response
from tests.support.waiting import eventually
from tests.worker.checks import error_at, make_check, text_at

# One browser serves most of these tests, as it serves a worker's checks.
pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="module")]

LATE_MS = round(2500 * QUIET_SECONDS)
"""Well after a page that merely stands still would count as finished."""
HALF = Response("<p>Half a page" * 500, headers={"Content-Length": "99999"})


@asynccontextmanager
async def open_engine(path, **options):
    engine = BrowserEngine(path, 4, system_clock, **options)
    try:
        yield engine
    finally:
        await engine.close()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine(browser_path):
    async with open_engine(browser_path) as engine:
        yield engine


def scripted(script):
    return f"<p id=p>Loading</p><script>{script}</script>"


def slowly(_):
    time.sleep(LATE_MS / 1000)
    return Response("<p>Done")


@pytest.mark.parametrize(
    ("script", "selector"),
    [
        ("p.textContent = 'Done'", None),
        (f"setInterval(() => p.innerHTML = '<b>Done</b>', {LATE_MS})", "b"),
        ("fetch('/slow').then(r => r.text()).then(t => p.innerHTML = t)", "#p"),
        (f"setTimeout(() => p.textContent = 'Done', {LATE_MS})", "#p"),
        ("let n = 0; setInterval(() => p.textContent = ++n < 20 ? n : 'Done', 50)", "#p"),
        ("p.innerHTML = '<div>Done</div>'", "#p"),
        ("setTimeout(() => location = '/slow', 100)", None),
    ],
    ids=["script", "selector", "fetch", "timer", "changing", "block in a paragraph", "redirect"],
)
async def test_it_waits_until_the_page_has_written_its_text(engine, site, script, selector):
    site.serve("/", scripted(script))
    site.handle("/slow", slowly)
    assert await text_at(engine, site.url(), selector) == "Done"


async def test_checks_share_no_cookies_or_storage(engine, site):
    script = (
        "p.textContent = `[${document.cookie}|${localStorage.a}]`; document.cookie = localStorage.a = 'a=1'"
    )
    site.serve("/", scripted(script))
    assert [await text_at(engine, site.url()) for _ in range(2)] == ["[|undefined]"] * 2


@pytest.mark.parametrize(
    ("response", "kind", "retry"),
    [
        (Response("<p>Busy", 503), "http_status", Retry.TRANSIENT),
        (Response("", 404), "http_status", Retry.INVALID),
        (Response("", 401, headers={"WWW-Authenticate": 'Basic realm="x"'}), "http_status", Retry.INVALID),
        (Response(scripted("location = '/missing'")), "http_status", Retry.INVALID),
        (HALF, "cut_off", Retry.TRANSIENT),
        (Response(scripted("location = '/half'")), "cut_off", Retry.TRANSIENT),
        (Response("", 302, headers={"Location": "/"}), "redirect_loop", Retry.INVALID),
    ],
    ids=["503", "empty 404", "401", "script to 404", "cut off", "script to cut off", "loop"],
)
async def test_failures_are_named_as_by_the_http_engine(engine, site, response, kind, retry):
    site.handle("/", lambda _: response)
    site.handle("/half", lambda _: HALF)
    error = await error_at(engine, site.url())
    assert (error.kind, error.retry) == (kind, retry)


async def test_a_page_that_never_rests_is_read_at_the_cap(browser_path, site):
    site.serve("/", scripted("setInterval(() => p.textContent = 'Tick ' + Math.random(), 20)"))
    async with open_engine(browser_path, settle=1.5) as engine:
        assert (await text_at(engine, site.url())).startswith("Tick")
        assert (await error_at(engine, site.url(), "#never")).kind == "no_match"


async def test_a_script_that_never_ends_times_out(browser_path, site):
    site.serve("/", scripted("while (true);"))
    async with open_engine(browser_path, seconds=1) as engine:
        assert (await error_at(engine, site.url())).kind == "timeout"


@pytest.fixture
def launcher(browser_path, tmp_path):
    """A browser path, and the id of its latest process group: Playwright gives each browser its own."""
    script, note = tmp_path / "chromium", tmp_path / "pid"
    script.write_text(f'#!/bin/sh\necho $$ >{quote(str(note))}\nexec {quote(browser_path)} "$@"')
    script.chmod(0o755)
    return str(script), lambda: int(note.read_text())


async def test_a_killed_browser_is_replaced(launcher, site):
    path, group = launcher
    gate = threading.Event()
    site.handle("/slow", lambda _: Response(str(gate.wait(30))))
    site.serve("/", "<p>Back")
    async with open_engine(path) as engine:
        doomed = asyncio.create_task(error_at(engine, site.url("/slow")))
        await eventually(site.requests)
        os.killpg(group(), signal.SIGKILL)
        assert (await doomed).retry != Retry.INVALID
        assert await text_at(engine, site.url()) == "Back"
    gate.set()


async def test_a_frozen_browser_is_replaced(launcher, site, monkeypatch):
    path, group = launcher
    site.serve("/", "<p>Back")
    async with open_engine(path) as engine:
        await text_at(engine, site.url())
        os.killpg(first := group(), signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch:
                patch.setattr("browser_worker.chromium.ANSWER_SECONDS", 0.2)
                assert (await error_at(engine, site.url())).retry == Retry.SYSTEM
        finally:
            os.killpg(first, signal.SIGCONT)
        assert await text_at(engine, site.url()) == "Back"
        assert group() != first


async def test_both_engines_read_the_same_text(browser_path, site):
    markup = """<meta charset=gbk><title>Shop</title><h1>招聘 &amp; <i>more</i>&nbsp;x</h1>
    <noscript><p>Enable scripts</p></noscript><template>no</template><pre>\na\n b</pre>
    <p>Quirks<table><tr><td>1<td>2</table><ul><li>one<br>two</ul>"""
    site.serve("/", markup.encode("gbk"), content_type="text/html")
    site.serve("/json", '{"a": "<b>"}', content_type="application/json")
    site.serve("/file", "a,b", content_type="text/csv", headers={"Content-Disposition": "attachment"})
    checker = Checker(browser_path, 2, system_clock)
    try:
        checks = [
            make_check(site.url(), engine="http"),
            *(make_check(site.url(p)) for p in ("/", "/json", "/file")),
        ]
        results = [await checker.run(check, "w") for check in checks]
    finally:
        await checker.close()
    text = "招聘 & more x\na\nb\nQuirks\n1 2\none\ntwo"
    assert [(result.engine, decompress(result.outcome.text).decode()) for result in results] == [
        ("http", text),
        ("browser", text),
        ("http", '{"a": "<b>"}'),
        ("http", "a,b"),
    ]
