"""Diffs and charts laid out for a page."""

import random

import pytest

from pagebell.web.charts import ChartAxis
from pagebell.web.diff_layout import MAX_CHARACTERS, MAX_LINES, lay_out
from pagebell_content.diff.compare import diff_lines


def side(layout, name):
    return [line for row in layout.rows for line in (*row.same, *(each.text for each in getattr(row, name)))]


def test_the_two_sides_of_a_layout_are_the_two_texts():
    chance = random.Random(3)
    for _ in range(200):
        old = [f"line {chance.randrange(30)}" for _ in range(chance.randrange(40))]
        new = [line if chance.random() < 0.9 else f"{line} edited" for line in old if chance.random() < 0.95]
        new.insert(chance.randrange(len(new) + 1), "fresh")
        layout = lay_out(diff_lines("\n".join(old), "\n".join(new)))
        assert (side(layout, "old"), side(layout, "new"), layout.omitted) == (old, new, 0)


def test_long_unchanged_runs_are_folded():
    old = "\n".join(f"line {n}" for n in range(41))
    rows = lay_out(diff_lines(old, old.replace("line 20", "line twenty"))).rows
    assert [(row.kind, len(row.same)) for row in rows] == [
        ("folded", 17),
        ("same", 3),
        ("changed", 0),
        ("same", 3),
        ("folded", 17),
    ]


@pytest.mark.parametrize(
    ("count", "width", "more"), [(5000, 1, 0), (5000, 1, 1), (300, 400, 1), (1, 200_000, 0)]
)
def test_a_huge_diff_is_cut_and_says_how_much_is_missing(count, width, more):
    old = "\n".join(f"{n} {'old ' * width}" for n in range(count))
    new = "\n".join(f"{n} {'new ' * width}" for n in range(count + more))
    layout = lay_out(diff_lines(old, new))
    shown = side(layout, "old") + side(layout, "new")
    assert 2 <= len(shown) <= MAX_LINES
    assert sum(map(len, shown)) < MAX_CHARACTERS * 1.1
    assert len(shown) + layout.omitted == 2 * count + more


@pytest.mark.parametrize(
    ("low", "high"),
    [(429, 559), (5, 5), (0, 0), (-3, -3), (-0.5, 0.2), (1.299, 1.309), (2e6, 3.5e9), (1e15, 1e15 + 1)],
)
def test_an_axis_encloses_its_values_with_a_few_distinct_labels(low, high):
    axis = ChartAxis.around(low, high)
    assert 0 <= axis.y(high) <= axis.y(low) <= 100
    assert 2 <= len({axis.label(tick) for tick in axis.ticks}) == len(axis.ticks) <= 6
