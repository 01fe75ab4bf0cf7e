import gzip

import pytest

from pagebell_core.task.model import parse_task
from tests.browser_worker.crawling import open_crawler, page, sitemap_index, urlset
from tests.browser_worker.fetching import LINK_LOCAL, PUBLIC, redirect
from tests.support.site import Response, Site

XML = "application/xml"


@pytest.fixture
async def crawl():
    async with open_crawler({"docs.test": ["127.0.0.1"], "www.docs.test": ["127.0.0.1"]}) as crawl:
        yield crawl


def serve_pages(site, *paths):
    for path in paths:
        site.serve(path, page(text=f"About {path}"))


def asked(site):
    return [seen.path for seen in site.requests()]


async def test_links_are_followed_below_the_address_and_each_page_counts_once(crawl, site):
    spellings = [
        "a",
        "a#top",
        "./a?utm_source=x",
        "/docs/a;jsessionid=1F",
        "a/",
        "a?sort=price",
        "index.html",
    ]
    others = ["/docs-old/x", "/", "logo.png", "mailto:a@b.c", "logout", "?add-to-cart=1", "dead"]
    site.serve("/docs/", page(*spellings, *others, "sub/b.html"))
    site.serve("/docs/sub/b.html", page("../c"))
    serve_pages(site, "/docs/a", "/docs/c")
    assert (await crawl(site.url("/docs/"))).paths == {"/docs/", "/docs/a", "/docs/sub/b.html", "/docs/c"}
    pages = sorted(path for path in asked(site) if "sitemap" not in path and path != "/robots.txt")
    assert pages == ["/docs/", "/docs/", "/docs/a", "/docs/c", "/docs/dead", "/docs/sub/b.html"]


async def test_a_stale_and_partial_sitemap_adds_to_the_links_and_hides_nothing(crawl, site):
    site.serve("/robots.txt", f"Sitemap: {site.url('/maps/all.xml')}\n", content_type="text/plain")
    maps = [site.url(f"/maps/{name}") for name in ("a.xml.gz", "b.txt", "all.xml", "broken.xml")]
    site.serve("/maps/all.xml", sitemap_index(*maps), content_type=XML)
    listed = urlset(*map(site.url, ("/docs/orphan", "/docs/gone", "/shop/x")))
    site.serve("/maps/a.xml.gz", gzip.compress(listed.encode()), content_type="application/gzip")
    site.serve("/maps/b.txt", f"\ufeff{site.url('/docs/text')}\r\n", content_type="text/plain")
    site.serve("/maps/broken.xml", "", status=503)
    site.serve("/docs/", page("linked"))
    site.serve("/docs/orphan", page("deep"))
    serve_pages(site, "/docs/linked", "/docs/text", "/docs/deep")
    done = await crawl(site.url("/docs/"))
    assert done.paths == {"/docs/", "/docs/linked", "/docs/orphan", "/docs/text", "/docs/deep"}
    assert done.listing.found.partial
    assert "broken.xml cannot be read: the server answered 503" in done.listing.found.note


@pytest.mark.parametrize("path", ["/sitemap.xml", "/docs/sitemap.xml", "/sitemap_index.xml"])
async def test_a_sitemap_is_found_in_the_usual_places(crawl, site, path):
    site.serve(path, urlset(site.url("/docs/orphan")), content_type=XML)
    serve_pages(site, "/docs/", "/docs/orphan")
    done = await crawl(site.url("/docs/"))
    assert (done.paths, done.listing.found.note) == ({"/docs/", "/docs/orphan"}, "")


async def test_the_address_may_be_that_of_a_sitemap(crawl, site):
    site.serve("/docs/pages.xml", urlset(site.url("/docs/a")), content_type=XML)
    serve_pages(site, "/docs/a")
    assert (await crawl(site.url("/docs/pages.xml"))).paths == {"/docs/a"}


