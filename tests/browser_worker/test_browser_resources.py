"""A text that differs because data, a script or a frame has failed is no change. Any other is."""

import asyncio
import threading

import pytest
import pytest_asyncio
from msgspec.structs import replace

from browser_worker.browser import scrolling
from browser_worker.resources import Resource
from browser_worker.text_inputs import depth_of, is_expected
from pagebell_core.clock import DAY
from pagebell_core.records.check import Failure
from pagebell_core.records.compression import decompress
from tests.browser_worker.fetching import known_from, open_runner
from tests.browser_worker.rendering import MARKS, definition_of
from tests.browser_worker.test_browser_scrolling import ENDLESS
from tests.support.site import Response, Site

pytestmark = MARKS

DOWN = Response("Down", 503)


def data(body):
    return Response(body, content_type="application/json")


def script(body):
    return Response(body, content_type="text/javascript")


def page(markup, heading="Jobs"):
    return Response(f"<h1>{heading}</h1><p id=p>Loading</p><p id=q></p>{markup}")


def load(path, then):
    return f"fetch('{path}').then(r => r.json()).then(j => {then}, () => q.append('Try again'));"


LIST = load("/api", "p.innerText = j")
STOCK = load("/stock", "q.innerText = j.available ? 'In stock' : 'Sold out'")
QUIET_STOCK = STOCK.replace("Try again", "")
IDLE = "fetch('/stock').then(r => r.json());"
TRACKERS = "<script async src=/track.js></script><script>fetch('/count')</script>"
SHOP = {
    "/": page(f"<script src=/app.js></script><iframe src=/frame></iframe>{TRACKERS}"),
    "/app.js": script(LIST + STOCK),
    "/api": data('["Baker", "Cook"]'),
    "/stock": data('{"available": true}'),
    "/frame": Response("<p>Open on Monday"),
    "/track.js": script("// Counts who is in stock\nwindow.seen = 1"),
    "/count": data('{"ok": true}'),
}
DEAD_TRACKERS = {"/track.js": DOWN, "/count": DOWN}


def embedded(jobs, nonce):
    return page(f"<script>jobs = '{jobs}', n = {nonce}</script><script src=/app.js></script>{TRACKERS}")


EMBEDDED = {"/": embedded("Baker Cook", 1), "/app.js": script("p.innerText = jobs")}
STATUS = {"/app.js": script(load("/api", "p.innerText = j.status"))}


def flagged(flag, script=""):
    return page(f"{script}<script>stock = {flag}; if (stock) p.innerText = 'Ready'</script>{TRACKERS}")


