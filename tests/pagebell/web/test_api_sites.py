"""A site and its pages through the REST API."""

from tests.support.api import Api
from tests.support.documentation_site import DocumentationSite


async def test_a_site_is_created_checked_and_narrowed(live, site):
    api, docs = Api(live.client), DocumentationSite(site, 5)
    await api.post("/tasks", {"_id": "docs", "pageURL": docs.url(), "site": True, "paused": True}, expect=201)
    assert (await api.post("/tasks/docs/check", wait=30))["reason"] == "the first round found 5 pages"
    docs.texts[3] = "The cache is faster."
    assert (await api.post("/tasks/docs/check", wait=30))["reason"] == "1 page changed"

    changed, *others = await api.all("/tasks/docs/pages", limit=2)
    assert (changed["pageURL"], changed["verdict"], len(others)) == (docs.url(3), "changed", 4)
    assert (await api.get("/tasks/docs/summary"))["site"]["pages"] == 5
    assert (await api.get(f"/tasks/{changed['_id']}/summary"))["pageOf"] == "docs"
    assert [task["_id"] for task in await api.all("/tasks")] == ["docs"]
    assert "a page of a site" in (await api.refusal("DELETE", f"/tasks/{changed['_id']}"))["message"]

    await api.send("DELETE", f"/tasks/docs/pages/{changed['_id']}", expect=204)
    assert (await api.get("/tasks/docs"))["site"] == {"exclude": [docs.url(3)]}
    assert [page["_id"] for page in await api.all("/tasks/docs/pages", status="excluded")] == [changed["_id"]]
    await api.send("DELETE", "/tasks/docs/pages/none", expect=404)

    stranger = await Api.of(live, await live.as_member())
    for path in ("/tasks/docs/pages", f"/tasks/{changed['_id']}", f"/tasks/{changed['_id']}/summary"):
        await stranger.send("GET", path, expect=404)
    await stranger.send("DELETE", f"/tasks/docs/pages/{others[0]['_id']}", expect=404)


async def test_only_a_site_has_pages(web):
    api = Api(web.client)
    await api.create(_id=1)
    assert "not a site" in (await api.refusal("GET", "/tasks/1/pages"))["message"]
