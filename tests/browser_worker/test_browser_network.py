"""Request rules and the address policy in the browser. Every address here is on loopback."""

import asyncio
import contextlib
import ssl
from ipaddress import ip_address

import trustme

from browser_worker.network.access import NetworkAccess
from pagebell_core.addresses.policy import AddressPolicy
from tests.browser_worker.rendering import MARKS, scripted
from tests.support.site import Response, Site

pytestmark = MARKS

CREDENTIALS = {"headers": {"X-Key": "k"}, "cookies": {"member": "m"}, "basicAuth": "ann:pw"}


class Names:
    """Stands in for a resolver: `*.test` is 127.0.0.1, and the policy is told which names are private."""

    def __init__(self):
        self.asked = []

    async def resolve(self, host):
        self.asked.append(host)
        return [ip_address("127.0.0.1")]


class ByName(AddressPolicy):
    def route(self, host, addresses, *rights):
        zone = "public" if host == "public.test" else "private"
        return AddressPolicy(classify=lambda _: zone).route(host, addresses, *rights)


def stand_in(trusted=True):
    return NetworkAccess(trusted, policy=ByName(resolver=Names()))


def credentials_in(request):
    return [request.headers.get(name) or None for name in ("X-Key", "Cookie", "Authorization")]


async def test_credentials_reach_the_own_origin_and_no_other(browser, site):
    with Site() as other:
        site.serve("/away", "", status=302, headers={"Location": other.url("/hop")})
        site.serve("/leave", "", status=302, headers={"Location": other.url("/page")})
        other.serve("/page", "<p>Elsewhere")
        site.serve(
            "/",
            f"""<script src="{other.url("/script")}"></script><iframe src="{other.url("/frame")}"></iframe>
            <script src=/away></script>{scripted("fetch('/api'); p.textContent = document.cookie")}""",
        )
        assert await browser.text(site.url(), "#p", **CREDENTIALS) == "member=m"
        page = (await browser.render(site.url("/leave"), **CREDENTIALS)).page
        assert page.url == other.url("/page")
        assert {request.path: credentials_in(request) for request in other.requests()} == {
            path: [None] * 3 for path in ("/script", "/frame", "/hop", "/page")
        }
    for path in ("/", "/api", "/away", "/leave"):
        assert credentials_in(site.requests(path)[0]) == ["k", "member=m", "Basic YW5uOnB3"]


async def test_the_method_and_body_go_with_the_first_request_and_follow_redirects_as_usual(browser, site):
    site.serve("/", "", status=307, headers={"Location": "/kept"})
    site.serve("/kept", "", status=303, headers={"Location": "/done"})
    site.serve("/done", scripted("fetch('/api')"))
    await browser.render(site.url(), body={"q": "é"})
    sent = [(r.path, r.method, r.body.decode(), r.headers["Content-Type"]) for r in site.requests()]
    assert sent[:4] == [
        ("/", "POST", '{"q": "é"}', "application/json"),
        ("/kept", "POST", '{"q": "é"}', "application/json"),
        ("/done", "GET", "", None),
        ("/api", "GET", "", None),
    ]


async def test_a_body_does_not_follow_a_redirect_to_another_origin(browser, site):
    with Site() as other:
        site.serve("/", "", status=307, headers={"Location": other.url()})
        assert (await browser.error(site.url(), body="a=1")).kind == "bad_url"
        assert other.requests() == []


async def test_accepted_statuses_are_content(browser, site):
    site.serve("/302", "<p>Moved", status=302, headers={"Location": "/"})
    site.serve("/404", "", status=404)
    for status in (302, 404):
        page = (await browser.render(site.url(f"/{status}"), acceptStatus=status)).page
        assert (page.status, page.url) == (status, site.url(f"/{status}"))


def secure_site():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    site = Site(tls=context)
    site.serve("/", "<p>Secure")
    return site


async def test_certificates_are_checked_unless_the_task_says_not_to(browser):
    with secure_site() as site:
        assert (await browser.error(site.url())).kind == "tls"
        assert await browser.text(site.url(), verifyTls=False) == "Secure"


async def test_a_site_that_is_down_is_named_with_the_cause(browser, site):
    site.stop()
    error = await browser.error(site.url())
    assert (error.kind, str(error)) == (
        "network",
        f"cannot connect to 127.0.0.1:{site.port}: Connection refused",
    )


