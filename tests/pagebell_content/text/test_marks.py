"""What a reader sees besides the words: columns, labels, strikes, closed tabs, mail addresses and links."""

from base64 import b64encode

import pytest

from pagebell_content.focus.lines import label_lines
from pagebell_content.options import Corrections
from pagebell_content.page import Page, PageVersion
from tests.pagebell_content.text.pages import HTML, XML, definition, failure_of, text_of

MASKED = "2a" + bytes(byte ^ 0x2A for byte in b"ann@example.org").hex()
TOKEN = "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
TABLES = [
    (
        "<table><tr><td>Hall<td>free<td><tr><td>Hall<td><td>free<tr><td><td>a<td>b",
        "Hall | free |\nHall | | free\n| a | b",
    ),
    ("<table><tr><td><p>a</p><td><td><p>b<p>c</p><td><tr><td> <td>&nbsp;</table>d", "a\n| | b\nc\nd"),
    ("<table><tr><td colspan=2>a<td>b<tr><td>a<td colspan=2>b", "a || b\na | b"),
    ("<table><tr><td rowspan=2>a<td>b<tr><td>c<tr><td>d<td rowspan=x>e", "a | b\n| c\nd | e"),
    ("<table><tr><td>a<td hidden>x<td><table><tr><td>b<td>c</table><td>d", "a\n| b | c\n| d"),
    ("<p role=row><span role=cell>a</span><span role=cell></span><span role=cell>b</span>", "a | | b"),
    (
        "<table><tr><td>a<td><i class='fa fa-check'></i><td><b><svg><use href=#icon-x /></svg></b>"
        "<td><i class='fa fa-spinner'></i><td><i class=fa-times></i>b<td><i class=fa-check title=Yes></i>",
        "a | [check] | [x] | | b | [Yes]",
    ),
]
LABELS = [
    ("a<img alt='Sold\n out'>b<img src=x.png><img title=New><img alt=x hidden>", "a [Sold out] b [New]"),
    ("<input type=checkbox disabled checked>a<input type=checkbox checked> b", "[x] a b"),
    ("<b title=Open><i>●</i></b> <i aria-label=Shut>&#xe5ca;</i>", "[Open] ● [Shut] \ue5ca"),
    (
        "<table><tr><td>a<td><img src=/i/yes.png><td><img src=no.gif><td><img src=notes.png>",
        "a | [yes] | [no] |",
    ),
    ("Rate <input readonly value=4.5><input type=date value=2031-05-04><input>", "Rate [4.5] [2031-05-04]"),
    ("a<input type=hidden value=1><input type=password value=2><input type=search value=3>", "a"),
    ("a<input name=csrf_token value=1><input tabindex=-1 value=2><input type=radio value=3>", "a"),
    ("<progress value=7 max=10></progress><meter value=0.4></meter><progress></progress>", "[7/10] [0.4]"),
    ("<div role=progressbar aria-valuenow=40 aria-valuemax=100></div>", "[40/100]"),
    ("Hi<img class=emoji alt=👋>", "Hi👋"),
    ("<svg aria-label=Yes></svg><svg><title>No</title></svg><svg aria-hidden=true><title>x", "[Yes] [No]"),
    (
        "<i class=tick title=Yes></i><a aria-label=Save><svg></svg></a><input type=image alt=Go>",
        "[Yes] [Save] [Go]",
    ),
    ("<span role=img aria-label='4 of 5'>★★★★★</span>", "[4 of 5] ★★★★★"),
    (
        "<a title=Home><img alt=Logo></a><b title=May>today</b><div role=log aria-label=x></div>",
        "[Logo] today",
    ),
]
STRIKES = [
    ("<del>9 € </del><ins>7 €</ins><s> </s>", "~~9 €~~ 7 €"),
    ("<s>a</s><strike>b <s>c</s></strike> <i style='text-decoration: line-through'>d</i>", "~~ab c d~~"),
    ("<del><p>a<p>b c</del>", "~~a~~\n~~b c~~"),
    ("<table><tr class=line-through><td>a<td>b", "~~a~~ | ~~b~~"),
    (
        "<style>.off, p.x, li.b{text-decoration:line-through}.a .b{text-decoration:line-through}</style>"
        "<p class=off>a<p class=x>b<p class=b>c",
        "~~a~~\n~~b~~\nc",
    ),
    (
        "<style>@media screen{.a.b, .c > p, #d, .1{text-decoration:line-through}}"
        "@media print{.a{text-decoration:line-through}}</style>"
        "<p class=a>a<p class='a b'>b<div class=c>c<p>d</div><p id=d>e",
        "a\n~~b~~\nc\n~~d~~\n~~e~~",
    ),
    ("<p style='TEXT-DECORATION: LINE-THROUGH'>a", "~~a~~"),
]
PANELS = [
    ("<b aria-controls=x>a</b><p id=x hidden>b<p aria-labelledby=q hidden>c", "a\nb\nc"),
    ("<a href=#x>a</a><p id=x hidden>b<p id=y hidden>c", "a\nb"),
    ("<div role=tabpanel hidden>a<p hidden>x</div><details><summary>b</summary>c</details>", "a\nb\nc"),
    (
        "<p><a role=tab href=#t>a</a><b role=tab aria-controls=u>b</b><p id=t hidden>c<p id=u hidden>d",
        "ab\nc\nd",
    ),
    (
        "<h3><button aria-expanded=false>a</button></h3> <p hidden>b<p class=accordion__body hidden>c",
        "a\nb\nc",
    ),
    ("<b aria-expanded=false aria-controls=d>a</b><p id=d role=dialog hidden>x<p class=error hidden>y", "a"),
]
MAIL = [
    (f"To <a data-cfemail={MASKED}>[email&#160;protected]</a>.", "To ann@example.org."),
    ("<a data-cfemail=zz>[email protected]</a>", "[email protected]"),
    ("<joomla-hidden-mail text=YW5uQGV4YW1wbGUub3Jn>Protected</joomla-hidden-mail>", "ann@example.org"),
    (
        "<span id=cloak1>Protected</span><script>var addy_text1 = '&#97;nn' + '&#64;example.org';</script>",
        "ann@example.org",
    ),
]


