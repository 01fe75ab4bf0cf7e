import asyncio
import re

import pytest
from playwright.async_api import expect

from browser_worker.network.refresh import HEAD_BYTES
from pagebell.operations.tasks.editing import add_task, load_task
from tests.support.waiting import eventually
from tests.support.web import open_live, open_page, sqlite_only

pytestmark = [sqlite_only, pytest.mark.browser]
expect.set_options(timeout=30_000)

SHOP = """<!doctype html><title>Tea shop</title><link rel="stylesheet" href="/style.css"><h1>Tea</h1>
<ul><li class="card"><h3>Kettle</h3><p class="price">39 <small class="advert">hurry</small></p>
<li class="card"><h3>Teapot</h3><p class="price">24</p></ul>"""

HOSTILE = """<!doctype html><html onclick="RUN"><base href="FAR/" target="_top">
<meta http-equiv="refresh" content="0;url=FAR/refresh"><link rel="prefetch" href="FAR/prefetch">
<script src="FAR/script"></script><script>RUN</script>
<style>h1 { background: u\\72l(FAR/escaped) } p { background: image-set("FAR/set" 1x) }</style>
<body onload="RUN"><h1 onmouseover="RUN">Title</h1><img src="data:," onerror="RUN">
<p><a id="script" href="javascript:RUN">script link</a> <a id="away" href="FAR/link" ping="FAR/ping">link</a>
<form action="FAR/form"><input autofocus onfocus="RUN">
<button id="send" formaction="FAR/button">Send</button></form>
<svg onload="RUN" width="20" height="20"><script>RUN</script><image href="FAR/svg"/><use href="FAR/use#a"/>
<foreignObject><iframe src="FAR/foreign"></iframe></foreignObject></svg>
<iframe src="FAR/frame"></iframe><iframe srcdoc="<script>RUN</script>"></iframe>
<object data="FAR/object"></object>
<embed src="FAR/embed"><video src="FAR/video" poster="FAR/poster" autoplay></video>
<p id="words">&lt;img src=FAR/text onerror="RUN"&gt;</p>"""


async def choose(page, site):
    await page.goto("/")
    await page.get_by_label("Which page").fill(site.url())
    await page.get_by_role("button", name="Choose what").click()
    await page.wait_for_url(re.compile("/add"))


async def first_check(live, page):
    await page.get_by_role("button", name="Add task").click()
    await page.wait_for_url(re.compile("/tasks/"))
    document = await load_task(live.context, page.url.rpartition("/")[2])
    [row] = await eventually(lambda: live.store.history.after(document.key, 0, 1))
    return document.fields, row


