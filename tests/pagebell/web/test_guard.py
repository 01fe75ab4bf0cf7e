"""What holds for every request: hosts, origins, headers, limits, paths and the shape of errors."""

import asyncio
import re
from contextlib import asynccontextmanager
from urllib.parse import quote

import httpx
import pytest
from fastapi import Request, Response

from pagebell.service import listener
from pagebell.web import middleware
from pagebell.web.access import OwnTask
from pagebell.web.middleware import MAX_BODY, body_limit
from pagebell.web.throttle import RateLimiter
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.ids import task_path
from pagebell_core.settings import load_settings
from tests.support.waiting import FakeClock
from tests.support.web import PASSWORD, fields_of, open_live, open_web, sqlite_only

pytestmark = sqlite_only

HTML = {"Accept": "text/html"}
PROBE = "/api/v1/probe"


@pytest.fixture
def web(web):
    """With routes of its own, which show what any route is given."""
    app = web.app

    @app.post(PROBE)
    async def take(request: Request):
        return len(await request.body())

    @app.post(f"{PROBE}/large")
    @body_limit(2 * MAX_BODY)
    async def take_more(request: Request):
        return len(await request.body())

    @app.get(PROBE + "/raise/{kind}")
    async def fail(kind: str):
        raise {
            "fault": KeyError("hunter2"),
            "outage": UnavailableError("the store is away"),
            "input": InvalidInputError("\ud800 is odd", "extra.alias"),
        }[kind]

    @app.get(f"{PROBE}/framed")
    async def framed():
        return Response(headers={"Content-Security-Policy": "sandbox"})

    @app.get("/probe/tasks/{task_id}/key")
    async def key(document: OwnTask):
        return document.key

    return web


def refusal(response):
    assert response.json().keys() == {"error"}
    error = response.json()["error"]
    assert error.keys() == {"code", "message", "field"}
    return response.status_code, error["code"], error["field"]


@pytest.mark.parametrize(
    ("settings", "accepted", "refused"),
    [
        (
            {},
            ["127.0.0.1:8470", "LOCALHOST", "[::1]:9", "127.0.0.2"],
            [
                "example.com",
                "127.0.0.1.example.com",
                "localhost.example.com",
                "localhost@example.com",
                "10.0.0.1",
                "",
            ],
        ),
        ({"url": "https://Example.com:443/x/"}, ["example.com", "127.0.0.1:8470"], ["www.example.com"]),
        ({"listen": "0.0.0.0:1"}, ["nas.example", "10.0.0.1:1"], ["a/b", "a b"]),
        ({"listen": "[::]:1", "url": "https://example.com"}, ["10.0.0.1", "[fd00::1]:1"], ["example.org"]),
    ],
)
async def test_it_answers_only_to_its_own_names(store, settings, accepted, refused):
    async with open_web(store, **settings) as web:
        for host in accepted + refused:
            answer = await web.client.get("/static/style.css", headers={"Host": host})
            assert answer.status_code == (200 if host in accepted else 403), host


async def test_other_sites_are_refused_even_without_an_account(web):
    for origin in (
        "https://example.com",
        "null",
        "http://127.0.0.1:9999",
        "http://127.0.0.1:8470.example.com",
    ):
        assert refusal(await web.client.post(PROBE, headers={"Origin": origin})) == (403, "forbidden", None)
        assert (await web.client.get("/account", headers={"Origin": origin})).status_code == 403
    for site in ("cross-site", "same-site"):
        assert (await web.client.post(PROBE, headers={"Sec-Fetch-Site": site})).status_code == 403
        assert (await web.client.get("/account", headers={"Sec-Fetch-Site": site})).status_code == 200
    assert (await web.client.post(PROBE, headers={"Origin": web.address})).status_code == 200


async def test_without_an_account_a_program_needs_no_token_but_a_form_does(web):
    web.client.cookies.clear()
    assert (await web.client.post(PROBE)).status_code == 200
    assert refusal(await web.client.post("/account/first")) == (403, "forbidden", "csrf")


