from copy import deepcopy

import pytest

from pagebell_core.errors import InvalidInputError
from pagebell_core.task.patch import apply_patch, from_merge_patch, parse_path, with_defaults

HOOK = "https://hook.example/"


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ({}, {"visual.tolerance": 5}, {"visual": {"tolerance": 5}}),
        ({"visual": True}, {"visual.tolerance": 5}, {"visual": {"tolerance": 5}}),
        ({"visual": {"mask": "a"}}, {"visual.tolerance": 5}, {"visual": {"mask": "a", "tolerance": 5}}),
        ({"visual": {"mask": "a"}}, {"visual": {"tolerance": 5}}, {"visual": {"tolerance": 5}}),
        ({}, {"price.currency": "EUR", "price": True}, {"price": {"currency": "EUR"}}),
        ({"visual": {"mask": "a"}}, {"visual.mask": None}, {"visual": {}}),
        ({"visual": False}, {"visual.mask": None}, {"visual": False}),
        ({}, {"visual.mask": None}, {}),
        ({"extra": None}, {"extra.alias": "a"}, {"extra": {"alias": "a"}}),
        ({"other": {"a": {"b": 1}}}, {"other.a.c": 2}, {"other": {"a": {"b": 1, "c": 2}}}),
        ({"headers": ["A: 1", "B: 2"]}, {"headers.A": None}, {"headers": {"B": "2"}}),
        ({"headers": "A: 1; 2"}, {"headers.B": "3"}, {"headers": {"A": "1; 2", "B": "3"}}),
        ({"cookies": "a=1; b=2"}, {"cookies.c.d": "3"}, {"cookies": {"a": "1", "b": "2", "c.d": "3"}}),
        (
            {"basicAuth": "me:a:b"},
            {"basicAuth.username": "I"},
            {"basicAuth": {"username": "I", "password": "a:b"}},
        ),
        ({"notify": [HOOK]}, {"notify.debounce": "5m"}, {"notify": {"url": HOOK, "debounce": "5m"}}),
        (
            {"when": [{"below": 1}, {"above": 0}]},
            {"when.lines": "new"},
            {"when": {"all": [{"below": 1}, {"above": 0}], "lines": "new"}},
        ),
        ({"cronSyntax": "@daily"}, {"every": "5m"}, {"every": "5m"}),
        ({"every": "5m"}, {"cronSyntax": "@daily"}, {"cronSyntax": "@daily"}),
        ({"every": "5m"}, {"cronSyntax": None}, {"every": "5m"}),
        ({"every": "5m"}, {"cronSyntax": ""}, {"every": "5m", "cronSyntax": ""}),
        ({}, {"every": "5m", "cronSyntax": "@daily"}, {"every": "5m", "cronSyntax": "@daily"}),
    ],
)
def test_a_patch_changes_what_it_names_in_a_copy(before, changes, after):
    untouched = deepcopy(before)
    assert apply_patch(before, {parse_path(name): value for name, value in changes.items()}) == after
    assert before == untouched


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"notify": [HOOK, "mailto:a@example.com"]}, "notify.debounce"),
        ({"headers": ["A: 1", "A: 2"]}, "headers.B"),
        ({"pageURL": HOOK}, "pageURL.host"),
    ],
)
def test_a_path_that_would_lose_a_value_is_refused(fields, name):
    with pytest.raises(InvalidInputError, match="not an object") as refusal:
        apply_patch(fields, {parse_path(name): "5m"})
    assert refusal.value.field in fields


@pytest.mark.parametrize("name", ["", "visual.", ".a", "a..b", "a." * 60 + "a"])
def test_a_malformed_path_is_refused(name):
    with pytest.raises(InvalidInputError, match="not a field's name"):
        parse_path(name)


@pytest.mark.parametrize(
    ("before", "merge_patch", "after"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": None, "d": 3}}, {"a": {"c": 2, "d": 3}}),
        ({"a": {"b": 1}}, {"a": {}}, {"a": {"b": 1}}),
        ({}, {"a": {"b": {"c": None}}}, {"a": {"b": {}}}),
        ({"headers": ["A: 1"]}, {"headers": {"B": "2"}}, {"headers": {"B": "2"}}),
        ({}, {"a.b": [None]}, {"a.b": [None]}),
    ],
)
def test_a_merge_patch_follows_its_standard(before, merge_patch, after):
    assert apply_patch(before, from_merge_patch(before, merge_patch)) == after


def test_a_task_is_an_edit_of_its_defaults():
    defaults = {"every": "5m", "tags": ["a"], "when": {"below": 1}, "headers": {"A": "1", "B": "2"}}
    task = {"cronSyntax": "@daily", "tags": None, "when": {"above": 2}, "headers": {"C": "3", "A": None}}
    merged = with_defaults(defaults, task | {"proxy": None})
    assert repr(merged) == repr(
        {"cronSyntax": "@daily", "when": {"above": 2}, "headers": {"C": "3", "B": "2"}, "proxy": None}
    )
