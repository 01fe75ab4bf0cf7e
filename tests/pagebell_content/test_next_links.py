"""Which link of a page leads to the next one."""

import pytest

from pagebell_content.page import Page
from pagebell_content.pagination.links import find_next


def next_of(markup, path="/jobs", selector="true", read=()):
    page = Page(
        body=f"<html><body><p>Text</p>{markup}".encode(),
        content_type="text/html; charset=utf-8",
        url=f"http://a.test{path}",
    )
    found = find_next(page, selector, [f"http://a.test{each}" for each in read])
    return found and (found.url.removeprefix("http://a.test") or "button")


@pytest.mark.parametrize(
    "label",
    [
        "Next", "next page »", "Older posts", "Weiter", "Nächste Seite", "Page suivante", "Siguiente",
        "Próxima", "Следующая", "次へ", "下一页", "다음", "التالي", "Seuraava", "<img alt=Next>",
    ],
)  # fmt: skip
def test_a_word_for_next_is_enough(label):
    assert next_of(f"<a href=/about>About</a> <a href=/b>{label}</a>") == "/b"


@pytest.mark.parametrize(
    ("markup", "path", "expected"),
    [
        ("<link rel=next href=/b>", "/jobs", "/b"),
        ("<a href='?page=2'>Inayofuata</a>", "/jobs", "/jobs?page=2"),
        ("<a href=/jobs/page/2>«</a><a href=/jobs/page/4>«</a>", "/jobs/page/3", "/jobs/page/4"),
        ("<a href=/x>١</a> <b>٢</b> <a href=/y>٣</a> <a href=/z>٤</a>", "/jobs", "/y"),
        (
            "<ul><li class=active><a href='?page=0'>1</a><li><a href='?page=1'>2</a>"
            "<li><a href='?page=2'>3</a>",
            "/jobs",
            "/jobs?page=1",
        ),
        ("<a href='?c=7'>›</a> <a href='?c=99'>»</a>", "/jobs", "/jobs?c=7"),
        ("<li class=next><a href='?c=7'><svg></svg></a>", "/jobs", "/jobs?c=7"),
        ("<a href='?start=20'>…</a><a href='?start=40'>…</a>", "/jobs", "/jobs?start=20"),
        ("<base href=/all/><a href=b#top aria-label='Go to next page'></a>", "/jobs", "/all/b"),
        ("<nav class=pager><button>Next</button></nav>", "/jobs", "button"),
        ("<a href=/b>Next steps for your career</a>", "/jobs", None),
        ("<li><a href=/x>weiter</a><li><a href=/y>weiter</a>", "/jobs", None),
        ("<li class='next disabled'><a href='?page=2'>Next</a>", "/jobs", None),
        ("<div class=carousel><a href=/b>Next</a></div>", "/jobs", None),
        ("<form><button>Next</button></form>", "/jobs", None),
        ("<a href=mailto:a@a.test>Next</a> <a href=/home>›</a>", "/jobs", None),
    ],
)
def test_other_signs(markup, path, expected):
    assert next_of(markup, path) == expected


def test_the_last_numbered_page_does_not_lead_on_to_the_next_article():
    assert next_of("<a rel=next href=/other>Next</a>", "/story/2", read=["/story"]) is None


@pytest.mark.parametrize("selector", ["li.on", "li.on a", "li.on i", "li.on a::attr(href)", "//li/a/@href"])
def test_a_selector_may_name_the_link_or_what_is_around_or_inside_it(selector):
    assert next_of("<li class=on><a href=/b><i>x</i></a>", selector=selector) == "/b"
