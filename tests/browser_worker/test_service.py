import asyncio
import threading
from contextlib import asynccontextmanager
from functools import partial

import pytest
from msgspec.structs import replace

from browser_worker import pacing, service
from browser_worker.checker import CheckRunner
from browser_worker.service import Worker
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, check_topic
from pagebell_core.clock import system_clock
from pagebell_core.records.check import DEFERRED, Result
from pagebell_core.records.dead_letter import Rejection
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.waiting import finish_or_cancel
from tests.browser_worker.checks import make_check
from tests.support.site import Response
from tests.support.waiting import eventually

ANY = check_topic(False)


@pytest.fixture
def bus():
    return MemoryBus()


@pytest.fixture
def gate(site):
    """The site answers once this is set."""
    gate = threading.Event()
    site.handle("/", lambda _: Response(str(gate.wait(60))))
    yield gate
    gate.set()


@asynccontextmanager
async def working(bus, slots=4, name=None, browser_path=None, max_items=None):
    role_loop, checker = RoleLoop(max_items=max_items), CheckRunner(browser_path, 1, system_clock)
    running = asyncio.create_task(Worker(checker, bus, 300, slots, name).run(role_loop))
    try:
        yield role_loop
    finally:
        role_loop.stop()
        await running
        await checker.close()


def message(site, name, topic=ANY, priority="medium", rate=0):
    check = replace(make_check(site.url(), name, engine="http"), site_rate=rate)
    return BusMessage(topic, check.pack(), priority)


async def received(bus, topic, record, count):
    async with bus.subscribe({topic: 100}) as inbox:
        await eventually(lambda: len(inbox.waiting()) >= count)
        return [record.unpack(delivery.body) for delivery in inbox.waiting()]


def heartbeats(inbox):
    return [Heartbeat.unpack(delivery.body) for delivery in inbox.waiting()]


async def test_no_more_checks_run_than_there_are_slots(bus, site, gate, monkeypatch):
    monkeypatch.setattr(pacing, "SLOW_FETCH_SECONDS", 60)
    await bus.publish(
        [message(site, f"{rank}{n}", priority=rank) for rank in ("high", "low") for n in range(3)]
    )
    async with bus.subscribe({HEARTBEATS: 1000}) as inbox:
        async with working(bus, slots=2):
            await eventually(lambda: len(site.requests()) >= 2)
            await eventually(lambda: sum(beat.busy > 0 for beat in heartbeats(inbox)) >= 2)
            beat = heartbeats(inbox)[-1]
            assert (len(site.requests()), beat.busy, len(beat.holding)) == (2, 2, 4)
            gate.set()
            assert len(await received(bus, RESULTS, Result, 6)) == 6
        assert heartbeats(inbox)[-1].leaving
    assert len(site.requests()) == 6


@pytest.mark.parametrize(
    ("name", "browser_path", "taken"),
    [
        (None, None, {"any"}),
        ("eu", None, {"any", "eu"}),
        ("eu", "never-started", {"any", "eu", "browser", "browser eu"}),
    ],
)
async def test_it_takes_only_checks_for_its_name_and_engines(bus, site, name, browser_path, taken):
    topics = {
        "any": ANY,
        "eu": check_topic(False, "eu"),
        "us": check_topic(False, "us"),
        "browser": check_topic(True),
        "browser eu": check_topic(True, "eu"),
    }
    await bus.publish([message(site, label, topic) for label, topic in topics.items()])
    async with working(bus, name=name, browser_path=browser_path):
        results = await received(bus, RESULTS, Result, len(taken))
        assert {label for label, topic in topics.items() if not await bus.depth(topic)} == taken
    assert {result.ticket.check_id for result in results} == taken


@pytest.mark.parametrize("garbage", [b"", b"not a check", b"\x81\xa1a\x01"])
async def test_garbage_is_rejected_and_holds_up_nothing(bus, site, garbage):
    await bus.publish([BusMessage(ANY, garbage), message(site, "good")])
    async with working(bus, slots=1):
        [result] = await received(bus, RESULTS, Result, 1)
    [rejection] = await received(bus, DEAD, Rejection, 1)
    assert (result.ticket.check_id, rejection.body) == ("good", garbage)
    assert await bus.depth(ANY) == 0


async def test_a_stop_finishes_the_check_in_hand_and_starts_no_other(bus, site, gate):
    async with bus.subscribe({HEARTBEATS: 1000}) as inbox, working(bus, slots=2) as role_loop:
        await bus.publish([message(site, "in hand")])
        await eventually(site.requests)
        role_loop.stop()
        await bus.publish([message(site, "later")])
        # A silent worker would be taken for dead, and its check published again.
        beats = len(inbox.waiting())
        await eventually(lambda: len(inbox.waiting()) >= beats + 5, seconds=5)
        gate.set()
    assert (await bus.depth(RESULTS), await bus.depth(ANY), len(site.requests())) == (1, 1, 1)


async def test_a_stop_hands_back_a_check_that_does_not_finish(bus, site, gate, monkeypatch):
    monkeypatch.setattr(service, "finish_or_cancel", partial(finish_or_cancel, seconds=0.05))
    await bus.publish([message(site, "stuck")])
    async with working(bus):
        await eventually(site.requests)
    assert (await bus.depth(RESULTS), await bus.depth(ANY)) == (0, 1)


def kinds(results):
    return {result.ticket.check_id: getattr(result.outcome, "kind", "read") for result in results}


async def test_a_slow_site_gives_way_to_another(bus, site, gate, public_site, monkeypatch):
    monkeypatch.setattr(pacing, "SLOW_FETCH_SECONDS", 0.05)
    public_site.serve("/", "quick")
    await bus.publish([*(message(site, f"slow {n}") for n in range(6)), message(public_site, "quick")])
    async with working(bus, slots=4):
        results = await received(bus, RESULTS, Result, 4)
        gate.set()
    assert kinds(results) == {"slow 3": DEFERRED, "slow 4": DEFERRED, "slow 5": DEFERRED, "quick": "read"}


async def test_a_backlog_over_the_rate_is_handed_back_unless_someone_waits_for_it(bus, site, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_WAIT_SECONDS", 0)
    site.serve("/", "fine")
    urgent = [message(site, f"now {n}", priority="now", rate=4) for n in range(2)]
    await bus.publish([*urgent, message(site, "later", rate=4)])
    async with working(bus) as role_loop:
        results = await received(bus, RESULTS, Result, 3)
    assert kinds(results) == {"now 0": "read", "now 1": "read", "later": DEFERRED}
    assert (len(site.requests()), role_loop.counts) == (2, {"done": 2})


async def test_retry_after_holds_back_the_sites_other_checks(bus, site):
    site.serve("/", "", status=429, headers={"Retry-After": "600"})
    await bus.publish([message(site, "first"), message(site, "second")])
    async with working(bus, slots=1):
        first, second = await received(bus, RESULTS, Result, 2)
    assert (first.outcome.kind, second.outcome.kind, len(site.requests())) == ("http_status", DEFERRED, 1)
    assert 500_000 < second.outcome.retry_after <= 600_000


async def test_it_takes_no_more_than_its_shift_has_room_for(bus, site):
    await bus.publish([message(site, str(n)) for n in range(5)])
    async with working(bus, max_items=2) as role_loop:
        await role_loop.wait()
    assert (role_loop.counts, len(site.requests()), await bus.depth(ANY)) == ({"failed": 2}, 2, 3)