@pytest.mark.parametrize(("markup", "text"), [*TABLES, *LABELS, *STRIKES, *PANELS, *MAIL])
def test_what_a_reader_sees_is_in_the_text(markup, text):
    assert text_of(markup) == text


@pytest.mark.parametrize(
    ("markup", "selector", "text"),
    [
        ("<img alt=Menu src=a.png>", "img", "Menu"),
        ("<img alt='' src=a.png>", "img", "https://example.com/shop/a.png"),
        ("<p><img src='data:,' data-src=/b.png></p>", "p", "https://example.com/b.png"),
        ("<img src=blank.gif data-original=/b.png>", "img", "https://example.com/b.png"),
        ("<table><tr><td>a<td><td>b", "td", "a\n|\nb"),
        ("<p>a<table><tr><td><td>", "td", ""),
        ("<p>a<div><img src=/count?7 width=1 height=1></div>", "div", ""),
        ("<p><svg aria-label=Open></svg>", "svg", "[Open]"),
        ("<del><b>9 €</b></del>", "b", "~~9 €~~"),
        (f"<a data-cfemail={MASKED}>[email protected]</a>", "a", "ann@example.org"),
        (f"<a href=/cdn-cgi/l/email-protection#{MASKED}>Mail</a>", "a::attr(href)", "mailto:ann@example.org"),
        ("<table><tr><td>Tea<td><img alt=x><s>3</s><td>2", "tr:contains('Tea 3') > :last-child", "2"),
    ],
)
def test_a_selected_element(markup, selector, text):
    assert text_of(markup, HTML, selector) == text


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"ignore": r"seen \d+"}, "~~May~~\n| Tea | | ~~3~~ |\nEnd"),
        ({"ignore": r" seen \d+\nEnd"}, "~~May~~\n| Tea | | ~~3~~ |"),
        ({"ignore": r"^Tea 3.*\n"}, "~~May~~\nEnd"),
        ({"ignore": r"^Tea 3.*"}, "~~May~~\nEnd"),
        ({"ignore": r"^May\nTea 3.*\nEnd"}, ""),
        (
            {"replace": {"pattern": r"(Tea 3 seen) \d+|(x)", "with": r"\1\2"}},
            "~~May~~\n| Tea | | ~~3~~ | seen\nEnd",
        ),
        ({"replace": {"pattern": "^Tea", "with": "Thé"}}, "~~May~~\n| Thé | | ~~3~~ | seen | 12\nEnd"),
    ],
)
def test_a_pattern_that_spans_marks_hides_none_outside_its_match(fields, text):
    page = "<p><s>May</s><table><tr><td><td>Tea<td><td><s>3</s><td>seen<td>12</table>End"
    assert text_of(page, **fields) == text


