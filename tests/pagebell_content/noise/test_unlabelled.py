"""Without a label only a shuffle is hidden, since any other moving value may be what is watched."""

import json
import random

import pytest

from pagebell_content.extract import extract
from pagebell_content.noise.proposal import with_proposals
from pagebell_content.noise.suggester import suggest
from pagebell_content.page import Page
from pagebell_core.task.definition import Definition
from tests.pagebell_content.noise.histories import ABOUT, ADVERTS, SAYINGS, TOPICS, items

TASK = Definition(url="https://example.com/")
OFFERS = [(name, f"£{9 + 7 * n}.99") for n, name in enumerate(ADVERTS)]
STORY = f"{ABOUT}<p>The kettle holds two pints, boils in a moment, and comes with a cord that tucks away.</p>"


def cards(offers):
    return "".join(
        f"<li><a>{name}</a><p class=price>{price}</p><p>Add to basket</p>" for name, price in offers
    )


def mixed(rng, values):
    return rng.sample(values, len(values))


def page(body, price):
    if isinstance(body, dict):
        fields = {"about": STORY, "price": price} | body
        return Page(body=json.dumps(fields).encode(), content_type="application/json")
    source = f"<main><h1>Kettle</h1><p class=price>£{price}</p>{STORY}{body}<p>Thank you.</p></main>"
    return Page(body=source.encode(), content_type="text/html; charset=utf-8")


def learn(body):
    rng = random.Random(1)
    pages = [page(body(n, rng), 30 + (n >= 10) + (n >= 36)) for n in range(42)]
    return pages, suggest(pages[:30], TASK).proposals


SHUFFLES = {
    "nested lists": lambda n, r: items(
        t + items(mixed(r, [f"{t} east", f"{t} west"])) for t in mixed(r, TOPICS[:3])
    ),
    "short lists": lambda n, r: "".join(
        f"<h2>{t}</h2>" + items(mixed(r, [f"{t} {k}" for k in "abcd"[: len(t) - 4]])) for t in TOPICS[:4]
    ),
    "arrays": lambda n, r: {
        "tags": mixed(r, TOPICS),
        "shops": [{"name": t, "id": t[0]} for t in mixed(r, TOPICS)],
    },
    "nested arrays": lambda n, r: {"shops": [{"name": t, "has": mixed(r, list(t[:3]))} for t in TOPICS[:4]]},
    "arrays in arrays": lambda n, r: {
        "shops": [{"name": t, "has": mixed(r, [t + "1", t + "2", t + "3"])} for t in mixed(r, TOPICS[:4])]
    },
    "inline list": lambda n, r: f"<p>With thanks to: {', '.join(mixed(r, ADVERTS[:4]))}</p>",
    "chips": lambda n, r: "<p>" + "".join(f"<a class=chip>{t}</a>" for t in mixed(r, TOPICS[:5])) + "</p>",
}

UNLABELLED = {
    "climbing": lambda n, r: f"<p>Sivua on katsottu {9990 + n * 9 + r.randrange(9)} kertaa</p>",
    "swinging": lambda n, r: f"<p>Şu anda {r.randint(3, 60)} kişi bakıyor</p>",
    "tiles": lambda n, r: (
        f"<p>{n * 31 + 980:,}</p><p>Cups brewed</p><p>{r.randint(9, 99)}</p><p>Brewing now</p>"
    ),
    "terms": lambda n, r: f"<dl><dt>Founded<dd>1921<dt>Trees planted<dd>{n * 13 + 50}<dt>Staff<dd>9</dl>",
    "column": lambda n, r: items(f"{t} {k} {k * 97 + 100 + n * (k + 1) // 3}" for k, t in enumerate(TOPICS)),
    "spaced thousands": lambda n, r: f"<p>Odwiedzono nas {98_000 + n * 731:_} razy</p>".replace("_", " "),
    "swinging in JSON": lambda n, r: {"meta": {"seq": n * 7, "level": r.randint(3, 60)}},
    "alone on its line": lambda n, r: f"<p>{n * 7}</p>",
    "below a label with a figure": lambda n, r: f"<p>Top 10 views</p><p>{n * 7}</p><p>42</p>",
    "unnamed block": lambda n, r: f"<div class=x7>{r.choice(ADVERTS)}</div>",
    "unmarked line": lambda n, r: f"<p>{r.choice(SAYINGS)}</p>",
    "priced advert": lambda n, r: "<div class=ad>{} from {}</div>".format(*r.choice(OFFERS)),
}

MEANINGFUL = {
    "rising price": lambda n, r: f"<p>Hinta {100 + n}</p>",
    "price without a sign": lambda n, r: f"<p>Gold per ounce {r.randint(2600, 2700)}</p>",
    "falling stock": lambda n, r: f"<p>Raktáron {90 - n * 2} darab</p>",
    "stock below its label": lambda n, r: f"<dl><dt>Stock<dd>{r.randrange(50)}</dl>",
    "stock above its label": lambda n, r: f"<p>{r.randrange(50)}</p><p>seats left</p>",
    "four-part version": lambda n, r: f"<p>Driver 31.0.15.{n}</p>",
    "reading": lambda n, r: f"<p>River at the weir {r.uniform(1, 3):.2f} m</p>",
    "journey": lambda n, r: f"<p>The drive takes {r.randint(1, 3)} h {r.randrange(60)} min</p>",
    "numbered feed": lambda n, r: items(f"Notice {k}" for k in range(n, n + 4)),
    "state": lambda n, r: f"<p class=s>The pass is {r.choice(['open', 'closed', 'busy'])}</p>",
    "own offers": lambda n, r: f"<ul class=grid>{cards(r.sample(OFFERS, 2))}</ul>",
    "repriced advert": lambda n, r: f"<div class=ad>{r.choice(ADVERTS)} from £{5 + n // 10}</div>",
    "own price by an advert": lambda n, r: f"<div class=promo>£{5 + n // 10}<br>{r.choice(ADVERTS)} £3</div>",
}


@pytest.mark.parametrize("body", SHUFFLES.values(), ids=SHUFFLES)
def test_only_the_changes_of_price_still_alert(body):
    pages, found = learn(body)
    texts = [extract(each, with_proposals(TASK, found)).text for each in pages]
    assert [n for n in range(1, len(texts)) if texts[n] != texts[n - 1]] == [10, 36]


def test_the_figures_of_shuffled_items_are_not_taken_for_counters():
    def body(_, rng, size=50):
        return items(f"{t}<p>{size + 40 * k} acres</p>" for k, t in mixed(rng, list(enumerate(TOPICS[:4]))))

    rules = with_proposals(TASK, learn(body)[1])
    assert len({extract(page(body(0, random.Random(1), size), 30), rules).text for size in (50, 51)}) == 2


@pytest.mark.parametrize("body", UNLABELLED.values(), ids=UNLABELLED)
def test_an_unlabelled_value_gets_no_rule_however_it_climbs_or_swings(body):
    assert learn(body)[1] == []


@pytest.mark.parametrize("body", MEANINGFUL.values(), ids=MEANINGFUL)
def test_what_moves_alike_but_matters_gets_no_rule(body):
    assert learn(body)[1] == []
