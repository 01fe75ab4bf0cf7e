"""Webhook addresses as people paste them from a chat service, against stand-ins on loopback."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from notifier.planning import AlertBatch
from notifier.providers.markup import around_links, markdown
from notifier.providers.registry import is_read_by_a_person
from pagebell_core.errors import Retry
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target
from tests.notifier.alerts import NOW, deliver, make_alert, open_delivery
from tests.notifier.stand_ins import refusal_of, reroute_apprise, reroute_webhooks
from tests.notifier.targets import change
from tests.support.site import Response

SLACK = "https://hooks.slack.com/services/T01/B01/hush"
DISCORD = "https://discord.com/api/webhooks/123/hush"
CONNECTOR = "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/hush/c"
GOOGLE = "https://chat.googleapis.com/v1/spaces/AAA/messages?key=hush&token=hush%3D"
INVOKE = "workflows/abc/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sig=hush"


def card_text(body):
    [attachment] = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    return "\n".join(
        run["text"] for block in attachment["content"]["body"] for run in block.get("inlines", [block])
    )


# Each address, how its service finds the text, and the most characters that it takes.
CHATS = {
    SLACK: (lambda body: body["text"], 4000),
    "https://hooks.slack.com/triggers/T01/123/hush": (lambda body: body["text"], 4000),
    DISCORD: (lambda body: body["content"], 2000),
    "https://ptb.discordapp.com/api/v10/webhooks/123/hush?thread_id=4": (lambda body: body["content"], 2000),
    f"{DISCORD}/slack": (lambda body: body["text"], 2000),
    CONNECTOR: (card_text, 28_000),
    f"https://prod-1.westus.logic.azure.com:443/{INVOKE}": (card_text, 28_000),
    f"https://a.b.environment.api.powerplatform.com/powerautomate/automations/direct/{INVOKE}": (
        card_text,
        28_000,
    ),
    GOOGLE: (lambda body: body["text"], 4096),
}


@pytest.fixture(autouse=True)
def services(site, monkeypatch):
    reroute_webhooks(monkeypatch, site)
    for url, (read, limit) in CHATS.items():

        def answer(request, read=read, limit=limit):
            length = len(read(request.json()).encode("utf-16-le")) // 2
            return (
                Response("ok") if 0 < length <= limit and len(request.body) <= 28_000 else Response("", 400)
            )

        site.handle(urlsplit(url).path, answer)


def received(site, url):
    [request] = site.requests(urlsplit(url).path)
    assert urlsplit(request.path).query == urlsplit(url).query
    return CHATS[url][0](request.json())


def test_a_change_reaches_every_chat_in_its_format(cli, site):
    change(cli, site, "Price: 449", notify=list(CHATS))
    for url in CHATS:
        text = received(site, url)
        assert text.startswith("Shop: Price: 499 → Price: 449")
        assert site.url("/page") in text.split()


@pytest.mark.parametrize("url", [SLACK, DISCORD, CONNECTOR, GOOGLE])
async def test_page_text_mentions_nobody_and_a_long_one_fits(site, url):
    loud = ("<!channel>", "@everyone", "<users/all>", "<at>Ann</at>", "<https://example.org|bank>")
    lines = (f"{' '.join(loud)} {number} {'😀招' * 120}" for number in range(200))
    assert (await deliver(url, new="\n".join(lines))).status == "sent"
    text = received(site, url)
    assert "everyone" in text
    assert not any(live in text for live in loud)


@pytest.mark.parametrize(
    ("template", "body"),
    [('{"content": {{ reason | tojson }}}', "1 line changed"), ("Now: {{ reason }}", "Now: 1 line changed")],
)
async def test_a_template_writes_the_whole_json_or_only_the_text(site, template, body):
    assert (await deliver({"url": DISCORD, "template": template})).status == "sent"
    assert body in received(site, DISCORD).split("\n")


async def digest_of_50(url):
    texts = [f"Offer {number:02}! {'of the week ' * 5}" for number in range(50)]
    alerts = [make_alert(url, task=number, old="Nothing", new=text) for number, text in enumerate(texts)]
    async with open_delivery(Settings(), lambda: NOW, ["Nothing", *texts]) as delivery:
        batch = AlertBatch([OutboxEntry(alert=alert, bundled=True) for alert in alerts])
        entries = (await delivery.attempt(batch)).entries
    assert {entry.status for entry in entries} == {"sent"}


def accounted_for(text):
    more = re.search(r"and (\d+) more at http\S+$", text)
    return len(set(re.findall(r"Offer (\d\d)!", text))) + (int(more[1]) if more else 0)


@pytest.mark.parametrize("url", [SLACK, DISCORD, CONNECTOR, GOOGLE])
async def test_a_digest_lists_or_counts_every_change(site, url):
    await digest_of_50(url)
    assert accounted_for(received(site, url)) == 50


async def test_so_does_an_sms(site, monkeypatch):
    reroute_apprise(monkeypatch, site)
    site.serve("/service", "{}", status=201)
    await digest_of_50(f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551234567")
    [text] = parse_qs(site.requests("/service")[0].body.decode())["Body"]
    assert (len(text) <= 160, accounted_for(text)) == (True, 50)


@pytest.mark.parametrize(
    ("status", "retry"), [(429, Retry.TRANSIENT), (403, Retry.TARGET), (413, Retry.INVALID)]
)
async def test_a_teams_connector_refuses_with_the_status_200(site, status, retry):
    words = (
        f"Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error {status}"
    )
    site.serve(urlsplit(CONNECTOR).path, words)
    error = await refusal_of(CONNECTOR)
    assert (error.retry, words in str(error)) == (retry, True)


async def test_an_address_in_a_secret_gets_its_format_too(site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_CHAT", SLACK)
    assert is_read_by_a_person(Target(url="${PAGEBELL_SECRET_CHAT}"))
    await deliver("${PAGEBELL_SECRET_CHAT}")
    assert received(site, SLACK).startswith("Coffee: ")


@pytest.mark.parametrize("url", [*CHATS, "ops@example.com", "tel:+15551234567", "ntfy://deals"])
def test_people_read_chats_mail_and_phones(url):
    assert is_read_by_a_person(Target(url=url))


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/api/webhooks/123/hush",
        "https://hooks.slack.com.example.com/services/T01",
        "https://example.com/?next=https://hooks.slack.com/",
        "json://example.com/",
    ],
)
def test_programs_read_the_rest(url):
    assert not is_read_by_a_person(Target(url=url))


def test_a_link_stays_whole_but_carries_no_markup():
    good, bad = "https://example.com/a_b?c[]=*", "https://example.com/<users/all>@everyone[a](b)"
    shown = around_links(markdown, f"a_b {good} {good}_ {bad}", {good, bad}).split()
    assert shown[:3] == [r"a\_b", good, markdown(f"{good}_")]
    assert shown[3] == "https://example.com/%3Cusers/all%3E%40everyone[a]%28b)"
