"""What makes a render cheap changes neither its text nor what it is kept apart from."""

import asyncio
import json

import pytest

from browser_worker.browser.scrolling import PageScroller
from browser_worker.browser.snapshot import DomSerialiser
from tests.browser_worker.rendering import MARKS, scripted
from tests.support.site import Response

pytestmark = MARKS


async def test_a_page_gets_its_animation_frames_and_observers(browser, site):
    """Flags that spare the painting also stop these, and with them many a page's text."""
    script = """
        const first = (Observer) => new Promise((done) => new Observer(done).observe(p));
        Promise.all([first(IntersectionObserver), first(ResizeObserver), new Promise(requestAnimationFrame)])
          .then(() => p.innerHTML = "<b>Done</b>");
    """
    site.serve("/", scripted(script))
    assert await browser.text(site.url(), "b") == "Done"


async def test_subtrees_that_are_copied_whole_read_as_those_that_are_walked(browser, site):
    """`visibleOnly` walks every node, and nothing is hidden here."""
    site.serve(
        "/",
        """<div><p id=p>a<!-- b -->c</p><section><div id=host><b>Slotted<!-- d --></b></div></section></div>
        <ul><li id=li>One</ul><dl><dt id=dt>Term</dl><button id=b>Go</button><svg><text>Drawn</text></svg>
        <script>
        p.append(new Comment("--><u>Injected</u>"), document.createProcessingInstruction("x", "><u>No</u"));
        p.append(new Document().createCDATASection("<u>Text</u>"));
        host.attachShadow({mode: "open"}).innerHTML = "<div><h2><slot></slot></h2></div><i><x-y></x-y></i>";
        host.shadowRoot.querySelector("x-y").attachShadow({mode: "open"}).innerHTML = "<p><em>Deep</em></p>";
        for (const each of [li, dt, b]) each.appendChild(document.createElement(each.localName)).append("In");
        document.currentScript.remove();
        </script>""",
    )
    whole, walked = await asyncio.gather(*(browser.render(site.url(), visibleOnly=v) for v in (False, True)))
    assert whole.page == walked.page
    markup = whole.page.body.decode()
    assert (markup.count("<object>"), "<u>" in markup, "<em>Deep" in markup) == (3, False, True)
    assert "<h2><slot><b>Slotted</b>" in markup


async def test_markup_that_stands_still_is_sent_once(browser, site, monkeypatch):
    answers, ask = [], DomSerialiser._directly

    async def noting(snapshots, options):
        answers.append(await ask(snapshots, options))
        return answers[-1]

    monkeypatch.setattr(DomSerialiser, "_directly", noting)
    site.serve("/", "<p>Still")
    assert await browser.text(site.url()) == "Still"
    assert [type(answer) for answer in answers if answer] == [str, bool]


@pytest.mark.parametrize(
    "change",
    [
        "p.firstChild.data = 'New'",
        "p.title = 'New'",
        "field.value = 'New'",
        "p.attachShadow({mode: 'closed'}).append('New')",
        "outer.content.firstChild.content.append('New')",
        "document.documentElement.replaceWith(Object.assign(document.createElement('html'), {title: 'New'}))",
    ],
)
async def test_a_change_after_the_first_snapshot_is_in_the_next(browser, site, monkeypatch, change):
    ask, changes = DomSerialiser._directly, [change]

    async def changing(snapshots, options):
        if (answer := await ask(snapshots, options)) and changes:
            await snapshots._session.send("Runtime.evaluate", {"expression": changes.pop()})
        return answer

    monkeypatch.setattr(DomSerialiser, "_directly", changing)
    page = "<p id=p>Old</p><input id=field><template id=outer><template></template></template>"
    site.serve("/", f"{page}<script>MutationObserver = null</script>")
    monkeypatch.setattr("browser_worker.browser.engine.watched_text", lambda *_: asyncio.sleep(0, "Same"))
    assert b"New" in (await browser.render(site.url())).page.body