# Each case has what differs from the shop at first, what differs later, and the request to blame.
CASES = {
    "data": ({}, {"/api": DOWN}, "/api answered with status 503"),
    "data beside a change": ({}, {"/api": DOWN, "/stock": data("{}")}, "/api"),
    "a login for data": ({}, {"/api": Response("<p>Log in")}, "/api answered with a web page"),
    "cut data": (
        {},
        {"/api": Response("[", headers={"Content-Length": 9, "Content-Type": "a/b"})},
        "/api did",
    ),
    "an error for data": ({}, {"/api": data('{"error": "Slow down"}')}, "/api answered with an error"),
    "half the data": ({}, {"/api": data('["Baker", "Co')}, "/api answered with broken JSON"),
    "a status": (
        {"/api": data('{"status": "ok"}'), **STATUS},
        {"/api": data('{"status": "failed"}')},
        "changed",
    ),
    "a flag": ({}, {"/stock": DOWN}, "/stock"),
    "an empty list": ({"/api": data("[]")}, {"/api": DOWN}, "/api"),
    "script": ({}, {"/app.js": DOWN}, "script http"),
    "a renamed script": (
        {},
        {"/": page("<script src=/new.js></script>")},
        "/new.js answered with status 404",
    ),
    "socket": (
        {"/": page("<script>p.innerText = 'Baker'</script>")},
        {"/": page("<script>new WebSocket(`ws://${location.host}/live`)</script>")},
        "/live did not connect",
    ),
    "frame": ({}, {"/frame": DOWN}, "frame http"),
    "script for embedded data": (EMBEDDED, {"/": embedded("Baker Cook", 2), "/app.js": DOWN}, "/app.js"),
    "trackers": ({}, DEAD_TRACKERS, "unchanged"),
    "trackers and less data": ({}, DEAD_TRACKERS | {"/api": data('["Baker"]')}, "changed"),
    "trackers and no data": ({}, DEAD_TRACKERS | {"/api": data("[]")}, "changed"),
    "trackers and a flag": ({}, {"/count": DOWN, "/stock": data('{"available": false}')}, "changed"),
    "trackers and the page": ({}, DEAD_TRACKERS | {"/": Response(SHOP["/"].body + "New")}, "changed"),
    "trackers and embedded data": (EMBEDDED, DEAD_TRACKERS | {"/": embedded("Baker", 1)}, "changed"),
    "trackers and an inline flag": ({"/": flagged(4)}, DEAD_TRACKERS | {"/": flagged(0)}, "changed"),
    "trackers and a script's flag": (
        {"/": flagged("on", "<script src=/on.js></script>"), "/on.js": script("on = true")},
        DEAD_TRACKERS | {"/on.js": script("on = false")},
        "changed",
    ),
    "a script's flag": (
        {"/": flagged("on", "<script src=/on.js></script>"), "/on.js": script("on = true")},
        {"/on.js": DOWN},
        "/on.js",
    ),
    "a flag beside a nonce": (
        {"/": page(f"<script>n = 1; {QUIET_STOCK}</script>")},
        {"/": page(f"<script>n = 2; {QUIET_STOCK}</script>"), "/stock": DOWN},
        "/stock",
    ),
    "a tracker and chance": (
        {"/app.js": script("p.innerText = crypto.randomUUID().replaceAll('-', ' ')")},
        DEAD_TRACKERS,
        "changed",
    ),
    "a session in the address": (
        {"/app.js": script(load("/a1b2c3d4e5f6a7b8c9d0e1/x;sid=1?key=2", "0"))},
        {"/": page(f"<script>{load('/a1b2c3d4e5f6a7b8c9d0e1/y;sid=1?key=2', '0')}</script>")},
        "/***/y answered",
    ),
    "an apology beside a nonce": (
        {"/": page(f"<script>n = 1; {STOCK}</script>")},
        {"/": page(f"<script>n = 2; {STOCK}</script>"), "/stock": DOWN},
        "/stock",
    ),
    "an apology without a space": (
        {"/": page(f"<script>q.innerText = 'Stock'; {STOCK}</script>")},
        {"/stock": DOWN},
        "/stock",
    ),
    "a computed text beside a failing request": (
        {"/app.js": script(IDLE + "p.innerText = crypto.randomUUID().replaceAll('-', ' ')")},
        {"/stock": DOWN},
        "changed",
    ),
    "a script's flag beside a new failing request": (
        {"/app.js": script("p.innerText = false ? 'Open' : 'Shut'")},
        {"/app.js": script("fetch('/new'); p.innerText = true ? 'Open' : 'Shut'")},
        "changed",
    ),
    "dead trackers": (DEAD_TRACKERS, {"/api": data('["Baker"]')}, "changed"),
}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def renderer(browser_path):
    async with open_runner(browser=browser_path) as runner:
        yield runner


def serve(site, answers):
    for path, answer in answers.items():
        site.handle(path, lambda _, answer=answer: answer)


async def baseline(renderer, site, answers=None, **fields):
    serve(site, SHOP | (answers or {}))
    return known_from(await renderer.success(site.url(), engine="browser", **fields))


async def verdict(renderer, site, known, **fields):
    outcome = (await renderer.result(site.url(), engine="browser", known=known, **fields)).outcome
    if isinstance(outcome, Failure):
        return f"{outcome.kind}: {outcome.message}"
    if outcome.completes_baseline:
        return "completed"
    return "unchanged" if outcome.text is None else "changed"


