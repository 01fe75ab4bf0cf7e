"""The suggestions and "Ignore this" promise only what their filters do."""

from tests.pagebell.web.test_task_page import checked, shown, texts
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
    for pattern, warning, button in (
        (r"^\d+$", "more than one place", "Save this filter"),
        (".*", "erases all", "Save it anyway"),
        ("Seats", "silenced no past change", "Save it anyway"),
    ):
        html = await shown(web, "/tasks/1/ignore", pattern=pattern)
        assert warning in " ".join(texts(html, "#effect .notice"))
        assert texts(html, "#effect button") == [button]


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
async def test_a_picture_task_is_told_that_a_text_filter_leaves_the_picture_alone(web):
    await web.bench.add(visual=True, engine="browser")
    for below in ("noise", "ignore"):
        assert "leaves the noise in the picture" in (await shown(web, f"/tasks/1/{below}")).text()
    await web.client.post("/tasks/1/noise", data={"filters": '{"ignore": ["x"]}'})
    assert "the picture can still alert" in (await shown(web, "/tasks/1")).text()
