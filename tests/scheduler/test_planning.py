"""Which checks are published, and for when. The fake clock starts on a full hour."""

import asyncio

import pytest
from msgspec.structs import replace

from pagebell_core.bus.topics import check_topic
from pagebell_core.clock import DAY, HOUR, MINUTE, NEVER, SECOND
from pagebell_core.errors import UnavailableError
from pagebell_core.ids import key_of
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.task.documents import TaskDocument
from scheduler.sweep import flag_edits
from tests.support.bench import KEY, Bench


async def test_a_new_task_is_checked_at_once_and_then_on_its_schedule(bench):
    bench.clock.advance(10 * MINUTE)
    start = bench.clock()
    await bench.add(nextExecuteTime=1642470077306)
    [first] = await bench.poll()
    assert first.ready_at == start
    assert (await bench.document()).fields["nextExecuteTime"] == start + 50 * MINUTE
    await bench.answer(first, "a")
    assert await bench.poll() == []
    bench.clock.advance(49 * MINUTE)
    [second] = await bench.poll()
    assert second.ready_at == bench.last_messages[0].ready_at == start + 50 * MINUTE


async def test_a_future_time_in_a_new_document_is_kept(bench):
    await bench.add(nextExecuteTime=bench.clock() + 30 * SECOND)
    await flag_edits(bench.store, [await bench.document()])
    [check] = await bench.poll()
    assert check.ready_at == bench.clock() + 30 * SECOND


@pytest.mark.parametrize("interval", ["1s", "15m"])
async def test_every_scan_interval_keeps_checks_on_time(store, interval):
    bench = Bench(store, scan_interval=interval)
    start = bench.clock()
    await bench.add(cronSyntax="*/2 * * * * *")
    for _ in range(5):
        [check] = await bench.poll()
        assert check.ready_at >= bench.clock()
        await bench.answer(check, "a")
    assert [row.begin_time - start for row in await bench.rows()] == [0, 2000, 4000, 6000, 8000]


async def test_a_task_has_one_unfinished_check_and_it_covers_the_times_that_it_waited_through(bench):
    await bench.add(cronSyntax="* * * * *")
    [waiting] = await bench.poll()
    for _ in range(3):
        bench.clock.advance(20 * MINUTE + SECOND)
        assert await bench.poll() == []
        assert (await bench.document()).fields["nextExecuteTime"] > bench.clock()
    await bench.answer(waiting, "a")
    [following] = await bench.poll()
    assert following.ready_at == bench.clock() + 57 * SECOND


async def test_a_result_that_waited_long_is_followed_by_one_catch_up(bench):
    await bench.add()
    [check] = await bench.poll()
    result = bench.result(check, "a")
    bench.clock.advance(5 * HOUR + MINUTE)
    await bench.saver.save([result])
    [catch_up] = await bench.poll()
    assert catch_up.ready_at == bench.clock()
    await bench.answer(catch_up, "a")
    assert await bench.poll() == []


async def test_downtime_collapses_into_one_check(bench):
    await bench.add()
    await bench.check("a")
    bench.clock.advance(3 * DAY + 10 * MINUTE)
    await bench.check("a")
    assert await bench.poll() == []
    assert (await bench.state()).next_time == bench.clock() + 50 * MINUTE


async def test_racing_schedulers_publish_each_check_once(bench):
    for number in range(30):
        await bench.add(_id=number)
    await asyncio.gather(*(bench.scheduler().poll(100) for _ in range(3)))
    checks = await bench.poll()
    assert sorted(check.ticket.task_key for check in checks) == sorted(map(key_of, range(30)))
    assert {check.ticket.sequence for check in checks} == {1}


async def test_nothing_runs_after_the_end(bench):
    await bench.add(cronSyntax="* * * * *", endTime=bench.clock() + 90 * SECOND)
    await bench.add(_id=2, endTime="2020-01-01")
    await bench.check("a")
    await bench.check("a")
    bench.clock.advance(HOUR)
    assert await bench.poll() == []
    assert len(await bench.rows()) == 2
    assert await bench.rows(key_of(2)) == []
    assert await bench.store.states.due(bench.clock(), NEVER, None, 10) == []
    assert await bench.store.tasks.touched(bench.clock(), None, 10) == []


async def test_a_paused_task_leaves_the_queries_and_is_checked_when_resumed(bench):
    await bench.add(paused=True)
    assert await bench.poll() == []
    assert await bench.store.states.due(bench.clock(), NEVER, None, 10) == []
    assert await bench.store.tasks.touched(bench.clock(), None, 10) == []
    await bench.edit(paused=False)
    [check] = await bench.poll()
    assert check.ready_at == bench.clock()


