"""The contract of `Listings`."""

from base64 import b64encode
from datetime import UTC, datetime

import bson
import pytest
from msgspec.structs import replace

from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.history import LatestVerdict
from pagebell_core.records.listing_keys import ListingKeys
from pagebell_core.store.listings import BadCursorError
from tests.support.records import NOW, URL, alert, document, row, state

CHECKED = LatestVerdict(verdict="unchanged", reason="the text is the same", at=NOW)


async def walk(query, size=2):
    """The keys on all pages. `query` takes a position and a limit."""
    keys, before = [], None
    while found := await query(before, size):
        keys += [each.task_key for each in found]
        before = found[-1].position
        assert len(keys) < 100
    return keys


async def tasks(store, owner=None, tag=None, words=()):
    return await walk(lambda before, limit: store.listings.tasks(owner, tag, before, limit, words))


async def filed(store, status, owner=None, tag=None):
    return await walk(lambda before, limit: store.listings.with_status(owner, tag, status, before, limit))


async def changes(store, owner=None, **options):
    return await walk(lambda before, limit: store.listings.changes(owner, before, limit, **options))


async def test_tasks_come_newest_first_by_owner_and_tag(store):
    await store.tasks.insert(
        [
            document(1, createdTime=30, userId=7, tags=["a", "b"]),
            document(2, createdTime=20, userId="7", tags="a"),
            document(3, createdTime=20, userId=7, tags=[2026]),
            document(4, tags=["2026", "a", "a"]),
        ]
    )
    assert await tasks(store) == ["i:1", "i:3", "i:2", "i:4"]
    assert await tasks(store, "i:7") == ["i:1", "i:3"]
    assert await tasks(store, tag="a") == ["i:1", "i:2", "i:4"]
    assert await tasks(store, "s:7", "a") == ["i:2"]
    assert sorted(await tasks(store, tag="2026")) == ["i:3", "i:4"]
    assert [await store.listings.count_tasks(None, "a", most) for most in (2, 9)] == [2, 3]
    assert sorted(await store.listings.tags(None, 9)) == ["2026", "a", "b"]
    assert sorted(await store.listings.tags("s:7", 9)) == ["a"]
    assert len(await store.listings.tags(None, 2)) == 2


async def test_odd_characters_in_tags_are_only_characters(store):
    tags = ["!", '"', '"]', "a\0b", "a", "$gt", "招聘", "\U0010ffff"]
    await store.tasks.insert([document(i, tags=[tag]) for i, tag in enumerate(tags)])
    assert sorted(await store.listings.tags(None, 99)) == sorted(tags)
    assert [await tasks(store, tag=tag) for tag in tags] == [[f"i:{i}"] for i in range(len(tags))]


async def test_an_edit_and_a_deletion_show_at_once(store):
    await store.tasks.insert([document(1, tags=["a"], userId=7), document(2, tags=["a"])])
    await store.tasks.update("i:1", {"tags": ["b"]}, ["userId"])
    await store.tasks.delete("i:2")
    assert [await tasks(store, tag="a"), await tasks(store, tag="b")] == [[], ["i:1"]]
    assert await tasks(store, "i:7") == []
    assert await store.listings.tags(None, 9) == ["b"]


@pytest.mark.parametrize(
    ("words", "found"), [("ärger shop", ["i:1"]), ("100%", ["i:1"]), (".*", []), ("\0", []), ("22", ["i:22"])]
)
async def test_a_search_takes_words_literally(store, words, found):
    await store.tasks.insert([document(1, extra={"alias": "ÄRGER 100%"}, tags=["Shop"]), document(22)])
    assert await tasks(store, words=words.split()) == found


async def test_paging_crosses_every_type_that_another_program_may_write(mongo_store, foreign):
    ids = [1, 2.5, "a", bson.ObjectId(), {"a": 1}, True, b"bytes"]
    times = [5, 5.5, None, "today", datetime(2030, 1, 1, tzinfo=UTC), [], {}]
    foreign.task.insert_many([{"_id": each} for each in ids])
    foreign.task.insert_many([{"_id": 10 + i, "createdTime": time} for i, time in enumerate(times)])
    foreign.task.insert_many([{"_id": 20, "tags": [None, {}, [], "a", 1.5, True]}, {"_id": 21, "tags": []}])
    stored = [each.key async for batch in mongo_store.tasks.stream(99) for each in batch]
    for size in (1, 3):
        found = await walk(lambda before, limit: mongo_store.listings.tasks(None, None, before, limit), size)
        assert sorted(found) == sorted(stored)
    assert sorted(await mongo_store.listings.tags(None, 9)) == ["1.5", "a"]


