"""`nextPage` through the command line: one list or one document from several pages."""

import json
from itertools import pairwise

import pytest

from tests.browser_worker.fetching import LINK_LOCAL, PUBLIC, open_runner
from tests.pagebell.lists.boards import document, job, number_of
from tests.support.site import Response, Site

LIST = ("--items", "li.job", "--next-page")


def lines(row):
    assert row["err"] is None
    return row["textContent"].split("\n")


def test_an_item_that_shifts_is_no_change_and_a_failed_page_fails_the_check(board, watcher, engine):
    assert len(lines(watcher.add(board.url, *LIST, *engine))) == 8
    board.add_first("Welder")
    assert watcher.check()["verdict"] == "changed"
    assert watcher.titles == {"added": ["Welder"]}

    board.replaced[2] = Response("Oops", 404)
    row = watcher.check()
    assert (row["verdict"], row["errorKind"]) == ("failed", "http_status")
    assert row["err"].startswith(f"page 2 ({board.url}?page=2): ")

    board.replaced.clear()
    board.per_page = 5
    assert watcher.check()["verdict"] == "unchanged"
    assert len(watcher.alerts) == 1


def test_a_change_on_the_last_page_alone_is_seen_and_replayed(cli, board, watcher):
    watcher.add(board.url, *LIST, "a.on")
    assert watcher.check()["verdict"] == "unchanged"
    board.jobs["Nurse"] = 41_000
    assert watcher.check()["verdict"] == "changed"
    assert watcher.titles == {"changed": ["Nurse"]}
    assert "41,000" in cli("replay", "jobs").out
    assert not any(row["alerted"] for row in cli.json("replay", "jobs", "--ignore", r"€[\d,]+", "--all"))
    cli("replay", "jobs", "--max-pages", 2, expect=1)


@pytest.mark.parametrize(
    "answer",
    [
        Response(document("<p>Something went wrong.</p>")),
        Response(document("<ul class=jobs>" + job("Mason"))[:-60], headers={"Content-Length": 9999}),
        Response("Gone", 410),
    ],
)
def test_a_page_without_its_list_removes_nothing(board, watcher, answer):
    watcher.add(board.url, *LIST, "--accept-status", 410, "--set", "maxAttempts=1")
    board.replaced[3] = answer
    assert watcher.check()["err"].startswith("page 3 ")
    assert watcher.alerts == []


@pytest.mark.parametrize("flags", [(), ("--selector", "main"), ("--selector", "li.job")])
def test_a_document_reads_the_same_wherever_its_pages_end(cli, board, watcher, flags):
    first = watcher.add(board.url, "--next-page", *flags)
    board.per_page = 20
    assert lines(first) == cli("preview", board.url, "--next-page", *flags).out.splitlines()
    assert lines(first).count("Apply") == 8
    for board.per_page in (7, 2):
        assert watcher.check()["verdict"] == "unchanged"


def test_a_login_wall_on_a_later_page_of_a_document_fails_the_check(board, watcher):
    watcher.add(board.url, "--next-page")
    wall = "<title>Sign in</title><h1>Sign in</h1><form><input name=user><input type=password></form>"
    board.replaced[2] = Response(wall)
    assert watcher.check()["verdict"] == "failed"


def test_the_limit_is_said_and_raising_it_alerts_nobody(cli, board, watcher):
    said = "stopped at the limit of 2 pages"
    assert said in cli("preview", board.url, *LIST, "--max-pages", 2).err
    row = watcher.add(board.url, *LIST, "--max-pages", 2)
    assert (len(lines(row)), said in row["reason"]) == (6, True)
    assert said in watcher.check()["reason"]
    cli("edit", "jobs", "--max-pages", 3)
    row = watcher.check()
    assert (row["verdict"], "limit" in row["reason"], watcher.alerts) == ("unchanged", False, [])


