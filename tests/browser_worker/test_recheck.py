"""A rendered page is checked by plain HTTP while all that it loads stays the same."""

import base64
import json
import random
import secrets
import time
from urllib.parse import quote

import pytest
import pytest_asyncio
from msgspec.structs import replace

from browser_worker.http.validators import FULL_FETCH_EVERY
from pagebell_content.hashing import sha256
from pagebell_core.clock import DAY, HOUR
from pagebell_core.records.check import Failure
from tests.browser_worker.fetching import PUBLIC, known_from, open_runner, redirect
from tests.browser_worker.rendering import MARKS, scripted
from tests.support.site import Response, Site

pytestmark = MARKS

JSON, SCRIPT = "application/json", "text/javascript"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
PADDING = f"/*{' ' * 40_000}*/"


def showing(request='"/data"', value="data.text"):
    return f"fetch({request}).then(r => r.json()).then(data => p.textContent = {value});"


def answer(text, **more):
    return Response(json.dumps({"text": text, **more}), content_type=JSON, headers=CORS)


def serve_data(site, text, path="/data", **more):
    site.handle(path, lambda _: answer(text, **more))


def serve_script(site, path, code, **headers):
    site.serve(path, code, content_type=SCRIPT, headers=headers)


def with_library(site, code):
    serve_script(site, "/bundle.js", f"{PADDING} const id = Math.random(), loaded = Date.now(); {code}")
    site.serve("/", "<p id=p>Loading</p><script src=/bundle.js></script>")


class Task:
    """Checks one page again and again, and carries the baseline as the scheduler and the saver do."""

    def __init__(self, runner, url, **fields):
        self.runner, self.url, self.fields = runner, url, {"engine": "browser", **fields}
        self.known, self.sequence = None, 0

    async def check(self):
        self.sequence += 1
        result = await self.runner.result(self.url, known=self.known, sequence=self.sequence, **self.fields)
        if isinstance(outcome := result.outcome, Failure):
            self.known = self.known and replace(self.known, failures=self.known.failures + 1)
        else:
            self.known = replace(known_from(outcome), inputs=outcome.inputs or self.known.inputs)
        return result

    async def engines(self, count):
        """Returns a letter for each check: B for the browser, h for plain HTTP, and ! for a failure."""
        results = [await self.check() for _ in range(count)]
        letters = {"browser": "B", "http": "h"}
        return "".join("!" if isinstance(r.outcome, Failure) else letters[r.engine] for r in results)

    async def reads(self, text):
        outcome = (await self.check()).outcome
        assert not isinstance(outcome, Failure), outcome
        return outcome.text_hash == sha256(text.encode())

    def stores(self, *texts):
        return any(text.encode() in self.known.pack() for text in texts)


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def shared_runner(browser_path):
    async with open_runner(browser=browser_path) as runner:
        yield runner


@pytest.fixture
def watch(shared_runner, site):
    site.serve("/", scripted(showing()))
    serve_data(site, "one")
    return lambda **fields: Task(shared_runner, site.url(), **fields)


@pytest.fixture
def elsewhere():
    with Site("127.0.0.4") as site:
        yield site


async def test_unchanged_data_is_not_rendered_from_the_second_check_on(watch, site):
    serve_data(site, "Grüße")
    task = watch()
    assert await task.engines(2) == "Bh"
    result = await task.check()
    assert (result.outcome.text, result.outcome.notes[0][:14]) == (None, "no browser ran")
    assert [each.path for each in site.requests()] == ["/", "/data"] * 3
    assert len({each.headers["user-agent"] for each in site.requests()}) == 1
    serve_data(site, "two")
    assert await task.reads("two")
    assert await task.engines(1) == "h"


async def test_auto_rechecks_from_its_second_check_on(watch):
    task = watch(engine="auto")
    assert (await task.check()).outcome.comparison == "fetches"
    task.fields["strategy"] = "browser"
    assert await task.engines(2) == "hh"


