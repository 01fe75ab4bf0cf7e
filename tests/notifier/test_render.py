import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from notifier.rendering.message import render
from pagebell_content.focus.outline import ChangeOutline
from pagebell_core.records.check import Failure
from tests.notifier.alerts import NEW, OLD, make_alert


def rendered(old=OLD, new=NEW, **alert):
    return render(make_alert("ops@example.com", old=old, new=new, **alert), old or "", new or "")


@pytest.mark.parametrize(
    ("old", "new", "subject"),
    [
        (OLD, NEW, "Coffee: Price: 499 EUR → Price: 449 EUR"),
        ("a", "a\nb", "Coffee: added “b”"),
        ("a\nb", "a", "Coffee: removed “b”"),
        ("a", "a\nb\nc", "Coffee: added “b” and 1 more line"),
        ("a" * 60, "b" * 60, f"Coffee: now “{'b' * 60}”"),
    ],
)
def test_the_subject_is_the_news(old, new, subject):
    assert rendered(old, new).subject == subject


def test_a_task_without_an_alias_is_named_by_its_address():
    assert rendered(alias="").subject.startswith("example.com/shop: ")


def test_a_title_names_a_task_without_an_alias_beside_its_host():
    alert = make_alert("ops@example.com", alias="")
    message = render(replace(alert, task=replace(alert.task, title="<b>Bank\u202e\x1b</b>")), OLD, NEW)
    assert message.subject.startswith("<b>Bank</b> (example.com): ")
    assert LexborHTMLParser(message.html).css("b") == []
    assert "https://example.com/shop" in message.text


def test_the_summary_leads_with_content_and_the_diff_stays_whole():
    outline = ChangeOutline.of(["Fee: 1", "Fee: 2"], ["Fees"])
    message = rendered("Home\nFees\nFee: 1", "Start\nFees\nFee: 2", outline=outline)
    assert message.subject == "Coffee: Fees: Fee: 1 → Fee: 2"
    assert all(body.index("Fees") < body.index("Start") for body in (message.text, message.html))
    assert (message.payload["summary"]["added"], message.payload["diff"]["added"]) == (
        ["Fee: 2"],
        ["Start", "Fee: 2"],
    )


def test_the_time_is_in_the_zone_of_the_task():
    assert "Checked 2030-01-01 01:00:00 CET" in rendered().text


def test_a_word_on_the_first_check_shows_the_lines_that_hold_it():
    message = rendered(None, "Menu\nWe are HIRING", type="word.found", reason="found", words=("hiring",))
    assert "+ We are HIRING" in message.text
    assert "Menu" not in message.text
    assert (message.payload["previous"], message.payload["words"]) == (None, ["hiring"])


def test_a_failure_says_what_it_means():
    error = Failure(kind="http_status", message="the server answered 404")
    message = rendered(None, None, type="task.failing", reason="3 checks failed", error=error)
    assert message.subject == "Coffee: failing: the server answered 404"
    assert "pagebell history 1" in message.text
    assert message.payload["error"] == {"kind": "http_status", "message": "the server answered 404"}


def test_markup_in_a_page_stays_text():
    markup = '<img src=x><a href="y">{{ 7 * 7 }}</a>'
    page = LexborHTMLParser(rendered(new=markup, alias=markup, reason=markup).html)
    assert page.css("img") == []
    assert [link.attributes["href"] for link in page.css("a")] == ["https://example.com/shop"]
    assert markup in page.css_first("table").text()


def test_a_long_change_is_cut_and_counted():
    message = rendered(new="\n".join(f"line {number} {'x' * 900}" for number in range(1000)))
    assert "922 more changed lines" in message.text
    assert len(message.html.encode()) < 100_000