async def test_every_failure_has_the_one_shape(web, capsys):
    get, post = web.client.get, web.client.post
    assert refusal(await get("/api/v1/nothing", headers=HTML)) == (404, "not_found", None)
    assert refusal(await get("/static/nothing.js")) == (404, "not_found", None)
    assert refusal(await get(PROBE)) == (405, "method_not_allowed", None)
    assert (await web.client.delete("/api/v1/tasks")).headers["allow"] == "GET, HEAD, POST"
    assert refusal(await get("/api/v1/tasks?limit=x")) == (422, "invalid", "limit")
    assert refusal(await post("/users/role")) == (422, "invalid", "email")
    assert refusal(await get(f"{PROBE}/raise/input")) == (422, "invalid", "extra.alias")
    assert refusal(await get(f"{PROBE}/raise/outage")) == (503, "unavailable", None)
    fault = await get(f"{PROBE}/raise/fault")
    assert (refusal(fault), "hunter2" in fault.text) == ((500, "internal", None), False)
    assert "script-src 'self';" in fault.headers["content-security-policy"]
    assert "hunter2" in "".join(capsys.readouterr())
    assert "<h1>Not found" in (await get("/nothing", headers=HTML)).text


async def test_responses_are_protected_and_keep_a_policy_of_their_own(web):
    headers = (await web.client.get("/account")).headers
    assert "unsafe" not in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
    own = (await web.client.get(f"{PROBE}/framed")).headers
    assert (own["content-security-policy"], own.get("x-frame-options")) == ("sandbox", None)
    assert "immutable" in (await web.client.get("/static/style.css?v=1")).headers["cache-control"]
    assert (await web.client.get("/static/style.css")).headers["cache-control"] == "no-cache"


async def test_a_body_stops_at_its_routes_limit_whether_or_not_its_length_is_stated(web):
    sent = 0

    async def endless():
        nonlocal sent
        while True:
            sent += 65536
            yield bytes(65536)

    assert (await web.client.post(PROBE, content=bytes(MAX_BODY))).json() == MAX_BODY
    assert refusal(await web.client.post(PROBE, content=bytes(MAX_BODY + 1))) == (413, "too_large", None)
    assert refusal(await web.client.post(PROBE, content=endless())) == (413, "too_large", None)
    assert sent == MAX_BODY + 65536
    assert (await web.client.post(f"{PROBE}/large", content=bytes(2 * MAX_BODY))).json() == 2 * MAX_BODY
    assert "2 MiB" in (await web.client.post(f"{PROBE}/large", content=endless())).text

    sent = 0
    await web.as_admin()
    assert ((await web.client.post(f"{PROBE}/large", content=endless())).status_code, sent) == (401, 0)


@asynccontextmanager
async def connection(live, sent=""):
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(live.address).port)
    writer.write(sent.encode())
    try:
        async with asyncio.timeout(20):
            yield reader
    finally:
        writer.close()


async def test_a_request_that_never_ends_loses_its_connection(store, monkeypatch):
    begun, end = "HEAD /account HTTP/1.1\r\n", "Host: localhost\r\n\r\n"
    async with open_live(store, roles=()) as live:
        monkeypatch.setattr(listener, "IDLE_SECONDS", 0.1)
        monkeypatch.setattr(middleware, "BODY_SECONDS", 0.2)
        for sent, answer in [
            ("", b""),
            (begun, b""),
            (begun + end + begun, rb"HTTP/1.1 200 [^<]*\r\n\r\n"),
            (
                f"POST /api/v1/tasks HTTP/1.1\r\nContent-Length: 9\r\n{end}{{",
                rb"(?s)HTTP/1.1 408 .*too_slow.*",
            ),
        ]:
            async with connection(live, sent) as reader:
                assert re.fullmatch(answer, await reader.read())


async def test_connections_are_limited_in_number(store, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 1)
    asked = "GET /account HTTP/1.1\r\nHost: localhost\r\n\r\n"
    async with open_live(store, roles=()) as live, connection(live, asked) as first:
        assert b"200" in await first.readline()
        async with connection(live) as second:
            assert await second.read() == b""


