import random

import pytest

from browser_worker import outcomes
from browser_worker.browser.locate import find_browser
from browser_worker.checker import CheckRunner
from pagebell_content.extract import EXTRACTOR
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.records.check import KnownText, Result
from pagebell_core.records.compression import decompress
from tests.browser_worker.checks import make_check
from tests.support.waiting import FakeClock

HASH = sha256(b"Hello")


@pytest.fixture
async def checker(site):
    site.serve("/", "<p>Hello</p>")
    checker = CheckRunner(None, 4, FakeClock(1234))
    yield checker
    await checker.close()


async def test_a_result_carries_the_text_and_its_page(checker, site):
    result = await checker.run(make_check(site.url(), selector="p", keep_html=True), "w1")
    success = result.outcome
    assert (result.worker, result.engine, result.started_at) == ("w1", "http", 1234)
    assert (success.text_hash, decompress(success.text), success.outer_html) == (
        HASH,
        b"Hello",
        "<p>Hello</p>",
    )
    assert Page.unpack(decompress(success.page)).body == b"<p>Hello</p>"
    assert Result.unpack(result.pack()) == result


@pytest.mark.parametrize(
    ("text_hash", "extractor", "omitted"),
    [(HASH, EXTRACTOR, True), (HASH, EXTRACTOR - 1, False), ("other", EXTRACTOR, False)],
)
async def test_only_a_known_text_is_left_out(checker, site, text_hash, extractor, omitted):
    check = make_check(site.url(), known=KnownText(text_hash=text_hash, extractor=extractor))
    success = (await checker.run(check, "w")).outcome
    assert (success.text_hash, success.text is None, success.page is None) == (HASH, omitted, omitted)


async def test_an_oversized_result_drops_its_page_and_an_oversized_text_fails(checker, site, monkeypatch):
    monkeypatch.setattr(outcomes, "MAX_RESULT_BYTES", 100_000)
    site.serve("/", f"<h1>Hello</h1><p>{random.Random(1).randbytes(200_000).hex()}")
    success = (await checker.run(make_check(site.url(), selector="h1"), "w")).outcome
    assert (decompress(success.text), success.page) == (b"Hello", None)
    assert (await checker.run(make_check(site.url()), "w")).outcome.kind == "too_large"


async def test_a_browser_task_without_a_browser_names_the_install_command(checker, site):
    failure = (await checker.run(make_check(site.url(), engine="browser"), "w")).outcome
    assert (failure.kind, site.requests()) == ("no_browser", [])
    assert "-m playwright install" in failure.message


async def test_a_browser_that_does_not_start_is_named(site):
    broken = CheckRunner(find_browser("false"), 1, FakeClock())
    failure = (await broken.run(make_check(site.url(), engine="browser"), "w")).outcome
    await broken.close()
    assert (failure.kind, failure.retry) == ("browser", "system")
    assert "false does not start" in failure.message


@pytest.mark.parametrize("setting", ["none", "NONE", "/no/such/chromium"])
def test_the_setting_can_leave_a_worker_without_a_browser(setting):
    assert find_browser(setting) is None
