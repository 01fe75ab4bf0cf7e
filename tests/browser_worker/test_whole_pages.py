"""Both engines follow refreshes, keep escapes, and take nothing less than the page for the page."""

import pytest
import pytest_asyncio

from pagebell_core.errors import Retry
from tests.browser_worker.fetching import open_runner, redirect
from tests.support.site import Site

pytestmark = pytest.mark.asyncio(loop_scope="module")

UNSIZED = {"Content-Length": None}
START = "<!doctype html><html><head><title>Notices</title></head><body><p>One</p>"
WHOLE = f"{START}<p>Two</p></body></html>"


@pytest_asyncio.fixture(
    scope="module", loop_scope="module", params=["http", pytest.param("browser", marks=pytest.mark.browser)]
)
async def runner(request):
    browser = request.getfixturevalue("browser_path") if request.param == "browser" else None
    async with open_runner(browser=browser) as runner:
        runner.engine = request.param
        yield runner


def meta(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


@pytest.mark.parametrize(
    ("header", "markup", "text"),
    [
        ("0; url=/real", "", "Real"),
        ("8,URL = 'real'", "", "Real"),
        (None, meta("3.5;/old/../real?a=1&amp;b=2"), "Real"),
        (None, "<base href=/sub/>" + meta("5; url=real"), "Below"),
        ("0", "", "Here"),
        ("1; url=/#top", "", "Here"),
        ("600; url=/real", "", "Here"),
        ("0; url=mailto:ann@example.com", "", "Here"),
        ("soon; url=/real", "", "Here"),
        (None, meta("60"), "Here"),
        (None, f"<noscript>{meta('0; url=/real')}</noscript><!-- {meta('0; url=/real')} -->", "Here"),
        ("9; url=/slide", "", "Here"),
    ],
)
async def test_a_refresh_is_followed_if_it_soon_leads_elsewhere(runner, site, header, markup, text):
    site.serve("/", f"{markup}<p>Here", headers={"Refresh": header})
    site.serve("/real", "<p>Real")
    site.serve("/sub/real", "<p>Below")
    site.serve("/slide", "<p>Slide", headers={"Refresh": "9; url=/"})
    assert await runner.text(site.url()) == text


async def test_a_refresh_may_lead_to_a_file(runner, site):
    site.serve("/", "<p>Wait", headers={"Refresh": "2; url=/file"})
    site.serve("/file", "a,b", content_type="text/csv")
    assert await runner.text(site.url()) == "a,b"


async def test_a_refresh_keeps_the_rules_of_a_redirect(runner, site, public_site):
    site.serve("/a", "<p>A", headers={"Refresh": "0; url=/b"})
    redirect(site, "/b", "/a")
    assert (await runner.failure(site.url("/a"))).kind == "redirect_loop"
    public_site.serve("/", meta(f"0; url={site.url('/inside')}") + "<p>Wait")
    assert (await runner.failure(public_site.url())).kind == "address"
    assert site.requests("/inside") == []
    with Site() as other:
        other.serve("/", "<p>There")
        site.serve("/", "<p>Wait", headers={"Refresh": f"0; url={other.url()}"})
        options = {
            "headers": (("X-Team", "blue"),),
            "basic_auth": ("ann", "pw"),
            "method": "POST",
            "body": "q=1",
        }
        assert await runner.text(site.url(), **options) == "There"
        [seen] = other.requests("/")
    assert (seen.method, seen.headers["X-Team"], seen.headers["Authorization"]) == ("GET", None, None)


async def test_an_address_keeps_its_escapes(runner, site):
    query = "?sig=a%2Fb%3a%40%2C%7E+%2B%3D&list[]=1|2"
    redirect(site, "/a%2Fb%2c/in", f"next%3A{query}")
    site.serve("/a%2Fb%2c/next%3A", "<p>Wait", headers={"Refresh": f"0; url=./%28end%29{query}"})
    site.serve("/a%2Fb%2c/%28end%29", "<p>Report")
    assert await runner.text(site.url(f"/x/../a%2Fb%2c/in{query}&q=é b#top")) == "Report"
    assert [seen.path for seen in site.requests()] == [
        f"/a%2Fb%2c/in{query}&q=%C3%A9%20b",
        f"/a%2Fb%2c/next%3A{query}",
        f"/a%2Fb%2c/%28end%29{query}",
    ]


@pytest.mark.parametrize("status", [202, 206])
async def test_a_success_without_the_page_fails_unless_it_is_accepted(runner, site, status):
    site.serve("/", "<p>Part", status=status)
    failure = await runner.failure(site.url())
    assert (failure.kind, failure.retry) == ("http_status", Retry.TRANSIENT)
    assert f"add {status} to acceptStatus" in failure.message
    assert await runner.text(site.url(), accept_status=(status,)) == "Part"


async def test_a_range_that_the_task_asks_for_is_content(runner, site):
    site.serve("/", "<p>Part", status=206, headers={"Content-Range": "bytes 0-6/99"})
    assert await runner.text(site.url(), headers=(("Range", "bytes=0-6"),)) == "Part"


@pytest.mark.parametrize("rest", ["", "<p>Tw", "<p cla", "<script>write('</body></html>'); wri"])
async def test_html_that_is_cut_off_without_a_length_fails(runner, site, rest):
    site.serve("/", WHOLE, headers=UNSIZED)
    ending = (await runner.success(site.url())).ending
    site.serve("/", START + rest, headers=UNSIZED)
    failure = await runner.failure(site.url(), ending=ending)
    assert (failure.kind, failure.retry) == ("cut_off", Retry.TRANSIENT)


async def test_a_large_page_is_measured_again_once_it_has_grown(runner, site):
    rows, ending = "<p>Row</p>" * 2000, None
    for kept, lost in (("", "<p>a</p>"), ("", "<p>bcd</p>"), ("<p>More</p>" * 3, "<p>a</p>")):
        site.serve("/", f"{START}{rows}{kept}{lost}</body></html>", headers=UNSIZED)
        ending = (await runner.success(site.url(), ending=ending)).ending
        site.serve("/", START + rows + kept, headers=UNSIZED)
        assert (await runner.failure(site.url(), ending=ending)).kind == "cut_off"


async def test_html_that_used_to_be_closed_and_ends_inside_a_tag_fails_despite_a_length(runner, site):
    site.serve("/", WHOLE)
    ending = (await runner.success(site.url())).ending
    site.serve("/", f"{START}<p cla")
    assert (await runner.failure(site.url(), ending=ending)).kind == "cut_off"


@pytest.mark.parametrize(
    ("before", "after", "headers"),
    [
        (f"{START}<p>Two", START, UNSIZED),
        (WHOLE, f"{START}<p>Three</p>\n", UNSIZED),
        (WHOLE, START, {}),
        (WHOLE, "<p>Closed for the summer", UNSIZED),
    ],
)
async def test_a_page_that_only_omits_its_closing_tags_is_read(runner, site, before, after, headers):
    site.serve("/", before, headers=UNSIZED)
    first = await runner.success(site.url())
    site.serve("/", after, headers=headers)
    assert (await runner.success(site.url(), ending=first.ending)).text_hash != first.text_hash
