"""The pages of one task, and the operations behind them."""

import io
import json

import pytest
from msgspec.structs import replace
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.alerts.samples import find_recipients, recipients_of, send_samples
from pagebell.operations.history import replay, timeline
from pagebell.operations.history.rows import compare_checks
from pagebell.operations.history.suggestions import suggest_filters
from pagebell_core.clock import HOUR
from pagebell_core.errors import ForbiddenError, InvalidInputError, NotFoundError
from pagebell_core.ids import id_of
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.task.documents import TaskDocument
from tests.support.bench import KEY, NOT_FOUND
from tests.support.web import sqlite_only


async def shown(web, path, status=200, **query):
    answer = await web.client.get(path, params=query, headers={"Accept": "text/html"})
    assert answer.status_code == status, answer.text
    return LexborHTMLParser(answer.text)


def texts(html, selector):
    return [" ".join(node.text().split()) for node in html.css(selector)]


async def checked(web, *pages, **fields):
    await web.bench.add(**fields)
    return [await web.bench.check(page) for page in pages]


async def test_the_overview_names_the_rule(web):
    await checked(web, "250", when={"below": 200})
    assert "Alerts1 target, when the number is below 200" in texts(await shown(web, "/tasks/1"), ".facts div")


async def test_any_two_checks_compare(web):
    first, same, second, failed, third = await checked(web, "a", "a", "b", NOT_FOUND, "c")

    async def compared(start=None, end=None):
        change = (
            await compare_checks(web.context, KEY, *(row and row.begin_time for row in (start, end)))
        ).change
        return change.previous, change.current

    assert await compared() == ("b", "c")
    assert await compared(end=second) == ("a", "b")
    assert await compared(end=first) == ("", "a")
    assert await compared(end=same) == ("a", "a")
    assert await compared(same) == ("a", "c")
    assert await compared(third, first) == ("c", "a")
    with pytest.raises(InvalidInputError, match="read no text") as refusal:
        await compared(failed)
    assert refusal.value.field == "from"
    for time in (first.begin_time + 1, -1, 10**30):
        await shown(web, "/tasks/1/diff", 404, to=time)


async def test_the_timeline_folds_repeats_and_its_pages_miss_no_check(web, monkeypatch):
    await checked(web, "a", "a", "a", "a", "b", NOT_FOUND, NOT_FOUND, "b", "c")
    whole = await timeline.load_timeline(web.context, KEY)
    assert [(entry.newest.verdict, entry.count) for entry in whole.entries] == [
        ("changed", 1),
        ("unchanged", 1),
        ("failed", 2),
        ("changed", 1),
        ("unchanged", 3),
        ("baseline", 1),
    ]
    monkeypatch.setattr(timeline, "ENTRIES", 3)
    monkeypatch.setattr(timeline, "MAX_ROWS", 2)
    pages = [await timeline.load_timeline(web.context, KEY)]
    while pages[-1].next:
        pages.append(await timeline.load_timeline(web.context, KEY, pages[-1].next))
    assert [sum(entry.count for entry in page.entries) for page in pages] == [2, 2, 2, 2, 1]
    assert (
        texts(await shown(web, "/tasks/1", only="changed"), ".timeline > li > span > .badge")
        == ["changed"] * 2
    )


@sqlite_only
async def test_a_price_has_a_chart_and_a_story(web):
    await checked(
        web, *(f"<p>{each}" for each in ("£9", "$250", "$250", "$1,300", "$200")), price=True, cssSelector="p"
    )
    overview = await shown(web, "/tasks/1")
    assert texts(overview, "figcaption") == ["200.00 USD lowest 200.00 USD · highest 1,300.00 USD"]
    heights = [float(dot.attributes["cy"].rstrip("%")) for dot in overview.css("circle")]
    assert len(heights) == 3
    assert heights[1] < heights[0] < heights[2]
    assert texts(await shown(web, "/tasks/1/diff"), "h2") == ["1300.00 → 200.00 USD (−85%)"]


