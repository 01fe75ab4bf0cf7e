"""Apprise URLs, against stand-ins on loopback."""

import asyncio
import subprocess
import sys
import threading

import pytest
from apprise.manager_plugins import NotificationManager
from msgspec.structs import replace

from notifier.planning import AlertBatch
from notifier.providers.apprise.formatting import compose
from notifier.providers.apprise.services import open_service
from notifier.rendering.message import render
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.settings import Settings
from tests.notifier.alerts import NOW, OLD, deliver, make_alert, open_delivery
from tests.notifier.targets import change, host
from tests.support.site import Response

SLACK = "slack://T1AAAAAAA/B1BBBBBBB/hushhushhushhushhushhush"
DISCORD = f"discord://{'1' * 24}/{'h' * 64}"
TELEGRAM = "tgram://123456789:hushhushhush/42"
CHATS = {
    SLACK: ("webhook_url", lambda body: body["attachments"][0]["text"]),
    DISCORD: ("notify_url", lambda body: body["content"]),
    TELEGRAM: ("notify_url", lambda body: body["text"]),
}
LOUD = "<!channel> @everyone <@1> <b>x</b> [a](https://example.org) **y** &lt;"
LONG = "\n".join(f"Line {n} <&> 😀 *{'word ' * 40}" for n in range(200))


@pytest.fixture
def chat(site, monkeypatch):
    """Every chat service posts to the stand-in; returns the texts that it got for one of them."""
    for url, (attribute, _) in CHATS.items():
        monkeypatch.setattr(NotificationManager()[url.partition(":")[0]], attribute, site.url("/chat?to="))
    site.serve("/chat", "ok")
    return lambda url: [CHATS[url][1](request.json()) for request in site.requests("/chat")]


async def try_once(alert):
    async with open_delivery(Settings(), lambda: NOW) as sender:
        return (await sender.attempt(AlertBatch([OutboxEntry(alert=alert)]))).entries[0]


def test_a_change_reaches_json_and_ntfy(cli, site):
    site.serve("/json", "ok")
    change(cli, site, "Price: @449", notify=[f"json://{host(site)}/json", f"ntfy://{host(site)}/deals"])
    [data], [push] = ([request.json() for request in site.requests(path)] for path in ("/json", "/"))
    assert data["title"] == push["title"] == "Shop: Price: 499 → Price: @449"
    assert "+ Price: @449" in data["message"]
    assert push["message"].endswith(site.url("/page"))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (SLACK, "&lt;!channel&gt; @everyone &lt;@1&gt; &lt;b&gt;x&lt;/b&gt; [a]"),
        (TELEGRAM, "&lt;b&gt;x&lt;/b&gt; [a](https://example.org) **y** &amp;lt;"),
        (DISCORD, r"\<b\>x\</b\> \[a\](https://example.org) \*\*y\*\*"),
    ],
)
def test_page_text_stays_text_in_a_chat(cli, site, chat, url, shown):
    change(cli, site, LOUD, notify=[f"{url}?format=markdown"])
    [text] = chat(url)
    assert shown in text.replace("\u200b", "")
    assert not any(live in text for live in ("<!channel>", "@everyone", "<@1>", "<b>"))


@pytest.mark.parametrize(("url", "limit"), [(DISCORD, 2000), (TELEGRAM, 4096)])
def test_a_long_diff_is_shortened_to_one_message(cli, site, chat, url, limit):
    change(cli, site, LONG, notify=[f"{url}?overflow=split"])
    [text] = chat(url)
    assert limit - 300 < len(text.encode("utf-16-le")) // 2 <= limit
    assert text.startswith("Shop: ")
    assert text.endswith(f"…\n{site.url('/page')}")


async def test_ntfy_gets_a_message_and_no_attachment(site):
    entry = await deliver(f"ntfy://{host(site)}/deals", new="\n".join(f"{n}{'招聘' * 90}" for n in range(50)))
    assert entry.status == "sent"
    assert 1000 < len(site.requests("/")[0].json()["message"].encode()) <= 4096


