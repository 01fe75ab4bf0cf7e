"""The suggestions and "Ignore this" promise only what their filters do."""

import io

from msgspec.structs import replace
from PIL import Image

from browser_worker.check_run import success_of
from pagebell_content.extract import extract
from pagebell_content.page import Page
from tests.pagebell.web.test_task_page import checked, shown, texts
from tests.support.bench import NOT_FOUND
from tests.support.web import sqlite_only


def hall(views, seats=42):
    return f"<dl><dt>Views<dd>{views}<dt>Seats<dd>{seats}</dl>"


@sqlite_only
async def test_a_selected_counter_leaves_the_other_figures_watched(web):
    await checked(web, hall(10), hall(25), hall(31, seats=3))
    html = await shown(web, "/tasks/1/ignore", text="31")
    assert "1 alert instead of 2" in html.text()
    assert texts(html, "[aria-label=Kept] .line") == ["42", "3"]
    assert texts(html, "#effect .notice") == []


@sqlite_only
async def test_a_pattern_that_erases_too_much_or_silences_nothing_gets_a_warning(web):
    await checked(web, hall(10), hall(25))
    for pattern, warning, buttons in (
        (r"^\d+$", "more than one place", ["Save this filter"]),
        (".*", "erases all", ["Save it anyway"]),
        ("Seats", "silenced no past change", []),
    ):
        html = await shown(web, "/tasks/1/ignore", pattern=pattern)
        assert warning in " ".join(texts(html, "#effect .notice"))
        assert texts(html, "#effect button") == buttons


@sqlite_only
async def test_a_selection_in_a_list_is_silenced(web):
    await checked(web, *(f"<ul><li>Kettle<p>{n}</ul>" for n in (10, 25)), items="li")
    html = await shown(web, "/tasks/1/ignore", text="25", before="Kettle · ")
    assert "erases 1 place" in html.text() and "0 alerts instead of 1" in html.text()


@sqlite_only
async def test_nothing_is_suggested_that_saves_no_alert(web):
    await checked(web, *map(hall, range(6)))
    assert (await shown(web, "/tasks/1/noise")).css("[name=filters]")
    await web.bench.edit(when={"appears": "sold out"})
    assert not (await shown(web, "/tasks/1/noise")).css("[name=filters]")


@sqlite_only
async def test_a_picture_task_is_offered_no_text_filter(web):
    await checked(web, *map(hall, range(6)))
    await web.bench.edit(visual=True, engine="browser")
    for html in (await shown(web, "/tasks/1/noise"), await shown(web, "/tasks/1/ignore", pattern="5")):
        assert "choose Exclude" in html.text()
        assert not html.css("[name=filters], [name=pattern]")
    for below, data in (("noise", {"filters": '{"ignore": ["x"]}'}), ("ignore", {"pattern": "x"})):
        assert (await web.client.post(f"/tasks/1/{below}", data=data)).status_code == 422
    assert "ignore" not in (await web.bench.document()).fields


@sqlite_only
async def test_a_selection_in_a_picture_task_masks_its_element(web):
    await web.bench.add(visual=True, engine="browser")
    for views in (10, 25, 31):
        pending, page = (
            await web.bench.next_check(),
            Page(body=hall(views).encode(), content_type="text/html"),
        )
        Image.new("L", (50, 50), views * 8).save(picture := io.BytesIO(), "PNG")
        success = success_of(extract(page, pending.definition), page, None)
        outcome = replace(success, screenshot=picture.getvalue())
        await web.bench.saver.save([replace(web.bench.result(pending, NOT_FOUND), outcome=outcome)])
    assert not (await shown(web, "/tasks/1/ignore", text="42")).css("[name=selector]")
    html = await shown(web, "/tasks/1/ignore", text="31")
    assert "2 past changes differed only there" in html.text()
    [selector] = (button.attrs["value"] for button in html.css("[name=selector]"))
    assert (await web.client.post("/tasks/1/ignore", data={"selector": selector})).status_code == 303
    assert (await web.bench.document()).fields["remove"] == [selector]


@sqlite_only
async def test_only_patterns_that_would_have_silenced_a_change_are_offered(web):
    await checked(web, hall(10), hall(25), hall(31))
    html = await shown(web, "/tasks/1/ignore", text="31")
    assert texts(html, "[aria-label='What to ignore'] a") == [
        "The value below “Views”",
        "The value above “Seats”",
    ]
    html = await shown(web, "/tasks/1/ignore", text="42")
    assert not html.css("[aria-label='What to ignore'] a, #effect button")


@sqlite_only
async def test_a_later_choice_is_taken_when_the_likeliest_silences_nothing(web):
    await checked(web, *(f"<p>Open daily<p>Tip of the day: {tip}" for tip in ("rest", "swim", "walk")))
    html = await shown(web, "/tasks/1/ignore", text="walk", before="Tip of the day: ")
    assert texts(html, "[aria-label='What to ignore'] [aria-current]") == ["Whatever follows these words"]
    assert "0 alerts instead of 2" in html.text()


@sqlite_only
async def test_a_filter_saved_earlier_is_not_credited_to_a_new_pattern(web):
    await checked(web, hall(10), hall(25), hall(31), hall(31, seats=3))
    await web.bench.edit(ignore=[r"^Views\n\d+$"])
    html = await shown(web, "/tasks/1/ignore", pattern="Nothing")
    assert "1 alert, as before" in html.text() and not html.css("#effect button")
    assert "0 alerts instead of 1" in (await shown(web, "/tasks/1/ignore", pattern=r"^\d+$")).text()


@sqlite_only
async def test_filters_that_help_only_together_are_applied_together_and_needless_ones_dropped(web):
    page = (
        "<main><h1>Hall</h1><p>{0}1 views<p>Generated 10:0{0}:1{0}</main><footer>Users online: {0}7</footer>"
    )
    await checked(web, *(page.format(n) for n in range(1, 7)))
    html = await shown(web, "/tasks/1/noise")
    assert texts(html, "[name=filters]") == ["Apply all"]
    assert "0 alerts instead of 5" in html.text() and "as before" not in html.text()
    assert "online" not in html.css_first("[name=filters]").attrs["value"]
