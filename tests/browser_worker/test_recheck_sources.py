"""Wherever a page gets its text from, a change to it is found by the next check."""

import json
import secrets

import pytest

from tests.browser_worker.rendering import MARKS, scripted
from tests.browser_worker.test_recheck import (  # noqa: F401
    JSON,
    PADDING,
    answer,
    elsewhere,
    serve_data,
    serve_script,
    shared_runner,
    showing,
    watch,
)
from tests.support.site import Response

pytestmark = MARKS

SOURCES = []


def source(serve):
    """Register a function that serves a page whose text is the digit `n`."""
    SOURCES.append(serve)
    return serve


@source
def json_module(site, _, n):
    load = "import('/data', {with: {type: 'json'}})"
    site.serve("/", scripted(f"{load}.then(module => p.textContent = module.default.text)"))
    serve_data(site, n)


@source
def css_module(site, _, n):
    load = "import('/a.css', {with: {type: 'css'}})"
    site.serve("/", scripted(f"{load}.then(module => p.textContent = module.default.rules[0].style.order)"))
    site.serve("/a.css", f"p {{order: {n}}}", content_type="text/css")


@source
def computed_style(site, _, n):
    show = "onload = () => p.textContent = getComputedStyle(p).order"
    site.serve("/", "<link rel=stylesheet href=/a.css>" + scripted(show))
    site.serve("/a.css", "@import '/b.css';", content_type="text/css")
    site.serve("/b.css", f"p {{order: {n}}}", content_type="text/css")


@source
def preloaded_data(site, _, n):
    site.serve("/", "<link rel=preload as=fetch crossorigin href=/data>" + scripted(showing()))
    serve_data(site, n)


@source
def jsonp(site, other, n):
    site.serve("/", scripted("show = n => p.textContent = n") + f"<script src={other.url('/a')}></script>")
    serve_script(other, "/a", f"show({n})")


@source
def frame_in_srcdoc(site, _, n):
    site.serve("/", "<iframe srcdoc='<iframe src=/a></iframe>'></iframe>")
    site.serve("/a", f"<p>{n}")


@source
def embedded_object(site, _, n):
    site.serve("/", "<object data=/a></object>")
    site.serve("/a", f"<p>{n}")


@source
def embed(site, _, n):
    site.serve("/", "<embed src=/a type=text/html>")
    site.serve("/a", f"<p>{n}")


@source
def lazy_frame(site, _, n):
    site.serve("/", "<div style='height: 9000px'></div><iframe loading=lazy src=/a></iframe>")
    site.serve("/a", f"<p>{n}")


@source
def byte_range(site, _, n):
    site.serve("/", scripted(showing("'/data', {headers: {Range: 'bytes=5-15'}}")))
    site.serve("/data", f'{{"text": {n}}}', status=206, headers={"Content-Range": "bytes 5-15/99"})


@source
def cache_storage(site, _, n):
    load = "caches.open('a').then(cache => cache.add('/data').then(() => cache.match('/data')))"
    site.serve("/", scripted(f"{load}.then(r => r.json()).then(data => p.textContent = data.text)"))
    serve_data(site, n)


@source
def client_from_another_site(site, other, n):
    use = scripted("load().then(data => p.textContent = data.text)")
    site.serve("/", f"<script src={other.url('/client.js')}></script>{use}")
    serve_script(other, "/client.js", f"load = () => fetch('{other.url(f'/v{n}')}').then(r => r.json())")
    serve_data(other, n, f"/v{n}")


@source
def fragment_of_a_redirect(site, _, n):
    site.serve("/", "", status=302, headers={"Location": f"/app#{n}"})
    site.serve("/app", scripted("p.textContent = location.hash.slice(1)"))


@source
def fragment_of_a_frames_redirect(site, _, n):
    site.serve("/", "<iframe src=/latest></iframe>")
    site.serve("/latest", "", status=302, headers={"Location": f"/old#{n}"})
    site.serve("/old", "", status=302, headers={"Location": "/app"})
    site.serve("/app", scripted("p.textContent = location.hash.slice(1)"))


@source
def refresh_header_of_a_frame(site, _, n):
    site.serve("/", "<iframe src=/a></iframe>")
    site.serve("/a", "<p>1", headers={"Refresh": "0; url=/b"} if n == 2 else {})
    site.serve("/b", "<p>2")


@source
def new_cookie_from_data(site, _, n):
    site.serve("/", scripted(showing(value="document.cookie.slice(2) || 1")))
    site.serve("/data", "{}", content_type=JSON, headers={"Set-Cookie": "n=2"} if n == 2 else {})


@source
def cookie_of_a_frame(site, _, n):
    site.serve("/", "<iframe src=/a></iframe>")
    site.serve("/a", scripted("p.textContent = document.cookie.slice(2)"), headers={"Set-Cookie": f"n={n}"})


@source
def count_beside_an_etag(site, _, n):
    def data(request):
        status = 304 if request.headers["if-none-match"] else 200
        return Response(json.dumps([PADDING]), status, JSON, {"ETag": '"1"', "X-Total-Count": str(n)})

    show = "r => r.json().then(() => p.textContent = r.headers.get('X-Total-Count'))"
    # The cache buster makes the page doubtful, and only such a page is asked conditionally.
    site.serve("/", scripted(f"fetch('/data?_=' + Math.random()).then({show})"))
    site.handle("/data", data)


@source
def date_of_the_document(site, _, n):
    page = scripted("p.textContent = new Date(document.lastModified).getMonth() + 1")
    site.serve("/", page, headers={"Last-Modified": f"Wed, 15 {['Jan', 'Feb'][n - 1]} 2020 10:00:00 GMT"})


@source
def same_request_after_choosing_a_shop(site, _, n):
    before = "fetch('/data').then(r => r.json()).then(() => fetch('/shop'))"
    site.serve("/", scripted(f"{before}.then(() => {{ {showing()} }})"))
    site.serve("/shop", "", status=204, headers={"Set-Cookie": "shop=7"})
    site.handle("/data", lambda request: answer(n if request.headers["cookie"] else 1))


@source
def script_after_many_immutable_ones(site, _, n):
    parts = "".join(f"<script src=/part?{each}></script>" for each in range(200))
    site.serve("/", parts + scripted("onload = () => import('/a.js')"))
    serve_script(site, "/part", "", **{"Cache-Control": "immutable"})
    serve_script(site, "/a.js", f"p.textContent = {n}")


@pytest.mark.parametrize("serve", SOURCES)
async def test_a_change_is_found(watch, site, elsewhere, serve):  # noqa: F811
    serve(site, elsewhere, 1)
    task = watch()
    assert await task.reads("1")
    always_rendered = (
        preloaded_data,
        cookie_of_a_frame,
        date_of_the_document,
        script_after_many_immutable_ones,
    )
    assert (await task.engines(2)).endswith("h") or serve in always_rendered
    serve(site, elsewhere, 2)
    assert await task.reads("2")


async def test_data_that_renews_the_documents_token_cookie_is_no_change(watch, site):  # noqa: F811
    def renewing(body, kind):
        return lambda _: Response(body, 200, kind, {"Set-Cookie": f"balancer={secrets.token_hex()}0"})

    site.handle("/", renewing(scripted("document.cookie;" + showing()), "text/html"))
    site.handle("/data", renewing('{"text": "one"}', JSON))
    assert await watch().engines(4) == "BBhh"
