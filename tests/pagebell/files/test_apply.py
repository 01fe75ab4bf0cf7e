"""`pagebell apply`, through the command line."""

import io
import json
from pathlib import Path

import pytest

from pagebell.importers.entry import ImportEntry
from pagebell.operations.files.apply.applying import execute_plan
from pagebell.operations.files.apply.plan import TaskFile, plan_apply
from pagebell_core.errors import ConflictError
from pagebell_core.records.user import User
from tests.support.bench import KEY

URL = "http://127.0.0.1:1"
FILE = f"""
defaults:
  every: 30m
  notify: {URL}/hook
  headers: {{Authorization: Bearer hunter2}}
tasks:
  - _id: a
    pageURL: {URL}/a
  - pageURL: {URL}/b
    cronSyntax: 0 9 * * *
    extra: {{alias: B}}
"""


def write(content, name="tasks.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return name


def page(path, name=None, **fields):
    return {"pageURL": f"{URL}/{path}", **({"extra": {"alias": name}} if name else {}), **fields}


def ids_by_page(cli):
    return {task["pageURL"].removeprefix(f"{URL}/"): task["_id"] for task in cli.json("list")}


def test_the_plan_is_shown_and_a_second_apply_changes_nothing(cli):
    assert "Plan: 2 to add, 0 unchanged." in cli("apply", write(FILE), "--dry-run").out
    assert cli.json("list") == []
    cli("apply", "tasks.yaml")
    before = cli.json("list")
    assert {(task.get("every"), task.get("cronSyntax")) for task in before} == {
        ("30m", None),
        (None, "0 9 * * *"),
    }
    assert cli("apply", "tasks.yaml", "--prune").out == "Nothing to change: 2 tasks as in the file.\n"
    assert cli.json("list") == before


def test_a_change_is_shown_field_by_field_without_credentials(cli):
    first = cli("apply", write(FILE))
    cli("pause", "a")
    write(FILE.replace("hunter2", "hunter3").replace("30m", "1h"))
    as_json, outcome = cli("apply", "tasks.yaml", "--dry-run", "--json"), cli("apply", "tasks.yaml")
    assert outcome.out.splitlines()[:4] == [
        f"~ {URL}/a (a)",
        '    every: "30m" → "1h"',
        '    headers.Authorization: "***" (another credential)',
        "    paused: true → (none)",
    ]
    assert as_json.json()["change"][0]["fields"][0] == {"field": "every", "old": "30m", "new": "1h"}
    assert "hunter" not in repr((first, as_json, outcome))
    assert cli("export", "-").out.count("hunter3") == 2


def test_a_new_url_and_selector_keep_the_history(cli, site):
    site.serve("/old", "<p>old")
    site.serve("/new", "<b>new")
    for path, selector in (("/old", "p"), ("/new", "b")):
        cli("apply", write([{"pageURL": site.url(path), "cssSelector": selector, "extra": {"alias": "x"}}]))
        cli("check", "x")
    assert [row["textContent"] for row in cli.json("history", "x")] == ["old", "new"]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ([page("a", "A"), page("b", "B")], [page("b", "A"), page("a", "B")], {"b": "a", "a": "b"}),
        ([page("a", "A")], [page("a", "renamed")], {"a": "a"}),
        ([page("a"), page("b")], [page("b"), page("a", cssSelector="p")], {"a": "a", "b": "b"}),
        ([page("a", _id=1)], [page("b", "B", _id=1)], {"b": "a"}),
        ([page("a")], [page("b")], {"b": None}),
        ([page("a", "A")], [page("a", "B", cssSelector="p")], {"a": None}),
    ],
)
def test_which_task_is_which(cli, before, after, same):
    cli("apply", write(before))
    old = {task_id: path for path, task_id in ids_by_page(cli).items()}
    cli("apply", write(after), "--prune")
    assert {path: old.get(task_id) for path, task_id in ids_by_page(cli).items()} == same
    assert cli.json("apply", "tasks.yaml", "--prune")["unchanged"] == len(after)


def test_prune_removes_only_what_has_left_this_file(cli):
    cli("add", f"{URL}/by-hand", "--no-check")
    cli("apply", write([page("theirs", "home")], "theirs/tasks.yaml"))
    cli("apply", write([page("kept", "home"), page("left"), page("moved")]))
    cli("apply", write([page("moved")], "more.yaml"))
    assert f"? {URL}/left has left the file" in cli("apply", write([page("kept", "home")])).out
    assert len(ids_by_page(cli)) == 5
    assert f"- {URL}/left (" in cli("apply", "tasks.yaml", "--prune").out
    assert set(ids_by_page(cli)) == {"by-hand", "theirs", "kept", "moved"}


