"""A real change alerts however the site is built. Each page has a slot `@` in what its reader watches."""

import pytest

from tests.pagebell_content.focus.pages import LINKS, PROSE
from tests.pagebell_content.focus.test_judgement import MAIN, PLAIN, filled, judged

MENU = f"<div class=nav>{LINKS}</div>"
FOOTER = f"<footer>{LINKS}</footer>"
HEADLINES = "<li><a href=/1>The council has voted on the future of the pier</a>" * 4
NEWS = f"<ul>{HEADLINES}<li><a href=/2>The ferry to the island will carry @ from May</a></ul>"
CHINESE_NEWS = (
    "<ul>" + "<li><a href=/1>关于调整港口收费标准的通知</a>" * 4 + "<li><a href=/2>关于@的公告</a></ul>"
)
FILES = "<ul><li><a href=/1.pdf>Fees</a><li><a href=/2.pdf>Rules</a><li><a href=/3.pdf>@</a></ul>"
HOURS = "<h3>Opening hours</h3><p>Saturday 9:00–13:00, for @</p>"

PAGES = {
    "a table layout": f"<table><tr><td class=menu>{LINKS}<td><font size=5>Fees</font><br>@{PROSE}</table>",
    "a table's head": f"<table><tr class=head><th><a href=?s>Pier</a><th>@<tr><td>1<td>2</table>{PROSE}",
    "a table's foot": f"{PLAIN}<table><tr><th>Fruit<tr class=foot><td>Total of @<td>{LINKS}</table>",
    "the foot of a quotation": f"{PLAIN}<blockquote>Fine<footer>Dr @</footer></blockquote>{PROSE}{FOOTER}",
    "the foot of a section": f"{PLAIN}<section><p>Tea</p><footer>Out of @</footer></section>{FOOTER}",
    "the foot of a box": f"{PLAIN}<div class=card-footer>Deadline for @ {LINKS}</div>{PROSE}{FOOTER}",
    "text behind the foot of a box": f"{PLAIN}<section><footer>Tea</footer></section><p>No @ today</p>",
    "a series behind a footer": f"{PLAIN}<footer>By Ann</footer>"
    + "<div class=reply>Yes</div>" * 3
    + "<div class=reply>@</div>",
    "a notice behind the footer": f"{MAIN}{FOOTER}<div role=alert>Closed for @</div>",
    "a header that is never closed": f"<header>{LINKS}<h2>Fees</h2>{PROSE}<p>@</p>",
    "a footer that is never closed": f"<h1>Fees</h1><div><footer>By Ann{PROSE}<p>@</p></div><p>End</p>",
    "a menu left open above a list": f"<p>Harbour</p><nav>{LINKS}<h2>News</h2>{NEWS}",
    "a menu left open above a title": f"<p>Harbour</p><nav>{LINKS * 9}<h1>Fees</h1><p>Free for @</p>",
    "a header above the only paragraph": (
        f"<header>{LINKS}<table><td>{'Pier and quay. ' * 30} @</table></header><p>End</p>"
    ),
    "a page in a drawer": f"<div class=drawer-content><h1>News</h1>{NEWS}</div>{FOOTER}",
    "a page in a dialog": f"<h1>Harbour</h1><div class=modal>{PROSE}<p>@</p></div>",
    "a list beside the main landmark": f"{MAIN}<section><h2>Latest</h2>{NEWS}</section>{FOOTER}",
    "downloads beside the main landmark": f"{MAIN}<div><h2>Forms</h2>{FILES}</div>{FOOTER}",
    "downloads in a sidebar": f"{PLAIN}<aside><h2>Forms</h2>{FILES}</aside>",
    "related documents": f"{PLAIN}<div class=related-documents>{FILES}</div>",
    "a button beside the main landmark": f"{MAIN}<div><button>Book @</button></div>{FOOTER}",
    "cards beside the main landmark": MAIN
    + "<div class=job><a href=/j>Cook</a></div>" * 3
    + "<div class=job><a href=/j>@</a></div>"
    + FOOTER,
    "a text beside the main landmark": f"{MAIN}<div>{LINKS * 9}<p>The pier is shut for @.</p></div>{FOOTER}",
    "a portal of links": f"{MENU}{CHINESE_NEWS}<h1>港务局</h1><p>电话</p>",
    "a portal in a sidebar": f"{MENU}<h1>港务局</h1><div class=aside>{CHINESE_NEWS}</div><p>电话</p>",
    "news above the title": "<ul><li><a href=/1>2030.04.01 @</a><li><a href=/2>2030.03.02 Pier</a></ul>"
    + PLAIN,
    "a list of headlines as navigation": f"<main><h1>News</h1><nav>{NEWS}</nav>{PROSE}</main>",
    "a book's chapters": f"<main><h1>Tides</h1><p>A novel</p><div class=toc>{NEWS}</div></main>",
    "a notice in the header": f"<header><div class=alert>Closed for @</div>{LINKS}</header>{MAIN}",
    "a status in the header": f"<header>{LINKS}<p role=status>Outage of @</p></header>{MAIN}",
    "a notice that is a link": f"<div class=emergency><a href=/e>No @ today</a></div>{MAIN}",
    "a notice that can be closed": (
        f"<div class=notice>No @ today <a href=/e>Read all about it</a><button>Close</button></div>{MAIN}"
    ),
    "a notice in a dialog": f"{MAIN}<div role=alertdialog><p>We are closed for @</p></div>",
    "opening hours in the footer": f"{MAIN}<footer><div>{HOURS}</div>{LINKS}</footer>",
    "opening hours in a sidebar": f"{MAIN}<aside>{HOURS}{LINKS}</aside>",
    "a job's facts in a sidebar": f"{MAIN}<aside><dl><dt>Deadline<dd>When @ are ripe</dl>{LINKS}</aside>",
    "a product's bar above its title": (
        f"<div class=product-header><p>Made by hand, from the best @</p>{LINKS}</div>{PLAIN}"
    ),
    "a name that a build tool made up": f"{PLAIN}<p class=b_adX77e3BzC>Made of @</p>",
    "a classified advert": f"{PLAIN}<div class=ad-description>A box of @</div>",
    "a shop's offer": f"{PLAIN}<div class=product-promo>Two for one on @</div>",
    "terms with a button to agree": (
        f"<h1>Terms</h1><div class=consent-form>{PROSE * 3}<p>@</p><button>I agree</button></div>"
    ),
    "a policy that opens with a link": (
        f"{PLAIN}<div id=gdpr>{PROSE}<p>@</p><a href=/u>Acceptable use</a></div>"
    ),
    "a page of newsletters": f"{PLAIN}<div class=newsletter-archive>{FILES}</div>",
    "a caption that opens with a credit": (
        f"{PLAIN}<div><small>© Ann</small><p>Closed for @</p></div>{PROSE}{FOOTER}"
    ),
    "a restaurant's linked dishes": f"{PLAIN}<ul class=menu>{NEWS}</ul>{FOOTER}",
    "a forum's post": PLAIN
    + f"<div class=post><div class=head>{LINKS}</div>Yes</div><div class=post>@</div>",
    "a paragraph with a random id": (
        f"{PLAIN}<p id=block-ddd261f2-ad71-4e0b-9c11-0242ac120002><a href=/a>@</a></p>"
    ),
    "a price in pieces": f"<div><a href=/s>Seller of @</a><b>$</b><b>769</b>{LINKS}</div>{PLAIN}",
    "a size guide": f"{MAIN}<div class=modal>{PROSE}<p>@</p></div>",
    "a button that buys, above the title": f"<div><button>@ in den Korb</button></div>{PLAIN}",
    "a button that opens a dialog": f"{PLAIN}<button class=open-modal>Book @</button>",
    "a description above the title": (
        f"<div class=game_header><a href=/p>Cover</a>{PROSE}@</div>{PLAIN}{PROSE}"
    ),
    "a trail that is never closed": f"{PLAIN * 2}<div><nav>{LINKS}{PROSE}<p>@</p></div>",
    "social services": f"{PLAIN}<div class=social-housing>{NEWS}</div>",
}