async def test_what_robots_txt_forbids_is_never_asked_for(crawl, site):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /private\n", content_type="text/plain")
    site.serve("/sitemap.xml", urlset(site.url("/private/listed")), content_type=XML)
    site.serve("/", page("/private/a", "/open"))
    site.serve("/open", page("/private/b"))
    assert (await crawl(site.url())).paths == {"/", "/open"}
    assert (await crawl(site.url("/private/"))).listing.outcome.kind == "robots"
    assert not [path for path in asked(site) if path.startswith("/private")]


async def test_a_robots_txt_that_fails_fails_the_sites_check(crawl, site):
    site.serve("/robots.txt", "", status=503)
    assert "robots.txt cannot be read" in (await crawl(site.url())).listing.outcome.message
    assert asked(site) == ["/robots.txt"]


async def test_a_first_page_that_asks_for_a_pause_gets_it(crawl, site):
    site.serve("/", "", status=429, headers={"Retry-After": "60"})
    assert (await crawl(site.url())).listing.outcome.retry_after == 60_000
    assert asked(site) == ["/robots.txt", "/"]


async def test_credentials_go_to_the_tasks_own_origin_only(crawl, site):
    with Site() as other:
        site.serve("/robots.txt", f"Sitemap: {other.url('/map.xml')}", content_type="text/plain")
        other.serve("/map.xml", urlset(site.url("/a")), content_type=XML)
        serve_pages(site, "/", "/a")
        url = site.url().replace("//", "//ann:opensesame@")
        done = await crawl(url, headers=(("X-Team", "blue"),), cookies=(("id", "7"),))
    assert done.urls == [site.url(), site.url("/a")]
    for seen, expected in ((site.requests("/a"), True), (other.requests("/map.xml"), False)):
        assert [name in seen[0].headers for name in ("Authorization", "X-Team", "Cookie")] == [expected] * 3


