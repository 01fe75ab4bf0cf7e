"""Checks, their history, alerts and the system through the REST API."""

import asyncio

import pytest
from msgspec.structs import replace

from pagebell.operations.history import replay
from pagebell.operations.json_output import public_row
from pagebell.run_lock import run_lock
from pagebell.web.api import checks
from pagebell.web.api.reference import openapi
from tests.support.api import Api
from tests.support.bench import KEY, NOT_FOUND
from tests.support.waiting import eventually
from tests.support.web import open_web, sqlite_only


@pytest.fixture
def api(web):
    return Api(web.client)


@pytest.fixture
async def rows(web):
    await web.bench.add(extra={"alias": "Shop"})
    pages = ["<p>Tea<p>1 views", "<p>Tea<p>1 views", "<p>Tea<p>2 views", NOT_FOUND, "<p>Coffee<p>2 views"]
    return [await web.bench.check(page) for page in pages]


async def test_a_running_service_answers_a_check_and_sends_its_alert(live, site):
    api = Api(live.client)
    site.serve("/", "<p>old")
    site.serve("/hook", "")
    await api.create(_id=1, pageURL=site.url(), notify=site.url("/hook"), paused=True)
    assert (await api.post("/tasks/1/check", wait=30))["verdict"] == "baseline"
    site.serve("/", "<p>new")
    row = await api.post("/tasks/1/check", wait=30)
    assert (row["verdict"], row["textContent"], len(site.requests("/"))) == ("changed", "new", 2)
    [alert] = await eventually(lambda: api.all("/alerts", status="sent"))
    assert (alert["id"], alert["checkId"]) == (site.requests("/hook")[0].json()["id"], row["_id"])


async def test_without_a_service_only_a_caller_who_waits_gets_a_page_fetched(api, site):
    site.serve("/", "<p>text")
    for number in (1, 2):
        await api.create(_id=number, pageURL=site.url())
    assert await api.post("/tasks/1/check", expect=202) == {
        "taskId": "1",
        "afterSequence": 0,
        "served": False,
    }
    assert site.requests() == []
    answers = await asyncio.gather(*(api.post(f"/tasks/{number}/check", wait=30) for number in (1, 2)))
    assert ([row["textContent"] for row in answers], len(site.requests())) == (["text", "text"], 2)


@sqlite_only
async def test_a_wait_ends_and_leaves_the_check_to_the_service(api, web, site):
    await api.create(_id=1, pageURL=site.url())
    with run_lock(web.context.settings):
        assert (await api.post("/tasks/1/check", wait=0.1, expect=202))["served"]
    assert (await web.bench.state()).requested and site.requests() == []


@sqlite_only
async def test_a_preview_stores_nothing_and_says_why_a_page_fails(api, site):
    site.serve("/", "<h1>Tea</h1><p>Advert")
    found = await api.post("/preview", {"pageURL": site.url(), "cssSelector": "h1"})
    assert (found["status"], found["textContent"], found["engine"]) == ("success", "Tea", "http")
    failed = await api.post("/preview", {"pageURL": site.url(), "cssSelector": "h2"})
    assert (failed["status"], failed["errorKind"]) == ("error", "no_match")
    assert (await api.refusal("POST", "/preview", {"pageURL": site.url(), "ignore": "("}))[
        "field"
    ] == "ignore"
    assert await api.all("/tasks") == []


@sqlite_only
async def test_a_preview_of_a_stored_task_sends_its_credentials_and_never_a_mask(api, site):
    site.serve("/", "<p>text")
    shown = await api.create(pageURL=site.url(), headers={"X-Key": "hunter2"})
    await api.post("/preview", shown)
    assert (await api.refusal("POST", "/preview", {**shown, "_id": "copy"}))["field"] == "headers"
    assert [request.headers["X-Key"] for request in site.requests()] == ["hunter2"]


async def test_the_history_is_paged_newest_first_with_every_text(api, rows, monkeypatch):
    history = await api.all("/tasks/1/history", limit=2)
    assert [row["_id"] for row in history] == [row.id for row in reversed(rows)]
    assert all(history[0].keys() == public_row(row).keys() for row in rows)  # As on the command line.
    assert (history[3]["verdict"], history[3]["textContent"]) == ("unchanged", "Tea\n1 views")
    changed = await api.all("/tasks/1/history", verdict="changed", text=False)
    assert [(row["sequence"], row["textContent"]) for row in changed] == [(5, None), (3, None)]
    monkeypatch.setattr(checks, "PAGE_TEXT", 5)
    monkeypatch.setattr(checks, "_ROWS_AT_ONCE", 2)
    assert await api.pages("/tasks/1/history") == [history[:2], history[2:4], history[4:]]


