"""A failing target shows wherever its owner looks, and nowhere else."""

from selectolax.lexbor import LexborHTMLParser

from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.ids import id_of
from tests.browser_worker.fetching import PUBLIC, stand_in_policy
from tests.pagebell.channels.sending import change, received, send, set_channel
from tests.support.site import Site

WORDS = "token revoked by"
PAGES = (
    "/",
    "/tasks",
    "/tasks/1",
    "/tasks/1/alerts",
    "/tasks/1/edit",
    "/channels",
    "/account",
    "/add",
    "/api/v1",
)


async def pages_that_tell(visitor, paths=PAGES):
    pages = {path: LexborHTMLParser((await visitor.get(path)).text) for path in paths}
    assert not any(page.css("main script:not([src]), main .notice b") for page in pages.values())
    return [
        path for path, page in pages.items() if any(WORDS in each.text() for each in page.css("main .notice"))
    ]


def test_show_and_list_tell_of_a_failing_target(cli, site):
    site.serve("/page", "one")
    cli("add", site.url("/page"), "--name", "page", "--notify", site.url("/revoked"))
    site.serve("/page", "two")
    cli("check", "page", expect=None)
    listed = cli("list")
    assert ("alerts failing" in listed.out, WORDS in listed.err) == (True, True)
    assert WORDS in cli("show", "page").out.partition("Failing")[2]


async def test_every_page_tells_until_a_test_arrives(web, site):
    await set_channel(web.bench, site.url("/revoked"))
    await web.bench.add(notify=["channel:ops", site.url("/a")])
    await change(web.bench, "one", "two")
    await send(web.bench)
    assert await pages_that_tell(web.client, [*PAGES, "/system"]) == [*PAGES, "/system"]
    [failing] = (await web.client.get("/api/v1/tasks/1/summary")).json()["failingTargets"]
    assert (failing["target"], failing["status"]) == (f"channel:ops ({site.url('/revoked')})", "paused")
    assert WORDS in failing["error"]
    site.serve("/revoked", "ok")
    assert [each["status"] for each in (await web.client.post("/api/v1/channels/ops/test")).json()] == [
        "sent"
    ]
    assert await pages_that_tell(web.client) == []
    await send(web.bench)
    assert received(site, "/revoked")[-1] == "two"


async def test_a_corrected_address_ends_the_banner(web, site):
    await set_channel(web.bench, site.url("/revoked"))
    await web.bench.add(notify=["channel:ops"])
    await change(web.bench, "one", "two")
    await send(web.bench)
    await set_channel(web.bench, site.url("/a"))
    assert await pages_that_tell(web.client) == []


async def test_another_member_with_the_same_address_is_told_nothing(web, monkeypatch):
    monkeypatch.setattr(AddressPolicy, "of", lambda _: stand_in_policy({"hook.example": [PUBLIC]}))
    ann, bob, admin = await web.as_member(), await web.as_member("bob@example.com"), await web.as_admin()
    with Site(PUBLIC) as site:
        site.serve("/", f"{WORDS} admin", status=401, content_type="text/plain")
        url = f"http://hook.example:{site.port}/"
        for visitor in (ann, bob):
            await visitor.put("/api/v1/channels/ops", json={"urls": [url]})
        await web.bench.add(notify=["channel:ops"], userId=id_of(ann.user_key))
        await change(web.bench, "one", "two")
        await send(web.bench)
    assert await pages_that_tell(ann) == list(PAGES)
    assert await pages_that_tell(bob) == []
    assert (await bob.get("/api/v1/channels/ops")).json()["recipients"][0]["status"] == "untried"
    assert await pages_that_tell(admin, ["/", "/tasks/1"]) == ["/tasks/1"]


async def test_without_a_mail_server_a_task_says_so_once(web):
    await web.bench.add(notify=["mailto:ann@example.com,bob@example.com"])
    await change(web.bench, "one", "two")
    await send(web.bench)
    assert len((await web.client.get("/api/v1/tasks/1/summary")).json()["failingTargets"]) == 2
    for path in ("/tasks/1", "/tasks/1/alerts", "/tasks/1/diff"):
        notices = LexborHTMLParser((await web.client.get(path)).text).css("main .notice")
        assert ["no mail server" in each.text() for each in notices] == [True], path
