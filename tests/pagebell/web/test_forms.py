"""Every form is safe to send twice, to any process, and outlives the session that it was filled in under."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.accounts.tokens import SESSION_IDLE
from pagebell.operations.tasks.editing import add_task, load_task
from pagebell.web.submissions import KEPT_FOR, LONGEST_RUN
from tests.support.web import PASSWORD, Web, sqlite_only

TASK = {"_id": "a", "pageURL": "https://example.org/"}
LOGIN = {"email": "ann@example.com", "password": PASSWORD}


def browser(visitor):
    """Make a visitor send what a browser sends with a form."""
    visitor.sends_csrf = False
    visitor.headers.update({"Accept": "text/html", "Origin": str(visitor.base_url).rstrip("/")})
    return visitor


def form_in(response, action):
    form = LexborHTMLParser(response.text).css_first(f"main form[method=post][action$='{action}']")
    return {field.attributes["name"]: field.attributes["value"] for field in form.css("[type=hidden]")}


async def stored(web):
    return [each async for batch in web.store.submissions.stream(100) for each in batch]


async def test_a_form_sent_to_two_processes_at_once_is_carried_out_once(web):
    ann = browser(await web.as_member())
    form = form_in(await ann.get("/account"), "/tokens") | {"name": "feed"}
    async with AsyncExitStack() as stack:
        twin = browser(Web(stack, web.context, web.bus).visitor())
        twin.hold(ann.session)
        answers = await asyncio.gather(*(each.post("/account/tokens", data=form) for each in [ann, twin] * 3))
    [secret] = {LexborHTMLParser(each.text).css_first("#secret").text() for each in answers}
    assert len(await web.store.tokens.of_user(ann.user_key, "api")) == 1
    [record] = await stored(web)
    assert secret not in repr(record)

    await ann.post("/account/tokens", data=form | {"name": "another"})
    await ann.post("/account/tokens", data=form | form_in(await ann.get("/account"), "/tokens"))
    assert len(await web.store.tokens.of_user(ann.user_key, "api")) == 3


@sqlite_only
async def test_a_second_remove_reports_the_success_of_the_first(web):
    await add_task(web.context, TASK)
    visitor = browser(web.client)
    form = form_in(await visitor.get("/tasks/a"), "/check")
    for _ in range(2):
        answer = await visitor.post("/tasks/a/remove", data=form, follow_redirects=True)
        assert (answer.status_code, "The task and its history are removed." in answer.text) == (200, True)


@sqlite_only
async def test_a_repeat_that_the_first_request_has_locked_out_still_logs_in(web):
    visitor = browser(web.client)
    form = form_in(await visitor.get("/account"), "/first") | LOGIN | {"again": PASSWORD}
    before = visitor.session
    await visitor.post("/account/first", data=form)
    visitor.cookies.clear()  # A second click makes the browser drop the first answer.
    cookie = {"Cookie": f"pagebell_session={before}"}
    answer = await visitor.post("/account/first", data=form, headers=cookie, follow_redirects=True)
    assert (answer.url.path, "Your account is made" in answer.text) == ("/account", True)


@sqlite_only
async def test_a_stored_page_is_not_shown_after_its_session_has_ended(web):
    ann = browser(await web.as_member())
    form = form_in(await ann.get("/account"), "/tokens") | {"name": "feed"}
    secret = LexborHTMLParser((await ann.post("/account/tokens", data=form)).text).css_first("#secret").text()
    await web.store.tokens.delete_of_user(ann.user_key, "session")
    answer = await ann.post("/account/tokens", data=form)
    assert (answer.status_code, secret in answer.text) == (401, False)


@sqlite_only
async def test_a_refused_form_can_be_tried_again(web):
    visitor = browser(web.client)
    form = form_in(await visitor.get("/account"), "/first")
    assert (await visitor.post("/tasks/a/pause", data=form)).status_code == 404
    await add_task(web.context, TASK)
    assert (await visitor.post("/tasks/a/pause", data=form)).status_code == 303
    assert (await load_task(web.context, "a")).fields["paused"] is True


async def test_a_form_whose_process_died_is_not_repeated_and_old_records_expire(web):
    await add_task(web.context, TASK)
    visitor = browser(web.client)
    form = form_in(await visitor.get("/tasks/a"), "/check")
    await visitor.post("/tasks/a/pause", data=form)
    [record] = await stored(web)
    await web.store.submissions.save([replace(record, answer=None)])
    web.clock.advance(LONGEST_RUN + 1)
    answer = await visitor.post("/tasks/a/pause", data=form)
    assert (answer.status_code, "has had no answer" in answer.text) == (409, True)
    web.clock.advance(KEPT_FOR)
    await visitor.post("/tasks/a/resume", data=form)
    assert [each.sent_at for each in await stored(web)] == [web.clock()]


@sqlite_only
async def test_a_login_in_a_second_tab_leads_on(web):
    await web.as_member()
    visitor = browser(web.client)
    tabs = [form_in(await visitor.get(f"/login?next={path}"), "/login") for path in ("/tasks", "/account")]
    for tab in tabs:
        answer = await visitor.post("/login", data=tab | LOGIN)
        assert (answer.status_code, answer.headers["location"]) == (303, tab["next"])


@sqlite_only
@pytest.mark.parametrize("email", ["ann@example.com", "bob@example.com"])
async def test_a_form_waits_for_the_login_and_goes_by_itself_only_for_its_author(web, email):
    ann, _ = browser(await web.as_member()), await web.as_member("bob@example.com")
    form = form_in(await ann.get("/account"), "/tokens") | {"name": 'Zoë\'s "feed" <b>'}
    web.clock.advance(SESSION_IDLE)
    login = await ann.post("/account/tokens", data=form)
    login = await ann.post("/login", data=form_in(login, "/login") | {"email": email, "password": "wrong"})
    kept = await ann.post("/login", data=form_in(login, "/login") | LOGIN | {"email": email})
    assert ("data-automatic" in kept.text) == (email == ann.user.email)
    await ann.post("/account/tokens", data=form_in(kept, "/tokens"))
    user = await web.store.users.by_email(email)
    assert [each.name for each in await web.store.tokens.of_user(user.key, "api")] == [form["name"]]


@sqlite_only
async def test_a_form_without_the_sessions_token_is_never_carried_out_or_sent_unasked(web):
    await add_task(web.context, TASK)
    visitor = browser(web.client)
    form = form_in(await visitor.get("/tasks/a"), "/check") | {"csrf": "old"}
    foreign = await visitor.post("/tasks/a/remove", data=form, headers={"Origin": "https://example.org"})
    again = await visitor.post("/tasks/a/remove", data=form | {"resent": "1"})
    assert (foreign.status_code, again.status_code) == (403, 403)
    del visitor.headers["Origin"]
    offered = await visitor.post("/tasks/a/remove", data=form)
    assert ("Send it" in offered.text, "data-automatic" in offered.text) == (True, False)
    assert await load_task(web.context, "a")