def test_the_limit_holds_after_translation_into_a_services_own_markup():
    service = open_service(url := "gchat://space/key/token")
    composed = compose(service, render(make_alert(url), OLD, "\n".join(f"{n}{'<' * 90}" for n in range(70))))
    assert 3000 < len(service.dialect_convert(composed.body, composed.format)) <= service.body_maxlen


@pytest.mark.parametrize("alias", ["Coffee", "Coffee " * 14])
def test_an_sms_keeps_its_headline_and_link(alias):
    url = f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551234567"
    composed = compose(open_service(url), render(make_alert(url, alias=alias), OLD, LONG))
    assert len(composed.body) <= 160
    assert composed.body.startswith("Coffee")
    assert composed.body.endswith("\nhttps://example.com/shop")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("slack://hushhush", "does not accept this slack:// URL"),
        ("slack:/hushhush", "not a whole Apprise URL"),
        ("syslog://", "own machine"),
        ("dbus://", "own machine"),
        (f"{DISCORD}?template=./hushhush.json", "template files are not read"),
    ],
)
def test_add_refuses_what_cannot_be_sent(cli, site, url, cause):
    outcome = cli("add", site.url(), "--no-check", "--notify", url, expect=1)
    assert cause in outcome.err
    assert "hushhush" not in outcome.err
    assert cli.json("list") == []


async def test_a_failure_is_retried_with_its_cause(site):
    site.serve("/down", "", status=503)
    entry = await deliver(f"json://{host(site)}/down?retry=3&optional=yes")
    assert (entry.status, entry.attempts, len(site.requests("/down"))) == ("waiting", 1, 1)
    assert "503" in entry.last_error
    site.stop()
    assert "Connection refused" in (await deliver(f"json://{host(site)}/down")).last_error


async def test_a_hanging_target_delays_no_other_and_its_thread_ends(site):
    arrived, release = threading.Event(), threading.Event()
    site.handle("/hang", lambda _: (arrived.set(), release.wait(60), Response())[-1])
    before = set(threading.enumerate())
    hanging = asyncio.create_task(deliver(f"json://{host(site)}/hang"))
    try:
        assert await asyncio.to_thread(arrived.wait, 15)
        [thread] = [each for each in set(threading.enumerate()) - before if each.name == "apprise"]
        assert (await deliver(f"json://{host(site)}/")).status == "sent"
        assert not hanging.done()
        hanging.cancel()
        await asyncio.wait([hanging])
        await asyncio.to_thread(thread.join, 10)
        assert not thread.is_alive()
    finally:
        release.set()


def test_public_only_keeps_apprise_off_private_addresses(cli, site):
    cli.set(addresses="public")
    [result] = cli.json("test-alert", f"json://{host(site)}/", expect=2)
    assert "is a private address" in result["error"]
    assert site.requests() == []


async def test_a_redirect_is_not_followed(site):
    site.serve("/moved", "", status=307, headers={"Location": site.url("/")})
    assert (await deliver(f"json://{host(site)}/moved?redirect=yes")).status == "waiting"
    assert site.requests("/") == []


async def test_an_untrusted_task_may_not_choose_the_host(site, chat):
    for url, status in (
        (f"json://{host(site)}/", "dead"),
        (f"ntfy://{host(site)}/a", "dead"),
        (SLACK, "sent"),
    ):
        assert (await try_once(replace(make_alert(url), trusted=False))).status == status
    assert len(site.requests()) == len(chat(SLACK)) == 1


def test_apprise_is_not_loaded_for_a_precheck():
    program = (
        "import sys, pagebell.cli.main, pagebell.operations.tasks.views, notifier.providers.registry as r;"
        f"r.precheck_provider(r.Target.model_validate({SLACK!r})); print('apprise' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60) == "False\n"
