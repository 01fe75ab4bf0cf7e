"""Kinds of site, each giving a page and the selector that its user wrote."""

from dataclasses import dataclass
from random import Random

from tests.pagebell_content.repair.markup import tag as t

WORDS = """amber basalt cedar delta ember fjord garnet harbour indigo juniper kestrel lantern meadow nickel
orchard pebble quartz river saffron timber umber valley willow yarrow zephyr copper marble tundra""".split()  # noqa: SIM905


@dataclass
class Dice:
    """`fixed` draws what a page keeps, `live` the watched values, `other` what rotates around them."""

    fixed: Random
    live: Random
    other: Random


def phrase(dice, length=3):
    return " ".join(dice.sample(WORDS, length)).capitalize()


def money(dice):
    return f"${dice.randrange(5, 400)}.{dice.choice(['00', '49', '99'])}"


def maybe(dice, element):
    return element if dice.random() < 0.5 else None


def frame(d, subject, *content):
    menu = t("nav.menu", *(t("a", name, href=f"/{name}") for name in ("Home", "About", "Contact")))
    header = t("header.top", menu, t("span.basket", t("b", "Basket"), t("span.sum", money(d.fixed))))
    footer = t("footer.bottom", t("p", "All rights reserved"), t("a", "Privacy", href="/privacy"))
    body = t("body", header, t("main#content", *content), footer)
    return t("html", t("head", t("title", f"{subject} | Example")), body)


def cards(d, heading, label=None):
    def card():
        price = t("p.line", label and t("span.label", label), t("span.price", money(d.other)))
        return t("div.card", t("h3", phrase(d.other)), price, t("button", "Add to basket"))

    return t("section.related", t("h2", heading), *(card() for _ in range(d.fixed.randint(1, 4))))


def shop(d):
    name, label = phrase(d.fixed), d.fixed.choice([None, "Price:"])
    price = t("span.price#price", money(d.live), watched=True)
    was = maybe(d.fixed, t("del.price", money(d.fixed)))
    product = t(
        "div.product",
        t("h1", name),
        maybe(d.fixed, t("p.rating", f"{d.other.randrange(2, 900)} reviews")),
        t("p.line", label and t("span.label", label), was, price),
        t("p.delivery", t("span.price", money(d.fixed)), t("span", "for delivery")),
        t("button", "Add to basket"),
    )
    page = frame(d, name, product, t("p.about", phrase(d.fixed, 12)), cards(d, "You may also like", label))
    return page, d.fixed.choice(["#price", "//span[@id='price']", ".product > .line > span.price"])


def rates(d):
    names = [phrase(d.fixed, 2) for _ in range(6)]
    chosen, column = d.fixed.choice(names), d.fixed.choice(["buy", "sell"])

    def row(name):
        cells = [
            t(f"td.{side}", f"{d.live.uniform(1, 9):.3f}", watched=(name, side) == (chosen, column))
            for side in ("buy", "sell")
        ]
        return t("tr.rate", t("td.name", name), *cells)

    head = t("thead", t("tr", *(t("th", title) for title in ("Fund", "Buy", "Sell"))))
    title = f"{phrase(d.fixed, 2)} funds"
    page = frame(d, title, t("h1", title), t("table#rates", head, t("tbody", *map(row, names))))
    return page, f'#rates > tbody > tr:contains("{chosen}") > td.{column}'


def news(d):
    titles = [phrase(d.fixed, 6) for _ in range(8)]
    titles = ([phrase(d.live, 6) for _ in range(d.live.randint(1, 2))] + titles)[:8]
    items = [
        t(
            "li.story",
            t("a.headline", title, href="/story", watched=True),
            t("span.age", f"{n + 1} hours ago"),
        )
        for n, title in enumerate(titles)
    ]
    popular = [t("li", t("a.headline", title, href="/story")) for title in d.other.sample(titles[2:], 3)]
    name = f"{phrase(d.fixed, 2)} news"
    latest = t("section#latest", t("h2", "Latest"), t("ul.stories", *items))
    page = frame(d, name, t("h1", name), latest, t("aside.popular", t("h2", "Most read"), t("ul", *popular)))
    return page, d.fixed.choice(["#latest > ul > li > a.headline", "//ul[@class='stories']/li/a"])


def download(d):
    name = phrase(d.fixed, 2)

    def link(system, watched=False):
        address = f"/files/{system.lower()}-{d.live.randrange(9)}.{d.live.randrange(30)}.zip"
        return t(f"li.{system.lower()}", t("a.file", f"Download for {system}", href=address, watched=watched))

    links = t("ul#files", link("Windows"), link("Linux", watched=True), link("Mac"))
    older = t("div.archive", t("h2", "Older versions"), t("a.file", "Linux", href="/files/linux-0.1.zip"))
    page = frame(d, name, t("h1", name), t("p", phrase(d.fixed, 9)), links, older)
    return page, d.fixed.choice(["#files > .linux > a::attr(href)", "//li[@class='linux']/a/@href"])


