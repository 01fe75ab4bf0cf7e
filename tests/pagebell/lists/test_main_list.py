"""`items: true` finds a page's main list, and keeps to it."""

import pytest

from pagebell_content.errors import CheckError
from pagebell_content.extract import extract
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from tests.pagebell.lists.boards import TRADES, document, job


def page_with(jobs, stories=2):
    news = "".join(
        f"<article><h3><a href=/news/{n}>Story {n}</a></h3>All about it</article>" for n in range(stories)
    )
    return document(f"<ul class=jobs>{''.join(map(job, jobs))}</ul><div class=news>{news}</div>")


def test_the_list_stays_the_same_one_when_another_outgrows_it(cli, site, watcher, engine):
    site.serve("/", page_with(TRADES[:5]))
    assert "the main list is 'ul.jobs > li'" in watcher.add(site.url(), "--items", *engine)["reason"]
    cli("edit", "jobs", "--ignore", "Ref [0-9]+")
    site.serve("/", page_with(TRADES[:1], stories=30))
    watcher.check()
    assert watcher.titles == {"removed": TRADES[1:5]}
    assert [row["verdict"] for row in cli.json("replay", "jobs", "--all")] == ["baseline", "changed"]


def test_a_list_that_empties_is_not_replaced_by_one_that_repeats_it(site, watcher):
    site.serve("/", page_with(TRADES[:5]))
    watcher.add(site.url(), "--items")
    site.serve("/", document(f"<ul class=jobs></ul><ol class=past>{''.join(map(job, TRADES))}</ol>"))
    assert (watcher.check()["errorKind"], watcher.alerts) == ("no_match", [])


def test_the_list_is_followed_through_a_redesign_and_across_pages(site, board, watcher):
    watcher.add(board.url, "--items", "--next-page")
    plain = board.page
    board.page = lambda number: plain(number).replace("class=jobs", "class=offers")
    board.add_first("Welder")
    assert "the main list is 'ul.offers > li'" in watcher.check()["reason"]
    assert watcher.titles == {"added": ["Welder"]}


def cards(names):
    return "".join(
        f"<div class='card {x}'><h3><a href=/{x}>{x}</a></h3><img src=x><b>$9</b></div>" for x in names
    )


ROWS = "".join(f"<tr><td>{name}<td>{n} hours" for n, name in enumerate(TRADES))
SHAPES = {
    "rows of a grid": document(
        "".join(f"<div class=row>{cards(TRADES[n : n + 3])}</div>" for n in range(0, 12, 3))
    ),
    "sections": document(
        "".join(
            f"<section id={x}><h2>{x}</h2><ul>{''.join(map(job, part))}</ul></section>"
            for x, part in (("north", TRADES[:5]), ("south", TRADES[5:]))
        )
    ),
    "a table": document(f"<table><tr><th>Trade<th>Time{ROWS}</table>"),
    "bare links": document("<ul>" + "".join(f"<li><a href=/{x}>{x}</a>" for x in TRADES) + "</ul>"),
    "bare text": "<ul>" + "".join(f"<li>{x}" for x in TRADES) + "</ul>",
    "a feed": "<rss><channel>"
    + "".join(f"<item><title>{x}</title></item>" for x in TRADES)
    + "</channel></rss>",
    "XML": "<?xml version='1.0'?><jobs>"
    + "".join(f"<job><name>{x}</name></job>" for x in TRADES)
    + "</jobs>",
    "JSON": '{"tags": [1, 2], "data": {"all jobs": ['
    + ",".join(f'{{"name": "{x}"}}' for x in TRADES)
    + "]}}",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_item_becomes_one_line(shape):
    lines = extract(Page(body=SHAPES[shape].encode()), ExtractOptions(items="true")).text.split("\n")
    assert [[name for name in TRADES if name in line] for line in lines] == [[name] for name in TRADES]


def test_a_menu_is_no_list():
    with pytest.raises(CheckError, match="no list was found"):
        extract(Page(body=document("<p>No jobs today.</p>").encode()), ExtractOptions(items="true"))


def test_the_numbers_of_a_counted_list_are_left_out():
    def text(names, first=1):
        rows = "".join(
            f"<tr class=title><td>{n}.<td><a href=/{x}>{x}</a><tr><td colspan=2><small>{n} days ago</small>"
            for n, x in enumerate(names, first)
        )
        return extract(Page(body=f"<table>{rows}</table>".encode()), ExtractOptions(items="true")).text

    assert text(TRADES) == text(TRADES[::-1]) == "\n".join(TRADES)
    assert text(TRADES, first=1990).startswith("1990. | Baker")


def test_teasers_beside_an_article_are_no_main_list(cli, site):
    article = "".join(
        f"<p>Part {n} of our history. {'We have baked bread here for years. ' * 9}</p>" for n in range(3)
    )
    teasers = "".join(f"<div><h3><a href=/{x}>How we became a {x}</a></h3></div>" for x in TRADES[:3])
    site.serve("/", document(f"<article>{article}</article><div class=grid>{teasers}</div>"))
    assert "set items to 'main > div > div'" in cli.json("preview", site.url(), "--items", expect=None)["err"]
