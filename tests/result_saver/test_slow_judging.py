"""A result that is slow to judge is saved, however often others write its task's state meanwhile."""

import pytest
from msgspec.structs import replace

from pagebell_core.store.commit import change_states
from result_saver import judging
from tests.support.bench import KEY


def during(monkeypatch, name, interfere):
    """Have `interfere` run in each call of a step of the judging, and return the list of those calls."""
    step, calls = getattr(judging, name), []

    async def interfered(*arguments):
        calls.append(arguments)
        assert len(calls) < 5, "the result is judged again and again"
        await interfere()
        return await step(*arguments)

    monkeypatch.setattr(judging, name, interfered)
    return calls


@pytest.mark.parametrize("step", ["substitute_failure", "gather_evidence", "decide_apart"])
async def test_a_change_that_takes_longer_to_judge_than_its_interval_is_saved(bench, monkeypatch, step):
    await bench.add(every="2s")
    await bench.check("<p>Open</p>")
    check, versions = await bench.next_check(), set()

    async def let_the_scheduler_work():
        versions.add((await bench.state()).version)
        bench.clock.advance(60_000)
        await bench.poll()
        versions.add((await bench.state()).version)

    calls = during(monkeypatch, step, let_the_scheduler_work)
    await bench.answer(check, "<p>Closed</p>")
    assert (len(versions), len(calls)) == (2, 1)
    assert await bench.verdicts() == ["baseline", "changed"]
    assert await bench.events() == ["page.changed"]


async def test_a_result_is_judged_anew_if_what_the_task_remembers_has_changed(bench, monkeypatch):
    await bench.add()
    await bench.check("<p>Open</p>")
    check = await bench.next_check()

    def silence(state):
        return state.remember(replace(state.decision_state, quiet_start=True))

    calls = during(monkeypatch, "decide_apart", lambda: change_states(bench.store, [KEY], silence))
    await bench.answer(check, "<p>Closed</p>")
    assert len(calls) == 2
    assert (await bench.verdicts(), await bench.events()) == (["baseline", "changed"], [])


async def test_a_long_text_is_decided_in_a_child_process(bench, monkeypatch):
    monkeypatch.setattr(judging, "HEAVY_TEXT", 10)
    monkeypatch.setattr("result_saver.decide.diff_lines", None)
    await bench.add(when={"appears": "Closed"})
    await bench.check("<p>Open on Monday</p>")
    row = await bench.check("<p>Closed on Monday</p>")
    assert (row.verdict, await bench.events()) == ("changed", ["word.found"])
