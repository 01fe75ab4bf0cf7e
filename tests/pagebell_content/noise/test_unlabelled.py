"""Noise that no vocabulary names, which only its history gives away; and what moves alike but matters."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from pagebell_content.extract import extract
from pagebell_content.noise.proposal import with_proposals
from pagebell_content.noise.suggester import suggest
from pagebell_content.page import Page
from pagebell_core.task.definition import Definition
from tests.pagebell_content.noise.tuned import ABOUT, ADVERTS, SAYINGS, TOPICS, items

TASK = Definition(url="https://example.com/")
OFFERS = [(name, f"£{9 + 7 * n}.99") for n, name in enumerate(ADVERTS)]
STORY = f"{ABOUT}<p>The kettle holds two pints, boils in a moment, and comes with a cord that tucks away.</p>"


def at(n):
    return datetime(2027, 3, 30, 8, tzinfo=UTC) + timedelta(seconds=n * 7411)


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


NOISE = {
    "climbing": lambda n, r: f"<p>Sivua on katsottu {9990 + n * 9 + r.randrange(9)} kertaa</p>",
    "swinging": lambda n, r: f"<p>Şu anda {r.randint(3, 60)} kişi bakıyor</p>",
    "tiles": lambda n, r: (
        f"<p>{n * 31 + 980:,}</p><p>Cups brewed</p><p>{r.randint(9, 99)}</p><p>Brewing now</p>"
    ),
    "terms": lambda n, r: f"<dl><dt>Founded<dd>1921<dt>Trees planted<dd>{n * 13 + 50}<dt>Staff<dd>9</dl>",
    "list of counts": lambda n, r: items(f"{t}: {k * 900 + n * (k + 1)} kudos" for k, t in enumerate(TOPICS)),
    "pings": lambda n, r: items(f"{t} answers in {r.randint(20, 300)} ms" for t in TOPICS[:4]),
    "clock": lambda n, r: f"<p>Sivu luotu {at(n):%d.%m.%Y} klo {at(n):%H.%M}</p>",
    "eastern clock": lambda n, r: (
        f"<p>取得 {at(n):%Y年%m月%d日}({'月火水木金土日'[at(n).weekday()]}) {at(n):%H:%M}</p>"
    ),
    "masthead": lambda n, r: f"<p>{at(n):%A, %d %B %Y}</p>",
    "countdown": lambda n, r: f"<p>Sale ends in {(99 - n) // 9}d {(99 - n) % 9}h {r.randrange(60)}m</p>",
    "countdown tiles": lambda n, r: items([(99 - n) // 9, "Days", (99 - n) % 9, "Hours", n, "Minutes"]),
    "ticking down": lambda n, r: f"<p>Order within {47 - n:02}:{r.randrange(60):02}:09 for Friday</p>",
    "age": lambda n, r: f"<p>Päivitetty {f'{n + 2} minuuttia' if n < 33 else f'{n} tuntia'} sitten</p>",
    "dotted id": lambda n, r: (
        f"<p>Viite #18.{r.randbytes(4).hex()}.{at(n).timestamp():.0f}.{r.randbytes(3).hex()}"
    ),
    "short id": lambda n, r: (
        f"<p>Support code: {r.randbytes(2).hex().upper()}-{r.randbytes(2).hex().upper()}</p>"
    ),
    "address": lambda n, r: f"<p>Your IP: {r.randint(2, 220)}.0.113.{r.randrange(255)}</p>",
    "region": lambda n, r: f"<p>Region: {r.choice(['Oslo', 'São Paulo', 'Cork'])} | Help</p>",
    "host": lambda n, r: f"<p>Palvelin {r.choice(['eu-west-1', 'us-east-2', 'ap-south-1'])}</p>",
    "unnamed block": lambda n, r: f"<div class=x7>{r.choice(ADVERTS)}</div>",
    "unmarked line": lambda n, r: f"<p>{r.choice(SAYINGS)}</p>",
    "priced advert": lambda n, r: "<div class=ad>{} from {}</div>".format(*r.choice(OFFERS)),
    "priced cards": lambda n, r: (
        f"<div class=related><h2>More</h2><ul>{cards(r.sample(OFFERS, 3))}</ul></div>"
    ),
    "priced aside": lambda n, r: f"<aside><h2>Katso myös</h2><ul>{cards(r.sample(OFFERS, 2))}</ul></aside>",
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
    "toast": lambda n, r: (
        f"<aside><p class=t>{r.choice(TOPICS)} club of {r.choice(TOPICS)} row joined</aside>"
    ),
    "weather": lambda n, r: (
        f"<header><span class=w>{r.randint(8, 12)}°C {r.choice(['Rain', 'Sun'])}</header>"
    ),
    "sum to solve": lambda n, r: f"<p>What is {r.randint(1, 9)} + {r.randint(1, 9)}?</p>",
    "load": lambda n, r: f"<p>CPU {r.randint(9, 60)}% | Memory {r.uniform(2, 3):.1f} GB</p>",
    "column": lambda n, r: items(f"{t} {k} {k * 97 + 100 + n * (k + 1) // 3}" for k, t in enumerate(TOPICS)),
    "spaced thousands": lambda n, r: f"<p>Odwiedzono nas {98_000 + n * 731:_} razy</p>".replace("_", " "),
    "short ages": lambda n, r: items(
        f"{t} · {m}m" if (m := n * 2 + k * 7 + 1) < 60 else f"{t} · {m // 60}h"
        for k, t in enumerate(TOPICS[:3])
    ),
    "render time": lambda n, r: f"<p>Strona w {r.random():.3f} s, {r.randint(9, 30)} zapytań</p>",
    "uptime": lambda n, r: f"<p>Running for {12 + n // 12} days, {n * 2 % 24}:{r.randrange(60):02}</p>",
    "letters only": lambda n, r: f"<p>Vorgang: {''.join(r.choices('abcdefgHJKLMNPQ23', k=12))}</p>",
    "numeric id": lambda n, r: f"<p>Incident ID: {r.randrange(10**14)}-{r.randrange(10**16)}</p>",
    "greeting": lambda n, r: f"<p>{r.choice(['Hello there', 'Good to see you', 'Welcome back'])}, guest</p>",
    "names": lambda n, r: f"<p>Members online: {', '.join(r.sample(TOPICS, r.randint(2, 5)))}</p>",
    "inline list": lambda n, r: f"<p>With thanks to: {', '.join(mixed(r, ADVERTS[:4]))}</p>",
    "chips": lambda n, r: "<p>" + "".join(f"<a class=chip>{t}</a>" for t in mixed(r, TOPICS[:5])) + "</p>",
    "advert in JSON": lambda n, r: {"promo": dict(zip(("title", "price"), r.choice(OFFERS), strict=True))},
    "server in JSON": lambda n, r: {"via": f"cache-{r.choice(['ams', 'fra', 'lhr'])}-{r.randrange(9999)}"},
    "members": lambda n, r: {
        "meta": {"seq": n * 7, "dc": f"fra{r.randrange(4)}", "rid": r.randbytes(3).hex()}
    },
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


@pytest.mark.parametrize("body", NOISE.values(), ids=NOISE)
def test_only_the_changes_of_price_still_alert(body):
    pages, found = learn(body)
    texts = [extract(each, with_proposals(TASK, found)).text for each in pages]
    assert [n for n in range(1, len(texts)) if texts[n] != texts[n - 1]] == [10, 36]


def test_the_figures_of_shuffled_items_are_not_taken_for_counters():
    def body(_, rng, size=50):
        return items(f"{t}<p>{size + 40 * k} acres</p>" for k, t in mixed(rng, list(enumerate(TOPICS[:4]))))

    rules = with_proposals(TASK, learn(body)[1])
    assert len({extract(page(body(0, random.Random(1), size), 30), rules).text for size in (50, 51)}) == 2


def test_a_rule_with_little_context_spares_a_time_that_it_would_fit():
    def body(n, _, doors=30):
        return f"<p>Doors 19:{doors}</p><p>Tally:{n * 3}</p>"

    rules = with_proposals(TASK, learn(body)[1])
    first, later, moved = (
        extract(page(body(n, None, k), 30), rules).text for n, k in ((1, 30), (50, 30), (1, 45))
    )
    assert first == later != moved


def test_the_cell_before_a_count_is_not_taken_for_its_thousands():
    def body(n, _, replies=12):
        return f"<table><tr><td>Spring meet<td>{replies}<td>{200 + n * 3}</table>"

    rules = with_proposals(TASK, learn(body)[1])
    first, later, answered = (
        extract(page(body(n, None, k), 30), rules).text for n, k in ((1, 12), (50, 12), (1, 13))
    )
    assert first == later != answered


@pytest.mark.parametrize("body", MEANINGFUL.values(), ids=MEANINGFUL)
def test_what_moves_alike_but_matters_gets_no_rule(body):
    assert learn(body)[1] == []