async def test_a_page_cannot_tell_that_only_a_pixel_of_it_is_drawn(browser, site, public_site, monkeypatch):
    """A task with steps is drawn in full."""
    monkeypatch.setattr(PageScroller, "load_lazy_sections", lambda _: asyncio.sleep(0, False))
    public_site.serve(
        "/", "<script>requestAnimationFrame(() => parent.postMessage(innerWidth, '*'))</script>"
    )
    script = """
        const entry = (type) => new Promise((done) => {
          new PerformanceObserver((list) => done(list.getEntries()[0])).observe({type, buffered: true});
        });
        const framed = new Promise((done) => onmessage = (event) => done(event.data));
        const seen = new Promise((done) => new IntersectionObserver(([each]) => done(each)).observe(far));
        const found = {
          window: [innerWidth, innerHeight, outerWidth, outerHeight, visualViewport.width, screen.width],
          media: matchMedia("(min-width: 1280px)").matches, at: document.elementFromPoint(1210, 610).id,
          paint: (await entry("paint")).name, largest: (await entry("largest-contentful-paint")).id,
          seen: (await seen).intersectionRatio, framed: await framed,
          animation: (await far.animate({opacity: 0.5}, 50).finished).playState,
        };
        for (let n = 0; n < 30; n++) far.textContent = await new Promise(requestAnimationFrame) && n;
        scrollTo({top: 9999, behavior: "smooth"});
        await new Promise((done) => document.onscrollend = done);
        p.innerHTML = `<i>${JSON.stringify({...found, scrollY})}</i>`;
    """
    body = f"""<!DOCTYPE html><body style="height: 2000px"><b id=p></b>
        <div id=far style="position: absolute; left: 1200px; top: 600px">Far</div>
        <script>(async () => {{{script}}})()</script><iframe src="{public_site.url()}"></iframe>"""
    site.serve("/", body)
    small = await browser.text(site.url(), "i")
    assert json.loads(small)["window"][:2] == [1280, 720]
    assert small == await browser.text(site.url(), "i", steps=[{"wait": "i"}])


async def test_a_page_that_breaks_the_serialiser_fails_by_name(browser, site):
    site.serve("/", scripted("Map = null"))
    error = await browser.error(site.url())
    assert (error.kind, "Map is not a constructor" in str(error)) == ("browser", True)


async def test_a_page_that_keeps_moving_on_is_read_where_it_ends(browser, site):
    for number in range(8):
        site.serve(f"/{number}", scripted(f"setInterval(() => location = '/{number + 1}', {90 + number})"))
    site.serve("/8", "<b>Done")
    assert await browser.text(site.url("/0"), "b") == "Done"


async def test_a_check_finds_nothing_that_an_earlier_one_left(browser, site):
    script = """
        const found = {
          cookie: document.cookie, local: localStorage.length, session: sessionStorage.length, name,
          databases: (await indexedDB.databases()).length, caches: (await caches.keys()).length,
          workers: (await navigator.serviceWorker.getRegistrations()).length,
          locks: (await navigator.locks.query()).held.length,
        };
        document.cookie = localStorage.a = sessionStorage.a = window.name = "a=1";
        await new Promise((done) => indexedDB.open("a").onsuccess = done);
        await caches.open("a");
        await new Promise((done) => navigator.locks.request("a", () => new Promise(done)));
        await navigator.serviceWorker.register("/worker.js");
        await (await fetch("/cached")).text();
        p.textContent = JSON.stringify(found);
    """
    site.serve("/", f"<b id=p></b><script>(async () => {{{script}}})()</script>")
    site.serve("/worker.js", "", content_type="text/javascript")
    site.handle("/cached", lambda _: Response("x", headers={"Cache-Control": "max-age=999"}))
    await browser.text(site.url(), "#p", task="one", headers={"X-Key": "k"}, basicAuth="ann:pw")
    earlier = len(site.requests())
    assert not any(json.loads(await browser.text(site.url(), "#p", task="other")).values())
    later = site.requests()[earlier:]
    assert "/cached" in [request.path for request in later]
    assert not {"X-Key", "Authorization"} & {name.title() for request in later for name in request.headers}