async def test_a_failed_request_fails_the_check_only_if_the_text_depends_on_it(renderer):
    async def judged(first, later, expected):
        with Site() as site:
            known = await baseline(renderer, site, first)
            serve(site, later)
            found = await verdict(renderer, site, known)
        return expected if found.startswith("incomplete") and expected in found else found

    found = await asyncio.gather(*(judged(*case) for case in CASES.values()))
    assert dict(zip(CASES, found, strict=True)) == {name: case[2] for name, case in CASES.items()}


@pytest.mark.parametrize("fallback", ["Could not load", "Ha e fumanehe"])
async def test_words_in_place_of_another_sites_data_are_no_change(renderer, site, fallback):
    address = site.url("/stock").replace("127.0.0.1", "localhost")
    shared = Response("true", content_type="application/json", headers={"Access-Control-Allow-Origin": "*"})
    code = load(address, "q.innerText = j ? 'Ready' : 'Gone'").replace("Try again", fallback)
    known = await baseline(renderer, site, {"/app.js": script(code), "/stock": shared})
    assert await verdict(renderer, site, known) == "unchanged"
    serve(site, {"/stock": DOWN})
    assert (await verdict(renderer, site, known)).startswith("incomplete")


async def test_a_flag_in_data_that_always_differs_is_a_change_beside_a_failing_request(renderer, site):
    code = IDLE + load("/api", "p.innerText = j.on ? 'Ready' : 'Shut'")
    known = await baseline(renderer, site, {"/app.js": script(code), "/api": data('{"on": false, "n": 1}')})
    known = replace(known, inputs=tuple(replace(each, noisy=True) for each in known.inputs))
    serve(site, {"/api": data('{"on": true, "n": 2}'), "/stock": DOWN})
    assert await verdict(renderer, site, known) == "changed"


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ({"/api": DOWN}, {}, "completed"),
        ({"/app.js": DOWN}, {}, "completed"),
        ({"/api": Response("", 404)}, {}, "changed"),
        ({"/api": DOWN}, {"/stock": data("{}")}, "changed"),
    ],
)
async def test_an_outage_in_the_first_check_makes_no_change_of_the_next(
    renderer, site, first, later, expected
):
    known = await baseline(renderer, site, first)
    serve(site, SHOP | later)
    assert await verdict(renderer, site, known) == expected


@pytest.mark.parametrize(
    ("for_browsers", "expected"), [("<script>p.innerText = 'New'</script>", "different"), ("Hello", "static")]
)
async def test_scripts_that_only_browsers_get_are_found_in_spare_time(renderer, site, for_browsers, expected):
    site.handle("/", lambda _: page(for_browsers if site.requests("/")[1:] else ""))
    assert (await renderer.success(site.url(), engine="auto", spare_render=True)).comparison == expected


