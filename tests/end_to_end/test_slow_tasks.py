"""While bad tasks are stuck in a worker or a saver, every change of the healthy tasks is alerted."""

import asyncio
import threading
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from browser_worker import engines, pacing, service
from browser_worker.checker import CheckRunner
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import check_topic
from pagebell_core.ids import key_of
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.runtime.fleet import Fleet, send_heartbeats
from pagebell_core.waiting import finish_or_cancel
from result_saver import judging, saver
from result_saver.service import save_results
from scheduler.reaper import Reaper
from tests.support.bench import working
from tests.support.site import Response, Site
from tests.support.waiting import eventually

SLOTS = 12
ROUNDS = 4


class Service:
    """Runs checks when the test asks, through a real worker and a real saver."""

    def __init__(self, bench, bus, site):
        self.bench, self.bus, self.site = bench, bus, site
        self._numbers = count(1)
        site.handle("/tiny", lambda _: Response(f"<main><p>Value {next(self._numbers)}</p></main>"))

    async def add(self, url, **fields):
        number = next(self._numbers)
        await self.bench.add(_id=number, pageURL=url, **fields)
        return key_of(number)

    async def start(self, keys):
        self.bench.clock.advance(1000)
        for key in keys:
            await self.bench.request(key)
        checks = {check.ticket.task_key: check for check in await self.bench.poll()}
        await self.bus.publish([BusMessage(check_topic(False), checks[key].pack()) for key in keys])

    async def finished(self, keys):
        return [key for key in keys if set(await self.bench.verdicts(key)) - {"superseded"}]

    async def require_all_alerts(self, **fields):
        healthy = [await self.add(self.site.url(f"/tiny?{n}"), **fields) for n in range(2)]

        async def have(alerts):
            found = [await self.bench.events(key) for key in healthy]
            return await self.finished(healthy) == healthy and found == [["page.changed"] * alerts] * 2

        for alerts in range(ROUNDS + 1):
            await self.start(healthy)
            await eventually(partial(have, alerts), seconds=120)


@pytest.fixture
async def running(bench, site, monkeypatch):
    monkeypatch.setattr(service, "finish_or_cancel", partial(finish_or_cancel, seconds=0))
    monkeypatch.setattr(engines, "ExtractionPool", partial(ExtractionPool, seconds=600))
    # The time of the slots moves only when a test says so, so a busy machine makes no check slow.
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: 0))
    bus = MemoryBus()
    async with AsyncExitStack() as stack:
        checker = CheckRunner(None, 0, bench.clock)
        stack.push_async_callback(checker.close)
        await stack.enter_async_context(working(service.Worker(checker, bus, 300, SLOTS).run))

        async def save(role_loop):
            heartbeat = Heartbeat.of_this_process("saver", 300)
            beating = send_heartbeats(bench.store.heartbeats, heartbeat, bench.clock, role_loop)
            await asyncio.gather(beating, save_results(bench.saver, bus, role_loop))

        await stack.enter_async_context(working(save))
        yield Service(bench, bus, site)


async def test_a_slow_pattern(running, site):
    site.serve("/long", f"<p>{'word ' * 46_000}</p>")
    bad = [await running.add(site.url("/long"), ignore="[a-z]+(.*ago)?")]
    await running.start(bad)
    await eventually(lambda: site.requests("/long"))
    await running.require_all_alerts()
    assert not await running.finished(bad)


async def test_eight_tasks_on_a_huge_table(running, site):
    site.serve("/table", f"<table>{'<tr><td>a</td><td>1</td></tr>' * 80_000}</table>")
    # Each row counts the cells of the rows before it, which takes far longer than the test.
    endless = "//tr[count(preceding-sibling::tr/td) < 0]"
    bad = [await running.add(site.url(f"/table?{n}"), cssSelector=endless) for n in range(8)]
    await running.start(bad)
    await eventually(lambda: len(site.requests("/table")) == 8)
    await running.require_all_alerts(cssSelector="//main//p")
    assert not await running.finished(bad)


async def test_five_sites_that_hang(running):
    gate = threading.Event()
    with ExitStack() as stack:
        sites = [stack.enter_context(Site(f"127.0.0.{n}")) for n in range(2, 7)]
        stack.callback(gate.set)
        for each in sites:
            each.handle("*", lambda _: Response(str(gate.wait(300))))
        bad = [await running.add(each.url(f"/{n}"), timeout="5m") for n in range(4) for each in sites]
        await running.start(bad)
        await eventually(lambda: sum(len(each.requests()) for each in sites) >= SLOTS)
        pacing.time.monotonic = lambda: 10
        await running.require_all_alerts()
        assert not await running.finished(bad)


async def require_left_alone_by_the_reaper(running, key):
    bench, before = running.bench, await running.bench.state(key)
    bench.clock.advance(10_000)

    async def fleet():
        found = Fleet(await bench.store.heartbeats.all(), bench.clock())
        return found if any(before.pending.id in each.holding for each in found.alive("saver")) else None

    await Reaper(bench.store.states, bench.bus, 0).reap(await eventually(fleet))
    assert await bench.state(key) == before


@pytest.mark.parametrize(("breaks_once", "most_at_once"), [(False, 32), (True, 32), (False, 0)])
async def test_a_result_that_is_slow_to_judge_is_saved_after_the_others(
    running, site, monkeypatch, breaks_once, most_at_once
):
    entered, gate, faults = asyncio.Event(), asyncio.Event(), [OSError()] * breaks_once
    decide = judging.decide_apart

    async def decide_slowly(pool, definition, *arguments):
        if definition.rules:
            entered.set()
            await gate.wait()
            if faults:
                raise faults.pop()
        return await decide(pool, definition, *arguments)

    monkeypatch.setattr(judging, "decide_apart", decide_slowly)
    monkeypatch.setattr(saver, "MAX_LATE", most_at_once)
    bad = [await running.add(site.url("/tiny"), when={"appears": "Value"})]
    try:
        await running.start(bad)
        await eventually(entered.is_set)
        await running.require_all_alerts()
        assert not await running.finished(bad)
        await require_left_alone_by_the_reaper(running, bad[0])
    finally:
        gate.set()
    await eventually(partial(running.finished, bad))
    assert (await running.bench.verdicts(bad[0]))[-1] == "baseline"
