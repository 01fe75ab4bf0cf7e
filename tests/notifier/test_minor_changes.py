"""The count of minor changes in a digest."""

from notifier.service import send_alerts
from pagebell_core.clock import DAY, MINUTE
from tests.pagebell_content.focus.pages import site_page
from tests.support.bench import Bench, working
from tests.support.records import document, row
from tests.support.waiting import eventually


async def test_a_digest_counts_its_tasks_minor_changes_since_the_one_before(store, site):
    bench = Bench(store)
    await bench.add(notify=site.url(), digest="23:00")
    await bench.check(site_page())
    await store.tasks.insert([document(2, notify=site.url("/other"), digest="23:00")])
    await store.history.add([row(bench.clock(), "i:2", verdict="changed", minor=True)])
    await bench.edit("i:2", paused=True)

    async def day(*pages):
        for page in pages:
            await bench.check(page)
        bench.clock.advance(DAY)
        for check in await bench.poll():
            await bench.answer(check, pages[-1])
        bench.clock.advance(MINUTE)

    async def digest(number):
        async def is_sent():
            return await store.outbox.count("sent") == number

        async with working(lambda role_loop: send_alerts(store, bench.settings, bench.clock, role_loop)):
            await eventually(is_sent)
        return site.requests()[-1].json()

    await day(site_page(menu="Blog"))
    assert await bench.alerts() == []
    await day(site_page(menu="Shop"), site_page("Free.", "Shop"))
    first = await digest(1)
    assert (first["minor"]["count"], first["minor"]["more"], first["total"]) == (2, False, 1)
    await day(site_page("Free.", "News"), site_page("Dear.", "News"))
    assert (await digest(2))["minor"]["count"] == 1
