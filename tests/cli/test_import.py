"""Importing task documents."""

import json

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
        (b"\xe9{}", "UTF-8"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(cli, tmp_path, content, cause):
    (tmp_path / "tasks").write_bytes(content)
    assert cause in cli("import", "tasks", expect=1).err
