"""A change in a few lines."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell_content.diff.compare import diff_lines
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.summary.passages import arrange
from pagebell_content.summary.text import MAX_LINES, headline, passage_excerpt, preview

MARKS = {"same": "{}", "added": "[+{}]", "removed": "[-{}]"}
PADDING = "".join(f"line {n}\n" for n in range(20_000))


def diff_preview(old, new, outline=None):
    return preview(arrange(diff_lines(old, new), outline))


def excerpted(old, new, outline=None):
    lines = passage_excerpt(arrange(diff_lines(old, new), outline), 80, 300, context=1).lines
    return [f"{line.sign} {line.text}" for line in lines]


def shown(old, new, outline=None):
    return [
        "".join(MARKS[span.kind].format(span.text) for span in line.spans)
        for line in diff_preview(old, new, outline).lines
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


def test_changes_far_apart_both_show():
    old, new = f"first\n{PADDING}last", f"the first of all\n{PADDING}least"
    assert shown(old, new) == ["[+the ]first[+ of all]", "[-last][+least]"]
    assert not diff_preview(old, new).has_more


def test_a_long_line_keeps_whole_words_around_its_change():
    [line] = shown(*(f"{'before ' * 5000}{word}{' after' * 5000}" for word in ("old", "new")))
    assert line == f"… {'before ' * 8}[-old][+new]{' after' * 10} …"


texts = st.lists(st.sampled_from(["a", "b c", " ", "word " * 40, "x" * 700, "\n", "\n"]), max_size=30)


@given(texts, texts)
def test_a_difference_always_shows_and_is_short(old, new):
    old, new = (
        "\n".join(line.strip() for line in "".join(each).split("\n") if line.strip()) for each in (old, new)
    )
    lines = diff_preview(old, new).lines
    assert any(line.moved or span.kind != "same" for line in lines for span in line.spans) == (old != new)
    assert bool(news := headline(arrange(diff_lines(old, new), None))) == (old != new)
    assert len(news) <= 90
    assert bool(excerpted(old, new)) == (old != new)
    assert len(lines) <= MAX_LINES
    assert all(sum(len(span.text) for span in line.spans) < 700 for line in lines)


def test_a_long_paragraph_is_compared_before_it_is_shortened():
    words = " ".join(f"word{n}" for n in range(600))
    [line] = shown(f"We keep {words} for 30 days", f"We always and forever keep {words} for 90 days")
    assert re.findall(r"\[.*?\]", line) == ["[+always and forever ]", "[-30]", "[+90]"]


def test_a_line_with_more_edits_than_fit_says_so():
    old, new = (
        " ".join(f"clause {n} of this text says {word}." for n in range(50)) for word in ("yes", "no")
    )
    assert diff_preview(old, new).has_more
    assert passage_excerpt(arrange(diff_lines(old, new), None), 80, 300).is_cut


PAGE = "{}\nFees\nIn general\nPer metre\nFees are due within {} days of the invoice, by bank transfer.\nEnd"
OLD, NEW = PAGE.format("Home", 30), PAGE.format("Start", 14)
OUTLINE = ChangeOutline.of([OLD.split("\n")[4], NEW.split("\n")[4]], ["Fees"])


def test_content_leads_under_its_heading():
    assert headline(arrange(diff_lines(OLD, NEW), OUTLINE)).startswith("Fees: “are due within 30 days")
    assert [line.heading for line in diff_preview(OLD, NEW, OUTLINE).lines] == ["Fees"]
    assert [line[:12] for line in excerpted(OLD, NEW, OUTLINE)] == [
        *(
            "§ Fees",
            "  Per metre",
            "- Fees are d",
            "+ Fees are d",
            "  End",
            "§ Menus, foo",
            "- Home",
            "+ Start",
        )
    ]


def test_without_an_outline_all_is_content_and_a_minor_change_shows_its_furniture():
    assert shown(OLD, NEW)[0] == shown(OLD, NEW, ChangeOutline())[0] == "[-Home][+Start]"


def test_content_beyond_what_an_outline_names_is_still_content():
    added = [f"Clause {n}" for n in range(150)]
    diff = diff_lines("Home\nTerms", "\n".join(["Start", "Terms", *added]))
    parts = [(each.part, each.new) for each in arrange(diff, ChangeOutline.of(added, []))]
    assert parts == [("content", added), ("furniture", ["Start"])]


def test_a_block_that_moved_is_neither_removed_nor_added():
    old, new = "One\nTwo\nA\nB\nC\nfee 1", "A\nB\nC\nfee 2\nOne\nTwo"
    assert [line for line in excerpted(old, new) if line[0] in "+-~"] == [
        "- fee 1",
        "+ fee 2",
        "~ One",
        "~ Two",
    ]
    assert headline(arrange(diff_lines("One\nA\nB", "A\nB\nOne"), None)) == "moved “One”"


def test_values_that_swap_places_are_edits():
    page = "North gate\nby the pier\n{}\nSouth gate\nby the road\n{}"
    lines = shown(page.format("Open", "Shut"), page.format("Shut", "Open"))
    assert lines == ["[-Open][+Shut]", "[-Shut][+Open]"]


@pytest.mark.parametrize(
    ("old", "new", "news"),
    [
        ("Updated May 2029\n-\nfee 1", "Updated June 2030\n-\nfee 2", "fee 1 → fee 2 and 1 more line"),
        ("a ( b)\nfee 1", "a (b)\nfee 2", "fee 1 → fee 2"),
        (
            "天" * 50 + "没有" + "地" * 50,
            "天" * 50 + "有" + "地" * 50,
            f"“{'天' * 18}没有{'地' * 17}” → “{'天' * 18}有{'地' * 17}”",
        ),
    ],
)
def test_the_headline_passes_over_dates_and_spaces_and_needs_none(old, new, news):
    assert headline(arrange(diff_lines(old, new), None)) == news


@pytest.mark.parametrize(
    ("lesser", "greater"),
    [
        (("We recieve post daily", "We receive post daily"), ("Dogs are welcome", "Cats are welcome")),
        (("Welcome, friends", "Welcome friends!"), ("Dogs are welcome", "Cats are welcome")),
        (("812 views", "840 views"), ("Dogs are welcome", "Cats are welcome")),
        (("A fine old pier", "A lovely old pier"), ("Dogs are allowed", "Dogs are not allowed")),
        (("A fine old pier", "A lovely old pier"), ("Notice is 30 days", "Notice is 14 days")),
        (("Updated 1 May 2030", "Updated 2 May 2030"), ("Deadline 1 June 2030", "Deadline 9 June 2030")),
        (("Room 12", "Room 14"), ("Fee: €40", "Fee: €55")),
    ],
)
def test_the_weightiest_edit_leads_the_headline_wherever_it_stands(lesser, greater):
    for edits in ((lesser, greater), (greater, lesser)):
        old, new = ("\nThe same\n".join(side) for side in zip(*edits, strict=True))
        assert headline(arrange(diff_lines(old, new), None)) == " → ".join(greater) + " and 1 more line"


def test_the_weightiest_words_of_a_paragraph_lead_the_headline():
    text = "Our {} office writes to every holder of a mooring in the spring, and each has {} days to reply."
    news = headline(arrange(diff_lines(text.format("small", 30), text.format("little", 14)), None))
    assert "14 days" in news and "little" not in news
