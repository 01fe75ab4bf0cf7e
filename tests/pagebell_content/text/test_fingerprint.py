"""A fingerprint that matches means the same text, whatever has happened to the page."""

import random

import pytest

from pagebell_content.errors import CheckError
from pagebell_content.extract import extract
from pagebell_content.fingerprint import has_fingerprint, take_fingerprint
from pagebell_content.options import ExtractOptions, PriceOptions
from pagebell_content.page import Page

PROSE = "<p>" + "A long page is never taken for a challenge. " * 30 + "</p>"
NOISE = [
    "<!-- served in @ ms -->",
    '<script nonce="@">var token = "@";</script>',
    '<script><!--\nvar token = "@";\n//--></script>',
    '<meta name="request" content="@"><link href="/style.css?v=@">',
    '<form action="/send?@"><input type="hidden" name="csrf" value="@"></form>',
    '<div id="@" data-request="@"><a href="/next?@">Next</a> <img alt="Logo" src="/logo.png?@"></div>',
    "<link href='/style.css?v=@'><h3 aria-controls='@'>More</h3>",
    '<style nonce="@">.build-@ { color: red }</style>',
    '<noscript><img src="/count?@"></noscript>',
]
TRAPS = [
    '<table><tr><td>Yes?<td><img src="@"><td><span data-icon="@"></span><td><!--@--></table>',
    '<table><tr><td><img src="@"><u class="gone">words</u></table>',
    '<a href="@">Open</a><button aria-controls="@">Open</button><p hidden id="panel">Panel</p>',
    '<a href="#@">Open</a><p hidden id="panel">Panel</p><a href="?@">Link</a>',
    '<a href="#panel">Open</a><p hidden id="@">Panel</p>',
    '<input value="@"><input id="@" value="7"><input type="submit" value="@"><progress value="@"></progress>',
    "<span id=\"@\">mail</span><script>addy_text1 = 'a@b';</script>",
    '<span id="cloak1">mail</span><u class="gone"></u><script>@</script>',
    '<span id="cloak1">mail</span><script>@</script><span data-cfemail="10717@">mail</span>',
    '<style>#panel { text-decoration: line-through }</style><p id="@">Price</p>',
    '<span title="Label"><script>@</script></span><span title="Label"><noscript>@</noscript></span>',
    "<svg><title>Icon<script>@</script></title></svg><svg><script>@</script><text>Drawn</text></svg>",
    '<textarea><!--@--><script>@</script> href="@"</textarea><xmp><a href="@"></xmp>',
    '<code>a href="@"</code><img alt="<!--@-->"><img alt=\' href="@"\'><img alt="x href="@">',
    '<p><s data-n="1"><s data-n="1"><s data-n="1"><s data-n="@"></p>a</s></s></s>b</s>',
    '<div class="pick" data-state="@">State</div><div class="pick"><img src="@"><base href="/@/?"></div>',
    '<script type="application/json">@</script><meta class="own" content="@">',
    '<template><a href="@">@</a></template><select><noscript>@</noscript></select><title><!--@--></title>',
    '<style>@</style><span title="Label"><style>@</style></span><svg><style>@</style></svg>',
    '<style class="own">@</style><input name="@" value="7">',
    '<p title="@" class="@" style="@" role="@">@</p>',
]
VALUES = [
    *["1", "22", "", " ", "panel", "#panel", "cloak1", "token", "/check.png", "/cross.png", "sold"],
    *["addy_text1 = 'c';", "addy_text1 = 'd';", "2", "line-through", "é", "\0", "&quot;", "<p>New"],
    *['"', '" hidden="', "'", ">", "->", "-->New", "--!>New", "-", "--", "<!--", "<!--<script>", "<script>"],
    *["</script>New", "</SCRIPT\n>New", "</scr", "</noscript>New", "</textarea>", "</title>", "<![CDATA["],
    *["window._cf_chl_opt = 1", "p { text-decoration: line-through }", "</style>New"],
]
TASKS = [
    ExtractOptions(),
    ExtractOptions(selector="body", remove=(".gone",)),
    ExtractOptions(output="links"),
    ExtractOptions(selector=".pick", allow_missing=True),
    ExtractOptions(selector="#panel, [DATA-STATE=sold]", allow_missing=True),
    ExtractOptions(selector="html", remove=('[href^="#"]', "[data-st\\61te=sold]")),
    ExtractOptions(selector="script", allow_missing=True),
    ExtractOptions(selector=".own", allow_missing=True),
    ExtractOptions(selector="script:contains(token) + *", allow_missing=True),
    ExtractOptions(selector="$..*", allow_missing=True),
    ExtractOptions(selector="//comment() | //@data-state", allow_missing=True),
    ExtractOptions(selector="a::attr(href)", allow_missing=True),
    ExtractOptions(output="source"),
]


