"""Steps and logins, in the engine and through the commands."""

import json
from urllib.parse import parse_qs

import pytest

from pagebell_core.clock import MINUTE
from pagebell_core.errors import Retry
from tests.browser_worker.rendering import open_browser
from tests.support.site import Response
from tests.support.waiting import FakeClock

pytestmark = pytest.mark.browser
with_shared_browser = pytest.mark.asyncio(loop_scope="session")

PASSWORD = "hunter'2\"$ecret"
FORM = """<p id=log></p><input id=q onkeydown="event.key == 'Enter' && note(value)">
<select id=size onchange="note(value)"><option>S<option value=l>Large</select>
<input type=checkbox id=new onchange="note(checked)"><b onmouseover="note('hover'); onmouseover = null">b</b>
<button hidden>Go</button>
<button onclick="confirm('Sure?') && setTimeout(() => note('sure'), 100)">Go</button>
<iframe srcdoc="<u onclick=&quot;parent.note('framed')&quot;>u</u>"></iframe>
<div style="height: 5000px"></div>
<script>note = (word) => log.append(word + " ");
onscroll = () => { note("scrolled"); onscroll = null }</script>"""


@with_shared_browser
async def test_every_kind_of_step_runs_in_order(browser, site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_WORD", PASSWORD)
    site.serve("/", "<a href=/second>Next</a>")
    site.serve("/second", "<p id=second>Second")
    site.serve("/form", FORM)
    steps = [
        {"click": 'a:contains("Next")'},
        {"wait": "#second"},
        {"goto": "/form"},
        {"click": "#no-banner", "optional": True, "timeout": "50ms"},
        {"fill": "#q", "value": "shoes"},
        {"press": "Enter"},
        {"select": "#size", "value": "Large"},
        {"check": "#new"},
        {"uncheck": "#new"},
        {"hover": "//b"},
        {"click": "button"},
        {"waitText": "false hover sure"},
        {"click": "u"},
        {"scroll": "bottom"},
        {"waitText": "scrolled"},
        {"wait": "10ms"},
        {"script": "note(await '${PAGEBELL_SECRET_WORD}'.length) // the end"},
    ]
    text = await browser.text(site.url(), "#log", steps=steps)
    assert text == f"shoes l true false hover sure framed scrolled {len(PASSWORD)}"


@with_shared_browser
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            {"fill": "#no", "value": "private", "timeout": "50ms"},
            "(fill #no) failed: nothing visible matched",
        ),
        ({"fill": "b", "value": "private"}, "(fill b) failed: Element is not an <input>"),
        ({"script": "throw Error('no list')"}, "(script) failed: no list"),
        ({"goto": "/missing"}, "(goto) failed: the server answered 404"),
    ],
)
async def test_a_failed_step_names_itself_and_leaves_a_screenshot(browser, site, step, message):
    site.serve("/", FORM)
    error = await browser.error(site.url(), steps=[{"wait": "#q"}, step])
    assert str(error).startswith(f"step 2 {message}")
    assert "private" not in str(error)
    assert error.screenshot.startswith(b"\xff\xd8")


@with_shared_browser
async def test_a_scripts_own_error_is_not_taken_for_a_navigation(browser, site):
    site.serve("/", "<p>Text")
    error = await browser.error(site.url(), steps=[{"script": "throw new Error('the panel is detached')"}])
    assert (error.kind, str(error).endswith("the panel is detached")) == ("step", True)


@with_shared_browser
async def test_ok_in_a_prompt_keeps_what_it_suggests(browser, site):
    site.serve("/", "<p id=p></p>")
    steps = [{"script": "p.textContent = prompt('How many?', 'twenty')"}]
    assert await browser.text(site.url(), steps=steps) == "twenty"


@with_shared_browser
async def test_steps_together_are_bounded(browser, site, monkeypatch):
    monkeypatch.setattr("browser_worker.browser.steps.STEPS_TIME", 100)
    site.serve("/", FORM)
    error = await browser.error(site.url(), steps=[{"wait": "#never", "optional": True}])
    assert str(error) == "step 1 (wait #never) failed: the steps together took more than 100ms"


class Club:
    """A site with a page for members, which sends strangers to its login."""

    def __init__(self, site):
        self.site = site
        self.token = "first"
        self.login = {
            "url": site.url("/login"),
            "steps": [{"fill": "[name=password]", "value": "${PAGEBELL_SECRET_CLUB}"}, {"click": "button"}],
            "loggedIn": "#account",
        }
        site.serve(
            "/login", "<form method=post action=/enter><input name=password><button>In</button></form>"
        )
        site.handle("/enter", self._enter)
        site.handle("/", self._page)

    @property
    def logins(self):
        return len(self.site.requests("/enter"))

    def _enter(self, request):
        if parse_qs(request.body.decode())["password"] != [PASSWORD]:
            return Response("<p>Wrong password")
        return Response("", 303, headers={"Location": "/", "Set-Cookie": f"token={self.token}; HttpOnly"})

    def _page(self, request):
        if request.headers["Cookie"] != f"token={self.token}":
            return Response("", 302, headers={"Location": "/login"})
        return Response("<nav id=account>Ann</nav><main onclick=\"this.append(' today')\">News</main>")


@pytest.fixture
def club(site, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_CLUB", PASSWORD)
    return Club(site)


@with_shared_browser
async def test_a_login_lasts_for_its_own_task_until_the_site_ends_it(browser, site, club):
    async def logins_after(task):
        assert await browser.text(site.url(), "main", login=club.login, task=task) == "News"
        return club.logins

    assert [await logins_after("one"), await logins_after("one"), await logins_after("two")] == [1, 1, 2]
    club.token = "second"
    assert await logins_after("one") == 3


@with_shared_browser
async def test_a_page_that_logs_out_during_the_steps_is_no_content(browser, site, club):
    error = await browser.error(site.url(), login=club.login, steps=[{"goto": "/login"}])
    assert error.kind == "logged_out"


@with_shared_browser
async def test_a_wrong_password_fails_and_is_not_tried_again_soon(browser_path, site, club, monkeypatch):
    monkeypatch.setenv("PAGEBELL_SECRET_CLUB", "wrong")
    clock = FakeClock()
    async with open_browser(browser_path, clock, settle=1) as browser:

        async def logins_after(minutes):
            clock.advance(minutes * MINUTE)
            error = await browser.error(site.url(), login=club.login)
            assert (error.kind, error.retry) == ("logged_out", Retry.INVALID)
            return club.logins

        assert [await logins_after(minutes) for minutes in (0, 0, 1, 1)] == [1, 1, 2, 2]
        monkeypatch.setenv("PAGEBELL_SECRET_CLUB", PASSWORD)
        assert await browser.text(site.url(), "main", login=club.login) == "News"


def test_the_commands_log_in_run_steps_and_report_a_failed_one(cli, site, club, browser_path, tmp_path):
    cli.set(browser=browser_path)
    fields = {"mode": "geek", "login": club.login, "steps": [{"click": "main"}]}
    flags = [part for name, value in fields.items() for part in ("--set", f"{name}={json.dumps(value)}")]
    assert "News today" in cli("add", site.url(), "--name", "club", "--selector", "main", *flags).out
    cli("edit", "club", "--set", 'steps=[{"click": "#gone", "timeout": "50ms"}]')
    (row,) = cli.json("check", "club", expect=2)
    assert row["verdict"] == "failed"
    assert "step 1 (click #gone) failed" in row["err"]
    cli("screenshot", "club", tmp_path / "step.jpg")
    assert (tmp_path / "step.jpg").read_bytes().startswith(b"\xff\xd8")
