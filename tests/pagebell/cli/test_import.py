"""Importing task documents."""

import io
import json
import os
import re
import select
import signal
import subprocess
import sys

import pytest

TASKS = [
    {
        "_id": {"$oid": "61e61a3d0000000000000001"},
        "pageURL": "http://127.0.0.1:1/a",
        "other": {"k": ["招聘"]},
    },
    {"pageURL": "http://127.0.0.1:1/b", "endTime": {"$date": "2030-01-01T00:00:00Z"}},
]
LINES = "\n".join(json.dumps(task, ensure_ascii=False) for task in TASKS)


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        json.dumps(TASKS, indent=2).encode(),
        json.dumps({"tasks": TASKS}).encode(),
        "".join(json.dumps(task, indent=2) for task in TASKS).encode(),
        f"\n{LINES}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
    ],
)
def test_every_form_gives_the_same_tasks_however_often_it_is_imported(cli, tmp_path, content):
    (tmp_path / "tasks").write_bytes(content)
    assert [len(cli.json("import", "tasks")["added"]) for _ in range(2)] == [2, 0]
    first, second = cli.json("list")
    assert (first["_id"], first["other"]) == ("61e61a3d0000000000000001", {"k": ["招聘"]})
    assert second["endTime"] == "2030-01-01T00:00:00.000Z"


def test_a_bad_line_is_named_and_does_not_stop_the_others(cli, tmp_path):
    good = '{"_id": 1, "pageURL": "http://127.0.0.1:1/", "cssSelecter": "p"}'
    lines = [good, '{"pageURL": "http://127.0.0.1:1/",}', '{"every": "1h"}', good, "5", LINES]
    (tmp_path / "tasks").write_text("\n".join(lines))
    errors = cli("import", "tasks", expect=2).err
    for expected in (
        "line 2: column",
        "line 3: pageURL is required",
        "also used at line 1",
        "line 5: a task is",
    ):
        assert expected in errors
    assert "did you mean cssSelector?" in errors
    assert [task.get("cssSelecter") for task in cli.json("list")] == ["p", None, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'[\n{"pageURL": }]', "line 2, column 13"),
        (b"[" * 100_000, "too deep"),
        ("{}".encode("utf-32"), "UTF-8"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(cli, tmp_path, content, cause):
    (tmp_path / "tasks").write_bytes(content)
    assert cause in cli("import", "tasks", expect=1).err


def test_standard_input_and_a_dry_run(cli, monkeypatch):
    def run(*flags):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"http://127.0.0.1:1/\n" * 2)))
        return cli("import", "-", *flags).out.splitlines()

    repeated = "  1 listed more than once, and taken once"
    assert run("--dry-run") == ["Found a list of URLs", "Would import 1 task", repeated]
    assert cli.json("list") == []
    assert run()[1] == "Imported 1 task"


def test_what_did_not_carry_over_is_listed_under_its_task(cli, tmp_path):
    (tmp_path / "urls.yaml").write_text(
        "name: Shop\nurl: http://127.0.0.1:1/\nfilter:\n  - shellpipe: sort\n"
    )
    assert re.search(r"\nShop  \(.*\n  - paused: .*shell", cli("import", "urls.yaml").out)


def test_a_long_report_stays_whole_when_the_command_is_suspended():
    program = "from pagebell.cli.output import print_json; print_json(['x' * 30] * 10_000)"
    with subprocess.Popen([sys.executable, "-u", "-c", program], stdout=subprocess.PIPE) as process:
        select.select([process.stdout], [], [], 60)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        assert len(json.load(process.stdout)) == 10_000


def test_an_archive_is_restored(cli, tmp_path):
    cli("add", "http://127.0.0.1:1/", "--no-check", "--name", "kept")
    cli("export", "all.pagebell")
    cli.set(home=tmp_path / "other")
    cli("import", "all.pagebell")
    assert [task["extra"]["alias"] for task in cli.json("list")] == ["kept"]


CONTACTS = "Name,Website,Email\nAcme,http://127.0.0.1:1/a,info@acme.example\n"


def test_the_addresses_of_a_contact_list_are_alerted_only_on_request(cli, tmp_path):
    (tmp_path / "contacts.csv").write_text(CONTACTS)
    asked = cli("import", "contacts.csv", "--dry-run", "--column", "Email=notify").out
    assert "Alerts would go to\n  mailto:info@acme.example  (1 task)" in asked
    assert "--column 3=notify" in cli("import", "contacts.csv").err
    [task] = cli.json("list")
    assert "notify" not in task and task["other"] == {"Email": "info@acme.example"}


def test_watched_addresses_are_named_and_can_be_left_out(cli, tmp_path):
    (tmp_path / "contacts.csv").write_text(CONTACTS + "New,http://127.0.0.1:1/b,\n")
    old = cli.json("add", "http://127.0.0.1:1/a/", "--no-check")["_id"]
    assert cli.json("import", "contacts.csv", "--dry-run")["watched"] == [
        {"place": "row 2", "pageURL": "http://127.0.0.1:1/a", "taskId": old, "added": True}
    ]
    report = cli.json("import", "contacts.csv", "--skip-watched")
    assert (len(report["added"]), report["skipped"], len(cli.json("list"))) == (1, 1, 2)
