"""Counting, sorting, selecting and editing more tasks than a page holds."""

import pytest
import yaml
from playwright.async_api import expect
from selectolax.lexbor import LexborHTMLParser

from pagebell_core.ids import Oid
from tests.pagebell.web.test_changes_page import live, shown, texts  # noqa: F401
from tests.support.records import document
from tests.support.web import sqlite_only

ME, YOU = "mailto:me@example.com", "mailto:you@example.com"


async def add_shops(web, count=120):
    """Every second task is a shop."""
    names = [f"{('Shop', 'News')[i % 2]} {i}" for i in range(count)]
    await web.store.tasks.insert(
        [document(i, createdTime=i, extra={"alias": n}) for i, n in enumerate(names)]
    )


async def stored(web, name):
    found = [each.fields async for batch in web.store.tasks.stream(500) for each in batch]
    return {each["_id"]: each[name] for each in found if name in each}


async def selection(web, query):
    tree = await shown(web.client, f"/tasks?{query}&select=all")
    ticked = [box.attributes["value"] for box in tree.css("[name=task][checked]")]
    return {"task": ticked, "others": tree.css_first("[name=others]").attributes["value"]}


async def test_matches_are_counted_and_sorted_across_pages(web):
    await add_shops(web)
    first = await shown(web.client, "/tasks?search=shop&sort=name")
    second = await shown(web.client, first.css_first("[rel=next]").attributes["href"])
    assert texts(first, "#count") == texts(second, "#count") == ["60 of 120 match"]
    assert texts(first, ".name") + texts(second, ".name") == [f"Shop {i}" for i in range(0, 120, 2)]
    await web.client.post("/tasks", data={"action": "pause", "task": "7"})
    assert texts(await shown(web.client, "/tasks?status=new"), "#count") == ["119 of 120 match"]
    assert texts(await shown(web.client, "/tasks?sort=-status"), ".name")[0] == "News 7"
    assert "News 7" not in texts(await shown(web.client, "/tasks?sort=-next"), ".name")


async def test_a_search_ignores_hidden_ids_unless_one_is_given_whole(web):
    oid = "a101" + "b" * 20
    await web.store.tasks.insert(
        [document(key, extra={"alias": "Other"}) for key in (Oid(oid), 101, 1010, "t-101")]
        + [document(5, extra={"alias": "Room 101"})]
    )
    assert texts(await shown(web.client, "/tasks?search=101"), ".name") == ["Room 101"]
    for whole in (oid, "t-101"):
        assert texts(await shown(web.client, f"/tasks?search={whole}"), ".name") == ["Other"]


async def test_all_matches_are_edited_exported_and_removed_but_no_later_one(web):
    await add_shops(web)
    chosen, shops = await selection(web, "search=shop"), range(0, 120, 2)
    await web.store.tasks.insert([document(500, extra={"alias": "Shop 500"})])
    await web.client.post("/tasks", data=chosen | {"action": "schedule", "schedule": "weekdays at 09:00"})
    assert await stored(web, "cronSyntax") == dict.fromkeys(shops, "0 9 * * mon-fri")
    exported = yaml.safe_load((await web.client.post("/export/tasks", data=chosen | {"format": "yaml"})).text)
    assert sorted(task["_id"] for task in exported["tasks"]) == list(shops)
    table = await web.client.post("/export/tasks", data=chosen | {"format": "csv"})
    assert len(table.text.splitlines()) == 61
    for notice in ("Removed 60 tasks.", "60 tasks had been removed already."):
        await web.client.post("/tasks", data=chosen | {"action": "remove"})
        assert texts(await shown(web.client, "/tasks"), ".notice") == [notice]
    assert len(await stored(web, "_id")) == 61


@pytest.mark.parametrize(
    ("action", "after"),
    [
        ("setTargets", {1: [ME], 2: [ME], 3: [ME]}),
        ("addTargets", {1: [ME], 2: f"{ME},you@example.com", 3: [{"url": YOU, "digest": "08:00"}, ME]}),
        ("removeTargets", {2: [YOU], 3: {"url": YOU, "digest": "08:00"}}),
        ("defaultTargets", {}),
    ],
)
async def test_targets_are_edited_the_same_when_sent_twice(web, action, after):
    both, digest = f"{ME},you@example.com", {"url": YOU, "digest": "08:00"}
    await web.store.tasks.insert([document(1), document(2, notify=both), document(3, notify=digest)])
    body = {"action": action, "taskIds": [1, 2, 3], "targets": ["me@example.com"]}
    for _ in range(2):
        assert (await web.client.post("/api/v1/bulk/actions", json=body)).json()["failed"] == 0
        assert await stored(web, "notify") == after


@sqlite_only
async def test_a_refused_value_keeps_the_selection_and_what_was_typed(web):
    await add_shops(web)
    chosen = await selection(web, "search=shop")
    answer = await web.client.post(
        "/tasks?search=shop", data=chosen | {"action": "schedule", "schedule": "oft"}
    )
    tree = LexborHTMLParser(answer.text)
    assert answer.status_code == 422 and "oft" in texts(tree, "#refusal")[0]
    assert (texts(tree, "#chosen"), tree.css_first("#schedule").attributes["value"]) == (
        ["60 tasks selected"],
        "oft",
    )


async def test_only_an_admin_changes_the_owner(web):
    admin, ann = await web.as_admin(), await web.as_member()
    [email] = (await web.store.users.emails([ann.user_key])).values()
    await add_shops(web, 3)
    await admin.post("/tasks", data={"action": "owner", "task": ["0", "1"], "newOwner": email})
    assert texts(await shown(admin, "/tasks"), ".owner") == [email] * 2
    assert texts(await shown(admin, f"/tasks?owner={email}"), "#count") == ["2 of 3 match"]
    own = await shown(ann, "/tasks")
    assert (texts(own, ".name"), own.css("#owning, .owner")) == (["News 1", "Shop 0"], [])
    giving_up = {"action": "owner", "task": "0", "newOwner": "-"}
    assert (await ann.post("/tasks", data=giving_up)).status_code == 403
    assert "Shop 2" not in (await ann.post("/export/tasks", data={"task": ["0", "2"], "format": "csv"})).text
    await admin.post("/tasks", data=giving_up)
    assert texts(await shown(ann, "/tasks"), ".name") == ["News 1"]


@sqlite_only
async def test_all_but_one_get_a_schedule_in_the_browser(live, page):  # noqa: F811
    await add_shops(live)
    await page.goto("/tasks?search=shop")
    await page.get_by_label("All on this page").check()
    await page.get_by_role("link", name="Select all 60 matches").click()
    await expect(page.locator("#chosen")).to_have_text("60 tasks selected")
    await page.wait_for_load_state()
    await page.get_by_label("Shop 118").uncheck()
    await page.get_by_role("button", name="Schedule…").click()
    await page.get_by_role("combobox", name="Schedule").fill("every 2 hours")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Set the schedule of 59 tasks.")).to_be_visible()
    assert {key for key, every in (await stored(live, "every")).items() if every == "2h"} == {
        *range(0, 118, 2)
    }