async def test_a_change_to_any_part_of_the_page_is_found(watch, site, elsewhere):
    changes = {
        "hidden": lambda n: site.serve("/", page.replace("HIDDEN", f"a{n}")),
        "script": lambda n: serve_script(site, "/app.js", f"const app = 'b{n} é'"),
        "flag": lambda n: serve_script(elsewhere, "/flag.js", f"const flag = {n}"),
        "pointer": lambda n: serve_data(site, f"/item{n}", "/pointer"),
        "frame": lambda n: site.serve("/frame", f"<p>f{n}"),
        "header": lambda n: site.serve("/head", "", headers={"X-Stock": f"g{n}"}),
    }
    page = f"""<template id=t>HIDDEN</template><p id=p></p><iframe src=/frame></iframe>
        <script src=/app.js></script><script src={elsewhere.url("/flag.js")}></script><script>(async () => {{
        const get = async url => (await (await fetch(url)).json()).text;
        const stock = (await fetch("/head")).headers.get("X-Stock");
        const item = await get(await get("/pointer"));
        p.textContent = [t.innerHTML, app, flag ? "on" : "off", item, stock].join(" ")}})()</script>"""
    for n in (0, 1):
        serve_data(site, f"e{n}", f"/item{n}")
    for change in changes.values():
        change(0)
    task = watch()
    assert await task.engines(2) == "Bh"
    for name, change in changes.items():
        before = task.known.text_hash
        change(1)
        assert await task.engines(2) == "Bh", name
        assert task.known.text_hash != before, name


async def test_a_style_sheet_that_hides_text_is_a_change(watch, site):
    site.serve("/", f"<link rel=stylesheet href=/a.css><h1>Sale</h1>{scripted(showing())}")
    site.serve("/a.css", "h1 {color: red}", content_type="text/css")
    task = watch(visible_only=True)
    assert await task.engines(2) == "Bh"
    site.serve("/a.css", "h1 {display: none}", content_type="text/css")
    assert await task.reads("one")


async def test_a_document_with_tokens_profits_and_still_shows_its_changes(watch, site):
    def page(word):
        token = secrets.token_hex
        return lambda _: Response(
            f"<!-- {time.time()} --><meta name=csrf content={token()}><i hidden id=i title={word}></i>"
            f"<p id=p></p><script nonce='{token(9)}'>{showing(value='[data.text, i.title]')}</script>"
        )

    site.handle("/", page("10000000"))
    task = watch()
    assert await task.engines(3) == "Bhh"
    site.handle("/", page("20000000"))
    assert await task.reads("one,20000000")
    assert await task.engines(1) == "h"


@pytest.mark.parametrize("value", ["stamp", "stamp.slice(-6) * 2"])
async def test_a_token_that_reaches_the_text_is_no_noise(watch, site, value):
    def page(_):
        return Response(scripted(f"const stamp = '{time.time_ns()}';" + showing(value=value)))

    site.handle("/", page)
    assert await watch().engines(3) == "BBB"


async def test_a_token_that_expires_is_taken_from_each_document_and_never_stored(watch, site):
    tokens, sessions = [], []

    def page(_):
        tokens.append(secrets.token_hex(8) + "0")
        sessions.append(secrets.token_hex(8))
        script = showing("'/data?t=' + m.content, {headers: {'X-CSRF-Token': m.content}}")
        cookie = {"Set-Cookie": f"session={sessions[-1]}; HttpOnly"}
        return Response(f"<meta id=m content='{tokens[-1]}'>{scripted(script)}", headers=cookie)

    def data(request):
        sent = request.path, request.headers["x-csrf-token"], request.headers["cookie"]
        is_fresh = sent == (f"/data?t={tokens[-1]}", tokens[-1], f"session={sessions[-1]}")
        return answer("one") if is_fresh else Response("", 403)

    site.handle("/", page)
    site.handle("/data", data)
    task = watch()
    assert await task.engines(3) == "Bhh"
    assert not task.stores(*tokens, *sessions)


