import pytest
from playwright.async_api import expect

from tests.pagebell.lists.boards import Board
from tests.pagebell.web.test_editor_in_browser import first_check
from tests.support.api import Api
from tests.support.site import Response
from tests.support.web import open_page, sqlite_only

pytestmark = [sqlite_only, pytest.mark.browser]


async def test_the_editor_proposes_the_list_and_its_next_pages(chromium, live, site):
    board = Board(site)
    async with open_page(chromium, live.address) as page:
        await (await live.as_admin()).show_in(page)
        await page.goto("/add")
        await page.get_by_label("Which page").fill(board.url)
        await page.get_by_role("button", name="Choose what").click()
        await expect(page.get_by_text("This page is a list of 3 items")).to_be_visible()
        await page.get_by_role("button", name="Watch it as a list").click()
        await expect(page.get_by_text("The main list is ul.jobs > li")).to_be_visible()
        await page.get_by_role("button", name="Read all pages").click()
        await expect(page.locator(".watched pre")).to_contain_text("Nurse")
        await page.get_by_label("Fields of an item").fill("pay: .pay")
        await expect(page.locator(".watched pre")).to_contain_text("⟪pay: €30,000⟫")
        fields, row = await first_check(live, page)
        assert page.problems == []
    assert (fields["items"], fields["nextPage"], fields["itemFields"]) == (True, True, {"pay": ".pay"})
    assert len(row.text_content.split("\n")) == 8


async def test_a_lists_repair_is_accepted_with_a_click(chromium, live, site):
    api, board = Api(live.client), Board(site)
    await api.create(_id=1, pageURL=board.url, items="li.job", itemFields={"pay": ".pay"}, paused=True)
    await api.post("/tasks/1/check", wait=30)
    board.replaced[1] = Response(board.page(1).replace("=job ", "=offer ").replace("=pay", "=wage"))
    await api.post("/tasks/1/check", wait=30)
    async with open_page(chromium, live.address) as page:
        await page.goto("/tasks/1")
        await page.get_by_role("button", name="Use this selector").click()
        await expect(page.get_by_text("The selector is repaired")).to_be_visible()
    assert (await api.post("/tasks/1/check", wait=30))["textContent"].count("⟪pay: €30,000⟫") == 3
