"""Messages that travel together still stand and fall alone."""

import asyncio

import aio_pika
import pytest

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.rabbit import RabbitBus, prefetch
from pagebell_core.bus.rabbit.bundle import MAX_BYTES, bundled
from pagebell_core.bus.topics import DEAD, MAX_BUNDLE, RESULTS, check_topic
from pagebell_core.clock import system_clock
from pagebell_core.errors import UnavailableError
from pagebell_core.records.dead_letter import Rejection
from tests.pagebell_core.bus.receiving import depth_reaches, drain, receive
from tests.pagebell_core.bus.relay import Relay
from tests.support.waiting import eventually

CHECKS = check_topic(False)
services = pytest.mark.services


def bodies(count):
    return [b"%03d" % number for number in range(count)]


def together(some, topic=RESULTS, bundle=MAX_BUNDLE, **fields):
    return [BusMessage(topic, body, bundle=bundle, **fields) for body in some]


@pytest.fixture
async def rabbit(broker_url, prefix):
    bus = RabbitBus(broker_url, prefix, "ttl")
    yield bus
    await bus.close()


@pytest.fixture
async def relayed(broker_url, prefix):
    await (relay := Relay(broker_url)).open()
    bus = RabbitBus(relay.url, prefix)
    yield relay, bus
    await bus.close()
    await relay.cut()


def test_a_bundle_has_one_queue_and_one_step_and_keeps_to_its_bounds():
    messages = [
        *together([b"a", b"b", b"c"], bundle=2),
        *together([b"alone"], bundle=1),
        *together([b"d"], ready_at=-5),
        *together([b"high"], priority="high"),
        *together([b"check"], CHECKS),
        *(BusMessage(RESULTS, b"%d" % time, ready_at=time, bundle=9) for time in (1, 251, 250)),
        *together([b"x" * MAX_BYTES, b"y"], ready_at=900),
    ]
    found = [(b" ".join(each.bodies)[:9], each.ready_at) for each in bundled(messages, 0, 250)]
    assert found == [
        *((text, 0) for text in (b"a b", b"c d", b"alone", b"high", b"check")),
        *[(b"1 250", 250), (b"251", 251), (b"x" * 9, 900), (b"y", 900)],
    ]


async def test_they_come_in_order_and_none_early(bus):
    await bus.publish(together([b"", *bodies(100)]))
    async with bus.subscribe({RESULTS: 10}) as inbox:
        assert await drain(inbox, 101) == [b"", *bodies(100)]
        times = range(system_clock(), system_clock() + 1000, 10)
        await bus.publish([BusMessage(RESULTS, b"%d" % time, ready_at=time, bundle=9) for time in times])
        for _ in times:
            [body] = await drain(inbox, 1)
            assert system_clock() >= int(body)


async def test_leaving_hands_back_only_the_unsettled_and_a_rejection_takes_no_neighbour(bus):
    await bus.publish(together(bodies(5)))
    async with bus.subscribe({RESULTS: 9}) as inbox:
        done, bad, late = await receive(inbox, 3)
        for _ in range(2):
            await done.ack()
            await bad.reject("unreadable")
    await late.ack()
    await bus.publish(together([b"end"]))
    async with bus.subscribe({RESULTS: 9}) as inbox, bus.subscribe({DEAD: 9}) as dead:
        assert await drain(inbox, 4) == [b"002", b"003", b"004", b"end"]
        [rejection] = map(Rejection.unpack, await drain(dead, 1))
        assert (rejection.queue, rejection.body, dead.waiting()) == ("results", b"001", [])


async def test_one_slow_message_in_each_bundle_holds_up_no_other(bus):
    await bus.publish(together(bodies(200), CHECKS, 10))
    async with bus.subscribe({CHECKS: 21}) as inbox:
        for _ in range(200):
            [delivery] = await receive(inbox, 1)
            if not delivery.body.endswith(b"0"):
                await delivery.ack()
    assert delivery.body == b"199"


@services
async def test_a_subscriber_does_not_hoard_bundles_even_after_single_messages(rabbit, monkeypatch):
    monkeypatch.setattr(prefetch, "SPARE_SECONDS", 3600)
    await rabbit.publish(together(bodies(8), CHECKS, 1))
    await rabbit.publish(together(bodies(800), CHECKS, 8))
    async with rabbit.subscribe({CHECKS: 8}) as inbox:
        for delivery in await receive(inbox, 8):
            await delivery.ack()
        await eventually(lambda: len(inbox.waiting()) >= 8)
        taken = 0

        async def holds_little():
            nonlocal taken
            await drain(inbox, 8)
            taken += 1
            return taken > 10 and await rabbit.depth(CHECKS) >= 100 - taken - 2

        await eventually(holds_little)
        assert taken < 90


