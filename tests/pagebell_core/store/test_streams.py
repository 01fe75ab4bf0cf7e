"""Reading all of a task's past, a stretch of it or one row, and writing it back."""

import pytest
from msgspec.structs import replace

from pagebell_core.records.alert import OutboxEntry
from pagebell_core.store.ports import Blob, FinishedCheck
from tests.support.records import NOW, alert, row, state

KEYS = ["i:1", "i:2", "i:3", "s:1"]


async def drained(batches, size):
    found = [batch async for batch in batches]
    assert all(0 < len(batch) <= size for batch in found)
    return [item for batch in found for item in batch]


@pytest.mark.parametrize("size", [1, 2, 50])
async def test_streams_give_all_that_the_named_tasks_have(store, size):
    rows = [row(time, key) for key in KEYS for time in range(3)]
    blobs = [Blob(key, name, b"data") for key in KEYS for name in "abc"]
    entries = [OutboxEntry(alert=alert(i, key), status="sent", attempts=i) for key in KEYS for i in range(3)]
    await store.history.add(rows[::-1])
    await store.blobs.put(blobs, NOW)
    await store.outbox.insert(entries[::-1])
    named = ["i:3", "i:9", "i:1"]
    assert await drained(store.history.stream(named, size), size) == rows[:3] + rows[6:9]
    assert set(await drained(store.blobs.stream(named, size), size)) == {*blobs[:3], *blobs[6:9]}
    assert await drained(store.outbox.stream(named, size), size) == entries[:3] + entries[6:9]
    assert await drained(store.outbox.stream(None, size), size) == entries


async def test_an_inserted_entry_keeps_its_delivery_and_replaces_none(store):
    dead = OutboxEntry(alert=alert(), status="dead", attempts=5, due_at=NOW, last_error="refused", version=7)
    await store.outbox.insert([dead])
    await store.outbox.insert([replace(dead, status="waiting")])
    assert await store.outbox.load([dead.alert.id, "absent"]) == {dead.alert.id: dead}


async def test_history_is_read_backwards_and_row_by_row(store):
    rows = [row(time, verdict="changed" if time % 2 else "unchanged", lag=time) for time in range(6)]
    await store.history.add(rows)
    history = store.history
    assert await history.before("i:1", 4, 2) == rows[2:4]
    assert await history.before("i:1", 5, 9, "changed") == [rows[1], rows[3]]
    assert await history.before("i:1", 4, 1, "unchanged") == [rows[2]]
    assert [await history.at("i:1", 3), await history.at("i:2", 3)] == [rows[3], None]
    assert [await history.find(key, rows[3].id) for key in ("i:1", "i:2")] == [rows[3], None]
    assert await history.finishes(0, 2) == [
        FinishedCheck(128, "changed", 5),
        FinishedCheck(127, "unchanged", 4),
    ]
    assert len(await history.finishes(126, 9)) == 3


async def test_a_state_that_arrives_ahead_of_its_document_is_not_due(store):
    saved = await store.states.save([state(next_time=NOW, edited=True, restoring=True)])
    assert await store.states.due(NOW, NOW, None, 9) == []
    await store.states.save([saved["i:1"].after_edit()])
    assert await store.states.due(NOW, NOW, None, 9) == ["i:1"]


async def test_many_blobs_are_loaded_at_once_unless_they_are_large(store):
    small, large = Blob("s:a/b", "one", b"1234"), Blob("i:1", "two", b"12345")
    await store.blobs.put([small, large], NOW)
    assert await store.blobs.load([("s:a/b", "one"), ("i:1", "two"), ("i:1", "one")], 4) == [small]
