"""The inbox and its feed."""

import json
from xml.etree import ElementTree

import pytest_asyncio
from playwright.async_api import expect
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.accounts.tokens import create_token
from pagebell.operations.history.inbox import count_unread
from pagebell_core.ids import id_of
from pagebell_core.store.blob_loading import blob_of
from tests.pagebell_content.focus.pages import site_page
from tests.support.records import document, row
from tests.support.waiting import eventually
from tests.support.web import open_live, sqlite_only

ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest_asyncio.fixture(loop_scope="session")
async def live(open_store, web_settings):
    store = await open_store()
    try:
        async with open_live(store, roles=(), **web_settings) as opened:
            yield opened
    finally:
        await store.close()


async def store_change(store, old, new, time=1, task_id=1, reason="1 line changed", **fields):
    task = document(task_id, **fields)
    blobs = [blob_of(task.key, text.encode()) for text in (old, new)]
    await store.tasks.insert([task])
    await store.blobs.put(blobs, 0)
    hashes = {"previous_hash": blobs[0].hash, "text_hash": blobs[1].hash}
    await store.history.add([row(time, task.key, verdict="changed", reason=reason, **hashes)])


async def shown(client, path="/"):
    answer = await client.get(path)
    assert answer.status_code == 200
    return LexborHTMLParser(answer.text)


def texts(tree, selector):
    return [node.text().strip() for node in tree.css(selector)]


async def test_a_change_shows_its_words_and_leads_to_its_diff(web):
    await web.bench.add(extra={"alias": "Fees"})
    await web.bench.check("<p>The fee is 120 euros</p>")
    assert "Nothing has changed yet" in (await shown(web.client)).text()
    changed = await web.bench.check("<p>The fee is 145 euros</p>")
    tree = await shown(web.client)
    assert texts(tree, ".unread h2, .unread del, .unread ins, .words .muted") == ["Fees", "120", "145"]
    link = tree.css_first(".open").attributes["href"]
    assert link == f"/tasks/1/diff?to={changed.begin_time}"
    assert "145" in (await shown(web.client, link)).text()


async def test_minor_changes_are_folded_and_never_unread(web):
    await web.bench.add()
    for page in (
        site_page(),
        site_page("Free.", "Blog"),
        *(site_page("Free.", f"Menu{n}") for n in range(7)),
    ):
        await web.bench.check(page)
    tree = await shown(web.client)
    assert texts(tree, ".unread h2, .unread ins") == ["Moorings | Harbour", "Free"]
    assert texts(tree, ".unread .clipped") == [(await web.bench.document()).fields["pageURL"]]
    assert texts(tree, ".minor summary")[0].startswith("7 minor changes")
    assert (len(tree.css(".minor li")), len(tree.css(".unread")), tree.css(".minor form")) == (5, 1, [])
    assert len((await shown(web.client, "/?minor=1")).css(".inbox li")) == 7
    first = (await web.client.get("/api/v1/changes?minor=true&limit=4")).json()
    rest = (await web.client.get(f"/api/v1/changes?minor=true&cursor={first['nextCursor']}")).json()
    assert [(each["minor"], each["unread"]) for each in first["items"] + rest["items"]] == [(True, False)] * 7
    assert (await web.client.get("/api/v1/changes?minor=true&unread=true")).json()["items"] == []
    for path in ("/tasks", "/tasks/1", "/changes.atom"):
        assert "Moorings | Harbour" in (await web.client.get(path)).text


@sqlite_only
async def test_a_list_is_told_by_its_items_and_says_why_no_alert_went_out(web):
    await web.bench.add(items="li", notify=[])
    await web.bench.check("<li>Baker</li><li>Welder</li>")
    await web.bench.check("<li>Pilot</li><li>Welder</li>")
    tree = await shown(web.client)
    assert texts(tree, "ins, del, .words .muted") == ["Pilot", "Baker", "No alert, because no target is set."]


@sqlite_only
async def test_a_price_does_not_repeat_the_name_above_it(web):
    await web.bench.add(price=True, extra={"alias": "Kettle"})
    for price in (40, 30):
        offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
        product = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
        await web.bench.check(f"<script type='application/ld+json'>{product}</script><p>Buy")
    assert texts(await shown(web.client), ".words span") == ["40.00 → 30.00 EUR (\N{MINUS SIGN}25%)"]


@sqlite_only
async def test_a_text_that_is_too_large_for_a_row_leaves_the_reason(web):
    await store_change(web.store, "a", "b" * 2_000_000)
    assert texts(await shown(web.client), ".words") == ["1 line changed."]


@sqlite_only
async def test_paging_and_marks_work_without_scripts(web):
    for time in range(31):
        await store_change(web.store, "old", f"new{time}", time)
    first = await shown(web.client)
    older = await shown(web.client, first.css_first("[rel=next]").attributes["href"])
    assert (len(first.css(".inbox > li")), texts(older, "ins")) == (30, ["new0"])
    await store_change(web.store, "old", "meanwhile", 40)
    await web.client.post(
        "/changes/read-all", data={"until": first.css_first("[name=until]").attributes["value"]}
    )
    back = await web.client.post("/changes/read?unread=1", data={"task": "1", "time": 5, "read": 0})
    assert texts(await shown(web.client, back.headers["location"]), "ins") == ["meanwhile", "new5"]


async def test_the_feed_is_xml_whatever_a_page_held_and_only_its_reader_s(web):
    ann = await web.as_member()
    odd = "<script>]]>&\0\x0b\uffff"
    await store_change(web.store, "old", odd, userId=id_of(ann.user_key), extra={"alias": odd}, tags=[odd])
    await store_change(web.store, "old", "private", task_id=2)
    _, secret = await create_token(ann.context, ann.user, "reader")
    assert (await web.client.get("/changes.atom")).status_code == 401
    answer = await web.client.get("/changes.atom", auth=("ann", secret))
    [entry] = ElementTree.fromstring(answer.content).findall("entry", ATOM)
    clean = "<script>]]>&\ufffd\ufffd\ufffd"
    assert entry.findtext("title", namespaces=ATOM) == f"{clean}: old → {clean}"
    assert entry.find("link", ATOM).get("href") == web.url("/tasks/1/diff?to=1")
    assert texts(LexborHTMLParser(entry.findtext("content", namespaces=ATOM)), "ins") == [clean]


@sqlite_only
async def test_the_inbox_is_read_with_the_keyboard(live, page):
    await page.goto("/")
    await expect(page.get_by_label("Which page should be watched?")).to_be_focused()
    for time in range(4):
        await store_change(live.store, "old", f"<b>new{time}</b>" + "w" * 200, time)
    await page.set_viewport_size({"width": 390, "height": 700})
    await page.goto("/")
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    for key in "jjjkm":
        await page.keyboard.press(key)
    await expect(page.locator("#unread-count")).to_have_text("3")
    await expect(page.locator(".inbox > :not(.unread)")).to_contain_text("<b>new2</b>")
    await page.keyboard.press("?")
    await expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    for key in ("Escape", "j", "Enter"):
        await page.keyboard.press(key)
    await page.wait_for_url("**/tasks/1/diff?to=1")

    async def two_are_unread():
        return (await count_unread(live.context)).number == 2

    await eventually(two_are_unread)
    await page.goto("/?unread=1")
    await page.keyboard.press("Shift+A")
    await expect(page.get_by_text("You have read everything.")).to_be_visible()
