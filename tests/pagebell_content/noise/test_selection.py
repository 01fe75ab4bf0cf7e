"""Patterns for text that a person selects."""

import random

import pytest

from pagebell_content.extract import extract
from pagebell_content.noise.proposal import rewritten
from pagebell_content.noise.selection import MAX_SELECTED, patterns_for
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_core.errors import InvalidInputError

SPARED = "Order 66 ships on 3 May 2031 for 20 EUR"


def offers(line):
    """The selection stands between « and »."""
    before, rest = line.split("«")
    selected, after = rest.split("»")
    return patterns_for(selected, before, after)


@pytest.mark.parametrize(
    ("line", "later"),
    [
        ("«1,204 people viewed this»", "87 people viewed this"),
        ("«1204» people viewed this", "1,377 people viewed this"),
        ("Visitors: 12«04»", "Visitors: 99"),
        ("Generated «25» December 2026 14:13:11", "Generated 1 January 2027 09:00:02"),
        ("Stand: «25.12.2026, 14:13 Uhr»", "Stand: 1.1.2027, 9:05 Uhr"),
        ("Updated «5» minutes ago", "Updated an hour ago"),
        ("Request «9f8a7b6c5d4e»", "Request 0a1b2c3d4e5f"),
        ("«Took (about) 0.25 s»", "Took (about) 11.5 s"),
        ("浏览 «1204» 次", "浏览 87 次"),
        ("«Views\n12»", "Views\n130"),
    ],
)
def test_the_first_offer_covers_later_values_and_spares_other_numbers(line, later):
    pattern = offers(line)[0].pattern
    now = line.replace("«", "").replace("»", "")
    assert rewritten(f"{now}\n{SPARED}", pattern) == rewritten(f"{later}\n{SPARED}", pattern)
    assert SPARED in rewritten(f"{now}\n{SPARED}", pattern)


@pytest.mark.parametrize(
    "template", ["Views\n{}\nSeats\n{}", "{}\nviews\n{}\nseats", "Hall 2\n{}\nviews\nSeats\n{}"]
)
@pytest.mark.parametrize("selected", ["1204", "1190"], ids=["current", "old"])
def test_a_counter_alone_on_its_line_is_anchored_by_its_label(template, selected):
    pattern = patterns_for(selected, watched=template.format(1204, 42))[0].pattern
    now, later, sold = (rewritten(template.format(*each), pattern) for each in ((1204, 42), (7, 42), (7, 3)))
    assert now == later != sold


def test_a_figure_without_any_label_is_offered_only_as_it_is():
    assert [each.pattern for each in patterns_for("42", watched="1204\n42")] == ["^42$"]


@pytest.mark.parametrize("markup", ["<p>{0} views", " · {0} views", "<p>Views<p>{0}", "<p>{0}<p>views"])
@pytest.mark.parametrize("whole_line", [False, True])
def test_on_a_list_the_patterns_match_across_the_separator(markup, whole_line):
    def text(views, *ignore):
        body = f"<ul><li><a href='https://example.com/k'>Kettle</a>{markup.format(views)}</ul>"
        page = Page(body=body.encode(), content_type="text/html; charset=utf-8")
        return extract(page, ExtractOptions(items="li", ignore=ignore)).text

    before, after = text(12).split("12")
    selection = (text(12), "", "") if whole_line else ("12", before, after)
    choices = patterns_for(*selection, is_list=True)
    assert len(choices) == 3 and text(12, choices[0].pattern) == text(130, choices[0].pattern)
    assert all(text(12, each.pattern) != text(12) for each in choices)


def test_words_are_offered_as_they_are_and_by_their_label():
    assert [offer.pattern for offer in offers("Our tip: «drink tea»")] == [
        "drink tea",
        "^Our tip: drink tea$",
        "Our tip: .*",
    ]


def test_every_offer_is_a_pattern_that_erases_something_of_its_line():
    chance = random.Random(7)
    pieces = [
        *r"\.^$*+?()[]{}|-<&#é日😀",
        " a ",
        "word",
        "12",
        "3.5",
        "10:30",
        "May 5",
        "2 days ago",
        "a1b2c3d4",
    ]
    for _ in range(300):
        line = " ".join("".join(chance.choices(pieces, k=8)).split())
        start, end = sorted(chance.sample(range(len(line) + 1), 2))
        if line[start:end].strip():
            for offer in patterns_for(line[start:end], line[:start], line[end:]):
                assert rewritten(line, offer.pattern) != line, (line, offer)


@pytest.mark.parametrize("selected", [" \n", "a" * (MAX_SELECTED + 1)])
def test_an_empty_or_long_selection_is_refused(selected):
    with pytest.raises(InvalidInputError, match="select"):
        patterns_for(selected)
