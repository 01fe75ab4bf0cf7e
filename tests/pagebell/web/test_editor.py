import asyncio
from contextlib import AsyncExitStack

import pytest
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.checks.requests import request_first_check
from pagebell.operations.preview import pool
from pagebell.operations.preview.preview import preview
from pagebell.operations.tasks.editing import add_task, load_task
from pagebell.picker import kept_pages as picking
from pagebell.web.render import coded, distance, sentence
from pagebell_core.clock import HOUR, MINUTE
from pagebell_core.errors import CheckError, UnavailableError
from pagebell_core.ids import id_of
from tests.support.web import sqlite_only

URL = "https://shop.example/"


def form_in(response):
    """What a browser would send, but for the id that each page gives its forms."""
    nodes = LexborHTMLParser(response.text).css(
        "main input:not([type=radio], [type=checkbox], [name=form_id]), :checked, textarea"
    )
    return {
        node.attrs.get("name") or node.parent.attrs["name"]: (
            node.text().replace("\n", "\r\n") if node.tag == "textarea" else node.attrs.get("value") or ""
        )
        for node in nodes
    }


def text_in(markup, selector="body"):
    return " ".join(LexborHTMLParser(markup).css_first(selector).text().split())


async def ask(visitor, values, path="/add", **question):
    response = await visitor.post(f"{path}/draft", params=question, data=values)
    assert response.status_code == 200, response.text
    return response.json()


async def test_an_address_alone_adds_a_task_and_asks_for_its_first_check(web):
    added = await web.client.post("/add", data={"pageURL": "shop.example/", "timezone": "Asia/Tokyo"})
    document = await load_task(web.context, added.headers["location"].removeprefix("/tasks/"))
    assert (document.fields["pageURL"], document.fields["timezone"]) == (URL, "Asia/Tokyo")
    assert document.fields.keys() == {"_id", "createdTime", "pageURL", "timezone", "focus"}
    assert (await web.bench.state(document.key)).requested


@sqlite_only
async def test_a_first_check_that_the_scheduler_has_begun_is_not_asked_for_again(web):
    await web.bench.add()
    await web.bench.check("<p>text</p>")
    await request_first_check(web.context, await load_task(web.context, "1"))
    assert not (await web.bench.state()).requested


@sqlite_only
async def test_a_notice_shows_once_and_no_link_can_bring_one(web):
    await web.client.post("/add", data={"pageURL": URL})
    assert "Added." in (await web.client.get("/add")).text
    assert "Added." not in (await web.client.get("/add?notice=Added.&pagebell_notice=Added.")).text


@sqlite_only
async def test_a_twin_is_pointed_out_and_can_be_added_anyway(web):
    await add_task(web.context, {"_id": 1, "pageURL": URL})
    warned = await web.client.post("/add", data={"pageURL": URL})
    assert warned.status_code == 409
    assert 'href="/tasks/1"' in warned.text
    assert (await web.client.post("/add", data=form_in(warned))).status_code == 303


@sqlite_only
@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("pageURL", "ftp://<b>", "not a web address"),
        ("cssSelector", "</textarea>[", "not a CSS selector"),
        ("schedule", "0 0 30 2 *", "never comes"),
        ("schedule", "soon", "not a duration"),
        ("timezone", "Mars", "not a time zone"),
        ("notify", "nowhere", "nowhere"),
        ("ignore", "(", "("),
        ("more", "\nmaxAttempts: 0", "maxAttempts"),
    ],
)
async def test_an_error_stands_at_its_field_and_the_input_is_kept(web, name, typed, message):
    values = form_in(await web.client.get("/add", params={"url": URL})) | {"alias": "Mine", name: typed}
    refused = await web.client.post("/add", data=values)
    assert refused.status_code == 422
    assert message in text_in(refused.text, f"#{name}-error")
    assert form_in(refused) == values | {name: typed.replace("\n", "\r\n")}


async def test_saving_keeps_credentials_and_what_others_changed_meanwhile(web):
    fields = {
        "_id": "a/b",
        "pageURL": "https://me:hunter2@shop.example/",
        "notify": ["https://hook.example/x?token=hunter2"],
        "headers": {"Authorization": "Bearer hunter2"},
        "priority": "low",
    }
    document = await add_task(web.context, fields)
    opened = await web.client.get("/tasks/a%2Fb/edit")
    assert "hunter2" not in opened.text
    await web.store.tasks.update(document.key, {"every": "5m", "priority": "high"}, [])
    values = form_in(opened)
    values["pageURL"] += "sale"
    values["notify"] += "\r\nme@example.com"
    values["more"] = values["more"].replace("headers:", "headers:\r\n  Accept-Language: de")
    assert (await web.client.post("/tasks/a%2Fb/edit", data=values)).status_code == 303
    assert (await web.bench.document(document.key)).fields == document.fields | {
        "pageURL": "https://me:hunter2@shop.example/sale",
        "every": "5m",
        "priority": "high",
        "notify": [*fields["notify"], "mailto:me@example.com"],
        "headers": fields["headers"] | {"Accept-Language": "de"},
    }


@sqlite_only
async def test_a_mask_that_has_lost_its_place_is_neither_sent_nor_stored(web, site):
    await add_task(web.context, {"_id": 1, "pageURL": site.url("/a?token=hunter2")})
    values = {"pageURL": site.url("/b?key=***")}
    assert (await ask(web.client, values, "/tasks/1/edit", load=True))["mistake"]["at"] == "pageURL"
    assert (await web.client.post("/tasks/1/edit", data=values)).status_code == 422
    assert site.requests() == []


