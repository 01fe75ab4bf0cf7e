"""Scheduled rounds of a site on both stores, with the worker played by hand."""

import asyncio

import pytest
from msgspec.structs import replace

from pagebell.operations.sites.pages import list_pages
from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.page_keys import page_key
from pagebell_core.records.check import Found, Success
from pagebell_core.records.round_report import RoundReport
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.blob_loading import load_text
from result_saver.sites.crawl import FIRST_WINDOW
from result_saver.sites.rounds import RoundKeeper
from tests.support.bench import KEY, UNAVAILABLE, Bench
from tests.support.waiting import eventually

ROOT = "http://127.0.0.1:1/"
MAIL = "mailto:reader@example.com"


def url(number):
    return f"{ROOT}p{number}"


class SiteBench(Bench):
    def __init__(self, store, **settings):
        super().__init__(store, **settings)
        self.pages = {}
        self.checks = []
        self.unanswered = set()
        """The addresses whose checks no worker answers."""

    async def add_site(self, count, **fields):
        self.pages = {url(number): f"<p>Page {number}" for number in range(count)}
        await self.add(**{"pageURL": ROOT, "site": True, "notify": [MAIL], **fields})

    async def until(self, condition):
        """Run the scheduler, a worker and a new saver's keeper until the condition holds."""
        role_loop = RoleLoop()
        keeper = RoundKeeper(self.store, self.settings, self.clock, role_loop, self.saver.save_parked)
        running = asyncio.create_task(keeper.run())

        async def step():
            for check in await self.poll():
                await self._work(check)
            return await condition()

        try:
            await eventually(step, 60)
        finally:
            role_loop.stop()
            await running

    async def round(self):
        """Run to the end of the next round, and return the site's row."""
        before = len(await self.rows())

        async def has_ended():
            return len(await self.rows()) > before

        await self.until(has_ended)
        return (await self.rows())[-1]

    async def next_round(self):
        self.clock.now = (await self.state()).next_check_at
        return await self.round()

    async def until_only_unanswered_are_left(self):
        async def is_stuck():
            self.clock.advance(100)
            round_ = (await self.state()).round
            return round_ and round_.checked == len(self.pages) - len(self.unanswered)

        await self.until(is_stuck)

    async def reports(self):
        hashes = [alert.event.current.text_hash for alert in await self.alerts() if alert.event.current]
        return [RoundReport.from_json(await load_text(self.store.blobs, KEY, each)) for each in hashes]

    async def _work(self, check):
        self.checks.append(check)
        if check.definition.url in self.unanswered or (check.discover and check.ready_at > self.clock()):
            self.restart() if check.discover else None
            return
        self.clock.now = max(self.clock.now, check.ready_at)
        if check.discover:
            listed = self.result(check, Success(text_hash="", length=0, extractor=0))
            result = replace(listed, found=Found.of(self.pages))
        else:
            result = self.result(check, self.pages[check.definition.url])
        assert await self.saver.save([result, result]) == {}


@pytest.fixture
async def bench(store):
    made = SiteBench(store, scan_interval="1s")
    yield made
    await made.saver.aclose()


async def test_rounds_follow_the_schedule_and_check_each_page_once(bench):
    await bench.add_site(3)
    first = await bench.round()
    bench.pages[url(1)] = "<p>Edited"
    second = await bench.next_round()

    assert (first.verdict, second.reason) == ("baseline", "1 page changed")
    assert second.begin_time - first.begin_time == HOUR
    assert sorted(check.definition.url for check in bench.checks) == sorted([ROOT, *bench.pages] * 2)
    assert await bench.verdicts(page_key(KEY, url(1))) == ["baseline", "changed"]
    assert [report.counts for report in await bench.reports()] == [{"page.changed": 1}]
    assert [each.key for batch in [b async for b in bench.store.tasks.stream(10)] for each in batch] == [KEY]


async def test_pages_keep_to_the_rate_and_leave_slots_to_other_tasks(store):
    bench = SiteBench(store, site_rate=0.5)
    await bench.add_site(30)
    bench.unanswered = set(bench.pages)

    async def has_published():
        return len(bench.checks) > 1

    await bench.until(has_published)
    slots = sorted(check.ready_at - bench.clock() for check in bench.checks[1:])
    assert slots == list(range(2000, 18_000, 2000))


@pytest.mark.parametrize(("seconds_a_page", "grows"), [(0, True), (1, False)])
async def test_without_a_rate_only_pages_that_finish_quickly_widen_the_window(bench, seconds_a_page, grows):
    await bench.add_site(150)
    bench.unanswered, backlogs = set(bench.pages), []

    async def has_ended():
        waiting, bench.checks = [check for check in bench.checks if not check.discover], []
        backlogs.append(len(waiting))
        for check in waiting:
            bench.clock.advance(seconds_a_page * SECOND)
            await bench.answer(check, "<p>A page")
        return await bench.rows()

    await bench.until(has_ended)
    assert (sum(backlogs), max(backlogs) > FIRST_WINDOW) == (150, grows)


