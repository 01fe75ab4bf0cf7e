"""Channels through the command line, the client, the API and the dashboard."""

import json

import pytest
from apprise import NotificationManager
from selectolax.lexbor import LexborHTMLParser

from notifier.providers.apprise.services import knows
from pagebell import Client
from pagebell_core.alerting.audience import Audience
from pagebell_core.ids import id_of
from pagebell_core.task.model import parse_task
from tests.pagebell.channels.sending import SECRET, change, received, send, set_channel

API = "/api/v1/channels"
BOT = "123456789:abcdefg_hijklmnop"
TOKEN_URL = "https://example.com/hook?token=hunter2"


@pytest.fixture(params=["sqlite", "mongo"])
def cli(request, cli):
    if request.param == "mongo":
        cli.set(store=request.getfixturevalue("mongo_url"))
    return cli


def test_the_commands_make_test_use_and_remove_a_channel(cli, site):
    cli("channels", "set", "ops", site.url("/bad"), "--secret", SECRET, "--template", "{{ type }}")
    cli("channels", "set", "ops", "--subject", "Look", "--when", "appears=two", "--header", "X-Key: hunter2")
    [listed] = cli.json("channels", "list")
    assert (listed["secret"], listed["headers"]) == ("***", {"X-Key": "***"})
    assert (listed["template"], listed["when"]) == (
        {"subject": "Look", "body": "{{ type }}"},
        {"appears": ["two"]},
    )
    cli("channels", "set", "ops", "--unset", "template")
    cli.set(notify="channel:ops")
    site.serve("/page", "one")
    cli("add", site.url("/page"), "--name", "page")
    site.serve("/page", "two")
    cli("check", "page", expect=None)
    assert "cannot parse this" in cli("channels", "list").out
    assert "Sending 1 unsent alert again" in cli("channels", "set", "ops", site.url("/a")).out
    cli("check", "page")
    assert (received(site, "/a"), cli.json("dead-letters", "list")) == (["two"], [])
    cli("replay", "page", "--send", "channel:ops")
    assert [each["status"] for each in cli.json("test-alert")] == ["sent"]
    assert [request.headers["X-Key"] for request in site.requests("/a")] == ["hunter2"] * 3
    assert "in use by PAGEBELL_NOTIFY" in cli("channels", "remove", "ops", expect=1).err
    cli("channels", "remove", "ops", "--force")
    for command in (["test-alert", "channel:ops"], ["replay", "page", "--send", "channel:ops"]):
        assert "there is no channel 'ops'" in cli(*command, expect=1).err


def test_the_client_sets_lists_and_removes_channels(cli):
    with Client() as client:
        channel = client.set_channel("ops", TOKEN_URL, quiet_hours="22:00-07:00")
        assert (channel.urls, channel.fields["quietHours"]) == (
            ("https://example.com/hook?token=***",),
            "22:00-07:00",
        )
        assert client.channels() == [channel]
        client.remove_channel("ops")
        assert client.channels() == []


async def test_a_channel_can_be_written_back_as_it_was_read(web):
    written = {"urls": [TOKEN_URL], "secret": SECRET, "headers": {"X-Key": "hunter2"}, "debounce": "5m"}
    made = await web.client.put(f"{API}/ops", json=written | {"when": {"below": 5}, "digest": "08:00"})
    before = (await web.store.channels.load(["ops"]))["ops"]
    assert (await web.client.put(f"{API}/ops", json=made.json())).json() == made.json()
    page = LexborHTMLParser(text := (await web.client.get("/channels/ops")).text)
    form = {
        each.id: each.attributes.get("value") or each.text()
        for each in page.css(".field :is(input, textarea)")
    }
    assert (await web.client.post("/channels/ops", data=form)).status_code == 303
    after = (await web.store.channels.load(["ops"]))["ops"]
    assert (after.urls, after.options) == (before.urls, before.options)
    assert not any(secret in made.text + text for secret in ("hunter2", SECRET))
    patched = (await web.client.patch(f"{API}/ops", json={"digest": None})).json()
    assert patched == made.json() | {"digest": None}


async def test_the_page_shows_the_last_delivery_and_tests_each_recipient(web, site):
    added = await web.client.post(
        "/channels", data={"name": "ops", "urls": f"{site.url('/a')}\r\n{site.url('/bad')}"}
    )
    assert added.status_code == 303
    again = await web.client.post("/channels", data={"name": "ops", "urls": site.url("/b")})
    assert (again.status_code, "is there already" in again.text) == (409, True)
    await web.bench.add(notify=["channel:ops"])
    await change(web.bench, "one", "two")
    await send(web.bench)
    text = LexborHTMLParser((await web.client.post("/channels/ops/test")).text).css_first(".channels").text()
    for words in ("Last delivered", "The test was sent", "The last delivery failed", "The test failed"):
        assert text.count(words) == 1, words
    assert (await web.client.post("/channels/ops/remove")).status_code == 409
    assert (await web.client.post("/channels/ops/remove", data={"force": "true"})).status_code == 303