async def test_a_task_with_a_worker_id_is_left_to_that_scheduler(bench):
    await bench.add(workerId="east")
    await flag_edits(bench.store, [await bench.document()])
    assert await bench.poll() == await bench.poll(bench.scheduler("west")) == []
    assert await bench.store.states.due(bench.clock(), NEVER, None, 10) == []
    assert len(await bench.poll(bench.scheduler("east"))) == 1


async def test_an_invalid_document_says_why_and_holds_up_nothing(bench):
    broken = {"_id": 1, "pageURL": "http://127.0.0.1:1/", "cronSyntax": "soon"}
    await bench.store.tasks.insert([TaskDocument(KEY, broken)])
    await bench.add(_id=2)
    assert [check.ticket.task_key for check in await bench.poll()] == [key_of(2)]
    assert (await bench.document()).fields["error"].startswith("cronSyntax: 'soon' is not a cron line")
    assert await bench.store.tasks.touched(bench.clock(), None, 10) == []
    await bench.store.tasks.update(KEY, {"cronSyntax": "0 * * * *"}, ["nextExecuteTime"])
    assert len(await bench.poll()) == 1
    assert "error" not in (await bench.document()).fields


async def test_the_sweep_finds_a_foreign_edit_of_the_schedule(bench):
    await bench.add(cronSyntax="0 0 1 1 *")
    await bench.check("a")
    await flag_edits(bench.store, [await bench.document()])
    assert not (await bench.state()).edited
    await bench.store.tasks.update(KEY, {"cronSyntax": "30 * * * * *"})
    await flag_edits(bench.store, [await bench.document()])
    [check] = await bench.poll()
    assert check.ready_at == bench.clock() + 30 * SECOND


@pytest.mark.parametrize("change", [({}, ["nextExecuteTime"]), ({"nextExecuteTime": 0}, [])])
async def test_an_absent_or_past_time_means_now_even_with_a_check_published(bench, change):
    await bench.add(cronSyntax="* * * * *")
    await bench.check("a")
    [later] = await bench.poll()
    bench.clock.advance(SECOND)
    await bench.store.tasks.update(KEY, *change)
    [now] = await bench.poll()
    assert (now.ready_at, later.ready_at) == (bench.clock(), bench.clock() + 59 * SECOND)


async def test_a_request_does_not_cost_or_double_the_next_scheduled_time(bench):
    start = bench.clock()
    await bench.add(cronSyntax="* * * * *")
    await bench.check("a")
    [replaced] = await bench.poll()
    bench.clock.advance(SECOND)
    await bench.request()
    [requested] = await bench.poll()
    assert bench.last_messages[0].priority == "now"
    await bench.answer(requested, "a")
    [again] = await bench.poll()
    await bench.answer(replaced, "stale")
    await bench.answer(again, "a")
    assert [row.begin_time - start for row in await bench.rows()] == [0, SECOND, MINUTE]
    assert await bench.alerts() == []


async def test_a_publish_that_was_not_confirmed_is_repeated_under_the_same_id(bench, monkeypatch):
    async def refuse(_):
        raise UnavailableError("away")

    await bench.add()
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(bench.bus, "publish", refuse)
        await bench.poll()
    claimed = (await bench.state()).pending
    assert await bench.poll() == []
    bench.clock.advance(bench.settings.lease)
    [check] = await bench.poll()
    assert check.ticket.check_id == claimed.id
    bench.clock.advance(10 * bench.settings.lease)
    assert await bench.poll() == []


@pytest.mark.parametrize(
    ("fields", "workers", "topic"),
    [
        ({"engine": "http"}, [(None, True)], check_topic(False)),
        ({"engine": "auto"}, [], check_topic(True)),
        ({"engine": "auto"}, [(None, False)], check_topic(False)),
        ({"engine": "browser"}, [(None, False), (None, True)], check_topic(True)),
        ({"engine": "auto", "pptrId": "pi"}, [("pi", False), (None, True)], check_topic(False, "pi")),
    ],
)
async def test_a_check_goes_to_the_workers_that_can_run_it(bench, fields, workers, topic):
    beats = [Heartbeat.of_this_process("worker", MINUTE, name) for name, _ in workers]
    await bench.store.heartbeats.put(
        [replace(beat, browser=has, at=bench.clock()) for beat, (_, has) in zip(beats, workers, strict=True)]
    )
    await bench.add(**fields)
    await bench.poll()
    assert [message.topic for message in bench.last_messages] == [topic]
