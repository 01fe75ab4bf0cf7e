"""A tab serves a second check only for the same owner and site, and then reads as a new one would."""

import asyncio
import base64
import hashlib
import json
import ssl
from shlex import quote

import pytest
import pytest_asyncio
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from browser_worker.browser import chromium, tab_pool
from browser_worker.browser.tab_pool import PooledTab
from browser_worker.network.access import NetworkAccess
from tests.browser_worker.fetching import PUBLIC, stand_in_policy
from tests.browser_worker.rendering import MARKS, open_browser, scripted
from tests.support.site import Site
from tests.support.waiting import eventually

pytestmark = MARKS


@pytest.fixture
def opened(monkeypatch):
    """The tabs that have been opened."""
    tabs, original = [], PooledTab.open

    async def noting(*values):
        tabs.append(await original(*values))
        return tabs[-1]

    monkeypatch.setattr(PooledTab, "open", noting)
    return tabs


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def browser(browser_path):
    """Whether a tab is kept depends on the browser's memory, so other tests must not have filled it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tab_pool, "WIPE_SECONDS", 30)
        patch.setattr(chromium.Chromium, "memory_share", 0)
        async with open_browser(browser_path) as own:
            yield own


def written_by(script):
    write = "(text) => p.appendChild(document.createElement('b')).append(text)"
    return f"<div id=p></div><script>(async () => {{ {script} }})().then({write})</script>"


LOOKS_AND_LEAVES = """
    const folder = await navigator.storage.getDirectory();
    const found = {
      cookie: document.cookie, local: {...localStorage}, session: {...sessionStorage}, name,
      databases: await indexedDB.databases(), caches: await caches.keys(),
      buckets: await navigator.storageBuckets.keys(), files: await Array.fromAsync(folder.keys()),
      locks: (await navigator.locks.query()).held, history: [history.length, history.state],
      referrer: document.referrer, active: navigator.userActivation.hasBeenActive, scrollY,
      size: [innerWidth, innerHeight, outerWidth], focus: document.hasFocus(), global: window.mark,
      navigation: performance.getEntriesByType("navigation")[0].type,
      back: [navigation.canGoBack, navigation.entries().length, navigation.activation.from],
    };
    const leave = () => {
      document.cookie = localStorage.a = sessionStorage.a = window.name = window.mark = "a=1";
    };
    leave();
    setInterval(leave, 5);
    onpagehide = () => (leave(), navigator.sendBeacon("/late"), fetch("/late", {keepalive: true}));
    history.pushState("a", "", "#a");
    document.body.style.height = "5000px";
    scrollTo(0, 900);
    await new Promise((done) => indexedDB.open("a").onsuccess = done);
    await caches.open("a");
    await navigator.storageBuckets.open("a");
    await folder.getFileHandle("a", {create: true});
    await new Promise((done) => navigator.locks.request("a", () => new Promise(done)));
    return JSON.stringify(found);
