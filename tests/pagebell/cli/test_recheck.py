"""Sparing a rendering neither raises an alert nor loses one, and the history says when no browser ran."""

import os

import pytest

from browser_worker.browser.locate import find_browser

pytestmark = pytest.mark.browser

PAGE = "<p id=p></p><script>fetch('/data').then(r => r.text()).then(text => p.textContent = text)</script>"


@pytest.mark.parametrize("engine", ["auto", "browser"])
def test_only_new_data_or_an_edit_is_rendered(cli, site, engine):
    def check():
        [row] = cli.json("check", "shop", expect=None)
        assert ("no browser ran" in row["reason"]) == (row["engine"] == "http")
        return row["engine"], row["verdict"]

    cli.set(browser=find_browser(os.environ.get("PAGEBELL_TEST_BROWSER")))
    for path, body in {"/": PAGE, "/data": "Open today", "/hook": ""}.items():
        site.serve(path, body)
    cli("add", site.url(), "--name", "shop", "--engine", engine, "--notify", site.url("/hook"))
    assert [check(), check()] == [("http", "unchanged")] * 2
    site.serve("/data", "Closed today")
    assert [check(), check()] == [("browser", "changed"), ("http", "unchanged")]
    cli("edit", "shop", "--ignore", "today")
    assert [check(), check()] == [("browser", "unchanged"), ("http", "unchanged")]
    assert [each.json()["current"]["textContent"] for each in site.requests("/hook")] == ["Closed today"]


def test_a_change_that_plain_http_cannot_see_is_alerted_before_it_is_undone(cli, site):
    page = "<p id=p><!--{}--></p><script>p.textContent = p.firstChild.data</script>"
    cli.set(browser=find_browser(os.environ.get("PAGEBELL_TEST_BROWSER")))
    site.serve("/", page.format("Open today"))
    cli("add", site.url(), "--name", "shop", "--engine", "browser")
    verdicts = []
    for text in ("Open today", "Open today", "Closed today", "Open today"):
        site.serve("/", page.format(text))
        verdicts += [row["verdict"] for row in cli.json("check", "shop", expect=None)]
    assert verdicts == ["unchanged", "unchanged", "changed", "changed"]