def test_a_name_stands_for_the_file_in_every_checkout(cli):
    cli("apply", write({"name": "shop", "tasks": [page("a"), page("b")]}, "one/tasks.json"))
    cli("apply", write({"name": "shop", "tasks": []}, "two/tasks.json"), "--prune")
    assert cli.json("list") == []


@pytest.mark.parametrize("content", ["", "# $schema=tasks.schema.json\n", "tasks:\n", "# tasks: []\n"])
def test_an_emptied_file_prunes_nothing(cli, content):
    cli("apply", write(FILE))
    cli("apply", write(content), "--prune", expect=1)
    assert len(cli.json("list")) == 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (page("x", every="often"), "every: 'often' is not a duration"),
        (page("x", _id="a"), "the task at line 1 has the same _id"),
        (page("x", _id=[1]), "cannot be an id"),
        (page("x", _id="x", after="a"), "is a cycle"),
        (page("x", notify="carrier-pigeon://loft"), "carrier-pigeon"),
        (page("x", basicAuth="ann:***"), "basicAuth: *** stands for a credential"),
        (page("x", other={"$where": 1}), "cannot be a field name"),
        (7, "a task is an object"),
    ],
)
def test_one_invalid_task_stops_everything(cli, bad, cause):
    cli("apply", write([page("a", _id="a"), page("b")]))
    before = cli.json("list")
    outcome = cli("apply", write([page("new", _id="a", after="x"), bad]), "--prune", "--json", expect=1)
    assert cause in outcome.err
    assert (outcome.json()["applied"], cli.json("list")) == (False, before)


@pytest.mark.parametrize("content", [f"URL,Name\n{URL},a", f"url: {URL}"], ids=["table", "urlwatch"])
def test_a_file_of_another_kind_is_sent_to_import(cli, content):
    assert "read it with `pagebell import`" in cli("apply", write(content), expect=1).err


def test_too_many_tasks_are_refused(cli, monkeypatch):
    monkeypatch.setattr("pagebell.operations.files.apply.plan.MAX_TASKS", 2)
    cli("apply", write([URL] * 2))
    assert "has 3 tasks, and the limit is 2" in cli("apply", write([URL] * 3), expect=1).err


def test_a_chain_can_be_turned_round(cli):
    cli("apply", write([page("a", _id="a", after="b"), page("b", _id="b")]))
    cli("apply", write([page("b", _id="b", after="a"), page("a", _id="a")]))
    assert {task["_id"]: task.get("after") for task in cli.json("list")} == {"a": None, "b": "a"}


@pytest.mark.parametrize(
    ("typed", "flags", "written"), [("y\n", [], 2), ("\n", [], 0), ("", ["--yes"], 2), ("n\n", ["--json"], 0)]
)
def test_a_terminal_is_asked(cli, monkeypatch, typed, flags, written):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal(typed))
    outcome = cli("apply", write(FILE), *flags, expect=0 if written else 1)
    assert "2 to add" in outcome.out + outcome.err
    assert len(cli.json("list")) == written


async def test_a_plan_that_is_out_of_date_is_not_carried_out(bench):
    await bench.add()
    entries = [ImportEntry("line 1", page("new", _id=1)), ImportEntry("line 2", page("more", _id=2))]
    plan = await plan_apply(bench.context, [TaskFile("file", entries)], prune=False)
    await bench.edit(tags=["meanwhile"])
    with pytest.raises(ConflictError, match="has changed since the plan"):
        await execute_plan(bench.context, plan, lambda _: None)
    assert list(await bench.store.tasks.load([KEY, "i:2"])) == [KEY]


async def test_an_owner_stays_and_a_members_twin_is_not_taken_over(bench):
    await bench.store.users.save(User(key="i:7", email="ann@example.com", role="member"))
    await bench.add(**page("a"), userId=7)
    plan = await plan_apply(bench.context, [TaskFile("file", [ImportEntry("", page("a"))])], prune=False)
    assert [step.action for step in plan.steps] == ["add"]
    plan = await plan_apply(
        bench.context, [TaskFile("file", [ImportEntry("", page("b", _id=1))])], prune=False
    )
    await execute_plan(bench.context, plan, lambda _: None)
    assert (await bench.document()).owner == "i:7"
    assert (await bench.next_check()).definition.url == f"{URL}/b"
