"""`engine: auto` with a real browser: moving between the engines neither raises an alert nor loses one."""

import os

import pytest

from browser_worker.browser.locate import find_browser
from tests.support.site import Response

pytestmark = pytest.mark.browser

SCRIPT = "<script>window.seen = 1</script>"


def shell(text):
    return f"<p id=sign>Loading</p><script>sign.textContent = '{text}'</script>"


@pytest.fixture
def check(cli, site):
    cli.set(browser=find_browser(os.environ.get("PAGEBELL_TEST_BROWSER")))
    site.serve("/hook", "")
    cli("add", site.url(), "--name", "shop", "--notify", site.url("/hook"), "--no-check")

    def check(page=None):
        if page:
            site.serve("/", page)
        [row] = cli.json("check", "shop", expect=None)
        return row["engine"], row["verdict"]

    return check


def alerted(site):
    return [alert.json()["current"]["textContent"] for alert in site.requests("/hook")]


def test_a_scripted_page_earns_plain_http_and_loses_it_as_a_shell(cli, site, check):
    assert check(f"{SCRIPT}<p>Open") == ("browser", "baseline")
    assert [check(), check(), check()] == [("browser", "unchanged")] * 2 + [("http", "unchanged")]
    assert "verified daily" in cli("show", "shop").out
    assert check(f"{SCRIPT}<p>Closed") == ("http", "changed")
    assert check(shell("Closed")) == ("browser", "unchanged")
    assert "reads differently" in cli("show", "shop").out
    assert check(shell("Open")) == ("browser", "changed")

    cli.set(browser="none")
    assert check() == ("http", "failed")
    assert alerted(site) == ["Closed", "Open"]


def test_a_static_page_is_rendered_once_it_fetches_its_data(cli, site, check):
    assert check("<p>Jobs") == ("http", "baseline")
    site.serve("/jobs", "")
    fill = "fetch('/jobs').then(answer => answer.text()).then(text => jobs.innerHTML = text)"
    assert check(f"<p>Jobs<ul id=jobs></ul><script>{fill}</script>") == ("browser", "unchanged")
    assert "loads its data" in cli("show", "shop").out
    site.serve("/jobs", "<li>Cook")
    assert (check(), alerted(site)) == (("browser", "changed"), ["Jobs\nCook"])


def test_a_check_on_request_sees_what_only_a_script_file_changes(site, check):
    site.serve("/stock.js", "", content_type="text/javascript")
    check("<p id=sign>Sold out</p><script src=/stock.js></script>")
    assert [check(), check(), check()][-1] == ("http", "unchanged")
    site.serve("/stock.js", "sign.textContent = 'In stock'", content_type="text/javascript")
    assert (check(), alerted(site)) == (("browser", "changed"), ["In stock"])


def test_data_that_keeps_failing_hides_no_change_for_good(site, check):
    script = "<ul id=jobs></ul><script>fetch('/jobs').then(r => r.json()).then(j => jobs.append(j))</script>"
    site.serve("/jobs", '["Cook"]', content_type="application/json")
    check(f"<p>Jobs</p>{script}")
    site.serve("/jobs", "", status=503)
    assert [check()[1] for _ in range(4)] == ["failed"] * 4
    assert check(f"<p>Our jobs have moved</p>{script}") == ("browser", "changed")


def test_a_page_that_only_plain_http_gets_is_no_change(site, check):
    check(f"{SCRIPT}<p>Open")
    site.handle("/", lambda seen: Response("<p>Open" if seen.headers["Sec-Fetch-Mode"] else "Use a browser"))
    assert (check(), alerted(site)) == (("browser", "unchanged"), [])
