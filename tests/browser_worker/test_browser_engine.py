"""When a page counts as loaded, what of it is read, and how its failures are named."""

import asyncio
import gzip
import io
import threading
import time

import pytest
from PIL import Image

from browser_worker.browser.snapshot import QUIET_SECONDS
from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.errors import CheckError, Retry
from tests.browser_worker.rendering import MARKS, definition_of, open_browser, scripted
from tests.pagebell_content.text.samples import CASES
from tests.support.site import Response, Site
from tests.support.waiting import eventually

pytestmark = MARKS

LATE_MS = round(2500 * QUIET_SECONDS)
"""Well after a page that merely stands still would count as finished."""
HALF = Response("<p>Half a page" * 500, headers={"Content-Length": "99999"})


def slowly(_):
    time.sleep(LATE_MS / 1000)
    return Response("<p>Done")


async def each(cases, outcome):
    """The outcome of every case by its name. Side by side, because a render mostly waits."""
    found = await asyncio.gather(*(outcome(f"/{number}", case) for number, case in enumerate(cases.values())))
    return dict(zip(cases, found, strict=True))


async def test_it_waits_until_the_page_has_written_its_text(browser, site):
    late = f"setInterval(() => p.innerHTML = '<b>Done</b>', {LATE_MS})"
    cases = {
        "script": ("p.textContent = 'Done'", None),
        "selector": (late, "b"),
        "xpath": (late, "//b"),
        "contains": (late, 'p:contains("Done")'),
        "fetch": ("fetch('/slow').then(r => r.text()).then(t => p.innerHTML = t)", "#p"),
        "timer": (f"setTimeout(() => p.textContent = 'Done', {LATE_MS})", "#p"),
        "changing": ("let n = 0; setInterval(() => p.textContent = ++n < 20 ? n : 'Done', 50)", "#p"),
        "event": ("new EventSource('/events').onmessage = e => p.textContent = e.data", "#p"),
        "closed root": ("p.attachShadow({mode: 'closed'}).innerHTML = 'Done'", "#p"),
        "redirect": ("location = '/slow'", None),
        "late redirect": ("setTimeout(() => location = '/slow', 100)", None),
        "dialogs": (
            "alert(1); confirm(2); prompt(3); onbeforeunload = () => 1; p.textContent = 'Done'",
            None,
        ),
        "popup": ("open('/slow'); p.textContent = 'Done'", None),
        "download": ("p.textContent = 'Done'; onload = () => location = '/file'", None),
    }
    site.handle("/slow", slowly)
    site.handle(
        "/events", lambda _: slowly(_) and Response("data: Done\n\n", content_type="text/event-stream")
    )
    site.serve("/file", "a,b", content_type="text/csv", headers={"Content-Disposition": "attachment"})

    def text(path, case):
        site.serve(path, scripted(case[0]))
        return browser.text(site.url(path), case[1])

    assert await each(cases, text) == dict.fromkeys(cases, "Done")


async def test_checks_share_no_cookies_or_storage(browser, site):
    script = (
        "p.textContent = `[${document.cookie}|${localStorage.a}]`; document.cookie = localStorage.a = 'a=1'"
    )
    site.serve("/", scripted(script))
    assert [await browser.text(site.url()) for _ in range(2)] == ["[|undefined]"] * 2


