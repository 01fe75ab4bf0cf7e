"""The Settings pages and their API, with real mail servers on loopback."""

import asyncio

import pytest
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.context import Context
from pagebell.operations.settings.editing import change_settings
from pagebell.operations.tasks.editing import add_task
from pagebell_core.settings import Settings
from tests.notifier.stand_ins import json_answer
from tests.pagebell.settings.conftest import LOGIN
from tests.support.web import open_web, sqlite_only

PAGES = ["/settings", *(f"/settings/{name}" for name in ("mail", "targets", "model", "timezone"))]
API = "/api/v1/settings"


def mail_form(server, **more):
    return {"host": "127.0.0.1", "port": server.port, "to": "ann@example.com", "test": "first", **more}


def login_form(server, **more):
    return mail_form(server, **{"user": LOGIN[0], "password": LOGIN[1]} | more)


async def post(web, path, form):
    return await web.client.post(f"/settings/{path}", data=form, follow_redirects=True)


def text_of(response, selector="main"):
    return " ".join(LexborHTMLParser(response.text).css_first(selector).text().split())


def field_at_fault(response):
    return LexborHTMLParser(response.text).css_first("[aria-invalid=true]").attributes["name"]


async def test_the_test_shows_the_servers_own_answer(web, guarded):
    refused = await post(web, "mail", login_form(guarded, password="wrong"))
    assert refused.url.path == "/settings/mail"
    assert "answered 535 5.7.8 Authentication credentials invalid" in text_of(refused, ".notice.bad")
    guarded.refuse("554 5.7.1 <b>Not</b> today")
    assert "554 5.7.1 <b>Not</b> today" in text_of(
        await post(web, "mail", login_form(guarded)), ".notice.bad"
    )
    accepted = await post(web, "mail", login_form(guarded, password=""))
    assert "answered 250 OK" in text_of(accepted, ".notice.good")
    assert [(each["From"], each["X-RcptTo"]) for each in guarded.messages] == [
        ("Pagebell <bell@example.com>", "ann@example.com")
    ]


async def test_a_form_that_is_sent_again_sends_one_test(web, plain):
    answers = await asyncio.gather(*(post(web, "mail", mail_form(plain)) for _ in range(3)))
    answers += [await post(web, "mail", mail_form(plain)), await web.client.get("/settings")]
    assert all("250 OK" in text_of(each, ".notice.good") for each in answers)
    assert len(plain.messages) == 1
    await post(web, "mail", mail_form(plain, test="second"))
    assert len(plain.messages) == 2


@sqlite_only
async def test_a_stored_password_is_not_offered_to_another_server(web, guarded, plain):
    await post(web, "mail", login_form(guarded))
    moved = await post(web, "mail", login_form(plain, password=""))
    assert (moved.status_code, field_at_fault(moved), plain.sessions) == (422, "password", [])


@sqlite_only
async def test_oauth_logs_in_and_keeps_its_secrets_when_they_are_left_empty(web, guarded, site):
    site.handle("/token", lambda _: json_answer(200, {"access_token": "access"}))
    guarded.access_tokens.add("access")
    form = login_form(guarded, login="oauth", smtp_client_id="client", smtp_token_url=site.url("/token"))
    await post(web, "mail", form | {"smtp_refresh_token": "tiger"})
    await post(web, "mail", form | {"smtp_refresh_token": "", "test": "second"})
    assert guarded.logins == [(LOGIN[0], "access")] * 2
    assert b"refresh_token=tiger" in site.requests("/token")[1].body


@sqlite_only
async def test_a_preset_needs_no_script_and_a_tenant_stands_for_its_address(web):
    form = {
        "preset": "smtp.office365.com",
        "login": "oauth",
        "user": "bell@example.com",
        "smtp_client_id": "c",
    }
    await post(web, "mail", form | {"smtp_client_secret": "tiger", "smtp_token_url": "example.com"})
    assert (web.context.settings.smtp, web.context.settings.smtp_token_url) == (
        "smtp://bell%40example.com@smtp.office365.com:587",
        "https://login.microsoftonline.com/example.com/oauth2/v2.0/token",
    )