async def test_any_two_checks_are_compared(api, rows):
    async def diff(**query):
        lines = (await api.get("/tasks/1/diff", **query))["diff"]
        return lines["removed"], lines["added"]

    first, same, second, failed, last = (row.begin_time for row in rows)
    assert await diff() == (["Tea"], ["Coffee"])
    assert await diff(to=second) == (["1 views"], ["2 views"])
    assert await diff(**{"from": last, "to": same}) == (["Coffee", "2 views"], ["Tea", "1 views"])
    assert await diff(**{"from": first, "to": same}) == ([], [])
    assert (await api.refusal("GET", "/tasks/1/diff", to=failed))["field"] == "to"
    assert (await api.refusal("GET", "/tasks/1/diff", expect=404, **{"from": 5}))["field"] == "from"


async def test_changes_and_the_summary_tell_what_happened(api, rows):
    changes = await api.all("/changes", limit=1)
    assert [(each["_id"], each["alias"]) for each in changes] == [(rows[4].id, "Shop"), (rows[2].id, "Shop")]
    summary = await api.get("/tasks/1/summary")
    assert (summary["status"], summary["verdict"]) == ("ok", "changed")
    named = {"taskId": "1", "alias": "Shop", "pageURL": (await api.get("/tasks/1"))["pageURL"]}
    assert named.items() <= summary.items() and named.items() <= changes[0].items()
    assert summary["lastChangeTime"] == changes[0]["finishTime"] < summary["nextCheckTime"]


async def test_a_replay_tries_an_edit_and_changes_nothing(api, web, rows):
    before = await web.bench.document(), await web.bench.alerts()
    body = {"edit": {"ignore": [r"\d+ views"]}}
    totals = (await api.post("/tasks/1/replay", body))["totals"]
    assert (totals["checks"], totals["alertsBefore"], totals["alertsAfter"]) == (5, 2, 1)
    [quiet], [loud] = await api.pages("/tasks/1/replay", "POST", body, limit=1)
    assert (quiet["alerted"], quiet["original"]["alerted"], loud["diff"]["added"]) == (
        False,
        True,
        ["Coffee"],
    )
    assert (await web.bench.document(), await web.bench.alerts()) == before
    for body, field in [
        ({"since": "then"}, "since"),
        ({"edit": {"pageURL": "https://shop.example/"}}, "pageURL"),
    ]:
        error = await api.refusal("POST", "/tasks/1/replay", body)
        assert error["field"] == field and "--" not in error["message"]


@sqlite_only
async def test_replays_are_bounded_in_number_and_time(api, rows, monkeypatch):
    async with replay.replay_turn(), replay.replay_turn():
        await api.post("/tasks/1/replay", expect=503)
    monkeypatch.setattr(replay, "TURN_SECONDS", 0)
    assert "end it earlier" in (await api.refusal("POST", "/tasks/1/replay"))["message"]


async def test_dead_letters_are_listed_retried_and_discarded(api, web, rows):
    entries = await web.store.outbox.of_task(KEY)
    await web.store.outbox.save(
        [replace(each, status="dead", due_at=web.clock(), last_error="410") for each in entries]
    )
    first, second = (entry.alert.id for entry in entries)
    assert {each["id"] for each in await api.all("/dead-letters", limit=1, taskId=1)} == {first, second}
    assert await api.all("/dead-letters", kind="check") == []
    assert (await api.get("/status"))["figures"]["dead_letters"] == {"value": 2, "threshold": 0, "ok": False}
    await api.send("POST", f"/dead-letters/{first}/retry", expect=204)
    await api.send("DELETE", f"/dead-letters/{second}", expect=204)
    await api.send("DELETE", f"/dead-letters/{second}", expect=404)
    alerts = await api.all("/tasks/1/alerts", limit=1)
    assert [(each["id"], each["status"]) for each in alerts] == [(second, "discarded"), (first, "waiting")]


@sqlite_only
async def test_the_description_and_its_page_hold_under_a_path(store, tmp_path):
    async with open_web(store, home=tmp_path, url="http://127.0.0.1:8470/bell") as web:
        ann = await web.as_member()
        assert (await ann.get("/bell/api/v1/openapi.json")).json()["servers"] == [{"url": "/bell/api/v1"}]
        page = (await ann.get("/bell/api/v1/")).text
        created = await ann.post("/bell/api/v1/tasks", json={"pageURL": "https://shop.example/"})
    assert [path for path in openapi()["paths"] if f"</b> {path}</code>" not in page] == []
    assert created.headers["Location"].startswith("/bell/api/v1/tasks/")


async def test_a_refused_page_is_offered_and_accepted(api, web):
    gone = "<h1>Page not found</h1>"
    await web.bench.add()
    for page, is_offered in (("<h1>Grants</h1><p>Apply by June.", False), (gone, True)):
        await web.bench.check(page)
        assert ("Accept this page" in (await web.client.get("/tasks/1")).text) == is_offered
    await api.post("/tasks/1/accept", expect=202)
    assert (await web.bench.check(gone)).verdict == "changed"
