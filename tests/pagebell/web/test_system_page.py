"""The system page, and the operations behind it."""

import pytest
from msgspec.structs import replace

from pagebell.operations.alerts.dead_letters import DeadLetterFilter, load_letter, page_letters
from pagebell.operations.system.status import measure, recent_activity
from pagebell_core.clock import DAY, SECOND
from pagebell_core.errors import ForbiddenError, InvalidInputError, NotFoundError
from pagebell_core.ids import id_of
from pagebell_core.records.bookkeeping import RestoreProgress
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.site import Site
from tests.support.bench import KEY
from tests.support.web import sqlite_only


async def bury(web, **fields):
    """Three dead alerts and a dead result of one task, and two messages that nobody can read."""
    await web.bench.add(**fields)
    for text in "abcd":
        await web.bench.check(text)
    entries = await web.store.outbox.of_task(KEY)
    await web.store.outbox.save([replace(entry, status="dead", due_at=web.clock()) for entry in entries])
    rejection = Rejection(queue="results", body=b"?", reason="unreadable")
    owners = {"m1": None, "m2": KEY, "m3": None}
    await web.store.dead_letters.save(
        [
            DeadLetter(id=name, kind="result", rejection=rejection, at=web.clock(), task_key=key)
            for name, key in owners.items()
        ]
    )
    return sorted(entry.alert.id for entry in entries)


async def paged(context, limit):
    found, cursor = await page_letters(context, DeadLetterFilter(), limit)
    while cursor:
        letters, cursor = await page_letters(context, DeadLetterFilter(), limit, cursor)
        assert letters
        found += letters
    return [letter.id for letter in found]


async def test_pages_of_dead_letters_hold_each_once_and_only_the_actors(web):
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    alerts = await bury(web, userId=id_of(ann.user_key))
    for limit in (1, 2, 3, 6, 7):
        assert await paged(web.context, limit) == [*alerts, "m1", "m2", "m3"]
        assert await paged(ann.context, limit) == [*alerts, "m2"]
    assert await paged(bob.context, 2) == []
    assert (await load_letter(ann.context, alerts[0])).id == alerts[0]
    for context, name in ((bob.context, alerts[0]), (ann.context, "m1"), (web.context, alerts[0][:-1])):
        with pytest.raises(NotFoundError):
            await load_letter(context, name)
    with pytest.raises(InvalidInputError, match="cursor"):
        await page_letters(web.context, DeadLetterFilter(), 1, "\0")
    with pytest.raises(ForbiddenError):
        await measure(ann.context, web.bus, {})


async def test_retry_all_says_what_cannot_go_back_and_discard_all_spares_what_died_since(web):
    await bury(web)

    async def settle(action, until):
        form = {"action": action, "until": until}
        return (await web.client.post("/system/dead-letters/all", data=form, follow_redirects=True)).text

    assert "Retried 4 dead letters. 2 cannot go back" in await settle("retry", web.clock())
    assert [entry.status for entry in await web.store.outbox.of_task(KEY)] == ["waiting"] * 3
    assert "Discarded 0 dead letters." in await settle("discard", web.clock() - 1)
    assert "Discarded 2 dead letters." in await settle("discard", web.clock())
    assert await paged(web.context, 5) == []


@sqlite_only
async def test_one_letter_is_settled_once(web):
    first, second, third = await bury(web)
    form = {"action": "discard", "letter": first}
    assert (await web.client.post("/system/dead-letters", data=form)).status_code == 303
    assert (await web.client.post("/system/dead-letters", data=form)).status_code == 404
    assert (await web.client.post("/tasks/1/alerts/retry", data={"alert": "m1"})).status_code == 404
    assert (await web.client.post("/tasks/1/alerts/retry", data={"alert": second})).status_code == 303
    entries = await web.store.outbox.load([first, second, third])
    assert [entries[name].status for name in (first, second, third)] == ["discarded", "waiting", "dead"]


async def test_charts_count_real_checks_and_leave_out_the_time_that_was_not_read(web, monkeypatch):
    assert "<svg" not in (await web.client.get("/system")).text
    now = web.clock()
    rows = [
        HistoryRow(
            id=str(age),
            task_key=KEY,
            sequence=1,
            begin_time=now - age,
            finish_time=now - age,
            status="success",
            verdict="failed" if age == 1500 else "unchanged",
            reason="",
            lag=age,
        )
        for age in (*range(0, 10 * SECOND, 500), 2 * DAY)
    ]
    await web.store.history.add(rows)
    whole = (await recent_activity(web.context)).buckets
    assert (whole[0].start, whole[0].lag) == (now - DAY, None)
    assert [(each.checks, each.failed, each.lag) for each in whole if each.checks] == [(20, 1, 9000)]
    monkeypatch.setattr("pagebell.operations.system.status.MAX_CHECKS", 7)
    cut = (await recent_activity(web.context)).buckets
    assert [(each.checks, each.failed) for each in cut] == [(2, 0), (2, 1), (2, 0)]
    assert (await web.client.get("/system")).text.count("<rect") == 3 + 1 + 3


@sqlite_only
async def test_a_slowed_site_and_an_unfinished_restore_are_named(web):
    assert "keeping up" in (await web.client.get("/system")).text
    await web.store.sites.save([Site(id="slow.test", held_until=web.clock() + 30 * SECOND)])
    await web.store.restores.save([RestoreProgress(id="r", source="old.pagebell", started_at=1)])
    text = (await web.client.get("/system")).text
    for words in (
        "needs a look",
        "slow.test",
        "asked for a pause",
        "restore of old.pagebell has not finished",
    ):
        assert words in text
