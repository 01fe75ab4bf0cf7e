"""The contract of `History` and `Blobs`."""

import pytest

from pagebell_content.page import Page
from pagebell_core.store.blob_loading import blob_of, load_definition, load_page, load_text
from pagebell_core.store.ports import Blob
from pagebell_core.task.definition import Definition
from tests.support.records import NOW, URL, row


@pytest.mark.parametrize("key", ["i:1", "s:1", "o:" + "ab" * 12])
async def test_rows_come_back_equal(store, key):
    rows = [
        row(NOW, key, text_hash="h", text_content="招聘\0😀", truncated=True, pptr_id="w", engine="http"),
        row(NOW + 1, key, status="timeout", verdict="failed", err="slow", error_kind="timeout", attempts=3),
    ]
    await store.history.add(rows)
    assert await store.history.latest(key, 9) == rows


async def test_a_scheduled_time_is_stored_once(store):
    await store.history.add([row(1)])
    await store.history.add([row(1, reason="again"), row(1, id="another check"), row(2)])
    assert await store.history.latest("i:1", 9) == [row(1), row(2)]


async def test_rows_are_read_oldest_first_from_either_end(store):
    rows = [row(time, verdict="changed" if time % 2 else "unchanged") for time in range(6)]
    await store.history.add([*reversed(rows), row(3, "s:1")])
    assert await store.history.after("i:1", 1, 3) == rows[2:5]
    assert await store.history.latest("i:1", 2) == rows[4:]
    assert await store.history.latest("i:1", 2, "changed") == [rows[3], rows[5]]


async def test_delete_all_spares_other_tasks(store):
    await store.history.add([row(1), row(2), row(1, "s:1")])
    await store.history.delete_all("i:1")
    assert await store.history.latest("i:1", 9) == []
    assert await store.history.latest("s:1", 9) == [row(1, "s:1")]


async def test_content_is_found_by_task_and_hash(store):
    page, definition = Page(body=bytes(range(256)), content_type="text/html"), Definition(url=URL)
    blobs = [blob_of("i:1", content) for content in ("招聘".encode(), page.pack(), definition.pack())]
    await store.blobs.put([*blobs, blobs[0]], NOW)
    assert await load_text(store.blobs, "i:1", blobs[0].hash) == "招聘"
    assert await load_page(store.blobs, "i:1", blobs[1].hash) == page
    assert await load_definition(store.blobs, "i:1", definition.fingerprint) == definition
    assert await load_text(store.blobs, "i:2", blobs[0].hash) is None


async def test_delete_except_spares_what_is_kept_fresh_or_another_tasks(store):
    names = ["old", "kept", "fresh"]
    await store.blobs.put([Blob("i:2", "old", b"x"), *(Blob("i:1", name, b"x") for name in names)], NOW - 1)
    await store.blobs.put([Blob("i:1", "fresh", b"x")], NOW)
    assert await store.blobs.delete_except("i:1", ["kept"], NOW) == 1
    assert [await store.blobs.get("i:1", name) for name in names] == [None, b"x", b"x"]
    assert await store.blobs.get("i:2", "old") == b"x"


async def test_a_slow_clock_does_not_age_a_blob(store):
    for now in (NOW, NOW - 1000):
        await store.blobs.put([Blob("i:1", "fresh", b"x")], now)
    assert await store.blobs.delete_except("i:1", [], NOW) == 0
