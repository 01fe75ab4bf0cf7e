"""Logins, sessions, tokens and the management of accounts, through the pages."""

import asyncio
import re

import pytest

from pagebell.operations.accounts.tokens import create_token, holder_of, start_session, token_id
from pagebell.operations.accounts.users import add_account, remove_account, set_password, set_role
from pagebell.operations.tasks.editing import add_task
from pagebell.web import throttle
from pagebell.web.access import csrf_token
from pagebell_core.clock import DAY, MINUTE
from pagebell_core.errors import ForbiddenError
from pagebell_core.records.user import User
from tests.support.web import PASSWORD, fields_of, open_web, sqlite_only

ANN = "ann@example.com"
NEW = "another long password"
HTML = {"Accept": "text/html"}


async def log_in(visitor, email=ANN, password=PASSWORD, **fields):
    return await visitor.post("/login", data={"email": email, "password": password, **fields})


async def is_in(visitor, **options):
    return {200: True, 401: False}[(await visitor.get("/account", **options)).status_code]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def quick_passwords(monkeypatch):
    """For tests that guess dozens of times. Gives the guesses that were looked at."""
    seen = []

    async def matches(password, stored):
        seen.append(password)
        await asyncio.sleep(0)
        return stored is not None and password == PASSWORD

    monkeypatch.setattr(throttle, "password_matches", matches)
    return seen


async def test_the_first_account_closes_the_dashboard_and_is_logged_in(web):
    other = web.visitor()
    form = {"email": " Ann@Example.com ", "password": PASSWORD, "again": PASSWORD}
    for wrong, cause in [({"again": "x"}, "differ"), ({"email": "ann"}, "not a mail address")]:
        answer = await web.client.post("/account/first", data=form | wrong)
        assert (answer.status_code, cause in answer.text, await is_in(other)) == (422, True, True)
    assert (await web.client.post("/account/first", data=form)).status_code == 303
    assert (await is_in(web.client), await is_in(other)) == (True, False)
    user = await web.store.users.by_email(ANN)
    assert (user.is_admin, user.password_hash.startswith("$argon2id$")) == (True, True)
    assert (
        await web.client.post("/account/first", data=form | {"email": "b@example.com"})
    ).status_code == 403
    assert (await log_in(other, "ANN@example.com")).status_code == 303


@sqlite_only
@pytest.mark.parametrize("settings", [{"listen": "0.0.0.0:1"}, {"url": "http://example.com"}])
async def test_an_exposed_dashboard_stays_closed_when_the_last_account_goes(store, settings):
    async with open_web(store, **settings) as web:
        root = await web.as_admin()
        assert await is_in(root)
        await remove_account(web.context, root.user.email)
        assert (await is_in(root), await is_in(web.client)) == (False, False)
        assert "pagebell users add" in (await web.client.get("/login")).text
        assert (await web.client.post("/account/first")).status_code == 401


@sqlite_only
async def test_a_proxy_does_not_open_a_dashboard_that_has_no_account(web):
    assert await is_in(web.client)
    assert not await is_in(web.client, headers={"X-Forwarded-For": "192.0.2.7"})


@sqlite_only
async def test_a_login_needs_the_forms_token_and_takes_a_new_session(web):
    await web.as_member()
    browser, other = web.visitor(), web.visitor()
    browser.cookies.clear()
    browser.sends_csrf = False
    form = fields_of(await browser.get("/login"))
    before = browser.session
    for token in ("", "ä", csrf_token(other.session)):
        assert (await log_in(browser, csrf=token)).json()["error"]["field"] == "csrf"
    answer = await log_in(browser, **form)
    assert all(
        "HttpOnly" in cookie and "SameSite=lax" in cookie for cookie in answer.headers.get_list("set-cookie")
    )
    other.hold(before)
    assert (await is_in(browser), await is_in(other)) == (True, False)

    other.hold(browser.session)
    await browser.post("/logout", data=fields_of(await browser.get("/account")))
    assert (browser.session, await is_in(other)) == (None, False)


@sqlite_only
async def test_next_leads_nowhere_but_into_the_dashboard(web):
    ann = await web.as_member()
    asked = await web.client.get("/tasks/a%2Fb%3F%20c?check=2", headers=HTML)
    form = fields_of(await web.client.get(asked.headers["location"]))
    assert (await log_in(web.client, **form)).headers["location"] == "/tasks/a%2Fb%3F%20c?check=2"
    for target in (
        "//example.com",
        "/\\example.com",
        "/\t/example.com",
        "https://example.com",
        "javascript:1",
        "/\n",
        "",
    ):
        assert (await ann.get("/login", params={"next": target})).headers["location"] == "/"


