"""An Apprise URL with several recipients becomes one target for each."""

import pytest

from notifier.providers.apprise.services import open_service
from notifier.providers.registry import ProviderRegistry
from pagebell_core.settings import Settings
from pagebell_core.task.chat_addresses import recipient_hint, split_recipients
from tests.notifier.stand_ins import send
from tests.notifier.targets import host
from tests.support.site import Response

PHONES = "15551234567/15551234568"
SEVERAL = [
    "tgram://123456789:hush/42/-100:7?silent=yes",
    "tgram://123456789:hush/42,43",
    "tgram://123456789:hush?to=42,@news",
    "slack://T1AAAAAAA/B1BBBBBBB/hush/#ops/#sales",
    "slack://bell@xoxb-1234-hush/%23ops?to=sales",
    "ntfy://ntfy.example.com/a?to=b&token=tk_hush",
    "ntfys://me:hu_sh@ntfy.example.com:8443/a/b/",
    "matrixs://me:hush@example.com/#a:example.com/!b:example.com",
    "rocket://me:hush@example.com/#a/#b",
    "nctalk://me:hush@example.com/a/b",
    "irc://example.com/#a/#b",
    "mmost://example.com/hush?channels=a,b",
    "line://hush/a/b",
    "viber://hush/a/b",
    "threema://*THEGWID@hush/AAAAAAAA/BBBBBBBB",
    f"whatsapp://hush@12345/{PHONES}",
    "twist://hush:me@example.com/#a/#b",
    f"flock://{'h' * 24}/u:a/u:b",
    "pbul://hush/a/b",
    "bark://example.com/a/b",
    f"zulip://bell@acme/{'h' * 32}/a/b",
    f"signal://example.com/15551230000/{PHONES}",
    f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/{PHONES}",
    f"vonage://key:hush@15551230000/{PHONES}",
    f"plivo://{'a' * 25}@{'b' * 40}/15551230000/{PHONES}",
    "pover://user@hush/phone/tablet",
]


def recipients(service):
    names = ("targets", "channels", "topics", "rooms", "users", "devices")
    return sorted(str(each) for name in names for each in getattr(service, name, None) or ())


@pytest.mark.parametrize("url", SEVERAL)
def test_apprise_finds_the_same_account_and_one_recipient_in_each_part(url):
    whole, parts = open_service(url), [open_service(each) for each in split_recipients(url)]
    assert [len(recipients(part)) for part in parts] == [1, 1]
    assert sorted(name for part in parts for name in recipients(part)) == recipients(whole)
    assert [part.url_identifier for part in parts] == [whole.url_identifier] * 2
    assert all(split_recipients(each) == [each] for each in split_recipients(url))


@pytest.mark.parametrize(
    "url",
    [
        "tgram://123456789:hush/42/",
        "slack://T1AAAAAAA/B1BBBBBBB/hush",
        "slack://T1/A1/123/hush/more?mode=workflow",
        "discord://123/hush",
        "json://example.com/a/b/c",
        "mmost://example.com/sub/path/hush",
        "ntfy://a/b/c?mode=cloud",
        "ntfy://a?to=b,c",
        "https://example.com/a/b?to=c,d",
    ],
)
def test_any_other_url_stays_as_it_is(url):
    assert split_recipients(url) == [url]


async def test_a_retry_skips_the_recipients_of_a_secret_url_that_have_the_alert(site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_PUSH", f"ntfy://{host(site)}/bad/good")
    site.handle("/", lambda request: Response("{}", 503 if request.json()["topic"] == "bad" else 200))
    providers = ProviderRegistry(Settings())
    for _ in range(2):
        assert "503" in str(await send(providers, "${PAGEBELL_SECRET_PUSH}"))
    assert sorted(request.json()["topic"] for request in site.requests()) == ["bad", "bad", "good"]


def test_a_refused_recipient_has_an_alert_of_its_own(cli, site):
    site.handle("/", lambda request: Response("{}", 400 if request.json()["topic"] == "bad" else 200))
    results = cli.json("test-alert", f"ntfy://{host(site)}/bad/good", expect=2)
    assert [result["error"] is None for result in results] == [False, True]
    assert sorted(request.json()["topic"] for request in site.requests()) == ["bad", "good"]


@pytest.mark.parametrize(
    ("url", "hint"),
    [
        ("tgram://123456789:hush/-10042?silent=yes", "-10042"),
        ("slack://T1AAAAAAA/B1BBBBBBB/hush/%23ops", "#ops"),
        ("ntfy://example.com/deals-hush", "dea…"),
        ("tgram://123456789/hushhush", "hus…"),
        ("tgram://123456789:hush", ""),
        ("slack://T1AAAAAAA/B1BBBBBBB/hush", ""),
        ("ntfy://hush", ""),
        ("discord://123/hush", ""),
    ],
)
def test_a_recipient_is_hinted_at_without_a_secret(url, hint):
    assert recipient_hint(url) == hint