@pytest.mark.parametrize("read", ["document.cookie", "'price=' + (await cookieStore.get('price')).value"])
async def test_a_cookie_that_the_page_reads_is_part_of_the_document(watch, site, read):
    page = scripted(f"(async () => p.textContent = {read})()")
    site.serve("/", page, headers={"Set-Cookie": "price=5"})
    task = watch()
    assert await task.engines(2) == "Bh"
    site.serve("/", page, headers={"Set-Cookie": "price=6"})
    assert await task.reads("price=6")


async def test_credentials_are_not_stored_and_stay_with_their_origin(watch, site, elsewhere, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_KEY", "the-operators-secret")
    other = showing(f"'{elsewhere.url('/data')}', {{headers: {{Authorization: 'Bearer ' + key}}}}")
    site.serve("/", scripted(f"const key = 'the-pages-own-key'; fetch('/data').then(r => r.text()); {other}"))
    serve_data(elsewhere, "two")
    task = watch(headers=(("X-Team", "${PAGEBELL_SECRET_KEY}"),), cookies=(("who", "the-cookie"),))
    assert await task.engines(2) == "Bh"
    own, foreign = site.requests("/data")[-1].headers, elsewhere.requests()[-1].headers
    assert (own["x-team"], own["cookie"]) == ("the-operators-secret", "who=the-cookie")
    assert [foreign[name] for name in ("x-team", "cookie")] == [None, None]
    assert foreign["authorization"] == "Bearer the-pages-own-key"
    assert not task.stores("the-")


@pytest.mark.parametrize(
    "request_",
    [
        "'/data?q=' + location.hash.slice(1)",
        "'/data?q=' + location.hash.slice(5)",
        "'/data', {headers: {'X-Team': [...location.hash].reverse().join('')}}",
    ],
)
async def test_a_logged_request_cannot_be_read_without_the_tasks_secret(watch, site, monkeypatch, request_):
    monkeypatch.setenv("PAGEBELL_SECRET_KEY", "the-secret")
    site.serve("/", scripted(showing(request_)))
    task = watch()
    task.url += "#${PAGEBELL_SECRET_KEY}"
    assert await task.engines(2) == "Bh"
    rendered, repeated = ((each.path, each.headers["x-team"]) for each in site.requests()[1::2])
    assert rendered == repeated
    assert not task.stores("secret", "terces", "/data")


async def test_a_log_is_not_used_with_another_credential(watch):
    task = watch(headers=(("Authorization", "Bearer the-first-token"),))
    assert await task.engines(2) == "Bh"
    task.fields["headers"] = (("Authorization", "Bearer the-second-token"),)
    assert await task.engines(2) == "Bh"


@pytest.mark.parametrize("buster", ["Date.now()", "Math.random()", "new Date().getTime()"])
async def test_a_cache_buster_is_new_each_time(watch, site, buster):
    site.serve("/", scripted(showing(f"'/data?_=' + {buster}")))
    cache, text = {}, ["one"]
    site.handle("/data", lambda request: cache.setdefault(request.path, answer(text[0])))
    task = watch()
    assert await task.engines(3) == "BBh"
    text[0] = "two"
    assert await task.reads("two")
    assert await task.engines(1) == "h"


@pytest.mark.parametrize(
    "script",
    [
        showing(value="Date.now() % 1e15 > 0 ? 'open' : 'shut'"),
        showing(value="new Date() < new Date(data.text) ? 'open' : 'shut'"),
        showing(value="Math.random() < 2 ? 'open' : 'shut'"),
        showing(value="new Intl.DateTimeFormat('en', {year: 'numeric'}).format()"),
        showing(value="new Date().toLocaleDateString('en', {weekday: 'long', timeZone: 'Asia/Tokyo'})"),
        showing(value="new Date().toLocaleDateString('en', {hour: 'numeric'})"),
        showing("'/data?day=' + new Date().toISOString().slice(0, 10)"),
        "document.cookie = 'region=eu';" + showing(),
        "const sign = Date.now() > 0 ? 'open' : 'shut';" + showing("'/data?_=' + Date.now()", "sign"),
    ],
)
async def test_a_page_whose_own_code_reads_the_clock_or_draws_lots_is_rendered(watch, site, script):
    site.serve("/", scripted(script))
    assert await watch().engines(3) == "BBB"


async def test_a_field_of_the_calendar_holds_until_it_turns(watch, site):
    site.serve("/", scripted(showing(value="new Date().getHours() < 24 ? 'open' : 'shut'")))
    task = watch()
    await task.check()
    assert 0 < task.known.validators.log.expires <= task.runner.clock() + HOUR


async def test_a_library_that_reads_the_clock_needs_two_renderings_and_another_within_hours(watch, site):
    with_library(site, showing(value="data.text + ' ' + data.cents / 100"))
    serve_data(site, "one", cents=1990)
    task = watch()
    assert await task.engines(3) == "BBh"
    task.runner.clock.advance(HOUR)
    assert await task.engines(2) == "Bh"


@pytest.mark.parametrize("end", ["Date.parse(data.text)", "data.at * 1000"])
async def test_a_deadline_in_the_data_ends_the_log(watch, site, end):
    at = int(time.time()) + 600
    as_text = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
    serve_data(site, as_text, at=at * end.startswith("data"))
    with_library(site, showing(value=f"Date.now() < {end} ? 'open' : 'shut'"))
    task = watch()
    assert await task.engines(3) == "BBh"
    task.runner.clock.advance(600_000)
    assert await task.engines(1) == "B"


@pytest.mark.parametrize(
    "value", ["Math.floor(Date.now() / 864e5) + ' days'", "Math.random().toString(36).replace(/\\d/g, '')"]
)
async def test_a_bundle_that_shows_the_clock_or_chance_is_rendered(watch, site, value):
    with_library(site, showing(value=value))
    assert await watch().engines(3) == "BBB"


async def test_a_day_ends_any_log(watch):
    task = watch()
    assert await task.engines(2) == "Bh"
    task.runner.clock.advance(DAY)
    assert await task.engines(2) == "Bh"


async def test_data_that_differs_each_time_is_asked_for_by_plain_http_ever_more_rarely(watch, site):
    site.handle("/data", lambda _: answer("one", id=secrets.token_hex()))
    task = watch()
    assert await task.engines(10) == "B" * 10
    assert len(site.requests("/data")) == 10 + 2 * 4
    serve_data(site, "one")
    assert (await task.engines(8)).endswith("hh")


async def test_analytics_are_not_repeated_and_do_not_matter(watch, site, elsewhere):
    tracker = f"navigator.sendBeacon('{elsewhere.url('/ping')}', 't=' + Date.now())"
    elsewhere.handle("/tag.js", lambda _: Response(f"{tracker} // {secrets.token_hex()}", 200, SCRIPT))
    elsewhere.handle("*", lambda _: Response('{"ok": true}', 200, JSON, CORS))
    site.serve("/count", "", status=204)
    beacons = f"""fetch('/count?r=' + Math.random()); fetch('/count', {{method: 'POST', body: 'seen'}});
        const x = new XMLHttpRequest(); x.open('POST', '/count'); x.send('seen');
        new Image().src = '{elsewhere.url("/pixel")}?t=' + Date.now();
        fetch('{elsewhere.url("/hit")}', {{mode: 'no-cors'}});
        fetch('{elsewhere.url("/event")}', {{method: 'POST', body: 'seen'}}).then(r => r.json());"""
    site.serve("/", f"<script src={elsewhere.url('/tag.js')}></script>{scripted(beacons + showing())}")
    task = watch()
    assert await task.engines(2) == "BB"
    before = len(elsewhere.requests()), len(site.requests("/count"))
    assert await task.engines(2) == "hh"
    assert (len(elsewhere.requests()), len(site.requests("/count"))) == before


async def test_another_sites_script_that_differs_each_time_is_left_out(watch, site, elsewhere):
    code = "document.body?.append(new Image()); const ad = "
    elsewhere.handle("/ad.js", lambda _: Response(f"{code}'{secrets.token_hex()}'", 200, SCRIPT))
    site.serve("/", f"<script src={elsewhere.url('/ad.js')}></script>{scripted(showing())}")
    assert await watch().engines(5) == "BBBhh"


@pytest.mark.parametrize(
    ("body", "engines"),
    [
        ({"query": "query Price { price }", "variables": {"id": 7}}, "Bh"),
        ({"query": "query A { price } mutation B { buy }"}, "BB"),
        ({"query": "boots"}, "BB"),
    ],
)
async def test_only_a_graphql_query_is_posted_again(watch, site, body, engines):
    options = {"method": "POST", "headers": {"Content-Type": JSON}, "body": json.dumps(body)}
    site.serve("/", scripted(showing(f"'/data', {json.dumps(options)}")))
    assert await watch().engines(2) == engines
    sent = [(each.method, each.headers["content-type"], each.json()) for each in site.requests("/data")]
    assert sent == [("POST", JSON, body)] * 2


@pytest.mark.parametrize(
    "more",
    [
        "new WebSocket(`ws://${location.host}/socket`);",
        "new EventSource('/events');",
        "new Worker(URL.createObjectURL(new Blob([''])));",
        "for (let n = 0; n < 40; n++) fetch('/data?' + n).then(r => r.text());",
    ],
)
async def test_a_channel_a_worker_or_too_many_requests_mean_rendering(watch, site, more):
    site.serve("/", scripted(more + showing()))
    assert await watch().engines(2) == "BB"


async def test_the_browser_judges_data_that_fails_or_has_moved(watch, site):
    task = watch()
    await task.check()
    site.serve("/data", "Just a moment...", status=403)
    result = await task.check()
    assert (result.engine, result.outcome.kind) == ("browser", "incomplete")
    serve_data(site, "one")
    assert await task.engines(2) == "Bh"
    serve_data(site, "one", "/moved")
    redirect(site, "/data", "/moved")
    assert await task.engines(2) == "Bh"


async def test_a_site_that_asks_for_a_pause_gets_no_second_request(watch, site):
    task = watch()
    await task.check()
    site.serve("/", "", status=429, headers={"Retry-After": "60"})
    assert ((await task.check()).outcome.retry_after, len(site.requests("/"))) == (60_000, 2)


async def test_a_large_script_is_asked_for_conditionally_and_an_immutable_one_not_at_all(watch, site):
    version = ["1"]

    def script(request):
        etag = f'"{version[0]}"'
        status = 304 if request.headers["if-none-match"] == etag else 200
        return Response(f"{PADDING} const v = {version[0]}", status, SCRIPT, {"ETag": etag})

    site.handle("/app.js", script)
    serve_script(site, "/lib.js", "1", **{"Cache-Control": "max-age=31536000, immutable"})
    scripts = "<script src=/app.js></script><script src=/lib.js></script>"
    site.serve("/", scripts + scripted(showing(value="[data.text, v]")))
    task = watch()
    assert await task.engines(4) == "BBhh"
    assert site.requests("/app.js")[-1].headers["if-none-match"] == '"1"'
    assert len(site.requests("/lib.js")) == 2
    version[0] = "2"
    assert await task.reads("one,2")


@pytest.mark.parametrize("is_doubted", [False, True])
async def test_a_server_that_keeps_its_etag_through_a_change_is_not_believed(watch, site, is_doubted):
    text = ["one"]

    def data(request):
        status = 304 if request.headers["if-none-match"] else 200
        return Response(json.dumps({"text": text[0], "more": PADDING}), status, JSON, {"ETag": '"1"'})

    site.handle("/data", data)
    task = watch(load_images=is_doubted)
    assert (await task.engines(3)).endswith("h")
    text[0], task.sequence = "two", FULL_FETCH_EVERY - 1 if is_doubted else task.sequence
    assert await task.reads("two")
    assert await task.engines(1) == "h"
    text[0] = "three"
    assert await task.reads("three")


async def test_another_sites_data_is_found_when_it_comes_back(watch, site, elsewhere):
    site.serve("/", scripted(showing(f"'{elsewhere.url('/data')}', {{method: 'POST', body: 'q'}}")))
    task = watch()
    assert await task.engines(3) == "BBB"
    serve_data(elsewhere, "two")
    assert await task.reads("two")


async def test_a_repeated_request_obeys_the_address_policy(shared_runner, site):
    with Site(PUBLIC) as public:
        public.serve("/", scripted(showing()))
        serve_data(public, "one")
        task = Task(shared_runner, public.url(), trusted=False)
        assert await task.engines(2) == "Bh"
        redirect(public, "/data", site.url("/data"))
        assert await task.engines(1) == "!"
    assert not site.requests()


async def test_an_upgrade_renders_again(watch):
    task = watch()
    await task.check()
    task.known = replace(task.known, extractor=task.known.extractor - 1)
    assert await task.engines(2) == "Bh"


async def test_every_check_gives_what_the_page_shows(watch, site):
    chance, words = random.Random(22), {"page": "a", "script": "a", "data": "a"}
    value = "[i.dataset.word, script, data.text].join(' ')"
    page = "<b id=i data-word={} lang={}></b><script src=/app.js></script>"
    site.handle(
        "/",
        lambda _: Response(page.format(words["page"], secrets.token_hex()) + scripted(showing(value=value))),
    )
    site.handle("/app.js", lambda _: Response(f"const script = '{words['script']}'", 200, SCRIPT))
    site.handle("/data", lambda _: answer(words["data"]))
    task = watch()
    for _ in range(40):
        if chance.random() < 0.25:
            words[chance.choice(sorted(words))] = chance.choice("abc")
        assert await task.reads(" ".join(words.values()))
    assert (await task.engines(8)).endswith("hh")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (SCRIPT, "\ufeff// é".encode()),
        ("text/plain", "é".encode()),
        ("text/plain; charset=koi8-r", "я".encode("koi8-r")),
    ],
)
async def test_an_answer_is_recognised_in_any_encoding(watch, site, kind, body):
    site.serve("/a", body, content_type=kind)
    load = (
        "<script src=/a></script>" if "script" in kind else "<script>fetch('/a').then(r => r.text())</script>"
    )
    site.serve("/", load + scripted(showing()), content_type="text/html")
    assert await watch().engines(2) == "Bh"