@sqlite_only
async def test_an_unknown_address_looks_like_a_wrong_password(web, quick_passwords):
    await web.as_member()
    await web.store.users.save(User(key="i:7", email="bea@example.com"))
    answers = {}
    for email in (ANN, "bea@example.com", "zoe@example.com"):
        tries = [await log_in(web.client, email, "guess") for _ in range(6)]
        varying = re.compile(rf'{email}|name="form_id" value="[^"]*"')
        answers[email] = [(each.status_code, varying.sub("", each.text)) for each in tries]
    assert [status for status, _ in answers[ANN]] == [403] * 5 + [429]
    assert answers[ANN] == answers["bea@example.com"] == answers["zoe@example.com"]
    assert len(quick_passwords) == 15


@sqlite_only
async def test_guesses_side_by_side_are_throttled_and_one_guesser_locks_nobody_out(web, quick_passwords):
    await web.as_member()
    guesser = web.visitor("192.0.2.1")
    await asyncio.gather(*(log_in(guesser, password="guess") for _ in range(12)))
    assert len(quick_passwords) == 5
    answer = await log_in(guesser, ANN.upper())
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "120")
    for _ in range(30):
        web.clock.advance(2 * MINUTE)
        assert (await log_in(guesser, password="guess")).status_code == 403
    for _ in range(7):
        assert (await log_in(web.visitor("192.0.2.2"))).status_code == 303


@sqlite_only
async def test_many_guessers_are_throttled_but_a_known_browser_gets_in(web, quick_passwords):
    await web.as_member()
    known = web.visitor()
    await log_in(known)
    await known.post("/logout")
    await known.get("/login")
    tries = [await log_in(web.visitor(f"192.0.2.{number}"), password="guess") for number in range(21)]
    assert [each.status_code for each in tries] == [403] * 20 + [429]
    assert (await log_in(known)).status_code == 303
    web.clock.advance(MINUTE)
    assert (await log_in(web.client)).status_code == 303


@sqlite_only
async def test_one_client_cannot_try_every_account(web, quick_passwords):
    await web.as_member()
    tries = [
        await log_in(web.visitor(f"2001:db8::{number}"), f"{number}@example.com") for number in range(31)
    ]
    assert [each.status_code for each in tries] == [403] * 30 + [429]


async def test_a_session_ends_when_it_is_unused_and_in_the_end_anyway(web):
    idle, busy = await web.as_member(), await web.as_member("bob@example.com")
    for _ in range(3):
        web.clock.advance(29 * DAY)
        assert await is_in(busy)
    assert not await is_in(idle)
    web.clock.advance(3 * DAY)
    assert not await is_in(busy)


@sqlite_only
async def test_a_new_password_needs_the_old_one_and_ends_the_other_sessions(web):
    ann, elsewhere = await web.as_member(), web.visitor()
    elsewhere.hold(await start_session(web.context, ann.user))
    form = {"current": PASSWORD, "password": NEW, "again": NEW}
    assert (await ann.post("/account/password", data=form | {"current": NEW})).status_code == 403
    assert "10 to" in (await ann.post("/account/password", data=form | {"password": "x", "again": "x"})).text
    assert await is_in(elsewhere)
    assert (await ann.post("/account/password", data=form)).status_code == 303
    assert (await is_in(ann), await is_in(elsewhere)) == (True, False)
    assert [(await log_in(elsewhere, password=each)).status_code for each in (PASSWORD, NEW)] == [403, 303]


@sqlite_only
async def test_a_login_that_overlaps_a_new_password_gets_no_session(web):
    ann = await web.as_member()
    await set_password(web.context, ANN, "Gl\u00f6ckchen l\u00e4utet")
    assert await holder_of(web.context, await start_session(web.context, ann.user), "session") is None
    assert (await log_in(web.client, password="Glo\u0308ckchen la\u0308utet")).status_code == 303


async def test_a_token_is_shown_once_kept_as_a_hash_and_revoked(web):
    ann, program = await web.as_member(), web.visitor()
    secret = re.search(r"pb_[\w-]{43}", (await ann.post("/account/tokens", data={"name": "<b>ci"})).text)[0]
    [token] = await web.store.tokens.of_user(ann.user_key, "api")
    listed = (await ann.get("/account")).text
    assert secret[3:] not in repr(token) + listed
    assert ("&lt;b&gt;ci" in listed, "<b>ci" in listed) == (True, False)
    assert await is_in(program, headers=bearer(secret))
    assert not await is_in(program, headers=bearer(f"pb_{token.hash}"))
    assert not await is_in(program, auth=("ann", secret))
    assert (
        await program.post("/account/tokens", data={"name": "x"}, headers=bearer(secret))
    ).status_code == 401
    await ann.post(f"/account/tokens/{token_id(token)}/revoke")
    assert not await is_in(program, headers=bearer(secret))


