import asyncio
import gzip
import ssl
import zlib

import brotli
import pytest
import trustme
import zstandard

from browser_worker.http import engine as http_engine
from pagebell_content.page import Page
from pagebell_core.errors import Retry
from pagebell_core.records.compression import decompress
from tests.browser_worker.fetching import redirect
from tests.browser_worker.servers import Relay, raw_server
from tests.support.site import Response, Site

PAGE = b"<p>Hello</p>"
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


@pytest.fixture
def tls_site():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Site(tls=context) as site:
        site.serve("/", PAGE)
        yield site


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        *(pytest.param(name, pack(PAGE), id=name) for name, pack in PACKERS.items()),
        pytest.param("utf-8", PAGE, id="no compression"),
        pytest.param("deflate", zlib.compress(PAGE, wbits=-zlib.MAX_WBITS), id="bare deflate"),
        pytest.param("gzip", gzip.compress(PAGE[:5]) + gzip.compress(PAGE[5:]) + b"\0\0", id="members"),
        pytest.param("zstd", zstandard.compress(PAGE[:5]) + zstandard.compress(PAGE[5:]), id="frames"),
        pytest.param("GZIP, br", brotli.compress(gzip.compress(PAGE)), id="stacked"),
    ],
)
async def test_a_compressed_page_is_read(runner, site, encoding, body):
    site.serve("/", body, headers={"Content-Encoding": encoding})
    assert await runner.text(site.url()) == "Hello"


@pytest.mark.parametrize("encoding", PACKERS)
async def test_a_cut_off_stream_and_a_bomb_are_named(runner, site, monkeypatch, encoding):
    monkeypatch.setattr(http_engine, "MAX_PAGE_BYTES", 3_000_000)
    pack, headers = PACKERS[encoding], {"Content-Encoding": encoding}
    site.serve("/cut", pack(PAGE * 100)[:-3], headers=headers)
    site.serve("/bomb", pack(bytes(3_000_001)), headers=headers)
    assert (await runner.failure(site.url("/cut"))).kind == "cut_off"
    assert (await runner.failure(site.url("/bomb"))).kind == "too_large"


@pytest.mark.parametrize(
    ("response", "kind", "retry"),
    [
        (Response(PAGE, 404), "http_status", Retry.INVALID),
        (Response(PAGE, 503), "http_status", Retry.TRANSIENT),
        (Response("", 304), "http_status", Retry.INVALID),
        (Response("", 302), "http_status", Retry.INVALID),
        (Response("", 204), "blank", Retry.TRANSIENT),
        (Response("<title>Just a moment...</title>", 503), "challenge", Retry.TRANSIENT),
        (Response(PAGE, 403, headers={"CF-Mitigated": "challenge"}), "challenge", Retry.TRANSIENT),
        (Response("", 302, headers={"Location": "/"}), "redirect_loop", Retry.INVALID),
        (Response("", 302, headers={"Location": "file:///page.html"}), "bad_url", Retry.INVALID),
        (Response("", 302, headers={"Location": "http://[/"}), "bad_url", Retry.INVALID),
        (Response(PAGE, headers={"Content-Length": "999"}), "cut_off", Retry.TRANSIENT),
        (Response(PAGE, headers={"Content-Encoding": "gzip"}), "cut_off", Retry.TRANSIENT),
        (Response(PAGE, headers={"Content-Encoding": "compress"}), "encoding", Retry.INVALID),
        (Response("x" * 1001), "too_large", Retry.INVALID),
        (Response("x" * 1001, headers={"Content-Length": None}), "too_large", Retry.INVALID),
    ],
)
async def test_a_failure_has_its_kind_and_says_whether_to_retry(
    site, runner, monkeypatch, response, kind, retry
):
    monkeypatch.setattr(http_engine, "MAX_PAGE_BYTES", 1000)
    site.handle("/", lambda _: response)
    failure = await runner.failure(site.url())
    assert (failure.kind, failure.retry) == (kind, retry)


@pytest.mark.parametrize(("status", "wait"), [(429, 90_000), (503, 90_000), (404, None)])
async def test_retry_after_is_passed_on(runner, site, status, wait):
    site.serve("/", "", status=status, headers={"Retry-After": "90"})
    assert (await runner.failure(site.url())).retry_after == wait


async def test_a_site_that_is_down_or_unknown_is_named_with_the_cause(runner, site):
    site.stop()
    down, unknown = await runner.failure(site.url()), await runner.failure("http://unknown.test/")
    assert (down.kind, down.message) == (
        "network",
        f"cannot connect to 127.0.0.1:{site.port}: Connection refused",
    )
    assert (unknown.kind, unknown.message) == (
        "network",
        "cannot find unknown.test: Name or service not known",
    )


async def test_a_certificate_is_verified_unless_the_task_says_not_to(runner, tls_site):
    assert await runner.text(tls_site.url(), verify_tls=False) == "Hello"
    failure = await runner.failure(tls_site.url())
    assert (failure.kind, "verifyTls" in failure.message) == ("tls", True)


