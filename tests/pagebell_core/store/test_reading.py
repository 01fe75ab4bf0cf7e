"""Tasks that were read lately are remembered, which must never show."""

import weakref

from pagebell_core.store import task_loading as reading
from pagebell_core.task.documents import TaskDocument


async def read(store, zone="UTC", **fields):
    document = TaskDocument("i:1", {"_id": 1, "pageURL": "https://example.com/", **fields})
    return (await reading.read_tasks(store, [document], zone))["i:1"]


async def test_only_the_same_document_in_the_same_zone_is_not_read_again(store):
    first = await read(store, cssSelector="h1")
    assert await read(store, cssSelector="h1", nextExecuteTime=5) is first
    assert (await read(store, cssSelector="h2")).selectors == ("h2",)
    assert (await read(store, "Asia/Tokyo", cssSelector="h1")).timezone == "Asia/Tokyo"


async def test_large_and_old_tasks_are_forgotten(store):
    large = {"other": "x" * reading.SMALL_DOCUMENT}
    assert await read(store, **large) is not await read(store, **large)
    first = weakref.ref(await read(store))
    assert await read(store) is first()
    for number in range(reading.RECENT_TASKS):
        await read(store, other=number)
    assert first() is None


async def test_a_task_that_is_still_in_use_is_not_read_again(store):
    first = await read(store)
    for number in range(reading.RECENT_TASKS):
        await read(store, other=number)
    assert await read(store) is first
