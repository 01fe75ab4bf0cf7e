import json

import pytest

from pagebell_content.summary.summarise import identities, summarise
from pagebell_core.errors import CheckError
from tests.pagebell_content.text.pages import JSON, TEXT, XML, text_of

JOBS = """<h1>Jobs</h1><ul id=jobs>
<li data-id=2><p>Today</p><a href=/tag/x>kitchen work, evenings</a><h3><a href="b?utm_source=x">Cook</a></h3>
<li data-id=1><a href=#>▲</a><p><a href=a>Baker</a></p><p class=ad>Promoted</p>
</ul><ol><li>Imprint</ol>"""
A, B = "<https://example.com/shop/a>", "<https://example.com/shop/b>"


def jobs(**fields):
    return text_of(JOBS, **{"items": "#jobs li", "remove": [".ad", "a[href='#']"], **fields}).split("\n")


def test_an_item_is_one_line_with_its_title_first_and_its_link():
    assert jobs() == [f"Baker {A}", f"Cook · Today · kitchen work, evenings {B}"]
    assert jobs(items="//ul/li") == jobs(items="li", selector="#jobs") == jobs()


@pytest.mark.parametrize("key", ["data-id", "@data-id", "li::attr(data-id)", "./@data-id", "xpath:@data-id"])
def test_keys(key):
    assert identities("items", "\n".join(jobs(itemKey=key))) == ["1", "2"]


def test_an_item_without_the_key_falls_back_on_its_link():
    assert identities("items", "\n".join(jobs(itemKey="h3"))) == [A[1:-1], "Cook"]


def test_filters_work_inside_items_and_leave_links_whole():
    assert jobs(ignore=["Today", "kitchen.*"], ignoreCase=True) == [f"baker {A}", f"cook {B}"]
    assert jobs(keepLines="evenings", extract="^C.*") == ["Cook <https://example.com/shop/b>"]
    assert jobs(dropLines="evenings") == [f"Baker {A}"]


@pytest.mark.parametrize(
    ("body", "content_type", "fields"),
    [
        ("<h1>Jobs</h1><ul></ul>", "text/html", {"selector": "ul", "items": "li"}),
        ('{"jobs": []}', JSON, {"items": "$.jobs"}),
        ('{"jobs": []}', JSON, {"items": "$.jobs[*].title"}),
        ('{"a": {"all jobs": {}}}', JSON, {"items": "$..a['all jobs'].*"}),
        ('{"jobs": [{"pay": 1}]}', JSON, {"items": "$.jobs[?@.pay > 1]"}),
        ("[]", JSON, {"items": "$[*]"}),
        ("<rss><channel><title>Jobs</title></channel></rss>", XML, {"items": "item"}),
        ("<jobs><open/></jobs>", XML, {"selector": "open", "items": "job"}),
    ],
)
def test_a_list_is_empty_where_its_container_is_there(body, content_type, fields):
    assert text_of(body, content_type, **fields) == ""


@pytest.mark.parametrize(
    ("body", "content_type", "fields"),
    [
        (JOBS, "text/html", {"items": ".job"}),
        (JOBS, "text/html", {"selector": "body", "items": ".job"}),
        ('{"results": [1]}', JSON, {"items": "$.jobs[*]"}),
        ('{"results": [1]}', JSON, {"items": "$.jobs"}),
        ('{"results": [1]}', JSON, {"items": "$..job"}),
        ("<feed><entry><title>Cook</title></entry></feed>", XML, {"items": "item"}),
        ("<jobs><post>Cook</post></jobs>", XML, {"items": "job"}),
    ],
)
def test_a_typo_or_a_redesign_is_no_empty_list(body, content_type, fields):
    with pytest.raises(CheckError, match="if the list may be empty") as caught:
        text_of(body, content_type, **fields)
    assert caught.value.kind == "no_match"
    assert text_of(body, content_type, allowMissing=True, **fields) == "Nothing matches the selector."


@pytest.mark.parametrize(
    ("body", "content_type", "fields", "kind"),
    [
        ("<div id=app></div>", "text/html", {}, "blank"),
        (JOBS, "text/html", {"selector": "#gone"}, "no_match"),
        (JOBS, "text/html", {"itemKey": "data-sku"}, "no_match"),
        ("[1]", JSON, {}, "wrong_format"),
        ("%PDF-1.4", TEXT, {}, "wrong_format"),
    ],
)
def test_failures(body, content_type, fields, kind):
    with pytest.raises(CheckError) as caught:
        text_of(body, content_type, items="li", **fields)
    assert caught.value.kind == kind


def test_feeds():
    rss = """<rss><channel><title>News</title><item><description>&lt;b>Soon&lt;/b></description>
    <title>One</title><link>a</link><guid>g1</guid><pubDate>today</pubDate></item></channel></rss>"""
    atom = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>One</title><id>g1</id>
    <link href="a"/><summary>Soon</summary></entry></feed>"""
    assert text_of(rss, XML, items="item") == text_of(atom, XML, items="//entry") == f"One · Soon {A} ⟦g1⟧"
    assert text_of(rss, XML, items="item", itemKey="guid") == f"One · Soon {A} ⟦g1⟧"
    assert text_of(atom, XML, items="entry", itemKey="./id") == f"One · Soon {A} ⟦g1⟧"


@pytest.mark.parametrize("fields", [{"items": "$.jobs"}, {"items": "$.jobs[*]", "itemKey": "$.id"}])
def test_json_items_change_by_path(fields):
    def listing(pay, views):
        job = {"id": 7, "title": "Cook", "url": "a", "pay": {"max": pay}, "views": views}
        return text_of(json.dumps({"jobs": [job]}), JSON, remove="$..views", **fields)

    change_summary = summarise("items", listing(10, 1), listing(12, 2))
    assert (change_summary.headline, change_summary.points[0].link) == ("Cook: pay.max: 10 → 12", A[1:-1])


def test_only_web_addresses_become_links():
    text = text_of("<li><a href='data:text/html,x'>One ⟦2⟧</a>", items="li")
    assert [(p.text, p.link) for p in summarise("items", "", text).points] == [("One [2]", None)]
