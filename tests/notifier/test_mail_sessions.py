"""Connections to the mail server: how they are shared, and the login by OAuth."""

import asyncio
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl

import pytest

from notifier.providers.registry import ProviderRegistry
from notifier.providers.smtp.oauth import AccessTokens
from pagebell_core.clock import HOUR
from pagebell_core.errors import Retry
from pagebell_core.settings import Settings
from tests.notifier.alerts import deliver
from tests.notifier.stand_ins import json_answer, refusal_of, send
from tests.support.mail import MailServer

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")

TO = "ops@example.com"
USER = "bell@example.com"


@pytest.fixture
def secure(tmp_path, monkeypatch):
    with MailServer(tls="starttls", login=(USER, "hushhush")) as mail:
        monkeypatch.setenv("SSL_CERT_FILE", mail.write_ca(tmp_path / "ca.pem"))
        yield mail


@asynccontextmanager
async def open_providers(**settings):
    providers = ProviderRegistry(Settings(**settings))
    try:
        yield providers
    finally:
        await providers.close()


async def send_many(providers, count):
    return await asyncio.gather(*(send(providers, f"to{number}@example.com") for number in range(count)))


async def test_a_burst_shares_three_connections(secure):
    async with open_providers(smtp=secure.url) as providers:
        assert await send_many(providers, 30) == [None] * 30
    assert len({message["X-RcptTo"] for message in secure.messages}) == len(secure.messages) == 30
    assert len(secure.sessions) == len(secure.logins) == 3


async def test_a_burst_with_a_wrong_password_does_not_hammer_the_account(secure):
    async with open_providers(smtp=secure.url.replace("hushhush", "mistaken")) as providers:
        errors = await send_many(providers, 30)
        assert {(error.retry, "answered 535" in str(error)) for error in errors} == {(Retry.TARGET, True)}
        assert len(secure.sessions) == 3
        await send(providers, TO)
        assert len(secure.sessions) == 4


async def test_a_refused_recipient_costs_no_connection(mail):
    mail.refused_recipients["gone@example.com"] = "550 5.1.1 No such user"
    async with open_providers(smtp=mail.url) as providers:
        assert (await send(providers, "gone@example.com")).retry == Retry.INVALID
        assert await send(providers, TO) is None
    assert ([message["X-RcptTo"] for message in mail.messages], len(mail.sessions)) == ([TO], 1)


async def test_a_connection_that_the_server_dropped_or_used_up_costs_no_try(mail):
    mail.mails_per_connection = 2
    async with open_providers(smtp=mail.url) as providers:
        assert [await send(providers, TO) for _ in range(3)] == [None] * 3
        mail.stop()
        mail.start()
        assert await send(providers, TO) is None
    assert len(mail.messages) == 4


async def test_an_idle_connection_is_closed(mail, monkeypatch):
    monkeypatch.setattr("notifier.providers.smtp.pool.IDLE_SECONDS", 0)
    async with open_providers(smtp=mail.url) as providers, asyncio.timeout(10):
        await send(providers, TO)
        while mail.sessions[0].transport:
            await asyncio.sleep(0.01)
        assert await send(providers, TO) is None
    assert len(mail.sessions) == 2


@pytest.fixture
def oauth(site, secure):
    """The settings for a token server that numbers its tokens, and replaces the refresh token each time."""

    def issue(_):
        number = len(site.requests("/token"))
        secure.access_tokens.add(f"access{number}")
        return json_answer(
            200, {"access_token": f"access{number}", "expires_in": 3599, "refresh_token": f"refresh{number}"}
        )

    site.handle("/token", issue)
    return {
        "smtp": f"smtp://{USER}@127.0.0.1:{secure.port}",
        "smtp_token_url": site.url("/token"),
        "smtp_client_id": "client",
        "smtp_client_secret": "hushhush",
        "smtp_refresh_token": "refresh0",
    }


def forms(site):
    return [dict(parse_qsl(request.body.decode())) for request in site.requests("/token")]


async def test_all_connections_log_in_with_one_token(site, secure, oauth):
    async with open_providers(**oauth) as providers:
        assert await send_many(providers, 5) == [None] * 5
    assert (set(secure.logins), len(secure.messages)) == ({(USER, "access1")}, 5)
    client = {"client_id": "client", "client_secret": "hushhush"}
    assert forms(site) == [{"grant_type": "refresh_token", "refresh_token": "refresh0", **client}]


async def test_a_token_is_renewed_before_it_expires_with_the_latest_refresh_token(site, oauth):
    now = [0]
    tokens = AccessTokens(Settings(**oauth), lambda: now[0])
    assert [await tokens.current(), await tokens.current()] == ["access1", "access1"]
    now[0] = HOUR - 30_000
    assert await tokens.current() == "access2"
    assert forms(site)[1]["refresh_token"] == "refresh1"


async def test_a_revoked_access_token_is_replaced_within_the_try(secure, oauth):
    secure.mails_per_connection = 1
    async with open_providers(**oauth) as providers:
        await send(providers, TO)
        secure.access_tokens.clear()
        assert await send(providers, TO) is None
    assert [token for _, token in secure.logins] == ["access1", "access1", "access2"]


async def test_an_application_needs_no_refresh_token(site, oauth):
    assert await refusal_of(TO, **oauth | {"smtp_refresh_token": None}) is None
    assert forms(site)[0]["grant_type"] == "client_credentials"


async def test_a_revoked_grant_keeps_the_mail_waiting_and_shows_no_secret(site, oauth):
    site.handle(
        "/token",
        lambda _: json_answer(400, {"error": "invalid_grant", "error_description": "refresh0 hushhush"}),
    )
    entry = await deliver(TO, oauth)
    assert (entry.status, entry.attempts) == ("waiting", 0)
    assert entry.last_error == "the OAuth server answered 400 Bad Request: *** ***; invalid_grant"


async def test_an_unknown_mail_server_needs_its_token_address(oauth):
    error = await refusal_of(TO, **oauth | {"smtp_token_url": None})
    assert (error.retry, "set PAGEBELL_SMTP_TOKEN_URL" in str(error)) == (Retry.TARGET, True)


async def test_an_apprise_mail_address_logs_in_over_tls_only(secure):
    def target(port, password="hushhush"):
        url = f"mailto://example.com:{port}?smtp=127.0.0.1&user={USER}&pass={password}&to={TO}"
        return {"url": url, "provider": "mailtos"}

    assert await refusal_of(target(secure.port)) is None
    assert secure.messages[0]["X-RcptTo"] == TO
    assert (await refusal_of(target(secure.port, "mistaken"))).retry == Retry.TARGET
    with MailServer(login=(USER, "hushhush")) as clear:
        assert "STARTTLS" in str(await refusal_of(target(clear.port)))
    assert clear.logins == []