def status(d):
    states = ["Operational", "Degraded", "Partial outage", "Maintenance"]
    names = [phrase(d.fixed, 2) for _ in range(5)]
    chosen = d.fixed.randrange(5)
    rows = [
        t(
            f"div.service#{'svc-' + WORDS[n]}",
            t("span.name", name),
            t("span.state", d.live.choice(states), watched=n == chosen),
        )
        for n, name in enumerate(names)
    ]
    title = f"{phrase(d.fixed, 2)} status"
    page = frame(d, title, t("h1", title), t("div.services", *rows), t("p.note", phrase(d.fixed, 8)))
    return page, f"#svc-{WORDS[chosen]} > span.state"


def terms(d):
    clauses = [phrase(d.fixed, 14) for _ in range(6)]
    clauses[d.live.randrange(6)] = phrase(d.live, 14)
    title = f"{phrase(d.fixed, 2)} terms"
    text = t("div.legal#terms", *(t("p", clause) for clause in clauses), watched=True)
    aside = t("aside.help", t("h2", "Questions"), t("p", phrase(d.fixed, 14)), t("p", phrase(d.other, 14)))
    return frame(d, title, t("h1", title), text, aside), "main > div#terms"


def hotel(d):
    name, rooms = f"Hotel {phrase(d.fixed, 2)}", ["Single room", "Double room", "Family suite"]
    chosen = d.fixed.choice(rooms)

    def offer(room):
        rate = t("strong.rate", f"{d.live.randrange(60, 400)} €", watched=room == chosen)
        cost = t("div.cost", rate, t("small", "per night"))
        left = maybe(d.fixed, t("p.left", f"Only {d.other.randint(1, 5)} left"))
        return t(
            f"article.room.{room.split()[0].lower()}", t("h3", room), t("p", phrase(d.fixed, 7)), cost, left
        )

    page = frame(d, name, t("h1", name), t("div.rooms", *map(offer, rooms)), cards(d, "Nearby"))
    return page, f".{chosen.split()[0].lower()} > .cost > strong"


def jobs(d):
    posts = [(phrase(d.fixed, 4), phrase(d.fixed, 1)) for _ in range(6)]
    posts.insert(d.live.randrange(6), (phrase(d.live, 4), phrase(d.live, 1)))
    del posts[d.live.randrange(7)]
    rows = [
        t("div.job", t("h3.role", role), t("span.city", city), t("a", "Apply", href="/apply"), watched=True)
        for role, city in posts
    ]
    perks = t(
        "div.perks",
        *(t("div.perk", t("h3", phrase(d.fixed, 2)), t("span", phrase(d.fixed, 5))) for _ in range(3)),
    )
    name = f"Work at {phrase(d.fixed, 2)}"
    page = frame(
        d, name, t("h1", name), perks, t("section.openings", t("h2", "Open roles"), t("div#jobs", *rows))
    )
    return page, "#jobs > div.job"


def package(d):
    name = phrase(d.fixed, 2)
    facts = {
        "Version": f"{d.live.randrange(9)}.{d.live.randrange(20)}.{d.live.randrange(9)}",
        "Requires": f"3.{d.fixed.randrange(14)}",
        "Downloads": f"{d.other.randrange(1000, 900_000):,}",
    }
    pairs = [
        each
        for label, value in d.fixed.sample(list(facts.items()), 3)
        for each in (t("dt", label), t(f"dd.{label.lower()}", value, watched=label == "Version"))
    ]
    history = t("ol.history", *(t("li", t("a.version", f"0.{n}.0", href="/old")) for n in range(4)))
    page = frame(d, name, t("h1", name), t("dl.facts", *pairs), t("div.past", t("h2", "History"), history))
    return page, d.fixed.choice([".facts > dd.version", "//dl/dd[@class='version']"])


def menu(d):
    name = f"Café {phrase(d.fixed, 2)}"

    def dishes(dice, watched):
        return [
            t("li.dish", t("span.name", phrase(d.fixed)), t("span.cost", money(dice), watched=watched))
            for _ in range(5)
        ]

    lunch = t("section#lunch", t("h2", "Lunch"), t("ul", *dishes(d.live, True)))
    dinner = t("section#dinner", t("h2", "Dinner"), t("ul", *dishes(d.other, False)))
    return frame(d, name, t("h1", name), lunch, dinner), "#lunch > ul > li > span.cost"


def event(d):
    name = f"{phrase(d.fixed, 2)} live"
    state = d.live.choice(["Tickets on sale", "Few tickets left", "Waiting list only", "Sales have ended"])
    box = t(
        "div.booking", t("h2", "Tickets"), t("p.availability", state, watched=True), t("p.fee", "Fees apply")
    )
    more = [t("li", t("b", phrase(d.other)), t("span.availability", "Tickets on sale")) for _ in range(3)]
    page = frame(
        d,
        name,
        t("h1", name),
        t("p", phrase(d.fixed, 10)),
        box,
        t("div.more", t("h2", "More"), t("ul", *more)),
    )
    return page, ".booking > p.availability"


TUNED = (shop, rates, news, download, status, terms)
HELD_OUT = (hotel, jobs, package, menu, event)
