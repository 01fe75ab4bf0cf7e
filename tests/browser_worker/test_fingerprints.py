"""A page with new tokens and the same text is not parsed."""

from itertools import count

import pytest

from browser_worker.fingerprints import FREE_MISSES, RETAKE_EVERY
from pagebell_core.runtime import extraction_pool
from tests.browser_worker.fetching import known_from
from tests.support.site import Response

PROSE = "<p>" + "A page that is long enough for a fingerprint. " * 40


@pytest.fixture
def page(site):
    """Serve a page with a new token at each request. The list holds its last word."""
    words, tokens = ["first"], count()
    site.handle("/", lambda _: Response(f'<div data-request="{next(tokens)}">{PROSE}{words[0]}</div>'))
    return words


@pytest.mark.parametrize("options", [{}, {"engine": "auto"}, {"selector": "div > p"}])
async def test_only_a_new_text_is_parsed(runner, site, page, monkeypatch, options):
    first = await runner.success(site.url(), **options)
    with monkeypatch.context() as patch:
        patch.setattr(extraction_pool, "extract", None)
        second = await runner.success(site.url(), known=known_from(first), **options)
        third = await runner.success(site.url(), known=known_from(second), **options)
    assert (third.text_hash, third.length, third.text) == (first.text_hash, first.length, None)
    page[0] = "second"
    assert (await runner.text(site.url(), known=known_from(third), **options)).endswith("second")


async def test_a_task_that_keeps_every_page_gets_it(runner, site, page):
    first = await runner.success(site.url(), keep_pages=True)
    assert (await runner.success(site.url(), known=known_from(first), keep_pages=True)).page


async def test_a_page_that_changes_at_every_check_seldom_gets_a_fingerprint(runner, site, page):
    known, taken = None, []
    for number in range(RETAKE_EVERY + 2):
        page[0] = str(number)
        known = known_from(await runner.success(site.url(), known=known))
        taken += [number] * bool(known.validators.fingerprint.gaps)
    assert taken == [*range(FREE_MISSES + 1), RETAKE_EVERY]