async def test_each_user_has_a_rate_of_their_own(store):
    async with open_web(store, web_rate=0.1) as web:
        ann, bob = await web.as_member(), await web.as_member("bob@example.com")
        assert [(await ann.get("/account")).status_code for _ in range(3)] == [200] * 3
        answer = await ann.get("/account")
        assert (refusal(answer), answer.headers["retry-after"]) == ((429, "rate_limited", None), "10")
        assert (
            (await ann.get("/static/style.css")).status_code == (await bob.get("/account")).status_code == 200
        )
        web.clock.advance(10_000)
        assert [(await ann.get("/account")).status_code for _ in range(2)] == [200, 429]
        assert [(await web.client.get("/account")).status_code for _ in range(4)] == [401, 401, 401, 429]


def test_a_clock_that_is_set_back_locks_nobody_out(open_store):
    clock = FakeClock()
    allowance = RateLimiter(2, 1000, clock)
    allowance.take("key")
    clock.advance(-3_600_000)
    assert allowance.wait("key") == 1000
    clock.advance(1000)
    assert allowance.wait("key") == 0


async def test_an_id_may_hold_any_character(web):
    for task_id in (
        "a/b",
        "a%2Fb",
        "a%252Fb",
        "50%",
        "a?b#c",
        "a b+c",
        "../x",
        "..",
        "招聘",
        "a/key",
        "a\nb",
    ):
        document = await web.bench.add(_id=task_id)
        assert (await web.client.get("/probe" + task_path(document.key, "/key"))).json() == document.key


@pytest.mark.parametrize(
    "url", ["example.com", "https://a.example/x?y", "https://u:p@a.example", "https://a.example/../x"]
)
def test_a_public_url_that_cannot_be_one_is_refused(open_store, tmp_path, url):
    with pytest.raises(InvalidInputError, match=r"PAGEBELL_URL.*write it like https://example\.com/pagebell"):
        load_settings({"PAGEBELL_URL": url}, tmp_path / "none")


@asynccontextmanager
async def proxy(upstream, strip):
    """Stands where a proxy with TLS would: a request for https://example.com goes to `upstream`."""
    async with httpx.AsyncHTTPTransport() as transport:

        async def forward(request):
            target = upstream + request.url.raw_path.decode().removeprefix(strip)
            headers = {name: value for name, value in request.headers.items() if name != "host"}
            headers["X-Forwarded-For"] = "192.0.2.7"
            passed = httpx.Request(request.method, target, headers=headers, content=request.content)
            return await transport.handle_async_request(passed)

        options = {"base_url": "https://example.com", "headers": HTML, "follow_redirects": True}
        async with httpx.AsyncClient(transport=httpx.MockTransport(forward), **options) as client:
            yield client


@pytest.mark.parametrize("strip", ["", "/tools/bell"], ids=["whole", "stripped"])
async def test_it_works_behind_a_proxy_under_a_path(store, strip, capsys):
    public = "https://example.com/tools/bell"
    async with open_live(store, roles=(), url=public) as live, proxy(live.address, strip) as browser:
        await live.as_admin()
        login = await browser.get("/tools/bell/account?x=1")
        assert str(login.url) == f"{public}/login?next={quote('/account?x=1', safe='')}"
        form = fields_of(login) | {"email": "root@example.com"}
        own = {"Origin": "https://example.com"}
        await browser.post("/tools/bell/login", data=form | {"password": "wrong"}, headers=own)
        assert "192.0.2.7" in "".join(capsys.readouterr())

        account = await browser.post("/tools/bell/login", data=form | {"password": PASSWORD}, headers=own)
        assert (str(account.url), account.status_code) == (f"{public}/account?x=1", 200)
        assert {(cookie.path, cookie.secure) for cookie in browser.cookies.jar} == {("/tools/bell", True)}
        assert f"{public}/changes.atom" in account.text
        links = set(re.findall(r'(?:href|src|action)="([^"]*)"', account.text))
        assert len(links) > 8
        assert [link for link in links if not link.startswith("/tools/bell/")] == []
        files = await asyncio.gather(*(browser.get(link) for link in links if "/static/" in link))
        assert {file.status_code for file in files} == {200}
