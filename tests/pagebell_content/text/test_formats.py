import subprocess
import sys

import pytest

from pagebell_content import limits
from tests.pagebell_content.text.pages import HTML, JSON, TEXT, XML, failure_of, text_of
from tests.pagebell_content.text.pdf import pdf

ANY_TYPE = ["", HTML, JSON, XML, "application/octet-stream"]
STOCK = """{"items": [{"name": "Tee", "price": 9.90, "id": 1}, {"name": "Café", "price": 12, "id": 2}],
            "at": 5, "ok": true, "next": null, "none": []}"""
RSS = """<?xml version="1.0"?><rss xmlns:dc="urn:dc"><channel><title>News</title><pubDate>Mon</pubDate>
<lastBuildDate>Mon</lastBuildDate>
<item><title>A &lt;b&gt; tag</title><link>/a</link><dc:creator>Ann</dc:creator>
<guid isPermaLink="false">7</guid><description><![CDATA[<p>Fish &amp; <b>chi</b>ps</p>]]></description></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><updated>now</updated><entry>
<title type="html">&lt;i&gt;One&lt;/i&gt;</title><link href="/1"/><updated>now</updated>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>a<b>b</b></p><p>c</p></div></content>
</entry></feed>"""
RATES = '<rates><rate to="USD" is="1.1"/><rate to="GBP" is="0.8"/><note>Re<b>vis</b>ed</note></rates>'
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"


@pytest.mark.parametrize("content_type", ANY_TYPE)
@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<!DOCTYPE html><title>t</title><p>a<p>b", "a\nb"),
        ('{"b": "<i>", "a": [1.10]}', '{\n  "a": [\n    1.10\n  ],\n  "b": "<i>"\n}'),
        ('{"a":1}\n{"a":2}\n', '{\n  "a": 1\n}\n{\n  "a": 2\n}'),
        (RSS, "News\nA <b> tag\nhttps://example.com/a\nFish & chips\n⟦7⟧"),
        (ATOM, "Log\nOne\nhttps://example.com/1\nab\nc"),
        ('<?xml version="1.0"?>' + RATES, 'rate is="1.1" to="USD"\nrate is="0.8" to="GBP"\nRevised'),
        (pdf("Menu\nSoup 4", "Page two"), "Menu\nSoup 4\nPage two"),
    ],
    ids=["html", "json", "lines", "rss", "atom", "xml", "pdf"],
)
def test_the_content_decides_the_format(body, text, content_type):
    assert text_of(body, content_type) == text_of(body, content_type, "body") == text


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("<html><p>a</p></html>", TEXT, "<html><p>a</p></html>"),
        ("a,b\r\n1,<2>\r3,4", "text/csv", "a,b\n1,<2>\n3,4"),
        ("a\t\tb", "text/tab-separated-values", "a | | b"),
        ("1 < 2\nand 3 > 2", "", "1 < 2\nand 3 > 2"),
        ("[info] started\n[1] done", TEXT, "[info] started\n[1] done"),
        ("[1] first note", HTML, "[1] first note"),
        ("callback({a: 1})", JSON, "callback({a: 1})"),
        (")]}',\n[1e400, 0.10000000000000001]", JSON, "[\n  1e400,\n  0.10000000000000001\n]"),
        ("9" * 5000, JSON, "9" * 5000),
        (r'["\ud800\u00e9\n"]', JSON, '[\n  "\ufffdé\\n"\n]'),
        ("[]", JSON, "[]"),
        ("<a xmlns='u'><b>1 < 2<br>3</b><c>4</c></a>", XML, "1 < 234"),
        ("<a><b>R&D &nbsp;&eacute;\x01</b><x:c>1 &amp; 2</x:c></a> junk", XML, "R&D é\n1 & 2"),
        ('<!DOCTYPE a [<!ENTITY co "Acme">]><a>&co;</a>', XML, "Acme"),
        ("<html><head><script/></head><body>a</body></html>", "application/xhtml+xml", "a"),
        ("<p>a\0\x01\x02b", HTML, "ab"),
    ],
    ids=range(16),
)
def test_odd_bodies(body, content_type, text):
    assert text_of(body, content_type) == text


