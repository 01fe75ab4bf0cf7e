"""A browser that dies, freezes or grows is replaced."""

import asyncio
import contextlib
import threading
from shlex import quote

import psutil
import pytest

from browser_worker.browser.chromium import MAX_MEMORY, Chromium
from pagebell_core.errors import Retry
from tests.browser_worker.rendering import open_browser, scripted
from tests.support.site import Response
from tests.support.waiting import eventually

pytestmark = pytest.mark.browser


@pytest.fixture
def launcher(browser_path, tmp_path):
    """A browser path, and the processes of the browser that it started last."""
    script, note = tmp_path / "chromium", tmp_path / "pid"
    script.write_text(f'#!/bin/sh\necho $$ >{quote(str(note))}\nexec {quote(browser_path)} "$@"')
    script.chmod(0o755)

    def processes():
        first = psutil.Process(int(note.read_text()))
        return [first, *first.children(recursive=True)]

    return str(script), processes


@pytest.fixture
def gate(site):
    """Holds the answer to /held."""
    gate = threading.Event()
    site.handle("/held", lambda _: Response(f"<p>{gate.wait(60)}"))
    site.serve("/", "<p>Back")
    yield gate
    gate.set()


def have_ended(processes):
    try:
        return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("victim", ["browser", "driver"])
async def test_a_killed_browser_or_driver_is_replaced(launcher, site, gate, victim):
    path, processes = launcher
    async with open_browser(path) as browser:
        doomed = asyncio.create_task(browser.error(site.url("/held")))
        await eventually(site.requests)
        first = processes()
        for process in first[:2] if victim == "browser" else [first[0].parent()]:
            process.kill()
        assert (await doomed).retry != Retry.INVALID
        assert await browser.text(site.url()) == "Back"
        first += processes()
    await eventually(lambda: have_ended(first))


async def test_a_tab_that_dies_while_it_is_read_fails_its_check_alone(launcher, site, gate):
    path, processes = launcher
    # The serialiser is the first to ask for this, and waits there for the gate.
    hold = "x = new XMLHttpRequest(); x.open('GET', '/held', false); x.send()"
    site.serve("/doomed", scripted(f"document.implementation.createHTMLDocument = () => {{ {hold} }}"))
    async with open_browser(path) as browser:
        doomed = asyncio.create_task(browser.error(site.url("/doomed")))
        await eventually(lambda: site.requests("/held"))
        first = processes()
        for process in first:
            if "--type=renderer" in " ".join(process.cmdline()):
                process.kill()
        assert str(await doomed) == "the page crashed the browser's tab"
        assert (await browser.text(site.url()), processes()[0]) == ("Back", first[0])


async def test_a_frozen_browser_is_replaced_and_ended(launcher, site, gate, monkeypatch):
    path, processes = launcher
    async with open_browser(path) as browser:
        await browser.text(site.url())
        for process in (first := processes()[:2]):
            process.suspend()
        with monkeypatch.context() as patch:
            patch.setattr("browser_worker.browser.chromium.ANSWER_SECONDS", 0.2)
            assert (await browser.error(site.url())).retry == Retry.SYSTEM
        assert await browser.text(site.url()) == "Back"
        await eventually(lambda: have_ended(first))


async def test_a_bloated_browser_is_replaced_after_the_checks_in_hand(launcher, site, gate):
    path, processes = launcher
    async with open_browser(path, max_memory=1) as browser:
        in_hand = asyncio.create_task(browser.text(site.url("/held")))
        await eventually(site.requests)
        first = processes()

        async def replaced():
            return await browser.text(site.url()) == "Back" and processes()[0] != first[0]

        await eventually(replaced)
        gate.set()
        assert await in_hand == "True"
        await eventually(lambda: have_ended(first))


NO_PROXY = "socks5://127.0.0.1:1"
"""For contexts that load nothing."""


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


@pytest.mark.parametrize("moment", ["opening", "closing"])
async def test_a_cancelled_check_leaves_no_context(browser_path, moment):
    chromium, reached = Chromium(browser_path, False, MAX_MEMORY), asyncio.Event()

    async def check():
        if moment == "opening":
            reached.set()
        async with chromium.context(NO_PROXY, True, None) as context:
            await context.new_page()
            reached.set()

    async def only_one_is_left():
        return len((await session.send("Target.getBrowserContexts"))["browserContextIds"]) == 1

    try:
        async with chromium.context(NO_PROXY, True, None) as other:
            session = await other.browser.new_browser_cdp_session()
            for _ in range(3):
                reached.clear()
                task = asyncio.create_task(check())
                await reached.wait()
                await cancel(task)
            # The browser answers in order, so whatever those asked for has been made by now.
            async with chromium.context(NO_PROXY, True, None):
                pass
            await eventually(only_one_is_left, seconds=15)
    finally:
        await chromium.close()


async def test_a_check_that_is_cancelled_while_the_driver_starts_leaves_no_process(browser_path, site):
    before = set(psutil.Process().children())
    async with open_browser(browser_path) as browser:
        task = asyncio.create_task(browser.text(site.url()))
        started = await eventually(lambda: set(psutil.Process().children()) - before)
        await cancel(task)
    await eventually(lambda: have_ended(started), seconds=15)


async def test_a_browser_that_hangs_as_it_starts_is_ended_and_costs_no_try(site, tmp_path, monkeypatch):
    monkeypatch.setattr("browser_worker.browser.chromium.START_SECONDS", 2)
    script, note = tmp_path / "chromium", tmp_path / "pid"
    script.write_text(f"#!/bin/sh\necho $$ >{quote(str(note))}\nexec sleep 300")
    script.chmod(0o755)
    async with open_browser(str(script)) as browser:
        error = await asyncio.wait_for(browser.error(site.url()), 60)
    assert (error.retry, "does not start" in str(error)) == (Retry.SYSTEM, True)
    with contextlib.suppress(psutil.NoSuchProcess):
        hung = psutil.Process(int(note.read_text()))
        await eventually(lambda: have_ended([hung]))
