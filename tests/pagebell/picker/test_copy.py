import random
import re
import threading
from base64 import b64decode, b64encode

import pytest
from selectolax.lexbor import LexborHTMLParser

from browser_worker.network.access import NetworkAccess
from pagebell.picker import inert, kept_pages
from pagebell.picker.inert import inert_copy
from pagebell_content.page import Page
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import system_clock
from pagebell_core.task.definition import Definition
from tests.support.site import Response, Site

PIECES = [
    *(f"<{tag}>" for tag in ("svg", "math", "style", "noscript", "textarea", "xmp", "select", "table")),
    *("<form>", "<template>", "<title>", "<p>"),
    *("</style>", "</svg>", "</noscript>", "<!--", "-->", "<![CDATA[", "]]>", '"', "'", "<foreignObject>"),
    "<script>go()</script>",
    "<img src=//far.example/a onerror=go() srcset=//far.example/b>",
    '<p title="</style><img src=x onerror=go()>">',
    "<a href=javascript:go() ping=//far.example target=_top>",
    '<meta http-equiv=refresh content="0;url=//far.example">',
    "<link rel=preconnect href=//far.example>",
    '<iframe srcdoc="<script>go()</script>" src=//far.example></iframe>',
    "<object data=//far.example><embed src=//far.example>",
    "<use href=//far.example/#a><set attributeName=href to=javascript:go()>",
    '<b data-a"onclick=go() data-pagebell=0 style="background:url(//far.example)">',
    "&lt;script&gt;",
]


def html(markup, url="https://shop.example/a/"):
    return Page(body=markup.encode(), content_type="text/html", url=url)


def sheets(markup):
    addresses = (link.attrs["href"] for link in LexborHTMLParser(markup).css("link"))
    return [b64decode(address.partition(",")[2]).decode() for address in addresses]


def test_no_mix_of_markup_leaves_a_script_a_handler_or_an_address():
    chance = random.Random(7)
    for _ in range(400):
        source = "".join(chance.choices(PIECES, k=12))
        tree = LexborHTMLParser(inert_copy(html(source), {}).markup)
        assert not tree.css("script, iframe, embed, meta, base, style, set, math, noscript, textarea"), source
        for name, value in (pair for node in tree.css("*") for pair in node.attributes.items()):
            assert re.fullmatch("[a-z0-9-]+", name) and not name.startswith("on"), source
            assert "far.example" not in value or name == "title", source
            assert name not in ("href", "src") or value.startswith(("#", "data:")), source


def test_files_are_sought_where_a_browser_would_seek_them():
    page = html(
        """<base href="/b/"><link rel=stylesheet href=s.css><link rel="alternate stylesheet" href=no.css>
        <link rel=preload as=style href=late.css onload="go()">
        <style>/* url(no.png) */ @import "i.css";</style>
        <img src=dot.gif data-src=real.png><img srcset="small.png 1x, big.png 2x"><img src="file:///no">
        <p style="background: URL( 'back.png' ); fill: url(#own)">"""
    )
    found = {
        url.removeprefix("https://shop.example/b/"): kind
        for url, kind in inert_copy(page, {}).missing.items()
    }
    assert found == {
        **dict.fromkeys(["s.css", "late.css", "i.css"], "sheet"),
        **dict.fromkeys(["real.png", "small.png"], "image"),
        "back.png": "decoration",
    }


def test_a_file_that_is_used_many_times_cannot_blow_the_copy_up(monkeypatch):
    monkeypatch.setattr(inert, "MAX_EMBEDDED_BYTES", 3000)
    files = {"https://shop.example/a/i": Page(body=b"x" * 1000, content_type="image/png")}
    assert inert_copy(html("<img src=i>" * 100), files).markup.count("data:image/png") == 3


class InProcess:
    async def call(self, function, *arguments):
        return function(*arguments)


async def dress(site, markup, policy=None, **rules):
    access = NetworkAccess(policy=policy)
    await access.admit(site.host)
    rules = Definition(url=site.url(), **rules)
    return await kept_pages.copy_with_files(
        html(markup, site.url()), rules, access, InProcess(), system_clock
    )


async def test_sheets_bring_their_images_and_may_import_themselves(site):
    site.serve("/css/s.css", "@import 's.css'; p { background: url(i.png) }", content_type="text/css")
    site.serve("/css/i.png", b"picture", content_type="image/png")
    [sheet] = sheets(await dress(site, "<link rel=stylesheet href=css/s.css><img src=gone.png>"))
    assert f"url(data:image/png;base64,{b64encode(b'picture').decode()})" in sheet
    assert len(site.requests("/css/s.css")) == 1


async def test_credentials_go_only_to_the_pages_own_origin_and_no_address_gets_a_secret(site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_KEY", "hunter2hunter2")
    with Site() as other:
        markup = f"<img src=/own><img src={other.url('/far')}><img src='/${{PAGEBELL_SECRET_KEY}}'>"
        await dress(site, markup, headers=(("X-Key", "${PAGEBELL_SECRET_KEY}"),))
        assert [(seen.path, seen.headers["X-Key"]) for seen in site.requests() + other.requests()] == [
            ("/own", "hunter2hunter2"),
            ("/far", None),
        ]


async def test_a_public_page_gets_no_private_file(site):
    policy = AddressPolicy(classify=lambda address: "public" if str(address) == site.host else "private")
    with Site("127.0.0.2") as private:
        site.serve("/moved", "", status=302, headers={"Location": private.url("/b")})
        await dress(site, f"<img src={private.url('/a')}><img src=/moved>", policy)
        assert (len(site.requests()), private.requests()) == (1, [])


@pytest.mark.parametrize(
    ("limit", "value", "embedded"), [("MAX_FILES", 4, 4), ("MAX_BYTES", 250, 2), ("MAX_FILE_BYTES", 99, 0)]
)
async def test_files_are_bounded_in_count_and_bytes(site, monkeypatch, limit, value, embedded):
    monkeypatch.setattr(kept_pages, limit, value)
    site.serve("/i", b"x" * 100, content_type="image/png")
    copy = await dress(site, "".join(f"<img src=/i?{number}>" for number in range(12)))
    assert copy.count("data:image/png") == embedded


async def test_a_file_that_never_comes_is_left_out(site, monkeypatch):
    monkeypatch.setattr(kept_pages, "SECONDS", 0.2)
    released = threading.Event()
    site.handle("/slow.css", lambda _: released.wait(60) and Response("p {}"))
    try:
        assert sheets(await dress(site, "<link rel=stylesheet href=slow.css>")) == [""]
    finally:
        released.set()