async def test_a_long_poll_hides_no_slow_data_and_its_news_is_a_change(renderer, site, monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(renderer._checker._engines.browser(), "_settle", 0.5)
    site.handle("/poll", lambda _: ended.wait(60) or DOWN)
    serve(site, SHOP | {"/app.js": script(LIST + load("/poll", "q.innerText = j"))})
    site.handle("/api", lambda _: ended.wait(1.5) or SHOP["/api"])
    first = await renderer.success(site.url(), engine="browser", timeout=7000)
    known = known_from(first)
    assert b"Baker" in decompress(first.text)
    assert not is_expected(Resource("data", site.url("/poll")), known.inputs, site.url())
    serve(site, {"/poll": data('["News"]')})
    assert await verdict(renderer, site, known) == "changed"


def picture(colour):
    svg = f"<svg xmlns='http://www.w3.org/2000/svg'><rect width='99' height='99' fill='{colour}'/></svg>"
    return Response(svg, content_type="image/svg+xml")


async def test_a_picture_that_a_failed_request_breaks_is_no_change(renderer, site):
    visual = {
        name: getattr(definition_of("http://a/", visual=True), name) for name in ("visual", "load_images")
    }
    whole = {"/": page(f"<img src=/chart width=99>{TRACKERS}"), "/chart": picture("red")}
    known = await baseline(renderer, site, whole, **visual)
    serve(site, {"/chart": DOWN})
    assert (await verdict(renderer, site, known, **visual)).endswith("/chart answered with status 503")
    serve(site, DEAD_TRACKERS | {"/chart": picture("blue")})
    assert await verdict(renderer, site, known, **visual) == "changed"


async def test_a_slow_endless_page_is_read_as_far_as_at_first(renderer, site, monkeypatch):
    def part(_):
        if len(site.requests("/part")) == 3:  # The first pass runs out of time before this one comes.
            threading.Event().wait(3)
        return Response("")

    site.handle("/part", part)
    with monkeypatch.context() as patch:
        patch.setattr(scrolling, "MAX_SECONDS", 2)
        known = await baseline(renderer, site, {"/": Response(ENDLESS % "fetch('/part').then(add)")})
    site.serve("/part", "")
    assert depth_of(known.inputs) and await verdict(renderer, site, known) == "unchanged"


async def test_a_missing_element_is_blamed_on_the_request(renderer, site):
    known = await baseline(
        renderer, site, {"/app.js": script(load("/api", "p.id = 'done'"))}, selector="#done"
    )
    serve(site, {"/api": DOWN})
    assert "/api answered with status 503" in await verdict(renderer, site, known, selector="#done")


async def test_a_lasting_failure_is_accepted_after_a_day(renderer, site):
    known = replace(await baseline(renderer, site), failures=3)
    serve(site, {"/api": DOWN})
    assert (await verdict(renderer, site, known)).startswith("incomplete")
    assert await verdict(renderer, site, replace(known, seen_at=-DAY)) == "changed"


@pytest.mark.parametrize(("seconds", "expected"), [(2, "unchanged"), (60, "/api was still loading")])
async def test_slow_data_is_awaited_until_the_timeout(renderer, site, monkeypatch, seconds, expected):
    known, ended = await baseline(renderer, site), threading.Event()
    monkeypatch.setattr(renderer._checker._engines.browser(), "_settle", 0.5)
    site.handle("/api", lambda _: ended.wait(seconds) or SHOP["/api"])
    assert (await verdict(renderer, site, known, timeout=5000)).endswith(expected)


@pytest.mark.parametrize(
    ("path", "expected"), [("/track.js", "changed"), ("/app.js", "/app.js did not load")]
)
async def test_a_script_that_never_arrives_is_given_up(renderer, site, path, expected):
    blocking = {"/": page("<script src=/track.js></script><script src=/app.js></script>")}
    known, ended = await baseline(renderer, site, blocking), threading.Event()
    serve(site, {"/api": data('["Baker"]')})
    site.handle(path, lambda _: ended.wait(60) or DOWN)
    assert (await verdict(renderer, site, known, timeout=4000)).endswith(expected)


@pytest.mark.parametrize("steps", [(), definition_of("http://a/", steps=[{"scroll": "bottom"}]).steps])
async def test_an_upgrade_also_reads_the_page_without_its_lazy_sections(renderer, site, steps):
    old = replace(await baseline(renderer, site, {"/": page("")}), extractor=0)
    show = "onscroll = () => scrollY > 1000 && scrollY < 2000 && (q.innerText = 'More')"
    serve(site, {"/": page(f"<div style='height: 5000px'></div><script>{show}</script>")})
    success = await renderer.success(site.url(), engine="browser", known=old, steps=steps)
    assert (success.shallow_hash, decompress(success.text)[-4:]) == (old.text_hash, b"More")


@pytest.mark.parametrize(
    "selector", ['p:contains("views")', '//p[preceding-sibling::*[1][contains(normalize-space(), "Chart")]]']
)
async def test_a_removed_element_is_masked_in_the_picture(renderer, site, selector):
    task = definition_of("http://a/", visual=True, remove=selector)
    fields = {name: getattr(task, name) for name in ("visual", "load_images", "remove")}
    known = await baseline(renderer, site, {"/": Response("<h1>Chart</h1><p>9 views")}, **fields)
    serve(site, {"/": Response("<h1>Chart</h1><p>1204 views")})
    assert await verdict(renderer, site, known, **fields) == "unchanged"
