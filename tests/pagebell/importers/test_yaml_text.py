"""Bounded YAML."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell.importers.formats.yaml import read_yaml
from pagebell_core.errors import InvalidInputError

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))


def value_of(text):
    [document] = read_yaml(text)
    return document.value


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "On",
        "12:30",
        "010",
        "0x1F",
        "1_000",
        "1.10",
        "1e3",
        "+49",
        "2027-03-04",
        ".nan",
        "=",
        "1234567890123456789012",
    ],
)
def test_what_yaml_1_1_would_convert_stays_text(text):
    assert value_of(f"{text}: {text}") == {text: text}


def test_plain_values_and_tags():
    text = "[true, FALSE, ~, null, -7, 1.5, '7', !!str 7, !!python/unicode 'x']"
    assert value_of(text) == [True, False, None, None, -7, 1.5, "7", "7", "x"]


def test_documents_and_items_know_their_lines():
    first, second = read_yaml("# head\na: 1\n---\n---\n- x\n\n- y\n")
    assert (first.line, second.line, second.line_of(second.value, 1)) == (2, 5, 7)


def test_merges_give_way_to_own_keys_and_aliases_share_nothing():
    value = value_of("a: &a {x: [1], y: 1}\nb: &b {y: 2, z: 2}\nc: {z: 3, <<: [*a, *b]}")
    assert value["c"] == {"x": [1], "y": 1, "z": 3}
    assert value["c"]["x"] is not value["a"]["x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is set twice"),
        ("a:\n\t- b", "line 2: YAML is indented with spaces"),
        ("a: 1\nb: 'open\nc: 2\n", "line 2: this is not valid YAML"),
        ("a: 1\nb: \x07", "line 2: YAML cannot hold a control character"),
        ("a: !!python/object/apply:os.getcwd []", "line 1: the tag"),
        ("a:\n  b:\xa01\n  c: 2", "line 2: a no-break space"),
        ("a:\n  b:\xa01", "line 2: a no-break space"),
        ("a:\n\xa0\xa0b: 1", "line 2: a no-break space"),
        ("a: &a [*a]", "line 1: the YAML nests more than 64 levels"),
        ("a: 1\nb: *a", "line 2: .*undefined alias"),
        ("a: !!map b", "line 1: the tag"),
        ("a: {{ b }}", "a key must be text"),
        ("[" * 100_000, "more than 64 levels|nesting depth"),
        (TOWER, "more than 64 levels"),
        (LAUGHS, "aliases make"),
    ],
    ids=range(15),
)
def test_refusals_name_line_and_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        list(read_yaml(text))


WORDS = st.text(st.characters(max_codepoint=0xD7FF), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@given(VALUES)
def test_json_reads_as_itself(value):
    assert value_of(json.dumps([value])) == [value]
