"""A task that its site's rate keeps waiting says so, and one that waits only a moment does not."""

import pytest

from pagebell.operations.system.status import measure
from pagebell.operations.tasks.views import view_all
from pagebell_core.clock import DAY
from tests.support.bench import Bench


async def starved(bench):
    warnings = (warning for view in await view_all(bench.context) for warning in view.mistakes)
    return [warning for warning in warnings if "PAGEBELL_SITE_RATES" in warning]


@pytest.mark.parametrize(("every", "rate", "count"), [("1h", 0.02, 8), ("10s", 0.25, 7), ("10s", 2, 0)])
async def test_a_wait_past_a_minute_or_past_the_next_time_is_told(store, every, rate, count):
    bench = Bench(store, site_rate=rate)
    for number in range(10):
        await bench.add(_id=number, pageURL=f"http://slow.test/{number}", cronSyntax=None, every=every)
    await bench.poll()
    told = await starved(bench)
    assert len(told) >= count if count else told == []
    assert all("slow.test has more checks than its rate allows" in warning for warning in told)
    assert bool((await measure(bench.context, bench.bus, {})).sites) == bool(count)


async def test_downtime_is_not_blamed_on_the_rate(store):
    bench = Bench(store, site_rate=2)
    for number in range(5):
        await bench.add(_id=number, pageURL=f"http://slow.test/{number}")
    for check in await bench.poll():
        await bench.answer(check, "<p>text</p>")
    bench.clock.advance(DAY)
    assert len(await bench.poll()) == 5
    assert await starved(bench) == []