"""


async def test_a_kept_tab_shows_nothing_that_earlier_checks_left(browser, site, opened):
    site.serve("/", written_by(LOOKS_AND_LEAVES), headers={"Set-Cookie": "hidden=1; HttpOnly; Max-Age=999"})
    site.serve("/late", "", headers={"Set-Cookie": "late=1"})
    first, *later = [json.loads(await browser.text(site.url(), "b")) for _ in range(3)]
    assert (later, len(opened)) == ([first, first], 1)
    headers = [dict(request.headers) for request in site.requests("/")]
    assert (headers, site.requests("/late")) == ([headers[0]] * 3, [])


async def test_no_cache_hides_a_change(browser, site, opened):
    lasting = {"Cache-Control": "max-age=9999, immutable", "ETag": '"same"'}
    with Site(PUBLIC) as other:
        allowing = {
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Allow-Headers": "x-key",
            "Access-Control-Max-Age": 999,
        }
        script = f"""
            const read = async (...request) => (await fetch(...request)).text();
            const far = await read("{other.url("/far")}", {{headers: {{"x-key": "1"}}}});
            return [code, getComputedStyle(p).zIndex, await read("/data"), await read("/moved"), far].join();
        """
        for n in "12":
            head = f"<link rel=stylesheet href=/style><script src=/code></script><i>{n}</i>"
            site.serve("/", head + written_by(script), headers=lasting)
            site.serve("/style", f"#p {{z-index: {n}}}", content_type="text/css", headers=lasting)
            site.serve("/code", f"code = {n}", content_type="text/javascript", headers=lasting)
            site.serve("/data", n, content_type="text/plain", headers=lasting)
            site.serve("/moved", "", status=301, headers={"Location": f"/to{n}"})
            site.serve(f"/to{n}", n, content_type="text/plain")
            other.serve("/far", n, content_type="text/plain", headers=lasting | allowing)
            assert (await browser.text(site.url(), ["i", "b"])).split() == [n, ",".join(n * 5)]
        assert [request.method for request in other.requests()] == ["OPTIONS", "GET"] * 2
    assert len(opened) == 1


async def test_a_cookie_of_another_site_is_wiped_and_the_tasks_own_is_set_again(browser, site, opened):
    with Site(PUBLIC) as other:
        site.serve("/", "", status=302, headers={"Location": other.url()})
        other.serve("/", "", status=302, headers={"Location": site.url("/end"), "Set-Cookie": "seen=1"})
        site.serve("/end", written_by("const was = document.cookie; document.cookie = 'own=2'; return was"))
        texts = [await browser.text(site.url(), "b", cookies={"own": "1"}) for _ in range(2)]
        assert [request.headers["Cookie"] for request in other.requests()] == [None, None]
    assert (texts, len(opened)) == (["own=1", "own=1"], 1)


@pytest.mark.parametrize(
    "second",
    [
        {"owner": "bob"},
        {"owner": None},
        {"access": NetworkAccess(False, stand_in_policy())},
        {"headers": {"X-Key": "k"}},
        {"cookies": {"a": "1"}},
        {"basicAuth": "ann:pw"},
        {"verifyTls": False},
        {"steps": [{"press": "Tab"}]},
    ],
    ids=lambda second: next(iter(second)),
)
async def test_a_check_that_differs_gets_a_tab_of_its_own(browser, public_site, opened, second):
    public_site.serve("/", "<p>Text")
    for fields in ({}, second, {}):
        assert await browser.text(public_site.url(), **{"owner": "ann", **fields}) == "Text"
    assert [tab.uses for tab in opened] == [2, 1]


@pytest.mark.parametrize("next_in", [None, 3_600_000])
async def test_no_tab_waits_until_a_site_proves_to_be_checked_often(browser, site, opened, next_in):
    site.serve("/", "<p>Text")
    for _ in range(3):
        await browser.render(site.url(), next_in=next_in)
    assert [(tab.uses, tab.page.is_closed()) for tab in opened] == [(1, True), (2, False)]


async def test_another_site_gets_a_tab_of_its_own(browser, site, public_site, opened):
    for each in (site, public_site, site):
        each.serve("/", "<p>Text")
        await browser.text(each.url())
    assert [tab.uses for tab in opened] == [2, 1]


@pytest.mark.parametrize(
    ("script", "headers"),
    [
        ("document.body.appendChild(document.createElement('iframe')).src = OTHER", {}),
        ("open(OTHER)", {}),
        ("new Worker('/worker')", {}),
        ("new SharedWorker('/worker', {extendedLifetime: true})", {}),
        ("x = new XMLHttpRequest(); x.open('GET', '/worker', true, 'ann', 'pw'); x.send()", {}),
        ("", {"Accept-CH": "Sec-CH-DPR"}),
    ],
    ids=["frame", "popup", "worker", "shared worker", "password", "hints"],
)
async def test_a_tab_that_cannot_be_wiped_is_closed(browser, site, public_site, opened, script, headers):
    public_site.serve("/", "<script>sessionStorage.a = 1</script>")
    site.serve("/worker", "", content_type="text/javascript")
    site.serve("/", scripted(f"OTHER = '{public_site.url()}'; {script}"), headers=headers)
    await browser.text(site.url())
    assert opened[0].page.is_closed()


@pytest.mark.parametrize("script", ["onpagehide = () => { for (;;); }", "Storage.prototype.clear = () => {}"])
async def test_a_page_that_resists_leaves_nothing_either(browser, site, monkeypatch, script):
    monkeypatch.setattr(tab_pool, "WIPE_SECONDS", 1)
    site.serve("/", written_by(f"{script}; return sessionStorage.n = sessionStorage.length"))
    assert [await browser.text(site.url(), "b") for _ in range(2)] == ["0", "0"]


async def test_a_failed_check_closes_its_tab(browser, site, opened):
    site.serve("/", "<p>Text")
    await browser.text(site.url())
    assert (await browser.error(site.url("/gone"))).kind == "http_status"
    assert [tab.page.is_closed() for tab in opened] == [True]


async def test_each_check_is_held_to_its_own_addresses(browser, site, opened):
    """The name is private for the first check, and public for the second."""
    site.serve("/inner", "Reached", headers={"Access-Control-Allow-Origin": "*"})
    page = written_by(f"return fetch('{site.url('/inner')}').then((r) => r.text(), () => 'Refused')")
    texts = []
    with Site("127.0.0.4") as private:
        public = Site(PUBLIC)
        public.port = private.port
        with public:
            for each in (private, public):
                each.serve("/", page)
                access = NetworkAccess(True, stand_in_policy({"shop.test": [each.host]}))
                texts.append(await browser.text(f"http://shop.test:{each.port}/", "b", access=access))
    assert (texts, len(opened)) == (["Reached", "Refused"], 1)


async def test_a_rule_to_use_https_is_forgotten(browser_path, tmp_path, site, opened):
    """Chromium heeds the rule only from a name whose certificate it trusts."""
    certificate, context = trustme.CA().issue_cert("shop.test"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    trusting = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest).decode()}"
    (launcher := tmp_path / "chromium").write_text(f'#!/bin/sh\nexec {quote(browser_path)} {trusting} "$@"')
    launcher.chmod(0o755)
    policy, plain = stand_in_policy({"shop.test": ["127.0.0.1"]}), f"http://shop.test:{site.port}"
    with Site(tls=context) as secure:
        rule = {"Strict-Transport-Security": "max-age=999"}
        secure.serve("/code", "", content_type="text/javascript", headers=rule)
        code = f"<script src=https://shop.test:{secure.port}/code></script>"
        site.serve("/", f"{code}<p>Plain")
        site.serve("/again", f"{code}<script>location = '/'</script>")
        async with open_browser(str(launcher)) as browser:
            texts = [await browser.text(plain, access=NetworkAccess(True, policy)) for _ in range(2)]
            assert (texts, len(opened)) == (["Plain", "Plain"], 1)
            # Within one check the rule does hold, and the plain server speaks no TLS.
            assert (await browser.error(f"{plain}/again", access=NetworkAccess(True, policy))).kind == "tls"


async def test_checks_at_the_same_time_have_a_tab_each(browser, site, opened):
    site.serve("*", written_by("return localStorage.own ??= location.pathname"))
    for _ in range(2):
        assert await asyncio.gather(*(browser.text(site.url(f"/{n}"), "b") for n in "ab")) == ["/a", "/b"]
    assert len(opened) == 2


async def test_a_tab_that_crashes_while_it_waits_fails_no_check(browser, site, opened):
    site.serve("/", "<p>Text")
    await browser.text(site.url())
    crashing = asyncio.create_task(opened[0].session.send("Page.crash"))
    await eventually(opened[0].page.is_closed)
    await asyncio.gather(crashing, return_exceptions=True)
    assert await browser.text(site.url()) == "Text"


@pytest.mark.parametrize(
    ("limit", "value"), [("IDLE_SECONDS", 0.1), ("MAX_USES", 1), ("MAX_SHARE", 0), ("NEW_TAB_SHARE", 0)]
)
async def test_a_tab_is_closed_at_each_limit(browser, site, opened, monkeypatch, limit, value):
    monkeypatch.setattr(tab_pool, limit, value)
    site.serve("/", "<p>Text")
    await browser.text(site.url())
    await eventually(opened[0].page.is_closed)


async def test_a_waiting_tab_does_not_keep_a_replaced_browser_alive(browser_path, site, opened):
    site.serve("/", "<p>Text")
    async with open_browser(browser_path, max_memory=1) as browser:
        await browser.text(site.url())
        first = opened[0].page.context.browser
        await eventually(lambda: not first.is_connected())
        assert await browser.text(site.url()) == "Text"
