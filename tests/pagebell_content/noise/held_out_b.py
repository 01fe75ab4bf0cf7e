"""Held-out histories for the noise corpus, second file.

Synthetic and model-written, without sight of the suggester. Every name and address is invented.
The template notation is described in ``held_out_a``.
"""

import random

from tests.pagebell_content.noise.held_out_a import History, before, page, play


def parts_distributor(rng: random.Random) -> History:
    body = """<div class="container"><h1>Single-board computers</h1><table class="table table-striped">
<thead><tr><th>Part</th><th>Available</th><th>Unit price</th></tr></thead><tbody>
<tr><td>Wrenboard 4 GB</td><td>312</td><td>$54.00</td></tr>
<tr><td>Wrenboard 8 GB</td><td>0</td><td>$78.00</td></tr>
<tr><td>Wrenboard Nano</td><td>1,140</td><td>$14.50</td></tr></tbody></table>
<p class="small">Inventory synced [[recent 30 abbr]]. Orders over $50 ship free.</p></div>
<footer><p>Need help? Quote reference [[token ZZZZ-ZZZZ-ZZ]] when you call.</p></footer>"""
    edits = [
        ("<td>312<", "<td>268<"),
        ("<td>0<", "<td>45<"),
        ("$14.50", "$15.25"),
        ("over $50", "over $75"),
        ("<td>268<", "<td>190<"),
        ("<td>45<", "<td>6<"),
    ]
    return play(rng, page("Voltbin Components", "Products Quotes Account", body), edits, 35)


def theatre(rng: random.Random) -> History:
    body = """<main><h1>The Lantern Keeper</h1><ul class="performances">
<li><time>Fri 17 Apr, 7:30pm</time> <span>From £18</span> <a href="/book/1">Good availability</a></li>
<li><time>Sat 18 Apr, 2:00pm</time> <span>From £15</span> <a href="/book/2">Last 12 seats</a></li>
</ul><div class="toast">[[gauge 8 96]] others viewed this event in the last hour</div>
<p>Running time: 2 hours 10 minutes, with an interval.</p></main>
<aside class="house-banner">[[advert]]</aside>"""
    pool = (
        "<h3>Give the gift of theatre</h3><p>Vouchers for every occasion.</p>",
        "<h3>Dine before the show</h3><p>Reserve a table at the Prompt Corner.</p>",
        "<h3>Become a Friend</h3><p>Help keep the lights on.</p>",
        "<h3>Hire our spaces</h3><p>Rooms for meetings and weddings.</p>",
    )
    extra = "<li><time>Sun 19 Apr, 4:00pm</time> <span>From £16</span> <a href='/book/3'>Just added</a></li>"
    edits = [
        ("Last 12 seats", "Last 3 seats"),
        ("£18", "£22"),
        ("Last 3 seats", "Sold out"),
        before('</ul><div class="toast">', extra),
    ]
    return play(rng, page("Quayside Playhouse", "Shows Visit Support", body), edits, 30, pool)


def mirror_readme(rng: random.Random) -> History:
    body = """Larchix download mirror
=======================

Stable:   12.4   larchix-12.4-amd64.iso
Testing:  13.0-beta1
Support for 11.x ends on 2026-06-30.

Please use rsync for bulk transfers.
Contact: mirror@example.net

Files served: [[count 7719020 3000 d]]
Generated [[now %a %b %d %H:%M:%S UTC %Y]]
"""
    edits = [
        ("beta1", "beta2"),
        ("12.4   larchix-12.4", "12.5   larchix-12.5"),
        ("2026-06-30", "2026-09-30"),
        ("beta2", "rc1"),
    ]
    return play(rng, body, edits, 120, content_type="text/plain; charset=utf-8")


