"""What changes in a list while its items stay the same."""

from tests.pagebell.lists.boards import TRADES, document
from tests.support.site import Response


def cards(names, age):
    return document(
        "".join(
            f"<article><p>Featured</p><div class=card-title>{name} Today</div><p>Posted {age}</p>"
            f"<a href='/job?ref={name}&searchId={len(age)}&ref=list_{n}'>Read more</a></article>"
            for n, name in enumerate(names)
        )
    )


def test_ages_and_the_ids_of_a_search_are_no_change_and_a_button_is_no_title(site, watcher):
    site.serve("/", cards(TRADES[:4], "today"))
    watcher.add(site.url(), "--items")
    site.serve("/", cards(TRADES[:4], "2 days ago"))
    assert watcher.check()["verdict"] == "unchanged"
    site.serve("/", cards(["Welder", *TRADES[:4]], "1 week ago"))
    watcher.check()
    assert watcher.titles == {"added": ["Welder Today"]}


def test_a_notice_in_place_of_a_later_page_fails_a_document(board, watcher):
    watcher.add(board.url, "--next-page")
    board.replaced[2] = Response("<h1>Service temporarily unavailable</h1><p>Please try again later.</p>")
    assert watcher.check()["err"].startswith("page 2")


def test_an_item_is_named_by_its_highest_heading(cli, site):
    site.serve("/", document("<div class=card><h4>Sale</h4><h2>Socks</h2></div>"))
    assert cli.json("preview", site.url(), "--items", ".card")["textContent"] == "Socks · Sale"
