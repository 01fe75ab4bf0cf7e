"""`engine: auto`, with a stand-in for the browser."""

from unittest.mock import AsyncMock

import pytest

from browser_worker.browser.engine import RenderedPage
from browser_worker.engines import Engines
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from tests.browser_worker.fetching import known_from, open_runner

SCRIPTED = "<script>1</script><p>"


class Browser:
    def __init__(self):
        self.text, self.fetches, self.renders = "one", False, 0

    async def fetch(self, definition, access, task_key, known, complete, owner, next_in, earlier):
        self.renders += 1
        page = Page(body=f"<p>{self.text}".encode(), content_type="text/html")
        return self.text and RenderedPage(page, self.fetches)


@pytest.fixture
def browser(monkeypatch):
    browser = Browser()
    monkeypatch.setattr(Engines, "browser", lambda _: browser)
    return browser


@pytest.fixture
async def auto(site, browser):
    async with open_runner(browser="stand-in") as runner:
        yield lambda **options: runner.result(site.url(), engine="auto", **options)


def summary(result):
    return result.engine, result.outcome.comparison, result.outcome.text_hash


def hashed(text):
    return sha256(text.encode())


@pytest.mark.parametrize(
    ("body", "rendered", "fetches", "engine", "finding", "text"),
    [
        ("<p>one", "unused", False, "http", "static", "one"),
        (f"{SCRIPTED}one", "one", False, "browser", "same", "one"),
        (f"{SCRIPTED}one", "two", False, "browser", "different", "two"),
        (f"{SCRIPTED}one", "one", True, "browser", "fetches", "one"),
        (f"{SCRIPTED}one", None, False, "http", "static", "one"),
    ],
)
async def test_a_comparison_reports_what_it_found(
    auto, site, browser, body, rendered, fetches, engine, finding, text
):
    site.serve("/", body)
    browser.text, browser.fetches = rendered, fetches
    result = await auto()
    assert summary(result) == (engine, finding, hashed(text))
    assert (result.outcome.validators is not None) == (engine == "http" or finding == "same")
    assert result.outcome.http_hash == (hashed("one") if engine == "browser" else None)


async def test_an_unchanged_body_spares_the_browser_only_under_the_http_approach(auto, site, browser):
    site.serve("/", f"{SCRIPTED}one")
    known = known_from((await auto()).outcome)
    browser.text = "two"
    assert summary(await auto(known=known, strategy="http")) == ("http", None, hashed("one"))
    assert summary(await auto(known=known)) == ("browser", "different", hashed("two"))


@pytest.mark.parametrize(
    ("body", "rendered", "expected"),
    [
        (f"{SCRIPTED}one<!-- 2 -->", "unused", ("http", None, hashed("one"))),
        (f"{SCRIPTED}two", "two", ("http", "same", hashed("two"))),
        (f"{SCRIPTED}Loading", "one", ("browser", "different", hashed("one"))),
        ("<script>1</script>", "one", ("browser", "different", hashed("one"))),
    ],
)
async def test_the_http_approach_has_news_confirmed(auto, site, browser, body, rendered, expected):
    site.serve("/", f"{SCRIPTED}one")
    known = known_from((await auto(selector="p")).outcome)
    site.serve("/", body)
    browser.text = rendered
    assert summary(await auto(known=known, strategy="http", selector="p")) == expected


async def test_new_scripts_are_rendered_until_their_noise_is_learnt(auto, site, browser):
    known, renders = None, []
    for turn, stock in enumerate([0, 0, 0, 0, 0, 4]):
        site.serve("/", f"<script>const csrf = 'a81f{turn}c09e', stock = {stock}</script><p>one")
        browser.renders = 0
        known = known_from((await auto(known=known, strategy="http")).outcome)
        renders.append(browser.renders)
    assert renders == [1, 1, 1, 0, 0, 1]


async def test_a_spare_rendering_finds_a_change_and_fails_no_check(auto, site, browser, monkeypatch):
    site.serve("/", f"{SCRIPTED}one")
    spare = {"known": known_from((await auto()).outcome), "strategy": "http", "spare_render": True}
    assert summary(await auto(**spare)) == ("http", "same", hashed("one"))
    browser.text = "two"
    assert summary(await auto(**spare)) == ("browser", "different", hashed("two"))
    monkeypatch.setattr(browser, "fetch", AsyncMock(side_effect=CheckError("browser", "it crashed")))
    assert summary(await auto(**spare)) == ("http", None, hashed("one"))


async def test_a_static_page_that_gains_a_script_is_rendered(auto, site, browser):
    site.serve("/", "<p>one")
    known = known_from((await auto()).outcome)
    site.serve("/", f"{SCRIPTED}one")
    browser.text = "two"
    assert summary(await auto(known=known, strategy="http")) == ("browser", "different", hashed("two"))


@pytest.mark.parametrize(("status", "renders"), [(403, 1), (200, 0), (404, 0), (429, 0), (500, 0)])
async def test_only_a_failure_that_a_browser_may_mend_is_tried_again(auto, site, browser, status, renders):
    site.serve("/", "<h1>No", status=status)
    outcome = (await auto(selector="p")).outcome
    assert (browser.renders, hasattr(outcome, "text_hash")) == (renders, bool(renders))


@pytest.mark.parametrize(
    ("before", "after", "status", "approach", "renders"),
    [
        (SCRIPTED, "<p>Use a browser", 200, "http", 1),
        (SCRIPTED, "<h1>Use a browser", 200, "http", 1),
        (SCRIPTED, "<p>one", 200, "http", 0),
        (SCRIPTED, "", 503, "http", 0),
        (SCRIPTED, "", 503, "compare", 1),
        (SCRIPTED, "", 429, "compare", 0),
        ("<p>", "<p>two", 200, "compare", 0),
        ("<p>", "", 503, "compare", 0),
    ],
)
async def test_the_browser_is_asked_where_only_plain_http_may_be_turned_away(
    auto, site, browser, before, after, status, approach, renders
):
    site.serve("/", f"{before}one")
    known = known_from((await auto(selector="p")).outcome)
    site.serve("/", after, status=status)
    browser.renders = 0
    result = await auto(known=known, strategy=approach, selector="p")
    assert browser.renders == renders
    if renders:
        assert summary(result) == ("browser", "different", hashed("one"))


async def test_the_browser_approach_only_renders(auto, site):
    assert (summary(await auto(strategy="browser")), site.requests()) == (
        ("browser", None, hashed("one")),
        [],
    )


@pytest.mark.parametrize("approach", ["compare", "browser", "http"])
async def test_a_request_with_effects_is_sent_once(auto, site, browser, approach):
    site.serve("/", f"{SCRIPTED}one")
    result = await auto(method="POST", strategy=approach)
    assert (result.engine, result.outcome.validators, len(site.requests()), browser.renders) == (
        "http",
        None,
        1,
        0,
    )


async def test_a_worker_without_a_browser_says_what_it_cannot_vouch_for(runner, site):
    site.serve("/", f"{SCRIPTED}one")
    site.serve("/static", "<p>one")
    assert (await runner.success(site.url(), engine="auto")).comparison == "unverified"
    failures = [
        await runner.failure(site.url(path), engine="auto", selector="b") for path in ("/", "/static", "/x")
    ]
    assert [(failure.kind, "playwright install" in failure.message) for failure in failures] == [
        ("no_match", True),
        ("no_match", False),
        ("http_status", False),
    ]
