from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagebell_content.diff import compare as diff
from pagebell_content.diff.compare import diff_lines, diff_words
from pagebell_content.diff.excerpt import excerpt

seeded = settings(derandomize=True, max_examples=200)
TEXTS = st.lists(st.text("ab 1.,招", min_size=1, max_size=6), max_size=15).map("\n".join)
# Small limits send small texts down the paths that are there for huge ones.
LIMITS = st.sampled_from(
    [{"MAX_CELLS": diff.MAX_CELLS}, {"MAX_CELLS": 4}, {"MAX_CELLS": 0}, {"MAX_WORD_DIFF_CHARACTERS": 0}]
)


@seeded
@given(TEXTS, TEXTS, LIMITS)
def test_both_texts_can_be_rebuilt_from_the_blocks(old, new, limits):
    with patch.multiple(diff, **limits):
        blocks = diff_lines(old, new).blocks
    assert "\n".join(line for block in blocks for line in block.old) == old
    assert "\n".join(line for block in blocks for line in block.new) == new
    assert all(block.old == block.new for block in blocks if not block.changed)
    assert any(block.changed for block in blocks) == (old != new)


@seeded
@given(TEXTS, TEXTS, LIMITS)
def test_both_texts_can_be_rebuilt_from_the_spans(old, new, limits):
    with patch.multiple(diff, **limits):
        spans = diff_words(old, new)
    assert "".join(span.text for span in spans if span.kind != "added") == old
    assert "".join(span.text for span in spans if span.kind != "removed") == new


@seeded
@given(TEXTS, TEXTS, st.integers(1, 40))
def test_an_excerpt_shows_or_counts_every_changed_line(old, new, room):
    changes = diff_lines(old, new)
    shown = excerpt(changes, room, 100)
    added, removed = ([line.text for line in shown.lines if line.sign == sign] for sign in "+-")
    assert (added, removed) == (changes.added[: len(added)], changes.removed[: len(removed)])
    assert len(added) + len(removed) + shown.omitted == len(changes.added) + len(changes.removed)
    assert len(shown.lines) <= room + 4


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("Price: 1,299.00 EUR", "Price: 1,199.00 EUR", ["1,299.00", "1,199.00"]),
        ("It is sold out today", "It is in stock today", ["sold out", "in stock"]),
        ("我们正在休息", "我们正在招聘", ["休息", "招聘"]),
    ],
)
def test_the_changed_words_are_marked(old, new, marked):
    assert [span.text for span in diff_words(old, new) if span.kind != "same"] == marked


@pytest.mark.parametrize(
    ("new", "summary"),
    [("a\nx", "1 line changed"), ("a\nb\nc\nd", "2 lines added"), ("b\na", "1 line added, 1 line removed")],
)
def test_the_summary_counts_lines(new, summary):
    assert diff_lines("a\nb", new).summary() == summary


@pytest.mark.parametrize(("count", "kinds"), [(5000, 7), (100_000, 100_000)], ids=["repetitive", "huge"])
def test_fifty_edits_mark_fifty_lines(count, kinds):
    old = [f"row {number % kinds}" for number in range(count)]
    new = [line if number % (count // 50) else "edited" for number, line in enumerate(old)]
    assert diff_lines("\n".join(old), "\n".join(new)).added == ["edited"] * 50


def test_a_huge_text_without_landmarks_is_one_replacement():
    changes = diff_lines("top\n" + "a\nb\n" * 50_000 + "end", "top\n" + "b\nc\n" * 50_000 + "end")
    assert [block.changed for block in changes.blocks] == [False, True, False]


def test_an_excerpt_keeps_two_lines_around_a_change():
    old = "\n".join("abcdefghi")
    lines = excerpt(diff_lines(old, old.replace("e", "E")), 80, 100).lines
    assert [line.sign + line.text for line in lines] == [" …", " c", " d", "-e", "+E", " f", " g", " …"]


def test_an_excerpt_finds_the_change_in_a_very_long_line():
    filler = "word " * 50_000
    _, added = excerpt(diff_lines(f"{filler}old {filler}.", f"{filler}new {filler}."), 80, 100).lines
    assert [span.text.strip() for span in added.spans if span.kind == "added"] == ["new"]
    assert len(added.text) < 300