async def test_add_by_touch_on_a_phone_with_no_browser_on_the_server(chromium, live, site):
    site.serve("/", SHOP)
    site.serve("/style.css", "h1 { color: rgb(1, 2, 3) }", content_type="text/css")
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "timezone_id": "Europe/Berlin"}
    async with open_page(chromium, live.address, **phone) as page:
        await (await live.as_admin()).show_in(page)
        await page.goto("/add")
        await page.get_by_label("Which page").fill(site.url().removeprefix("http://"))
        await page.get_by_role("button", name="Choose what").tap()
        copy, text = page.frame_locator("iframe"), page.locator(".watched pre")
        await expect(copy.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        await copy.locator("h1").tap()
        await expect(text).to_have_text("Tea")
        await copy.locator("h1").tap()
        await copy.get_by_text("24").tap()
        await expect(text).to_have_text("24")
        await page.get_by_role("button", name="All like this").tap()
        await expect(text).to_have_text("39 hurry 24")
        await page.get_by_role("radio", name="Exclude").tap()
        await copy.get_by_text("hurry").tap()
        await expect(text).to_have_text("39 24")
        await page.get_by_role("button", name="Weekdays").tap()
        await expect(page.get_by_text("At 09:00, Monday through Friday (Europe/Berlin)")).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        assert len(site.requests("/")) == 1
        fields, row = await first_check(live, page)
        assert page.problems == []
    assert (fields["cssSelector"], fields["remove"]) == (".price", [".advert"])
    assert (fields["extra"], fields["cronSyntax"]) == ({"alias": "Tea shop"}, "0 9 * * mon-fri")
    assert (row.text_content, row.engine) == ("39\n24", "http")


async def test_add_a_list_that_a_script_writes(chromium, browser_path, store, site, web_settings):
    site.serve("/", "<h1>Jobs</h1><ul></ul><script src=/jobs.js></script>")
    script = "document.querySelector('ul').innerHTML = '<li class=job>Cook<li class=job>Baker'"
    site.serve("/jobs.js", script, content_type="text/javascript")
    async with (
        open_live(store, browser=browser_path, **web_settings) as live,
        open_page(chromium, live.address) as page,
    ):
        await choose(page, site)
        await page.get_by_role("radio", name="List").check()
        await page.frame_locator("iframe").get_by_text("Cook").click()
        await expect(page.get_by_label("Each item")).to_have_value(".job")
        await expect(page.get_by_text("Read with the browser")).to_be_visible()
        shown = await page.locator(".watched pre").text_content()
        _, row = await first_check(live, page)
        assert page.problems == []
    assert (row.text_content, row.engine) == (shown, "browser")
    assert shown == "Baker\nCook"


async def test_a_link_waits_for_load_and_each_kind_shows_what_it_would_watch(live, page, site):
    site.serve("/", SHOP.replace("24", "€24"))
    await page.goto(f"/add?url={site.url()}")
    watched = page.locator(".watched")
    await expect(watched).to_contain_text("Load the page")
    assert site.requests() == []
    await page.get_by_role("button", name="Load").click()
    await page.get_by_role("radio", name="Picture").check()
    await expect(watched.locator(".notice")).to_contain_text("browser")
    await page.get_by_role("radio", name="A word").check()
    await page.get_by_label("Words").fill("sold out")
    await expect(watched).to_contain_text("Teapot")
    await page.get_by_role("radio", name="Price").check()
    await expect(watched).to_contain_text("declares no price")
    await page.frame_locator("iframe").get_by_text("€24").click()
    await expect(watched).to_contain_text("Price: 24.00 EUR")
    fields, row = await first_check(live, page)
    assert (fields["price"], fields["extra"], "visual" in fields) == (True, {"alias": "Tea shop"}, False)
    assert row.text_content == "Price: 24.00 EUR\nProduct: Tea"


async def test_edit_with_a_typed_selector(live, page, site):
    site.serve("/", SHOP)
    fields = {"_id": 1, "pageURL": site.url(), "cssSelector": "h1", "paused": True, "other": {"mine": "no"}}
    document = await add_task(live.context, fields)
    await page.goto("/tasks/1/edit")
    lit = page.frame_locator("iframe").locator("[data-pagebell-as=watch]")
    await expect(lit).to_have_text(["Tea"])
    await expect(page.get_by_label("Other fields")).to_be_hidden()
    await page.get_by_label("Selectors").fill("h3[")
    await expect(page.locator("#cssSelector-error")).to_contain_text("not a CSS selector")
    await page.get_by_label("Selectors").fill("//h3")
    await expect(lit).to_have_text(["Kettle", "Teapot"])
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved.")).to_be_visible()
    saved = (await load_task(live.context, "1")).fields
    saved.pop("nextExecuteTime", None)
    assert saved == document.fields | {"cssSelector": "//h3"}


async def test_saving_waits_for_a_pick_that_is_on_its_way(live, page, site):
    site.serve("/", SHOP)
    await choose(page, site)
    held = asyncio.Queue()
    await page.route(re.compile("action=click"), held.put)
    await page.frame_locator("iframe").locator("h1").click()
    pick = await held.get()
    await page.get_by_role("button", name="Add task").click()
    await pick.continue_()
    await page.wait_for_url(re.compile("/tasks/"))
    assert (await load_task(live.context, page.url.rpartition("/")[2])).fields["cssSelector"] == "h1"


async def test_a_hostile_page_can_do_nothing(live, page, site):
    run = "console.error('ran'); parent.postMessage({clicked: 1}, '*'); top.location = 'FAR/top'"
    # A check follows a refresh near the start of the page, so only a later one reaches the copy.
    hostile = HOSTILE.replace("<meta", " " * HEAD_BYTES + "<meta")
    site.serve("/", hostile.replace("RUN", run).replace("FAR", site.url("/far")))
    await choose(page, site)
    copy, editor = page.frame_locator("iframe"), page.url
    await copy.locator("h1").hover()
    await page.evaluate("postMessage({clicked: 1}, '*')")
    for name in ("script", "away", "send", "words"):
        await copy.locator(f"#{name}").click()
    await expect(page.get_by_label("Selectors")).to_have_value("#script\n#away\n#send\n#words")
    await expect(page.locator(".watched pre")).to_contain_text("<img src=")
    [_, frame] = page.frames
    assert (page.url, await frame.evaluate("origin")) == (editor, "null")

    await page.goto(frame.url)
    await page.locator("#away").click()
    assert await page.evaluate("origin") == "null"
    assert [seen.path for seen in site.requests()] == ["/"]
    # Two addresses are spelled so that only the frame's policy stops them.
    stopped = {found[1] for problem in page.problems if (found := re.search(r"/far/(\w+)", problem))}
    assert stopped == {"escaped", "set"}
    page.problems[:] = [problem for problem in page.problems if "Content Security Policy" not in problem]
