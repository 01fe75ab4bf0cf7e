"""Errors have kinds, and a watch that breaks says so once."""

from msgspec.structs import replace

from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND
from pagebell_core.errors import Retry
from pagebell_core.ids import key_of
from pagebell_core.records.check import DEFERRED, Failure
from pagebell_core.store.blob_loading import load_bytes
from tests.support.bench import KEY, NOT_FOUND, UNAVAILABLE

CRASH = Failure(kind="browser", message="the browser failed", retry=Retry.SYSTEM)


async def waits(bench, *failures):
    """The wait after each failure."""
    found = []
    for failure in failures:
        await bench.check(failure)
        found.append((await bench.state()).pending.ready_at - bench.clock())
    return found


async def test_a_transient_failure_is_tried_max_attempts_times_with_growing_waits(bench):
    await bench.add(maxAttempts=4)
    first, second, third = await waits(bench, *[UNAVAILABLE] * 3)
    assert 24 * SECOND <= first <= 30 * SECOND < second <= MINUTE < third <= 2 * MINUTE
    row = await bench.check(UNAVAILABLE)
    assert (row.verdict, row.attempts, len(await bench.rows())) == ("failed", 4, 1)


async def test_an_invalid_one_is_not_tried_again(bench):
    await bench.add()
    assert (await bench.check(NOT_FOUND)).attempts == 1


async def test_our_own_faults_and_deferrals_use_up_no_tries(bench):
    await bench.add(maxAttempts=1)
    deferred = Failure(kind=DEFERRED, message="later", retry_after=5 * SECOND)
    assert (await waits(bench, CRASH, CRASH, deferred))[-1] == 5 * SECOND
    assert (await bench.check("text")).verdict == "baseline"


async def test_tries_stop_when_the_next_scheduled_time_comes(bench):
    await bench.add(cronSyntax="* * * * *", maxAttempts=10)
    await bench.check(UNAVAILABLE)
    assert (await bench.check(UNAVAILABLE)).attempts == 2


async def test_a_repeated_failure_of_an_earlier_try_counts_once(bench):
    await bench.add(maxAttempts=2)
    [check] = await bench.poll()
    await bench.answer(check, UNAVAILABLE)
    await bench.answer(check, UNAVAILABLE)
    assert await bench.rows() == []


async def test_retry_after_is_honoured_by_every_task_of_the_site(bench):
    await bench.add()
    until = bench.clock() + 50 * SECOND
    await bench.check(replace(UNAVAILABLE, retry_after=50 * SECOND))
    await bench.add(_id=2)
    await bench.add(_id=3, pageURL="http://127.0.0.2:1/")
    times = {check.ticket.task_key: check.ready_at for check in await bench.poll()}
    assert (min(times[KEY], times[key_of(2)]), times[key_of(3)]) == (until, bench.clock())


async def test_retry_after_through_a_proxy_delays_only_its_own_task(bench):
    await bench.add(proxy="http://127.0.0.1:2")
    now = bench.clock()
    await bench.check(replace(UNAVAILABLE, retry_after=50 * SECOND))
    await bench.add(_id=2)
    times = {check.ticket.task_key: check.ready_at for check in await bench.poll()}
    assert times == {KEY: now + 50 * SECOND, key_of(2): now}


async def test_a_site_is_held_for_an_hour_at_most(bench):
    await bench.add()
    await bench.check(replace(UNAVAILABLE, retry_after=24 * HOUR))
    assert (await bench.store.sites.load(["127.0.0.1"]))["127.0.0.1"].held_until == bench.clock() + HOUR


async def test_three_failures_alert_once_remind_weekly_and_recover(bench):
    await bench.add()
    for _ in range(2):
        await bench.check(NOT_FOUND)
    await bench.check("a")
    assert await bench.events() == []
    for _ in range(10):
        await bench.check(NOT_FOUND)
    [failing] = await bench.alerts()
    assert (failing.event.type, failing.event.error.kind) == ("task.failing", "http_status")
    bench.clock.advance(7 * DAY)
    for page in (NOT_FOUND, NOT_FOUND, "b", "b"):
        await bench.check(page)
    assert await bench.events() == ["task.failing", "task.failing", "task.recovered", "page.changed"]


async def test_a_failed_step_keeps_its_screenshot(bench):
    await bench.add()
    row = await bench.check(Failure(kind="step", message="step 1 failed", screenshot=b"jpeg"))
    assert await load_bytes(bench.store.blobs, KEY, row.screenshot_hash) == b"jpeg"
