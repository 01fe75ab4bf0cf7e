import pytest

from pagebell_core.errors import CheckError
from pagebell_core.models.check import Page
from pagebell_core.models.definition import Definition
from pagebell_core.text.extract import extract


def text_of(markup, **rules):
    page = Page(body=markup.encode(), content_type="text/html; charset=utf-8")
    return extract(page, Definition(url="https://example.com/", **rules)).text


@pytest.mark.parametrize(
    ("markup", "rules", "text"),
    [
        ("<h1>Big\n  <b>sa</b>le</h1><script>x</script><p>now", {}, "Big sale\nnow"),
        ("<b>1</b><b>2</b>", {"selector": "b"}, "1\n2"),
        ("<p class=a>1<b>2</b></p>", {"selector": "p, .a, b"}, "12"),
        ("<p>keep<i class=ad>buy</i><p class=ad>buy", {"selector": "p", "remove": (".ad",)}, "keep"),
        ("<p>Updated 5 min ago<p>News", {"ignore": (r"Updated \d+ min ago",)}, "News"),
    ],
)
def test_the_text_is_what_the_selector_and_filters_leave(markup, rules, text):
    assert text_of(markup, **rules) == text


@pytest.mark.parametrize(
    ("markup", "selector", "kind"),
    [("", None, "blank"), ("<p></p>", None, "blank"), ("<p>x", "#y", "no_match")],
)
def test_a_page_with_nothing_to_watch_is_a_failure(markup, selector, kind):
    with pytest.raises(CheckError) as caught:
        text_of(markup, selector=selector)
    assert caught.value.kind == kind