@pytest.mark.parametrize("ending", ["link to the first", "repeat of the last", "empty list", "redirect"])
def test_a_list_that_always_links_on_ends(site, board, watcher, ending):
    board.always_links_on = True
    if ending == "link to the first":
        board.replaced[3] = Response(board.page(3).replace("?page=4", "/jobs"))
    elif ending == "repeat of the last":
        board.replaced[4] = Response(board.page(3).replace("page=4", "page=5"))
    elif ending == "redirect":
        board.replaced[4] = Response("", 302, headers={"Location": "/jobs"})
    row = watcher.add(board.url, *LIST)
    assert (len(lines(row)), "limit" in row["reason"]) == (8, False)
    assert len(site.requests("/jobs")) <= 5


def test_a_pinned_item_and_a_position_in_the_links_count_for_nothing(site, board, watcher):
    def answer(request):
        page = board.page(number := number_of(request)).replace(
            "<ul class=jobs>", "<ul class=jobs>" + job("Star")
        )
        for name in ("Star", *board.jobs):
            page = page.replace(f"/job/{name}", f"'/job/{name}?page={number}'")
        return Response(page)

    site.handle("/jobs", answer)
    assert len(lines(watcher.add(board.url, *LIST))) == 9
    board.add_first("Welder")
    watcher.check()
    assert watcher.titles == {"added": ["Welder"]}


def test_a_selector_of_the_link_that_breaks_removes_nothing(board, watcher):
    watcher.add(board.url, *LIST, "a.on")
    board.replaced[1] = Response(board.page(1).replace("class=on", "class=forward"))
    assert "nextPage 'a.on' matched nothing" in watcher.check()["err"]


def test_credentials_stay_with_their_origin_and_a_session_goes_on(site, board, watcher, engine, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_KEY", "open-sesame")
    with Site() as other:
        other.serve("/jobs", document(f"<ul class=jobs>{job('Tailor')}</ul><!-- open-sesame -->"))
        board.replaced[1] = Response(board.page(1), headers={"Set-Cookie": "search=17"})
        board.replaced[2] = Response(
            board.page(2).replace("?page=3", other.url("/jobs?k=${PAGEBELL_SECRET_KEY}"))
        )
        row = watcher.add(board.url, *LIST, "a.on", "--header", "X-Key: ${PAGEBELL_SECRET_KEY}", *engine)
        [foreign] = other.requests("/jobs")
    assert len(lines(row)) == 7
    second = site.requests("/jobs")[1].headers
    assert (second["X-Key"], second["Cookie"]) == ("open-sesame", "search=17")
    assert "open-sesame" not in f"{foreign.path} {foreign.headers}"


async def test_the_address_policy_and_robots_apply_to_every_page():
    with Site(PUBLIC) as public, Site(LINK_LOCAL) as inner:
        public.serve("/", f"<p>One <a rel=next href={inner.url()}>Next</a>")
        public.serve("/a", "<p>One <a rel=next href=/b>Next</a>")
        public.serve("/robots.txt", "User-agent: *\nDisallow: /b", content_type="text/plain")
        async with open_runner() as runner:
            refused = await runner.failure(public.url(), next_page="true", trusted=False)
            forbidden = await runner.failure(public.url("/a"), next_page="true", robots=True)
        assert (refused.message[:6], forbidden.kind) == ("page 2", "robots")
        assert inner.requests() == public.requests("/b") == []


def test_each_page_waits_for_the_sites_rate(cli, site, board, watcher):
    cli.set(site_rate=5)
    watcher.add(board.url, *LIST)
    times = [request.at for request in site.requests("/jobs")]
    assert len(times) == 3
    assert times[-1] - times[1] > 100 and all(a < b for a, b in pairwise(times))


@pytest.mark.parametrize("where", ["member", "header"])
def test_an_api_is_read_across_its_pages(site, watcher, where):
    def answer(request):
        number = number_of(request)
        link = f"/api?page={number + 1}" if number < 3 else None
        body = {
            "data": [{"id": number, "name": f"Job {number}"}],
            "links": {"next": where == "member" and link},
        }
        header = f'</api>; rel="first", <{link}>; rel="next"' if link and where == "header" else None
        return Response(json.dumps(body), content_type="application/json", headers={"Link": header})

    site.handle("/api", answer)
    assert len(lines(watcher.add(site.url("/api"), "--items", "--next-page"))) == 3


@pytest.mark.browser
def test_a_button_that_loads_the_next_page_is_pressed(cli, site, board, watcher, browser_path):
    cli.set(browser=browser_path)
    script = """let page = 0;
        async function turn() {
          const answer = await fetch('/part?page=' + ++page);
          if (answer.ok) list.innerHTML = await answer.text();
          on.disabled = page == 3;
        }
        turn();"""
    pager = "<div class=pagination><button id=on class=next onclick=turn()>›</button></div>"
    site.serve("/app", document(f"<ul id=list></ul>{pager}<script>{script}</script>"))
    site.handle("/part", lambda request: Response(job(f"Job{number_of(request)}") + job("Star")))
    assert len(lines(watcher.add(site.url("/app"), *LIST, "--set", "maxAttempts=1"))) == 4
    site.serve("/part?page=3", "Oops", status=500)
    assert watcher.check()["err"].startswith("page 3: ")


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (("--next-page", "a["), "nextPage"),
        (("--next-page", "--max-pages", 0), "maxPages"),
        (("--next-page", "--price"), "one page"),
        (("--next-page", "--site"), "do not go together"),
    ],
)
def test_what_cannot_work_is_refused(cli, flags, error):
    assert error in cli("add", "https://example.com/", "--no-check", *flags, expect=1).err


