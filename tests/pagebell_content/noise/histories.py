"""Generated page histories whose noise is labelled. Synthetic, and written by a model.

Each gives, check by check, the body, its content type, and whether a real change was planted.
"""

import json
import uuid
from datetime import UTC, datetime, timedelta

CHECKS = 60
HTML, JSON, TEXT, RSS = "text/html; charset=utf-8", "application/json", "text/plain", "application/rss+xml"
ABOUT = "<p>We are a small firm by the harbour, and have served the town for three generations.</p>"
ADVERTS = [
    "Fly south with Heron Air",
    "Sleep better on a Drift mattress",
    "Learn Italian on the train",
    "Insure your bicycle in minutes",
    "Fresh bread, brought to your door",
    "Meet the quietest dishwasher yet",
]
SAYINGS = [
    "Measure twice and cut once",
    "A calm sea trains no sailor",
    "Small leaks sink large ships",
    "Water the roots, not the leaves",
    "Label your cables before you need to",
]
TOPICS = ["harbour", "library", "bridge", "market", "school", "tram", "theatre", "forest", "clinic"]
DEEDS = ["reopens", "gets a new roof", "wins a prize", "seeks volunteers", "turns a hundred", "goes solar"]
HEADLINES = [f"The {topic} {deed}" for deed in DEEDS for topic in TOPICS]


def timeline(rng, minutes=47):
    """The time of each check, how many changes were planted so far, and whether one is now.

    The unseen half reaches another month and year.
    """
    planted = {*rng.sample(range(2, 30), 3), *rng.sample(range(30, CHECKS), 3)}
    start = datetime(2026, 12, 31, 23, tzinfo=UTC) - timedelta(minutes=35 * minutes)
    for check in range(CHECKS):
        now = start + timedelta(minutes=check * minutes, seconds=rng.randrange(60))
        yield now, sum(each <= check for each in planted), check in planted