async def test_a_webassembly_module_counts_as_read(watch, site):
    def serve_returning(number):
        module = bytes.fromhex("0061736d010000000105016000017f03020100070501016600000a0601040041")
        site.serve("/a.wasm", module + bytes([number, 11]), content_type="application/wasm")

    load = "WebAssembly.instantiateStreaming(fetch('/a.wasm'))"
    site.serve("/", scripted(f"{load}.then(wasm => p.textContent = wasm.instance.exports.f())"))
    serve_returning(5)
    task = watch()
    assert (await task.engines(3)).endswith("h")
    serve_returning(6)
    assert await task.reads("6")


@pytest.mark.parametrize(("method", "engines"), [("GET", "Bh"), ("POST", "BB")])
async def test_an_unread_request_that_prepares_the_next_is_not_left_out(watch, site, method, engines):
    site.serve("/", scripted(f"fetch('/shop', {{method: '{method}'}}).then(() => {{ {showing()} }})"))
    site.serve("/shop", "", status=204, headers={"Set-Cookie": "shop=7"})
    task = watch()
    assert await task.engines(2) == engines
    site.handle("/data", lambda request: answer("two" if request.headers["cookie"] else "one"))
    assert await task.reads("two")


@pytest.mark.parametrize(
    ("name", "values", "script"),
    [
        ("X-Build", ["1", "2"], "fetch('/a').then(r => p.textContent = new Map(r.headers).get('x-build'))"),
        (
            "Last-Modified",
            ["Mon, 01 Jun 2020 10:00:00 GMT", "Tue, 02 Jun 2020 10:00:00 GMT"],
            """const x = new XMLHttpRequest(); x.open('GET', '/a'); x.send();
            x.onload = () => p.textContent = /modified: ..., 0(.)/.exec(x.getAllResponseHeaders())[1]""",
        ),
    ],
)
async def test_a_header_is_compared_where_the_page_takes_all_at_once(watch, site, name, values, script):
    site.serve("/", scripted(script))
    site.serve("/a", "", headers={name: values[0]})
    task = watch()
    assert (await task.engines(3)).endswith("h")
    site.serve("/a", "", headers={name: values[1]})
    assert await task.reads("2")


