"""urlwatch and webchanges jobs."""

import pytest

from pagebell.importers.monitors.urlwatch import jobs as urlwatch
from pagebell_core.errors import InvalidInputError
from tests.support.peers import URL, assert_carried, assert_reported, only_entry, read

PAGE = """<html><body>
<div id="menu" class="box">
<p>Tea 4 EUR <a href="/tea">more</a></p>
<p class="ad">Advert 1 EUR</p>
<p>Cake 3 EUR</p>
<p>Green tea 5 EUR</p>
<p>Cake 3 EUR</p>
</div>
<table>
<tr><td>v1.2</td></tr>
<tr><td>v3.4</td></tr>
</table>
</body></html>"""

TEXTS = [
    ("element-by-id:menu,html2text:re,grep:Cake,strip", "Cake 3 EUR\nCake 3 EUR"),
    ("[css: .ad]", '<p class="ad">Advert 1 EUR</p>'),
    ("[element-by-class: box, element-by-tag: a, html2text]", "more"),
    ("[css: {selector: p, exclude: .ad, skip: 2, maxitems: 2}, html2text]", "Green tea 5 EUR\nCake 3 EUR"),
    ("[css: td, html2text, strip: {chars: v4, splitlines: true}]", "1.2\n3."),
    ("[xpath: '//table/tr[2]', html2text]", "v3.4"),
    ("[html2text, grep: EUR, grep: '[Tt]ea', grepi: ^Green]", "Tea 4 EUR more"),
    ("[html2text, grep: Cake, re.sub: {pattern: Cake, repl: Pie}]", "Pie 3 EUR\nPie 3 EUR"),
    ("[html2text, re.sub: {pattern: Tea, repl: Cake}, grep: Cake, sort, remove-duplicate-lines]",
     "Cake 3 EUR\nCake 4 EUR more"),
    (r"[css: td, html2text, grepi: '1', re.sub: {pattern: '(?P<n>\d)\.', repl: '\g<n>1\g<0>'}]", "v313.4"),
    (r"[css: td, html2text, re.sub: '^v']", "1.2\nv3.4"),
    (r"[html2text, re.findall: 'v(\d)\.\d']", "v1.2\nv3.4"),
    (r"[html2text, re.findall: {pattern: 'v(\d)\.(\d)', repl: '\2'}]", "2\n4"),
    (r"[html2text, re.findall: '\d EUR', grepi: '[13]']", "4 EUR\n5 EUR"),
    (r"[css: td, html2text, grepi: '^\s*$', re.sub: '(?m)^v']", "1.2\n3.4"),
    (r"[css: td, html2text, grepi: '2\s+v|2[^x]+3|2\D|2\W', re.sub: v]", "1.2\n3.4"),
    (r"[html2text, grep: 'tea\s+\d', re.sub: ' EUR']", "Green tea 5"),
]  # fmt: skip


def entry_of(settings, name="urls.yaml"):
    return only_entry(urlwatch, f"url: {URL}\n{settings}\n", name)


@pytest.mark.parametrize(("filters", "text"), TEXTS)
def test_a_chain_of_filters_gives_the_same_text(moved, filters, text):
    moved.take(f"url: {moved.url}\nfilter: {filters}\n")
    assert moved.check(PAGE)["textContent"] == text


def test_a_namespace_prefix_need_not_be_the_documents(moved):
    css = "{selector: 'x|name', method: xml, namespaces: {x: 'urn:a'}, exclude: 'x|old'}"
    moved.take(f"url: {moved.url}\nfilter: [css: {css}, html2text]\n")
    page = '<?xml version="1.0"?><r xmlns:a="urn:a"><a:name>Tea<a:old>!</a:old></a:name></r>'
    assert moved.check(page, content_type="text/xml")["textContent"] == "Tea"


@pytest.mark.parametrize(
    ("selector", "text"),
    [
        ("xpath: {path: '//x:name'", "Tea\nMilk"),
        ("xpath: {path: '//y:*[1]/@x:id'", "7"),
        ("xpath: {path: \"//y:name[. != 'x:name']\"", "Cake"),
        ("css: {selector: 'y|name'", "Cake"),
        ("css: {selector: 'r > x|name'", "Tea\nMilk"),
    ],
)
def test_a_name_in_another_namespace_is_not_selected(moved, selector, text):
    options = "method: xml, namespaces: {x: 'urn:a', y: 'urn:b'}"
    moved.take(f"url: {moved.url}\nfilter: [{selector}, {options}}}, html2text]\n")
    names = '<a:name>Tea</a:name><x:name a:id="7" id="8">Cake</x:name><name>Plain</name>'
    page = f'<r xmlns:a="urn:a" xmlns:x="urn:b">{names}<name xmlns="urn:a">Milk</name></r>'
    lines = moved.check(page, content_type="text/xml")["textContent"].split("\n")
    assert [line for line in lines if "=" not in line] == text.split("\n")


def test_the_request_is_the_same(moved, site):
    moved.take(
        f"url: {moved.url}\ndata: {{q: a b, n: 1}}\nparams: {{p: 2}}\ncookies: {{c: 3}}\nheaders: {{A: 4}}"
    )
    moved.check("<p>Tea")
    [request] = site.requests("/page")
    assert (request.method, request.path, request.body) == ("POST", "/page?p=2", b"q=a+b&n=1")
    sent = [request.headers[name] for name in ("content-type", "cookie", "a")]
    assert sent == ["application/x-www-form-urlencoded", "c=3", "4"]