@sqlite_only
@pytest.mark.parametrize(
    ("path", "form", "field"),
    [
        ("mail", {"host": "smtp://mail.invalid/"}, "host"),
        ("mail", {"host": "mail.invalid", "port": "70000"}, "port"),
        ("mail", {"host": "mail.invalid", "port": "465"}, "security"),
        ("mail", {"host": "mail.invalid", "user": "a", "password": "tiger", "security": "none"}, "security"),
        ("mail", {"host": "mail.invalid", "user": "a"}, "password"),
        ("mail", {"host": "mail.invalid", "password": "tiger"}, "user"),
        ("mail", {"host": "mail.invalid", "mail_from": "bell"}, "mail_from"),
        ("mail", {"host": "mail.invalid", "test": "first", "to": "ann"}, "to"),
        (
            "mail",
            {"host": "mail.invalid", "login": "oauth", "user": "a", "smtp_client_id": "c"},
            "smtp_token_url",
        ),
        ("targets", {"notify": "ann@example.com\nann"}, "notify"),
        ("model", {"model_url": "https://model.invalid", "model_key": "tiger"}, "model"),
        ("model", {"model_url": "model.invalid", "model": "small"}, "model_url"),
        ("timezone", {"timezone": "Mars/Olympus"}, "timezone"),
    ],
)
async def test_an_error_shows_at_its_field(web, path, form, field):
    refused = await post(web, path, form)
    assert (refused.status_code, field_at_fault(refused), "tiger" in refused.text) == (422, field, False)
    assert web.context.settings.stored == {}


@sqlite_only
@pytest.mark.parametrize("user", ["ann", "tiger"])
async def test_no_credential_is_shown_and_masks_can_be_written_back(web, user):
    secrets = {
        "smtp": f"smtp://{user}:tiger@mail.invalid",
        "notify": "mailto:ann@example.com\nhttps://hooks.invalid/in?token=tiger",
        "model_url": "https://model.invalid/v1?key=tiger",
        "model_key": "tiger",
    }
    await change_settings(Context(web.store, Settings()), secrets)  # As another process would.
    for path in (*PAGES, API):
        response = await web.client.get(path)
        assert (response.status_code, "tiger" in response.text) == (200, False), path
    shown = {name: response.json()["settings"][name]["value"] for name in secrets}
    assert (await web.client.patch(API, json=shown)).status_code == 200
    await post(web, "targets", {"notify": "\r\n".join(shown["notify"])})
    await post(web, "mail", {"host": "mail.invalid", "user": user.replace("tiger", "***")})
    assert web.context.settings.stored == secrets


@sqlite_only
async def test_the_pages_say_what_the_environment_has_set(store, plain):
    async with open_web(store, smtp=plain.url, timezone="Asia/Tokyo") as web:
        assert text_of(await web.client.get("/settings")).count("set by the environment") == 2
        assert "PAGEBELL_SMTP, which wins" in text_of(await web.client.get("/settings/mail"))
        refused = await post(web, "timezone", {"timezone": "UTC"})
        assert (refused.status_code, web.context.settings.timezone) == (409, "Asia/Tokyo")
        await post(web, "mail", {"mail_from": "bell@example.com", "to": "ann@example.com", "test": "first"})
        assert [each["From"] for each in plain.messages] == ["bell@example.com"]


@sqlite_only
async def test_the_api_tests_the_mail_server(web, plain):
    assert (
        "no mail server" in (await web.client.post(f"{API}/mail/test", json={"to": "ann@example.com"})).text
    )
    await web.client.patch(API, json={"smtp": plain.url, "modelMembers": True, "model_budget": 0})
    result = (await web.client.post(f"{API}/mail/test", json={"to": "ann@example.com"})).json()
    assert result == {"to": "ann@example.com", "accepted": True, "answer": "the mail server answered 250 OK"}
    assert (web.context.settings.model_members, web.context.settings.model_budget) == (True, 0)


@sqlite_only
async def test_a_task_that_would_reach_nobody_leads_each_reader_to_what_they_can_do(web):
    root, ann = await web.as_admin(), await web.as_member()

    async def lead(visitor, task):
        button = LexborHTMLParser((await visitor.get(f"/tasks/{task}")).text).css_first(".notice .button")
        return button and button.attributes["href"]

    await add_task(root.context, {"_id": 1, "pageURL": "https://example.com/"})
    own = (await add_task(ann.context, {"pageURL": "https://example.com/"})).fields["_id"].hex
    assert await lead(root, 1) == "/settings/targets"
    saved = await root.post("/settings/targets", data={"notify": "root@example.com"})
    assert saved.headers["location"] == await lead(root, 1) == "/settings/mail"
    assert await lead(ann, own) == f"/tasks/{own}/edit#notify"
    assert "/settings" not in (await ann.get(f"/tasks/{own}")).text
    await root.post("/settings/mail", data={"host": "mail.invalid"})
    assert (await lead(root, 1), await lead(ann, own)) == (None, None)
