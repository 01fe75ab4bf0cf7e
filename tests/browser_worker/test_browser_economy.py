"""What makes a render cheap changes neither its text nor what it is kept apart from."""

import asyncio
import json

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
