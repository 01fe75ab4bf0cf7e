"""Task documents in JSON and YAML, and what is no format at all."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pagebell.importers.formats.task_files import name_of
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from tests.pagebell.importers.reading import A, B, read, source_of, zipped

PIECES = [A, "URL", "Until", "pageURL: ", "tasks:", '"pageURL":', "- ", "1/2/30", *'\n\n,;"[]{}<>#&* \t\0']
HEX = "61e61a3d0000000000000001"
CANONICAL = {
    "_id": {"$oid": HEX},
    "pageURL": A,
    "endTime": {"$date": {"$numberLong": "1893456000000"}},
    "createdTime": {"$numberDouble": "1.642470077306E+12"},
    "maxAttempts": {"$numberInt": "5"},
}
RELAXED = CANONICAL | {"endTime": {"$date": "2030-01-01T00:00:00Z"}, "maxAttempts": 5}


@pytest.mark.parametrize("document", [CANONICAL, RELAXED])
@pytest.mark.parametrize("form", ["{0}\n{0}\n", "[{0},\n{0}]", "tasks:\n- {0}\n- {0}"])
def test_extended_json(document, form):
    end = datetime(2030, 1, 1, tzinfo=UTC)
    task = {"_id": Oid(HEX), "pageURL": A, "endTime": end, "createdTime": 1642470077306, "maxAttempts": 5}
    assert read(form.format(json.dumps(document))) == [task, task]


@pytest.mark.parametrize(
    "text",
    [
        f'["{A}", "{B}"]',
        f'[\n{{"pageURL": "{A}"}},\n{{"pageURL": "{B}"}}\n]',
        f'{{"tasks": [\n{{"pageURL": "{A}"}},\n{{"pageURL": "{B}"}}\n]}}',
        f"pageURL: {A}\n---\npageURL: {B}\n...\n",
        f"# mine\n- {A}\n- pageURL: {B}",
        f"[{{pageURL: '{A}'}}, {{pageURL: '{B}'}}]",
    ],
)
def test_forms(text):
    assert read(text) == [{"pageURL": A}, {"pageURL": B}]


def test_defaults_lie_under_each_task():
    text = f"""
name: shops
x-own: 1
defaults: {{every: 5m, tags: [a], notify: x, extra: {{minLength: 9}}}}
tasks:
  - {A}
  - {{pageURL: "{B}", cronSyntax: 0 9 * * *, tags: [b], notify: null, extra: {{alias: no}}}}
  - 5
"""
    first, second, third = read(text)
    assert first == {"pageURL": A, "every": "5m", "tags": ["a"], "notify": "x", "extra": {"minLength": 9}}
    assert second == {
        "pageURL": B,
        "cronSyntax": "0 9 * * *",
        "tags": ["b"],
        "extra": {"alias": "no", "minLength": 9},
    }
    assert third.startswith("line 8: a task is an object")
    assert name_of(source_of(text)) == "shops"


def test_dates_are_respelled_unless_they_are_ambiguous():
    dates = ("31 Jan 2030", "31.01.2030", "2030-01-31T08:00", "03/04/2030")
    *good, bad = read("".join(f"- pageURL: {A}\n  endTime: {date}\n" for date in dates))
    assert [task["endTime"] for task in good] == ["2030-01-31", "2030-01-31", "2030-01-31T08:00"]
    assert bad.startswith("line 7: endTime: '03/04/2030' may start with the day or the month")


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
@example("/" * 200)
def test_any_text_gives_entries_or_a_cause(text):
    try:
        assert all(isinstance(each, dict) or ": " in each for each in read(text))
    except InvalidInputError as error:
        assert str(error)


def test_a_key_set_twice_refuses_its_task():
    text = f'[\n{{"pageURL": "{A}", "pageURL": "{B}"}},\n{{"pageURL": "{B}"}}]'
    assert read(text) == ["line 2: 'pageURL' is set twice; keep one", {"pageURL": B}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"pageURL: {A}\ncssSelector: #price", "line 2: YAML reads #price as a comment"),
        (f"pageURL: {A}\ncssSelector: main #price", "line 2: YAML reads #price as a comment"),
        (f"pageURL: {A}\nremove:\n  - #advert\n", "line 3: YAML reads #advert as a comment"),
        (f"default: {{every: 5m}}\ntasks: ['{A}']", "'default' has no meaning beside tasks"),
        (f"tasks:\n  pageURL: {A}", "tasks must be a list"),
        (f'[\n{{"pageURL": "{A}"}},\n', "line 3, column 1: this is not JSON"),
        (f'["{A}",\n"{B}",]', "line 2, column .*: this is not JSON"),
        (f'["{A}"\n"{B}"]', "line 2, column 1: this is not JSON"),
        (f'// mine\n["{A}"]', "line 1, column 1: this is not JSON"),
        ("Name,Where\nShop,Berlin", "a table needs a column of URLs"),
        (f'"taskId","task","sequence"\n"1","{A}",1', "it holds history"),
        ('{"_id": "r", "taskId": "1", "beginTime": 1}\n' * 2, "it holds history"),
        (json.dumps({"defaults": {"other": "x" * 300_000}, "tasks": [A] * 1000}), "larger than 256 MiB"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (zipped({"content.xml": ""}), "OpenDocument"),
        (zipped({"a.txt": A}), "give the file itself"),
    ],
    ids=range(16),
)
def test_a_file_that_would_be_misread_is_refused_whole(content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content)
