import gzip
import ssl
import threading
import zlib
from contextlib import asynccontextmanager

import pytest
import trustme

from browser_worker import http_engine
from browser_worker.http_engine import HttpEngine
from pagebell_core.errors import Retry
from tests.support.site import Response, Site
from tests.support.waiting import FakeClock
from tests.worker.checks import error_at, text_at

PAGE = b"<p>Hello</p>"


@asynccontextmanager
async def open_engine(**options):
    engine = HttpEngine(FakeClock(), **options)
    try:
        yield engine
    finally:
        await engine.close()


@pytest.fixture
async def engine():
    async with open_engine() as engine:
        yield engine


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("identity", PAGE),
        ("gzip", gzip.compress(PAGE)),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-zlib.MAX_WBITS)),
    ],
    ids=["plain", "gzip", "deflate", "bare deflate"],
)
async def test_a_compressed_page_is_read(engine, site, encoding, body):
    site.serve("/", body, headers={"Content-Encoding": encoding})
    assert await text_at(engine, site.url()) == "Hello"


async def test_cookies_last_through_redirects_but_not_to_the_next_check(engine, site):
    site.serve("/in", "", status=302, headers={"Location": "/", "Set-Cookie": "seen=1"})
    site.handle("/", lambda request: Response(request.headers.get("Cookie", "none")))
    assert await text_at(engine, site.url("/in")) == "seen=1"
    assert await text_at(engine, site.url()) == "none"


@pytest.mark.parametrize(
    ("response", "kind", "retry"),
    [
        (Response(PAGE, 404), "http_status", Retry.INVALID),
        (Response(PAGE, 503), "http_status", Retry.TRANSIENT),
        (Response("", 204), "blank", Retry.TRANSIENT),
        (Response("", 302, headers={"Location": "/"}), "redirect_loop", Retry.INVALID),
        (Response("", 302, headers={"Location": "mailto:a@example.com"}), "bad_url", Retry.INVALID),
        (Response(PAGE, headers={"Content-Length": "999"}), "cut_off", Retry.TRANSIENT),
        (
            Response(gzip.compress(PAGE)[:-9], headers={"Content-Encoding": "gzip"}),
            "cut_off",
            Retry.TRANSIENT,
        ),
        (Response(b"\x8b\x05\x80", headers={"Content-Encoding": "br"}), "encoding", Retry.INVALID),
        (Response("x" * 1001), "too_large", Retry.INVALID),
        (Response("x" * 1001, headers={"Content-Length": None}), "too_large", Retry.INVALID),
        (
            Response(gzip.compress(b"x" * 1001), headers={"Content-Encoding": "gzip"}),
            "too_large",
            Retry.INVALID,
        ),
    ],
)
async def test_a_failure_has_its_kind_and_says_whether_to_retry(
    site, engine, monkeypatch, response, kind, retry
):
    monkeypatch.setattr(http_engine, "MAX_PAGE_BYTES", 1000)
    site.handle("/", lambda _: response)
    error = await error_at(engine, site.url())
    assert (error.kind, error.retry) == (kind, retry)


async def test_retry_after_is_passed_on(engine, site):
    site.serve("/", "", status=429, headers={"Retry-After": "90"})
    assert (await error_at(engine, site.url())).retry_after == 90_000


async def test_a_site_that_is_down_is_named_with_the_cause(engine, site):
    site.stop()
    error = await error_at(engine, site.url())
    assert (error.kind, str(error)) == (
        "network",
        f"cannot connect to 127.0.0.1:{site.port}: Connection refused",
    )


async def test_an_untrusted_certificate_is_refused(engine):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Site(tls=context) as site:
        assert (await error_at(engine, site.url())).kind == "tls"


async def test_a_silent_site_times_out(site):
    gate = threading.Event()
    site.handle("/", lambda _: Response(str(gate.wait(30))))
    async with open_engine(seconds=0.1) as engine:
        assert (await error_at(engine, site.url())).kind == "timeout"
    gate.set()
