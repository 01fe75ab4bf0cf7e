"""Site slots, checks with side effects, and tasks that run after others."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell.operations.system.status import measure
from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import key_of
from pagebell_core.records.site import Site
from pagebell_core.task.documents import TaskDocument
from scheduler.sweep import flag_edits
from tests.support.bench import KEY, Bench


@given(st.lists(st.integers(0, 20_000), max_size=60), st.sampled_from([0.3, 2, 7, 5000]))
def test_slots_are_never_early_and_never_too_close(times, rate):
    site, slots = Site(id="a"), []
    for wanted in times:
        site, slot = site.reserve(wanted, rate, 0)
        assert wanted <= slot <= wanted + 2 * len(times) * 1000 / rate
        slots.append(slot)
    assert all(later - earlier >= 1000 / rate - 1 for earlier, later in pairwise(sorted(slots)))


def test_a_check_due_now_is_not_kept_behind_one_due_later():
    site, _ = Site(id="a").reserve(MINUTE, 2, 0)
    assert site.reserve(0, 2, 0)[1] == 0


async def test_schedulers_share_a_sites_rate_and_status_names_it_when_oversubscribed(store):
    bench = Bench(store, site_rate=2, site_rates="slow.test=0.1")
    start = bench.clock()
    for number in range(10):
        await bench.add(_id=f"slow{number}", pageURL=f"http://www.slow.test/{number}")
        await bench.add(_id=f"quick{number}", pageURL=f"http://quick.test/{number}")
    await asyncio.gather(*(bench.scheduler().poll(100) for _ in range(2)))
    checks = await bench.poll()

    def times(site):
        return sorted(check.ready_at - start for check in checks if site in check.definition.url)

    assert times("quick") == list(range(0, 5000, 500))
    assert times("slow") == list(range(0, 70_000, 10_000))
    assert [site.id for site in (await measure(bench.context, bench.bus, {})).sites] == ["www.slow.test"]
    bench.clock.advance(MINUTE)
    checks += await bench.poll()
    assert times("slow") == list(range(0, 100_000, 10_000))


async def test_a_request_does_not_wait_for_a_slot(store):
    bench = Bench(store, site_rate=0.001)
    await bench.add()
    await bench.check("a")
    await bench.request()
    assert [check.ready_at - bench.clock() for check in await bench.poll()] == [1]


async def test_a_check_with_side_effects_goes_out_five_seconds_early_at_most(bench):
    await bench.add(cronSyntax="* * * * *", method="POST")
    await bench.check("a")
    bench.clock.advance(54 * SECOND)
    assert await bench.poll() == []
    bench.clock.advance(SECOND)
    assert [check.ready_at - bench.clock() for check in await bench.poll()] == [5 * SECOND]


async def test_a_follower_is_checked_when_its_leader_changes(bench):
    async def due_after(page):
        bench.clock.advance(HOUR)
        await bench.answer(*await bench.poll(), page)
        return await bench.poll()

    await bench.add()
    await bench.check("a")
    await bench.add(_id=2, after="1", cronSyntax="0 0 1 6 *")
    await bench.answer(*await bench.poll(), "x")
    assert await due_after("a") == []
    assert [check.ticket.task_key for check in await due_after("b")] == [key_of(2)]


async def test_a_cycle_is_refused_where_it_closes_and_mends_when_it_is_broken(bench):
    await bench.add(after=3)
    await bench.add(_id=2, after=1)
    await bench.poll()
    with pytest.raises(InvalidInputError, match="3 → 2 → 1 → 3 is a cycle"):
        await bench.add(_id=3, after=2)
    await bench.store.tasks.insert(
        [TaskDocument(key_of(3), {"_id": 3, "pageURL": "http://a.test/", "after": 2})]
    )
    assert await bench.poll() == []
    assert "is a cycle" in (await bench.document(key_of(3))).fields["error"]
    assert (await bench.state(KEY)).halt is None
    await bench.edit(after=None)
    await flag_edits(bench.store, [await bench.document(key_of(3))])
    assert [check.ticket.task_key for check in await bench.poll()] == [key_of(3)]