@sqlite_only
@pytest.mark.parametrize(
    ("pages", "fields", "caption"),
    [
        (["4 seats", "7 seats"], {}, ["7 lowest 4 · highest 7"]),
        (
            ["Row 1: 4 left", "Row 1: 2 left"],
            {"when": {"below": 3, "number": r"(\d+) left"}},
            ["2 lowest 2 · highest 4"],
        ),
        (["Row 1: 4 left", "Row 1: 2 left"], {}, []),
        (["4 seats", "4 seats"], {}, []),
        (["<html lang=de>1.099 €", "<html lang=de>899 €"], {}, ["899 lowest 899 · highest 1,099"]),
        (["<html lang=es>1.099 plazas", "<html lang=es>899 plazas"], {}, ["899 lowest 899 · highest 1,099"]),
        (["Rating 4.5", "Rating 4.7"], {}, ["4.7 lowest 4.5 · highest 4.7"]),
        (["May sale: $20", "May sale: $15"], {}, ["15 lowest 15 · highest 20"]),
        (["v1.2", "v1.3"], {}, []),
        (["Version 7", "Version 8"], {}, []),
        (["Python 3.9", "Python 3.10"], {}, []),
        (["Python 3.11", "Python 3.12", "Python 4.0"], {}, []),
        (["Lake 4.5", "Lake 4.4"], {}, ["4.4 lowest 4.4 · highest 4.5"]),
        (["2.1", "2.1.1", "2.2"], {}, []),
        (["1.20.300", "1.21.100"], {}, []),
        (["Closed until 14 March", "Closed until 28 March"], {}, []),
        (["Stand: 3. Mai", "Stand: 7. Juni"], {}, []),
        (["Bis 14.03.", "Bis 28.03."], {}, []),
        (["Edition 2029", "Edition 2030"], {}, []),
    ],
)
async def test_a_number_has_a_chart_where_it_is_clear_which(web, pages, fields, caption):
    await checked(web, *pages, **fields)
    assert texts(await shown(web, "/tasks/1"), "figcaption") == caption


@sqlite_only
async def test_pause_snooze_and_remove(web):
    await checked(web, "a")
    await web.client.post("/tasks/1/pause")
    assert texts(await shown(web, "/tasks/1"), "h1 .badge") == ["paused"]
    await web.client.post("/tasks/1/resume")
    assert (await web.client.post("/tasks/1/snooze", data={"duration": "soon"})).status_code == 422
    await web.client.post("/tasks/1/snooze", data={"duration": "8h"})
    await web.bench.check("b")
    assert texts(await shown(web, "/tasks/1/alerts"), ".alerts .badge") == ["held"]
    await web.client.post("/tasks/1/snooze", data={"duration": "off"})
    await web.bench.poll()
    assert texts(await shown(web, "/tasks/1/alerts"), ".alerts .badge") == ["waiting"]
    await web.client.post("/tasks/1/remove")
    await shown(web, "/tasks/1", 404)


@sqlite_only
async def test_check_now_works_without_a_service(web, site):
    site.serve("/", "fetched by the dashboard")
    await web.bench.add(pageURL=site.url())
    assert "no service is running" in (await shown(web, "/tasks/1")).text()
    await web.client.post("/tasks/1/check")
    assert texts(await shown(web, "/tasks/1"), ".text-now") == ["fetched by the dashboard"]


async def test_an_invalid_task_has_pages_that_say_what_is_wrong(web):
    await web.store.tasks.insert([TaskDocument(KEY, {"_id": 1, "pageURL": "javascript:alert(1)", "tags": 5})])
    for below, status in (("", 200), ("/alerts", 200), ("/noise", 422), ("/ignore", 200)):
        html = await shown(web, f"/tasks/1{below}", status)
        assert "pageURL" in texts(html, ".notice.bad")[0]
        assert not html.css("a[href^=javascript]")
    await shown(web, "/tasks/1/ignore", 422, pattern="a")


@sqlite_only
async def test_no_page_shows_a_credential(web):
    secrets = {
        "pageURL": "http://ann:hunter2@127.0.0.1:1/",
        "notify": ["http://bob:hunter2@127.0.0.1:1/hook"],
    }
    *_, row = await checked(web, "a", "b", headers={"Authorization": "hunter2"}, **secrets)
    for below in ("", "/diff", "/alerts", "/noise"):
        assert "hunter2" not in (await shown(web, f"/tasks/1{below}")).html
    assert await web.store.blobs.get(KEY, row.definition)
    await shown(web, f"/tasks/1/screenshots/{row.definition}", 404)