def animal_shelter(rng: random.Random) -> History:
    body = """<main class="entry-content"><h1>Dogs looking for a home</h1><div class="pets"><shuffle>
<div class="pet"><h3>Biscuit</h3><p>Lurcher, 4 years</p><p class="badge">Available</p></div>
<div class="pet"><h3>Mungo</h3><p>Terrier cross, 9 years</p><p class="badge">Available</p></div>
<div class="pet"><h3>Pepper</h3><p>Collie, 2 years</p><p class="badge">Reserved</p></div>
<div class="pet"><h3>Tansy</h3><p>Greyhound, 6 years</p><p class="badge">Available</p></div>
<div class="pet"><h3>Waffle</h3><p>Beagle, 3 years</p><p class="badge">In foster care</p></div>
</shuffle></div><p>The adoption fee is £180 and includes vaccinations.</p></main>
<footer>[[gauge 38 52]] queries in [[seconds 3]] seconds.</footer>"""
    dog = '<div class="pet"><h3>Juniper</h3><p>Spaniel, 1 year</p><p class="badge">Available</p></div>'
    edits = [
        before("</shuffle>", dog),
        ('4 years</p><p class="badge">Available', '4 years</p><p class="badge">Reserved'),
        ("£180", "£195"),
        ("In foster care", "Adopted"),
    ]
    return play(rng, page("Thistledown Rescue", "Adopt Foster Donate", body), edits, 160)


def visa_appointments(rng: random.Random) -> History:
    body = """<form id="aspnetForm"><div id="ctl00_Main"><h1>Appointment availability</h1>
<span id="ctl00_lblTime">Server time: [[now %m/%d/%Y %-I:%M:%S %p]]</span>
<table id="ctl00_grid"><tr><th>Service</th><th>Earliest date</th><th>Fee</th></tr>
<tr><td>Visitor visa</td><td>06/18/2026</td><td>$95</td></tr>
<tr><td>Passport renewal</td><td>04/22/2026</td><td>$130</td></tr></table>
<p>Bring one recent photograph. Walk-in visits are not accepted.</p>
<span id="ctl00_lblTrace">Support ID: [[token ###################]]</span></div></form>"""
    edits = [
        ("06/18/2026", "05/07/2026"),
        ("04/22/2026", "04/29/2026"),
        ("05/07/2026", "06/25/2026"),
        ("one recent photograph", "two recent photographs"),
        ("$95", "$110"),
    ]
    return play(rng, page("Consulate of Veldoria", "Visas Passports Contact", body), edits, 15)


def api_docs(rng: random.Random) -> History:
    body = """<div class="wy-grid"><div class="sidebar"><div class="version">2.7.3</div>
<div class="sponsor-box"><a href="https://ads.example.com/c/[[token xxxxxxxx]]">[[advert]]</a>
<small>Ads by Fairslot</small></div></div><div role="main"><h1>Rate limits</h1>
<p>Each key may make 600 requests per minute. Further requests receive status 429.</p>
<pre>pip install sprocketry==2.7.3</pre><p>The batch endpoint is experimental.</p></div>
<footer>Docs for release 2.7. Page rendered [[now %Y-%m-%d %H:%M:%S +0000]].</footer></div>"""
    pool = (
        "Find slow queries before your users do. Try Tracewell.",
        "Managed queues without the pager. Meet Hopperly.",
        "Ship previews for every branch with Twigdeploy.",
        "Logs you can actually search: Grepmoor.",
        "Backups that test themselves, from Vaultern.",
        "Feature flags for small teams. Switchel.",
    )
    edits = [
        ("600 requests", "300 requests"),
        ('"version">2.7.3', '"version">2.7.4'),
        ("==2.7.3", "==2.7.4"),
        ("is experimental", "is now stable"),
    ]
    return play(rng, page("Sprocketry documentation", "Guide Reference Changelog", body), edits, 100, pool)


def auction(rng: random.Random) -> History:
    body = """<main><h1>Lot 214: brass marine barometer</h1>
<div class="bid-panel"><p>Current bid: <b>£120</b> ([[count 260 12]] page views)</p>
<p>Reserve not met</p><p>Closes 22 March at 20:00 GMT</p><button>Place bid</button></div>
<p>Glass intact, light wear to the case. Buyer's premium is 22%.</p></main>
<footer><p>Official saleroom time: [[now %H:%M:%S]] GMT</p></footer>"""
    edits = [("£120", "£130"), ("£130", "£155"), ("Reserve not met", "Reserve met"), ("£155", "£190")]
    return play(rng, page("Gavelstow Auctions", "Sales Valuations Results", body), edits, 20)