@services
async def test_nothing_is_lost_or_doubled_while_consumers_come_and_go(rabbit, monkeypatch):
    monkeypatch.setattr(prefetch, "SPARE_SECONDS", 0)
    async with rabbit.subscribe({CHECKS: 6}) as inbox:
        for size in (1, 30, 2, 16, 1):
            await rabbit.publish(together(bodies(120), CHECKS, size))
            found = []
            while len(found) < 120:
                for delivery in await receive(inbox, 6):
                    found.append(delivery.body)
                    await delivery.ack()
            assert sorted(found) == bodies(120)
    await depth_reaches(rabbit, CHECKS, 0)


@services
async def test_a_lost_connection_brings_the_whole_bundle_again(relayed):
    relay, bus = relayed
    await bus.publish(together(bodies(3)))
    async with bus.subscribe({RESULTS: 9}) as inbox:
        first, *rest = await receive(inbox, 3)
        await first.ack()
        await relay.cut()
        for delivery in rest:
            await delivery.ack()
        await relay.open()
        assert await drain(inbox, 3) == bodies(3)


@services
async def test_a_bundle_that_was_twice_in_dying_hands_comes_one_message_at_a_time(rabbit):
    await rabbit.publish(together(bodies(3)))
    for _ in range(2):
        async with rabbit.subscribe({RESULTS: 9}) as inbox:
            await receive(inbox, 3)
    async with rabbit.subscribe({RESULTS: 9}) as inbox:
        [first] = await receive(inbox, 1)
        await depth_reaches(rabbit, RESULTS, 2)
        assert (first.body, first.queue, inbox.waiting()) == (b"000", "results", [])
        await first.ack()
        assert await drain(inbox, 2) == bodies(3)[1:]


@services
async def test_a_bundle_that_finds_no_queue_is_a_dead_letter_for_each_message(rabbit, broker_url, prefix):
    await rabbit.publish(together(bodies(3), ready_at=system_clock() + 2000))
    async with await aio_pika.connect(broker_url) as connection:
        await (await connection.channel()).queue_delete(f"{prefix}.results")
    async with rabbit.subscribe({DEAD: 1}) as dead:
        rejections = [Rejection.unpack(body) for body in await drain(dead, 3)]
    assert [(each.queue, each.body) for each in rejections] == [("results", body) for body in bodies(3)]


@services
@pytest.mark.parametrize("body", [b"", b"\xc1", b"\x90", b"\x91\x01"])
async def test_what_only_claims_to_be_a_bundle_is_one_message(rabbit, broker_url, prefix, body):
    await rabbit.depth(RESULTS)
    async with await aio_pika.connect(broker_url) as connection:
        message = aio_pika.Message(body, headers={"pagebell-bundle": True})
        await (await connection.channel()).default_exchange.publish(message, f"{prefix}.results")
    async with rabbit.subscribe({RESULTS: 1}) as inbox:
        assert await drain(inbox, 1) == [body]


@services
async def test_publishes_at_one_time_share_a_bundle_and_one_may_be_cancelled(rabbit):
    publishes = [asyncio.create_task(rabbit.publish([each])) for each in together(bodies(9))]
    await asyncio.sleep(0)
    publishes[0].cancel()
    await asyncio.gather(*publishes[1:])
    assert await rabbit.depth(RESULTS) == 1
    async with rabbit.subscribe({RESULTS: 9}) as inbox:
        assert await drain(inbox, 9) == bodies(9)


@services
async def test_each_of_them_learns_of_an_outage(relayed):
    relay, bus = relayed
    await relay.cut()
    publishes = [bus.publish([each]) for each in together(bodies(3))]
    outcomes = await asyncio.gather(*publishes, return_exceptions=True)
    assert [type(each) for each in outcomes] == [UnavailableError] * 3
    await relay.open()
    await bus.publish(together([b"kept"]))
    async with bus.subscribe({RESULTS: 9}) as inbox:
        assert await eventually(lambda: [each.body for each in inbox.waiting()]) == [b"kept"]


@services
async def test_leaving_while_a_consumer_is_being_added_requeues_only_the_unsettled(rabbit):
    await rabbit.publish(together(bodies(9)))
    for turns, expected in enumerate(bodies(9)):
        async with rabbit.subscribe({RESULTS: 20}) as inbox:
            assert await drain(inbox, 1) == [expected]
            for _ in range(turns):
                await asyncio.sleep(0)
