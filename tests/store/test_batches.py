"""Batches of no items and of very many."""

from tests.support.records import NOW, alert, document, pending, row, state


async def test_empty_batches_do_nothing(store):
    assert await store.tasks.insert([]) == set()
    for read in (store.tasks.load, store.states.load, store.outbox.heads, store.users.emails):
        assert await read([]) == {}
    for save in (store.states.save, store.outbox.save):
        assert await save([]) == {}
    for write in (store.tasks.annotate, store.history.add, store.outbox.add, store.members.put):
        assert await write([]) is None
    assert await store.blobs.put([], NOW) is None


async def test_a_limit_of_zero_is_nothing_and_not_everything(store):
    await store.tasks.insert([document("a", extra={"alias": "a"})])
    await store.states.save([state(edited=True, pending=pending(0, lane="a"))])
    await store.history.add([row()])
    await store.outbox.add([alert()])
    for limit in (0, 1):
        found = [
            await store.tasks.named("a", limit),
            await store.tasks.starting_with("a", limit),
            await store.tasks.touched(NOW, None, limit),
            await store.states.due(NOW, NOW, None, limit),
            await store.states.in_lane("a", NOW, limit),
            await store.history.after("i:1", 0, limit),
            await store.history.latest("i:1", limit),
            await store.outbox.due(NOW, limit),
            await store.outbox.of_task("i:1", limit=limit),
        ]
        assert [len(items) for items in found] == [limit] * len(found)


async def test_more_keys_than_sqlite_has_variables(store):
    await store.tasks.insert([document(39_999)])
    assert list(await store.tasks.load([f"i:{i}" for i in range(40_000)])) == ["i:39999"]
