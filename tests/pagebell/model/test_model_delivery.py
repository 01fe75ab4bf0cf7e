"""The model's path between the commit and the send: combined rules, holds, slowness and crashes."""

import asyncio
from contextlib import suppress
from functools import partial

import pytest

from notifier.service import send_alerts
from pagebell.operations.tasks.editing import remove_task
from pagebell_core.alerting.holds import release
from pagebell_core.clock import DAY, HOUR, SECOND
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.commit import change_states, copy_out
from tests.pagebell.model.stand_in import judged, shown
from tests.support.bench import KEY, Bench, working
from tests.support.waiting import eventually
from tests.support.web import sqlite_only


@pytest.fixture
def bench(store, model):
    return Bench(store, **model.settings)


def notifier(bench):
    return partial(send_alerts, bench.store, bench.settings, bench.clock)


async def until(bench, condition, step=SECOND // 4):
    """Wait for the condition while the clock runs, so that postponed alerts fall due."""

    async def holds():
        bench.clock.advance(step)
        found = condition()
        return await found if asyncio.iscoroutine(found) else found

    await eventually(holds)


async def drain(bench):
    async def is_done():
        return not (await bench.store.outbox.count("waiting") or await bench.store.questions.count())

    async with working(notifier(bench)):
        await until(bench, is_done)


async def changes(bench, *texts):
    for text in texts:
        await bench.check("".join(f"<p>{line}" for line in text.split("|")))


def added(site, path="/hook"):
    return [request.json()["diff"]["added"] for request in site.requests(path)]


@sqlite_only
@pytest.mark.parametrize(
    ("rule", "pages", "alerts", "requests"),
    [
        ({"any": [{"about": "Python"}, {"appears": "urgent"}]}, ["Java", "urgent", "Go", "Python"], 2, 3),
        ({"about": "Python", "appears": "remote"}, ["Python", "Python remote", "Go", "Go remote"], 1, 2),
        ({"about": "Python", "while": {"appears": "open"}}, ["open|Go", "open|Python", "shut"], 1, 2),
        (
            {"all": [{"about": "Python"}, {"about": "remote"}]},
            ["a|Python", "b|Python", "b|Python remote"],
            1,
            3,
        ),
        ({"any": [{"about": "Python"}, {"about": "Rust"}]}, ["a|Rust", "b|Rust", "b|Rust|Python"], 2, 3),
        ({"any": [{"about": "Python"}, {"falls": 10}]}, ["100", "96", "93", "89"], 1, 3),
    ],
)
async def test_the_model_is_asked_only_where_it_decides(bench, site, model, rule, pages, alerts, requests):
    await bench.add(when=rule, notify=[site.url("/hook")])
    await changes(bench, "101" if pages[0] == "100" else "start", *pages)
    await drain(bench)
    assert (len(added(site)), len(model.requests)) == (alerts, requests)


async def test_retries_do_not_ask_again(bench, site, model):
    site.serve("/hook", "later", status=503)
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "start", "Python")
    async with working(notifier(bench)):
        await until(bench, lambda: site.requests("/hook"))
        site.serve("/hook", "ok")
        await until(bench, lambda: len(added(site)) > 1, 5 * SECOND)
    assert len({request.json()["id"] for request in site.requests("/hook")}) == len(model.requests) == 1
    assert site.requests("/hook")[-1].json()["model"]["answers"]


@pytest.mark.parametrize(
    ("pages", "alerts"),
    [(["a|Python", "b|Python"], 1), (["b", "b|Python"], 1), (["b", "c"], 0), (["a|Python", "a"], 0)],
)
@pytest.mark.parametrize("hold", [{"digest": "0 0 1 6 *"}, {"snoozeUntil": "2099-01-01T00:00"}])
async def test_held_changes_go_out_if_any_of_them_is_affirmed(bench, site, model, pages, alerts, hold):
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")], **hold)
    await changes(bench, "a", *pages)
    await drain(bench)
    assert not any(row.model.is_pending for row in (await bench.rows())[1:])
    released = await change_states(bench.store, [KEY], lambda state: release(state, bench.clock(), True))
    await copy_out(bench.store, list(released.values()))
    await drain(bench)
    assert len(site.requests("/hook")) == alerts
    assert len(model.requests) <= 2


