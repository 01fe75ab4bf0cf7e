"""A page whose text may come from anything that is not compared is rendered when there is time to spare."""

import base64
import itertools
import json
import secrets

import pytest

from tests.browser_worker.rendering import MARKS, scripted
from tests.browser_worker.test_recheck import (  # noqa: F401
    JSON,
    elsewhere,
    serve_script,
    shared_runner,
    showing,
    watch,
    with_library,
)
from tests.support.site import Response

pytestmark = MARKS

GIF = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def comment(site, _, word):
    site.serve("/", f"<b id=b><!--{word}--></b>" + scripted(showing(value="b.firstChild.nodeValue")))


def comment_in_markup(site, _, word):
    site.serve("/", f"<b id=b><!--{word}--></b>" + scripted(showing(value="b.innerHTML.slice(4, 7)")))


def header_that_is_not_shown(site, _, word):
    show = "p.textContent = new Map(r.headers).get('x-state') == 'a' ? data.text : 'two'"
    site.serve("/", scripted(f"fetch('/data').then(r => r.json().then(data => {show}))"))
    site.serve("/data", '{"text": "one"}', content_type=JSON, headers={"X-State": "ab"[word == "two"]})


def servers_time(site, _, word):
    times = itertools.count(1_700_000_000 if word == "one" else 1_900_000_000)
    script = scripted(showing(value="m.content < 18e8 ? data.text : 'two'"))
    site.handle("/", lambda _: Response(f"<meta id=m content='{next(times)}'>{script}"))


def signed_token(site, _, word):
    def page(_):
        claims = base64.b64encode(json.dumps([word, secrets.token_hex(5)]).encode()).decode().rstrip("=")
        return Response(f"<meta id=m content='head.{claims}.signature'>{script}")

    script = scripted(showing(value="JSON.parse(atob(m.content.split('.')[1]))[0]"))
    site.handle("/", page)


def variable_of_a_tracker(site, other, word):
    script = scripted(showing(value="flag ? 'two' : data.text"))
    site.serve("/", f"<script src={other.url('/tag.js')}></script>{script}")
    serve_script(other, "/tag.js", f"new Image(); flag = {int(word == 'two')}")


def masked_address(site, _, word):
    def page(_):
        key = 0xA0 + next(keys)
        masked = bytes([key, *(each ^ key for each in f"{word} office".encode())]).hex()
        return Response(f"<a id=a href='#{masked}'></a>{script}")

    keys = itertools.count()
    unmask = "[1, 2, 3].map(n => String.fromCharCode(byte(n) ^ byte(0))).join('')"
    script = scripted("const byte = n => parseInt(a.hash.substr(1 + 2 * n, 2), 16);" + showing(value=unmask))
    site.handle("/", page)


def comment_in_a_script(site, _, word):
    site.serve(
        "/",
        f"<script type=text/html id=t><!--{word}--></script>" + scripted(showing(value="t.text.slice(4, 7)")),
    )


def immutable_script(site, _, word):
    site.serve("/", "<p id=p></p><script src=/a.js></script>")
    serve_script(site, "/a.js", f"p.textContent = '{word}'", **{"Cache-Control": "immutable"})


def image(site, _, word):
    site.serve("/", "<img id=i src=/a.gif>" + scripted(f"onload = () => {showing(value=LOADED)}"))
    site.serve("/a.gif", GIF if word == "one" else b"", content_type="image/gif")


LOADED = "i.naturalWidth ? data.text : 'two'"


@pytest.mark.parametrize(
    "serve",
    [
        comment,
        comment_in_markup,
        header_that_is_not_shown,
        servers_time,
        signed_token,
        variable_of_a_tracker,
        masked_address,
        comment_in_a_script,
        immutable_script,
        image,
    ],
)
async def test_a_change_that_plain_http_cannot_see_is_found(watch, site, elsewhere, serve):  # noqa: F811
    serve(site, elsewhere, "one")
    task = watch(load_images=serve is image)
    assert await task.reads("one")
    assert await task.engines(2) == "Bh"
    serve(site, elsewhere, "two")
    task.fields["spare_render"] = True
    assert await task.reads("two")


@pytest.mark.parametrize("read", ["Date.now()", "performance.timing.navigationStart"])
async def test_a_bundle_that_reads_the_clock_is_spared_only_for_lack_of_time(watch, site, read):  # noqa: F811
    serve_script(site, "/bundle.js", f"/*{' ' * 40_000}*/ const now = {read}; {showing()}")
    site.serve("/", "<p id=p></p><script src=/bundle.js></script>")
    task = watch(spare_render=True)
    assert await task.engines(6) == "B" * 6
    assert len(site.requests("/data")) == 6
    task.fields["spare_render"] = False
    assert await task.engines(2) == "hh"


async def test_a_frame_that_is_removed_may_have_read_the_clock(watch, site):  # noqa: F811
    listen = scripted("onmessage = event => (p.textContent = event.data, f.remove())")
    site.serve("/", f"{listen}<iframe id=f src=/a></iframe>")
    site.serve("/a", "<script>parent.postMessage(Date.now() > 0 ? 'open' : 'shut', '*')</script>")
    assert await watch(spare_render=True).engines(3) == "BBB"


async def test_a_page_without_other_inputs_is_spared_even_in_spare_time(watch, site):  # noqa: F811
    def page(_):
        head = f"<!-- {secrets.token_hex()} --><input type=hidden value=a{secrets.token_hex()}>"
        return Response(f"{head}<link rel=stylesheet href=/a.css>{scripted(showing())}")

    site.handle("/", page)
    site.serve("/a.css", "p {color: red}", content_type="text/css")
    assert await watch(spare_render=True).engines(3) == "Bhh"
