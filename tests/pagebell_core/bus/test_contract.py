"""What every bus does."""

import asyncio
from collections import Counter

from pagebell_core.bus.port import MAX_DELAY, BusMessage
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, WEIGHTS, check_topic
from pagebell_core.clock import system_clock
from pagebell_core.records.dead_letter import Rejection
from tests.pagebell_core.bus.receiving import depth_reaches, drain, receive
from tests.support.waiting import eventually

CHECKS = check_topic(False)


def numbered(count):
    return [b"%d" % number for number in range(count)]


async def test_confirmed_messages_wait_for_a_subscriber_and_come_in_order(bus):
    bodies = [b"", bytes(range(256)) * 4096, *numbered(100)]
    await bus.publish([])
    await bus.publish([BusMessage(RESULTS, body) for body in bodies])
    assert await bus.depth(RESULTS) == len(bodies)
    async with bus.subscribe({RESULTS: 10}) as inbox:
        assert await drain(inbox, len(bodies)) == bodies
        assert await inbox.take(1, 0) == []
    await bus.publish([BusMessage(RESULTS, b"next")])
    async with bus.subscribe({RESULTS: 1}) as inbox:
        assert await drain(inbox, 1) == [b"next"]


async def test_a_purge_empties_one_topic(bus):
    await bus.purge(CHECKS)
    await bus.publish([BusMessage(RESULTS, b"kept"), *(BusMessage(CHECKS, b"old", each) for each in WEIGHTS)])
    await bus.purge(CHECKS)
    assert [await bus.depth(CHECKS, each) for each in WEIGHTS] == [0] * len(WEIGHTS)
    assert await bus.depth(RESULTS) == 1


async def test_publishers_may_share_a_bus(bus):
    ready_at = system_clock() + 500
    await asyncio.gather(
        *(bus.publish([BusMessage(RESULTS, body, ready_at=ready_at)]) for body in numbered(20))
    )
    async with bus.subscribe({RESULTS: 20}) as inbox:
        assert sorted(await drain(inbox, 20)) == sorted(numbered(20))


async def test_delayed_messages_are_never_early_and_short_delays_overtake_long_ones(bus):
    await bus.publish([BusMessage(RESULTS, b"never", ready_at=system_clock() + MAX_DELAY)])
    start = system_clock()
    times = [start + delay for delay in (3700, 1, 1900, -5000)]
    await bus.publish([BusMessage(RESULTS, b"%d" % time, ready_at=time) for time in times])
    assert await bus.depth(RESULTS) < len(times)
    arrived = []
    async with bus.subscribe({RESULTS: 9}) as inbox:
        for _ in times:
            arrived += map(int, await drain(inbox, 1))
            assert system_clock() >= arrived[-1]
    assert sorted(arrived[:2]) + arrived[2:] == sorted(times)


async def test_no_delay_is_rounded_down(bus):
    await bus.publish([BusMessage(RESULTS, b"0", ready_at=system_clock() + 100)])
    async with bus.subscribe({RESULTS: 200}) as inbox:
        await drain(inbox, 1)
        times = range(system_clock(), system_clock() + 1000, 10)
        await bus.publish([BusMessage(RESULTS, b"%d" % time, ready_at=time) for time in times])
        for _ in times:
            [body] = await drain(inbox, 1)
            assert system_clock() >= int(body)


async def test_a_delayed_message_reaches_only_its_own_queue(bus):
    await bus.publish(
        [BusMessage(CHECKS, b"x", name, system_clock() + 3000) for name in ("high", "low", "low")]
    )
    await depth_reaches(bus, CHECKS, 2, "low")
    await depth_reaches(bus, CHECKS, 1, "high")
    assert [await bus.depth(CHECKS, name) for name in WEIGHTS] == [0, 1, 0, 2]


async def test_prefetch_bounds_what_a_subscriber_holds(bus):
    await bus.publish([BusMessage(RESULTS, body) for body in numbered(10)])
    async with bus.subscribe({RESULTS: 3}) as inbox, bus.subscribe({RESULTS: 2}) as other:
        held = await receive(inbox, 3) + await receive(other, 2)
        await depth_reaches(bus, RESULTS, 5)
        assert inbox.waiting() == other.waiting() == []
        await held[0].ack()
        held += await receive(inbox, 1)
        await depth_reaches(bus, RESULTS, 4)
    assert sorted(delivery.body for delivery in held) == numbered(6)


async def test_priorities_share_a_busy_subscriber_by_weight(bus):
    await bus.publish(
        [BusMessage(CHECKS, b"x", name) for name in ("low", "medium", "high") for _ in range(21)]
    )
    async with bus.subscribe({CHECKS: 21}) as inbox:
        await eventually(lambda: len(inbox.waiting()) == 63)
        taken = Counter(delivery.queue for delivery in await inbox.take(21, 0))
        assert taken == {"checks.any.high": 16, "checks.any.medium": 4, "checks.any.low": 1}
        await bus.publish([BusMessage(CHECKS, b"urgent", "now")])
        await eventually(lambda: len(inbox.waiting()) == 43)
        assert await drain(inbox, 1) == [b"urgent"]


async def test_leaving_hands_back_what_is_unsettled_and_late_settling_is_harmless(bus):
    await bus.publish([BusMessage(RESULTS, body) for body in numbered(4)])
    async with bus.subscribe({RESULTS: 9}) as inbox:
        done, late, rejected_late = await receive(inbox, 3)
        await done.ack()
    await late.ack()
    await rejected_late.reject("too late")
    await depth_reaches(bus, RESULTS, 3)
    assert await bus.depth(DEAD) == 0
    async with bus.subscribe({RESULTS: 9}) as inbox:
        assert sorted(await drain(inbox, 3)) == [b"1", b"2", b"3"]


async def test_a_rejected_message_is_a_dead_letter_with_its_reason(bus):
    await bus.publish([BusMessage(RESULTS, body) for body in (b"\xff", b"good")])
    async with bus.subscribe({RESULTS: 1}) as inbox, bus.subscribe({DEAD: 1}) as dead:
        [delivery] = await receive(inbox, 1)
        await delivery.reject("unreadable: 招聘")
        assert await drain(inbox, 1) == [b"good"]
        [body] = await drain(dead, 1)
    assert Rejection.unpack(body) == Rejection(queue="results", body=b"\xff", reason="unreadable: 招聘")


async def test_a_subscriber_gets_ephemeral_messages(bus):
    async with bus.subscribe({HEARTBEATS: 1}) as inbox:
        await bus.publish([BusMessage(HEARTBEATS, b"beat")])
        assert await drain(inbox, 1) == [b"beat"]


async def test_epochs_are_kept_apart(bus):
    assert not await bus.has_epoch(1)
    for _ in range(2):
        await bus.set_epoch(1)
    assert [await bus.has_epoch(epoch) for epoch in (1, 2, 1)] == [True, False, True]
