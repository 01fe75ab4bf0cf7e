"""A change in a few lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell_content.diff.excerpt import MAX_LINES, diff_preview

MARKS = {"same": "{}", "added": "[+{}]", "removed": "[-{}]"}
PADDING = "".join(f"line {n}\n" for n in range(20_000))


def shown(old, new):
    return [
        "".join(MARKS[span.kind].format(span.text) for span in line) for line in diff_preview(old, new).lines
    ]


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("a\nfee: 120 euros\nb", "a\nfee: 145 euros\nb", ["fee: [-120][+145] euros"]),
        ("Version 1.2", "Version 1.3\nFixed", ["Version [-1.2][+1.3]", "[+Fixed]"]),
        ("a\nb", "a", ["[-b]"]),
        ("", "new", ["[+new]"]),
        ("今天没有", "今天有", ["今天[-没]有"]),
    ],
)
def test_changed_words_stand_in_their_line(old, new, lines):
    assert shown(old, new) == lines
    assert not diff_preview(old, new).has_more


def test_one_change_in_a_long_text_is_all_there_is():
    old, new = (f"{PADDING}now {word}\n{PADDING}" for word in ("open", "shut"))
    assert shown(old, new) == ["now [-open][+shut]"]
    assert not diff_preview(old, new).has_more


def test_the_end_of_the_window_is_not_taken_for_a_change():
    old, new = f"first\n{PADDING}last", f"the first of all\n{PADDING}least"
    assert shown(old, new) == ["[+the ]first[+ of all]"]
    assert diff_preview(old, new).has_more


def test_a_long_line_keeps_whole_words_around_its_change():
    [line] = shown(*(f"{'before ' * 5000}{word}{' after' * 5000}" for word in ("old", "new")))
    assert line == f"… {'before ' * 8}[-old][+new]{' after' * 9} …"


texts = st.lists(st.sampled_from(["a", "b c", " ", "word " * 40, "x" * 700, "\n", "\n"]), max_size=30)


@given(texts, texts)
def test_a_difference_always_shows_and_is_short(old, new):
    old, new = (
        "\n".join(line.strip() for line in "".join(each).split("\n") if line.strip()) for each in (old, new)
    )
    lines = diff_preview(old, new).lines
    assert any(span.kind != "same" for line in lines for span in line) == (old != new)
    assert len(lines) <= MAX_LINES
    assert all(sum(len(span.text) for span in line) < 700 for line in lines)
