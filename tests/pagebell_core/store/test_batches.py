"""Batches of no items and of very many."""

from msgspec.structs import replace

from pagebell_core.store.ports import ScheduleAnnotation
from tests.support.records import NOW, alert, document, pending, row, state


async def test_empty_batches_do_nothing(store):
    assert await store.tasks.insert([]) == set()
    for read in (store.tasks.load, store.states.load, store.outbox.heads, store.users.emails):
        assert await read([]) == {}
    for save in (store.states.save, store.outbox.save):
        assert await save([]) == {}
    for write in (store.tasks.annotate, store.history.add, store.outbox.add, store.heartbeats.put):
        assert await write([]) is None
    assert await store.blobs.put([], NOW) is None


async def test_a_limit_of_zero_is_nothing_and_not_everything(store):
    await store.tasks.insert([document("a", extra={"alias": "a"})])
    await store.states.save([state(edited=True, pending=pending(0, queue="a"))])
    await store.history.add([row()])
    await store.outbox.add([alert()])
    for limit in (0, 1):
        found = [
            await store.tasks.named("a", limit),
            await store.tasks.starting_with("a", limit),
            await store.tasks.touched(NOW, None, limit),
            await store.states.due(NOW, NOW, None, limit),
            await store.states.waiting_in("a", NOW, limit),
            await store.history.after("i:1", 0, limit),
            await store.history.latest("i:1", limit),
            await store.outbox.due(NOW, limit),
            await store.outbox.of_task("i:1", limit=limit),
        ]
        assert [len(items) for items in found] == [limit] * len(found)


async def test_more_keys_than_sqlite_has_variables(store):
    await store.tasks.insert([document(39_999)])
    assert list(await store.tasks.load([f"i:{i}" for i in range(40_000)])) == ["i:39999"]


async def test_each_state_of_a_large_batch_wins_or_loses_alone(store):
    """Too many and too large for one statement, and with names that look like operators."""
    odd = {"$a.b": 1}
    first = await store.states.save([state(f"i:{n}") for n in range(300)])
    await store.states.save([first["i:7"], first["i:299"]])
    await store.states.delete("i:8")
    large = {f"i:{n}": "$" + "x" * 1_000_000 for n in range(100, 118)}
    changed = [
        replace(each, debounce_until=odd, document_digest=large.get(key, f"${key}"))
        for key, each in first.items()
    ]
    saved = await store.states.save([*changed, state("i:300")])
    assert first.keys() - saved.keys() == {"i:7", "i:8", "i:299"}
    assert await store.states.load(saved) == saved
    assert [each.document_digest for each in (await store.states.load(["i:7", "i:8"])).values()] == [None]


async def test_moving_many_times_on_spares_the_one_that_was_edited_meanwhile(store):
    await store.tasks.insert([document(n, nextExecuteTime=NOW + n) for n in range(300)])
    loaded = await store.tasks.load([f"i:{n}" for n in range(300)])
    await store.tasks.update("i:7", {"nextExecuteTime": NOW + 8})
    await store.tasks.annotate(
        [ScheduleAnnotation(loaded[f"i:{n}"], NOW + n + 1000, None) for n in range(300)]
    )
    times = {key: each.fields["nextExecuteTime"] for key, each in (await store.tasks.load(loaded)).items()}
    assert times == {f"i:{n}": NOW + n + 1000 for n in range(300)} | {"i:7": NOW + 8}
