"""Sites in the dashboard, and their preview in the API."""

import html

import pytest
from playwright.async_api import expect
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.checks.requests import check_now
from pagebell.operations.tasks.editing import add_task, load_task
from tests.browser_worker.crawling import page as linking_page
from tests.pagebell.web.test_editor import form_in, text_in
from tests.support.documentation_site import DocumentationSite
from tests.support.web import open_live, sqlite_only

SITE = "/tasks/docs"


@pytest.fixture
async def idle(store):
    """The dashboard on the real clock, where `check_now` runs the rounds."""
    async with open_live(store, roles=()) as opened:
        yield opened


async def watch(web, site, count):
    docs = DocumentationSite(site, count)
    document = await add_task(web.context, {"_id": "docs", "pageURL": docs.url(), "site": True})
    await check_now(web.context, [document], lambda _: None)
    return docs, document


def links_in(response, selector):
    return [(node.text(), node.attrs["href"]) for node in LexborHTMLParser(response.text).css(selector)]


async def test_pages_are_listed_by_their_last_change_and_paged(idle, site, monkeypatch):
    monkeypatch.setattr("pagebell.web.pages.site.PAGE_SIZE", 4)
    docs, document = await watch(idle, site, 6)
    docs.texts[3] = "The cache is faster."
    await check_now(idle.context, [document], lambda _: None)
    first = await idle.client.get(f"{SITE}/pages")
    second = await idle.client.get(links_in(first, "[rel=next]")[0][1])
    names = [name for each in (first, second) for name, _ in links_in(each, ".pages .name")]
    assert (names[0], sorted(names)) == ("Topic 3", [f"Topic {number}" for number in range(6)])
    [(_, diff)] = links_in(first, ".pages a[href$=diff]")
    assert "faster" in (await idle.client.get(diff)).text
    found = await idle.client.get(f"{SITE}/pages", params={"search": "topic-5", "status": "ok"})
    assert [name for name, _ in links_in(found, ".pages .name")] == ["Topic 5"]
    for path in (SITE, "/tasks"):
        assert "6 pages" in (await idle.client.get(path)).text


async def test_a_page_is_excluded_with_a_click_and_by_its_owner_only(idle, site):
    docs, _ = await watch(idle, site, 3)
    listed = await idle.client.get(f"{SITE}/pages", params={"search": "topic-2"})
    own = await idle.client.get(links_in(listed, ".pages .name")[0][1])
    assert not LexborHTMLParser(own.text).css("[formaction$=pause], [formaction$=remove]")
    chosen = {"exclude": LexborHTMLParser(own.text).css_first("[name=exclude]").attrs["value"]}
    admin, stranger = await idle.as_admin(), await idle.as_member()
    assert (await stranger.get(f"{SITE}/pages")).status_code == 404
    assert (await stranger.post(f"{SITE}/pages", data=chosen)).status_code == 404
    after = await admin.post(f"{SITE}/pages?search=topic-2", data=chosen, follow_redirects=True)
    assert text_in(after.text, ".pages .badge") == "excluded"
    assert (await load_task(idle.context, "docs")).fields["site"] == {"exclude": [docs.url(2)]}


@sqlite_only
async def test_the_first_screen_leads_to_a_count_and_then_to_a_site(web, site):
    docs = DocumentationSite(site, 12)
    editor = await web.client.post(
        "/add", data={"pageURL": docs.url(), "choose": "site"}, follow_redirects=True
    )
    values = form_in(editor) | {"exclude": "topic-1*\r\n*.pdf", "limit": "2,000"}
    counted = await web.client.post("/add/draft/site", data=values)
    assert "9 pages, found in sitemaps and links." in counted.json()["html"]
    added = await web.client.post("/add", data=values)
    document = await load_task(web.context, added.headers["location"].removeprefix("/tasks/"))
    assert document.fields["site"] == {"exclude": ["topic-1*", "*.pdf"], "limit": 2000}


@sqlite_only
@pytest.mark.parametrize(
    ("stored", "edits", "expected"),
    [
        (True, {"alias": "Docs"}, True),
        (True, {"include": "/api/"}, {"include": ["/api/"]}),
        ({"exclude": "old", "limit": 5}, {"limit": ""}, {"exclude": "old"}),
        ({"limit": 5}, {"site": "", "limit": "7"}, None),
        (False, {"site": "site"}, True),
    ],
)
async def test_the_editor_writes_only_what_was_changed(web, stored, edits, expected):
    await add_task(web.context, {"_id": "docs", "pageURL": "https://example.com/", "site": stored})
    values = form_in(await web.client.get(f"{SITE}/edit"))
    assert values["more"].strip() == ""
    assert (await web.client.post(f"{SITE}/edit", data=values | edits)).status_code == 303
    assert (await load_task(web.context, "docs")).fields.get("site") == expected


@sqlite_only
@pytest.mark.parametrize(("control", "value"), [("limit", "many"), ("limit", "50001"), ("include", "(")])
async def test_a_bad_option_is_named_beside_its_control(web, control, value):
    values = form_in(await web.client.get("/add", params={"url": "example.com", "site": "1"}))
    refused = await web.client.post("/add", data=values | {control: value})
    assert refused.status_code == 422 and text_in(refused.text, f"#{control}-error")


@sqlite_only
async def test_the_api_previews_a_site_and_a_member_reaches_nothing_private(web, site):
    site.serve("/", linking_page("/api/a", "/api/b", html.escape("/<b>")))
    for path in ("/api/a", "/api/b", "/%3Cb%3E"):
        site.serve(path, "text")
    task = {"pageURL": site.url(), "site": True}
    assert (await web.client.post("/api/v1/preview", json=task)).json() == {
        "status": "success",
        "count": 4,
        "complete": True,
        "limitReached": False,
        "sample": [site.url(path) for path in ("/", "/%3Cb%3E", "/api/a", "/api/b")],
        "folders": [{"pattern": "/api/", "count": 2}],
        "warnings": [],
    }
    before = len(site.requests())
    refused = await (await web.as_member()).post("/api/v1/preview", json=task)
    assert "private address" in refused.text and len(site.requests()) == before


@sqlite_only
@pytest.mark.browser
@pytest.mark.asyncio(loop_scope="session")
async def test_a_folder_is_excluded_in_the_browser(page, live, site):
    paths = ("/api/a", "/api/b", "/old/a", "/old/b")
    site.serve("/", linking_page(*paths))
    for path in paths:
        site.serve(path, "text")
    await page.goto("/add")
    await page.fill("#pageURL", site.url())
    await page.get_by_role("button", name="Watch the whole site").click()
    await expect(page.locator("[data-site-preview]")).to_contain_text("5 pages", timeout=20_000)
    await page.get_by_role("button", name="Exclude /old/").click()
    await expect(page.locator("[data-site-preview]")).to_contain_text("3 pages", timeout=20_000)
    await page.get_by_role("button", name="Add task").click()
    await expect(page.locator(".facts")).to_contain_text("3 pages", timeout=30_000)