async def test_failures_are_named_as_by_the_http_engine(browser, site, monkeypatch):
    monkeypatch.setattr("browser_worker.network.limits.MAX_PAGE_BYTES", 100_000)
    packed = {"Content-Encoding": "gzip"}
    chunked = {"Transfer-Encoding": "chunked", "Content-Length": None}
    long = gzip.compress(" ".join(map(str, range(9000))).join(["<html><p>", "</html>"]).encode())
    cases = {
        "503": (Response("<p>Busy", 503), "http_status", Retry.TRANSIENT),
        "empty 404": (Response("", 404), "http_status", Retry.INVALID),
        "401": (Response("", 401, headers={"WWW-Authenticate": "Basic"}), "http_status", Retry.INVALID),
        "challenge": (Response("<p>Just a moment...", 403), "challenge", Retry.TRANSIENT),
        "script to 404": (Response(scripted("location = '/missing'")), "http_status", Retry.INVALID),
        "cut off": (HALF, "cut_off", Retry.TRANSIENT),
        "script to cut off": (Response(scripted("location = '/half'")), "cut_off", Retry.TRANSIENT),
        "half a gzip": (Response(long[: len(long) // 2], headers=packed), "cut_off", Retry.TRANSIENT),
        "half the chunks": (Response("9\r\n<p>Half a\r\n", headers=chunked), "cut_off", Retry.TRANSIENT),
        "loop": (Response("", 302, headers={"Location": "?again"}), "redirect_loop", Retry.INVALID),
        "to a file": (Response("", 302, headers={"Location": "file:///none"}), "bad_url", Retry.INVALID),
        "script to blank": (Response(scripted("location = 'about:blank'")), "bad_url", Retry.INVALID),
        "bomb": (Response(gzip.compress(b"<p>x" * 99_999), headers=packed), "too_large", Retry.INVALID),
        "grown": (Response(scripted("p.textContent = 'x'.repeat(100001)")), "too_large", Retry.INVALID),
    }
    site.handle("/half", lambda _: HALF)

    async def failure(path, case):
        site.handle(path, lambda _: case[0])
        error = await browser.error(site.url(path))
        return error.kind, error.retry

    assert await each(cases, failure) == {name: case[1:] for name, case in cases.items()}


async def test_a_page_that_is_cut_off_only_once_is_no_content(browser, site):
    whole = f"<html>{' '.join(map(str, range(9000)))}</html>".encode()
    bodies = iter([gzip.compress(whole)[:9000], gzip.compress(whole)])
    site.handle("/", lambda _: Response(next(bodies), headers={"Content-Encoding": "gzip"}))
    assert (await browser.error(site.url())).kind == "cut_off"


async def test_a_page_that_never_rests_is_read_at_the_cap(browser_path, site):
    site.serve("/", scripted("setInterval(() => p.textContent = 'Tick ' + Math.random(), 20)"))
    async with open_browser(browser_path, settle=1) as browser:
        text, error = await asyncio.gather(browser.text(site.url()), browser.error(site.url(), "#never"))
    assert (text[:4], error.kind) == ("Tick", "no_match")


async def test_a_script_that_never_ends_times_out(browser, site):
    site.serve("/", scripted("while (true);"))
    assert (await browser.error(site.url(), timeout="1s")).kind == "timeout"


async def test_a_script_that_hangs_while_the_picture_is_framed_times_out(browser, site, monkeypatch):
    monkeypatch.setattr("browser_worker.browser.screenshot.TIMEOUT", 2000)
    site.serve("/", scripted("p.getBoundingClientRect = () => { while (true); }"))
    error = await asyncio.wait_for(browser.error(site.url(), "#p", visual=True), 30)
    assert error.kind == "timeout"


@pytest.mark.parametrize("doctype", ["", "<!doctype html>"])
@pytest.mark.parametrize("side", ["left", "top", "right", "bottom"])
async def test_a_part_outside_the_page_is_left_out_of_the_picture(browser, site, side, doctype):
    drawer = f"<nav style='position:fixed;{side}:5000px;width:200px;height:50px'>Menu</nav>"
    site.serve("/", f"{doctype}<p style='margin-top:2000px;width:300px;height:40px'>Text</p>{drawer}")

    async def size(selector):
        rendered = await browser.render(site.url(), cssSelector=selector, visual=True)
        return Image.open(io.BytesIO(rendered.screenshot)).size

    assert await size("nav") == await size(None)
    assert await size("p, nav") == (300, 40)


async def test_a_slow_sites_backlog_does_not_come_before_another_site(browser, site):
    answers = threading.Semaphore(0)
    site.handle("/", lambda _: Response(f"<p>{answers.acquire(timeout=60)}"))
    with Site("localhost") as other:
        other.serve("/", "<p>Quick")
        backlog = [asyncio.create_task(browser.text(site.url(), timeout="60s")) for _ in range(6)]
        try:
            await eventually(lambda: len(site.requests("/")) == 4)
            quick = asyncio.create_task(browser.text(other.url()))
            answers.release()
            assert await asyncio.wait_for(quick, 20) == "Quick"
        finally:
            answers.release(6)
            await asyncio.gather(*backlog)


async def test_what_is_no_html_is_left_to_the_http_engine_unless_steps_need_it(browser, site):
    site.serve("/json", '{"a": "<b>"}', content_type="application/json")
    site.serve("/file", "<p>a", headers={"Content-Disposition": "attachment"})
    site.serve("/none", "", status=204)
    site.serve("/mislabelled", '{"a": "<b>"}')
    paths = ("/json", "/file", "/none", "/mislabelled")
    assert await asyncio.gather(*(browser.render(site.url(path)) for path in paths)) == [None] * 4
    assert (await browser.error(site.url("/json"), steps=[{"click": "a"}])).kind == "not_html"


async def test_the_sample_pages_give_the_same_text_in_both_engines(browser, site):
    tricky = """<title>Shop</title><h1>招聘 &amp; <i>more</i>&nbsp;x</h1>
    <noscript><p>Enable scripts</p></noscript><template>no</template><pre>\n\na\n b</pre>
    <p>Quirks<table><tr><td>1<td>2</table><ul><li>one<ul><li>two</ul></ul><svg><text>Drawn</text></svg>"""
    cases = {
        "tricky": (f"<meta charset=gbk>{tricky}".encode("gbk"), "text/html", None),
        "no label at all": (tricky.encode("gbk"), "text/html", None),
        "no type": (f"<!DOCTYPE html>{tricky}".encode(), None, None),
        "byte order mark": (tricky.encode("utf-16"), "text/html; charset=iso-8859-1", None),
    }
    for sample in CASES:
        first = sample["responses"][0]
        if "html" in first["headers"]["Content-Type"] and len(first["headers"]) == 1:
            cases[sample["name"]] = first["body"], first["headers"]["Content-Type"], sample["selector"]

    def rendered(path, case):
        site.serve(path, case[0], content_type=case[1])
        return browser.text(site.url(path), case[2])

    async def fetched(path, case):
        page = Page(body=case[0], content_type=case[1] or "", url=site.url(path))
        return extract(page, definition_of(page.url, cssSelector=case[2])).text

    assert await each(cases, rendered) == await each(cases, fetched)


async def test_the_scripts_of_a_legacy_page_are_read_in_its_encoding(browser, site):
    site.serve("/", "<meta charset=gbk><p id=p></p><script src=/a.js></script>", content_type="text/html")
    site.serve("/a.js", "p.textContent = '招聘'".encode("gbk"), content_type="text/javascript")
    assert await browser.text(site.url()) == "招聘"


async def texts_of(browser, site, selectors, **fields):
    page = (await browser.render(site.url(), **fields)).page

    def text(selector):
        try:
            return extract(page, definition_of(page.url, cssSelector=selector)).text
        except CheckError as error:
            return error.kind

    return {selector: text(selector) for selector in selectors}


async def test_shadow_roots_and_frames_are_part_of_the_page(browser, site):
    with Site("localhost") as other:
        other.serve("/", scripted("setTimeout(() => p.innerHTML = '<i>Far</i>', 200)"))
        site.serve("/near", "<title>No</title><p>Near</p><iframe srcdoc='<u>Deep</u>'></iframe>")
        site.serve(
            "/",
            f"""<x-card id=card><b slot=name>Ann</b><s slot=none>Unslotted</s></x-card>
            <p id=near>Before<iframe src=/near></iframe></p><div style="height: 9000px"></div>
            <iframe id=far loading=lazy src="{other.url()}"></iframe><script>
            card.attachShadow({{mode: "open"}}).innerHTML =
              "<h2>Hi <slot name=name>you</slot><slot name=mark>!</slot></h2><x-in></x-in>";
            card.shadowRoot.lastChild.attachShadow({{mode: "open"}}).innerHTML = "<em>Inner</em>";
            </script>""",
        )
        expected = {
            "#card h2": "Hi Ann!",
            "#card em": "Inner",
            "#near": "Before\nNear\nDeep",
            "#far i": "Far",
            "body": "Hi Ann!\nInner\nBefore\nNear\nDeep\nFar",
        }
        assert await texts_of(browser, site, expected) == expected


async def test_what_a_script_nests_against_the_rules_stays_nested(browser, site):
    site.serve(
        "/",
        """<p id=p></p><a id=a href=#></a><table id=t></table><div id=d></div><h1 id=h></h1><script>
        const add = (parent, name) => parent.appendChild(document.createElement(name));
        add(p, "div").append("block"); add(a, "a").append("link"); add(t, "div").append("stray");
        add(add(d, "tr"), "td").append("cell"); add(h, "h2").append("heading");
        </script>""",
    )
    expected = {
        "#p div": "block",
        "#a a": "link",
        "#t div": "stray",
        "#d tr > td": "cell",
        "#h h2": "heading",
    }
    assert await texts_of(browser, site, expected) == expected


async def test_hidden_text_is_left_out_on_request(browser, site):
    site.serve(
        "/",
        """<style>.gone { display: none }</style><ul><li class=gone>Old<li>New</ul>
        <p style="visibility: hidden">Ghost <b style="visibility: visible">Seen</b></p>
        <div style="display: contents">Boxless</div><p hidden><span style="display: contents">No</span></p>
        <img alt=Gone style=display:none>
        <details><summary>More</summary>Folded<p>Away</p></details><iframe hidden srcdoc=Framed></iframe>""",
    )
    expected = {"body": "New\nSeen\nBoxless\nMore", "li:nth-child(2)": "New"}
    assert await texts_of(browser, site, expected, visibleOnly=True) == expected
    assert "Old\nNew\nGhost Seen" in await browser.text(site.url())


@pytest.mark.parametrize("wanted", [False, True])
async def test_images_fonts_and_media_load_only_on_request(browser, site, wanted):
    site.serve("/frame", "<img src=/framed>")
    site.serve(
        "/",
        """<style>@font-face { font-family: f; src: url(/font) } p { font-family: f }</style>
        <p>Text</p><img src=/image><video src=/video></video><iframe src=/frame></iframe>""",
    )
    heavy = {"/font", "/image", "/video", "/framed"}
    steps = [{"script": "while (document.readyState != 'complete') await new Promise(requestAnimationFrame)"}]
    await browser.render(site.url(), loadImages=wanted, steps=steps)
    assert heavy & {request.path for request in site.requests()} == (heavy if wanted else set())


async def test_it_tells_whether_the_page_loads_data_by_script(browser, site):
    inject = "document.head.append(Object.assign(document.createElement('script'), {src: '/late.js'}))"
    cases = {
        "named script": ("</script><script src=app.js>", False),
        "beacons": ("navigator.sendBeacon('/empty'); fetch('/empty', {method: 'POST'})", False),
        "empty answer to a GET": ("fetch('/empty')", True),
        "answer to a POST": ("fetch('/list', {method: 'POST'})", True),
        "failed request": ("x = new XMLHttpRequest(); x.open('GET', '/missing'); x.send()", True),
        "WebSocket": ("new WebSocket(`ws://${location.host}/socket`)", True),
        "EventSource": ("new EventSource('/empty')", True),
        "injected script": (inject, True),
        "frame": ("</script><iframe src=/list></iframe><script>", True),
    }
    site.serve("/empty", "", status=204)
    site.serve("/list", "[]", content_type="application/json")

    async def fetches(path, case):
        site.serve(path, scripted(case[0]))
        return (await browser.render(site.url(path))).fetches

    assert await each(cases, fetches) == {name: case[1] for name, case in cases.items()}