async def test_a_redirect_to_the_same_bytes_elsewhere_is_followed_up(watch, site):
    site.serve("/", scripted("import('/latest').then(module => p.textContent = module.text)"))
    for version in ("one", "two"):
        serve_script(site, f"/{version}/index.js", "export {text} from './text.js'")
        serve_script(site, f"/{version}/text.js", f"export const text = '{version}'")
    redirect(site, "/latest", "/one/index.js")
    task = watch()
    assert await task.engines(2) == "Bh"
    redirect(site, "/latest", "/two/index.js")
    assert await task.reads("two")


async def test_a_new_refresh_header_is_followed(watch, site):
    task = watch()
    assert await task.engines(2) == "Bh"
    site.serve("/", scripted(showing()), headers={"Refresh": "0; url=/next"})
    site.serve("/next", scripted("p.textContent = 'two'"))
    assert await task.reads("two")


@pytest.mark.parametrize("body", ["{}", "true", ""])
async def test_a_short_answer_from_another_site_is_no_receipt(watch, site, elsewhere, body):
    ask = f"fetch('{elsewhere.url('/slots')}', {{method: 'POST', body: 'q'}}).then(r => r.text())"
    site.serve("/", scripted(f"{ask}.then(slots => p.textContent = slots.length > 4 ? slots : 'none')"))
    elsewhere.serve("/slots", body, content_type=JSON, headers=CORS)
    task = watch()
    assert await task.engines(2) == "BB"
    elsewhere.serve("/slots", "Monday", content_type="text/plain", headers=CORS)
    assert await task.reads("Monday")


