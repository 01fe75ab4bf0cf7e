"""News that a site hands out only once is kept, although plain HTTP asks before the browser does."""

import json
import secrets

import pytest

from tests.browser_worker.fetching import redirect
from tests.browser_worker.rendering import MARKS, scripted
from tests.browser_worker.test_recheck import (  # noqa: F401
    CORS,
    JSON,
    SCRIPT,
    answer,
    elsewhere,
    shared_runner,
    showing,
    watch,
)
from tests.support.site import Response

pytestmark = MARKS


class Inbox(list):
    """Holds news until the next request takes all of it."""

    def take(self):
        text = " ".join(self) or "nothing"
        self.clear()
        return text


def in_data(site, _, inbox):
    site.handle("/data", lambda _: answer(inbox.take()))


def beside_a_new_id(site, _, inbox):
    site.handle("/data", lambda _: answer(inbox.take(), id=secrets.token_hex()))


def in_place_of_an_empty_answer(site, _, inbox):
    site.serve("/", scripted("fetch('/data').then(r => r.text()).then(t => p.textContent = t || 'nothing')"))
    site.handle("/data", lambda _: Response(inbox.take(), 200, "text/plain") if inbox else Response("", 204))


def behind_a_redirect_and_a_cache_buster(site, _, inbox):
    site.serve("/", scripted(showing("'/old?_=' + Date.now()")))
    redirect(site, "/old", "/data")
    in_data(site, _, inbox)


def in_another_sites_graphql(site, other, inbox):
    options = {"method": "POST", "headers": {"Content-Type": JSON}, "body": '{"query": "{ unread }"}'}
    site.serve("/", scripted(showing(f"'{other.url('/data')}', {json.dumps(options)}")))
    other.handle("/data", lambda request: answer(inbox.take() if request.method == "POST" else ""))


def in_a_script(site, _, inbox):
    site.serve("/", "<p id=p></p><script src=/a.js></script>")
    site.handle("/a.js", lambda _: Response(f"p.textContent = '{inbox.take()}'", 200, SCRIPT))


def in_a_frame(site, _, inbox):
    site.serve("/", "<iframe src=/a></iframe>")
    site.handle("/a", lambda _: Response(f"<p>{inbox.take()}"))


def in_a_document_with_a_token(site, _, inbox):
    page = "<meta name=csrf content={}><p>{}</p><script>fetch('/data').then(r => r.text())</script>"
    site.handle("/", lambda _: Response(page.format(secrets.token_hex(), inbox.take())))


def in_a_document_with_a_nonce(site, _, inbox):
    def page(_):
        nonce = f"a{secrets.token_hex()}"
        script = f"<script nonce={nonce}>{showing(value='b.lang')}</script>"
        policy = {"Content-Security-Policy": f"script-src 'nonce-{nonce}'"}
        return Response(f"<b id=b lang='{inbox.take()}'></b><p id=p>Loading</p>{script}", headers=policy)

    site.handle("/", page)


@pytest.mark.parametrize(
    "serve",
    [
        in_data,
        beside_a_new_id,
        in_place_of_an_empty_answer,
        behind_a_redirect_and_a_cache_buster,
        in_another_sites_graphql,
        in_a_script,
        in_a_frame,
        in_a_document_with_a_token,
        in_a_document_with_a_nonce,
    ],
)
async def test_news_that_comes_once_is_read(watch, site, elsewhere, serve):  # noqa: F811
    serve(site, elsewhere, inbox := Inbox())
    task = watch()
    await task.engines(2)
    for news in ("Grüße", "4711"):
        inbox.append(news)
        assert await task.reads(news)
    assert await task.reads("nothing")


@pytest.mark.parametrize(
    "page", ["<p>{}</p><script>let a = 1</script>", scripted("const news = '{}'; p.textContent = news")]
)
@pytest.mark.parametrize(("cookies", "expected"), [((("visitor", "7"),), "sale"), ((), "nothing")])
async def test_auto_keeps_a_known_visitors_news(watch, site, page, cookies, expected):  # noqa: F811
    inbox = Inbox()
    site.handle("/", lambda _: Response(page.format(inbox.take())))
    task = watch(engine="auto", cookies=cookies)
    await task.check()
    inbox.append("sale")
    assert await task.reads(expected)


async def test_news_is_read_where_nothing_else_matches_the_selector(watch, site):  # noqa: F811
    site.serve("/", scripted(showing() + "setTimeout(() => p.textContent == 'nothing' && p.remove(), 100)"))
    in_data(site, None, inbox := Inbox(["first"]))
    task = watch(selector="p")
    assert await task.reads("first")
    inbox.append("second")
    assert await task.reads("second")


@pytest.mark.parametrize("noise", [lambda: "", secrets.token_hex])
async def test_what_only_plain_http_gets_is_not_rendered(watch, site, noise):  # noqa: F811
    task = watch()
    assert await task.engines(2) == "Bh"

    def data(request):
        return answer("one") if request.headers["sec-fetch-mode"] else answer("denied", id=noise())

    site.handle("/data", data)
    assert [await task.reads("one") for _ in range(2)] == [True, True]


@pytest.mark.parametrize("engine", ["browser", "auto"])
async def test_a_page_that_turns_plain_http_away_once_is_no_news(watch, site, engine):  # noqa: F811
    page, refusals = scripted(showing()), []
    site.handle("/", lambda _: Response(refusals.pop() if refusals else page))
    task = watch(engine=engine)
    await task.check()
    refusals.append("<h1>Come back later</h1><script>let a = 1</script>")
    assert await task.reads("one")
    assert not refusals


@pytest.mark.parametrize("fault", [{"items": [], "total": 0}, {"error": "Too many requests at once"}])
async def test_one_faulty_answer_is_no_news(watch, site, fault):  # noqa: F811
    faults, items = [], {"items": ["red", "green", "blue"], "total": 3}
    site.serve("/", scripted(showing(value="data.items?.join(' ') || 'No results'")))
    site.handle("/data", lambda _: Response(json.dumps(faults.pop() if faults else items), content_type=JSON))
    task = watch()
    await task.check()
    faults.append(fault)
    assert await task.reads("red green blue")
    assert not faults


async def test_a_caches_last_stale_copy_hides_no_change(watch, site):  # noqa: F811
    task, copies = watch(), [answer("one", built=50)]
    await task.check()
    site.handle("/data", lambda _: copies.pop() if copies else answer("two", built=51))
    assert await task.reads("two")


async def test_another_origins_document_is_not_run_as_the_tasks(watch, site, elsewhere):  # noqa: F811
    moves, page = [], scripted(showing())
    site.handle("/", lambda _: moves.pop() if moves else Response(page))
    elsewhere.serve("/", f"<h1>Foreign</h1>{page}")
    task = watch()
    await task.check()
    moves.append(Response("", 302, headers={"Location": elsewhere.url()}))
    assert await task.reads("one")
    assert len(elsewhere.requests()) == 1


async def test_a_lasting_change_is_asked_for_only_twice(watch, site):  # noqa: F811
    task = watch()
    await task.check()
    site.handle("/data", lambda _: answer("two"))
    assert await task.reads("two")
    assert len(site.requests("/data")) == 1 + 2
