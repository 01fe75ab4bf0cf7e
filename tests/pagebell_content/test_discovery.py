import gzip
import random

import pytest

from pagebell_content.discovery import sitemaps
from pagebell_content.discovery.addresses import clean_url, identity_of
from pagebell_content.discovery.links import read_links
from pagebell_content.discovery.page_set import PageSet
from pagebell_content.discovery.scope import SiteScope, sections_of
from pagebell_content.discovery.series import series_in
from pagebell_content.errors import CheckError
from pagebell_content.page import Page

HOST = "https://example.com"
DOCS = SiteScope(url=f"{HOST}/docs")


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("HTTPS://Example.COM:443", "/"),
        ("../a/./b/../c#top", "/a/c"),
        (f"{HOST}/a/%2e%2e/b", "/b"),
        (" caf\né ", "/docs/caf%C3%A9"),
        ("%7euser%2fx", "/docs/~user%2Fx"),
        ("sub\\page", "/docs/sub/page"),
        ("//ann:secret@example.com/a", "/a"),
        ("a?utm_source=x&id=7&fbclid=y&PHPSESSID=abc", "/docs/a?id=7"),
        ("a;jsessionid=A1?sid=0123456789abcdef0123", "/docs/a"),
        ("story?sid=1234", "/docs/story?sid=1234"),
        ("javascript:void(0)", None),
        ("https://[broken/", None),
        ("https://example.com:99999/", None),
        ("x" * 2001, None),
    ],
)
def test_an_address_is_written_in_one_way(link, expected):
    assert clean_url(link, f"{HOST}/docs/") == (expected and HOST + expected)


def test_cleaning_never_fails_and_is_done_after_one_pass():
    pieces = [
        *"/.?&=#%;\\ é{$\0[@:a1",
        "..",
        "%2e",
        "%25",
        "%4",
        "//",
        "http://",
        "utm_a=1",
        "\ud800",
        "2020-01",
    ]
    rng = random.Random(1)
    for _ in range(3000):
        link = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        if url := clean_url(link, f"{HOST}/docs/"):
            assert clean_url(url) == url and url.isascii() and "{" not in url, link
            PageSet(DOCS).admit([url])
            series_in(url, [f"{url}1", f"{url}/a/"], 0, 2026)


def test_spellings_of_one_page_share_an_identity():
    same = [f"{HOST}/a?x=1&y=2", "http://www.example.com/a/?y=2&x=1", f"{HOST}/a/index.html?x=1&y=2"]
    assert len({*map(identity_of, same)}) == 1
    assert identity_of(f"{HOST}/A?x=1&y=2") != identity_of(same[0])
    assert identity_of(f"{HOST}/Index.html") != identity_of(f"{HOST}/index.html")


@pytest.mark.parametrize("start", ["/docs", "/docs/", "/docs/intro.html", "/docs/?lang=en"])
def test_a_site_is_what_lies_at_or_below_its_address(start):
    scope = SiteScope(url=HOST + start)
    assert all(scope.admits(HOST + path) for path in ("/docs", "/docs/", "/docs?a=1", "/docs/a/b"))
    outside = [f"{HOST}/", f"{HOST}/docs-old/", f"{HOST}:8443/docs/", "https://a.example.com/docs/"]
    assert not any(map(scope.admits, outside))


PATHS = ["/docs/old", "/docs/old/", "/docs/old/a.pdf", "/docs/older", "/docs/a?lang=de", "/docs/caf%C3%A9"]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("old", [0, 1, 2]),
        ("/old/", [0, 1, 2]),
        ("/docs/old", [0, 1, 2]),
        ("/docs/old/*", [1, 2]),
        ("*/old/*", [1, 2]),
        ("/docs/old*", [0, 1, 2, 3]),
        ("/old$", [0]),
        ("*.pdf", [2]),
        ("lang=de", [4]),
        ("café", [5]),
        ("example", []),
        (f"{HOST}/docs/old/", [0, 1]),
        (f"{HOST}/docs/old/*", [1, 2]),
        (r"\.pdf$", [2]),
        ("^/docs/(a|older)", [3, 4]),
        ("/docs/old/.*", [1, 2]),
    ],
)
def test_patterns(pattern, matched):
    scope = SiteScope(url=HOST, exclude=(pattern,))
    assert [number for number, path in enumerate(PATHS) if not scope.admits(HOST + path)] == matched


