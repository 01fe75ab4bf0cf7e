"""The JSON Schema agrees with validation, and the manual's examples fit it."""

import json
import re
from pathlib import Path

import jsonschema_rs
import pytest

from pagebell.operations.tasks.warnings import TASK_FIELDS
from pagebell.task_schema import task_file_schema, task_schema
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import load_extended
from pagebell_core.task.model import Extra, parse_task
from pagebell_core.task.rule import Rule
from pagebell_core.task.target import Target

DOCS = Path(__file__).parents[3] / "docs"
URL = "https://example.com/"
TASK = jsonschema_rs.validator_for(task_schema())
FILE = jsonschema_rs.validator_for(task_file_schema())

SCALARS = [
    None, "", " ", True, False, 0, 1, 2, 3.0, 2.5, 404, "404, 410", "3", "yes", "Off", "off", "1h 30M", "5%",
    " HTTP ", "post", "links", "new", ",", "08:00", "22:00 - 07:00", "2030-01-01", "0 9 * * *", "a=1; b=2",
    "ann:pw", "A: b", URL, "socks5://host", "Europe/Berlin", "whsec_YWJj", "{{ reason }}", {"$oid": "a" * 24},
    "p", {"$date": "2030-01-01T00:00:00Z"},
]  # fmt: skip
OBJECTS = [
    {}, {"a": 1}, {"username": "ann"}, {"pattern": "a", "with": "b"}, {"currency": "eur", "several": None},
    {"tolerance": 5, "mask": "p"}, {"fill": "#a", "value": 5, "optional": True}, {"wait": "2s"}, {"url": URL},
    {"below": "5"}, {"subject": "x"}, {"url": URL, "steps": {"click": "a"}, "loggedIn": "p"}, ["a", "b"],
    {"x": None}, {"above": 1, "x": None},
]  # fmt: skip
VALUES = [[], *SCALARS, *OBJECTS, *([value] for value in SCALARS + OBJECTS)]
# Pydantic lets these through, and an editor is right to mark them.
ACCIDENT = re.compile(r'"changed": 1|"(url|secret)": \d|"provider": [^"n]')


def names(model):
    return [field.alias or name for name, field in model.model_fields.items()]


PLACES = {
    **{name: lambda value, name=name: {name: value} for name in sorted(TASK_FIELDS)},
    **{f"extra.{n}": lambda value, n=n: {"extra": {"detectWord": "a", n: value}} for n in names(Extra)},
    **{f"notify.{n}": lambda value, n=n: {"notify": {"url": URL, n: value}} for n in names(Target)},
    **{f"when.{n}": lambda value, n=n: {"when": {"above": 1, n: value}} for n in names(Rule)},
}


def is_valid(fields):
    try:
        parse_task(load_extended(json.dumps({"_id": 1, **fields})), "UTC")
    except InvalidInputError:
        return False
    return True


def test_the_schema_accepts_whatever_validation_accepts():
    refused = []
    for name, place in PLACES.items():
        tasks = [
            {"pageURL": URL, "mode": "geek", "items": "li" * (name == "itemKey"), **place(v)} for v in VALUES
        ]
        valid = list(filter(is_valid, tasks))
        assert valid, name
        refused += [task for task in valid if not TASK.is_valid(task)]
    assert [task for task in refused if not ACCIDENT.search(json.dumps(task))] == []


@pytest.mark.parametrize(
    "fields",
    [
        {"pageURL": None},
        {"every": 90},
        {"every": "often"},
        {"engine": "chrome"},
        {"paused": "maybe"},
        {"maxAttempts": 101},
        {"notify": [{"address": URL}]},
        {"when": {"belwo": 5}},
        {"when": [{"any": [{"lines": "odd"}]}]},
        {"mode": "geek", "steps": [{"click": "a", "hover": "b"}]},
        {"price": {"colour": "red"}},
        {"replace": {"pattern": "a"}},
        {"quietHours": "night"},
        {"extra": {"detectMode": 3}},
        {"tags": ["a"] * 201},
    ],
)
def test_both_refuse_a_wrong_shape(fields):
    task = {"pageURL": URL, **fields}
    assert (is_valid(task), TASK.is_valid(task), FILE.is_valid({"tasks": [task]})) == (False, False, False)


def test_every_field_is_described():
    fields = task_schema()["properties"]
    assert {name for name, shape in fields.items() if shape["description"]} == TASK_FIELDS


def test_the_published_copy_is_current(cli):
    published = (DOCS / "tasks.schema.json").read_text(encoding="utf-8")
    assert cli("schema").out == published, "run `pagebell schema > docs/tasks.schema.json`"
