"""The Python client, used as a script would."""

import asyncio
import gc
import subprocess
import sys
import threading
from datetime import UTC, date, datetime

import pytest

import pagebell

URL = "http://127.0.0.1:1/"


@pytest.fixture
def bell(cli):
    with pagebell.Client() as client:
        yield client


def test_checks_and_changes(bell, site):
    task = bell.add(site.url(), name="shop", selector="p", notify=[site.url("/hook")])
    assert (task.name, task.status, site.requests()) == ("shop", "new", [])
    site.serve("/hook", "")
    for page in ("<p>tea<p>cake", "<p>tea<p>pie", "<p>tea<p>pie", "<b>closed"):
        site.serve("/", page)
        last = bell.check(task)
    history = bell.history("shop")
    assert [(check.verdict, check.text) for check in history] == [
        ("baseline", "tea\ncake"),
        ("changed", "tea\npie"),
        ("unchanged", "tea\npie"),
        ("failed", None),
    ]
    assert bell.history(task.id, limit=1) == [last]
    [change] = bell.changes(task)
    assert (change.check, change.added, change.removed) == (history[1], ("pie",), ("cake",))
    assert site.requests("/hook")[0].json()["checkId"] == change.check.id
    assert bell.task(task).status == "failing"


def test_an_edit_changes_only_what_it_names(bell, cli):
    own = {"basicAuth": "ann:hunter2", "extra": {"minLength": 5}, "endTime": date(2040, 1, 1)}
    task = bell.add(URL, every="5m", tags=("a",), selector="p", fields=own)
    assert "hunter2" not in repr(task.fields)
    bell.edit(task, fields=task.fields)
    edited = bell.edit(task, url=f"{URL}new", name="x", cron="0 9 * * *", selector=None)
    assert edited.fields == cli.json("show", "x")
    assert (edited.fields["extra"], edited.fields["tags"]) == ({"minLength": 5, "alias": "x"}, ["a"])
    assert not {"every", "cssSelector"} & edited.fields.keys()
    assert "hunter2" in cli("export", "-").out
    assert bell.edit("x", paused=True).next_check_time is None
    bell.remove(task)
    assert bell.tasks() == []


def test_a_task_is_never_guessed(bell):
    first, second = (bell.add(URL, name="twin", fields={"_id": each}) for each in (17, "18"))
    with pytest.raises(pagebell.NotFoundError):
        bell.remove("1")
    with pytest.raises(pagebell.InvalidInputError, match="several tasks"):
        bell.remove("twin")
    bell.remove(second)
    assert [task.id for task in bell.tasks()] == [first.id]


def test_bad_input_is_named_and_stores_nothing(bell):
    with pytest.raises(pagebell.InvalidInputError) as refused:
        bell.add(URL, every="often")
    assert refused.value.field == "every"
    with pytest.raises(pagebell.InvalidInputError, match="cannot hold a set"):
        bell.add(URL, tags={"a"})
    with pytest.raises(TypeError, match="'ignore' is not an option"):
        bell.add(URL, ignore="a")
    assert bell.tasks() == []


async def test_it_works_inside_an_event_loop_and_from_threads(mongo_url, cli):
    with pagebell.Client(store=mongo_url) as bell:
        first = bell.add(URL, fields={"endTime": datetime(2040, 1, 1, tzinfo=UTC)})
        await asyncio.gather(*(asyncio.to_thread(bell.add, f"{URL}{n}") for n in range(5)))
        assert (len(bell.tasks()), first.fields["endTime"]) == (6, "2040-01-01T00:00:00.000Z")
    with pytest.raises(pagebell.PagebellError, match="closed"):
        bell.tasks()


def test_a_forgotten_client_leaves_no_thread(cli, tmp_path):
    before = set(threading.enumerate())
    pagebell.Client(home=tmp_path / "own").add(URL)
    gc.collect()
    assert set(threading.enumerate()) <= before
    assert cli.json("list") == []


def test_importing_pagebell_loads_nothing_heavy():
    script = "import sys, pagebell; print([m for m in ('pydantic', 'pagebell.client') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert all(getattr(pagebell, name) for name in pagebell.__all__)


@pytest.mark.parametrize("settle", ["accept", "check"])
def test_a_doubt_about_the_first_page_lasts_until_it_is_accepted_or_changes(bell, site, settle):
    def is_doubted():
        return any("asks for a login" in warning for warning in bell.task(task).warnings)

    site.serve("/", "<h1>Sign in</h1><input type=password>")
    task = bell.add(site.url(), fields={"engine": "http"})
    assert [bell.check(task).verdict for _ in range(2)] == ["baseline", "unchanged"]
    assert is_doubted()
    if settle == "check":
        site.serve("/", "<h1>Grants</h1>")
    getattr(bell, settle)(task)
    assert not is_doubted()
