"""What a user sees of a site before it starts, on the command line and in a fleet."""

import io
import re
import sys

import httpx
import pytest

from tests.browser_worker.crawling import page
from tests.support.deployment import Deployment
from tests.support.documentation_site import DocumentationSite


def test_preview_counts_the_pages_and_shows_a_sample(cli, site):
    docs = DocumentationSite(site, 30, sitemap=False)
    docs.remove(29)
    shown = cli("preview", docs.url(), "--site").out
    assert "29 pages, found by following links." in shown
    assert docs.url() in shown and "… and 9 more" in shown


def test_the_count_follows_include_exclude_and_limit(cli, site):
    url = DocumentationSite(site, 12).url()
    narrowed = cli.json("preview", url, "--include", "topic-1*", "--exclude", "topic-11")
    assert narrowed["sample"] == [f"{url}topic-1.html", f"{url}topic-10.html"]
    assert (narrowed["count"], narrowed["complete"], narrowed["limitReached"]) == (2, True, False)
    cut = cli.json("preview", url, "--site", "--limit", "5")
    assert (cut["count"], cut["limitReached"]) == (5, True)
    assert "the limit of 5 pages is reached" in cut["warnings"][0]


def test_a_count_that_ran_out_of_time_says_so(cli, site, monkeypatch):
    monkeypatch.setattr("browser_worker.discovery.survey.SURVEY_SECONDS", 0)
    shown = cli("preview", DocumentationSite(site, 30, sitemap=False).url(), "--site").out
    assert "5 pages so far, found by following links. The first round may find more." in shown


def test_the_requests_keep_to_the_crawl_delay(cli, site):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.1", content_type="text/plain")
    site.serve("/", page("a", "b"))
    cli("preview", site.url(), "--site")
    robots, *others = site.requests()
    assert len(others) == 6
    assert others[-1].at - robots.at >= 5 * 100 - 5


def test_a_round_keeps_to_the_crawl_delay_too(cli, site):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.1", content_type="text/plain")
    site.serve("/", page(*"abcde"))
    cli.json("add", site.url(), "--site")
    robots, *others = site.requests()
    assert len(others) >= 10
    assert others[-1].at - robots.at >= (len(others) - 1) * 100 - 20


def test_a_site_that_cannot_be_read_is_an_error(cli, site):
    failed = cli.json("preview", site.url("/nothing/"), "--site", expect=2)
    assert (failed["status"], failed["errorKind"]) == ("error", "http_status")


def test_add_shows_the_pages_first_and_a_terminal_can_decline(cli, site, monkeypatch):
    url = DocumentationSite(site, 6).url()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO("n\n"))
        patch.setattr("pagebell.cli.site_preview._is_interactive", lambda: True)
        assert "6 pages, found in sitemaps and links." in cli("add", url, "--site", expect=130).out
    assert cli.json("list") == []
    shown = cli("add", url, "--site").out
    assert shown.index("6 pages, found") < shown.index("Added")


@pytest.mark.slow
def test_in_a_fleet_a_worker_counts_the_pages(tmp_path, site, broker_url, prefix):
    task = {"pageURL": DocumentationSite(site, 7).url(), "site": True, "engine": "http"}
    task["headers"] = {"X-Key": "${PAGEBELL_SECRET_KEY}"}
    with Deployment(tmp_path, broker=broker_url, prefix=prefix) as pagebell:
        web, worker = pagebell.start("web"), pagebell.start("worker", secret_key="open sesame")
        address = re.search(r"the dashboard is at (\S+)", web.wait_until_started().log)[1]
        worker.wait_until_started()
        answer = httpx.post(f"{address}api/v1/preview", json=task, timeout=90).json()
    assert answer.get("count") == 7, answer
    assert site.requests("/sitemap.xml")[0].headers["X-Key"] == "open sesame"
