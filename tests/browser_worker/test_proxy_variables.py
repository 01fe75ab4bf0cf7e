"""The operator's proxy. Every address here is loopback; a stand-in says which is public."""

import contextlib
import os
import ssl
from dataclasses import replace

import pytest
import trustme

from browser_worker.http import connections
from notifier.provider import Message
from notifier.providers.webhook import WebhookProvider
from pagebell_core.addresses.proxy_variables import ProxyVariables
from pagebell_core.task.target import Target
from tests.browser_worker.fetching import PUBLIC, open_runner, redirect, stand_in_policy
from tests.browser_worker.servers import Relay, raw_server
from tests.support.site import Response, Site

PRIVATE = "127.0.0.1"
NAMES = {"web.test": [PUBLIC], "near.test": [PUBLIC], "lan.test": [PRIVATE]}


@pytest.fixture(params=["http", pytest.param("browser", marks=pytest.mark.browser)])
def proxied(request):
    """Opens a runner whose environment names a private proxy, which leads to one site."""
    browser = request.getfixturevalue("browser_path") if request.param == "browser" else None

    @contextlib.asynccontextmanager
    async def opened(site, variable="HTTP_PROXY", start="", **policy):
        async with raw_server(relay := Relay(site)) as port:
            proxies = ProxyVariables.of({variable: f"{start}{PRIVATE}:{port}", "no_proxy": "near.test"})
            async with open_runner(NAMES, browser, proxies=proxies, **policy) as runner:
                runner.engine = request.param
                yield runner, relay.asked

    return opened


@pytest.fixture
def tls_site(monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("web.test").configure_cert(context)
    with authority.cert_pem.tempfile() as path, Site(tls=context) as site:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        connections._tls_context.cache_clear()
        site.serve("/", "<p>Secure")
        yield site


def test_the_machines_own_proxies_are_not_inherited():
    assert ProxyVariables.of(os.environ) == ProxyVariables()


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_proxied"),
    [
        ("", "example.com", True),
        ("*", "example.com", False),
        ("a.test, Example.com", "www.example.com", False),
        (".example.com", "example.com", False),
        ("*.example.com", "www.example.com.", False),
        ("example.com", "myexample.com", True),
        ("example.com:80", "example.com", False),
        ("example.com:8080", "example.com", True),
        ("example.com,192.0.2.0/24", "192.0.2.7", False),
        ("2.7", "192.0.2.7", True),
        ("[2001:db8::1]:80", "2001:db8::1", False),
        ("", "app.localhost", False),
        ("", "127.0.0.9", False),
        ("", "::1", False),
    ],
)
def test_no_proxy_and_loopback_are_direct(no_proxy, host, is_proxied):
    variables = ProxyVariables.of({"HTTP_PROXY": "loses:1", "http_proxy": "wins:1", "NO_PROXY": no_proxy})
    assert variables.url_for("http", host, 80) == ("http://wins:1" if is_proxied else None)
    assert variables.url_for("https", host, 443) is None


async def test_each_hop_chooses_its_own_way(proxied, site, public_site):
    redirect(public_site, "/", "http://shop.test/a%2Fb?sig=%7E%3a")
    site.serve("/a/b", "<p>Wrong")
    site.serve("/a%2Fb", "<p>Shop")
    async with proxied(site, start="http://ann:p%40ss@", public_only=True) as (runner, asked):
        assert await runner.text(f"http://near.test:{public_site.port}/") == "Shop"
    assert asked == [("GET http://shop.test/a%2Fb?sig=%7E%3a", "YW5uOnBAc3M=")]
    assert site.requests()[0].headers["Cache-Control"] == "no-cache"
    assert "Proxy-Authorization" not in public_site.requests()[0].headers


async def test_https_has_its_own_variable(proxied, tls_site, public_site):
    redirect(public_site, "/", "https://web.test/")
    async with proxied(tls_site, "https_proxy") as (runner, asked):
        assert await runner.text(f"http://web.test:{public_site.port}/", verify_tls=False) == "Secure"
    assert set(asked) == {("CONNECT web.test:443", None)}


async def test_a_tasks_own_proxy_wins(proxied, site):
    site.serve("/", "<p>Shop")
    async with proxied(site) as (runner, asked), raw_server(Relay(site)) as port:
        assert await runner.text("http://shop.test/", proxy=f"socks5h://{PRIVATE}:{port}") == "Shop"
    assert asked == []


async def test_a_member_reaches_only_the_public_address_that_was_judged(proxied, site):
    site.serve("/", "<p>Shop")
    redirect(site, "/in", "http://lan.test/admin")
    async with proxied(site) as (runner, asked):
        assert await runner.text("http://web.test/", trusted=False) == "Shop"
        for url in ("http://lan.test/", "http://web.test/in", site.url()):
            assert (await runner.failure(url, trusted=False)).kind == "address"
        unknown = await runner.failure("http://intranet.test/", trusted=False)
    assert unknown.message.startswith("cannot find intranet.test")
    assert set(asked) == {(f"CONNECT {PUBLIC}:80", None)}
    assert [(seen.path, seen.headers["Host"]) for seen in site.requests()] == [
        ("/", "web.test"),
        ("/in", "web.test"),
    ]


async def test_a_members_certificate_is_verified_by_the_name(tls_site):
    async with raw_server(relay := Relay(tls_site)) as port:
        proxies = ProxyVariables(https=f"{PRIVATE}:{port}")
        async with open_runner(NAMES, proxies=proxies) as runner:
            assert await runner.text("https://web.test/", trusted=False) == "Secure"
            assert (await runner.failure("https://near.test/", trusted=False)).kind == "tls"
    assert set(relay.asked) == {(f"CONNECT {PUBLIC}:443", None)}


async def test_a_public_page_cannot_lead_the_operator_inside(proxied, site):
    redirect(site, "/", "http://lan.test/admin")
    site.serve("/admin", "<p>Inside")
    async with proxied(site) as (runner, _):
        assert (await runner.failure("http://web.test/")).kind == "address"
        assert site.requests("/admin") == []
        assert await runner.text("http://lan.test/admin") == "Inside"


async def test_a_proxy_that_refuses_or_is_mistyped_is_named(proxied, site):
    site.handle("/", lambda _: Response("", 407, headers={"Proxy-Authenticate": "Basic"}))
    async with proxied(site) as (runner, _):
        assert (await runner.failure("http://shop.test/")).kind == "proxy"
    async with proxied(site, start="ftp://ann:tiger@") as (runner, _):
        failure = await runner.failure("http://shop.test/")
    assert (failure.kind, failure.message[:11], "tiger" in failure.message) == ("proxy", "HTTP_PROXY:", False)


async def test_only_the_operators_webhooks_to_public_hosts_take_the_proxy(site, public_site):
    for each in (site, public_site):
        each.serve("/", "")
    own = Message(id="1", thread="t", subject="", text="", html="", payload={})
    outside, inside = f"http://web.test:{public_site.port}/", f"http://lan.test:{site.port}/"
    async with raw_server(relay := Relay(public_site)) as port:
        policy = stand_in_policy(NAMES, proxies=ProxyVariables(http=f"ann:pw@{PRIVATE}:{port}"))
        async with contextlib.aclosing(WebhookProvider(None, policy)) as provider:
            await provider.send(Target(url=outside), own)
            await provider.send(Target(url=inside), own)
            await provider.send(Target(url=outside), replace(own, trusted=False))
    assert relay.asked == [(f"POST {outside}", "YW5uOnB3")]
    assert (len(public_site.requests()), len(site.requests())) == (2, 1)
