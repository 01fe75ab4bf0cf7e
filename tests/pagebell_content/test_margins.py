"""Where an edit that many pages share is furniture, and where it is news."""

import pytest

from pagebell_content.discovery.margins import margin_lines
from pagebell_content.extract import extract
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion
from tests.pagebell_content.repair.trials import page_of

TEXT = "<p>The harbour office explains here, at some length, how moorings are given out each year.</p>"
ARTICLE = f"<h1>Moorings</h1>{TEXT}"
LINKS = "<a href=/a>Boats</a> | <a href=/b>Tides</a> | "

IN_A_MARGIN = {
    "above main": f"<div>EDIT</div><main>{ARTICLE}</main>",
    "below main": f"<main>{ARTICLE}</main><p>EDIT</p><div>Imprint</div>",
    "footer in main": f"<main>{ARTICLE}<footer>EDIT</footer></main>",
    "stamp in main": f"<main>{ARTICLE}<p>Last updated on <b>EDIT</b></p></main>",
    "links in main": f"<main>{ARTICLE}<p>{LINKS}<a href=/c>EDIT</a></p>{TEXT}</main>",
    "above a box": f"<div>EDIT</div><div>{ARTICLE}</div>",
    "below a box": f"<div><div>{ARTICLE}</div><div>EDIT</div></div><div>Imprint</div>",
    "offer above a box": f"<div>EDIT orders over $50 ship free</div><div>{ARTICLE}</div>",
    "long footer": f"<div><h1>Tides</h1><p>Soon.</p></div><div>EDIT {'and more ' * 20}</div>",
    "table cell": f"<table><tr><td>EDIT</td><td>{ARTICLE}</td></tr></table>",
    "above a flat page": f"<p>EDIT</p>{ARTICLE}",
    "last box of a flat page": f"{ARTICLE}<div>EDIT</div>",
    "named last line": f"{ARTICLE}<p class=small>EDIT</p>",
    "behind a rule": f"{ARTICLE}<hr><p>EDIT</p><p>Imprint</p>",
    "no heading": f"<main>{TEXT * 2}</main><div>EDIT</div>",
    "site's name as title": f"<div><h1>Harbour</h1></div><div><h2>Moorings</h2>{TEXT}</div><div>EDIT</div>",
}
IN_THE_BODY = {
    "end of main": f"<main>{ARTICLE}<div>Apply by EDIT</div></main>",
    "start of main": f"<main><p>EDIT</p>{ARTICLE}</main>",
    "title above main": f"<div><h1>Moorings</h1><p>EDIT</p></div><main>{TEXT * 2}</main>",
    "one link": f"<main>{ARTICLE}<p><a href=/get>Download EDIT</a></p></main>",
    "end of a box": f"<div>{ARTICLE}<div>Apply by EDIT</div></div><div>Imprint</div>",
    "end of a box above a footer": f"<div>{ARTICLE}<div>EDIT</div></div><footer>{LINKS}</footer>",
    "between title and text": f"<div><h1>Moorings</h1></div><div>EDIT</div><div>{TEXT}</div><div>End</div>",
    "end of a flat page": f"{ARTICLE}<p>Apply by EDIT</p>",
    "no heading": f"<div>Guides</div><div>EDIT</div><div>{TEXT}</div>",
    "most of the page": f"<div>{ARTICLE}</div><div>{'<p>A short line.</p>' * 50}EDIT</div><div>Imprint</div>",
    "between title and main": f"<div><h1>Moorings</h1></div><div>EDIT</div><main>{TEXT * 2}</main>",
    "cards": f"<main>{ARTICLE}<div>{f'<a href=/x>{TEXT}</a>' * 3}<a href=/y>EDIT</a></div></main>",
    "table of links": f"<main>{ARTICLE}<table>{'<tr><td><a href=/x>EDIT</a>' * 4}</table></main>",
    "long named part": f"<main>{ARTICLE}{TEXT * 4}<div class=aside>{TEXT * 3}<p>EDIT</p></div></main>",
    "note": f"<main>{ARTICLE}<aside>EDIT</aside></main>",
    "below a stamp": f"<main>{ARTICLE}<div><p>Last updated in May</p><p>EDIT</p></div></main>",
    "price beside main": f"<main>{ARTICLE}</main><aside>EDIT <b>$</b><b>12</b></aside>",
    "price beside a box": f"<div>{ARTICLE}</div><div><p>Version 1.2.3</p><p>EDIT 12,00 €</p></div>",
    "stock": f"{ARTICLE}<div>EDIT sold out</div>",
    "opening hours": f"<main>{ARTICLE}</main><footer>{LINKS}<p>EDIT 9:00-17:00</p></footer>",
    "notice": f"<header>{LINKS}<p role=alert>EDIT</p></header><main>{ARTICLE}</main>",
    "also in a margin": f"<div>EDIT</div><main>{ARTICLE}<p>EDIT</p></main>",
}


def is_in_a_margin(markup, **corrections):
    page, options = page_of(markup), ExtractOptions()
    text = extract(page, options).text
    assert "EDIT" in text
    lines = margin_lines(PageVersion(page, text), options, Corrections(**corrections))
    return any("EDIT" in line for line in lines)


@pytest.mark.parametrize("name", IN_A_MARGIN)
def test_a_line_around_the_body_is_in_a_margin(name):
    assert is_in_a_margin(IN_A_MARGIN[name])


@pytest.mark.parametrize("name", IN_THE_BODY)
def test_a_line_of_the_body_is_not(name):
    assert not is_in_a_margin(IN_THE_BODY[name])


@pytest.mark.parametrize("selector", ["#box", "#box b", "body"])
def test_what_matters_is_in_no_margin(selector):
    assert not is_in_a_margin(f"<main>{ARTICLE}</main><div id=box><b>EDIT</b></div>", matters=(selector,))