@pytest.mark.parametrize(
    ("settings", "pages"),
    [
        ("filter: [html2text]\ndiff_filter: [grep: '^[@+]']", ["a|b", "a", "!a|c"]),
        ("filters: [html2text]\ndeletions_only: true", ["a", "a|b", "!b"]),
        ("filter: [css: b, html2text]", ["<b>Sold out</b>", "!In stock"]),
    ],
)
def test_which_changes_alert(moved, settings, pages):
    moved.take(f"url: {moved.url}\n{settings}")
    moved.assert_alerts(pages)


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ("name: 2030\ntags: [a]\nenabled: no", {"extra": {"alias": "2030"}, "tags": ["a"], "paused": True}),
        ("kind: url", {"engine": "http", "output": "source"}),
        ("use_browser: true\nwait_for_selector: '#a'\nwait_for_timeout: 2\nwait_until: load",
         {"engine": "browser", "steps": [{"wait": "#a", "timeout": "30s"}, {"wait": "2s"}]}),
        ("ssl_no_verify: yes\ntimeout: 0\nhttp_proxy: http://a:1\nhttps_proxy: http://b:1",
         {"verifyTls": False, "timeout": "5m", "proxy": "http://a:1"}),
        ("data: {a: [1]}\ndata_as_json: true\nmethod: put",
         {"method": "PUT", "body": '{"a": [1]}', "headers": {"Content-Type": "application/json"}}),
        ("filter: [jq: '.a[]', jq: {query: .b}, format-json]",
         {"cssSelector": "json:$.a[*].b", "output": None}),
        ("filter: [html2text]", {"output": None}),
        ("filter: [html2text, delete_lines_containing: a.b]", {"output": "links", "dropLines": [r"a\.b"]}),
        (r"""filter: [re.findall: '<a href=["'']([^"]+)"', re.sub: '\s{2,}']""", {"output": "source"}),
        ("diff_filter: [grepi: '^-']", {"when": {"lines": "added"}}),
        ("differ: {name: unified, additions_only: true}", {"when": {"lines": "added"}}),
    ],
)  # fmt: skip
def test_a_setting_carries_over(settings, fields):
    assert_carried(entry_of(settings), fields)


def test_the_name_of_the_file_tells_whose_html2text_it_is():
    assert entry_of("filter: [html2text]", "jobs.yaml").content["output"] == "links"


@pytest.mark.parametrize(
    ("settings", "words", "pauses"),
    [
        ("filter: [grep: href, html2text]", "html2text ran after grep", True),
        ("filter: [re.sub: a, css: b]", "css ran after re.sub", True),
        ("filter: [grep: a, format-json]", "format-json ran after grep", True),
        ("filter: [remove-duplicate-lines, re.sub: a]", "re.sub ran after remove-duplicate-lines", True),
        (r"filter: [grep: 'a\nb', re.sub: a]", "re.sub ran after grep", True),
        ("filter: [css: a, xpath: //b]", "only the first", True),
        ("filter: [sort: {separator: ','}]", "separator", True),
        (r"filter: [html2text: pyhtml2text, grep: '^\* ']", "Markdown", True),
        ("filter: [re.sub: '(?<=a)b']", "lookaround", True),
        (r"filter: [re.sub: {pattern: a, repl: '\g<x>'}]", "has no group", True),
        ("filter: [pdf2text: secret]", "password", True),
        ("filter: [jq: '.[]', grep: id]", "jq's lines", True),
        ("filter: [grep: \"class='price'\"]", "HTML as it was served", True),
        ("filter: [re.findall: '(.*)<br />']", "HTML as it was served", True),
        ("filter: [keep_lines_containing: '&euro;']", "HTML as it was served", True),
        ("filter: [grep: '<TD>']", "HTML as it was served", True),
        ("filter: [grep: '<td class=a>']", "HTML as it was served", True),
        (r"filter: [grep: '^\s+<li>']", "own spacing", True),
        (r"filter: [html2text, re.findall: 'Price:\t\d+']", "own spacing", True),
        ("filter: [beautify, grep: price]", "lines that beautify makes", True),
        ("filter: [ocr]", "ocr has no counterpart", True),
        ("filter: [jq: 'env']", "does more than pick values", True),
        ("filter: [css: {selector: a, novel: 1}]", "novel", True),
        ("filter: [sha1sum]", "sha1sum is left out", False),
        ("diff_filter: [grep: Tea]", "diff filter grep", True),
        ("diff_tool: wdiff", "not run", False),
        ("max_tries: 5", "max_tries is left out", False),
        ("no_redirects: true", "follows redirects", True),
        ("fliter: html2text", "fliter did not carry over", True),
    ],
)
def test_a_setting_is_reported(settings, words, pauses):
    assert_reported(entry_of(settings), words, pauses)


def test_commands_are_never_run_and_a_bad_job_stops_no_other(tmp_path):
    touch = f"touch {tmp_path}/ran"
    jobs = [f"command: {touch}", f"navigate: {URL}\nfilter: [shellpipe: {touch}]", "- a", f"url: {URL}", ""]
    (shell, piped, listed, plain), _ = read(urlwatch, "\n---\n".join(jobs))
    assert (shell.place, "runs no commands" in str(shell.content)) == ("line 1", True)
    assert_reported(piped, "shellpipe runs a command", True)
    assert (piped.content["engine"], listed.place) == ("browser", "line 6")
    assert piped.origin != plain.origin
    assert list(tmp_path.iterdir()) == []


def test_broken_yaml_is_refused_with_its_line():
    with pytest.raises(InvalidInputError, match="line 5: 'name' is set twice"):
        read(urlwatch, f"url: {URL}\n---\nurl: {URL}\nname: a\nname: b\n")
