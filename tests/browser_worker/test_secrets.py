import base64
import html
import json
from urllib.parse import parse_qs, quote, quote_plus, urlsplit

import pytest

from browser_worker import check_run
from browser_worker.network.access import SecretScrubber
from pagebell_core.records.compression import decompress
from tests.browser_worker.fetching import open_runner, redirect
from tests.browser_worker.servers import raw_server
from tests.support.site import Response

SECRET = 'tiger & "lily"/7'
NAMED = "${PAGEBELL_SECRET_SHOP}"


@pytest.fixture(autouse=True)
def secret(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGEBELL_SECRET_SHOP", SECRET)


async def test_a_secret_is_sent_in_the_form_that_its_place_needs_and_never_comes_back(runner, site):
    site.handle(
        "/", lambda seen: Response(f"<p>{seen.path} {html.escape(str(seen.headers))} {seen.body.decode()}")
    )
    success = await runner.success(
        site.url(f"/?q={NAMED}"),
        method="POST",
        body=json.dumps({"q": NAMED}),
        headers=(("X-Shop", NAMED),),
        basic_auth=("ann", NAMED),
        keep_html=True,
    )
    [seen], token = site.requests(), base64.b64encode(f"ann:{SECRET}".encode()).decode()
    assert (parse_qs(urlsplit(seen.path).query), seen.json()) == ({"q": [SECRET]}, {"q": SECRET})
    assert (seen.headers["X-Shop"], seen.headers["Authorization"]) == (SECRET, f"Basic {token}")
    stored = f"{decompress(success.text)} {decompress(success.page)} {success.outer_html}"
    assert "X-Shop: ***" in stored
    assert "tiger" not in stored and token not in stored


async def test_a_page_that_disguises_a_secret_is_not_kept(runner, site):
    site.serve("/", f"<p>Key: <b>ti</b>{html.escape(SECRET[2:])}")
    success = await runner.success(site.url(), headers=(("X-Shop", NAMED),))
    assert (decompress(success.text), success.page) == (b"Key: ***", None)


async def test_a_token_that_the_task_spells_out_is_removed_too(runner, site):
    site.serve("/", "<p>abcdefgh1 in german")
    headers = (("Authorization", "Bearer abcdefgh1"), ("Accept-Language", "german"))
    assert await runner.text(site.url(), headers=headers) == "*** in german"


async def test_a_failure_and_its_log_hold_no_secret(runner, site, monkeypatch):
    redirect(site, "/", f"shop:{SECRET}")
    failure = await runner.failure(site.url(), headers=(("X-Shop", NAMED),))
    assert "shop:***" in failure.message

    monkeypatch.setattr(check_run, "hash_of", lambda page: int(SECRET))
    site.serve("/", "fine")
    logged = []
    monkeypatch.setattr(
        "browser_worker.checker.log", type("Log", (), {"error": lambda *_, **kw: logged.append(kw)})
    )
    failure = await runner.failure(site.url(), headers=(("X-Shop", NAMED),))
    assert (failure.kind, len(logged)) == ("internal", 1)
    assert "tiger" not in f"{failure} {logged}"


@pytest.mark.parametrize("engine", ["http", pytest.param("browser", marks=pytest.mark.browser)])
async def test_a_proxys_password_is_sent_in_one_form_and_never_comes_back(request, engine):
    sent = []

    async def repeat_the_login(reader, writer):
        sent.append((await reader.readuntil(b"\r\n\r\n")).partition(b"Basic ")[2].split()[0])
        writer.write(b"HTTP/1.1 403 %s\r\nContent-Length: 0\r\n\r\n" % sent[-1])

    path = request.getfixturevalue("browser_path") if engine == "browser" else None
    async with raw_server(repeat_the_login) as port, open_runner(browser=path) as runner:
        for scheme, password in (("http", "tigér"), ("https", "tigér"), ("https", "密码")):
            sent.clear()
            proxy = f"http://ann:{quote(password)}@127.0.0.1:{port}"
            failure = await runner.failure(f"{scheme}://127.0.0.1:{port}/", proxy=proxy, engine=engine)
            assert set(sent) == {base64.b64encode(f"ann:{password}".encode())}
            assert "403" in failure.message and sent[0].decode() not in failure.message


async def test_a_password_that_socks_cannot_carry_is_refused_unquoted(runner, site):
    site.stop()
    failure = await runner.failure(site.url(), proxy=f"socks5://ann:tig%C3%A9r@127.0.0.1:{site.port}")
    assert failure.message == "proxy: the user and password of a SOCKS proxy must be ASCII"


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_headers_that_break_off_are_not_quoted(runner, method):
    async def talk(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nSet-Cookie: session=tiger\r\nServer: a\r\n")

    async with raw_server(talk) as port:
        failure = await runner.failure(f"http://127.0.0.1:{port}/", method=method)
    assert (failure.kind, failure.message) == ("network", "the request failed: Server disconnected")


async def test_only_the_prefix_is_expanded_also_from_the_env_file(runner, site, tmp_path):
    (tmp_path / ".env").write_text("PAGEBELL_SECRET_FILE=from-file\nPAGEBELL_SMTP=private\n")
    site.serve("/", "fine")
    await runner.success(site.url(), headers=(("X-All", "${PAGEBELL_SECRET_FILE} ${PAGEBELL_SMTP} ${PATH}"),))
    assert site.requests()[0].headers["X-All"] == "from-file ${PAGEBELL_SMTP} ${PATH}"


@pytest.mark.parametrize(
    ("name", "trusted", "cause"),
    [("SHOP", False, "only the operator's"), ("NONE", True, "_NONE is not set"), ("LINES", True, "one line")],
)
async def test_a_secret_that_cannot_be_used_is_named(runner, public_site, monkeypatch, name, trusted, cause):
    monkeypatch.setenv("PAGEBELL_SECRET_LINES", "one\r\nX-Two: 2")
    headers = (("X-Shop", f"${{PAGEBELL_SECRET_{name}}}"),)
    failure = await runner.failure(public_site.url(), headers=headers, trusted=trusted)
    assert (failure.kind, cause in failure.message, public_site.requests()) == ("secret", True, [])


@pytest.mark.parametrize("value", [SECRET, "größe's\\+", "a=" * 900])
@pytest.mark.parametrize("written", [str, repr, quote, quote_plus, html.escape, json.dumps])
def test_a_secret_is_found_however_it_is_escaped(value, written):
    scrubber = SecretScrubber()
    scrubber.add(value)
    assert scrubber.text(f"é {written(value)} é").strip("é '\"") in ("***", "******")
