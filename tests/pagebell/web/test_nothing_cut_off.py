"""Lists, pictures and references are whole, or say what they leave out."""

import io
import json
import shlex

from PIL import Image, ImageDraw

from pagebell.web.pages import task_diff
from pagebell_content.pictures import WHOLE_HEIGHT, marked
from tests.pagebell.web.test_system_page import bury
from tests.pagebell.web.test_task_page import checked, shown, texts
from tests.support.bench import KEY
from tests.support.web import sqlite_only


async def test_from_and_to_list_every_version_or_say_how_many_they_do(web, monkeypatch):
    async def listed(**query):
        html = await shown(web, "/tasks/1/diff", **query)
        return [int(each.attributes["value"]) for each in html.css("#to option")][::-1], html.text()

    rows = await checked(web, *(f"text {number}" for number in range(55)))
    times = [row.begin_time for row in rows]
    await web.bench.check("text 54")
    found, words = await listed()
    assert (found, "From and To list" in words) == (times, False)
    monkeypatch.setattr(task_diff, "VERSIONS_EACH_WAY", 2)
    found, words = await listed(to=times[20])
    assert (found, "list 7 of 55 versions" in words) == ([times[0], *times[18:23], times[-1]], True)


def screenshot(*areas):
    picture, file = Image.new("RGB", (400, 9000), "white"), io.BytesIO()
    for top, bottom, colour in areas:
        ImageDraw.Draw(picture).rectangle((100, top, 300, bottom), colour)
    picture.save(file, "PNG")
    return file.getvalue()


def test_a_picture_diff_shows_every_changed_area_however_far_down():
    new = screenshot((50, 90, "#ff0000"), (4000, 4040, "#00ff00"), (8950, 8990, "#0000ff"))
    before, after = (Image.open(io.BytesIO(each)) for each in marked(screenshot(), new))
    middle = {tuple(round(part / 255) for part in after.getpixel((200, y))) for y in range(after.height)}
    assert middle >= {(1, 0, 0), (0, 1, 0), (0, 0, 1)}
    assert before.height == after.height < WHOLE_HEIGHT
    assert Image.open(io.BytesIO(marked(screenshot(), screenshot((0, 5000, "red")))[1])).height > 5000


@sqlite_only
async def test_a_dead_letter_says_what_it_was_about_even_without_its_task(web):
    await bury(web, extra={"alias": "Ferry times"})
    html = await shown(web, "/system")
    assert texts(html, ".letters .about")[0].startswith("The page changed: 1 line changed.")
    change = await web.client.get(html.css_first(".about a").attributes["href"], follow_redirects=True)
    assert change.url.path == "/tasks/1/diff"
    await web.store.tasks.delete(KEY)
    assert "Ferry times" in texts(await shown(web, "/system"), ".letters li")[0]
    first, *_, last = (await web.client.get("/api/v1/dead-letters")).json()["items"]
    assert (first["taskName"], first["about"]) == ("Ferry times", "the page changed: 1 line changed")
    assert last["about"] == "a message of 1 byte that names no check"


@sqlite_only
async def test_every_operation_has_a_sample_request_and_the_one_that_adds_a_task_works(web):
    html = await shown(web, "/api/v1/")
    samples = [each.css_first("pre").text() for each in html.css("details[id]")]
    assert all(each.startswith("curl ") and "{task_id}" not in each for each in samples)
    commands = [shlex.split(each.replace("\\\n", "")) for each in samples]
    [words] = [each for each in commands if each[1:4] == ["-X", "POST", web.url("/api/v1/tasks")]]
    assert (await web.client.post(words[3], json=json.loads(words[-1]))).status_code == 201
