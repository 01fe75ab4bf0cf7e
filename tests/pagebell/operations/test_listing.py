"""Pages of tasks, history and alerts."""

import random
from functools import partial

import pytest
from msgspec.structs import replace

from pagebell.operations.alerts.statuses import list_alerts
from pagebell.operations.context import Actor
from pagebell.operations.history.inbox import list_changes
from pagebell.operations.history.rows import list_history
from pagebell.operations.paging import cursor_at
from pagebell.operations.tasks.listing import TaskFilter, count_tasks, list_tasks
from pagebell.operations.tasks.views import view_all
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.listing_keys import STATUSES
from tests.support.bench import NOT_FOUND
from tests.support.records import alert, document, row


def as_member(bench, key):
    return replace(bench.context, actor=Actor(key, is_admin=False))


async def all_of(listing, limit=2):
    page = await listing(cursor=None, limit=limit)
    items = list(page.items)
    while page.next:
        page = await listing(cursor=page.next, limit=limit)
        assert len(page.items) <= limit
        items += page.items
    return items


async def ids(context, limit=2, **wanted):
    return [view.id for view in await all_of(partial(list_tasks, context, TaskFilter(**wanted)), limit)]


async def test_every_filter_finds_what_reading_all_tasks_would(bench):
    draw = random.Random(7)
    kinds = [{}, {}, {}, {"paused": True}, {"endTime": 1}, {"every": "never"}]

    async def insert(numbers):
        await bench.store.tasks.insert(
            [
                document(
                    i,
                    createdTime=i,
                    userId=draw.choice([1, 2]),
                    tags=draw.sample("ab", draw.randint(0, 2)),
                    **kinds[i % 6],
                )
                for i in numbers
            ]
        )

    await insert(range(24))
    for number, check in enumerate(await bench.poll()):
        if number % 3:
            await bench.answer(check, "<p>text</p>" if number % 2 else NOT_FOUND)
    await insert(range(24, 33))  # No scheduler has seen these.
    everything = await view_all(bench.context)
    assert {view.status for view in everything} == set(STATUSES)
    for owner, tag in [(None, None), ("i:1", None), (None, "a"), ("i:2", "b")]:
        context = as_member(bench, owner) if owner else bench.context
        for status in (None, *STATUSES):
            expected = [
                view.id
                for view in everything
                if owner in (None, view.document.owner)
                and tag in (None, *view.document.fields["tags"])
                and status in (None, view.status)
            ]
            assert await ids(context, 3, tag=tag, status=status) == sorted(expected, key=int, reverse=True)


async def test_a_pause_shows_under_its_status_before_any_scheduler_has_seen_it(bench):
    await bench.add()
    await bench.check("<p>text</p>")
    await bench.edit(paused=True)
    assert [await ids(bench.context, status=each) for each in ("ok", "paused")] == [[], ["1"]]
    await bench.poll()
    await bench.edit(paused=False)
    assert [await ids(bench.context, status=each) for each in ("ok", "paused")] == [["1"], []]


async def test_a_search_needs_every_word_and_never_matches_a_password(bench):
    await bench.add(_id=1, pageURL="https://ann:hunter2@shop.test/", extra={"alias": "Red Kettle"})
    await bench.add(_id=2, pageURL="https://shop.test/kettle", paused=True)
    assert await ids(bench.context, search="KETTLE shop") == ["2", "1"]
    assert await ids(bench.context, search="kettle red") == ["1"]
    assert await ids(bench.context, search="kettle", status="paused") == ["2"]
    assert await ids(bench.context, search="hunter") == []


async def test_counting_stops(bench):
    await bench.store.tasks.insert([document(i, userId=i % 2) for i in range(1000)])
    assert str(await count_tasks(bench.context)) == "999+"
    assert str(await count_tasks(as_member(bench, "i:1"))) == "500"


@pytest.mark.parametrize("open_store", [pytest.param("mongo", marks=pytest.mark.services)], indirect=True)
async def test_what_another_program_gives_away_leaves_its_owner_at_once(bench):
    async def seen_by(key):
        context = as_member(bench, key)
        listings = [
            list_tasks(context),
            list_tasks(context, TaskFilter(status="ok")),
            list_changes(context),
            list_alerts(context),
        ]
        return [len((await listing).items) for listing in listings]

    await bench.add(userId=7)
    await bench.check("<p>one</p>")
    await bench.check("<p>two</p>")
    assert await seen_by("i:7") == [1, 1, 1, 1]
    await bench.store.tasks.table.update_one({"_id": 1}, {"$set": {"userId": 8}})
    assert await seen_by("i:7") == [0, 0, 0, 0]
    await bench.next_check()
    assert await seen_by("i:8") == [1, 1, 1, 1]


async def test_history_and_alerts_are_paged_newest_first_for_their_owner_alone(bench):
    mine, theirs = document(1, userId=7), document(2, userId=8)
    context = as_member(bench, "i:7")
    rows = [row(time, verdict="failed" if time % 2 else "unchanged") for time in range(5)]
    entries = [OutboxEntry(alert=alert(i), status="sent" if i % 2 else "dead") for i in range(5)]
    await bench.store.tasks.insert([mine, theirs])
    await bench.store.history.add(rows)
    await bench.store.outbox.insert([*entries, OutboxEntry(alert=alert(1, "i:2"))])
    assert await all_of(partial(list_history, context, mine)) == rows[::-1]
    assert await all_of(partial(list_history, context, mine, verdict="failed")) == [rows[3], rows[1]]
    assert await all_of(partial(list_alerts, context)) == entries[::-1]
    assert await all_of(partial(list_alerts, context, "dead", document=mine)) == entries[::-2]
    for listing in (list_history, list_alerts):
        with pytest.raises(NotFoundError):
            await listing(context, document=theirs)


async def test_a_bad_cursor_or_size_is_refused_by_name(bench):
    task = await bench.add()
    listings = [
        partial(list_tasks, bench.context),
        partial(list_tasks, bench.context, TaskFilter(status="new")),
        partial(list_changes, bench.context),
        partial(list_alerts, bench.context),
        partial(list_history, bench.context, task),
    ]
    for listing in listings:
        for cursor in ("x", "é", "!!!!", "____", cursor_at("other", "1"), cursor_at("history", "9" * 30)):
            with pytest.raises(InvalidInputError, match=r"^cursor: "):
                await listing(cursor=cursor)
        with pytest.raises(InvalidInputError, match=r"^limit: "):
            await listing(limit=0)