@pytest.mark.parametrize(
    "entry",
    [
        {"userId": 8, "createdTime": 1, "_id": 1},
        {"createdTime": 1, "_id": 1},
        {"userId": 7, "createdTime": bson.MinKey(), "_id": bson.MinKey()},
        {},
    ],
)
async def test_a_position_outside_the_listing_is_refused(mongo_store, entry):
    await mongo_store.tasks.insert([document(1, userId=7), document(2, userId=8)])
    with pytest.raises(BadCursorError):
        await mongo_store.listings.tasks("i:7", None, b64encode(bson.encode(entry)).decode(), 5)


async def test_a_state_moves_between_the_listings_by_status(store):
    filing = ListingKeys(owner="i:7", tags=("a",), created=5)
    states = [
        state("i:1", listing_keys=filing),
        state("i:2", listing_keys=ListingKeys(created=9)),
        state("i:3"),
    ]
    saved = await store.states.save(states)
    assert await filed(store, "new") == ["i:2", "i:1"]
    await store.states.save(
        [replace(saved["i:1"], outcome=CHECKED, decision_state=DecisionState(failures=1))]
    )
    assert await filed(store, "new") == ["i:2"]
    assert await filed(store, "failing", "i:7", "a") == ["i:1"]
    assert await filed(store, "failing", "i:8") == await filed(store, "failing", tag="b") == []
    assert await store.listings.count_with_status("i:7", None, "failing", 9) == 1
    await store.states.delete("i:1")
    assert await filed(store, "failing") == []


async def test_changes_of_one_moment_are_each_listed_once(store):
    await store.tasks.insert([document(i, userId=i % 2) for i in range(5)])
    rows = [row(task_key=f"i:{i}", verdict="changed", text_content="text") for i in range(5)]
    await store.history.add([*rows, row(1), row(2, verdict="changed", imported=True)])
    assert await changes(store) == ["i:4", "i:3", "i:2", "i:1", "i:0"]
    assert await changes(store, "i:1") == ["i:3", "i:1"]
    assert await changes(store, after=rows[1].place, skip=[rows[3].place]) == ["i:4", "i:2"]
    assert await store.listings.change_rows([rows[0].place]) == {
        rows[0].place: replace(rows[0], text_content=None)
    }


async def test_changes_and_alerts_follow_their_task_to_its_owner(store):
    async def held_by(owner):
        return len(await changes(store, owner)), len(
            await store.listings.alerts(owner, None, "waiting", None, 9)
        )

    await store.history.add([row(verdict="changed")])
    await store.outbox.add([alert()])
    await store.tasks.insert([document(userId=7)])
    assert await held_by("i:7") == (1, 1)
    await store.tasks.update("i:1", {"userId": 8})
    assert [await held_by("i:7"), await held_by("i:8")] == [(0, 0), (1, 1)]
    await store.listings.reassign({"i:1": None})
    assert [await held_by("i:8"), await held_by(None)] == [(0, 0), (1, 1)]


async def test_alerts_are_paged_by_status_and_task(store):
    entries = [OutboxEntry(alert=alert(i, f"i:{i % 2}"), status="sent" if i else "dead") for i in range(4)]
    await store.outbox.insert(entries)
    page = store.listings.alerts
    assert await page(None, None, "sent", None, 2) == [entries[3], entries[1]]
    assert await page(None, None, "sent", entries[1].alert.place, 2) == [entries[2]]
    assert await page(None, "i:0", "dead", None, 2) == [entries[0]]


async def test_a_twin_has_the_same_page_and_selector(store):
    await store.tasks.insert([document(1, userId=7, cssSelector=""), document(2, cssSelector="h1")])
    watching = store.tasks.watching
    assert [await watching(URL, None, owner) for owner in (None, "i:7", "i:8")] == ["i:1", "i:1", None]
    assert [await watching(URL, "h1", None), await watching(URL + "a", None, None)] == ["i:2", None]


@pytest.mark.parametrize(("site", "no_site"), [(True, False), ({}, None), ({"limit": 5}, "")])
async def test_a_site_is_no_twin_of_its_first_page(store, site, no_site):
    await store.tasks.insert([document(1, site=site)])
    assert await store.tasks.watching(URL, None, None) is None
    await store.tasks.insert([document(2, site=no_site)])
    assert [await store.tasks.watching(URL, None, None, each) for each in (True, False)] == ["i:1", "i:2"]
