"""A page's address is spelled in one way, however it was written."""

import random

from yarl import URL

from browser_worker.http.engine import page_address
from browser_worker.network.request import web_url

HOSTS = ("example.org", "Example.ORG:80", "example.org:443", "bücher.example", "127.1:8080", "[::1]")
PARTS = ("/", "/a", "/B-1", "/a.html", "_", ".", "/..", "%41", "%2f", "é", " ", "?q=1", "#top", "#")


def test_a_plain_address_is_spelled_as_parsing_it_again_would():
    rng = random.Random(1)
    for _ in range(2000):
        path = "".join(rng.choices(PARTS, k=rng.randrange(4)))
        url = web_url(f"{rng.choice(('http', 'https'))}://{rng.choice(HOSTS)}/{path}")
        parsed_again = URL(str(url.with_fragment(None))).with_fragment(url.fragment or None)
        assert page_address(url) == str(parsed_again)