async def test_a_page_can_neither_name_a_secret_nor_pass_one_on(crawl, site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_A", "hunter2hunter2")
    monkeypatch.setenv("PAGEBELL_SECRET_B", "other-secret")
    site.serve("/", page("/x?v=${PAGEBELL_SECRET_B}", "/y?v=hunter2hunter2"))
    site.handle("*", lambda request: Response(page(text=request.path)))
    done = await crawl(site.url(), headers=(("X-Key", "${PAGEBELL_SECRET_A}"),))
    assert done.paths == {"/", "/x?v=$%7BPAGEBELL_SECRET_B%7D"}
    assert not any("other-secret" in path for path in asked(site))


@pytest.mark.parametrize("host", ["127.0.0.1", LINK_LOCAL])
async def test_a_members_sitemap_obeys_the_address_policy(crawl, host):
    with Site(PUBLIC) as public, Site(host) as inside:
        public.serve("/robots.txt", f"Sitemap: {inside.url('/map.xml')}", content_type="text/plain")
        serve_pages(public, "/")
        done = await crawl(public.url(), trusted=False)
    assert (done.paths, inside.requests(), done.listing.found.partial) == ({"/"}, [], True)


async def test_a_public_sites_sitemap_is_not_fetched_from_a_private_address(crawl, site):
    with Site(PUBLIC) as public:
        public.serve("/robots.txt", f"User-agent: *\nDisallow: /\nSitemap: {site.url('/map.xml')}")
        for _ in range(2):  # The second time, robots.txt is known and no request to the site comes first.
            await crawl(public.url())
    assert site.requests() == []


async def test_a_page_about_logging_out_is_left_alone_only_where_there_is_a_session(crawl, site):
    site.serve("/", page("/guides/auth/signout"))
    serve_pages(site, "/guides/auth/signout")
    assert (await crawl(site.url(), cookies=(("id", "7"),))).paths == {"/"}
    assert (await crawl(site.url())).paths == {"/", "/guides/auth/signout"}


@pytest.mark.parametrize("name", ["sid", "ref", "visit"])
async def test_a_parameter_that_changes_no_page_is_dropped(crawl, site, name):
    def answer(request):
        links = (f"/{each}?{name}={len(site.requests()):06}" for each in "abc")
        return Response(page(*links, text=request.path.partition("?")[0]))

    for path in ("/", "/a", "/b", "/c"):
        site.handle(path, answer)
    assert (await crawl(site.url())).paths == {"/", "/a", "/b", "/c"}
    assert len([path for path in asked(site) if "?" in path]) <= 2


@pytest.mark.parametrize(
    ("name", "body"), [("sid", "Story {}"), ("id", "Loading<script src=app.js></script>")]
)
async def test_a_parameter_that_names_the_page_is_kept(crawl, site, name, body):
    paths = {f"/read?{name}=10000{number}" for number in range(3)}
    site.serve("/", page(*sorted(paths)))
    site.handle("/read", lambda request: Response(body.format(request.path[-1])))
    assert (await crawl(site.url())).paths == {"/", *paths}


async def test_a_made_up_address_that_keeps_failing_is_left_alone(crawl, site):
    site.serve("*", "", status=503)
    site.serve("/robots.txt", "")
    site.serve("/", page("/1"))
    for number in range(1, 7):
        site.serve(f"/{number}", page(f"/{number % 6 + 1}"))
    assert len((await crawl(site.url())).paths) == 7
    assert len(site.requests("/987654321")) == 2


async def test_a_task_with_a_proxy_asks_no_other_host(crawl, site):
    site.serve("http://docs.test/robots.txt", "Sitemap: http://other.test/map.xml")
    site.serve("http://docs.test/", page("/a"))
    site.serve("http://docs.test/a", page())
    done = await crawl("http://docs.test/", proxy=site.url(""))
    assert done.paths == {"/", "/a"}
    assert "the task's proxy serves only its own" in done.listing.found.note
    assert all(path.startswith("http://docs.test/") for path in asked(site))


@pytest.mark.browser
async def test_the_pages_of_a_site_share_one_login(browser_path, site):
    def guarded(*links):
        inside = Response(page(*links).replace("<p>", "<p id=me>"))
        return lambda request: inside if "in=1" in request.headers.get("Cookie", "") else Response("", 403)

    site.serve("/login", "<button onclick=\"document.cookie='in=1'\">Enter</button>")
    site.handle("/", guarded("/a", "/logout"))
    site.handle("/a", guarded("/b"))
    site.handle("/b", guarded())
    task = parse_task(
        {
            "_id": 1,
            "mode": "geek",
            "pageURL": site.url(),
            "login": {"url": site.url("/login"), "steps": [{"click": "button"}], "loggedIn": "#me"},
        },
        "UTC",
    )
    async with open_crawler(browser=browser_path) as crawl:
        done = await crawl(site.url(), engine="browser", login=task.definition.login)
    assert (done.paths, len(site.requests("/login")), site.requests("/logout")) == ({"/", "/a", "/b"}, 1, [])


async def test_links_with_www_are_the_sites_own(crawl, site):
    site.serve("/", page(f"https://www.docs.test:{site.port}/a"))
    serve_pages(site, "/a")
    own = f"http://docs.test:{site.port}/"
    assert (await crawl(own)).urls == [own, f"{own}a"]


async def test_a_move_to_www_is_taken_over(crawl, site):
    www = f"http://www.docs.test:{site.port}/"
    moved, home = Response("", 301, headers={"Location": www}), Response(page("/a"))
    site.handle("/", lambda request: home if request.headers["Host"].startswith("www") else moved)
    serve_pages(site, "/a")
    assert (await crawl(www.replace("www.", ""))).urls == [www, f"{www}a"]


async def test_a_redirect_or_a_canonical_link_names_the_page(crawl, site):
    site.serve("/", page("old", "print", "away", "?from=menu", head="<title>Home</title>" + canonical("/")))
    redirect(site, "/old", "/new", 301)
    site.serve("/print", page(head=canonical("/article")))
    serve_pages(site, "/new", "/article")
    with Site() as other:
        redirect(site, "/away", other.url())
        serve_pages(other, "/")
        assert (await crawl(site.url())).paths == {"/", "/new", "/article"}


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


async def test_a_wrong_canonical_link_hides_no_page(crawl, site):
    wrong = {"a": "/v1/", "b": "/v1/missing", "c": "/v2/c", "d": "/v1/e", "e": "/v1/d", "?page=f": "/v1/"}
    site.serve("/v1/", page(*wrong, head="<title>Home</title>"))
    for name, named in wrong.items():
        site.serve(f"/v1/{name}", page(head=f"<title>{name}</title>{canonical(named)}"))
    assert (await crawl(site.url("/v1/"))).paths == {"/v1/", *(f"/v1/{name}" for name in wrong)}


async def test_a_site_that_has_moved_is_followed_without_its_credentials(crawl, site):
    with Site() as other:
        redirect(site, "/docs", other.url("/manual/"), 301)
        other.serve("/manual/", page("a", "/shop"))
        serve_pages(other, "/manual/a")
        done = await crawl(site.url("/docs"), headers=(("X-Team", "blue"),))
    assert done.urls == [other.url("/manual/"), other.url("/manual/a")]
    assert not any("X-Team" in seen.headers for seen in other.requests())


async def test_a_redirect_to_the_home_page_does_not_widen_the_site(crawl, site):
    redirect(site, "/docs/", "/")
    site.serve("/", page("/shop"))
    done = await crawl(site.url("/docs/"))
    assert (done.paths, site.requests("/shop")) == (set(), [])
    assert "which is not below it" in done.listing.found.note


async def test_included_pages_are_found_through_others_and_excluded_ones_are_not_fetched(crawl, site):
    site.serve("/", page("/reference", "/old/index"))
    site.serve("/reference", page("/api/a", "/api/draft"))
    site.serve("/api/a", page("/api/b", "/blog"))
    serve_pages(site, "/api/b")
    done = await crawl(site.url(), include=("/api/*",), exclude=("old", site.url("/api/draft")))
    assert done.paths == {"/api/a", "/api/b"}
    assert site.requests("/old/index") == site.requests("/api/draft") == []


@pytest.mark.parametrize(("limit", "over"), [(5, True), (6, False)])
@pytest.mark.parametrize("listed", [True, False])
async def test_reaching_the_limit_is_known(crawl, site, limit, over, listed):
    paths = [f"/{name}" for name in "abcde"]
    site.serve("/", page(*([] if listed else paths)))
    site.serve("/sitemap.xml", urlset(*map(site.url, paths * listed)), content_type=XML)
    serve_pages(site, *paths)
    done = await crawl(site.url(), limit=limit)
    assert (len(done.urls), done.pages.over_limit) == (limit, over)


async def test_an_endless_index_of_sitemaps_is_cut_short(crawl, site, monkeypatch):
    monkeypatch.setattr("browser_worker.discovery.listing.MAX_SITEMAPS", 7)
    site.handle("/sitemap.xml", lambda _: Response(sitemap_index(f"?n={len(site.requests())}"), 200, XML))
    serve_pages(site, "/")
    done = await crawl(site.url())
    assert (len(site.requests("/sitemap.xml")), done.paths) == (7, {"/"})
    assert done.listing.found.note == "only the first 7 sitemaps were read"


@pytest.mark.browser
async def test_links_that_scripts_write_are_followed(browser_path, site):
    site.serve("/", "<body>Home<script>document.write('<a href=/' + 'a>a</a>')</script></body>")
    serve_pages(site, "/a")
    async with open_crawler(browser=browser_path) as crawl:
        assert (await crawl(site.url(), engine="auto")).paths == {"/", "/a"}