async def test_a_plain_page_goes_to_an_http_proxy_with_whole_urls(browser, site):
    site.serve("http://shop.test/", scripted("fetch('/api', {method: 'POST', body: 'b'})"))
    site.serve("http://shop.test/api", "")
    proxy = f"http://ann:pw@127.0.0.1:{site.port}"
    assert await browser.text("http://shop.test/", access=stand_in(), proxy=proxy) == "Loading"
    assert [(r.path, r.body, r.headers["Proxy-Authorization"]) for r in site.requests()][:2] == [
        ("http://shop.test/", b"", "Basic YW5uOnB3"),
        ("http://shop.test/api", b"b", "Basic YW5uOnB3"),
    ]


@contextlib.asynccontextmanager
async def tunnel_to(site, scheme):
    """A proxy that takes every connection to `site`, and the requests that it got."""
    asked = []

    async def pipe(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while chunk := await reader.read(65536):
                writer.write(chunk)

    async def serve(reader, writer):
        if scheme == "socks5h":
            await reader.read(99)
            writer.write(b"\x05\x00")
        asked.append(await reader.read(9999))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n" if scheme == "http" else b"\x05\x00\x00\x01" + bytes(6))
        from_site, to_site = await asyncio.open_connection(site.host, site.port)
        await asyncio.gather(pipe(reader, to_site), pipe(from_site, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked


async def test_a_secure_page_is_tunnelled_through_either_kind_of_proxy(browser):
    with secure_site() as site:
        for scheme in ("http", "socks5h"):
            async with tunnel_to(site, scheme) as (proxy, asked):
                fields = {"access": stand_in(), "proxy": proxy, "verifyTls": False}
                assert await browser.text("https://shop.test/", **fields) == "Secure"
                assert b"shop.test" in asked[0]


async def test_a_proxy_that_is_down_is_named_and_not_gone_round(browser, site):
    with Site() as proxy:
        pass
    error = await browser.error(site.url(), proxy=f"http://127.0.0.1:{proxy.port}")
    assert (error.kind, site.requests()) == ("proxy", [])


async def test_a_public_page_reaches_nothing_private_while_another_check_does(browser, site):
    with Site() as inside:
        inside.serve("/allowed", "<p>Inside")
        site.serve("/hop", "", status=302, headers={"Location": inside.url("/hop")})
        site.serve("/worker.js", f"fetch('{inside.url()}').catch(() => postMessage(1))", content_type=None)
        script = f"""
            const failing = (thing) => new Promise((done) => thing.onerror = thing.onmessage = done);
            await Promise.allSettled([
              fetch('{inside.url()}'), fetch('http://localhost:{inside.port}/'), fetch('/hop'),
              fetch('http://private.test:{inside.port}/'), failing(new Worker('/worker.js')),
              failing(new WebSocket('ws://127.0.0.1:{inside.port}/')),
            ]);
            const fresh = document.body.appendChild(document.createElement('iframe')).contentWindow;
            p.textContent = [typeof RTCPeerConnection, typeof fresh.RTCPeerConnection, typeof WebTransport];
        """
        site.serve("/", f'<p id=p></p><iframe src="{inside.url()}"></iframe>')
        access = stand_in()
        texts = await asyncio.gather(
            browser.text(f"http://public.test:{site.port}/", access=access, steps=[{"script": script}]),
            browser.text(inside.url("/allowed"), access=stand_in()),
        )
        assert texts == ["undefined,undefined,undefined", "Inside"]
        assert {request.path for request in inside.requests()} - {"/favicon.ico"} == {"/allowed"}
        assert {"127.0.0.1", "localhost", "private.test"} <= set(access.policy.resolver.asked)


async def test_a_refused_page_is_a_named_failure(browser, site):
    with Site() as inside:
        site.serve("/redirect", "", status=302, headers={"Location": inside.url()})
        site.serve("/script", scripted(f"location = '{inside.url()}'"))
        errors = await asyncio.gather(
            browser.error(inside.url(), access=stand_in(trusted=False)),
            browser.error(f"http://public.test:{site.port}/redirect", access=stand_in()),
            browser.error(f"http://public.test:{site.port}/script", access=stand_in()),
        )
        assert ([error.kind for error in errors], inside.requests()) == (["address"] * 3, [])


async def test_all_that_a_page_loads_is_bounded(browser, site, monkeypatch):
    monkeypatch.setattr("browser_worker.browser.socks_proxy.MAX_TRAFFIC_BYTES", 100_000)
    site.serve("/", scripted("fetch('/big').then(r => r.text())"))
    site.handle("/big", lambda _: Response("x" * 200_000))
    assert (await browser.error(site.url())).kind == "too_large"