def test_an_included_address_covers_what_is_below_it_and_exclude_wins():
    scope = SiteScope(url=HOST, include=(f"{HOST}/docs/old",), exclude=("*.pdf",))
    assert [path for path in PATHS if scope.admits(HOST + path)] == PATHS[:2]


def test_sections_are_patterns_that_cover_their_pages():
    urls = [f"{HOST}/docs/{path}" for path in ("", "a", "api/", "api/a", "api/b/c", "faq/a", "faq/b")]
    assert sections_of(urls, DOCS) == (("/docs/api/", 3), ("/docs/faq/", 2))


def test_a_set_refuses_what_is_past_its_limit_until_a_place_is_free():
    a, b, c = (f"{HOST}/docs/{name}" for name in "abc")
    pages = PageSet(SiteScope(url=HOST, limit=2), [a])
    assert (pages.admit([f"{a}/", b, b]), pages.over_limit) == ([b], False)
    assert (pages.admit([c]), pages.over_limit) == ([], True)
    pages.discard(a)
    assert (pages.admit([c]), len(pages)) == ([c], 2)


def test_what_a_sitemap_lists_is_no_trap():
    pages, url = PageSet(DOCS), f"{HOST}/docs/a/b/a/b/a/b"
    assert (pages.admit([url]), pages.trapped, pages.admit([url], listed=True)) == ([], 1, [url])


def test_links_are_read_as_a_browser_resolves_them():
    markup = """<head><base href="/docs/v1/"><link rel="Canonical" href="c"><link rel=next href="?page=2">
        <a href="a">a</a><area href="b"><iframe src="frame.html"></iframe><a href="Node.js">c</a><a href>d</a>
        <a href="guide.pdf">e</a><a href="x" rel="nofollow">f</a><a href="y" data-method="delete">g</a>
        <a href="app.js">h</a><a href="a.json">i</a><!-- <a href="z"> -->"""
    read = read_links(Page(body=markup.encode(), content_type="text/html", url=f"{HOST}/docs/"), DOCS)
    assert read.links == tuple(
        f"{HOST}/docs/v1/{name}" for name in ("?page=2", "a", "b", "frame.html", "Node.js", "guide.pdf")
    )
    assert read.canonical == f"{HOST}/docs/v1/c"


def listed(body):
    return sitemaps.read_sitemap(Page(body=body, url=f"{HOST}/sitemap.xml"), DOCS).pages


A = f"{HOST}/docs/a?x=1&y=2"
ESCAPED = A.replace("&", "&amp;")


@pytest.mark.parametrize(
    "body",
    [
        f"<urlset><url><loc>\n {ESCAPED}\n</loc></url></urlset>".encode(),
        f"\n<?xml version='1.0'?><urlset><url><loc>{A}</loc></url><url><loc/></url></urlset>".encode(),
        f"<s:urlset xmlns:s='s'><s:url><s:loc><![CDATA[{A}]]></s:loc></s:url></s:urlset>".encode("utf-16"),
        f"<urlset><url><loc>{ESCAPED}</loc><image><loc>/docs/b</loc></image></url></urlset>".encode(),
        f"<rss><channel><link>/docs/</link><item><link>{ESCAPED}</link></item></channel></rss>".encode(),
        f"<feed xmlns='a'><entry><link href='{ESCAPED}'/></entry></feed>".encode(),
        gzip.compress(f"{A}\r{A.replace('https', 'http')}\r\nnot an address".encode(), mtime=0),
    ],
)
def test_sitemaps_as_people_publish_them(body):
    assert listed(body) == (A,)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (gzip.compress(b" " * 2_000_000), "expands to more than"),
        (gzip.compress(b"<urlset>" + b"x" * 99)[:-9], "damaged"),
        (b"<!DOCTYPE u [<!ENTITY a 'aa'>]><urlset><url><loc>&a;</loc></url></urlset>", "declares entities"),
        (b"<urlset><url><loc>https://example.com/docs/a</loc></url><url><lo", "breaks off"),
        (b"<!DOCTYPE html><title>Not found</title>", "is a web page"),
    ],
    ids=["bomb", "damaged", "entities", "cut off", "html"],
)
def test_a_bad_sitemap_is_refused(body, message, monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_BYTES", 1_000_000)
    with pytest.raises(CheckError, match=message):
        listed(body)