async def test_a_receipt_that_the_page_reads_is_trusted_for_hours_only(watch, site, elsewhere):
    elsewhere.serve("/event", '{"ok": true}', content_type=JSON, headers=CORS)
    beacon = f"fetch('{elsewhere.url('/event')}', {{method: 'POST', body: 'q'}}).then(r => r.json());"
    site.serve("/", scripted(beacon + showing()))
    task = watch()
    assert await task.engines(3) == "BBh"
    task.runner.clock.advance(HOUR)
    assert await task.engines(1) == "B"


@pytest.mark.parametrize(
    ("encode", "decode"),
    [(quote, "decodeURIComponent"), (lambda data: base64.b64encode(data).decode(), "atob")],
)
async def test_encoded_data_that_holds_a_token_is_no_token(watch, site, encode, decode):
    text, script = ["one"], scripted(f"p.textContent = JSON.parse({decode}(m.content)).text")

    def page(_):
        state = json.dumps({"text": text[0], "id": secrets.token_hex()}).encode()
        return Response(f"<meta id=m content='{encode(state)}'>{script}")

    site.handle("/", page)
    task = watch()
    assert await task.engines(2) == "BB"
    text[0] = "two"
    assert await task.reads("two")


async def test_a_key_under_no_telling_name_is_not_stored(watch, site):
    key = "shortkey"
    site.serve("/me", "\ufeff" + json.dumps({"text": key}), content_type=JSON)
    serve_data(site, "one", f"/user/{key}")
    second = showing("`/user/${me.text}?appid=${me.text}`, {headers: {'X-User': me.text}}")
    site.serve("/", scripted(f"fetch('/me').then(r => r.json()).then(me => {{ {second} }})"))
    task = watch()
    assert await task.engines(2) == "Bh"
    assert not task.stores(key)
    assert site.requests(f"/user/{key}?appid={key}")[-1].headers["x-user"] == key
