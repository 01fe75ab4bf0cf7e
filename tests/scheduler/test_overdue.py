"""A check that never runs is not silent."""

import pytest

from pagebell_core.clock import MINUTE, SECOND
from pagebell_core.runtime.fleet import Fleet
from scheduler.overdue import warn_overdue
from scheduler.sweep import flag_edits
from tests.support.bench import HOOK, KEY


async def sweep_after(bench, wait):
    bench.clock.advance(wait)
    documents = [await bench.document()]
    states = await flag_edits(bench.store, documents)
    await warn_overdue(bench.store, documents, states, Fleet([], bench.clock()), bench.settings)
    bench.clock.advance(2 * SECOND)
    return await bench.poll()


@pytest.mark.parametrize(
    ("pin", "cause"),
    [({"pptrId": "pi"}, "no worker named 'pi'"), ({"workerId": "east"}, "no scheduler named 'east'")],
)
async def test_it_alerts_once_with_the_cause_and_recovers(bench, pin, cause):
    await bench.add(**pin)
    checks = await sweep_after(bench, 0)
    await sweep_after(bench, 9 * MINUTE)
    assert await bench.alerts() == []
    for _ in range(3):
        await sweep_after(bench, 2 * MINUTE)
    [alert] = await bench.alerts()
    assert (alert.event.error.kind, cause in alert.event.reason) == ("overdue", True)
    await bench.answer(*(checks or await bench.poll(bench.scheduler("east"))), "a")
    assert await bench.events() == ["task.failing", "task.recovered"]


async def test_a_paused_task_is_never_overdue(bench):
    await bench.add(workerId="east", paused=True)
    for wait in (0, 60 * MINUTE):
        await sweep_after(bench, wait)
    assert await bench.alerts() == []


async def test_a_task_that_becomes_invalid_says_so_once_and_recovers(bench):
    await bench.add()
    await bench.check("a")
    for selector in ("p[", "p[["):
        await bench.store.tasks.update(KEY, {"cssSelector": selector, "extra": 5})
        await sweep_after(bench, MINUTE)
    [alert] = await bench.alerts()
    assert (alert.event.error.kind, alert.target.url) == ("invalid", HOOK)
    await bench.edit(cssSelector=None, extra=None)
    await bench.check("a")
    assert await bench.events() == ["task.failing", "task.recovered"]
