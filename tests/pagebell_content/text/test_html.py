import pytest

from tests.pagebell_content.text.pages import HTML, failure_of, read, text_of

READER = [
    ("<h1>Big\n  <b>sa</b>le</h1><script>x</script><p>now", "Big sale\nnow"),
    ("<table><tr><th>A<td>1<tr><td>B</td><td>2", "A | 1\nB | 2"),
    ("<p>a<!-- b --><template>c</template><noscript>d</noscript><?e f?><style>g</style>", "a"),
    ("<p hidden>Sold out<p>In stock<p hidden=until-found>More", "In stock\nMore"),
    ("<pre>a  b\n<b>c\nd</b></pre>e\nf", "a b\nc\nd\ne f"),
    ("x<textarea>a\nb</textarea>", "x\na\nb"),
    ("<svg><title>icon</title><desc>d</desc><text>1</text><text>2</text></svg>", "[icon] 1 2"),
    ("<ruby>漢字<rp>（</rp><rt>かんじ</rt><rp>）</rp></ruby>", "漢字(かんじ)"),
    ("<select><option>S<option>M</select><datalist><option>x</datalist>", "S\nM"),
    ("<button>Yes</button><button>No</button><input type=submit value=Buy>", "Yes No Buy"),
    ("a<input type=hidden value=token><video>Your browser is old</video>", "a"),
    ("12&nbsp;€\u2009net\u3000x", "12 € net x"),
    ("Do&shy;nau<wbr>\u200bschiff\u200e\u202a\u2066\ufeff", "Donauschiff"),
    ("Auf\u200clage \u200dx", "Auflage x"),
    ("می\u200cخواهم 👩\u200d🚀", "می\u200cخواهم 👩\u200d🚀"),
    ("Cafe<b>\u0301</b> e\u200b\u0301", "Café é"),
    ("<div>" * 3000 + "deep", "deep"),
]


@pytest.mark.parametrize(("markup", "text"), READER, ids=range(len(READER)))
def test_the_text_is_what_a_reader_sees(markup, text):
    assert text_of(markup) == text


SHOP = """<title>Shop</title><base href="/sale/"><meta name=price content=9.50>
<script type="application/ld+json">{"offers": {"price": 9.50}}</script>
<table id=t><tr><td>Tea</td><td class=p>3</td><tr><td>Green <b>cof</b>fee</td><td class=p>4</td></table>
<ul><li><a href="a?x=1">One</a><i class=ad>buy</i><li class=ad><a href="//cdn.example.org/b">Two</a></ul>
<ol id=jobs></ol><p hidden id=h>Secret</p><p @click=x :y=z>it's\x0b</p>"""


@pytest.mark.parametrize(
    ("selector", "fields", "text"),
    [
        (".p", {}, "3\n4"),
        ("css: td.p, .p, tr:first-child", {}, "Tea | 3\n4"),
        (["title", "//td[@class='p']", "$.offers.price"], {}, "Shop\n3\n4\n9.50"),
        ("tr:has(b) > .p", {}, "4"),
        ("td:contains('Green coffee') + td", {}, "4"),
        ('tr:has(td:contains("Tea")) .p', {}, "3"),
        ("tr:not(:contains(Tea))", {}, "Green coffee | 4"),
        ("tr:contains('Tea 3') .p", {}, "3"),
        (r"p:contains('it\'s')", {}, "it's"),
        ("script:contains(offers)", {}, '{"offers": {"price": 9.50}}'),
        ("td:contains(Tea)", {"output": "source"}, "<td>Tea</td>"),
        ("/html/body/table/tbody/tr[2]/td[2]", {}, "4"),
        ("(//td)[last()]", {}, "4"),
        ("xpath://td[1]/text()", {}, "Tea\nGreen\nfee"),
        ("count(//li)", {}, "2"),
        ("//td[matches(., '^green', 'i')]", {}, "Green coffee"),
        ("//td[re:test(., 'Te.$') or ends-with(lower-case(.), 'fee')]", {}, "Tea\nGreen coffee"),
        ("a::attr(href)", {}, "https://example.com/sale/a?x=1\nhttps://cdn.example.org/b"),
        ("//a/@href", {"remove": ".ad"}, "https://example.com/sale/a?x=1"),
        ("li::attr(class)", {}, "ad"),
        ("meta[name=price]", {}, "9.50"),
        ("a::text", {}, "One\nTwo"),
        ("ul", {"output": "links", "remove": "//*[@class='ad']"}, "One <https://example.com/sale/a?x=1>"),
        ("li", {"output": "source", "remove": [".ad", "a::attr(href)"]}, "<li><a>One</a></li>"),
        ("li", {"remove": ["li:contains(Two)", "i", "$.id"]}, "One"),
        ("tr:nth-child(2) .p", {"remove": "tr:first-child"}, "4"),
        ("tr:has(> td:nth-child(2)) > :not(:nth-child(1))", {}, "3\n4"),
        (":is(ul) a", {}, "One\nTwo"),
        ("body > :has(li) a", {}, "One\nTwo"),
        ("#h", {}, "Secret"),
        ("#jobs", {}, ""),
        ("li", {"remove": "ul"}, ""),
        ("#gone", {"allowMissing": True, "extract": r"\d"}, "Nothing matches the selector."),
        (["#gone", "title"], {"allowMissing": True}, "Shop"),
    ],
)
def test_selectors(selector, fields, text):
    assert text_of(SHOP, HTML, selector, **fields) == text


