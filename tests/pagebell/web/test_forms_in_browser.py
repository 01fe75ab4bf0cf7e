"""Reloads, steps back, second tabs and ended sessions in Chromium."""

from playwright.async_api import expect

from pagebell.operations.tasks.editing import add_task, load_task
from tests.support.web import PASSWORD, sqlite_only

pytestmark = sqlite_only
expect.set_options(timeout=20_000)


async def log_in(page):
    await page.get_by_label("Email").fill("root@example.com")
    await page.get_by_label("Password").fill(PASSWORD)
    await page.get_by_role("button", name="Log in").dblclick()


async def test_a_double_click_a_reload_and_a_step_back_make_one_token(live, page):
    root = await live.as_admin()
    await root.show_in(page)
    await page.goto("/account")
    await page.get_by_label("What the token is for").fill("feed")
    await page.get_by_role("button", name="Make a token").dblclick()
    await expect(page.locator("#secret")).to_contain_text("pb_")
    await expect(page).to_have_url(live.url("/account"))
    await page.get_by_role("link", name="Tasks").click()
    await page.wait_for_url("**/tasks")
    for move in (page.go_back, page.reload):
        assert (await move()).request.method == "GET"
        await expect(page.locator("#secret")).to_have_count(0)
    assert len(await live.store.tokens.of_user(root.user_key, "api")) == 1


async def test_an_edit_survives_the_end_of_its_session(live, page, site):
    root = await live.as_admin()
    await root.show_in(page)
    site.serve("/", "<p>Doors open at nine</p>")
    await add_task(root.context, {"_id": "a", "pageURL": site.url(), "engine": "http", "paused": True})
    await page.goto("/tasks/a/edit")
    await page.locator("[name=alias]").fill("Opening hours")
    await page.context.clear_cookies()
    await page.get_by_role("button", name="Save", exact=True).click()
    await expect(page.get_by_text("What you entered is kept")).to_be_visible()
    await log_in(page)
    await expect(page.get_by_text("Saved.")).to_be_visible()
    assert (await load_task(live.context, "a")).fields["extra"]["alias"] == "Opening hours"


async def test_a_form_still_works_after_a_new_login_in_another_tab(live, page):
    root = await live.as_admin()
    await root.show_in(page)
    await page.goto("/account")
    await page.get_by_label("What the token is for").fill("feed")
    other = await page.context.new_page()
    await other.goto("/account")
    await other.get_by_role("button", name="Log out").dblclick()
    await log_in(other)
    await other.wait_for_url(live.url("/"))
    await page.get_by_role("button", name="Make a token").click()
    await expect(page.locator("#secret")).to_contain_text("pb_")
    await expect(page).to_have_url(live.url("/account"))
