"""Held-out histories for the noise corpus, first file.

Synthetic and model-written, without sight of the suggester. Every name and address is invented.

A history is a page template and a list of edits. The edits are the planted real changes: they are applied
in order and persist. All the noise comes from the template's ``[[kind arguments]]`` slots (see ``Noise``)
and from the lines between ``<shuffle>`` and ``</shuffle>``, which are served in a random order.
"""

import random
import re
from datetime import UTC, datetime, timedelta

History = list[tuple[str, str, bool]]

CHECKS = 60
HTML = "text/html; charset=utf-8"


class Noise:
    """Fills a template's slots. A slot's text is its identity, so its value carries on between checks."""

    def __init__(self, rng: random.Random, pool: tuple[str, ...]) -> None:
        self.rng = rng
        self.pool = pool
        self.time = datetime(2026, 3, rng.randint(2, 9), tzinfo=UTC) + timedelta(seconds=rng.randrange(86400))
        self.born: dict[str, datetime] = {}
        self.totals: dict[str, int] = {}

    def now(self, pattern: str) -> str:
        """The time of the check, as a strftime pattern."""
        pattern = pattern.replace("%-d", str(self.time.day)).replace("%-I", str(self.time.hour % 12 or 12))
        return self.time.strftime(pattern)

    def ago(self, args: str) -> str:
        """The age of something that was so many minutes old when it first appeared, in a given style."""
        minutes, style = args.split()
        born = self.born.setdefault(args, self.time - timedelta(minutes=int(minutes)))
        return self.age(int((self.time - born).total_seconds()) // 60, style)

    def recent(self, args: str) -> str:
        """The age of something that is redone every so many minutes, in a given style."""
        minutes, style = args.split()
        return self.age(self.rng.randint(0, int(minutes)), style)

    @staticmethod
    def age(minutes: int, style: str) -> str:
        if minutes == 0:
            return "gerade eben" if style == "de" else "just now"
        unit = 0 if minutes < 60 else 1 if minutes < 1440 else 2
        n = minutes // (1, 60, 1440)[unit]
        if style == "short":
            return f"{n}{'mhd'[unit]}"
        if style == "de":
            words = ("Minute", "Stunde", "Tag") if n == 1 else ("Minuten", "Stunden", "Tagen")
            return f"vor {n} {words[unit]}"
        if style == "words" and n == 1:
            return ("a minute ago", "an hour ago", "yesterday")[unit]
        word = (("min", "hr", "day") if style == "abbr" else ("minute", "hour", "day"))[unit]
        about = "about " if style == "words" and unit == 1 else ""
        return f"{about}{n} {word}{'' if n == 1 else 's'} ago"

    def count(self, args: str) -> str:
        """A growing counter: its start, its largest step and, optionally, its format."""
        start, step, *spec = args.split()
        self.totals[args] = self.totals.get(args, int(start)) + self.rng.randint(0, int(step))
        return format(self.totals[args], spec[0] if spec else ",")

    def gauge(self, args: str) -> str:
        """A whole number between two bounds."""
        low, high = args.split()
        return str(self.rng.randint(int(low), int(high)))

    def seconds(self, digits: str) -> str:
        """A short duration, to so many decimal places."""
        return f"{self.rng.uniform(0.02, 0.9):.{digits}f}"

    def token(self, shape: str) -> str:
        """A random token: x is a hex digit, Z a capital or a digit, # a digit."""
        sets = {"x": "0123456789abcdef", "Z": "ABCDEFGHJKLMNPQRSTUVWXYZ23456789", "#": "0123456789"}
        return "".join(self.rng.choice(sets[c]) if c in sets else c for c in shape)

    def advert(self, _: str) -> str:
        """One entry of the page's rotation."""
        return self.rng.choice(self.pool)

    def shuffled(self, match: re.Match[str]) -> str:
        lines = match[1].strip().splitlines()
        self.rng.shuffle(lines)
        return "\n".join(lines)

    def render(self, template: str) -> str:
        text = re.sub(r"<shuffle>(.*?)</shuffle>", self.shuffled, template, flags=re.DOTALL)
        return re.sub(r"\[\[(\w+) ?(.*?)\]\]", lambda m: getattr(self, m[1])(m[2]), text)


def page(title: str, menu: str, body: str, lang: str = "en") -> str:
    links = "".join(f'<li><a href="/{name.lower()}/">{name}</a></li>' for name in menu.split())
    return (
        f'<!DOCTYPE html>\n<html lang="{lang}">\n<head><meta charset="utf-8"><title>{title}</title>\n'
        '<link rel="stylesheet" href="/assets/site.css"><script defer src="/assets/site.js"></script>\n'
        f'</head>\n<body>\n<header><a class="brand" href="/">{title}</a><nav><ul>{links}</ul></nav></header>'
        f"\n{body}\n</body>\n</html>\n"
    )


def before(anchor: str, addition: str) -> tuple[str, str]:
    """An edit that inserts a line ahead of an anchor."""
    return anchor, f"{addition}\n{anchor}"


def play(
    rng: random.Random,
    template: str,
    edits: list[tuple[str, str]],
    gap: int,
    pool: tuple[str, ...] = (),
    content_type: str = HTML,
) -> History:
    """Serve the template about every ``gap`` minutes, with the edits spread over both halves."""
    early = (len(edits) + rng.randint(0, 1)) // 2
    checks = rng.sample(range(2, 30), early) + rng.sample(range(30, CHECKS), len(edits) - early)
    planted = dict(zip(sorted(checks), edits, strict=True))
    noise = Noise(rng, pool)
    history = []
    for check in range(CHECKS):
        noise.time += timedelta(seconds=int(gap * 60 * rng.uniform(0.9, 1.15)))
        if check in planted:
            old, new = planted[check]
            if template.count(old) != 1:
                raise ValueError(f"an edit must match exactly once: {old!r}")
            template = template.replace(old, new)
        history.append((noise.render(template), content_type, check in planted))
    return history


def kettle_shop(rng: random.Random) -> History:
    body = """<main class="product"><h1>Orlesk Gooseneck Kettle, 0.9 L</h1>
<div class="product__price"><span class="money">£64.00</span> <small>incl. VAT</small></div>
<p class="product__meta"><span class="inventory">14 in stock</span> &middot;
<span class="social-proof">[[gauge 3 41]] people are looking at this right now</span></p>
<form action="/cart" method="post"><input type="hidden" name="csrf" value="[[token xxxxxxxxxxxxxxxx]]">
<button>Add to basket</button></form><p>Brushed steel, with a two-year guarantee.</p>
<section class="related"><h2>You may also like</h2><ul><shuffle>
<li class="card"><a href="/p/dripper">Ceramic dripper</a> <span class="money">£18.50</span></li>
<li class="card"><a href="/p/scale">Brewing scale</a> <span class="money">£32.00</span></li>
<li class="card"><a href="/p/filters">Paper filters</a> <span class="money">£4.20</span></li>
<li class="card"><a href="/p/jug">Glass jug</a> <span class="money">£21.00</span></li>
</shuffle></ul></section></main><footer>&copy; 2026 Pellimore Kitchen</footer>"""
    edits = [
        ("14 in stock", "9 in stock"),
        ("£64.00", "£57.60"),
        ("9 in stock", "2 in stock"),
        ("£32.00", "£35.00"),
        ("two-year", "three-year"),
    ]
    return play(rng, page("Pellimore Kitchen", "Coffee Tea Sale Basket", body), edits, 45)


def release_page(rng: random.Random) -> History:
    body = """<main><h1>Releases</h1>
<section class="release"><h2>v3.8.1</h2><p class="text-muted">quillbot released this
<relative-time>[[ago 130 words]]</relative-time></p><ul><li>Fix a crash on empty archives.</li></ul></section>
<section class="release"><h2>v3.8.0</h2><p class="text-muted">quillbot released this
<relative-time>[[ago 9000 words]]</relative-time></p><ul><li>Add streaming output.</li></ul></section></main>
<aside><h3>About</h3><p>A small archiver. Requires Python 3.10 or later.</p>
<p><strong>[[count 482100 260]]</strong> downloads</p><p>MIT licence</p></aside>"""
    entry = (
        '<h1>Releases</h1>\n<section class="release"><h2>{}</h2><p class="text-muted">quillbot released this'
        " <relative-time>[[ago {} words]]</relative-time></p><ul><li>{}</li></ul></section>"
    )
    edits = [
        ("<h1>Releases</h1>", entry.format("v3.8.2", 12, "Keep file modes when extracting.")),
        ("Python 3.10", "Python 3.11"),
        ("<h1>Releases</h1>", entry.format("v3.9.0", 25, "Add a dry-run option.")),
        ("<h2>v3.8.0</h2>", "<h2>v3.8.0 (withdrawn)</h2>"),
    ]
    return play(rng, page("tarnwick / packlet", "Code Issues Releases", body), edits, 70)


def job_board(rng: random.Random) -> History:
    body = """<main><h1>Laboratory jobs in Westerhithe</h1><div class="results">
<article class="job"><h2>Senior microbiologist</h2><p>Halvenna Labs | £44,000 | Posted [[ago 35 abbr]]</p>
</article><div class="promo-slot"><small>Sponsored</small><p>[[advert]]</p></div>
<article class="job"><h2>Sample technician</h2><p>Drossle Water | £26,500 | Posted [[ago 310 abbr]]</p>
</article><article class="job"><h2>Quality lead</h2><p>Ombrey Foods | £39,000 | Posted [[ago 900 abbr]]</p>
<p>Applications close on 27 March.</p></article>
</div></main><footer><a href="/alerts">Get these jobs by email</a></footer>"""
    pool = (
        "Is your CV holding you back? Get a free review from Draftwell.",
        "Learn data analysis in your evenings with Numbry Academy.",
        "Hiring? Reach local scientists today.",
        "Practise your next interview with Rehearsia.",
    )
    job = "<article class='job'><h2>Chemist</h2><p>Tessock | £31,000 | Posted [[ago 8 abbr]]</p></article>"
    edits = [
        ("£26,500", "£27,800"),
        before("</div></main>", job),
        ("27 March", "10 April"),
        ("Senior microbiologist", "Senior microbiologist (position filled)"),
    ]
    return play(rng, page("Benchwork Jobs", "Search Employers Advice", body), edits, 40, pool)


def council_notices(rng: random.Random) -> History:
    body = """<div id="topbar">[[now %A %-d %B %Y, %H:%M]]</div><div id="content"><h1>Public notices</h1>
<dl class="notices"><dt>Temporary closure of Fuller's Lane</dt><dd>Closed from 23 March for five days.</dd>
<dt>Planning committee</dt><dd>Meets on 2 April 2026 at 18:30 in the Corn Hall.</dd>
<dt>Garden waste</dt><dd>The annual subscription is £48 per bin.</dd>
</dl></div><div id="footer"><p>You are visitor number [[count 208311 40 07d]]</p>
<p>Write to clerk@council.example.org</p></div>"""
    edits = [
        ("at 18:30", "at 19:00"),
        before("</dl>", "<dt>Allotment waiting list</dt><dd>The list has reopened to residents.</dd>"),
        ("£48", "£52"),
        ("23 March", "30 March"),
    ]
    return play(rng, page("Nether Askwell Town Council", "Services Meetings Contact", body), edits, 150)


def status_page(rng: random.Random) -> History:
    body = """<main><div class="page-status"><span class="status">All systems operational</span>
<span class="last-updated-stamp">Refreshed [[recent 9 long]]</span></div>
<table class="components"><tr><th>Component</th><th>Status</th></tr>
<tr><td>API</td><td>Operational</td></tr><tr><td>Dashboard</td><td>Operational</td></tr>
<tr><td>Webhooks</td><td>Operational</td></tr></table>
<h2>Scheduled maintenance</h2><p>Database upgrade on Mar 21, 02:00 - 04:00 UTC.</p></main>
<footer>Current time: [[now %b %d, %Y - %H:%M UTC]]</footer>"""
    edits = [
        ("02:00 - 04:00", "03:00 - 05:00"),
        ("All systems operational", "Some webhook deliveries are delayed"),
        ("Webhooks</td><td>Operational", "Webhooks</td><td>Partial outage"),
        ("Mar 21, 03", "Mar 28, 03"),
    ]
    return play(rng, page("Cirrowen Status", "History Subscribe", body), edits, 12)


def forum_index(rng: random.Random) -> History:
    body = """<div id="page-body"><p class="right">It is currently [[now %a %b %d, %Y %-I:%M %p]]</p>
<h2>Announcements</h2><table class="topiclist"><tr><th>Topic</th><th>Author</th><th>Views</th></tr>
<tr><td><a href="/t/1">Spring swap meet: 18 April</a></td><td>lathe_owl</td><td>[[count 812 9 d]]</td></tr>
<tr><td><a href="/t/2">Controller firmware 2.4</a></td><td>brassfin</td><td>[[count 3310 14 d]]</td></tr>
<tr><td><a href="/t/3">Read before posting</a></td><td>admin</td><td>[[count 19044 4 d]]</td></tr>
</table><div class="stat-block"><h3>Who is online</h3>
<p>In total there are <strong>[[gauge 11 74]]</strong> users online (based on the past 5 minutes)</p></div>
</div>"""
    row = "<tr><td><a href='/t/4'>Group order of rail</a></td><td>brassfin</td><td>[[count 2 11 d]]</td></tr>"
    edits = [("firmware 2.4", "firmware 2.5"), before("</table>", row), ("18 April", "25 April")]
    return play(rng, page("Garden Gauge Forum", "FAQ Search Register Login", body), edits, 30)


def ferry_timetable(rng: random.Random) -> History:
    body = """<main><h1>Sailings to Inishvarrow</h1><p class="asof">Information correct as of
[[now %H:%M on %d/%m/%Y]]. Sailings are running normally.</p>
<table><thead><tr><th>Departs</th><th>Arrives</th><th>Vessel</th></tr></thead><tbody>
<tr><td>07:15</td><td>08:05</td><td>Grey Tern</td></tr>
<tr><td>12:30</td><td>13:20</td><td>Grey Tern</td></tr>
<tr><td>17:45</td><td>18:35</td><td>Saltwren</td></tr>
</tbody></table><p>Adult return: €19.00. Bicycles travel free.</p></main>"""
    edits = [
        ("12:30</td><td>13:20", "12:50</td><td>13:40"),
        ("are running normally", "may be cancelled at short notice"),
        ("€19.00", "€21.00"),
        ("07:15</td><td>08:05", "06:55</td><td>07:45"),
        before("</tbody>", "<tr><td>21:00</td><td>21:50</td><td>Saltwren</td></tr>"),
    ]
    return play(rng, page("Varrow Sound Ferries", "Timetable Fares Freight", body), edits, 25)


def local_news(rng: random.Random) -> History:
    body = """<div class="ad ad--leaderboard"><span>Advertisement</span><a href="/out">[[advert]]</a></div>
<main><article><h1>Footbridge to reopen in May</h1>
<p class="byline">By the news desk &bull; [[ago 50 long]] &bull; [[count 640 120]] views</p>
<p>The footbridge over the Lenn will reopen on 11 May, engineers have said.</p>
<p>Repairs are expected to cost £1.2 million.</p><p>A shuttle bus runs every 20 minutes until then.</p>
</article></main><footer>&copy; Lennside Courier</footer>"""
    pool = (
        "Windows that keep the warmth in. Call Glazeby for a quote.",
        "Sunday lunch is back at the Crooked Heron",
        "Thinking of selling? Talk to Marrable Homes",
        "Tyres fitted while you wait at Axlewick Motors",
        "Book your eye test with Clearlow Opticians",
    )
    edits = [
        ("£1.2 million", "£1.4 million"),
        before("</article>", "<p>Update: the towpath will also close at weekends.</p>"),
        ("11 May", "26 May"),
        ("every 20 minutes", "every 30 minutes"),
    ]
    return play(rng, page("Lennside Courier", "News Sport Weather", body), edits, 20, pool)


def hosting_plans(rng: random.Random) -> History:
    body = """<main><h1>Simple pricing</h1><div class="grid grid-cols-3 gap-6">
<div class="rounded p-6"><h2>Starter</h2><p class="text-3xl">$6/mo</p><p>40 GB storage</p></div>
<div class="rounded p-6"><h2>Team</h2><p class="text-3xl">$24/mo</p><p>200 GB storage</p></div>
<div class="rounded p-6"><h2>Scale</h2><p class="text-3xl">$90/mo</p><p>1 TB storage</p></div></div>
<p class="text-center">[[count 18204400 9000]] requests served and counting</p>
<h2>Trusted by</h2><div class="flex gap-4"><shuffle>
<span class="font-bold">Fennuary</span>
<span class="font-bold">Oxlade Freight</span>
<span class="font-bold">Mirrowell</span>
<span class="font-bold">Studio Ketterin</span>
</shuffle></div><p>Every plan starts with a 30-day trial.</p></main>
<footer class="text-xs">Request ID: [[token xxxxxxxx-xxxx-4xxx-axxx-xxxxxxxxxxxx]]</footer>"""
    edits = [("$24/mo", "$29/mo"), ("40 GB", "25 GB"), ("30-day", "14-day"), ("$6/mo", "$7/mo")]
    return play(rng, page("Stackmoor", "Product Pricing Docs", body), edits, 180)


def wiki_article(rng: random.Random) -> History:
    body = """<div id="bodyContent"><h1>Emberfall server</h1><table class="infobox">
<tr><th>Game version</th><td>1.14.2</td></tr><tr><th>Player limit</th><td>80</td></tr></table>
<p>The server restarts daily at 05:00. New players must be invited by a member.</p>
<h2>Rules</h2><ol><li>Do not build within sight of the harbour.</li><li>Replant what you cut.</li>
</ol></div><ul id="footer-info"><li>This page has been accessed [[count 51877 22]] times.</li>
<li>Served by web[[gauge 1 6]] in [[seconds 3]] secs.</li></ul>"""
    edits = [
        ("1.14.2", "1.14.3"),
        ("must be invited by a member", "can apply on the forum"),
        ("<td>80</td>", "<td>120</td>"),
        before("</ol>", "<li>Automatic farms need approval.</li>"),
        ("1.14.3", "1.15.0"),
    ]
    return play(rng, page("Emberfall Wiki", "Page Discussion History", body), edits, 90)


def german_bike_shop(rng: random.Random) -> History:
    body = """<main><h1>Trekkingrad Falkenau 28</h1><div class="buybox">
<p><b class="preis">849,00 €</b> <span class="hinweis">(Stand: [[now %d.%m.%Y, %H:%M]] Uhr)</span></p>
<p class="bestand">Noch 7 Stück auf Lager</p><p>Lieferzeit: 3 bis 5 Werktage</p>
<p class="hinweis">Zuletzt angesehen: [[recent 45 de]]</p></div>
<p>Aluminiumrahmen, Nabendynamo und hydraulische Scheibenbremsen.</p></main>
<footer><a href="/impressum">Impressum</a> <a href="/datenschutz">Datenschutz</a></footer>"""
    edits = [
        ("Noch 7", "Noch 4"),
        ("849,00", "799,00"),
        ("3 bis 5", "8 bis 10"),
        ("799,00", "829,00"),
        ("Noch 4 Stück auf Lager", "Derzeit ausverkauft"),
    ]
    return play(rng, page("Radhaus Tellbrück", "Räder Zubehör Werkstatt", body, "de"), edits, 60)


def conference(rng: random.Random) -> History:
    body = """<main><h1>Mapmakers' Assembly 2026</h1><p class="lead">14-16 September, Port Ellery</p>
<p>Local time at the venue: <span id="clock">[[now %-I:%M %p]]</span></p>
<h2>Key dates</h2><ul><li>Proposals close: 17 April</li><li>Programme announced: 1 June</li></ul>
<p>Early tickets cost $220.</p><h2>Our sponsors</h2><ul class="sponsors"><shuffle>
<li><a href="https://one.example.com">Contourly</a></li>
<li><a href="https://two.example.com">Northing and Vale</a></li>
<li><a href="https://three.example.com">Tilewright</a></li>
<li><a href="https://four.example.com">Graticula</a></li>
<li><a href="https://five.example.com">Benchmere Surveys</a></li>
</shuffle></ul></main>"""
    edits = [
        ("17 April", "1 May"),
        before("</shuffle>", '<li><a href="https://six.example.com">Azimora</a></li>'),
        ("$220", "$280"),
    ]
    return play(rng, page("Mapmakers' Assembly", "Programme Venue Tickets", body), edits, 120)


def package_api(rng: random.Random) -> History:
    body = """{
  "name": "threadle",
  "latest": "5.2.0",
  "license": "MIT",
  "deprecated": false,
  "engines": {"node": ">=20"},
  "downloads": [[count 920114 700 d]],
  "meta": {
    "generated_at": "[[now %Y-%m-%dT%H:%M:%SZ]]",
    "request_id": "req_[[token ZZZZZZZZZZZZZZ]]"
  }
}
"""
    edits = [("5.2.0", "5.2.1"), (">=20", ">=22"), ("5.2.1", "6.0.0"), ("MIT", "Apache-2.0")]
    return play(rng, body, edits, 60, content_type="application/json")


def flat_listing(rng: random.Random) -> History:
    body = """<main><h1>Two-bedroom flat, Candlewick Yard</h1>
<div class="css-1k9x2"><span>£1,350 pcm</span> <span>Viewed [[count 88 7]] times</span></div>
<div class="css-8dq0p"><span>Listed [[ago 200 words]]</span> by Harrowen Lettings</div>
<ul class="css-77ab1"><li>Available from 1 May</li><li>Unfurnished</li><li>No pets</li></ul>
<p>Property reference HL-20418. A bright second-floor flat close to the canal.</p></main>
<aside><div class="css-3fz5m"><p>From our partners</p><p>[[advert]]</p></div></aside>"""
    pool = (
        "Moving soon? Boxwain packs, lifts and delivers.",
        "Check which broadband reaches this street.",
        "Protect your things with Keepsel contents cover.",
    )
    edits = [
        ("No pets", "Pets considered"),
        ("£1,350", "£1,295"),
        ("1 May", "15 April"),
        ("£1,295", "£1,250"),
    ]
    return play(rng, page("Roofline", "Buy Rent Agents", body), edits, 55, pool)


HISTORIES = [
    kettle_shop,
    release_page,
    job_board,
    council_notices,
    status_page,
    forum_index,
    ferry_timetable,
    local_news,
    hosting_plans,
    wiki_article,
    german_bike_shop,
    conference,
    package_api,
    flat_listing,
]
