"""The index of changes answers as a plain search through all of them would."""

import random

from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import place

TERMS = [-(2**31), -7, 1, 9, 2**31 - 1]


def change(number, finish_time):
    about = {"status": "success", "verdict": "changed", "reason": "", "finish_time": finish_time}
    return HistoryRow(
        id=f"r{number}", task_key=f"i:{number % 3}", sequence=number, begin_time=number, **about
    )


async def test_pages_over_equal_times_find_each_match_once(store):
    rng, index = random.Random(5), store.change_index
    rows = [change(number, rng.randrange(40)) for number in range(1100)]
    terms = {row.begin_time: set(rng.sample(TERMS, rng.randint(1, 3))) for row in rows}
    await store.history.add(rows)
    while waiting := await index.unindexed(400):
        await index.put([(each, terms[each.begin_time]) for each in waiting])
    await store.history.delete_all("i:0")
    kept = [row for row in rows if row.task_key != "i:0"]
    assert await index.count([9], 5000) == sum(9 in terms[row.begin_time] for row in kept)
    for limit in (3, 37) * 5:
        groups = [rng.sample(TERMS, rng.randint(1, 2)) for _ in range(rng.randint(1, 3))]
        found, before = [], place(30, "")
        while page := await index.find(groups, place(10, ""), before, limit):
            found, before = [*found, *page], page[-1].position
        matching = [row for row in kept if all(terms[row.begin_time].intersection(each) for each in groups)]
        assert sorted(each.begin_time for each in found) == [
            r.begin_time for r in matching if 10 <= r.finish_time < 30
        ]
        assert [each.position for each in found] == sorted((each.position for each in found), reverse=True)
