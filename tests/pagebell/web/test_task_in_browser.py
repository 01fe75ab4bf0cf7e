"""A task's pages and the system page in Chromium, with every role running."""

import html
import threading

from playwright.async_api import expect

from pagebell.operations.checks.requests import check_now
from pagebell.operations.history.inbox import count_unread
from pagebell.operations.tasks.editing import add_task, load_task
from tests.support.site import Response
from tests.support.waiting import eventually
from tests.support.web import sqlite_only

pytestmark = sqlite_only
expect.set_options(timeout=20_000)

MARKUP = "</div><img src=x onerror=alert(1)><script>alert(2)</script>"


async def watch(live, site, *pages, **fields):
    """A task that has been checked once for each page."""
    site.serve("/hook", "ok")
    task = {
        "_id": "a/b",
        "pageURL": site.url(),
        "engine": "http",
        "notify": [site.url("/hook")],
        "every": "3000d",
    }
    await add_task(live.context, task | fields, first_check_by_caller=bool(pages))
    for body in pages:
        await check(live, site, body)


async def check(live, site, body):
    site.serve("/", body)
    document = await load_task(live.context, "a/b")
    return (await check_now(live.context, [document], lambda _: None)).rows[document.key]


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def test_a_new_task_shows_its_first_check_and_then_a_change_by_itself(live, page, site):
    answer = threading.Event()
    site.handle("/", lambda _: answer.wait(30) and Response("<p>Doors open at nine</p>"))
    await watch(live, site)
    await page.goto("/tasks/a%2Fb")
    await expect(page.get_by_text("The first check is on its way")).to_be_visible()
    await page.get_by_role("link", name="Edit").focus()
    answer.set()
    await expect(page.locator(".text-now")).to_have_text("Doors open at nine")
    await expect(page.get_by_role("link", name="Edit")).to_be_focused()

    site.serve("/", "<p>Doors open at ten</p>")
    await press(page, "Check now")
    change = page.get_by_role("link", name="1 line changed")
    await change.wait_for()
    await page.get_by_text("alert sent").wait_for()
    assert await count_unread(live.context)
    await change.click()
    await expect(page.locator("del")).to_have_text("nine")
    await expect(page.locator("ins")).to_have_text("ten")

    async def is_read():
        return not await count_unread(live.context)

    await eventually(is_read)
    old, new = [await page.locator(name).bounding_box() for name in ("del", "ins")]
    assert old["y"] < new["y"]
    await page.get_by_role("link", name="Side by side").click()
    await page.locator(".diff.side").wait_for()
    await page.wait_for_load_state()
    old, new = [await page.locator(name).bounding_box() for name in ("del", "ins")]
    assert (old["y"], old["x"] < new["x"]) == (new["y"], True)


async def test_selected_noise_is_tried_saved_and_then_quiet(live, page, site):
    def body(views, state):
        return f"<p>The bridge is {state}</p><p>{views} people viewed this</p>"

    await watch(live, site, body(10, "shut"), body(25, "open"), body(310, "open"))
    await page.goto("/tasks/a%2Fb/diff")
    await page.locator("ins").dblclick()
    await page.get_by_role("link", name="Ignore this").click()
    await expect(page.locator("mark")).to_have_text("310")
    await expect(page.get_by_role("region", name="Silenced").locator("ins")).to_have_text("310")
    await expect(page.get_by_role("region", name="Kept").locator("ins")).to_have_text("open")

    await page.wait_for_load_state()
    await page.get_by_label("Pattern").fill(r"[\d,]+ people")
    await expect(page.get_by_role("button", name="Save this filter")).to_be_hidden()
    await press(page, "Try it")
    await press(page, "Save this filter")
    await page.get_by_text("ignored from now on").wait_for()
    assert (await load_task(live.context, "a/b")).fields["ignore"] == [r"[\d,]+ people"]
    assert (await check(live, site, body("4,000", "open"))).verdict == "unchanged"
    assert (await check(live, site, body("4,100", "gone"))).verdict == "changed"


async def test_a_repair_is_one_click(live, page, site):
    hours = "<p>Monday to Friday from nine to seven</p><p>Closed on Sundays and public holidays</p>"
    old, new = (
        f"<h1>Library</h1><div {name}>{hours}</div><p>Welcome</p>" for name in ("class=hours", "id=times")
    )
    await watch(live, site, old, new, cssSelector=".hours")
    await page.goto("/tasks/a%2Fb")
    await expect(page.locator("h1")).to_contain_text("failing")
    await press(page, "Use this selector")
    await expect(page.locator("h1 .badge")).to_have_text(["ok"])
    await expect(page.locator(".repair")).to_have_count(0)
    assert (await load_task(live.context, "a/b")).fields["cssSelector"] == "#times"


async def test_a_target_is_tested_and_its_dead_letter_arrives_once_retried(live, page, site):
    site.serve("/broken", "refused", status=400)
    await watch(live, site, "one", "two", notify=[site.url("/broken")])
    await page.goto("/tasks/a%2Fb/alerts")
    await expect(page.locator(".alerts .badge")).to_have_text("dead")
    await press(page, "Send a test")
    await expect(page.locator(".targets .notice")).to_contain_text(
        "The test failed: the receiver answered 400"
    )
    site.serve("/broken", "ok")
    await press(page, "Send a test")
    await expect(page.locator(".targets .notice")).to_have_text("The test was sent.")

    await page.get_by_role("link", name="System").click()
    await expect(page.locator(".figures .past")).to_contain_text("Dead letters")
    await expect(page.locator(".hosts")).to_contain_text("worker")
    await press(page, "Retry")
    await page.get_by_text("Retried 1 dead letter").wait_for()
    await eventually(lambda: len(site.requests("/broken")) == 4)
    dead, *tests, retried = [request.json() for request in site.requests("/broken")]
    assert (retried["id"], [each["test"] for each in tests]) == (dead["id"], [True, True])


async def test_markup_stays_text_and_nothing_overflows_a_phone(live, page, site):
    pages = [f"<p>{html.escape(MARKUP)} {word * 300}</p>" for word in "ab"]
    await watch(live, site, *pages, extra={"alias": MARKUP}, tags=[MARKUP * 2], ignore=[MARKUP * 3])
    await page.set_viewport_size({"width": 390, "height": 800})
    for below in ("", "/diff", "/diff?layout=side", "/alerts", "/noise", f"/ignore?text={MARKUP}"):
        await page.goto(f"/tasks/a%2Fb{below}")
        assert await page.locator("main img, main script").count() == 0
        await expect(page.locator("h1")).to_contain_text(MARKUP)
        assert await page.evaluate("document.documentElement.scrollWidth") == 390, below
    await page.goto("/tasks/a%2Fb/diff")
    await expect(page.locator(".line.added")).to_contain_text(MARKUP)
    await page.goto("/tasks/a%2Fb/text")
    assert await page.evaluate("document.contentType") == "text/plain"