@sqlite_only
async def test_screenshots_show_before_and_after_with_the_change_outlined(web):
    [row] = await checked(web, "a")
    blobs = []
    for colour in ("white", "black"):
        picture, file = Image.new("RGB", (200, 200), "white"), io.BytesIO()
        picture.paste(colour, (80, 80, 120, 120))
        picture.save(file, "PNG")
        blobs.append(blob_of(KEY, file.getvalue()))
    await web.store.blobs.put(blobs, web.clock())
    pictures = {"previous_screenshot_hash": blobs[0].hash, "screenshot_hash": blobs[1].hash}
    later = replace(row, id="later", begin_time=row.begin_time + HOUR, verdict="changed", **pictures)
    await web.store.history.add([later])
    sources = [image.attributes["src"] for image in (await shown(web, "/tasks/1/diff")).css(".shots img")]
    before, after = [Image.open(io.BytesIO((await web.client.get(source)).content)) for source in sources]
    assert before.getpixel((100, 100))[1] > 200 > 50 > after.getpixel((100, 100))[1]
    assert before.getpixel((73, 100))[1] < 100


@sqlite_only
async def test_the_backtest_sorts_past_changes_and_saves_nothing(web):
    await checked(
        web, *(f"<p>{views} views<p>{news}" for views, news in [(1, "shut"), (2, "shut"), (3, "open")])
    )
    html = await shown(web, "/tasks/1/ignore", text="3", after=" views")
    assert "1 alert instead of 2" in html.text()
    assert texts(html, "[aria-label=Silenced] .line") == ["1 views", "2 views"]
    assert texts(html, "[aria-label=Kept] .line") == ["shut", "open"]
    assert "ignore" not in (await web.bench.document()).fields
    assert "matches nothing" in (await shown(web, "/tasks/1/ignore", pattern="absent")).text()


@sqlite_only
async def test_a_bad_pattern_is_explained_and_kept_and_a_good_one_is_saved_once(web):
    await checked(web, "Only $20 today", ignore="own")
    html = await shown(web, "/tasks/1/ignore", 422, pattern="(a")
    assert html.css_first("#pattern").attributes["value"] == "(a"
    assert "not a regular expression" in texts(html, "[role=alert]")[0]
    assert "looks like a price" in (await shown(web, "/tasks/1/ignore", pattern=r"\d+")).text()
    answers = [
        await web.client.post("/tasks/1/ignore", data={"pattern": each}) for each in ("(a", "b ", "b ")
    ]
    assert [answer.status_code for answer in answers] == [422, 303, 303]
    assert (await web.bench.document()).fields["ignore"] == ["own", "b "]


@sqlite_only
async def test_a_pattern_whose_backtest_takes_too_long_can_be_saved_untried(web, monkeypatch):
    await checked(web, "a", "b")
    monkeypatch.setattr(replay, "TURN_SECONDS", 0)
    assert texts(await shown(web, "/tasks/1/ignore", 422, pattern="a"), "#effect button") == [
        "Save it untried"
    ]
    assert "pagebell suggest" in texts(await shown(web, "/tasks/1/noise", 422), "[role=alert]")[0]


@sqlite_only
async def test_a_suggestion_is_applied_as_it_was_shown(web):
    def page(minutes):
        return f"<p>The bridge is closed until further notice.<p>Updated {minutes} minutes ago"

    await checked(web, *map(page, range(2, 9)))
    filters = (await shown(web, "/tasks/1/noise")).css_first("[name=filters]").attributes["value"]
    for bad in ("[", "[]", '{"ignore": [{}]}'):
        assert (await web.client.post("/tasks/1/noise", data={"filters": bad})).status_code == 422
    await web.client.post(
        "/tasks/1/noise", data={"filters": json.dumps(json.loads(filters) | {"paused": True})}
    )
    assert "paused" not in (await web.bench.document()).fields
    assert [(await web.bench.check(page(minutes))).verdict for minutes in (20, 30)] == ["unchanged"] * 2


@sqlite_only
async def test_a_member_tests_only_their_own_targets_and_never_a_private_address(web, site):
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    document = await web.bench.add(userId=id_of(ann.user_key), notify=[site.url("/hook")])
    for context in (ann.context, web.context):
        [receipt] = await send_samples(context, await recipients_of(context, document))
        assert "127.0.0.1" in receipt.error
    assert site.requests() == []
    for operation in (recipients_of, suggest_filters):
        with pytest.raises(NotFoundError):
            await operation(bob.context, document)
    for words in ([], [site.url("/hook")]):
        with pytest.raises(ForbiddenError):
            await find_recipients(ann.context, words, [])
