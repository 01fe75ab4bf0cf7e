"""In a fleet, a worker runs each preview. The dashboard's process has neither a browser nor the secrets."""

import re
from base64 import b64encode
from functools import partial

import httpx
import pytest

from pagebell.adapters import open_bus
from pagebell.operations.preview.jobs import JobInput
from pagebell.operations.preview.pool import close_previews
from pagebell.operations.preview.preview import preview
from pagebell.service.previews import serve_previews
from pagebell.web.access import csrf_token
from pagebell_core.errors import CheckError, UnavailableError
from pagebell_core.records.check import Check, Ticket
from pagebell_core.runtime import calls
from pagebell_core.settings import Settings
from pagebell_core.task.definition import Definition
from tests.support.bench import Bench, working
from tests.support.deployment import Deployment
from tests.support.web import sqlite_only

SECRET = "open sesame"


@pytest.mark.slow
@pytest.mark.browser
def test_the_api_and_the_editor_get_their_pages_from_a_worker(
    tmp_path, site, broker_url, prefix, browser_path
):
    site.serve("/scripted", "<p id=p></p><script>p.textContent = 6 * 7</script>")
    site.serve("/", "<link rel=stylesheet href=/a.css><h1>Key</h1><p>open <b>sesame</b></p>")
    site.serve("/a.css", "h1 { color: teal }", content_type="text/css")
    with (
        Deployment(tmp_path, broker=broker_url, prefix=prefix) as pagebell,
        httpx.Client(timeout=90) as client,
    ):
        web = pagebell.start("web")
        worker = pagebell.start("worker", "--name", "berlin", browser=browser_path, secret_key=SECRET)
        client.base_url = re.search(r"the dashboard is at (\S+)", web.wait_until_started().log)[1]
        worker.wait_until_started()

        def previewed(path, **fields):
            return client.post("/api/v1/preview", json={"pageURL": site.url(path), **fields}).json()

        assert previewed("/scripted")["textContent"] == "42"
        assert previewed("/scripted", pptrId="berlin", engine="browser")["textContent"] == "42"
        assert "matched nothing" in previewed("/", cssSelector="#none", engine="http")["err"]
        site.serve("/docs/", "<p>Contents</p><a href=first>First</a>")
        site.serve("/docs/first", "<p>The first page</p>")
        assert site.url("/docs/first") in str(previewed("/docs/", site=True, engine="http"))

        client.get("/add", headers={"Accept": "text/html"})
        client.headers["X-CSRF-Token"] = csrf_token(client.cookies["pagebell_session"])
        form = {"pageURL": site.url(), "more": "headers: {X-Key: '${PAGEBELL_SECRET_KEY}'}"}
        draft = client.post("/add/draft", params={"load": True}, data=form).json()
        assert "***" in draft["html"] and SECRET not in draft["html"]
        assert b64encode(b"h1 { color: teal }").decode() in client.get(draft["frame"]).text
        assert site.requests("/a.css")[-1].headers["x-key"] == SECRET
        assert (worker.stop(), "Traceback" in worker.log + web.log) == (0, False)


@sqlite_only
async def test_a_worker_without_a_browser_previews_while_no_scheduler_runs(store, site, broker_url, prefix):
    site.serve("/", "<p>text</p>")
    context = Bench(store, broker=broker_url, prefix=prefix, browser="none").context
    async with open_bus(context.settings) as bus:
        worker = partial(serve_previews, bus, context.settings, context.clock, None, False)
        async with working(worker):
            assert (await preview(context, {"pageURL": site.url()})).text == "text"


@sqlite_only
async def test_with_no_worker_a_preview_says_so_and_fetches_nothing(
    store, site, broker_url, prefix, monkeypatch
):
    monkeypatch.setattr(calls, "SILENCE_SECONDS", 0.2)
    context = Bench(store, broker=broker_url, prefix=prefix).context
    try:
        with pytest.raises(UnavailableError, match="start `pagebell worker --name berlin`"):
            await preview(context, {"pageURL": site.url(), "pptrId": "berlin"})
    finally:
        await close_previews()
    assert site.requests() == []


@pytest.mark.parametrize(("trusted", "reached_private"), [(True, False), (False, True)])
async def test_the_files_of_a_public_or_a_members_page_are_not_private(trusted, reached_private):
    ticket, definition = (
        Ticket(task_key="s:a", check_id="a", sequence=1),
        Definition(url="https://a.example/"),
    )
    check = Check(ticket=ticket, definition=definition, ready_at=0, trusted=trusted)
    access = JobInput(check=check, reached_private=reached_private).access(Settings())
    with pytest.raises(CheckError, match="private address"):
        await access.admit("127.0.0.1")
