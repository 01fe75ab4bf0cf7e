"""Each service's documented refusals: whose fault they are, how long to wait, and its own words."""

import gzip

import pytest

from notifier.sender import without_secrets
from pagebell_core.errors import Retry
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target
from tests.notifier.alerts import deliver
from tests.notifier.stand_ins import BOT, json_answer, refusal_of, reroute_apprise
from tests.notifier.targets import host
from tests.notifier.twilio import CALLS, Twilio, refusal
from tests.support.mail import MailServer
from tests.support.site import Response

TARGET, INVALID, TRANSIENT = Retry.TARGET, Retry.INVALID, Retry.TRANSIENT
SLACK = "slack://T1AAAAAAA/B1BBBBBBB/hushhushhushhushhushhush"
SLACK_BOT = "slack://xoxb-1234-hushhush/#ops"
DISCORD = f"discord://{'1' * 24}/{'h' * 64}"
TELEGRAM = f"tgram://{BOT}/42"
SMS = f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551234567"


@pytest.mark.parametrize(
    ("step", "reply", "retry"),
    [
        ("data", "550 5.4.5 Daily user sending limit exceeded", TARGET),
        ("recipient", "550 5.4.5 Daily SMTP relay limit exceeded for user", TARGET),
        ("data", "454 Throttling failure: Daily message quota exceeded", TARGET),
        ("data", "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", TARGET),
        ("session", "451 Authentication failed: Maximum credits exceeded", TARGET),
        ("data", "554 5.2.252 SendAsDenied; not allowed to send as this user", TARGET),
        ("data", "554 Message rejected: Email address is not verified", TARGET),
        ("data", "550 5.7.26 This mail has been blocked because the sender is unauthenticated", TARGET),
        ("recipient", "554 5.7.1 Relay access denied", TARGET),
        ("recipient", "552 5.2.2 The recipient's inbox is out of storage space", TARGET),
        ("recipient", "530 5.7.0 Must issue a STARTTLS command first", TARGET),
        ("recipient", "550 5.1.1 User unknown in relay recipient table", INVALID),
        ("data", "552 5.3.4 Message size exceeds fixed limit", INVALID),
        ("data", "554 5.7.1 Message rejected as spam", INVALID),
        ("data", "432 4.3.2 Concurrent connections limit exceeded", TRANSIENT),
        ("recipient", "450 4.2.0 Greylisted", TRANSIENT),
    ],
)
async def test_a_mail_servers_refusal(mail, step, reply, retry):
    if step == "data":
        mail.refuse(reply)
    else:
        mail.refused_recipients["ops@example.com"] = reply
    error = await refusal_of("ops@example.com", smtp=mail.url)
    assert (error.retry, str(error)) == (retry, f"the mail server answered {reply}")


async def test_a_server_that_wants_a_login_is_the_targets_trouble():
    with MailServer(login=("bell", "hush")) as mail:
        error = await refusal_of("ops@example.com", smtp=f"smtp://127.0.0.1:{mail.port}")
    assert (error.retry, str(error)) == (TARGET, "the mail server answered 530 Authentication required")


@pytest.mark.parametrize(
    ("answer", "retry", "words"),
    [
        (Response("no_service", 404), TARGET, "404 Not Found: no_service"),
        (Response("channel_is_archived", 410), TARGET, "channel_is_archived"),
        (Response("", 401), TARGET, "401 Unauthorized"),
        (Response("<head><title>x</title></head><h1>No &amp;\n never</h1>", 403), TARGET, ": No & never"),
        (json_answer(400, {"error": {"code": 400, "message": "API key not valid."}}), TARGET, "API key not"),
        (json_answer(400, {"error": {"code": "WorkflowTriggerIsNotEnabled"}}), TARGET, "IsNotEnabled"),
        (json_answer(400, {"content": ["Must be 2000 or fewer"]}), INVALID, "Must be 2000 or fewer"),
        (json_answer(422, {"detail": "cannot take 'invalid token'"}), INVALID, "cannot take"),
        (Response(gzip.compress(b"too big"), 413, headers={"Content-Encoding": "gzip"}), INVALID, "too big"),
        (Response(b"\xff\x1b[2Jbusy\x00", 503), TRANSIENT, "\ufffd[2Jbusy"),
        (Response("[" * 50_000, 500), TRANSIENT, "500"),
    ],
)
async def test_a_webhooks_refusal(site, answer, retry, words):
    site.handle("/", lambda _: answer)
    error = await refusal_of(site.url())
    assert (error.retry, words in str(error)) == (retry, True)


