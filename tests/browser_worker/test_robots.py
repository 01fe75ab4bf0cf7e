import asyncio

import pytest

from browser_worker.http import robots
from tests.support.site import Site

RULES = "User-agent: *\nDisallow: /\n\nUser-agent: pagebell\nDisallow: /private*\n"


async def test_the_rules_for_pagebell_are_obeyed_on_request_and_kept_for_a_while(runner, site):
    site.serve("/robots.txt", RULES, content_type="text/plain")
    site.serve("/open", "open")
    site.serve("/private", "private")
    allowed, refused = await asyncio.gather(
        runner.text(site.url("/open"), robots=True, headers=(("X-Team", "blue"),)),
        runner.failure(site.url("/private"), robots=True),
    )
    assert (allowed, refused.kind, site.requests("/private")) == ("open", "robots", [])
    assert [seen.headers["X-Team"] for seen in site.requests("/robots.txt")] == [None]
    assert await runner.text(site.url("/private")) == "private"
    site.serve("/robots.txt", "")
    runner.clock.advance(robots.CACHE_TIME)
    assert await runner.text(site.url("/private"), robots=True) == "private"


@pytest.mark.parametrize(("status", "fetched"), [(404, 1), (403, 1), (503, 0)])
async def test_a_missing_file_allows_all_and_a_failing_one_nothing(runner, site, status, fetched):
    site.serve("/robots.txt", RULES, status=status)
    await runner.result(site.url("/private"), robots=True)
    assert len(site.requests("/private")) == fetched


async def test_only_so_many_sites_are_remembered(runner, site, monkeypatch):
    monkeypatch.setattr(robots, "MAX_SITES", 1)
    with Site() as other:
        for each in (site, other, site):
            await runner.result(each.url(), robots=True)
    assert len(site.requests("/robots.txt")) == 2
