"""An edit of only the rules keeps the pending check and the learnt engine."""

import pytest
from msgspec.structs import replace

from pagebell_core.store.blob_loading import load_definition
from tests.support.bench import HOOK, KEY

SALE = {"appears": "sale"}
EDITS = [
    {"when": SALE},
    {"extra": {"detectMode": "2", "detectWord": "sale"}},
    {"notify": [{"url": HOOK, "when": SALE}]},
]


async def answer_as_auto(bench, check, comparison):
    result = bench.result(check, "<p>sale</p>", engine="browser" if comparison else "http")
    await bench.saver.save([replace(result, outcome=replace(result.outcome, comparison=comparison))])


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("scheduler_first", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "verdict", "events"),
    [
        ("a", "sale", "changed", ["word.found"]),
        ("a", "b", "changed", []),
        ("a", "a", "unchanged", []),
        ("sale", "sale", "unchanged", ["word.found"]),
    ],
)
async def test_the_pending_check_is_judged_by_the_edited_rules(
    bench, edit, scheduler_first, before, after, verdict, events
):
    await bench.add()
    await bench.check(before)
    check = await bench.next_check()
    await bench.edit(**edit)
    if scheduler_first:
        assert await bench.poll() == []
    await bench.answer(check, after)
    assert (await bench.verdicts(), await bench.events()) == (["baseline", verdict], events)
    row = (await bench.rows())[-1]
    judged_by = await load_definition(bench.store.blobs, KEY, row.definition)
    assert judged_by.when or judged_by.words or judged_by.target_rules
    assert row.page_hash and not row.page_too_large
    assert (await bench.check(after)).verdict == "unchanged"
    assert await bench.events() == events


async def test_a_check_that_is_published_ahead_keeps_its_time(bench):
    await bench.add(every="30s", when={"appears": "other"})
    await bench.check("a")
    [check] = await bench.poll()
    assert check.ready_at > bench.clock()
    await bench.edit(when=SALE)
    assert await bench.poll() == []
    await bench.answer(check, "sale")
    assert (await bench.rows())[-1].begin_time == check.ready_at
    assert await bench.events() == ["word.found"]


async def test_an_edit_of_a_filter_with_the_rule_still_supersedes(bench):
    await bench.add()
    check = await bench.next_check()
    await bench.edit(when=SALE, ignore=["a"])
    await bench.answer(check, "sale")
    assert (await bench.verdicts(), await bench.events()) == (["superseded"], [])


@pytest.mark.parametrize("edit", EDITS)
async def test_the_learnt_engine_outlasts_the_edit(bench, edit):
    await bench.add(engine="auto", when={"appears": "other"})
    for _ in range(3):
        await answer_as_auto(bench, await bench.next_check(), "same")
    bench.clock.now += 1000
    await bench.edit(**{"when": None, **edit})
    [check] = await bench.poll()
    assert (check.ready_at, check.strategy, check.known is not None) == (bench.clock(), "http", True)
    await answer_as_auto(bench, check, None)
    assert await bench.events() == ["word.found"]
    assert (await bench.state()).decision_state.baseline.engine is None
    await bench.edit(ignore=["a"])
    assert (await bench.next_check()).strategy == "compare"
