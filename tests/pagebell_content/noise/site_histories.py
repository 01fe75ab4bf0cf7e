"""Generated histories of whole sites, with navigation and footers. Model-written; all names are invented.

Each history gives 60 checks as (body, content type, whether a real change was planted at that check).
A page's meaning lives in its state, which only planted changes alter; noise comes from the time and rng.
"""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Checks = list[tuple[str, str, bool]]
HTML = "text/html; charset=utf-8"
START = datetime(2025, 3, 10, 8, 0, tzinfo=UTC)


def _run(
    rng: random.Random,
    minutes: int,
    render: Callable[[dict, datetime, random.Random], str],
    state: dict,
    changes: list[dict],
    content_type: str = HTML,
) -> Checks:
    """Render 60 checks, applying the changes in order: half of them early, the rest late."""
    early = len(changes) // 2
    at = sorted(rng.sample(range(3, 29), early) + rng.sample(range(31, 59), len(changes) - early))
    planted = dict(zip(at, changes, strict=True))
    now = START + timedelta(minutes=rng.randrange(240))
    checks = []
    for i in range(60):
        state = state | planted.get(i, {})
        checks.append((render(state, now, rng), content_type, i in planted))
        now += timedelta(seconds=round(minutes * 60 * rng.uniform(0.9, 1.1)))
    return checks


def _page(title: str, nav: str, main: str, footer: str) -> str:
    links = "".join(f'<li><a href="/{n.lower()}">{n}</a></li>' for n in nav.split())
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<title>{title}</title>\n<link rel="stylesheet" href="/assets/site.css">\n</head>\n<body>\n'
        f'<header class="site-header"><nav><ul>{links}</ul></nav></header>\n'
        f'<main id="content">\n{main}\n</main>\n<footer>{footer}</footer>\n</body>\n</html>\n'
    )


