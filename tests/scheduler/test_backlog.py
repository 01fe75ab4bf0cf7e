"""Many checks at once: which travel together, which go first, and how they are counted."""

import pytest
from msgspec.structs import replace

from pagebell.operations.system.status import measure
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import MAX_BUNDLE, RESULTS
from pagebell_core.clock import HOUR, SECOND
from pagebell_core.ids import key_of
from tests.scheduler.test_reaper import published, republished
from tests.support.bench import Bench
from tests.support.records import document, heartbeat


@pytest.mark.parametrize(
    ("fields", "slots", "bundle"),
    [
        ({}, [], MAX_BUNDLE),
        ({}, [1000], MAX_BUNDLE),
        ({}, [1000, 20], 5),
        ({}, [3], 1),
        ({"engine": "browser"}, [], 1),
        ({"method": "POST"}, [], 1),
    ],
)
async def test_only_plain_checks_share_a_bundle_which_fits_every_worker(bench, fields, slots, bundle):
    await bench.store.heartbeats.put([heartbeat(str(n), slots=n, at=bench.clock()) for n in slots])
    await published(bench, **fields)
    assert [message.bundle for message in bench.last_messages] == [bundle]


async def test_a_check_on_request_travels_alone(bench):
    await bench.add()
    await bench.request()
    await bench.poll()
    assert [(message.priority, message.bundle) for message in bench.last_messages] == [("now", 1)]


async def checked_once(bench, documents):
    await bench.store.tasks.insert(documents)
    while checks := await bench.poll():
        await bench.saver.save([bench.result(check, "text") for check in checks])


async def test_after_downtime_high_priority_is_planned_ahead_of_older_checks(bench):
    many = [document(n, cronSyntax="30 * * * *", engine="http") for n in range(1, 120)]
    await checked_once(bench, [*many, document(999, cronSyntax="40 * * * *", engine="http", priority="high")])
    bench.clock.advance(HOUR)
    assert key_of(999) in [check.ticket.task_key for check in await bench.poll()]


async def test_the_window_slides(bench):
    await checked_once(bench, [document(n, cronSyntax=f"{n} 30 * * * *", engine="http") for n in range(60)])
    bench.clock.advance(HOUR // 2 - 70 * SECOND)
    counts = []
    for _ in range(70):
        counts.append(len(await bench.poll()))
        bench.clock.advance(SECOND)
    assert (sum(counts), max(counts)) == (60, 1)


async def test_a_waiting_result_of_high_priority_stays_the_reaper_too(bench):
    await published(bench)
    assert await republished(bench, queued=[BusMessage(RESULTS, b"", "high")]) == []


async def test_status_counts_the_checks_in_bundles(store):
    bench = Bench(store)
    await store.tasks.insert([document(n, engine="http") for n in range(50)])
    checks = await bench.poll()
    bench.clock.advance(SECOND)
    await store.heartbeats.put([heartbeat(at=bench.clock(), holding=(checks[0].ticket.check_id,))])
    bench.bus.messages = bench.last_messages[:2]  # As a broker would count two bundles.
    context = replace(bench.context, settings=bench.settings.model_copy(update={"broker": "amqp://broker/"}))
    assert (await measure(context, bench.bus, {})).queues["checks.any.medium"] == 49