async def test_a_member_has_their_own_channels_and_cannot_reach_the_operators(web):
    await set_channel(web.bench, "operator@example.com")
    ann, bob, admin = await web.as_member(), await web.as_member("bob@example.com"), await web.as_admin()
    task = {"pageURL": "https://example.com/", "notify": ["channel:ops"]}
    assert "no channel 'ops'" in (await ann.post("/api/v1/tasks", json=task)).json()["error"]["message"]
    await ann.put(f"{API}/ops", json={"urls": ["ann@example.com"]})
    for visitor, urls in ((ann, [["ann@example.com"]]), (bob, []), (admin, [["operator@example.com"]])):
        assert [each["urls"] for each in (await visitor.get(API)).json()["items"]] == urls
    assert [(await bob.request(method, f"{API}/ops")).status_code for method in ("GET", "DELETE")] == [
        404
    ] * 2
    for visitor, url in (
        (ann, "mailto:ann@example.com"),
        (bob, "channel:ops"),
        (admin, "mailto:operator@example.com"),
    ):
        owned = parse_task({"_id": 1, "userId": id_of(visitor.user_key), **task}, "UTC")
        assert [each.url for each in (await Audience.of(web.store, [owned], ())).targets(owned)] == [url]


@pytest.mark.parametrize(
    "target",
    [
        {"url": "http://127.0.0.1:1/hook"},
        {"url": "tel:+15551234567"},
        {"url": "${PAGEBELL_SECRET_X}"},
        {"url": "https://example.com/${PAGEBELL_SECRET_X}"},
        {"url": "https://example.com/", "secret": "${PAGEBELL_SECRET_X}"},
        {"url": "https://example.com/", "headers": {"X": "${PAGEBELL_SECRET_X}"}},
    ],
)
async def test_a_member_gets_neither_private_addresses_nor_the_operators_secrets(web, target):
    ann, options = await web.as_member(), {name: value for name, value in target.items() if name != "url"}
    assert (await ann.put(f"{API}/ops", json={"urls": [target["url"]], **options})).status_code == 403
    task = {"pageURL": "https://example.com/", "notify": [target]}
    assert (await ann.post("/api/v1/tasks", json=task)).status_code == 403


async def test_the_api_and_the_dashboard_offer_the_corrected_address(web, site):
    await web.bench.add(notify=[site.url("/bad")])
    await change(web.bench, "one", "two", "three")
    await send(web.bench)
    await web.client.patch("/api/v1/tasks/1", json={"notify": [site.url("/a")]})
    first, second = (await web.client.get("/api/v1/dead-letters", params={"taskId": "1"})).json()["items"]
    assert first["newTargets"] == [site.url("/a")]
    for path in ("/system", "/tasks/1/alerts"):
        assert f"Retry sends the alert to {site.url('/a')}" in (await web.client.get(path)).text
    await web.client.post(f"/api/v1/dead-letters/{first['id']}/retry")
    await web.client.post("/tasks/1/alerts/retry", data={"alert": second["id"]})
    await send(web.bench)
    assert [each.json()["type"] for each in site.requests("/a")].count("page.changed") == 2


@pytest.fixture
def telegram(site, monkeypatch):
    assert knows("tgram")  # This loads Apprise without its warnings.
    monkeypatch.setattr(NotificationManager()["tgram"], "notify_url", site.url("/bot"))
    updates = {"ok": True, "result": [{"message": {"chat": {"id": 42, "first_name": "Ann"}}}]}
    site.serve(f"/bot{BOT}/getUpdates", json.dumps(updates), content_type="application/json")


def test_apply_finds_a_telegram_chat_once(cli, site, telegram, tmp_path):
    (tmp_path / "tasks.json").write_text(json.dumps([{"pageURL": site.url(), "notify": [f"tgram://{BOT}"]}]))
    assert "Ann" in cli("apply", "tasks.json", "--yes").err
    assert "Nothing to change" in cli("apply", "tasks.json", "--yes").out
    assert len(site.requests(f"/bot{BOT}/getUpdates")) == 1


async def test_saving_finds_a_telegram_chat_and_says_so(web, site, telegram):
    task = {"_id": 1, "pageURL": site.url(), "notify": [f"tgram://{BOT}"]}
    assert "Ann" in str((await web.client.post("/api/v1/tasks", json=task)).headers)
    assert (await web.bench.document()).fields["notify"] == [f"tgram://{BOT}/42"]
    assert "Ann" in (await web.client.put(f"{API}/ops", json={"urls": task["notify"]})).json()["warnings"][0]
    assert (await web.store.channels.load(["ops"]))["ops"].urls == (f"tgram://{BOT}/42",)