def test_the_matches_are_kept_as_html_on_request():
    assert read(SHOP, HTML, "b", keepHtml=True).outer_html == "<b>cof</b>"
    assert read(SHOP, HTML, "b").outer_html is None


@pytest.mark.parametrize(
    ("markup", "selector", "fields", "kind"),
    [
        ("", None, {}, "blank"),
        ("\ufeff \n", "p", {"allowMissing": True}, "blank"),
        ("<p></p>", None, {}, "blank"),
        ("<div id=app></div>", "body", {}, "blank"),
        ("<div id=app></div>", "p", {"allowMissing": True}, "blank"),
        ("<div id=app></div>", "p", {}, "no_match"),
        ("<p>x", ["p", "#y"], {}, "no_match"),
        ("<p>x", "p::attr(id)", {}, "no_match"),
        ("<p>x", "string(//b)", {}, "no_match"),
        ("<p>x<script>y</script>", "p:contains(y)", {}, "no_match"),
        ("<p>x", "$.a", {}, "wrong_format"),
        ("<p>x", "//p[count(1)]", {}, "bad_selector"),
        ("<p>x", "//p[matches(., '(')]", {}, "bad_selector"),
    ],
)
def test_a_page_with_nothing_to_watch_is_a_named_failure(markup, selector, fields, kind):
    assert failure_of(markup, HTML, selector, **fields) == kind


@pytest.mark.parametrize("selector", [None, "#price", "$.a"])
def test_an_accepted_status_is_the_whole_text(selector):
    assert text_of("<p>Request 81f3", HTML, selector, status=404, extract="x") == "HTTP status 404"
    assert text_of("", HTML, selector, status=410) == "HTTP status 410"


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Confirm you are human</h1><form><input name=answer></form>",
        "<title>Just a moment...</title><h1>shop.example</h1><p>Verifying you are human.",
        "<title>Just a moment...</title><h1></h1><script>window._cf_chl_opt = {}</script>",
        "<title>Access Denied</title><h1>Access Denied</h1>Reference #18.2d351ab8.1557333295.a4e16ab",
        "<h1>Security check</h1><div class=g-recaptcha></div><textarea name=g-recaptcha-response></textarea>",
        "<h1>Before we go on</h1><div id=px-captcha></div>",
        "<h1>Checking your browser before accessing shop.example.</h1>",
        "<h1>Making sure you&#39;re not a bot!</h1>",
    ],
)
@pytest.mark.parametrize("selector", [None, "h1", "#price"])
def test_a_bot_challenge_is_a_failure(markup, selector):
    assert failure_of(markup, HTML, selector, allowMissing=True) == "challenge"


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Why sites ask you to verify you are human</h1><p>A captcha slows bots. Then",
        "<h1>Verify you are human</h1>" + "<p>An essay on the demand, and its history." * 40 + " Then",
        "<h1>Are you a robot?</h1><article>Sites ask you to confirm you are human. Then</article>",
        "<h1>Pool</h1><form><textarea></textarea><p>Verify you are human<div class=g-recaptcha></div>Then",
        "<title>Just a moment</title><h1>Just a moment</h1><p>A poem. Then",
        "<p>Then<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>",
    ],
    ids=range(6),
)
def test_a_page_that_only_mentions_or_holds_a_captcha_is_content(markup):
    assert text_of(markup).endswith("Then")


HOSTILE = {
    "nesting": ("<div>" * 200_000, "too_deep"),
    "nesting with false ends": ("<div><!--</div>--><i title='></i>'>" * 20_000, "too_deep"),
    "stray ends": ("<span>" * 5000 + "</i>" * 50_000, "too_deep"),
    "reopened formatting": ("".join(f"<p><b id={n}>x</p>" for n in range(3000)), "too_deep"),
    "attributes": ("<p " + " ".join(f"a{n}=1" for n in range(50_000)) + ">", "too_large"),
    "attributes on a small page": ("<p " + " ".join(f"a{n}" for n in range(1001)) + ">", "too_large"),
    "attributes with brackets": ("<p " + " ".join(f"a{n}='>'" for n in range(1001)) + ">", "too_large"),
    "brackets in double quotes": ("<p " + " ".join(f'a{n} = "=>"' for n in range(1001)) + ">", "too_large"),
    "names on few tags": (
        "".join("<br " + " ".join(f"a{n}-{m}" for m in range(100)) + ">" for n in range(300)),
        "too_large",
    ),
    "merged attributes": ("".join(f"<body a{n}>" for n in range(15_000)), "too_large"),
    "names": ("".join(f"<x{n}></x{n}>" for n in range(30_000)), "too_large"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_markup_that_would_stall_the_parser_is_refused(name):
    markup, kind = HOSTILE[name]
    assert failure_of(markup) == kind


@pytest.mark.parametrize(
    "row",
    ["<tr><td><font size={}>x", "<li><a href={}><span>x", "<p><b>x<br>", "<svg><path d={} /></svg><p>x"],
)
def test_long_sloppy_pages_are_not_taken_for_deep_ones(row):
    start = "<table>" if "<tr>" in row else ""
    rows = 3000 if "<b>" in row else 11_000
    assert text_of(start + "".join(row.format(n) for n in range(rows))).count("x") == rows