async def test_a_read_only_token_reads_and_changes_nothing(web):
    ann, program = await web.as_member(), web.visitor()
    made = await ann.post("/account/tokens", data={"name": "reader", "read_only": "true"})
    secret = re.search(r"pb_[\w-]{43}", made.text)[0]
    assert (await program.get("/changes.atom", auth=("", secret))).status_code == 200
    program.headers.update(bearer(secret))
    assert (await program.get("/api/v1/me")).json()["readOnly"] is True
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        answer = await program.request(method, "/api/v1/tasks", json={"pageURL": "https://shop.example/"})
        assert (answer.status_code, "read-only" in answer.text) == (403, True)
    assert (await program.get("/api/v1/tasks")).json()["items"] == []


@sqlite_only
async def test_the_feed_takes_a_token_as_the_password_and_nothing_else(web):
    ann = await web.as_member()
    _, secret = await create_token(ann.context, ann.user, "reader")
    assert (await web.client.get("/changes.atom", auth=("", secret))).status_code == 200
    for wrong in ({}, {"auth": (ANN, PASSWORD)}, {"headers": {"Authorization": b"Basic \xff="}}):
        answer = await web.client.get("/changes.atom", **wrong)
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, 'Basic realm="Pagebell"')
    assert await is_in(ann, auth=("proxy", "its own password"))


async def test_an_admin_manages_others_and_it_holds_at_once(web):
    root, ann = await web.as_admin(), web.visitor()
    assert (await root.post("/users", data={"email": ANN, "password": PASSWORD})).status_code == 303
    assert "there already" in (await root.post("/users", data={"email": ANN.upper(), "password": NEW})).text
    await log_in(ann)
    assert (await ann.get("/users")).status_code == 403
    await root.post("/users/role", data={"email": ANN, "role": "admin"})
    assert (await ann.get("/users")).status_code == 200
    for deed in ("role", "password", "remove"):
        own = {"email": "ROOT@example.com", "role": "member", "password": NEW}
        assert (await root.post(f"/users/{deed}", data=own)).status_code == 403
    await root.post("/users/password", data={"email": ANN, "password": NEW})
    assert not await is_in(ann)


@sqlite_only
async def test_the_operations_themselves_refuse_a_member(web):
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    for attempt in (
        add_account(ann.context, "zoe@example.com", NEW),
        set_role(ann.context, ANN, "admin"),
        set_password(ann.context, bob.user.email, NEW),
        remove_account(ann.context, bob.user.email),
        create_token(ann.context, bob.user, "x"),
    ):
        with pytest.raises(ForbiddenError):
            await attempt


@pytest.mark.parametrize("role", ["member", "admin"])
async def test_the_tasks_of_a_removed_user_are_paused_and_never_the_operators(web, role):
    await web.as_admin()
    ann = await web.as_member(role=role)
    _, secret = await create_token(ann.context, ann.user, "ci")
    task = await add_task(ann.context, {"pageURL": "https://example.com/", "engine": "http"})
    assert await remove_account(web.context, ANN) == 1
    assert (await is_in(ann), await web.bench.poll()) == (False, [])
    await web.bench.edit(task.key, paused=False)
    assert [check.trusted for check in await web.bench.poll()] == [False]

    assert (await add_account(web.context, ANN, NEW, restore=True)).key == ann.user_key
    assert (await is_in(ann), await is_in(web.client, headers=bearer(secret))) == (False, False)


@sqlite_only
async def test_making_an_account_and_logging_in_and_out_in_a_browser(live, page):
    await page.goto("/account")
    await page.get_by_label("Email").fill(ANN)
    await page.get_by_label("Password").fill(PASSWORD)
    await page.get_by_label("Repeat it").fill(PASSWORD)
    await page.get_by_role("button", name="Make the account").click()
    await page.get_by_role("button", name="Log out").click()
    await page.wait_for_url("**/login")

    await page.goto("/users")
    await page.get_by_label("Email").fill(ANN)
    await page.get_by_label("Password").fill("not the password")
    await page.keyboard.press("Enter")
    assert "is wrong" in await page.get_by_role("alert").inner_text()
    await page.get_by_label("Password").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await page.wait_for_url(live.url("/users"))

    await page.get_by_role("link", name="Yours").click()
    await page.get_by_label("What the token is for").fill("backup")
    await page.get_by_role("button", name="Make a token").click()
    secret = await page.inner_text("#secret")
    assert await is_in(live.client, headers=bearer(secret))
    await page.get_by_role("button", name="Revoke…").click()
    await page.get_by_role("button", name="Revoke", exact=True).click()
    await page.get_by_text("is revoked").wait_for()
    assert not await is_in(live.client, headers=bearer(secret))
