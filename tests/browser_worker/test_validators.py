from email.utils import formatdate

import pytest
from msgspec.structs import replace

from pagebell_core.clock import HOUR
from pagebell_core.runtime import extraction_pool as reader
from tests.browser_worker.fetching import known_from, redirect
from tests.support.site import Response

LONG_AGO = "Wed, 01 Jan 2020 00:00:00 GMT"


def serve_tagged(site, path, body):
    def answer(request):
        if request.headers["If-None-Match"] == '"1"':
            return Response("", 304)
        return Response(body, headers={"ETag": '"1"', "Last-Modified": LONG_AGO})

    site.handle(path, answer)


@pytest.mark.parametrize("tagged", [True, False])
async def test_an_unchanged_page_is_not_parsed(runner, site, monkeypatch, tagged):
    serve_tagged(site, "/", "<p>Hello") if tagged else site.serve("/", "<p>Hello")
    first = await runner.success(site.url(), engine="auto")
    monkeypatch.setattr(reader, "extract", None)
    second = await runner.success(site.url(), engine="auto", known=known_from(first))
    assert second == replace(first, text=None, page=None, ending=None)
    assert site.requests()[1].headers["If-None-Match"] == ('"1"' if tagged else None)


async def test_the_same_bytes_in_another_charset_are_read_again(runner, site):
    site.serve("/", b"caf\xe9", content_type="text/plain; charset=latin1")
    known = known_from(await runner.success(site.url()))
    site.serve("/", b"caf\xe9", content_type="text/plain; charset=windows-1251")
    assert await runner.text(site.url(), known=known) == "cafй"


@pytest.mark.parametrize(
    "case", ["effects", "old extractor", "a full fetch is due", "an hour later", "now a redirect"]
)
async def test_validators_are_not_used_where_they_could_hide_a_change(runner, site, case):
    serve_tagged(site, "/", "old")
    known = known_from(await runner.success(site.url()))
    serve_tagged(site, "/", "new")
    options = {"effects": {"method": "POST"}, "a full fetch is due": {"sequence": 20}}.get(case, {})
    if case == "old extractor":
        known = replace(known, extractor=known.extractor - 1)
    if case == "an hour later":
        runner.clock.advance(HOUR)
    if case == "now a redirect":
        redirect(site, "/", "/other")
        serve_tagged(site, "/other", "new")
    assert await runner.text(site.url(), known=known, **options) == "new"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(
            {"Last-Modified": "Fri, 01 Jan 2021 00:00:00 GMT"}, {}, id="put back with an older date"
        ),
        pytest.param({"ETag": 'W/"1"'}, {}, id="weak"),
        pytest.param({"ETag": '"1"', "Last-Modified": formatdate(2**32, usegmt=True)}, {}, id="not yet past"),
        pytest.param({"ETag": '"1-3"', "Last-Modified": formatdate(1, usegmt=True)}, {}, id="a build's date"),
        pytest.param({"ETag": '"1"', "Cache-Control": "private, no-store"}, {}, id="not to be stored"),
        pytest.param({"ETag": '"1"'}, {"ETag": '"2"'}, id="a 304 with another tag"),
        pytest.param(
            {"ETag": '"1"', "Last-Modified": "Fri, 01 Jan 2021 00:00:00 GMT"},
            {"Last-Modified": LONG_AGO},
            id="a 304 with another date",
        ),
    ],
)
async def test_a_doubtful_validator_hides_no_change(runner, site, before, after):
    def answer(request):
        is_conditional = request.headers["If-None-Match"] or request.headers["If-Modified-Since"]
        return Response("new", 304 if is_conditional else 200, headers=after)

    site.serve("/", "old", headers=before)
    known = known_from(await runner.success(site.url()))
    site.handle("/", answer)
    assert await runner.text(site.url(), known=known) == "new"


async def test_a_server_that_kept_its_etag_through_a_change_is_not_believed_again(runner, site):
    known = None
    for sequence, text in enumerate(["one", "two", "three", "four"], start=19):
        serve_tagged(site, "/", text)
        success = await runner.success(site.url(), known=known, sequence=sequence)
        assert success.length == len(text) and success.text
        known = known_from(success)
