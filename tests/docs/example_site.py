"""What example.com and example.org serve to the manual's examples. Pages move on with each fetch."""

import itertools
import json
from urllib.parse import parse_qs

from tests.support.site import Response

PASSWORD = "correct-horse-battery"
TOKEN = "my-api-token"

BAKER = '<li data-id="1"><h3><a href="/jobs/1">Baker</a></h3><p>12 € an hour</p></li>'
COOK = '<li data-id="2"><h3><a href="/jobs/2">Cook</a></h3><p>14 € an hour</p></li>'
LOGIN = """<form method="post"><input id="user" name="user">
<input id="password" name="password" type="password">
<button type="submit">Log in</button></form>"""


def serve_examples(site):
    site.serve("/", '<h1>Example</h1><div id="chart">Visitors</div>')
    site.serve("/hook", "")
    site.serve("/pager", "")
    site.serve("/picky", "", status=400)
    site.handle("/search", _search)
    site.handle("/api/search", lambda request: _json({"found": request.json()["query"]}))
    site.handle("/club/login", _login)
    site.handle("/club/news", _club_news)
    for path, page in {
        "/manual/": _manual,
        "/manual/install": _installing,
        "/manual/upgrade": lambda *_: Response("<h1>Upgrade</h1><p>Make a backup first."),
        "/news": _news,
        "/harbour": _harbour,
        "/jobs": _jobs,
        "/shop": _shop,
        "/espresso": _espresso,
        "/api/stock": _stock,
    }.items():
        site.handle(path, _counting(page))


def _counting(page):
    fetches = itertools.count()
    return lambda request: page(request, next(fetches))


def _json(value):
    return Response(json.dumps(value), content_type="application/json")


def _news(_, earlier):
    news = f"Harbour Street is closed until {14 if earlier < 2 else 28} March."
    return Response(f'<main><p>{news}<p class="advert">Buy boots<p>Updated {5 + earlier} min ago</main>')


def _harbour(_, earlier):
    return Response(f"<main><h1>Harbour</h1><p>Fees are due in May.</main><footer>Visitor {earlier}</footer>")


def _manual(*_):
    return Response('<h1>Manual</h1><a href="install">Install</a><a href="upgrade">Upgrade</a>')


def _installing(_, earlier):
    return Response(f"<h1>Install</h1><p>Download version {earlier + 1}.")


def _jobs(_, earlier):
    return Response(f'<ul id="jobs">{COOK if earlier else ""}{BAKER}</ul>')


def _shop(_, earlier):
    return Response(f'<h1>Coffee</h1><p class="price">Price: {449 if earlier else 499} EUR</p>')


def _espresso(_, earlier):
    offer = {"price": 199 if earlier else 249, "priceCurrency": "USD", "availability": "InStock"}
    product = {"@type": "Product", "name": "Espresso machine", "offers": {"@type": "Offer", **offer}}
    return Response(f'<script type="application/ld+json">{json.dumps(product)}</script><h1>Espresso</h1>')


def _stock(request, earlier):
    if request.headers["Authorization"] != f"Bearer {TOKEN}":
        return Response(status=401)
    return _json({"request": earlier, "stock": {"bolts": 5 if earlier else 4, "nuts": 9}})


def _search(request):
    if query := parse_qs(request.path.partition("?")[2]).get("q"):
        return Response(f'<p id="results">2 results for {query[0]}</p>')
    return Response('<button id="accept-cookies">OK</button><form><input id="search" name="q"></form>')


def _login(request):
    if parse_qs(request.body.decode()) != {"user": ["ann"], "password": [PASSWORD]}:
        return Response(LOGIN)
    return Response(status=303, headers={"Location": "/club/news", "Set-Cookie": "member=ann"})


def _club_news(request):
    if request.headers["Cookie"] != "member=ann":
        return Response(status=303, headers={"Location": "/club/login"})
    return Response('<nav id="account-menu">Ann</nav><main>The regatta is on Sunday.</main>')
