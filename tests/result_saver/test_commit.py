"""Repeated, late and unsound results, and any order of events."""

import asyncio
import random

import pytest
from msgspec.structs import replace

from pagebell_core.clock import MINUTE, SECOND
from pagebell_core.errors import UnavailableError
from pagebell_core.ids import key_of
from pagebell_core.store.blob_loading import load_text
from tests.support.bench import KEY, NOT_FOUND, UNAVAILABLE


async def test_a_result_saved_many_times_at_once_is_one_row_and_one_alert(bench):
    await bench.add(cronSyntax="* * * * *")
    await bench.check("a")
    [check] = await bench.poll()
    results = [bench.result(check, text) for text in "bbcd"]
    await asyncio.gather(bench.saver.save(results), bench.saver.save(results[::-1]))
    assert (await bench.verdicts(), len(await bench.alerts())) == (["baseline", "changed"], 1)


async def test_a_commit_that_a_fail_over_undoes_is_made_again_without_a_second_alert(bench):
    await bench.add()
    await bench.check("a")
    check, before = await bench.next_check(), await bench.state()
    await bench.answer(check, "b")
    # The alert was read from the old primary and copied to the new one, which never saw the commit.
    await bench.store.states.save([replace(before, version=(await bench.state()).version)])
    bench.clock.advance(10 * SECOND)
    await bench.answer(check, "b")
    assert (await bench.state()).pending is None
    assert (await bench.verdicts(), len(await bench.alerts())) == (["baseline", "changed"], 1)


async def test_a_batch_of_small_changes_makes_no_query_for_a_single_baseline(bench, monkeypatch):
    for number in range(5):
        await bench.add(_id=number, cronSyntax="* * * * *")
    await bench.saver.save([bench.result(check, "<p>The pier is open") for check in await bench.poll()])
    results = [bench.result(check, "<p>The pier is shut") for check in await bench.poll()]
    monkeypatch.delattr(type(bench.store.blobs), "get")
    assert await bench.saver.save(results) == {}
    assert [await bench.verdicts(key_of(number)) for number in range(5)] == [["baseline", "changed"]] * 5


async def test_a_late_result_never_replaces_a_newer_baseline(bench):
    await bench.add()
    [slow] = await bench.poll()
    await bench.request()
    await bench.check("new")
    await bench.saver.save([replace(bench.result(slow, "old"), started_at=bench.clock() + 10 * MINUTE)])
    assert (await bench.check("new")).verdict == "unchanged"


@pytest.mark.parametrize(
    "damage", [{"text": b"junk"}, {"text": None}, {"text_hash": "0" * 64}, {"page": b"?"}]
)
async def test_an_unsound_result_is_refused_and_its_neighbours_are_saved(bench, damage):
    await bench.add()
    await bench.add(_id=2)
    bad, good = [
        bench.result(check, "a") for check in sorted(await bench.poll(), key=lambda c: c.ticket.task_key)
    ]
    refused = await bench.saver.save([replace(bad, outcome=replace(bad.outcome, **damage)), good])
    assert list(refused) == [0]
    assert (await bench.verdicts(), await bench.verdicts(key_of(2))) == ([], ["baseline"])


@pytest.mark.parametrize("port", ["outbox", "history"])
async def test_a_commit_whose_saver_died_is_copied_out_by_the_scheduler(bench, monkeypatch, port):
    async def die(_):
        raise UnavailableError("gone")

    await bench.add()
    await bench.check("a")
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(getattr(bench.store, port), "add", die)
        await bench.check("b")
    bench.clock.advance(2 * SECOND)
    await bench.poll()
    assert (await bench.verdicts(), await bench.events()) == (["baseline", "changed"], ["page.changed"])
    assert (await bench.state()).wake_at is None


@pytest.mark.parametrize("seed", range(4))
async def test_under_any_order_of_events_the_alerts_are_exactly_the_changes(bench, seed):
    chance, checks, results = random.Random(seed), [], []
    await bench.add(cronSyntax="*/10 * * * * *")
    for _ in range(150):
        bench.clock.advance(chance.choice([0, 1, SECOND, 7 * SECOND]))
        checks += await bench.poll()
        ready = [check for check in checks[-3:] if check.ready_at <= bench.clock()]
        match chance.randrange(12):
            case 0:
                await bench.request()
            case 1:
                await bench.edit(paused=chance.random() < 0.3, ignore=[f"unused{chance.randrange(2)}"])
            case 2:
                await bench.store.tasks.update(KEY, {}, ["nextExecuteTime"])
            case _ if ready:
                results.append(
                    bench.result(chance.choice(ready), chance.choice([*"AABC", NOT_FOUND, UNAVAILABLE]))
                )
                assert await bench.saver.save(chance.sample(results[-3:], len(results[-3:]))) == {}
    rows = await bench.rows()
    assert [row.sequence for row in rows] == sorted({row.sequence for row in rows})
    assert all(row.begin_time <= row.finish_time + 5 for row in rows)
    good = [row for row in rows if row.text_hash]
    texts = [await load_text(bench.store.blobs, KEY, row.text_hash) for row in good]
    changes = [row.id for row, old, new in zip(good[1:], texts, texts[1:], strict=False) if old != new]
    assert len(changes) >= 3
    assert [alert.check_id for alert in await bench.alerts() if alert.event.type == "page.changed"] == changes