def microblog(rng: random.Random) -> History:
    body = """<main><h1>Kilnhouse Bakery</h1><p class="bio">Open Tuesday to Saturday, 8 till 3.</p>
<div role="feed">
<article><div><b>@kilnhouse</b> &middot; <a href="/s/3"><time>[[ago 14 short]]</time></a></div>
<p>Cardamom buns are back, £3.20 each.</p><div><span>[[count 40 16]]</span> views</div></article>
<article><div><b>@kilnhouse</b> &middot; <a href="/s/2"><time>[[ago 420 short]]</time></a></div>
<p>Our next bread class is on 12 April.</p><div><span>[[count 870 6]]</span> views</div></article>
</div></main>"""
    post = (
        '<div role="feed">\n<article><div><b>@kilnhouse</b> &middot; <a href="/s/{0}"><time>[[ago {0} short]]'
        "</time></a></div><p>{1}</p><div><span>[[count {0} 18]]</span> views</div></article>"
    )
    edits = [
        ('<div role="feed">', post.format(4, "We are hiring a weekend baker.")),
        ("8 till 3", "8 till 4"),
        ('<div role="feed">', post.format(5, "Hot cross bun orders are now open.")),
        ("12 April", "19 April"),
    ]
    return play(rng, page("Chirrup", "Explore Login", body), edits, 18)


def hotel_search(rng: random.Random) -> History:
    body = """<main><h1>Stays in Marrowby, 8 to 10 May</h1><ol class="results"><shuffle>
<li><h3>The Netloft</h3><div>Double room</div><div class="rate">€112 per night</div></li>
<li><h3>Hotel Sandrine Bay</h3><div>Only 4 rooms left</div><div class="rate">€148 per night</div></li>
<li><h3>Gullwing Guesthouse</h3><div>Breakfast included</div><div class="rate">€86 per night</div></li>
<li><h3>Old Customs Inn</h3><div>Free cancellation</div><div class="rate">€129 per night</div></li>
</shuffle></ol><p class="urgency">[[gauge 12 58]] travellers are browsing Marrowby</p></main>
<footer><small>Search ID [[token xxxxxxxxxxxxxxxx]]</small></footer>"""
    edits = [
        ("€112", "€124"),
        ("Only 4 rooms", "Only 2 rooms"),
        ("€86", "€79"),
        ("Free cancellation", "Non-refundable"),
    ]
    return play(rng, page("Pillowpost", "Stays Trips Help", body), edits, 75)


def course_catalogue(rng: random.Random) -> History:
    body = """<table width="100%" class="plaintable"><tr><td><h2>Class Schedule Listing</h2></td>
<td align="right">Fall 2026<br>[[now %b %d, %Y %I:%M %p]]</td></tr></table>
<table class="datadisplaytable"><tr><th>Course</th><th>Meets</th><th>Room</th><th>Seats open</th></tr>
<tr><td>GEOL 210 Minerals</td><td>MW 10:00 am</td><td>Hall 104</td><td>18</td></tr>
<tr><td>GEOL 315 Field Methods</td><td>F 1:00 pm</td><td>Annex 2</td><td>0</td></tr>
<tr><td>GEOL 402 Hydrology</td><td>TR 9:30 am</td><td>Hall 220</td><td>7</td></tr></table>
<div class="releasetext">Release: 8.7.2 | Node: app[[gauge 1 4]] | [[gauge 40 480]] ms</div>"""
    edits = [
        ("<td>18<", "<td>15<"),
        ("9:30 am", "11:00 am"),
        ("<td>0<", "<td>2<"),
        ("8.7.2", "8.7.3"),
        ("Hall 104", "Hall 118"),
    ]
    return play(rng, page("Ashgrevel College", "Students Faculty Help", body), edits, 50)


def security_advisories(rng: random.Random) -> History:
    body = """<main><h1>Security advisories</h1><p class="feed-state">Feed checked [[recent 55 words]]</p>
<ul class="advisories">
<li><b>RTV-2026-014</b> High. Login bypass in the admin panel. Fixed in 7.2.9.</li>
<li><b>RTV-2026-013</b> Medium. Log files readable by guests. No fix yet.</li>
</ul><p>Current firmware: 7.2.9 (build 4c1e9a7)</p></main>
<footer><span>Edge trace: <code>[[token xxxxxxxxxxxxxxxx]]</code></span> &bull;
<span>Report a problem to security@example.com</span></footer>"""
    edits = [
        ("High.", "Critical."),
        ("7.2.9 (build 4c1e9a7)", "7.2.10 (build b82f03d)"),
        ("No fix yet", "Fixed in 7.2.10"),
        before("<li><b>RTV-2026-014", "<li><b>RTV-2026-015</b> Low. Crash on long host names.</li>"),
    ]
    return play(rng, page("Routavia Support", "Downloads Advisories Community", body), edits, 110)