def _minutes(now: datetime) -> int:
    return int((now - START).total_seconds() // 60)


def _ago(minutes: int, short: bool = False) -> str:
    for size, unit in ((1440, "day"), (60, "hour"), (1, "minute")):
        if n := minutes // size:
            return f"{n}{unit[0]} ago" if short else f"{n} {unit}{'s' if n > 1 else ''} ago"
    return "just now"


def _table(name: str, head: str, rows: list[tuple]) -> str:
    top = "".join(f'<th scope="col">{h}</th>' for h in head.split("|"))
    body = "\n".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>" for row in rows)
    return f'<table class="{name}"><thead><tr>{top}</tr></thead>\n<tbody>\n{body}\n</tbody></table>'


def shop(rng: random.Random) -> Checks:
    def render(s, now, r):
        related = ["Paper filters (100)", "Walnut tamper", "Milk jug, 350 ml", "Cleaning brush"]
        r.shuffle(related)
        cards = "\n".join(f'<li class="card"><a href="/p/{len(p)}">{p}</a></li>' for p in related)
        main = f"""<div class="product"><h1 class="product__title">Orlenna G2 burr grinder</h1>
<div class="product__price"><span class="money">&pound;{s["price"]}</span> <small>inc. VAT</small></div>
<p class="product__availability"><span class="stock">{s["stock"]}</span> &middot;
<span class="social-proof">{r.randint(4, 38)} people are looking at this right now</span></p>
<button type="submit">Add to basket</button>
<div class="rte"><p>40 mm steel burrs and 32 grind settings.</p><p>{s["delivery"]}</p></div></div>
<section class="related"><h2>Goes well with</h2><ul>{cards}</ul></section>"""
        return _page("Orlenna G2 | Brewmarrow", "Coffee Equipment Basket", main, "&copy; Brewmarrow Ltd")

    state = {"price": "149.00", "stock": "12 in stock", "delivery": "Delivery takes 2 to 3 working days."}
    changes = [
        {"stock": "7 in stock"},
        {"price": "134.00"},
        {"stock": "2 in stock"},
        {"delivery": "Delivery takes 5 to 7 working days."},
        {"price": "139.50"},
    ]
    return _run(rng, 60, render, state, changes)


def jobs(rng: random.Random) -> Checks:
    def render(s, now, r):
        posts = [
            ("Lab technician", "Verrowby Water", s["pay"], 35),
            ("Payroll officer", "Tansley Orme", f"&pound;29,500, {s['place']}", 135),
            ("Site manager", "Keldrow Homes", "&pound;52,000", 235),
            ("Bus mechanic", "Ashvole Transit", "&pound;36,200", 2500),
        ]
        if s["new"]:
            s.setdefault("posted", _minutes(now) - 12)
            posts.insert(0, ("Archivist", "Dunmarle Museum", "&pound;31,000", -s["posted"]))
        cards = "\n".join(
            f'<article class="job-card"><h3><a href="/jobs/{len(firm)}">{title}</a></h3>'
            f'<div class="job-card__company">{firm}</div><div class="job-card__meta"><span>{pay}</span> '
            f'&bull; <span class="posted">Posted {_ago(_minutes(now) + age, True)}</span></div></article>'
            for title, firm, pay, age in posts
        )
        main = f"<h1>Jobs near Dunmarle</h1>\n{cards}\n<p>Next recruitment fair: {s['fair']}.</p>"
        return _page("Jobs near Dunmarle", "Search Employers Advice", main, "jobs.example.com")

    state = {"pay": "&pound;26,000", "place": "on site", "new": False, "fair": "4 April"}
    changes = [{"pay": "&pound;27,500"}, {"fair": "11 April"}, {"new": True}, {"place": "hybrid"}]
    return _run(rng, 20, render, state, changes)


def status(rng: random.Random) -> Checks:
    def render(s, now, r):
        parts = [("API", s["api"]), ("Dashboard", "Operational"), ("Webhooks", s["hooks"])]
        rows = "\n".join(
            f'<div class="component"><span class="name">{n}</span> <span class="state">{v}</span></div>'
            for n, v in parts
        )
        checked = r.choice(["a few seconds ago", "less than a minute ago", "a minute ago", "2 minutes ago"])
        main = f"""<h1>Nimbrel status</h1><p class="small">Refreshed {checked}</p>{rows}
<h2>Scheduled maintenance</h2><p>Database upgrade: <time>{s["window"]}</time></p>"""
        footer = f"<small>Server time {now:%Y-%m-%d %H:%M:%S} UTC / Trace {r.getrandbits(64):016x}</small>"
        return _page("Nimbrel status", "History Subscribe", main, footer)

    state = {"api": "Operational", "hooks": "Operational", "window": "2025-03-22 02:00 UTC"}
    changes = [{"hooks": "Degraded"}, {"window": "2025-03-23 04:00 UTC"}, {"api": "Partial outage"}]
    return _run(rng, 10, render, state, changes)


def timetable(rng: random.Random) -> Checks:
    def render(s, now, r):
        rows = [
            ("Port Averil", "07:15", "08:05"),
            ("Skerrow", *s["second"]),
            ("Port Averil", "13:30", "14:20"),
            ("Skerrow", *s["last"]),
        ]
        main = f"""<h1>Skerrow ferry: spring timetable</h1>
<p class="lead">Valid until {s["until"]}. Information correct as of {now:%H:%M} on {now:%d/%m/%Y}.</p>
{_table("table table-striped", "From|Departs|Arrives", rows)}<p>Adult return: &pound;{s["fare"]}</p>"""
        return _page("Skerrow ferry", "Timetables Fares Freight", main, "Averil Sound Ferries")

    state = {"second": ("09:00", "09:50"), "last": ("17:45", "18:35"), "until": "25/05/2025", "fare": "11.40"}
    changes = [
        {"second": ("09:20", "10:10")},
        {"fare": "12.10"},
        {"until": "01/06/2025"},
        {"last": ("18:15", "19:05")},
    ]
    return _run(rng, 45, render, state, changes)


def news(rng: random.Random) -> Checks:
    def render(s, now, r):
        main = f"""<article><h1>{s["headline"]}</h1>
<p class="byline">By our news desk | Published {_ago(_minutes(now) + 20)}</p>
<p>Repairs to Ombry Bridge are expected to cost &pound;{s["cost"]} million.</p>
<p>{s["quote"]}</p><p>A diversion is signposted along Mill Road.</p>{s["update"]}</article>"""
        return _page("The Ombry Courier", "News Sport Weather", main, "&copy; 2025 The Ombry Courier")

    state = {
        "headline": "Bridge shut after cracks found",
        "cost": "1.2",
        "quote": "Engineers hope to reopen it in May.",
        "update": "",
    }
    changes = [
        {"cost": "1.8"},
        {"update": "<p><b>Update:</b> a free shuttle bus will run from Monday.</p>"},
        {"quote": "Engineers do not expect it to reopen before August."},
        {"headline": "Bridge to stay shut all summer"},
    ]
    return _run(rng, 50, render, state, changes)


def appointments(rng: random.Random) -> Checks:
    def render(s, now, r):
        code = "".join(r.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=8))
        main = f"""<h1>Book a permit appointment</h1>
<dl class="summary-list"><dt>Earliest date</dt><dd>{s["date"]}</dd>
<dt>Places left that day</dt><dd>{s["places"]}</dd><dt>Fee</dt><dd>&euro;{s["fee"]}</dd></dl>
<form method="post"><input type="hidden" name="csrf" value="{r.getrandbits(128):032x}">
<p>Bring {s["bring"]}.</p><button>Continue</button></form>
<p class="hint">Trouble with this page? Quote reference {code[:4]}-{code[4:]} to our support desk.</p>"""
        footer = f"<p>Portal v{s['version']}</p>"
        return _page("Permit office", "Services Help", main, footer)

    state = {"date": "14 May 2025", "places": 9, "fee": 60, "bring": "your passport", "version": "2.8.4"}
    changes = [
        {"places": 6},
        {"places": 3},
        {"bring": "your passport and proof of address"},
        {"version": "2.9.0"},
        {"date": "21 May 2025", "places": 14},
        {"fee": 65},
    ]
    return _run(rng, 20, render, state, changes)


def lettings(rng: random.Random) -> Checks:
    def render(s, now, r):
        homes = [
            ("Studio, Carder Wharf", s["studio"], "Available now"),
            ("2 bed flat, Pellam Row", "1,150", s["flat"]),
            ("3 bed house, Osier Close", s["house"], "Available from 1 May"),
            ("Cottage, Nether Wend", "980", "Available now"),
            *s["new"],
        ]
        r.shuffle(homes)
        cards = "\n".join(
            f'<div class="property"><h3>{name}</h3>\n<p class="price">&pound;{rent} pcm</p>\n'
            f'<span class="tag">{when}</span></div>'
            for name, rent, when in homes
        )
        main = f'<h1>Homes to let</h1><p>Shown in no particular order.</p><div class="grid">{cards}</div>'
        return _page("Marlo Venn Lettings", "Rent Landlords About", main, "lettings@example.com")

    state = {"studio": "725", "flat": "Available now", "house": "1,600", "new": []}
    changes = [
        {"house": "1,525"},
        {"new": [("1 bed flat, Tallow Yard", "860", "Available from 7 April")]},
        {"flat": "Let agreed"},
        {"studio": "695"},
    ]
    return _run(rng, 200, render, state, changes)


HISTORIES = [
    shop,
    jobs,
    status,
    timetable,
    news,
    appointments,
    lettings,
]
