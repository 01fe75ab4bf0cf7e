"""Which changes are minor. Each case has a slot `@`, which is filled with one word and then another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell_content.diff.compare import diff_lines
from pagebell_content.extract import extract
from pagebell_content.focus.correction import correcting_selectors
from pagebell_content.focus.judgement import judge_change
from pagebell_content.focus.lines import furniture_runs
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.formats.title import page_title
from pagebell_content.page import Page, PageVersion
from pagebell_content.summary.passages import arrange, split_furniture
from tests.pagebell_content.focus.pages import LINKS, PROSE, site_page
from tests.pagebell_content.text.pages import HTML, URL, definition
from tests.pagebell_content.text.pdf import pdf

MAIN = f"<main><h1>Moorings</h1>{PROSE}</main>"
PLAIN = f"<h1>Moorings</h1>{PROSE}"


def versions(*bodies, content_type=HTML, **fields):
    task = definition(**fields)
    pages = [
        Page(body=body.encode() if isinstance(body, str) else body, content_type=content_type, url=URL)
        for body in bodies
    ]
    return *(PageVersion(page, extract(page, task).text) for page in pages), task, task.corrections


def judged(old, new, **fields):
    arguments = versions(old, new, **fields)
    assert arguments[0].text != arguments[1].text
    return judge_change(*arguments)


def filled(markup, **fields):
    return judged(markup.replace("@", "apples"), markup.replace("@", "pears"), **fields)


FURNITURE = [
    ("menu", f"<nav>{LINKS}<a href=/x>@</a></nav>{MAIN}"),
    ("menu", f"<div><a href=/x>@</a> {LINKS}</div>{PLAIN}"),
    ("menu", f"<main><div class=breadcrumbs><a href=/>@</a></div>{PLAIN}</main>"),
    ("menu", "<nav><a href=/>Home</a> <a href=/x>More about @</a></nav><p>Open.</p>"),
    ("menu", f"<main>{PLAIN}<div class=sort-by>By @ <select><option>Name</select></div></main>"),
    ("header", f"<header><p>Fresh @ daily</p>{LINKS}</header>{MAIN}"),
    ("header", f"<div class=site-header><p>Fresh @</p>{LINKS}</div>{PLAIN}"),
    ("footer", f"{MAIN}<footer>We like @</footer>"),
    (
        "footer",
        "<main><h1>Hi</h1><p>Open.</p></main><footer>A far longer line about @ than the content</footer>",
    ),
    ("footer", f"{PLAIN}<div id=footer><p>@</p>{LINKS}</div>"),
    ("footer", f"{PLAIN}<p>© 2030 @ Ltd</p>"),
    ("footer", f"{PLAIN}<footer>{LINKS}</footer><div id=host>server @</div>"),
    ("consent banner", f"{PLAIN}<div class=cookie-bar>{PROSE * 3} @ <button>Alle akzeptieren</button></div>"),
    ("consent banner", f"<div><p>We use cookies and @.</p><button>OK</button></div>{MAIN}"),
    ("dialog", f"{MAIN}<div role=dialog><h1>Join us</h1><p>Get @</p></div>"),
    ("promotion", f"<main>{PLAIN}<div class=newsletter><h3>Weekly @</h3><input type=email></div></main>"),
    ("promotion", f"<main>{PLAIN}<aside class=promo><p>Try our @</p></aside></main>"),
    ("related links", f"<main>{PLAIN}<div class=related-posts><p>On @, for $5</p>{LINKS}</div></main>"),
    ("related links", f"<main>{PLAIN}<section><h2>Ähnliche Artikel</h2><p>@</p>{LINKS}</section></main>"),
    ("sidebar", f"<main>{PLAIN}<aside>{LINKS}<a href=/x>@</a></aside></main>"),
]


@pytest.mark.parametrize(("region", "markup"), FURNITURE)
def test_a_change_to_furniture_alone_is_minor_and_says_where(region, markup):
    assert filled(markup).why_minor == f"minor, because only the {region} changed"


CARD = "<div class=card><header><a href=/j>{}</a></header><p>Full time</p><footer>{}</footer></div>"
CONTENT = {
    "the title in a header": f"<header><h1>@</h1>{LINKS}</header>{PROSE}",
    "an article's own header and footer": f"<article><header>@</header>{PLAIN}<footer>@</footer></article>",
    "the first card of a listing": CARD.format("@", "Berlin") + CARD.format("Cook", "Rome") * 2,
    "the foot of a card": PLAIN + CARD.format("Cook", "Rome") * 2 + CARD.format("Baker", "@"),
    "a restaurant's menu": f"{PLAIN}<ul class=menu><li class=menu-item>Pie of @</li></ul>",
    "a page that is a list of links": f"<div class=menu>{LINKS} <a href=/x>@</a></div><p>By us</p>",
    "a list of downloads": f"{PLAIN}<ul><li><a href=/1>@.pdf</a><li>{LINKS}</ul>",
    "headlines above the title": f"<div><a href=/1>The council has voted on the future of @</a></div>{PLAIN}",
    "a page about cookies": f"{PLAIN}<table class=cookie-list><tr><td>@<td><a href=/p>Policy</a></table>",
    "a job advert": f"{PLAIN}<div class=job-ad><h2>Picker of @</h2></div>",
    "a box to buy in a sidebar": f"{MAIN}<aside><b>@ $19</b>{LINKS}</aside>",
    "opening hours beside the content": f"{MAIN}<aside>Closed for @ on Monday</aside>",
    "a notice above the content": f"<div class=alert>We are closed because of @</div>{MAIN}",
    "a share price": f"{PLAIN}<div class=share-price><a href=/q>@ 12.50 EUR</a></div>",
    "a wrapper that names its sidebar": f"<div class='has-sidebar cookie-wall'>{PLAIN}<p>@</p></div>",
    "one of many dialogs": PLAIN + "<div class=modal>Tea</div>" * 2 + "<div class=modal>@</div>",
    "a line that is partly content": f"{PLAIN}<p><span class=share><a href=/s>Share</a></span> @</p>",
    "a button right behind a menu": f"<nav>{LINKS}</nav><main><input type=submit value=@>{PLAIN}</main>",
    "a menu that is never closed": f"<nav>{LINKS}{PROSE}<p>@</p>",
    "nothing but a footer": "<footer>@</footer>",
    "a page too deep to analyse": f"<nav>{LINKS}<a href=/x>@</a></nav>{'<div>' * 300}{PLAIN}",
    "text that imitates the markers": f"{PLAIN}<p>\ufdd0999\ufdd1@\ufdd0\ufdd1\ufdd0\ufdd1</p>",
}


@pytest.mark.parametrize("markup", CONTENT.values(), ids=CONTENT)
def test_in_doubt_it_is_content(markup):
    assert filled(markup).why_minor is None


def test_a_button_that_says_sold_out_is_content_wherever_it_stands():
    page = "<div><button>{}</button></div>" + PLAIN
    assert judged(page.format("Add to cart"), page.format("Sold out")).why_minor is None


def test_a_redesign_that_leaves_the_content_alone_is_minor():
    old = f"<div class=nav>{LINKS}</div><h1>Fees</h1><p>Due in May.</p><p>Pay by card.</p><p>Contact us</p>"
    new = (
        f"<main><h1>Fees</h1><div>Due in May. Pay by card.</div></main><footer>Contact us<br>{LINKS}</footer>"
    )
    assert judged(old, new).why_minor.startswith("minor")
    assert judged(old, new.replace("May", "June")).why_minor is None


def test_content_in_another_order_is_not_minor():
    rows = ["<p>Tea</p><p>3 €</p><p>Cake</p><p>4 €</p>", "<p>Tea</p><p>4 €</p><p>Cake</p><p>3 €</p>"]
    assert judged(*(site_page(extra=each) for each in rows)).why_minor is None


def test_a_line_that_the_footer_has_too_still_counts_in_the_content():
    assert judged(site_page(extra="<p>Imprint</p>"), site_page()).content.removed == ["Imprint"]


def test_the_outline_names_the_changed_content_and_its_heading():
    found = judged(site_page(), site_page("Fees are due in June.", menu="Blog", footer="Legal"))
    assert (found.content.removed, found.content.added) == (
        ["Fees are due in May."],
        ["Fees are due in June."],
    )
    assert [found.outline.is_content(line) for line in ("Fees are due in June.", "Legal")] == [True, False]
    assert [found.outline.is_heading(line) for line in ("Fees", "Moorings")] == [True, False]


def test_a_long_change_is_parted_alike_in_a_summary_and_in_a_diff():
    clauses = "".join(f"<p>Clause {n}</p>" for n in range(150))
    old, new, *rest = versions(
        site_page(title="Gone</h1><h1>Fees"), site_page(title="Fees", menu="Blog", extra=clauses)
    )
    diff, outline = diff_lines(old.text, new.text), judge_change(old, new, *rest).outline
    content, furniture = split_furniture(diff, outline)
    assert (content.removed, len(content.added)) == (["Gone"], 150)
    assert furniture.added == ["Boats Tides Contact Blog"]
    assert [each.new for each in arrange(diff, outline) if each.part == "furniture"] == [furniture.added]
    assert outline.joined(ChangeOutline.of(["Fee"], [])) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"ignore": ["Imprint|Boats"]},
        {"ignoreCase": True, "sortLines": True, "uniqueLines": True},
        {"dropLines": ["^Fees$"], "remove": ["h1"]},
        {"output": "links"},
        {"cssSelector": "body"},
    ],
)
def test_filters_and_selectors_keep_the_judgement(fields):
    assert judged(site_page(), site_page(menu="Blog"), **fields).why_minor
    assert not judged(site_page(), site_page("Free."), **fields).why_minor


@pytest.mark.parametrize("fields", [{"cssSelector": "footer"}, {"output": "source"}])
def test_what_a_task_asks_for_by_name_is_content(fields):
    assert not judged(site_page(), site_page(footer="Legal"), **fields).why_minor


def test_the_nearest_correction_counts():
    old, new = site_page(), site_page(footer="Legal")
    assert not judged(old, new, matters="footer").why_minor
    assert not judged(old, new, matters="body").why_minor
    assert not judged(old, new, matters="footer p", furniture="footer").why_minor
    assert judged(old, new, matters="footer", furniture="//footer/p").why_minor


@pytest.mark.parametrize(
    ("markup", "matters", "selectors"),
    [
        (site_page(footer="@"), True, ["footer"]),
        (site_page(extra="<div class=weather><p>Rain and <b>@</b></p></div>"), False, ["div.weather"]),
        (site_page(extra="<blockquote>@</blockquote>"), False, ["body > main > blockquote"]),
        (
            site_page("@"),
            False,
            [
                '//p[preceding-sibling::*[1][contains(normalize-space(), "Fees")]'
                " and not(following-sibling::*[1])]"
            ],
        ),
    ],
)
def test_a_correction_selects_the_part_that_changed(markup, matters, selectors):
    pair = [markup.replace("@", word) for word in ("apples", "pears")]
    assert correcting_selectors(*versions(*pair), matters) == selectors
    if selectors:
        assert bool(filled(markup, **{"matters" if matters else "furniture": selectors}).why_minor) != matters


def test_a_pdf_whose_lines_only_wrap_differently_is_minor():
    old = pdf("The well-known fee is due\nin May for all moor-\nings.")
    new = pdf("The well-\nknown fee is due in May", "for all moorings.")
    assert judged(old, new).why_minor == "minor, because the lines only wrap differently"
    assert judged(old, pdf("The well-known fee is\ndue in June for all moorings.")).why_minor is None
    assert judged(pdf("Pay 10-\n20 now"), pdf("Pay 1020 now")).why_minor is None


@pytest.mark.parametrize(
    ("old", "new", "is_minor"), [("abc", "xyz", True), ("abcd", "xyzd", False), ("a", "x", False)]
)
def test_a_feed_that_renews_all_of_its_guids_is_minor(old, new, is_minor):
    item = "<item><title>Post {}</title><guid>{}</guid></item>"
    feeds = (f"<rss>{''.join(item.format(*each) for each in enumerate(guids))}</rss>" for guids in (old, new))
    assert bool(judged(*feeds, content_type="text/xml").why_minor) == is_minor


def test_other_formats_have_no_furniture():
    assert judged("a b\nc", "a\nb c", content_type="text/plain").why_minor is None


def test_the_runs_of_furniture_are_named():
    [version, *rest] = versions(site_page())
    runs = furniture_runs(version, *rest)
    assert [(run.region, run.start, run.end) for run in runs] == [("header", 0, 1), ("footer", 5, 7)]


PARTS = st.sampled_from(
    [
        markup.replace(MAIN, "").replace(PLAIN, "")
        for _, markup in FURNITURE
        if "<main" not in markup.replace(MAIN, "")
    ]
)


@given(st.lists(PARTS, max_size=6), st.lists(PARTS, max_size=6), st.integers(0, 3), st.booleans())
def test_no_furniture_hides_a_changed_paragraph(one, other, split, has_main):
    def page(parts, word):
        content = f"{PLAIN}<p>The fee for {word} is due.</p>"
        return "".join([*parts[:split], f"<main>{content}</main>" if has_main else content, *parts[split:]])

    assert "The fee for pears is due." in judged(page(one, "apples"), page(other, "pears")).content.added


@pytest.mark.parametrize(
    ("body", "title"),
    [
        ("<title>\n Fees &amp; dues </title>", "Fees & dues"),
        ("<rss><channel><title><![CDATA[News]]></title>", "News"),
        ("<body><svg><title>Icon</title></svg>", ""),
        ('{"html": "<title>No</title>"}', ""),
        (f"<title>{'x' * 500}</title>", "x" * 119 + "…"),
    ],
)
def test_the_title_is_one_short_line(body, title):
    assert page_title(Page(body=body.encode(), content_type=HTML)) == title
