"""Minor changes, corrections and switches of the focus, in the dashboard and the API."""

from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.history import replay, timeline
from pagebell.operations.tasks.editing import load_task
from tests.pagebell.web.test_editor import ask, form_in
from tests.pagebell.web.test_task_page import checked, shown, texts
from tests.support.bench import KEY
from tests.support.web import sqlite_only

pytestmark = sqlite_only


def harbour(footer="Imprint", ferry="nine", tip="Bring a coat"):
    return (
        "<nav><a href=/>Home</a> <a href=/map>Map</a></nav><main><h1>Harbour</h1>"
        f"<p>The ferry leaves at {ferry} from the pier.<p id=tip>{tip}</main><footer>{footer}</footer>"
    )


async def press(web, html, label):
    """Send the form of a button as a browser would."""
    [button] = [
        each for each in html.css("button") if each.text() == label and not each.attrs.get("formaction")
    ]
    form, data = button, {}
    while form.tag != "form":
        form = form.parent
    for node in (*form.css("input[type=hidden], input[checked]"), button):
        if name := node.attrs.get("name"):
            data.setdefault(name, []).append(node.attrs["value"])
    answer = await web.client.post(form.attrs["action"], data=data, follow_redirects=True)
    assert answer.status_code < 500
    return LexborHTMLParser(answer.text)


async def corrections(web):
    fields = (await web.bench.document()).fields
    return [fields.get(name) for name in ("focus", "matters", "furniture")]


async def test_this_matters_shows_its_backtest_holds_and_can_be_removed(web):
    await checked(web, harbour(), harbour("Terms"))
    html = await press(web, await shown(web, "/tasks/1/diff"), "This matters")
    assert "1 alert instead of 0" in html.text()
    assert not (await web.bench.check(harbour("Jobs"))).minor
    html = await shown(web, "/tasks/1")
    assert texts(html, ".corrections span code") == ["footer"]
    await press(web, html, "Remove")
    assert (await web.bench.check(harbour("Press"))).minor


async def test_undo_restores_the_focus_and_the_opposite_correction(web):
    await checked(web, harbour(), harbour(tip="Bring a hat"), focus="page", matters=["p#tip", "nav"])
    html = await press(web, await shown(web, "/tasks/1/diff"), "This is furniture")
    assert "0 alerts instead of 1" in texts(html, "main [role=status], main [role=alert]")[-1]
    assert await corrections(web) == ["content", ["nav"], ["p#tip"]]
    await press(web, html, "Undo")
    assert await corrections(web) == ["page", ["nav", "p#tip"], None]


async def test_a_correction_that_cannot_be_made_or_takes_too_long_saves_nothing(web, monkeypatch):
    await checked(web, *(f"<body>one {word} three" for word in ("two", "2")))
    page = await shown(web, "/tasks/1/diff")
    assert "Nothing was changed" in (await press(web, page, "This is furniture")).text()
    monkeypatch.setattr(replay, "TURN_SECONDS", 0)
    assert "pagebell mark 1 furniture --check 2" in (await press(web, page, "This is furniture")).text()
    assert await corrections(web) == ["content", None, None]


async def test_a_diff_shows_the_content_before_the_furniture(web):
    first, second = await checked(web, harbour(), harbour("Terms", "ten").replace("Map", "Tides"))
    html = await shown(web, "/tasks/1/diff")
    assert texts(html, "ins") == ["ten", "Tides", "Terms"]
    assert texts(html, ".furniture ins") == ["Tides", "Terms"]
    html = await shown(web, "/tasks/1/diff", **{"from": first.begin_time, "to": second.begin_time})
    assert texts(html, "ins") == ["Tides", "ten", "Terms"]


async def test_the_timeline_folds_minor_changes_with_the_unchanged_checks_between_them(web):
    await checked(web, *map(harbour, "aabbccd"), harbour("d", "ten"), harbour("e", "ten"))
    entries = (await timeline.load_timeline(web.context, KEY)).entries
    assert [(len(each.minor), each.count) for each in entries] == [(1, 1), (0, 1), (3, 5), (0, 1), (0, 1)]
    html = await shown(web, "/tasks/1")
    badges = texts(html, ".timeline li > span > .badge")
    assert badges == ["minor", "changed", "minor", "unchanged", "baseline"]
    assert len(html.css(".timeline details a")) == 3


async def test_many_tasks_are_switched_after_their_backtest(web, monkeypatch):
    await checked(web, harbour(), harbour("Terms"), focus="page")
    await web.bench.add(_id=2, cssSelector="footer")
    ticked = {"task": ["1", "2"], "focus": "content"}
    html = LexborHTMLParser((await web.client.post("/focus", data=ticked)).text)
    tried, left_out = texts(html, ".switches p")
    assert "0 alerts instead of 1" in tried and "not a whole page" in left_out
    assert (await corrections(web))[0] == "page"
    monkeypatch.setattr(replay, "TURN_SECONDS", 0)
    assert "no time to try it" in (await web.client.post("/focus", data=ticked)).text
    assert "Switched the focus of 1 task" in (await press(web, html, "Switch the ticked tasks")).text()
    assert (await corrections(web))[0] == "content"


async def test_the_api_switches_and_corrects(web):
    baseline, _ = await checked(web, harbour(), harbour("Terms"), focus="page")

    async def post(path, **body):
        return (await web.client.post(f"/api/v1{path}", json=body)).json()

    tried = await post("/tasks/1/focus", focus="content", dryRun=True)
    assert (tried["alertsBefore"], tried["alertsAfter"], (await corrections(web))[0]) == (1, 0, "page")
    await post("/tasks/1/focus", focus="content")
    marked = await post("/tasks/1/mark", **{"as": "matters"})
    assert (marked["selectors"], marked["alertsBefore"], marked["alertsAfter"]) == (["footer"], 0, 1)
    refused = await post("/tasks/1/mark", beginTime=baseline.begin_time, **{"as": "furniture"})
    assert refused["error"]["message"] == "that check found no change"
    assert (await post("/bulk/actions", action="focus", taskIds=["1"]))["error"]["field"] == "focus"
    await post("/bulk/actions", action="focus", taskIds=["1"], focus="page")
    assert await corrections(web) == ["page", ["footer"], None]


async def test_the_editor_shows_and_saves_the_same_focus(web, site):
    site.serve("/", harbour())
    blank = form_in(await web.client.get("/add", params={"url": site.url()})) | {
        "engine": "http",
        "anyway": "",
    }
    for values, focus, dimmed in (
        ({}, "content", ["Home Map", "Imprint"]),
        ({"cssSelector": "body"}, None, []),
        ({"focus": "page"}, "page", []),
    ):
        preview = LexborHTMLParser((await ask(web.client, blank | values, load=True))["html"])
        assert texts(preview, ".furniture") == dimmed
        assert texts(preview, "pre")[0].startswith("Home Map Harbour The ferry")
        address = (await web.client.post("/add", data=blank | values)).headers["location"]
        assert (await load_task(web.context, address.removeprefix("/tasks/"))).fields.get("focus") == focus
        assert form_in(await web.client.get(f"{address}/edit"))["focus"] == (focus or "page")
