"""A pick follows what sets its element apart when the rows around it change."""

import pytest

from pagebell.picker.traits import leans_on_position
from pagebell_content.extract import extract
from pagebell_core.task.definition import Definition
from tests.pagebell.picker.test_actions import html, play, text_of

TITLES = ("Coins", "Cook", "Baker", "Smith")


def job(title, attributes='class="job"', extra=""):
    return f'<li {attributes}><a href="#">{title}</a> <span class="town">Leeds</span>{extra}</li>'


def board(*rows):
    return f'<h1>Jobs</h1><ul class="jobs">{"".join(rows)}</ul>'


def left_after(remove, markup):
    return extract(html(markup), Definition(url="https://shop.example/", remove=remove)).text


@pytest.mark.parametrize(
    ("attributes", "extra"),
    [
        ('class="job" data-sponsored', ""),
        ('class="job" data-kind="promoted"', ""),
        ('class="job" data-pinned="true" data-index="0"', ""),
        ('class="job featured"', ""),
        ('class="job"', '<span class="badge">Ad</span>'),
        ('class="job"', "<b>Anzeige</b>"),
        ('class="job"', "<em>Partner</em>"),
        ('class="job"', '<i class="icon-sponsored"></i>'),
    ],
)
@pytest.mark.parametrize("adverts", [1, 2])
def test_an_excluded_advert_stays_hidden_and_a_new_row_shows(attributes, extra, adverts):
    jobs = [job(title) for title in ("Cook", "Baker", "Smith", "Mason")]
    before = board(*[job(title, attributes, extra) for title in ("Coins", "Loans")][:adverts], *jobs)
    remove = play("Coins", "wider", role="exclude", markup=before)["exclude"]
    newcomer = job("Adviser", extra='<span class="badge">Admin</span>')
    text = left_after(remove, board(newcomer, *jobs, job("Pills", attributes, extra)))
    assert not any(map(leans_on_position, remove))
    assert all(title in text for title in ("Adviser", "Cook", "Mason"))
    assert "Pills" not in text


def test_a_badge_excludes_its_row_and_not_the_boxes_around_it():
    cards = "".join(
        f"<div><h3>{title}</h3>{'<span>Ad</span>' * (title == 'Coins')}</div>" for title in TITLES
    )
    markup = f"<div><h1>Jobs</h1><div>{cards}</div></div>"
    remove = play("Coins", "wider", role="exclude", markup=markup)["exclude"]
    assert left_after(remove, markup).split() == ["Jobs", *TITLES[1:]]


def test_the_class_of_all_rows_is_no_mark_among_other_sorts_of_rows():
    entry = "<tr class=story><td><td><a>{}</a><tr><td>details<tr><td>"
    markup = f"<table>{''.join(map(entry.format, TITLES))}</table>"
    remove = play("Coins", role="exclude", markup=markup)["exclude"]
    assert [title in left_after(remove, markup) for title in TITLES] == [False, True, True, True]
    assert text_of(play("Coins", "alike", markup=markup)["watch"], markup).replace("|", "").split() == list(
        TITLES
    )


def test_a_row_without_a_mark_is_excluded_by_its_words():
    rows = [f'<li data-index="{n}">{title}</li>' for n, title in enumerate(("Cook", "Baker", "Smith"))]
    remove = play("Cook", role="exclude", markup=board(*rows))["exclude"]
    assert left_after(remove, board('<li data-index="0">Cook’s mate</li>', *rows)).split("\n") == [
        "Jobs",
        "Cook’s mate",
        "Baker",
        "Smith",
    ]


def test_a_watched_value_follows_its_row():
    def shop(*goods):
        return board(*(f"<li><a href='#'>{name}</a><div><p>{price}</p></div></li>" for name, price in goods))

    watch = play("24", markup=shop(("Kettle", 39), ("Teapot", 24), ("Mug", 9)))["watch"]
    assert text_of(watch, shop(("Teapot XL", 50), ("Kettle", 39), ("Mug", 9), ("Teapot", 21))) == "21"


@pytest.mark.parametrize(
    ("selector", "counts"),
    [
        ("li:nth-of-type(1)", True),
        (".row-2", True),
        ("//ul/li[3]", True),
        ("main h2", False),
        ('a[href="#page-2"]', False),
        ('//p[preceding-sibling::*[1][contains(., "a")]]', False),
    ],
)
def test_a_selector_that_counts_is_recognised(selector, counts):
    assert leans_on_position(selector) == counts


def rows(first, others, tag="li"):
    return "".join(
        f"<{tag} {first if title == 'A' else others}><a>{title}</a><p>text</p></{tag}>" for title in "ABC"
    )


def groups(row, wrapper='<section class="{team}"><h2>{team}</h2><ul>{rows}</ul></section>'):
    teams = {"sales": "A", "kitchen": "BC", "garden": "D"}
    return "".join(
        wrapper.format(team=team, rows="".join(f"<li {row}><a>{each}</a></li>" for each in titles))
        for team, titles in teams.items()
    )


@pytest.mark.parametrize("clicked", ["A", "B"])
@pytest.mark.parametrize(
    ("markup", "titles"),
    [
        ("<ul>" + rows('class="featured job"', "class=job"), "ABC"),
        (f"<ul>{rows('class=featured', '')}</ul>", "ABC"),
        (f"<div>{rows('class=featured', '', 'div')}</div>", "ABC"),
        ("<div>" + rows('class="new card wide"', "class=card", "div"), "ABC"),
        (groups("class=job"), "ABCD"),
        (groups(""), "ABCD"),
        (groups("", "<h2>{team}</h2><ul>{rows}</ul>"), "ABCD"),
        (groups("class=job", "<div class=group><div><ul>{rows}</ul></div></div>"), "ABCD"),
    ],
)
def test_all_like_this_finds_every_row(markup, titles, clicked):
    page = f"<nav><ul><li><a>Home</a><li><a>About</a></ul></nav><main>{markup}</main>"
    assert text_of(play(clicked, "alike", markup=page)["watch"], page).split() == list(titles)
    assert text_of(play(clicked, role="items", markup=page)["items"], page).split() == list(titles)
