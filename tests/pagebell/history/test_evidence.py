"""The text of a date, its original, and the checks that confirmed it, on both stores."""

import io
import random

from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.tasks.editing import remove_task
from pagebell_content.hashing import sha256
from pagebell_core.clock import DAY, HOUR, to_datetime, to_iso
from scheduler.retention import Retention
from tests.support.bench import KEY, NOT_FOUND


async def checked(web, *pages):
    return [(await web.bench.check(page)).finish_time for page in pages]


async def text_at(web, time):
    response = await web.client.get("/api/v1/tasks/1/text", params={"at": time})
    assert response.status_code == 200, response.text
    return response.json()


async def expire(web, wait=8 * DAY):
    web.clock.advance(wait)
    await Retention(web.store, web.context.settings, web.clock).run_once()


async def test_the_text_of_a_time_and_the_diff_between_two(web):
    await web.bench.add()
    times = await checked(web, "one", "two", NOT_FOUND, "three")
    assert [(await text_at(web, time))["text"] for time in (times[1] - 1, times[1], "now")] == [
        "one",
        "two",
        "three",
    ]
    failing = await text_at(web, to_iso(times[2]))
    assert (failing["text"], failing["replacedTime"]) == ("two", to_iso(times[3]))
    assert "404" in failing["failure"]
    assert (await text_at(web, to_datetime(times[3]).date().isoformat() + "T23:59Z"))["text"] == "three"
    early = await web.client.get("/api/v1/tasks/1/text", params={"at": times[0] - 1})
    assert (early.status_code, to_iso(times[0]) in early.text) == (404, True)
    diff = (await web.client.get("/api/v1/tasks/1/diff", params={"since": to_iso(times[0] + 1)})).json()[
        "diff"
    ]
    assert (diff["removed"], diff["added"]) == (["one"], ["three"])


async def test_a_day_ends_in_the_zone_that_is_asked_for(web):
    await web.bench.add()
    [time] = await checked(web, "one")
    day = to_datetime(time).date().isoformat()
    web.clock.advance(2 * DAY)
    answer = await web.client.get("/api/v1/tasks/1/text", params={"at": day, "timezone": "Asia/Bangkok"})
    assert answer.json()["at"] == f"{day}T16:59:59.999Z"


async def test_the_original_is_a_download_with_its_time_and_hash(web):
    await web.bench.add()
    page = "<script>alert(1)</script><p>é</p>"
    times = await checked(web, page, "later")
    response = await web.client.get("/api/v1/tasks/1/original", params={"at": times[0]})
    assert response.content == page.encode()
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment;")
    assert response.headers["content-security-policy"].startswith("sandbox;")
    about = [response.headers[f"pagebell-{name}"] for name in ("url", "time", "sha256")]
    assert about == ["http://127.0.0.1:1/", to_iso(times[0]), sha256(page.encode())]


async def test_confirmations_outlive_their_rows_and_show_gaps(web):
    await web.bench.add()
    times = await checked(web, "a", "a", NOT_FOUND, "a", "b", "a", "a")
    web.clock.advance(3 * DAY)
    [late] = await checked(web, "a")
    before = [(await text_at(web, time))["confirmed"] for time in (times[0], times[4], late)]
    assert [(each["from"], each["to"], each["count"], len(each["periods"])) for each in before] == [
        (to_iso(times[1]), to_iso(times[3]), 2, 1),
        (None, None, 0, 0),
        (to_iso(times[6]), to_iso(late), 2, 2),
    ]
    await expire(web)
    assert "unchanged" not in await web.bench.verdicts()
    assert (
        "confirmed by 2 checks" in (await web.client.get("/tasks/1/evidence", params={"at": times[0]})).text
    )
    await write_archive(web.context, archive := io.BytesIO(), lambda _: None)
    await remove_task(web.context, KEY)
    assert await web.store.confirmations.count() == 0
    for _ in range(2):
        await restore_archive(web.context, archive, "archive", lambda _: None)
        assert [(await text_at(web, time))["confirmed"] for time in (times[0], times[4], late)] == before


async def test_no_check_is_counted_twice_or_lost_whenever_retention_runs_or_dies(web, monkeypatch):
    rng, texts, counts = random.Random(3), [], []
    monkeypatch.setattr("scheduler.retention.ROWS_AT_ONCE", 3)
    await web.bench.add()
    for _ in range(40):
        text = rng.choice("aaab")
        [time] = await checked(web, text)
        if texts and texts[-1][0] == text:
            counts[-1] += 1
        else:
            texts.append((text, time))
            counts.append(0)
        if rng.random() < 0.2:
            rows = await web.bench.rows()
            await expire(web, rng.choice([HOUR, 7 * DAY - 2 * HOUR]))
            await web.store.history.add(rows)  # As if it had died before it deleted them.
    for _ in range(2):
        assert [(await text_at(web, time))["confirmed"]["count"] for _, time in texts] == counts
        await expire(web)
