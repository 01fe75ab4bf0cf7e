import base64

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from pagebell_content.hashing import sha256
from tests.notifier.alerts import NEW, NOW, OLD, deliver

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()
OWN_SECRET = "whsec_" + base64.b64encode(b"o" * 25).decode().rstrip("=")
TIME = "2030-01-01T00:00:00.000Z"


async def test_the_body_is_the_documented_one_and_its_signature_is_accepted(site):
    entry = await deliver(site.url(), {"webhook_secret": SECRET}, alias="咖啡")
    [request] = site.requests()
    assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.headers["webhook-id"] == entry.alert.id
    assert Webhook(SECRET).verify(request.body, dict(request.headers)) == {
        "id": entry.alert.id,
        "type": "page.changed",
        "timestamp": TIME,
        "checkId": entry.alert.check_id,
        "sequence": 1,
        "reason": "1 line changed",
        "replay": False,
        "task": {"id": "1", "alias": "咖啡", "pageURL": "https://example.com/shop"},
        "previous": {"textHash": sha256(OLD.encode()), "textContent": OLD, "finishTime": TIME},
        "current": {"textHash": sha256(NEW.encode()), "textContent": NEW, "finishTime": TIME},
        "diff": {"added": ["Price: 449 EUR"], "removed": ["Price: 499 EUR"]},
        "truncated": False,
        "summary": {
            "headline": "Price: 499 EUR → Price: 449 EUR",
            "heading": None,
            "added": ["Price: 449 EUR"],
            "removed": ["Price: 499 EUR"],
            "moved": [],
        },
    }


async def test_a_target_has_its_own_secret_and_headers(site):
    target = {"url": site.url(), "secret": OWN_SECRET, "headers": {"X-Key": "k", "Webhook-Id": "mine"}}
    entry = await deliver(target, {"webhook_secret": SECRET})
    [request] = site.requests()
    assert (request.headers["X-Key"], request.headers.get_all("webhook-id")) == ("k", [entry.alert.id])
    assert Webhook(OWN_SECRET).verify(request.body, dict(request.headers))
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(request.body, dict(request.headers))


async def test_without_a_secret_nothing_is_signed(site):
    await deliver(site.url())
    assert "webhook-signature" not in site.requests()[0].headers


@pytest.mark.parametrize("letter", ["x", "招", '"'])
async def test_the_body_stops_at_256_kib(site, letter):
    old, new = ("\n".join(f"{side}{n} {letter * 200}" for n in range(2000)) for side in "ab")
    await deliver(site.url(), old=old, new=new)
    [request] = site.requests()
    body = request.json()
    assert 128 * 1024 < len(request.body) <= 256 * 1024
    assert (body["truncated"], body["current"]["textHash"]) == (True, sha256(new.encode()))
    assert new.startswith(body["current"]["textContent"])


@pytest.mark.parametrize(
    ("answer", "status"), [(204, "sent"), (500, "waiting"), (429, "waiting"), (400, "dead"), (410, "waiting")]
)
async def test_the_status_decides_whether_to_try_again(site, answer, status):
    site.serve("/", "", status=answer)
    assert (await deliver(site.url())).status == status


async def test_retry_after_is_respected(site):
    site.serve("/", "", status=503, headers={"Retry-After": "600"})
    assert (await deliver(site.url())).due_at == NOW + 600_000


async def test_a_redirect_is_not_followed(site):
    site.serve("/old", "", status=307, headers={"Location": site.url()})
    entry = await deliver(site.url("/old"))
    assert (entry.status, len(site.requests())) == ("waiting", 1)
    assert "redirects are not followed" in entry.last_error


async def test_an_accepted_alert_is_sent_even_if_the_answer_breaks_off(site):
    site.serve("/", "o", headers={"Content-Length": "100"})
    assert (await deliver(site.url())).status == "sent"


async def test_a_receiver_that_is_down_is_tried_again(site):
    site.stop()
    entry = await deliver(site.url())
    assert (entry.status, entry.attempts) == ("waiting", 1)