@pytest.mark.parametrize(
    ("body", "selector", "fields", "text"),
    [
        (STOCK, "$.items[*].name", {}, "Tee\nCafé"),
        (STOCK, "json:$..price", {}, "9.90\n12"),
        (STOCK, ["$.ok", "$.next", "$.none"], {}, "true\nnull\n[]"),
        (STOCK, "$.items[?@.price == 9.9].name", {}, "Tee"),
        (STOCK, "$.items[?(@.price > 10)].name", {}, "Café"),
        (STOCK, "$.items[?search(@.name, 'é$')].id", {}, "2"),
        (STOCK, "$.items[?match(@.name, 'Te|Caf.')].id", {}, "2"),
        (STOCK, "$.items[?@.name =~ /tee/i].id", {}, "1"),
        (STOCK, "$.items[0].*", {}, "1\nTee\n9.90"),
        (STOCK, "$.items[0]", {"remove": ["$..id", "$..price", ".ad"]}, '{\n  "name": "Tee"\n}'),
        (STOCK, "$.items[*].name", {"remove": "$.items[-2]"}, "Café"),
        (STOCK, None, {"remove": ["$.items", "$['at','ok','next']"]}, '{\n  "none": []\n}'),
        ('{"a":1}\n{"a":2}', "$.a", {}, "1\n2"),
        ('{"b":1, "a":2}', None, {"output": "source"}, '{"b":1, "a":2}'),
        (RSS, "item description", {}, "Fish & chips"),
        (RSS, ["creator", "dc|creator", r"dc\:creator", "//dc:creator"], {}, "Ann\nAnn\nAnn\nAnn"),
        (RSS, "item:has(title:contains(tag)) > guid", {}, "7"),
        (RSS, "item:first-of-type > guid", {}, "7"),
        (RSS, "pubDate", {}, "Mon"),
        (RSS, "guid, channel > title + pubDate, title ~ link", {}, "Mon\n/a\n7"),
        (RATES, "rate:nth-child(2)::attr(to)", {}, "GBP"),
        (RATES, "rates > :nth-child(-n+2):not(:first-child)::attr(to)", {}, "GBP"),
        (RATES, "rates > :last-child", {}, "Revised"),
        (RSS, None, {"remove": "item"}, "News"),
        (ATOM, ["entry > title", "//entry/title"], {}, "One\nOne"),
        (ATOM, ["link::attr(href)", "//link/@href"], {}, "https://example.com/1\nhttps://example.com/1"),
        (RATES, "rate[to=USD]", {}, 'rate is="1.1" to="USD"'),
        (RATES, "//rate[@to='GBP']/@is", {}, "0.8"),
        (RATES, "note", {"output": "source", "remove": "b"}, "<note>Reed</note>"),
        (RATES, None, {"remove": ["//@is", "note"]}, 'rate to="USD"\nrate to="GBP"'),
    ],
    ids=range(30),
)
def test_selectors(body, selector, fields, text):
    assert text_of(body, "", selector, **fields) == text


def test_a_selector_finds_markup_that_is_served_as_plain_text():
    assert text_of("<html><p>a</p><b>c</b></html>", TEXT, "p") == "a"
    assert text_of(RATES, TEXT, "//note") == "Revised"


@pytest.mark.parametrize("content_type", [*ANY_TYPE, TEXT, "image/png"])
def test_other_binaries_go_by_hash(content_type):
    assert text_of(PNG, content_type) == text_of(PNG, "") != text_of(PNG + b"\xff", content_type)
    assert text_of(PNG, content_type).startswith("Binary file of 20 bytes, SHA-256 ")


def test_a_pdf_goes_by_its_text_and_a_scan_by_its_hash():
    assert text_of(pdf("Menu", producer="a")) == text_of(pdf("Menu", producer="b"))
    assert text_of(pdf("")).startswith("Binary file")


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
FAILURES = [
    (STOCK, JSON, "$.gone", "no_match"),
    (RSS, XML, "//absent:name", "no_match"),
    (STOCK, JSON, "#price", "wrong_format"),
    (RSS, XML, "$.a", "wrong_format"),
    ("a,b", "text/csv", "td", "wrong_format"),
    (pdf("a"), "", "p", "wrong_format"),
    (PNG, "", "//p", "wrong_format"),
    ("<a> </a>", XML, None, "blank"),
    (b"%PDF-1.4\nnothing\n%%EOF", "", None, "unreadable"),
    ("<a><b>1</c></b><d>2</d></a>", XML, None, "unreadable"),
    (pdf(*["a"] * (limits.MAX_PDF_PAGES + 1)), "", None, "too_large"),
    (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e9;</a>', XML, None, "too_large"),
    ("<a " + " ".join(f'a{n}=""' for n in range(1001)) + "/>", XML, None, "too_large"),
    ("[" * 100_000, JSON, None, "too_deep"),
    ("[" * 300 + "]" * 300, JSON, None, "too_deep"),
    ("[" * 300 + "]" * 300, JSON, "$..a", "too_deep"),
    ("<a>" * 300 + "</a>" * 300, XML, None, "too_deep"),
    ("<a>" * 9000 + "</a>" * 9000, XML, None, "too_deep"),
]


@pytest.mark.parametrize(("body", "content_type", "selector", "kind"), FAILURES, ids=range(len(FAILURES)))
def test_failures_are_named(body, content_type, selector, kind):
    assert failure_of(body, content_type, selector) == kind


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (STOCK, JSON),
        (r'{"a": ["\u00e9\\", -1.5e+3, false]}', TEXT),
        (RSS, XML),
        (ATOM, ""),
        (pdf("Menu"), ""),
    ],
    ids=["json", "json as text", "rss", "atom", "pdf"],
)
def test_a_body_that_is_cut_anywhere_is_cut_off(body, content_type):
    assert {failure_of(body[:end], content_type) for end in range(8, len(body) - 1)} == {"cut_off"}


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY x SYSTEM "{}/text">]', 'SYSTEM "{}/dtd"', '[<!ENTITY % p SYSTEM "{}/dtd"> %p;]']
)
def test_xml_reads_nothing_outside_the_page(doctype, tmp_path, site):
    for name, content in (("text", "private"), ("dtd", '<!ENTITY x "private">')):
        (tmp_path / name).write_text(content)
        site.serve(f"/{name}", content)
    for place in (tmp_path.as_uri(), site.url("")):
        assert text_of(f"<!DOCTYPE a {doctype.format(place)}><a>is &x;</a>", XML) == "is &x;"
    assert not site.requests()


def test_a_runaway_json_path_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_SECONDS", 0.05)
    assert failure_of("[" * 150 + "]" * 150, JSON, "$" + "..*" * 8 + ".x") == "too_complex"


def test_html_needs_no_library_of_another_format():
    script = """
import sys
from pagebell_content.page import Page
from pagebell_core.task.definition import Definition
from pagebell_content.extract import extract
extract(Page(body=b"<p>a"), Definition(url="https://example.com/", selector="p", ignore=("b",)))
print(*{"lxml", "pypdfium2", "jsonpath", "cssselect", "regex"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
