"""The focus on the command line: its default, the preview, the switch and corrections."""

from pagebell_core.task.focus import with_default_focus
from tests.pagebell_content.focus.pages import site_page


def watch(cli, site, pages, *flags):
    site.serve("/hook", "")
    site.serve("/", pages[0])
    cli("add", site.url(), "--name", "n", "--engine", "http", "--notify", site.url("/hook"), *flags)
    for page in pages[1:]:
        site.serve("/", page)
        cli("check", "n")


def test_only_an_address_without_a_selector_is_watched_for_its_content(cli, site):
    flags = [[], ["--selector", "p"], ["--price"], ["--items", "li"], ["--focus", "page"]]
    added = [cli.json("add", site.url(), "--no-check", *each) for each in flags]
    assert [task.get("focus") for task in added] == ["content", None, None, None, "page"]


def test_a_list_of_addresses_is_watched_for_its_content_and_task_documents_as_they_are(cli, tmp_path):
    (tmp_path / "a.txt").write_text("https://example.com/a\n")
    (tmp_path / "b.csv").write_text("URL,Selector\nhttps://example.com/b,\nhttps://example.com/c,p\n")
    (tmp_path / "d.json").write_text('[{"pageURL": "https://example.com/d"}]')
    for name in ("a.txt", "b.csv", "d.json", "a.txt"):
        cli("import", name)
    found = sorted((task["pageURL"][-1], task.get("focus")) for task in cli.json("list"))
    assert found == [("a", "content"), ("b", "content"), ("c", None), ("d", None)]


def test_the_preview_prints_the_whole_text_and_says_what_is_content(cli, site):
    site.serve("/", site_page())
    shown = cli("preview", site.url(), "--engine", "http")
    assert (shown.out.splitlines()[0], shown.out.splitlines()[-2]) == ("Boats Tides Contact News", "Imprint")
    assert "Content: lines 2-5." in shown.err
    assert cli.json("preview", site.url(), "--engine", "http")["furniture"] == [
        {"kind": "header", "firstLine": 1, "lastLine": 1},
        {"kind": "footer", "firstLine": 6, "lastLine": 7},
    ]
    assert cli.json("preview", site.url(), "--engine", "http", "--focus", "page")["furniture"] == []


def test_all_whole_page_tasks_are_switched_with_their_backtests(cli, site):
    watch(cli, site, [site_page(), site_page(footer="Legal"), site_page("Free.")], "--focus", "page")
    cli("add", site.url(), "--no-check", "--selector", "main")
    assert "2 alerts in 3 checks would have been 1." in cli("focus", "content", "--all", "--dry-run").out
    assert cli.json("show", "n")["focus"] == "page"
    [switched] = cli.json("focus", "content", "--all")
    assert (switched["alertsBefore"], switched["alertsAfter"]) == (2, 1)
    assert sorted(task.get("focus", "") for task in cli.json("list")) == ["", "content"]
    assert "--all" in cli("focus", "content", expect=1).err


def test_a_minor_change_is_in_the_history_and_can_be_marked_as_mattering(cli, site):
    watch(cli, site, [site_page(), site_page(footer="Legal")])
    assert [(row["verdict"], row["minor"]) for row in cli.json("history", "n")][-1] == ("changed", True)
    assert site.requests("/hook") == []
    shown = cli("mark", "n", "matters").out
    assert shown.splitlines() == [
        "Now counting as content: footer",
        "0 alerts in 2 checks would have been 1.",
    ]
    site.serve("/", site_page(footer="Terms"))
    cli("check", "n")
    assert [each.json()["diff"]["added"] for each in site.requests("/hook")] == [["Terms"]]


def test_the_history_folds_minor_changes_and_show_names_the_corrections(cli, site):
    watch(cli, site, [site_page(footer=each) for each in ("Legal", "Terms", "Jobs")], "--matters", "#news")
    last = cli("history", "n").out.splitlines()[2]
    assert (last.split()[0], last.split()[3]) == ("2-3", "minor") and "2 minor changes" in last
    shown = " ".join(cli("show", "n").out.split())
    assert "Focus content: a change to furniture alone is minor Matters #news" in shown


def test_a_task_without_a_name_shows_its_title_and_its_diff_leads_with_content(cli, site):
    site.serve("/hook", "")
    site.serve("/", site_page())
    task = cli.json("add", site.url(), "--engine", "http")["_id"]
    site.serve("/", site_page("Free.", "Blog"))
    cli("check", task)
    for printed in (cli("list").out, cli("show", task).out):
        assert "Moorings | Harbour" in printed
        assert site.url().removeprefix("http://") in printed
    diff = cli("diff", task).out
    assert diff.index("§ Fees") < diff.index("+ Free.") < diff.index("Blog")
    cli("replay", task, "--send", site.url("/hook"))
    body = site.requests()[-1].json()
    assert (body["title"], body["summary"]["added"]) == ("Moorings | Harbour", ["Free."])


def test_a_selector_that_is_added_with_furniture_is_watched_for_its_content():
    assert with_default_focus({"cssSelector": "main", "furniture": ["#tip"]})["focus"] == "content"
    assert "focus" not in with_default_focus({"cssSelector": "main"})
