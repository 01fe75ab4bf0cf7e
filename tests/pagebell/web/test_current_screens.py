"""A screen says what is so now, and a button on an old page does only what that page showed."""

from msgspec.structs import replace
from playwright.async_api import expect
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.history.inbox import count_unread
from pagebell_core.clock import MINUTE
from pagebell_core.records.check import SelectorRepair
from pagebell_core.store.commit import change_states
from tests.pagebell.web.test_changes_page import store_change
from tests.pagebell.web.test_task_in_browser import check, watch
from tests.pagebell.web.test_task_page import checked, shown
from tests.result_saver.test_holds import see
from tests.support.bench import KEY
from tests.support.web import sqlite_only


async def test_a_change_says_held_until_only_while_its_alert_is_held(web):
    async def holds():
        pages = [await shown(web, path) for path in ("/", "/tasks/1", "/tasks/1/diff")]
        return [each.css_first("main").text().lower().count("held until") for each in pages]

    await web.bench.add(cronSyntax="0 0 1 7 *", extra={"alertDebounce": "10m"})
    await see(web.bench, *"abcd")
    assert await holds() == [2, 2, 1]
    web.clock.advance(10 * MINUTE)
    await web.bench.poll()
    assert (len(await web.bench.alerts()), await holds()) == (2, [0, 0, 0])
    await see(web.bench, "e")
    assert await holds() == [1, 1, 1]


@sqlite_only
async def test_mark_all_read_on_an_older_page_leaves_what_came_after_the_first(web):
    for time in range(31):
        await store_change(web.store, "old", f"new{time}", time)
    older = (await shown(web, "/")).css_first("[rel=next]").attributes["href"]
    await store_change(web.store, "old", "unseen", 40)
    for address, unread in ((older.partition("&seen=")[0], 31), (older, 1)):
        until = LexborHTMLParser((await web.client.get(address)).text).css_first("#read-all [name=until]")
        await web.client.post("/changes/read-all", data={"until": until.attributes["value"]})
        assert (await count_unread(web.context)).number == unread


@sqlite_only
async def test_a_repair_is_refused_once_it_is_replaced_or_the_page_has_recovered(web):
    async def accept(selector):
        answer = await web.client.post("/tasks/1/repair", data={"selector": selector}, follow_redirects=True)
        return answer.text

    await checked(web, "a", cssSelector="body")
    repair = SelectorRepair(selectors=(".new",), text="a")
    await change_states(web.store, [KEY], lambda s: s.remember(replace(s.decision_state, repair=repair)))
    assert "a later check proposed another" in await accept(".earlier")
    await web.bench.check("a")
    assert "the page or the task has changed since" in await accept(".new")
    assert (await web.bench.document()).fields["cssSelector"] == "body"


@sqlite_only
async def test_the_alerts_tab_shows_a_new_alert_and_its_delivery_by_itself(live, page, site):
    await watch(live, site, "<p>Doors open at nine</p>")
    await page.goto("/tasks/a%2Fb/alerts")
    await expect(page.get_by_text("No alerts yet")).to_be_visible()
    await check(live, site, "<p>Doors open at ten</p>")
    await expect(page.locator(".alerts .badge")).to_have_text("sent")
