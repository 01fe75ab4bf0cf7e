"""The pages of the benchmark's site. In each round a different tenth of them changes."""

import json
from collections.abc import Sequence
from functools import cache

from benchmarks.compare.real_pages import RealPage

SELECTOR = "#content"
HOSTS = 50
SLOW_SECONDS = {"slow": 0.2, "crawling": 1.0}

_WORDS = [
    "harbour",
    "ferry",
    "timetable",
    "weather",
    "crossing",
    "island",
    "pier",
    "cargo",
    "tide",
    "engine",
    "crew",
    "ticket",
]
# A page that reads the clock is rendered at every check.
_ACROSS = b"<script>content.innerHTML = later.innerHTML; content.dataset.at = Date.now()</script>"
_FETCH = b'<script>fetch("/data/%d").then(r => r.json()).then(d => content.innerHTML = d.html)</script>'


def changes_in(number: int, round_: int) -> bool:
    return round_ > 0 and (number + round_) % 10 == 0


def body(kind: str, number: int, round_: int, request: int, real: Sequence[RealPage] = ()) -> bytes:
    """Return a page. All kinds but `static` and `data` have a token that differs at every request.

    A `fetching` page shows the `data` of its number. Without real pages, the kind `real` is generated too.
    """
    edition = (number + round_) // 10 - number // 10
    token = b"%016x" % (0 if kind == "static" else request)
    if kind == "real" and real:
        # Each tenth that changes is an even sample, whatever the number of pages.
        return real[(number + number // len(real)) % len(real)].body(edition, token)
    text = b"<h1>Notice %d, edition %d</h1>" % (number, edition)
    if kind == "small":
        return b'<!DOCTYPE html><title>%s</title><div id="content">%s</div>' % (token, text)
    text += _prose()
    if kind == "data":
        return json.dumps({"html": text.decode()}).encode()
    if kind == "fetching":
        content = b'<div id="content"></div>' + _FETCH % number
    elif kind == "scripted":
        content = b'<div id="content"></div><template id="later">%s</template>%s' % (text, _ACROSS)
    else:
        content = b'<div id="content">%s</div>' % text
    return b"".join((_HEAD % token, _cards(0), content, _cards(1), b"</body></html>"))


_HEAD = (
    b'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>Harbour notices</title>'
    b'<meta name="request" content="%s"></head><body>'
)


def _sentence(seed: int, length: int) -> str:
    return " ".join(_WORDS[(seed * 7 + place * place + place // 3) % len(_WORDS)] for place in range(length))


@cache
def _prose() -> bytes:
    """2 KB of text."""
    return "".join(f"<p>{line}. {_sentence(line, 14).capitalize()}.</p>" for line in range(20)).encode()


@cache
def _cards(half: int) -> bytes:
    """Both halves make 99 KB and 1,500 elements with the rest."""
    card = (
        '<div class="card card-{0}"><h2><a href="/item/{0}">Café {0}: {1}</a></h2>'
        '<p class="summary">{2} <span class="price">{0}.90 €</span></p></div>\n'
    )
    numbers = range(half * 150, half * 150 + 150)
    return "".join(card.format(n, _sentence(n, 3), _sentence(n, 24)) for n in numbers).encode()