def french_pool(rng: random.Random) -> History:
    body = """<main><h1>Piscine des Aulnettes</h1>
<p class="date-du-jour">Nous sommes le [[now %d/%m/%Y]], il est [[now %Hh%M]]</p>
<h2>Horaires</h2><ul><li>Du lundi au vendredi : 11h30 à 20h00</li><li>Samedi : 9h00 à 17h00</li></ul>
<h2>Tarifs</h2><p>Entrée adulte : 4,60 €</p><p>Le bassin extérieur est fermé.</p>
<p>Vidange annuelle à partir du 13/04/2026.</p></main>
<footer><p>[[count 94120 35 d]] visites depuis la création du site |
[[gauge 2 19]] visiteurs en ligne</p></footer>"""
    edits = [
        ("20h00", "21h00"),
        ("4,60", "4,90"),
        ("13/04/2026", "20/04/2026"),
        ("est fermé", "ouvre le 2 mai"),
    ]
    return play(rng, page("Ville de Brémontelle", "Mairie Sports Culture", body, "fr"), edits, 140)


def link_aggregator(rng: random.Random) -> History:
    body = """<div id="siteTable"><h1>Editors' deals</h1>
<div class="thing"><a class="title" href="/d/1">Cordless drill with two batteries, $69</a>
<p class="tagline">submitted [[ago 75 long]] by thriftvole | [[count 410 45]] clicks</p></div>
<div class="thing promoted"><span class="tag">Promoted</span> <a href="/out">[[advert]]</a></div>
<div class="thing"><a class="title" href="/d/2">Two-person tent, $115 with code CAMP15</a>
<p class="tagline">submitted [[ago 540 long]] by pennyheron | [[count 2200 20]] clicks</p></div>
</div><footer>Deals are checked by volunteers.</footer>"""
    pool = (
        "The budgeting app that does the sums for you",
        "Meet the mattress your back has been asking for",
        "Fresh recipes at your door every week",
        "Speak a new language by summer",
    )
    deal = (
        '<div class="thing"><a class="title" href="/d/3">Cast iron skillet, $17</a><p class="tagline">'
        "submitted [[ago 6 long]] by thriftvole | [[count 5 50]] clicks</p></div>"
    )
    edits = [
        ("$69", "$59"),
        before("</div><footer>", deal),
        ("CAMP15", "TRAIL20"),
        ("Cordless drill", "Expired: Cordless drill"),
    ]
    return play(rng, page("Bargain Burrow", "Hot New Top", body), edits, 28, pool)


def savings_rates(rng: random.Random) -> History:
    body = """<div class="hero-carousel"><p class="slide is-active">[[advert]]</p></div>
<main><h1>Savings rates</h1><div class="rates">
<p>Easy access: <strong>3.10% AER</strong> <em>as at [[now %-d %b %Y %H:%M]]</em></p>
<p>One-year bond: <strong>4.25% AER</strong> <em>as at [[now %-d %b %Y %H:%M]]</em></p>
</div><p>The minimum opening deposit is £500. These terms apply from 1 February 2026.</p></main>
<footer>Dunmarle Building Society is a fictional mutual.</footer>"""
    pool = (
        "Bank on the go with our app",
        "Stop and think: we will never ask for your PIN",
        "Go paperless and cut the clutter",
    )
    edits = [("4.25%", "4.10%"), ("£500", "£1,000"), ("3.10%", "2.85%"), ("1 February", "1 April")]
    return play(rng, page("Dunmarle Building Society", "Savings Mortgages Branches", body), edits, 170, pool)


HISTORIES = [
    parts_distributor,
    theatre,
    mirror_readme,
    animal_shelter,
    visa_appointments,
    api_docs,
    auction,
    microblog,
    hotel_search,
    course_catalogue,
    security_advisories,
    french_pool,
    link_aggregator,
    savings_rates,
]