@pytest.mark.parametrize("padding", [0, 440, 450, 100_000])
async def test_a_receivers_words_are_bounded_and_hold_no_secret(site, padding):
    def echo(request):
        return json_answer(401, {"message": f"{'x' * padding} {request.path} {request.headers['X-Key']}"})

    site.handle("/in/hunter2x9hunter2", echo)
    entry = await deliver(
        {"url": site.url("/in/hunter2x9hunter2?appid=hunter3"), "headers": {"X-Key": "hunter4"}}
    )
    assert len(entry.last_error) <= 500
    assert "hunt" not in entry.last_error


def telegram(status, description, **more):
    return json_answer(status, {"ok": False, "error_code": status, "description": description, **more})


@pytest.mark.parametrize(
    ("url", "answer", "retry", "words", "wait"),
    [
        (SLACK, Response("invalid_token", 403), TARGET, "Slack answered 403 Forbidden: invalid_token", None),
        (SLACK, Response("invalid_payload", 400), INVALID, "invalid_payload", None),
        (SLACK, Response("", 429, headers={"Retry-After": 30}), TRANSIENT, "429", 30_000),
        (SLACK_BOT, json_answer(200, {"ok": False, "error": "token_revoked"}), TARGET, "token_revoked", None),
        (SLACK_BOT, json_answer(200, {"ok": False, "error": "msg_too_long"}), INVALID, "msg_too_long", None),
        (
            DISCORD,
            json_answer(404, {"message": "Unknown Webhook", "code": 10015}),
            TARGET,
            "Unknown Web",
            None,
        ),
        (
            DISCORD,
            json_answer(429, {"message": "Slow down", "retry_after": 64.57}),
            TRANSIENT,
            "Slow",
            65_000,
        ),
        (TELEGRAM, telegram(400, "Bad Request: chat not found"), TARGET, "chat not found", None),
        (TELEGRAM, telegram(403, "Forbidden: bot was blocked by the user"), TARGET, "was blocked", None),
        (TELEGRAM, telegram(400, "Bad Request: can't parse entities"), INVALID, "parse entities", None),
        (TELEGRAM, telegram(429, "Too Many", parameters={"retry_after": 7}), TRANSIENT, "Too Many", 7000),
        (SMS, refusal(400, 21408, "Permission to send has not been enabled"), TARGET, "(error 21408)", None),
        (SMS, refusal(400, 21211, "Invalid 'To' Phone Number"), INVALID, "Invalid 'To'", None),
    ],
)
async def test_a_chats_refusal(site, monkeypatch, url, answer, retry, words, wait):
    reroute_apprise(monkeypatch, site)
    for path in ("/service", f"/bot{BOT}/sendMessage"):
        site.handle(path, lambda _: answer)
    error = await refusal_of(url)
    assert (error.retry, error.retry_after, len(site.requests())) == (retry, wait, 1)
    assert words in str(error)


async def test_a_spent_daily_quota_is_the_targets_trouble(site):
    site.handle("/", lambda _: json_answer(429, {"error": "limit reached: daily message quota reached"}))
    assert (await refusal_of(f"ntfy://{host(site)}/deals")).retry == TARGET


@pytest.mark.parametrize(("code", "retry"), [(21215, TARGET), (21219, TARGET), (21217, INVALID)])
async def test_a_refused_call(site, code, retry):
    settings = Twilio(site).settings
    site.handle(CALLS, lambda _: refusal(400, code, "Not allowed."))
    error = await refusal_of("tel:+15551234567", **settings)
    assert (error.retry, f"(error {code}) Not allowed" in str(error)) == (retry, True)


def test_a_webhook_cannot_learn_the_mail_password_from_what_is_masked():
    settings, answer = Settings(smtp="smtp://bell:tulips@mail.example"), "roses tulips"
    assert without_secrets(answer, Target(url="https://example.org/hook"), settings) == answer
    assert without_secrets(answer, Target(url="mailto:ops@example.com"), settings) == "roses ***"
