import random

import pytest

from pagebell.picker.actions import PickerAction, apply_action, matched_numbers, pickable_title
from pagebell_content.dom.tree import DomTree
from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition

SHOP = """<!doctype html><title>Shop</title><main><h1>Tea</h1><p id="notice">Closed on Monday</p>
<ul class="goods">
<li class="card"><h3>Kettle</h3><p class="price css-1x9f2">39</p><button>Buy</button></li>
<li class="card sale"><h3>Teapot</h3><p class="price css-1x9f2">24</p><button>Buy</button></li>
<li class="card"><h3>Mug</h3><p class="price css-1x9f2">9</p><button>Buy</button></li>
</ul>
<table><tr><th>Name<th>Stock<tr><td>Assam<td>12<tr><td>Sencha<td>7</table>
<ol class="news"><li>First story<li>Second story</ol></main><footer>Today</footer>"""
NONE = {"watch": (), "exclude": (), "items": ()}


def html(markup, content_type="text/html"):
    return Page(body=markup.encode(), content_type=content_type, url="https://shop.example/")


def play(*moves, role="watch", picks=NONE, markup=SHOP):
    """A move is a button's name, or the text to click."""
    page, clicked = html(markup), None
    tree = DomTree(page)
    for move in moves:
        if move not in ("wider", "narrower", "alike"):
            clicked, move = tree.elements.index(tree.owners[tree.texts.index(move)]), "click"
        picks = apply_action(page, picks, PickerAction(move, role, clicked))
    return picks


def text_of(selectors, markup=SHOP):
    return extract(html(markup), Definition(url="https://shop.example/", more_selectors=selectors)).text


@pytest.mark.parametrize(
    ("moves", "selectors", "text"),
    [
        (["Closed on Monday"], ("#notice",), "Closed on Monday"),
        (["Closed on Monday", "Tea"], ("#notice", "h1"), "Closed on Monday\nTea"),
        (["Closed on Monday", "Tea", "Closed on Monday"], ("h1",), "Tea"),
        (["24"], (".sale .price",), "24"),
        (["24", "alike"], (".price",), "39\n24\n9"),
        (["24", "alike", "wider", "narrower"], (".price",), "39\n24\n9"),
        (["24", "wider"], (".sale",), "Teapot\n24\nBuy"),
        (["24", "wider", "narrower"], (".sale .price",), "24"),
        (["Kettle", "24", "wider", "wider"], (".goods",), "Kettle\n39\nBuy\nTeapot\n24\nBuy\nMug\n9\nBuy"),
        (["7"], ('td:contains("Sencha") + td',), "7"),
        (["7", "alike"], None, "12\n7"),
        (["Second story"], (".news > li:nth-of-type(2)",), "Second story"),
        (["Today", "wider", "wider"], ("body",), None),
    ],
)
def test_actions_write_short_selectors_that_extract_agrees_with(moves, selectors, text):
    found = play(*moves)["watch"]
    assert selectors in (None, found)
    assert text in (None, text_of(found))


def test_a_click_narrows_a_task_that_watched_the_whole_page():
    assert play("Tea", picks=NONE | {"watch": ("body",)})["watch"] == ("h1",)


def test_what_no_name_tells_apart_gets_a_path_from_the_nearest_id():
    markup = "<div id=page><div><p><img><img></p></div><div><p><img></p></div></div>"
    number = [each.tag for each in DomTree(html(markup)).elements].index("img")
    picks = apply_action(html(markup), NONE, PickerAction("click", "watch", number))
    assert matched_numbers(html(markup), picks)["watch"] == [number]
    assert picks["watch"][0].startswith("#page > ")


def test_excluding_leaves_the_picks_alone():
    picks = play("Buy", "alike", role="exclude", picks=NONE | {"watch": (".goods",)})
    assert picks == NONE | {"watch": (".goods",), "exclude": (".card button",)}


def test_one_click_finds_all_items_and_drops_a_pick_that_holds_none():
    picks = play("Kettle", "wider", role="items", picks=NONE | {"watch": ("#notice", "main")})
    assert picks == NONE | {"watch": ("main",), "items": (".card",)}


@pytest.mark.parametrize(
    ("moves", "message"),
    [(["wider"], "click a part"), (["Tea", "narrower"], "no smaller"), (["Tea", "alike"], "nothing else")],
)
def test_an_action_that_leads_nowhere_says_so(moves, message):
    with pytest.raises(CheckError, match=message):
        play(*moves)


def test_an_element_that_the_page_lacks_is_refused():
    with pytest.raises(CheckError, match="no such element"):
        apply_action(html(SHOP), NONE, PickerAction("click", "watch", -1))


def test_typed_selectors_of_every_language_find_their_elements():
    found = matched_numbers(html(SHOP), {"watch": ("//h1", "$.price"), "exclude": ('h3:contains("Mug")',)})
    elements = DomTree(html(SHOP)).elements
    assert [[elements[number].node.text() for number in found[role]] for role in ("watch", "exclude")] == [
        ["Tea"],
        ["Mug"],
    ]


@pytest.mark.parametrize("seed", range(5))
def test_every_element_of_a_random_page_can_be_picked_alone(seed):
    chance, words = random.Random(seed), (f"w{number}" for number in range(10_000))

    def tree(depth):
        tag = chance.choice(["div", "span", "section", "my-box", "o:p", "b"])
        name = chance.choice(["", "item", "md:flex", "9x", "a&quot;b", "item big"])
        inner = "".join(tree(depth - 1) for _ in range(chance.randint(1, 3))) if depth else ""
        return f'<{tag} class="{name}" id="{chance.choice(["", "twice"])}">{next(words)} {inner}</{tag}>'

    markup = f"<body>{tree(3)}{tree(2)}"
    tree = DomTree(html(markup))
    for run, owner in zip(tree.texts, tree.owners, strict=True):
        text = text_of(play(run, markup=markup)["watch"], markup)
        assert text.split() == tree.texts[owner.start : owner.end]


@pytest.mark.parametrize(
    ("body", "content_type", "title"),
    [
        (SHOP, "text/html", "Shop"),
        ("<html><head><script/><title>X</title></head><body>a</body></html>", "application/xhtml+xml", "X"),
        ('{"a": 1}', "application/json", None),
        ("<rss><title>a</title></rss>", "text/xml", None),
        ("just words", "text/plain", None),
        ("<div>" * 300 + "deep", "text/html", None),
    ],
)
def test_only_html_within_the_limits_can_be_picked_from(body, content_type, title):
    assert pickable_title(html(body, content_type)) == title