async def test_the_time_limit_covers_a_server_that_drips(runner):
    async def drip(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        for _ in range(3000):
            writer.write(b"x")
            await writer.drain()
            await asyncio.sleep(0.01)

    async with raw_server(drip) as port:
        assert (await runner.failure(f"http://127.0.0.1:{port}/", timeout=200)).kind == "timeout"


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_request_with_effects_is_not_repeated_when_the_connection_breaks(runner, method):
    requests = []

    async def hang_up(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))

    async with raw_server(hang_up) as port:
        failure = await runner.failure(f"http://127.0.0.1:{port}/", method=method)
    assert (failure.kind, len(requests)) == ("network", 1)


async def test_cookies_last_through_redirects_but_not_to_the_next_check(runner, site):
    redirect(site, "/in", "/", **{"Set-Cookie": "seen=a=/1"})
    site.handle("/", lambda request: Response(request.headers.get("Cookie", "none")))
    assert await runner.text(site.url("/in"), cookies=(("own", "2"),)) == "own=2; seen=a=/1"
    assert await runner.text(site.url()) == "none"


async def test_a_page_keeps_the_fragment_of_its_address_through_redirects(runner, site):
    redirect(site, "/", "/wing")
    site.serve("/wing", PAGE)
    success = await runner.success(site.url() + "#/12-size-m")
    assert Page.unpack(decompress(success.page)).url == site.url("/wing") + "#/12-size-m"


async def test_a_page_knows_where_it_was_found(runner, site):
    redirect(site, "/", "/café".encode().decode("latin-1"))
    site.serve("/caf%C3%A9", PAGE, status=410)
    success = await runner.success(site.url().replace("//", "//ann:pw@"), accept_status=(410,))
    page = Page.unpack(decompress(success.page))
    assert (page.url, page.status) == (site.url("/caf%C3%A9"), 410)


async def test_credentials_stay_with_their_origin(runner, site):
    with Site() as other:
        redirect(site, "/", "/next")
        redirect(site, "/next", other.url())
        other.serve("/", PAGE)
        headers = (("X-Team", "blue"), ("Accept-Language", "de"))
        await runner.success(site.url(), headers=headers, cookies=(("a", "1"),), basic_auth=("ann", "pw"))
        [own], [foreign] = site.requests("/next"), other.requests()
    names = ("X-Team", "Cookie", "Authorization", "Accept-Language")
    assert [own.headers[name] for name in names] == ["blue", "a=1", "Basic YW5uOnB3", "de"]
    assert [foreign.headers[name] for name in names] == [None, None, None, "de"]


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", b""), (307, "POST", b"q=1")])
async def test_a_redirect_decides_whether_the_body_goes_on(runner, site, status, method, body):
    redirect(site, "/", "/next", status)
    site.serve("/next", PAGE)
    await runner.success(site.url(), method="POST", body="q=1")
    assert [(seen.method, seen.body) for seen in site.requests("/next")] == [(method, body)]


async def test_a_body_is_not_sent_on_to_another_origin(runner, site):
    with Site() as other:
        redirect(site, "/", other.url(), 307)
        failure = await runner.failure(site.url(), method="POST", body="q=1")
        assert (failure.kind, other.requests()) == ("bad_url", [])


@pytest.mark.parametrize(
    ("proxy", "secure", "asked"),
    [
        ("http://ann:p%40ss@", False, ("GET http://shop.test/", "YW5uOnBAc3M=")),
        ("http://ann:p%40ss@", True, ("CONNECT shop.test:443", "YW5uOnBAc3M=")),
        ("socks5://ann:p%40ss@", False, ("shop.test", "ann:p@ss")),
        ("socks5h://", True, ("shop.test", None)),
    ],
)
async def test_a_proxy_carries_the_request(runner, site, tls_site, proxy, secure, asked):
    site.serve("/", PAGE)
    target, url = (tls_site, "https://shop.test/") if secure else (site, "http://shop.test/")
    async with raw_server(relay := Relay(target)) as port:
        assert await runner.text(url, proxy=f"{proxy}127.0.0.1:{port}", verify_tls=False) == "Hello"
    assert relay.asked == [asked]
    assert "Proxy-Authorization" not in target.requests()[0].headers


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_is_named(runner, site, scheme):
    site.stop()
    failure = await runner.failure("http://shop.test/", proxy=f"{scheme}://127.0.0.1:{site.port}")
    assert (failure.kind, failure.retry) == ("proxy", Retry.TRANSIENT)


async def test_a_second_fetch_shows_a_cut_that_no_baseline_can(runner, site):
    bodies = iter(["<html><p>One<p>Tw", "<html><p>One<p>Two<p>Three"])
    site.handle("/", lambda _: Response(next(bodies), headers={"Content-Length": None}))
    assert (await runner.failure(site.url())).kind == "cut_off"


@pytest.mark.parametrize(("script", "comparison"), [("", "static"), ("<script>go()</script>", "unverified")])
async def test_scripts_on_a_page_that_refreshes_call_for_the_browser(runner, site, script, comparison):
    site.serve("/", script, headers={"Refresh": "1; url=/plain"})
    site.serve("/plain", PAGE)
    assert (await runner.success(site.url(), engine="auto")).comparison == comparison
