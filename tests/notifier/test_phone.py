"""Calls, against a stand-in for Twilio."""

import pytest
from msgspec.structs import replace

from notifier.planning import AlertBatch
from pagebell_core.records.alert import OutboxEntry
from pagebell_core.settings import Settings
from tests.notifier.alerts import NOW, deliver, make_alert, open_delivery
from tests.notifier.targets import change
from tests.notifier.twilio import CALLS, Twilio, refusal
from tests.support.site import Response

NUMBER = "+15551234567"


@pytest.fixture
def twilio(site):
    return Twilio(site)


def test_a_change_is_read_aloud_once_to_each_number(cli, site, twilio):
    cli.set(**twilio.settings)
    extra = {"alias": "Shop", "alertProvider": "phone", "alertTarget": NUMBER}
    change(
        cli, site, "</Say><Dial>1</Dial> &", extra=extra, notify=["tel:+1-555-123-4567", f"phone:{NUMBER}"]
    )
    [(number, script)] = twilio.calls
    assert (number, [element.tag for element in script.iter()]) == (NUMBER, ["Response", "Say"])
    assert script[0].text == "Pagebell. Shop: Price: 499 to </Say><Dial>1</Dial> &."


async def test_a_long_change_fits_the_script(twilio):
    assert (await deliver(NUMBER, twilio.settings, new="\n".join(["<&\x01招" * 3000] * 5))).status == "sent"
    said = twilio.calls[0][1][0].text
    assert said.startswith("Pagebell. Coffee: ")
    assert said.endswith("…")


def test_add_refuses_a_number_without_its_country(cli, site):
    assert "country code" in cli("add", site.url(), "--notify", "tel:5551234567", expect=1).err


@pytest.mark.parametrize(
    ("setting", "attempts", "cause"),
    [
        ({"twilio_token": "mistaken"}, 0, "401 (error 20003) Authenticate; check PAGEBELL_TWILIO_ACCOUNT"),
        ({"twilio_from": "+15005550001"}, 0, "PAGEBELL_TWILIO_FROM must be"),
        ({"twilio_token": None}, 0, "no Twilio account is set"),
    ],
)
async def test_a_call_waits_for_the_settings_to_be_mended(twilio, setting, attempts, cause):
    entry = await deliver(NUMBER, twilio.settings | setting)
    assert (entry.status, entry.attempts) == ("waiting", attempts)
    assert cause in entry.last_error


@pytest.mark.parametrize(
    ("answer", "status", "wait"),
    [
        (refusal(400, 21211, "Invalid 'To' Phone Number"), "dead", 0),
        (refusal(429, 20429, "Too Many Requests", {"Retry-After": 600}), "waiting", 600_000),
        (Response("<h1>Bad gateway</h1>", 502), "waiting", 1),
    ],
)
async def test_a_refusal_is_classed(site, twilio, answer, status, wait):
    site.handle(CALLS, lambda _: answer)
    entry = await deliver(NUMBER, twilio.settings)
    assert (entry.status, entry.due_at - NOW >= wait) == (status, True)
    assert f"Twilio answered {answer.status}" in entry.last_error


async def test_an_untrusted_task_cannot_call_at_the_operators_cost(twilio):
    async with open_delivery(Settings(**twilio.settings), lambda: NOW) as delivery:
        batch = AlertBatch([OutboxEntry(alert=replace(make_alert(NUMBER), trusted=False))])
        [entry] = (await delivery.attempt(batch)).entries
    assert (entry.status, twilio.calls) == ("dead", [])


async def test_a_digest_names_its_tasks_and_their_news(twilio):
    alert = make_alert(NUMBER)
    async with open_delivery(Settings(**twilio.settings), lambda: NOW) as sender:
        await sender.attempt(AlertBatch([OutboxEntry(alert=alert, bundled=True)]))
    assert "Coffee: Price: 499 EUR to Price: 449 EUR." in twilio.calls[0][1][0].text