@pytest.mark.parametrize("box", [(), ("--selector", "ul.jobs")])
@pytest.mark.parametrize(
    "answer", [Response(document("<ul class=jobs></ul>")), Response("", 302, headers={"Location": "/jobs"})]
)
def test_a_page_that_fails_quietly_is_believed_only_if_it_lasts(board, watcher, answer, box):
    watcher.add(board.url, *LIST, *box, "--set", "maxAttempts=1")
    board.replaced[3] = answer
    assert [watcher.check()["errorKind"] for _ in range(4)] == ["incomplete"] * 3 + [None]


def test_a_list_that_always_links_on_may_lose_items_but_not_its_middle(board, watcher):
    board.always_links_on = True
    watcher.add(board.url, *LIST, "--set", "maxAttempts=1")
    del board.jobs["Cook"]
    watcher.check()
    assert watcher.titles == {"removed": ["Cook"]}
    board.replaced[2] = Response(board.page(9))
    assert watcher.check()["errorKind"] == "incomplete"


@pytest.mark.browser
def test_a_later_page_that_a_script_writes_is_read_by_the_browser(cli, board, watcher, browser_path):
    cli.set(browser=browser_path)
    script = f"<script>document.querySelector('main').innerHTML = '<ul>{job('Tailor')}</ul>'</script>"
    board.replaced[2] = Response(document(script))
    row = watcher.add(board.url, *LIST)
    assert (row["engine"], len(lines(row))) == ("browser", 4)


def test_a_numbered_link_to_an_item_stays_in_a_document(cli, site):
    site.serve("/bugs", "<p><a href=/bugs/12>12</a> Crash</p><div><b>1</b> <a href='?page=2'>2</a></div>")
    site.serve("/bugs?page=2", "<p><a href=/bugs/13>13</a> Typo</p><div><a href=/bugs>1</a> <b>2</b></div>")
    assert cli("preview", site.url("/bugs"), "--next-page").out == "12 Crash\n13 Typo\n"


def test_an_item_that_crosses_the_limit_of_pages_is_no_change(board, watcher):
    watcher.add(board.url, *LIST, "--max-pages", "2")
    board.add_first("Welder")
    watcher.check()
    assert watcher.titles == {"added": ["Welder"]}
    del board.jobs["Cook"], board.jobs["Baker"]
    watcher.check()
    assert watcher.titles == {"removed": ["Baker", "Cook"]}
    board.jobs = {"Roofer": 1, "Tailor": 1, **board.jobs}
    del board.jobs["Driver"]
    watcher.check()
    assert watcher.titles == {"added": ["Roofer", "Tailor"], "removed": ["Driver"]}