def test_a_logo_and_an_empty_table_are_not_yet_a_page():
    assert failure_of("<img alt=Loading><script src=app.js></script>") == "blank"
    assert failure_of("<table><tr><td><td><img src=a.gif></table>") == "blank"


def test_a_price_is_read_without_labels_or_attributes():
    assert "9.50" in text_of('<r><p id="7" was="12.00">9.50 EUR</p></r>', XML, "p", price=True)
    assert "9.50" in text_of("<p><img alt='Save 3.00 EUR'>9.50 EUR", HTML, "p", price=True)


def test_an_item_keeps_its_key_and_its_title_beside_marks():
    page = (
        "<li><div><img alt='Cook wanted'></div><h2><s>Cook</s></h2></li><li><p><img alt=Nurse><h2>Nurse</h2>"
    )
    assert (
        text_of(page, items="li", itemKey="h2") == "Nurse · [Nurse] ⟦Nurse⟧\n~~Cook~~ · [Cook wanted] ⟦Cook⟧"
    )


@pytest.mark.parametrize(
    ("written", "counted"),
    [
        (f"/a;jsessionid={TOKEN}.node1?b=%2F#c", "/a?b=%2F#c"),
        (f"/a?PHPSESSID={TOKEN}", "/a"),
        (f"/a?b=1&amp;sid={TOKEN}&amp;c=", "/a?b=1&c="),
        (f"/a?s={TOKEN}&amp;CFID=1&amp;CFTOKEN=2&amp;t=5", "/a?t=5"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/a?sid=4711&amp;session=2026&amp;s=tea", "/a?sid=4711&session=2026&s=tea"),
        (f"/a?PHPSESSID={TOKEN};topic=7", "/a?topic=7"),
        (f"/a?topic=7;sid={TOKEN}", "/a?topic=7"),
        (f"/a?id={TOKEN}", f"/a?id={TOKEN}"),
    ],
)
def test_session_ids_in_links_do_not_count(written, counted):
    page, link = f"<li><a href='{written}'>A</a>", f"https://example.com{counted}"
    assert text_of(page, items="li") == text_of(page, output="links") == f"A <{link}>"
    assert text_of(page, HTML, "a::attr(href)") == link
    assert text_of(f"<rss><item><link>{written}</link></item></rss>", XML) == link


def test_labels_and_cells_belong_to_their_own_part_of_the_page():
    markup = """<header><a href=/><img alt=Logo></a></header><table><tr><td><main><h1>Lifts</h1>
        <p><img alt=Open><b title=Up><i>●</i></b>
        <p><s>North <b>side</b></s></main><td><nav><p><a href=/a>Map</a></nav></table><footer>
        <a href=/x aria-label=Follow><svg></svg></a></footer>"""
    text = text_of(markup)
    version = PageVersion(Page(body=markup.encode(), content_type=HTML), text)
    regions = [label.region for label in label_lines(version, definition(), Corrections())]
    assert dict(zip(text.split("\n"), regions, strict=True)) == {
        "[Logo]": "header",
        **dict.fromkeys(["Lifts", "[Open] [Up] ●", "~~North side~~"], "content"),
        "| Map": "menu",
        "[Follow]": "footer",
    }


def test_the_label_of_its_picture_does_not_make_a_card_a_menu():
    markup = f"""<main><h1>Shoes</h1><p>{"Words. " * 30}</main><div>
        <a href=/a><img alt="A light shoe for racing"></a><p>A light shoe for racing<p><a href=/a>Read</a>"""
    version = PageVersion(Page(body=markup.encode(), content_type=HTML), text_of(markup))
    assert label_lines(version, definition(), Corrections())[-2].is_content


def feed(entry):
    return f'<feed xmlns:x="http://www.w3.org/1999/xhtml" xmlns:m="urn:m"><entry>{entry}</entry></feed>'


def base64(text, encoding="utf-8"):
    return b64encode(text.encode(encoding)).decode()


@pytest.mark.parametrize(
    "body",
    [
        "<x:body>Lift<x:p>réparé</x:p></x:body>",
        '<content type="xhtml"><x:div><x:p>Lift</x:p><x:script/>réparé</x:div></content>',
        "<description>Lift<br/>réparé</description>",
        "<fullitem>&lt;p>Lift&lt;p>réparé</fullitem>",
        "<m:full-text><![CDATA[Lift<br>réparé]]></m:full-text>",
        "<m:group><m:title>Lift</m:title><m:description>réparé</m:description></m:group>",
        '<content type="application/xml"><a><b>Lift</b><b>réparé</b></a></content>',
        f'<content type="text/html" mode="base64">{base64("<p>Lift<p>réparé")}</content>',
        f'<content type="text/html">\n{base64("<p>Lift<p>réparé")}\n</content>',
        f'<title>Lift</title><content type="application/octet-stream">{base64("réparé")}</content>',
        f'<content type="html" mode="base64">{base64("<p>Lift<p>réparé", "latin-1")}</content>',
        '<title>Lift</title><content type="text/plain">réparé</content>',
    ],
)
def test_every_kind_of_feed_body_is_read(body):
    assert text_of(feed(body), XML) == "Lift\nréparé"
    assert text_of(feed(body), XML, items="entry") == "Lift · réparé"


def test_a_body_that_is_elsewhere_or_binary_gives_its_address_or_its_hash():
    assert text_of(feed('<content src="/a.pdf"/>'), XML) == "https://example.com/a.pdf"
    assert text_of(feed('<content type="image/png">iVBORw0KGgo=</content>'), XML).startswith(
        "Binary file of 8"
    )


def test_an_entry_is_known_by_its_id_unless_that_is_its_link_or_is_removed():
    entry = '<title>Build</title><link href="https://example.com/a"/><id>{}</id>'
    assert text_of(feed(entry.format(41)), XML) == "Build\nhttps://example.com/a\n⟦41⟧"
    assert text_of(feed(entry.format(41)), XML, items="entry") == "Build <https://example.com/a> ⟦41⟧"
    assert text_of(feed(entry.format("https://example.com/a")), XML) == "Build\nhttps://example.com/a"
    assert text_of(feed(entry.format(41)), XML, items="entry", remove="id") == "Build <https://example.com/a>"


def test_a_selected_xml_element_gives_its_text_and_then_its_attributes():
    assert text_of('<r><rate id="7">1.1</rate></r>', XML, "rate") == '1.1\nrate id="7"'
    assert text_of('<r><rate id="7">1.1</rate></r>', XML, "//rate/text()") == "1.1"


@pytest.mark.parametrize(
    ("markup", "selector", "names"),
    [
        ("<picture><source srcset=/a.webp><img src=/b.png></picture>", "picture", ["a.webp", "b.png"]),
        ("<picture><source srcset=/a.webp><img src=/b.png></picture>", "img", ["a.webp", "b.png"]),
        ("<picture><source srcset=/a.webp><img></picture>", "source", ["a.webp"]),
        ("<div><video poster=/a.jpg><source src=/b.mp4></video></div>", "div", ["a.jpg", "b.mp4"]),
    ],
)
def test_selected_media_give_the_address_of_each_source(markup, selector, names):
    assert text_of(markup, selector=selector).split() == [f"https://example.com/{name}" for name in names]