async def test_a_digest_leaves_out_the_quiet_and_names_the_unjudged(bench, site, model):
    model.answer = lambda request: judged(request, **{"quote": ""} if b"Elixir" in request.body else {})
    person, keys = site.url("/other").replace("http", "gotify") + "/token", []
    for number, text in enumerate(("Sales", "Python", "Elixir"), 1):
        fields = {"when": {"about": "Python"}, "modelSummary": True, "digest": "0 0 1 6 *", "every": "300d"}
        await bench.add(_id=number, notify=[person], **fields)
        keys.append(f"i:{number}")
        for page in ("a", text):
            await bench.request(keys[-1])
            [check] = await bench.poll()
            await bench.answer(check, f"<p>{page}")
    await drain(bench)
    released = await change_states(bench.store, keys, lambda state: release(state, bench.clock(), True))
    await copy_out(bench.store, list(released.values()))
    await drain(bench)

    [message] = [request.json() for request in site.requests("/other/message")]
    assert "2 changes" in message["title"]
    assert "Sales" not in message["message"]
    assert "Now says Python" in message["message"]
    assert "not judged by the model, because its answer quotes nothing" in message["message"]
    assert len(model.requests) == 3


async def test_a_change_that_is_kept_quiet_starts_no_debounce(bench, site):
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")], extra={"alertDebounce": "1d"})
    await changes(bench, "a")
    for text in ("Go", "Go|Python", "Go|Python|Python again"):
        await changes(bench, text)
        await drain(bench)
    assert added(site) == [["Python"]]
    assert len((await bench.state()).held) == 1


@sqlite_only
async def test_a_fault_in_making_the_request_sends_the_alert(bench, site, monkeypatch):
    monkeypatch.setattr("notifier.model.asker.ShownDiff.of", lambda *_: 1 / 0)
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a", "Go")
    await drain(bench)
    assert site.requests("/hook")[0].json()["model"]["error"] == "the request could not be made"


async def test_a_slow_answer_delays_no_other_task_and_keeps_its_own_in_order(bench, site, model):
    model.hang_on("slow")
    person = site.url("/other").replace("http", "gotify") + "/token"
    await bench.add(
        when={"any": [{"about": "Python"}, {"appears": "now"}]}, notify=[site.url("/hook"), person]
    )
    await changes(bench, "a", "Python first", "Python first|Python slow", "Python first|Python slow|now")
    await bench.edit(paused=True)
    await bench.add(_id=2, when={"about": "Python"}, notify=[site.url("/hook")])
    for text in ("a", "Python quick"):
        await bench.request("i:2")
        [check] = await bench.poll()
        await bench.answer(check, f"<p>{text}")

    async with working(notifier(bench)):
        await until(bench, lambda: len(added(site)) == 2 and site.requests("/other/message"))
        assert sorted(added(site)) == [["Python first"], ["Python quick"]]
        assert not any(b"now" in request.body for request in site.requests("/other/message"))
        model.released.set()
        await until(bench, lambda: len(added(site)) == 4)
    assert added(site)[2:] == [["Python slow"], ["now"]]


@sqlite_only
async def test_a_backlog_behind_a_model_that_hangs_goes_out_unjudged(store, site, model):
    bench = Bench(store, **model.settings, model_timeout="1s")
    model.hang_on("slow")
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a", *(f"slow {number}" for number in range(12)))
    await drain(bench)
    assert added(site) == [[f"slow {number}"] for number in range(12)]
    assert len(model.requests) < 12
    assert all(request.json()["model"]["error"] for request in site.requests("/hook"))


async def test_an_alert_survives_a_notifier_that_dies_while_it_asks(bench, site, model):
    model.hang_on("Python")
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a", "Python")
    [alert] = await bench.alerts()
    dying = asyncio.create_task(notifier(bench)(RoleLoop()))
    await eventually(lambda: model.requests)
    dying.cancel()
    with suppress(asyncio.CancelledError):
        await dying
    model.released.set()
    bench.clock.advance(HOUR)
    await drain(bench)
    [body] = [request.json() for request in site.requests("/hook")]
    assert (body["id"], body["model"]["error"]) == (alert.id, None)


async def test_two_notifiers_ask_once_even_if_the_queue_was_lost(bench, site, model):
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a", *(f"Python {number}" for number in range(5)))
    async for questions in bench.store.questions.stream(100):
        await bench.store.questions.delete([each.id for each in questions])
    async with working(notifier(bench)):
        await drain(bench)
    assert (
        added(site)
        == sorted(shown(each)["added"] for each in model.requests)
        == [[f"Python {n}"] for n in range(5)]
    )


async def test_a_removed_task_leaves_no_question_and_its_alert_goes_out(bench, site, model):
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a", "Go")
    await remove_task(bench.context, KEY)
    await drain(bench)
    assert "has been removed" in site.requests("/hook")[0].json()["reason"]
    assert (await bench.rows(), model.requests) == ([], [])


async def test_the_budget_starts_afresh_each_day(store, site, model):
    bench = Bench(store, **model.settings, model_budget=1)
    await bench.add(when={"about": "Python"}, notify=[site.url("/hook")])
    await changes(bench, "a")
    for text, wait in (("b", 0), ("c", DAY), ("d", 0)):
        await changes(bench, text)
        await drain(bench)
        bench.clock.advance(wait)
    assert (added(site), len(model.requests)) == ([["c"]], 2)
