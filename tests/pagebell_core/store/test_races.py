"""Conditional writes, from several connections at once."""

import asyncio
from collections import Counter

from msgspec.structs import replace

from pagebell_core.store.commit import change_states, copy_out
from tests.support.records import NOW, alert, document, row, state

KEYS = [f"i:{i}" for i in range(50)]


async def winners(rivals, write):
    return Counter(key for won in await asyncio.gather(*map(write, rivals)) for key in won)


async def test_each_task_is_new_to_one_writer(rivals):
    documents = [document(i) for i in range(len(KEYS))]
    assert await winners(rivals, lambda store: store.tasks.insert(documents)) == Counter(KEYS)


async def test_each_state_is_created_and_replaced_by_one_writer(rivals):
    new = [state(key) for key in KEYS]
    assert await winners(rivals, lambda store: store.states.save(new)) == Counter(KEYS)
    stored = list((await rivals[0].states.load(KEYS)).values())
    assert await winners(rivals, lambda store: store.states.save(stored)) == Counter(KEYS)


async def test_no_change_is_lost(rivals):
    async def sign(store, bit):
        await change_states(store, KEYS, lambda old: replace(old, sequence=old.sequence | 1 << bit))

    await asyncio.gather(*(sign(store, bit) for bit, store in enumerate(rivals * 3)))
    assert [found.sequence for found in (await rivals[0].states.load(KEYS)).values()] == [2**12 - 1] * 50


async def test_each_alert_is_copied_once_and_claimed_by_one_notifier(rivals):
    committed = state(rows=tuple(map(row, range(50))), alerts=tuple(map(alert, range(50))))
    await asyncio.gather(*(copy_out(store, [committed]) for store in rivals))
    assert await rivals[0].history.latest("i:1", 999) == list(committed.rows)
    claims = [replace(entry, claimed=True) for entry in await rivals[0].outbox.due(NOW, 999)]
    expected = Counter(item.id for item in committed.alerts)
    assert await winners(rivals, lambda store: store.outbox.save(claims)) == expected


async def test_edits_of_different_fields_all_stand(rivals):
    await rivals[0].tasks.insert([document()])
    await asyncio.gather(*(store.tasks.update("i:1", {f"f{i}": i}) for i, store in enumerate(rivals)))
    assert await rivals[0].tasks.load(["i:1"]) == {"i:1": document(f0=0, f1=1, f2=2, f3=3)}


async def test_processes_may_open_a_new_store_at_once(open_store):
    stores = await asyncio.gather(*(open_store() for _ in range(4)))
    won = await winners(stores, lambda store: store.tasks.insert([document()]))
    for store in stores:
        await store.close()
    assert won == {"i:1": 1}