@pytest.mark.parametrize("markup", PAGES.values(), ids=PAGES)
def test_a_real_change_is_not_minor(markup):
    assert filled(markup).why_minor is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<p>Tea 3</p><p>4 Cake</p>", "<p>Tea</p><p>3 4 Cake</p>"),
        (
            "<table><tr><td>Ann<td>Bob<tr><td><td>Cy</table>",
            "<table><tr><td>Ann<td><tr><td>Bob<td>Cy</table>",
        ),
    ],
)
def test_a_value_that_moves_to_the_next_line_is_not_minor(old, new):
    assert judged(MAIN + old + FOOTER, MAIN + new + FOOTER).why_minor is None


def test_an_entry_that_makes_a_list_look_like_a_menu_is_not_minor():
    page = MAIN + "<ul>{}</ul>" + FOOTER
    jobs = [f"<li><a href=/j>{job}</a>" for job in ("Cook", "Pilot", "Clerk")]
    two, three = page.format("".join(jobs[:2])), page.format("".join(jobs))
    assert judged(two, three).content.added == judged(three, two).content.removed == ["Clerk"]


def test_a_part_marked_as_furniture_includes_its_notices():
    assert filled(PAGES["opening hours in the footer"], furniture="footer").why_minor


def test_the_error_of_a_form_is_no_notice():
    assert filled(f"<header>{LINKS}<form><p role=alert>Type your @</p></form></header>{MAIN}").why_minor


MORE_FURNITURE = {
    "a bar for phones": f"{PLAIN}{PROSE}<div class='bar d-lg-none'>An app for @ <a href=/app>Get</a></div>",
    "a badge in a warning's colour": f"{MAIN}<footer>{LINKS}<a class=label-warning href=/j>@</a></footer>",
    "a box between the footer and a dialog's": (
        f"{MAIN}{FOOTER}<div id=host>@</div><div class=modal>Sure?<footer><a href=/y>Yes</a></footer></div>"
    ),
    "a heading for screen readers": f"<main><h1>Fees</h1><h2 class=sr-only>Filter @</h2>{PROSE}</main>",
    "a link to edit the page": f"<main><h1>Fees</h1>{PROSE}<p><a href=/r/edit/main/fees.md>Edit @</a></main>",
    "the site's header in its main landmark": (
        f"<main><header>{LINKS}<button>@</button></header><h1>Fees</h1>{PROSE}</main>"
    ),
}


@pytest.mark.parametrize("name", MORE_FURNITURE)
def test_less_usual_furniture_is_minor(name):
    assert filled(MORE_FURNITURE[name]).why_minor