def ago(minutes, words=("just now", "a minute ago", "{} minutes ago", "an hour ago", "{} hours ago")):
    form = sum(minutes >= least for least in (1, 2, 60, 120))
    return words[form].format(minutes if form == 2 else minutes // 60)


def html(title, body):
    return f"<!doctype html><title>{title}</title><body><h1>{title}</h1>{body}{ABOUT}</body>"


def items(lines):
    return "<ul>" + "".join(f"<li>{line}</li>" for line in lines) + "</ul>"


def history(minutes=47, content_type=HTML):
    """Makes a history of `page(rng, now, edits, check)`."""

    def decorate(page):
        def generate(rng):
            steps = enumerate(timeline(rng, minutes))
            return [(page(rng, now, edits, n), content_type, real) for n, (now, edits, real) in steps]

        generate.__name__ = page.__name__
        HISTORIES.append(generate)
        return generate

    return decorate


HISTORIES = []


@history()
def shop(rng, now, edits, check):
    viewers = rng.randrange(1, 30)
    crowd = "1 person is" if viewers == 1 else f"{viewers} people are"
    return html(
        "Kettle",
        f"<p>${49 + (edits + 1) // 2}.99 · Only {9 - edits // 2} left · {crowd} viewing this</p>",
    )


@history()
def forum(rng, now, edits, check):
    threads = [
        f"{HEADLINES[n]} by {TOPICS[n % 9]}fan {ago(check * 5 + 40 - n * 4)} · {700 + check * 9 + n:,} views"
        for n in range(edits + 4, edits, -1)
    ]
    footer = (
        f"<p>Users online: {rng.randrange(300)} ({rng.randrange(2, 90)} guests)</p>"
        f"<p>All times are UTC. The time now is {now:%I:%M %p}.</p>"
    )
    return html("Town forum", items(threads) + footer)


@history(content_type=JSON)
def api(rng, now, edits, check):
    meta = {"requestId": str(uuid.UUID(int=rng.getrandbits(128)))}
    meta |= {"timestamp": int(now.timestamp())}
    release = {"version": f"2.{edits}.0", "published_at": f"2026-11-{edits + 1:02}T10:00:00Z"}
    return json.dumps({"meta": meta, "generated_at": now.isoformat(), "latest": release})


@history(content_type=JSON)
def shuffled_api(rng, now, edits, check):
    # The planted change is two products trading their stock levels.
    stock = [3, 8] if edits % 2 else [8, 3]
    products = [{"name": name, "stock": n} for name, n in zip(TOPICS, [*stock, 1, 2, 5, 6], strict=False)]
    return json.dumps({"products": rng.sample(products, 6), "nonce": rng.randbytes(9).hex()})


@history()
def shuffled_cards(rng, now, edits, check):
    prices = [12, 15] if edits % 2 else [15, 12]
    cards = [
        f"<article><h3>Print of the {name}</h3><p>€{price}.00</p><p>In stock</p></article>"
        for name, price in zip(TOPICS, [*prices, 20, 22, 30], strict=False)
    ]
    return html("Prints", "".join(rng.sample(cards, 5)))


@history()
def partners(rng, now, edits, check):
    names = [f"Friends of the {topic}" for topic in TOPICS[: 3 + edits]] + ["Heron Air", "Drift"]
    tags = ", ".join(rng.sample(TOPICS[:5], 5))
    return html("Partners", items(rng.sample(names, len(names))) + f"<p>Tags: {tags}</p>")


@history()
def league(rng, now, edits, check):
    table = TOPICS[edits : edits + 1] + TOPICS[:edits] + TOPICS[edits + 1 :]
    friends = items(rng.sample(ADVERTS, 6))
    return html("Chess", f"<h2>Standings</h2>{items(table)}<h2>Our friends</h2>{friends}")


@history(minutes=610)
def german_office(rng, now, edits, check):
    age = ago(
        rng.randrange(2, 50 + check * 3), ("", "", "vor {} Minuten", "vor einer Stunde", "vor {} Stunden")
    )
    visitors = f"{940 + check * 2:,}".replace(",", ".")
    return html(
        "Bürgeramt",
        f"<p>Nächster Termin: {edits + 3:02}.02.2027, 09:30 Uhr</p><p>Aktualisiert {age}</p>"
        f"<footer>Stand: {now:%d.%m.%Y, %H:%M} Uhr | Besucher: {visitors}</footer>",
    )


@history()
def french_blog(rng, now, edits, check):
    views = f"{800 + check * 6:,}".replace(",", "\u202f")
    age = ago(check * 2, ("à l'instant", "", "il y a {} minutes", "il y a une heure", "il y a {} heures"))
    return html(
        "Le port",
        f"<p>Publié {age} — {views} vues</p><p>Date limite : {edits + 2} mars 2027</p>",
    )


@history(content_type=TEXT)
def plain_status(rng, now, edits, check):
    log = "\n".join(f"2026-12-{n + 1:02} 03:00:00 backup done" for n in range(edits + 3, edits, -1))
    return f"Mirror status\nGenerated: {now:%a %b %d %H:%M:%S UTC %Y}\n{log}\n"


@history(content_type=RSS)
def feed(rng, now, edits, check):
    entries = "".join(
        f"<item><title>{HEADLINES[n]}</title><link>https://example.com/{n}?sid={rng.randbytes(8).hex()}</link>"
        f"<description>Posted {ago(check * 7 + 50 - n * 5)}. {n * 30 + check} views</description></item>"
        for n in range(edits + 3, edits, -1)
    )
    return f'<rss version="2.0"><channel><title>Town news</title>{entries}</channel></rss>'


@history()
def news(rng, now, edits, check):
    return html(
        "The Harbour Post",
        f"<p>It is {now:%A, %B %d, %Y %I:%M %p}</p><main>{items(HEADLINES[edits : edits + 5][::-1])}</main>"
        f"<aside><p>Our office is open on weekdays from nine.</p>"
        "</aside>",
    )


@history()
def jobs(rng, now, edits, check):
    rows = [f'<li class="job">Keeper of the {topic}</li>' for topic in TOPICS[: 3 + edits]]
    ray = f"Ray ID: {rng.randbytes(8).hex()}"
    return html("Vacancies", f"<ul>{''.join(rows)}</ul><footer>{ray}</footer>")


@history()
def downloads_table(rng, now, edits, check):
    rows = "".join(
        f"<tr><td>{name}</td><td>1.{edits * (n == 1)}.0</td>"
        f'<td class="views">{900 + check * 3 + n:,} views</td></tr>'
        for n, name in enumerate(TOPICS[:3])
    )
    return html("Packages", f"<table>{rows}</table><dl><dt>Server time</dt><dd>{now:%H:%M:%S}</dd></dl>")


@history()
def match(rng, now, edits, check):
    return html(
        "Live",
        f"<p>Leeds {edits // 2} – {(edits + 1) // 2} York</p><p>Kick-off: 3 January 2027, 15:00</p>"
        f"<p>{rng.randrange(900, 1200):,} watching now</p><p>Last updated {now:%d %b %Y at %H:%M}</p>",
    )


@history()
def chinese_notice(rng, now, edits, check):
    age = ago(rng.randrange(30 + check * 3), ("刚刚", "1分钟前", "{}分钟前", "1小时前", "{}小时前"))
    return html(
        "招聘公告",
        f"<p>报名截止：2027年2月{edits + 1}日</p><p>更新于{age}</p><p>浏览次数：{check * 31}</p>"
        f"<p>当前时间：{now:%Y-%m-%d %H:%M:%S}</p>",
    )