@sqlite_only
async def test_remarks_explain_the_schedule_and_the_alerts_whatever_else_is_wrong(web):
    values = {
        "pageURL": "not yet",
        "schedule": "0 9 25 12 *",
        "timezone": "Asia/Tokyo",
        "more": "prioriti: low",
    }
    said = {name: text_in(html) for name, html in (await ask(web.client, values, about="remarks")).items()}
    assert "At 09:00, on day 25 of the month, only in December (Asia/Tokyo)" in said["schedule"]
    assert said["schedule"].count("09:00 JST") == 3
    assert "Nobody will be alerted" in said["notify"]
    assert "did you mean priority?" in said["more"]


@sqlite_only
async def test_a_page_is_fetched_once_and_kept_briefly_for_its_user_only(web, site):
    site.serve("/", "<h1>Tea</h1><p>Open</p>")
    root, other = await web.as_admin(), await web.as_admin("other@example.com")
    values = {"pageURL": site.url(), "schedule": "half typed"}
    loaded = await ask(root, values, load=True)
    token = loaded["token"]
    assert text_in((await ask(root, values | {"cssSelector": "h1"}, token=token))["html"], "pre") == "Tea"
    assert "matched nothing" in (await ask(root, values | {"cssSelector": "h2"}, token=token))["html"]
    assert (await ask(root, values | {"cssSelector": "["}, token=token))["mistake"]["at"] == "cssSelector"
    assert (await ask(root, values | {"more": "headers: {A: b}"}, token=token))["needsLoad"]
    assert (await ask(other, values, token=token))["needsLoad"]
    assert [(await each.get(loaded["frame"])).status_code for each in (root, other)] == [200, 404]
    web.clock.advance(picking.LIFETIME)
    assert (await ask(root, values, token=token))["needsLoad"]
    assert len(site.requests()) == 1


@sqlite_only
@pytest.mark.parametrize(("limit", "value"), [("MAX_KEPT_FOR_ONE_USER", 1), ("MAX_KEPT_BYTES", 15)])
async def test_kept_pages_make_room_for_new_ones(web, site, monkeypatch, limit, value):
    monkeypatch.setattr(picking, limit, value)
    site.serve("/", '{"price": 5}', content_type="application/json")
    values = {"pageURL": site.url(), "cssSelector": "$.price"}
    old, new = [await ask(web.client, values, load=True) for _ in range(2)]
    assert (new["frame"], text_in(new["html"], "pre")) == (None, "5")
    assert [(await ask(web.client, values, token=each["token"]))["needsLoad"] for each in (old, new)] == [
        True,
        False,
    ]


@sqlite_only
async def test_a_failure_is_explained_and_the_task_can_still_be_added(web, site):
    values = {"pageURL": site.url("/gone")}
    assert "404 Not Found" in (await ask(web.client, values, load=True))["html"]
    assert (await web.client.post("/add", data=values)).status_code == 303


@sqlite_only
async def test_a_members_task_reaches_no_private_address_whoever_previews_it(web, site):
    ann, root = await web.as_member(), await web.as_admin()
    fields = {"_id": 1, "pageURL": site.url(), "userId": id_of(ann.user_key)}
    await add_task(web.context, fields)
    for visitor in (ann, root):
        assert "private address" in (await ask(visitor, {}, "/tasks/1/edit", load=True))["html"]
        with pytest.raises(CheckError, match="private address"):
            await preview(visitor.context, fields)
    assert site.requests() == []


@sqlite_only
async def test_only_an_address_that_the_user_typed_is_loaded_at_once(web):
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    link = (await ann.post("/add", data={"pageURL": URL, "choose": ""})).headers["location"]
    assert "data-invited" in (await ann.get(link)).text
    after_a_login = {"Sec-Fetch-Site": "same-origin"}
    for visitor, foreign in [
        (bob, link),
        (ann, link.replace("shop", "bank")),
        (ann, f"/add?url={URL}&load=é"),
    ]:
        assert "data-invited" not in (await visitor.get(foreign, headers=after_a_login)).text


@sqlite_only
async def test_one_user_cannot_take_every_turn(web, monkeypatch):
    monkeypatch.setattr(pool, "WAIT_SECONDS", 0.01)
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    async with AsyncExitStack() as turns:
        take = lambda visitor: turns.enter_async_context(pool.borrow_engines(visitor.context))  # noqa: E731
        [engines] = set(await asyncio.gather(*(take(ann) for _ in range(pool.MAX_PREVIEWS_PER_USER))))
        with pytest.raises(UnavailableError, match="too many previews"):
            await take(ann)
        assert await take(bob) is engines


def test_times_and_messages_read_naturally():
    gaps = (-5 * MINUTE, 2 * HOUR, 500, -500, -HOUR + 1)
    assert [distance(gap, 0) for gap in gaps] == ["5 min ago", "in 2 h", "now", "just now", "1 h ago"]
    assert coded("run `a <b>` or <i>`") == "run <code>a &lt;b&gt;</code> or &lt;i&gt;`"
    assert (
        sentence("held until 2030-01-02T03:04:05.678Z").striptags() == "Held until 2030-01-02 03:04:05 UTC."
    )
    assert coded("<held until 2030-13-02T03:04:05Z") == "&lt;held until 2030-13-02T03:04:05Z"
    assert [sentence("no such task"), sentence("every: too short")] == ["No such task.", "every: too short."]