async def test_a_pause_ends_the_round_and_its_findings_are_told_with_the_next(bench):
    await bench.add_site(3, focus="page")
    await bench.round()
    bench.pages[url(0)], bench.unanswered = "<p>Edited", {url(2)}
    bench.clock.advance(HOUR)
    await bench.until_only_unanswered_are_left()
    await bench.edit(paused=True)
    await bench.poll()
    assert ((await bench.round()).reason, await bench.alerts()) == ("the task is paused", [])

    await bench.answer(next(c for c in reversed(bench.checks) if c.definition.url == url(2)), "<p>Page 2")
    bench.unanswered = set()
    await bench.edit(paused=False)
    await bench.round()
    [report] = await bench.reports()
    assert [entry.label.url for entry in report.entries] == [url(0)]


async def test_an_edit_during_a_round_raises_no_alert_and_hides_none(bench):
    await bench.add_site(3, focus="content")
    await bench.round()
    bench.pages[url(0)], bench.unanswered = "<p>Page 0<p>Edited", {url(2)}
    bench.clock.advance(HOUR)
    await bench.until_only_unanswered_are_left()
    await bench.edit(ignore=["Page"])
    bench.unanswered = set()
    await bench.answer(next(c for c in reversed(bench.checks) if c.definition.url == url(2)), "<p>Page 2")

    async def has_alerted():
        return await bench.alerts()

    await bench.until(has_alerted)
    [report] = await bench.reports()
    assert [(entry.label.url, entry.current) for entry in report.entries] == [(url(0), "0\nEdited")]


@pytest.mark.parametrize(("every", "tries"), [("1h", 3), ("10s", 1)])
async def test_a_failing_page_is_tried_again_only_until_the_next_round_is_due(bench, every, tries):
    await bench.add_site(2, every=every)
    bench.pages[url(1)], began = UNAVAILABLE, bench.clock()

    async def has_ended():
        state = (await bench.store.states.load([page_key(KEY, url(1))])).get(page_key(KEY, url(1)))
        bench.clock.now = max(bench.clock.now, state.pending.ready_at if state and state.pending else 0)
        return await bench.rows()

    await bench.until(has_ended)
    [row] = await bench.rows(page_key(KEY, url(1)))
    assert (row.attempts, bench.clock() - began < 5 * MINUTE) == (tries, True)
    assert (await bench.rows())[0].reason == "the first round found 1 page; 1 page could not be read"


async def test_each_rule_gets_a_report_of_its_own(bench):
    picky = {"url": "mailto:picky@example.com", "when": {"appears": "recall"}}
    await bench.add_site(3, notify=[MAIL, picky])
    await bench.round()
    bench.pages |= {url(0): "<p>A recall", url(1): "<p>A sale"}
    await bench.next_round()
    told = {
        alert.target.label: sorted(entry.label.url for entry in report.entries)
        for alert, report in zip(await bench.alerts(), await bench.reports(), strict=True)
    }
    assert told == {MAIL: [url(0), url(1)], picky["url"]: [url(0)]}


async def test_quiet_hours_hold_the_message_of_a_round(bench):
    await bench.add_site(1, quietHours="00:00-07:00")
    await bench.round()
    bench.pages[url(0)] = "<p>Edited"
    row = await bench.next_round()
    assert ("held until 2030-01-01T07:00" in row.reason, await bench.alerts()) == (True, [])


async def test_the_changes_of_pages_follow_the_owner_of_their_site(bench):
    async def listed(owner):
        changes = await bench.store.listings.changes(owner, None, 10)
        alerts = await bench.store.listings.alerts(owner, None, "waiting", None, 10)
        return {each.task_key for each in changes}, {each.alert.task.key for each in alerts}

    await bench.add_site(1, userId="ann", notify=["http://127.0.0.1:1/hook"])
    await bench.round()
    bench.pages[url(0)] = "<p>Edited"
    await bench.next_round()
    everything = ({KEY, page_key(KEY, url(0))}, {page_key(KEY, url(0))})
    assert await listed("s:ann") == everything
    await bench.edit(userId="bob")
    assert (await listed("s:ann"), await listed("s:bob")) == ((set(), set()), everything)


async def test_pages_are_listed_by_their_last_change_across_cursors(bench):
    await bench.add_site(5)
    await bench.round()
    bench.pages[url(3)] = "<p>Edited"
    await bench.next_round()
    site, seen, cursor = await bench.document(), [], None
    for _ in range(3):
        found = await list_pages(bench.context, site, cursor, 2)
        seen, cursor = [*seen, *(page.url for page in found.items)], found.next
    assert (seen[0], sorted(seen), cursor) == (url(3), sorted(bench.pages), None)
    assert [page.url for page in (await list_pages(bench.context, site, search="P4")).items] == [url(4)]
