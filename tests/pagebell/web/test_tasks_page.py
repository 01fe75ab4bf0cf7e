"""The list of tasks."""

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from tests.pagebell.web.test_changes_page import live, shown, texts  # noqa: F401
from tests.support.bench import NOT_FOUND
from tests.support.records import document
from tests.support.web import sqlite_only


async def test_a_row_says_what_is_wrong_and_hides_credentials(web):
    await web.bench.add(pageURL="https://ann:hunter2@shop.test/", extra={"alias": "<i>Shop</i>"})
    await web.bench.check(NOT_FOUND)
    await web.store.tasks.insert([document("a/b", every="never")])
    tree = await shown(web.client, "/tasks")
    assert texts(tree, ".name") == ["<i>Shop</i>", "https://example.com/"]
    failing, invalid = texts(tree, "td .error")
    assert (failing, invalid[:6]) == ("The server answered 404.", "every:")
    assert "hunter2" not in tree.html
    assert texts(await shown(web.client, tree.css_first(".heading a").attributes["href"]), ".name") == [
        "<i>Shop</i>"
    ]


@sqlite_only
async def test_an_overdue_task_does_not_give_its_last_success_as_the_error(web):
    await web.bench.add()
    await web.bench.check("<p>text</p>")
    state = await web.bench.state()
    await web.store.states.save(
        [replace(state, decision_state=replace(state.decision_state, warned_at=web.clock()))]
    )
    tree = await shown(web.client, "/tasks?status=failing")
    assert texts(tree, "td .error") == ["Its checks stopped, and none has run since."]


@sqlite_only
async def test_a_row_warns_of_a_mistake_but_not_of_having_no_target(web):
    await web.store.tasks.insert([document(1), document(2, after="gone")])
    assert texts(await shown(web.client, "/tasks"), ".warning") == [
        "After names 'gone', and no task has that id."
    ]
    assert "nobody · add a target" in texts(await shown(web.client, "/tasks/1"), ".facts dd")


@sqlite_only
async def test_the_next_page_keeps_the_filter(web):
    await web.store.tasks.insert([document(i, createdTime=i, tags=["a&b"] * (i > 0)) for i in range(52)])
    first = await shown(web.client, "/tasks?tag=a%26b")
    second = await shown(web.client, first.css_first("[rel=next]").attributes["href"])
    assert [box.attributes["value"] for box in second.css("[name=task]")] == ["1"]


@sqlite_only
@pytest.mark.parametrize("query", ["status=sleepy", "cursor=x", f"search={'x' * 201}"])
async def test_a_bad_address_names_its_fault(web, query):
    answer = await web.client.get(f"/tasks?{query}")
    assert (answer.status_code, answer.json()["error"]["field"]) == (422, query.partition("=")[0])


@sqlite_only
@pytest.mark.parametrize(
    ("form", "notice"),
    [
        ({"action": "pause"}, "Nothing was done: tick some tasks first."),
        ({"action": "tag", "task": "1", "tags": " , "}, "Nothing was done: name at least one tag."),
        (
            {"action": "pause", "task": ["1", "9"]},
            "Paused 1 task. Left out 1 task 9: no task has the id '9'.",
        ),
        (
            {"action": "check", "task": "1"},
            "Asked for a check of 1 task. No service is running checks; start pagebell run.",
        ),
    ],
)
async def test_a_bulk_action_says_what_it_did(web, form, notice):
    await web.bench.add()
    answer = await web.client.post("/tasks?status=new", data=form)
    assert answer.headers["location"] == "/tasks?status=new"
    assert texts(await shown(web.client, "/tasks"), ".notice") == [notice]


@sqlite_only
async def test_tasks_are_tagged_filtered_paused_and_removed_in_the_browser(live, page):  # noqa: F811
    names = {1: "Apples", "a/b": "Beans", "1": "Cherries" + "s" * 100}
    await live.store.tasks.insert(
        [
            document(key, createdTime=9 - i, extra={"alias": name})
            for i, (key, name) in enumerate(names.items())
        ]
    )
    await page.set_viewport_size({"width": 390, "height": 700})
    await page.goto("/tasks")
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    for key in ("ArrowDown", "ArrowDown", "Home"):
        await page.get_by_label("Status").press(key)
    assert page.url == live.url("/tasks")
    await page.get_by_label("Beans").click()
    await page.get_by_label("Cherries").click(modifiers=["Shift"])
    await page.get_by_role("button", name="Tag…").click()
    await page.get_by_role("combobox", name="Tags").fill("food, red")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Tagged 2 tasks.")).to_be_visible()
    await page.wait_for_load_state()
    await page.get_by_label("Tag", exact=True).select_option("red")
    await expect(page.locator(".name")).to_have_count(2)
    await page.get_by_label("All on this page").check()
    await page.get_by_role("button", name="Pause").click()
    await expect(page.locator("td > .badge.warn")).to_have_text(["paused", "paused"])
    await page.get_by_label("Search").fill("cherr")
    await page.keyboard.press("Enter")
    await expect(page.locator(".name")).to_have_count(1)
    await page.get_by_label("Cherries").check()
    await page.get_by_role("button", name="Remove…").click()
    await page.get_by_role("button", name="Remove", exact=True).click()
    await expect(page.get_by_text("No task matches.")).to_be_visible()
    assert set(await live.store.tasks.load(["i:1", "s:a/b", "s:1"])) == {"i:1", "s:a/b"}
