"""Crawl a site through a real checker, as a round does: the site's own check, and then each page's."""

from collections import deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from browser_worker.checker import CheckRunner
from pagebell_content.discovery.page_set import PageSet
from pagebell_content.discovery.scope import SiteScope
from pagebell_core.clock import system_clock
from pagebell_core.page_keys import page_key
from pagebell_core.records.check import Result
from tests.browser_worker.checks import make_check
from tests.browser_worker.fetching import stand_in_policy

SCOPE_FIELDS = ("include", "exclude", "limit")


def page(*links, text="A page.", head=""):
    anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
    return f"<!doctype html><html><head>{head}</head><body><p>{text}</p>{anchors}</body></html>"


def urlset(*urls, entry="url", root="urlset"):
    entries = "".join(f"<{entry}><loc>{url}</loc><lastmod>2001-01-01</lastmod></{entry}>" for url in urls)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def sitemap_index(*urls):
    return urlset(*urls, entry="sitemap", root="sitemapindex")


@dataclass
class Crawl:
    listing: Result
    pages: PageSet
    urls: list = field(default_factory=list)

    @property
    def paths(self):
        return {"/" + url.split("/", 3)[3] for url in self.urls}


@asynccontextmanager
async def open_crawler(names=None, browser=None):
    checker = CheckRunner(browser, 2, system_clock, policy=stand_in_policy(names))

    async def crawl(url, trusted=True, **options):
        scope = SiteScope(url=url, **{name: options.pop(name) for name in SCOPE_FIELDS if name in options})

        async def run(url, discover=False):
            check = make_check(url, **{"engine": "http", "robots": True, **options})
            check = replace(check, scope=scope, discover=discover, trusted=trusted, ready_at=system_clock())
            key = "i:1" if discover else page_key("i:1", url)
            check = replace(check, ticket=replace(check.ticket, task_key=key))
            return Result.unpack((await checker.run(check, "w")).pack())

        listing = await run(url, discover=True)
        scope = replace(scope, moved=(listing.found and listing.found.same_as) or "")
        done = Crawl(listing, PageSet(scope))
        waiting = deque(done.pages.admit(listing.found.addresses if listing.found else (), listed=True))
        dropped = set()
        while waiting:
            result = await run(current := waiting.popleft())
            found = result.found
            if getattr(result.outcome, "status", None) == 404 or (found and found.same_as):
                done.pages.discard(current)
                dropped.add(current)
            else:
                done.urls.append(current)
            if found:
                offered = [*found.addresses, *filter(None, [found.same_as])]
                waiting += done.pages.admit(each for each in offered if each not in dropped)
        return done

    try:
        yield crawl
    finally:
        await checker.close()
