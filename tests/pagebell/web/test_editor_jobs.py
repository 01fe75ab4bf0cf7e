"""Common jobs, done through the editor's controls in a browser."""

import re
from urllib.parse import parse_qs

import pytest
from playwright.async_api import expect

from pagebell.operations.tasks.editing import add_task, load_task
from tests.pagebell.web.test_editor_in_browser import SHOP, choose, first_check
from tests.support.site import Response
from tests.support.web import open_live, open_page, sqlite_only

pytestmark = [sqlite_only, pytest.mark.browser]

LOGIN = """<title>Log in</title><form action="/search"><input name="q"></form>
<form method="post" action="/session"><label>Name <input name="u"></label>
<label>Secret word <input type="password" id="p" name="p"></label><button>Enter</button></form>"""
ACCOUNT = """<a href="/logout?t=1">Log out</a><p id="total">Hidden</p>
<button onclick="total.textContent = 'Total 12'"><span>Show total</span></button>"""


async def test_a_price_limit_and_picks_survive_a_reload(live, page, site):
    site.serve("/", SHOP.replace("24", "€24") + "<ol><li>1<li>2</ol>")
    await choose(page, site)
    copy = page.frame_locator("iframe")
    await expect(page.get_by_label("Value", exact=True)).to_be_hidden()
    await copy.get_by_text("2", exact=True).click()
    await expect(page.locator("[data-cautions]")).to_contain_text("chooses by position")
    await copy.get_by_text("2", exact=True).click()
    await page.get_by_label("Alert when").select_option(label="The price falls below")
    await page.get_by_label("Value", exact=True).fill("€20")
    await copy.get_by_text("€24").click()
    await expect(page.locator(".watched")).to_contain_text("Price: 24.00 EUR")
    await page.reload()
    await expect(page.locator(".watched")).to_contain_text("Price: 24.00 EUR")
    fields, row = await first_check(live, page)
    assert (fields["price"], fields["when"], row.verdict) == (True, {"below": 20}, "baseline")


async def test_a_schedule_adds_a_time_zone_only_when_asked(chromium, live, site):
    await add_task(live.context, {"_id": 1, "pageURL": site.url(), "paused": True})
    async with open_page(chromium, live.address, timezone_id="Asia/Tokyo") as page:
        for buttons, zone in ((["Weekdays"], None), (["Use Asia/Tokyo"], "Asia/Tokyo")):
            await page.goto("/tasks/1/edit")
            for name in (*buttons, "Save"):
                await page.get_by_role("button", name=name).click()
            await expect(page.get_by_text("Saved.")).to_be_visible()
            assert (await load_task(live.context, "1")).fields.get("timezone") == zone


async def test_a_login_and_a_step_are_built_by_picking(chromium, browser_path, store, site, web_settings):
    def session(request):
        is_right = parse_qs(request.body.decode()) == {"u": ["ann"], "p": ["hunter2"]}
        return Response("Welcome", headers={"Set-Cookie": f"in={is_right}"})

    site.serve("/login", LOGIN)
    site.handle("/session", session)
    site.handle("/", lambda request: Response(ACCOUNT if "in=True" in str(request.headers) else "<p>Log in"))
    async with (
        open_live(store, browser=browser_path, **web_settings) as live,
        open_page(chromium, live.address) as page,
    ):
        await choose(page, site)
        await page.get_by_text("Log in first").click()
        await page.get_by_label("Login page").fill(site.url("/login"))
        await page.get_by_role("button", name="Show it").click()
        await page.get_by_placeholder("the text").fill("ann")
        await page.get_by_label("Password").fill("hunter2")
        await page.get_by_role("button", name="Log in and pick").click()
        stage = page.frame_locator(".stage:visible iframe")
        await stage.get_by_text("Log out").click()
        await expect(page.get_by_label("Only shown when")).to_have_value('a[href^="/logout"]')
        await page.get_by_text("Browser steps").click()
        await page.get_by_role("button", name="Pick on the page").locator("visible=true").click()
        await stage.get_by_text("Show total").click()
        await expect(page.locator("[data-steps=steps] li")).to_have_count(1)
        assert "hunter2" not in await page.evaluate("JSON.stringify(history.state)")
        fields, row = await first_check(live, page)
        assert "Total 12" in row.text_content
        assert fields["steps"] == [{"click": 'button:contains("Show total")'}]

        await page.goto(f"{page.url}/edit")
        assert "hunter2" not in await page.content()
        await page.get_by_label("Login page").fill("other.example/login")
        await page.get_by_role("button", name="Save").click()
        await expect(page.locator("#loginSteps-error")).to_contain_text("not sent to another")
        await page.get_by_label("Login page").fill(site.url("/login?again"))
        await page.get_by_role("button", name="Save").click()
        await page.wait_for_url(re.compile("/tasks/[^/]*$"))
        saved = await load_task(live.context, page.url.rpartition("/")[2])
        assert saved.fields["login"] == fields["login"] | {"url": site.url("/login?again")}
        assert page.problems == []