def page_of(template, values):
    parts = template.split("@")
    markup = "".join(part + value for part, value in zip(parts, [*values[: len(parts) - 1], ""], strict=True))
    return Page(body=f"<!DOCTYPE html>{markup}".encode(), content_type="text/html", url="http://localhost/")


def text_hash(page, options):
    try:
        return extract(page, options).text_hash
    except CheckError:
        return None


@pytest.mark.parametrize("noise", NOISE)
def test_a_new_token_keeps_the_fingerprint_and_a_new_word_does_not(noise):
    options = ExtractOptions()
    known = take_fingerprint(page_of(PROSE + noise, ["a1"] * 4), options, "hash")
    later = page_of(PROSE + noise, ["of another length, é"] * 4)
    assert has_fingerprint(later, options, "hash", known)
    assert not has_fingerprint(
        page_of(PROSE.replace("long", "lone") + noise, ["a1"] * 4), options, "hash", known
    )
    assert not has_fingerprint(later, options, "another text's hash", known)
    assert not has_fingerprint(later, ExtractOptions(remove=("p",)), "hash", known)


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "shift_jis"])
def test_a_page_in_any_charset_has_a_fingerprint(charset):
    def page(word, token):
        markup = f'<meta charset="{charset}"><meta name="request" content="{token}">{PROSE}{word}'
        return Page(body=markup.encode(charset), content_type="text/html")

    known = take_fingerprint(page("表", 1), ExtractOptions(), "hash")
    assert has_fingerprint(page("表", "二"), ExtractOptions(), "hash", known)
    assert not has_fingerprint(page("裏", 1), ExtractOptions(), "hash", known)


def test_a_gap_that_names_another_charset_is_seen():
    def page(charset):
        markup = f'<meta http-equiv="Content-Type" content="text/html; charset={charset}">{PROSE}café'
        return Page(body=markup.encode(), content_type="text/html")

    known = take_fingerprint(page("utf-8"), ExtractOptions(), "hash")
    assert has_fingerprint(page("UTF-8"), ExtractOptions(), "hash", known)
    assert not has_fingerprint(page("windows-1251"), ExtractOptions(), "hash", known)


def test_a_masked_mail_address_counts_by_what_it_says():
    def page(address, key):
        return page_of(
            PROSE + '<span data-cfemail="@">', [bytes([key, *(each ^ key for each in address)]).hex()]
        )

    known = take_fingerprint(page(b"ann@example.org", 1), ExtractOptions(), "hash")
    assert has_fingerprint(page(b"ann@example.org", 77), ExtractOptions(), "hash", known)
    assert not has_fingerprint(page(b"bob@example.org", 1), ExtractOptions(), "hash", known)


@pytest.mark.parametrize("options", [ExtractOptions(price=PriceOptions()), ExtractOptions(items="p")])
def test_prices_and_lists_have_no_fingerprint(options):
    assert not take_fingerprint(page_of(PROSE + NOISE[1], ["a1"] * 2), options, "hash").gaps


def test_a_short_page_has_no_fingerprint_since_a_script_can_make_it_a_challenge():
    assert not take_fingerprint(page_of("<p>Hello" + NOISE[1], ["a1"] * 2), ExtractOptions(), "hash").gaps


def compare_with_edits(template, options, values, edits):
    """Return how many of the edited pages had the fingerprint, each of which must have the text too."""
    page = page_of(template, values)
    if (expected := text_hash(page, options)) is None:
        return 0
    known, matches = take_fingerprint(page, options, expected), 0
    for place, value in edits if known.gaps else ():
        edited = page_of(template, [*values[:place], value, *values[place + 1 :]])
        if has_fingerprint(edited, options, expected, known):
            assert text_hash(edited, options) == expected, (page.body, edited.body, options)
            matches += 1
    return matches


@pytest.mark.parametrize("trap", TRAPS + NOISE, ids=range(len(TRAPS + NOISE)))
def test_no_value_in_any_place_changes_the_text_unseen(trap):
    template = f"{PROSE}<!--@-->{trap}<p>The end<script>1</script>"
    places = template.count("@")
    edits = [(place, value) for place in range(places) for value in VALUES]
    assert sum(compare_with_edits(template, options, ["1"] * places, edits) for options in TASKS) > 0


def test_no_edit_of_a_random_page_changes_the_text_unseen():
    chance, matches = random.Random(1), 0
    for _ in range(400):
        template = PROSE + "".join(chance.choices(TRAPS + NOISE, k=4))
        places = template.count("@")
        values = [chance.choice(VALUES) if chance.random() < 0.15 else "1" for _ in range(places)]
        edits = [(chance.randrange(places), chance.choice(VALUES)) for _ in range(20)]
        matches += compare_with_edits(template, chance.choice(TASKS), values, edits)
    assert matches > 500
