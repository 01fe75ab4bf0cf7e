"""A check is published again on evidence, never on age."""

from msgspec.structs import replace

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import RESULTS, check_topic
from pagebell_core.clock import HOUR, MINUTE
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.runtime.fleet import Fleet
from scheduler.reaper import Reaper

QUEUE = check_topic(False).queue("medium")


async def republished(bench, queued=(), **worker):
    """The checks that go out again after a lease in which a worker reports this, and the bus holds that."""
    reaper = Reaper(bench.store.states, bench.bus, bench.settings.lease)
    beat = Heartbeat.of_this_process("worker", HOUR)
    bench.bus.messages = list(queued)
    for _ in range(2):
        bench.clock.advance(bench.settings.lease)
        await bench.store.heartbeats.put([replace(beat, at=bench.clock(), **worker)])
        await reaper.reap(Fleet(await bench.store.heartbeats.all(), bench.clock()))
    bench.left_on_the_bus, bench.bus.messages = bench.bus.messages, []
    return [check.ticket for check in await bench.poll()]


async def published(bench, **fields):
    await bench.add(**fields)
    [check] = await bench.poll()
    return check


async def test_a_long_queue_is_no_evidence(bench):
    await published(bench)
    bench.clock.advance(HOUR)
    assert await republished(bench, queued=bench.last_messages) == []


async def test_an_empty_queue_is(bench):
    check = await published(bench)
    assert await republished(bench) == [check.ticket]


async def test_so_is_a_busy_queue_whose_workers_have_reached_later_checks(bench):
    check = await published(bench)
    later = {QUEUE: check.ready_at + MINUTE}
    assert await republished(bench, queued=bench.last_messages, reached=later) == [check.ticket]


async def test_a_check_in_a_workers_hands_is_left_alone(bench):
    check = await published(bench)
    assert await republished(bench, holding=(check.ticket.check_id,)) == []


async def test_so_is_one_whose_result_may_be_waiting(bench):
    await published(bench)
    assert await republished(bench, queued=[BusMessage(RESULTS, b"")]) == []


async def test_a_bus_that_lost_its_data_gets_even_future_checks_again(bench):
    await bench.add(cronSyntax="* * * * *")
    await bench.check("a")
    [check] = await bench.poll()
    bench.restart()
    await Reaper(bench.store.states, bench.bus, bench.settings.lease).reap(Fleet([], bench.clock()))
    assert await bench.poll() == [check]


async def test_checks_that_wait_for_a_browser_move_once_it_is_clear_that_nobody_has_one(bench):
    check = await published(bench, engine="auto")
    assert await republished(bench, queued=bench.last_messages, browser=False) == [check.ticket]
    assert (bench.last_messages[0].topic, bench.left_on_the_bus) == (check_topic(False), [])


async def test_a_post_that_goes_over_http_never_waits_for_a_browser(bench):
    await published(bench, engine="auto", body="a=1")
    assert bench.last_messages[0].topic == check_topic(False)
