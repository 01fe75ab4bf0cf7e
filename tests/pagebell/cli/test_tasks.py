"""add, list, show, edit, pause, resume and remove."""

import json

import pytest

URL = "http://127.0.0.1:1/"


def add(cli, *flags, url=URL):
    return cli.json("add", url, "--no-check", *flags)


def test_add_runs_the_first_check_and_shows_the_text_and_the_next_checks(cli, site):
    site.serve("/", "<p>[bold]Open[/bold] today</p><p class=ad>Buy</p>")
    shown = cli("add", site.url(), "--remove", ".ad", "--cron", "0 9 * * *", "--name", "pool")
    assert "│ [bold]Open[/bold] today\n" in shown.out
    assert ("Buy" in shown.out, "Next checks" in shown.out, "alerts nobody" in shown.err) == (
        False,
        True,
        True,
    )
    assert [row["verdict"] for row in cli.json("history", "pool")] == ["baseline"]


def test_a_failed_first_check_keeps_the_task_and_says_why(cli, site):
    site.serve("/", "<p>text</p>")
    added = cli("add", site.url(), "--selector", "#price", expect=2)
    assert [text.count("'#price' matched nothing") for text in (added.out, added.err)] == [0, 1]
    assert "failing" in cli("list").out


def test_add_records_the_users_zone(cli, monkeypatch):
    monkeypatch.setattr("pagebell.cli.new_task.get_localzone_name", lambda: "Asia/Tokyo")
    assert add(cli)["timezone"] == "Asia/Tokyo"


def test_if_absent_adds_a_page_once(cli):
    assert add(cli, "--if-absent")["_id"] == add(cli, "--if-absent")["_id"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["example.com"], "start it with https://"),
        (["file:///etc/hosts"], "start it with https://"),
        ([URL, "--selector", "a["], "'a[' is not a CSS selector"),
        ([URL, "--cron", "0 0 30 2 *"], "never comes"),
        ([URL, "--cron", "* * * * *", "--every", "1h"], "keep one"),
        ([URL, "--every", "often"], "'often' is not a duration"),
        ([URL, "--ignore", "(a"], "'(a' is not a regular expression"),
        ([URL, "--notify", "mailto:nobody"], "is not a mail address"),
        ([URL, "--notify", "pigeon://roof"], "no provider named 'pigeon'"),
        ([URL, "--engine", "steam"], "'auto', 'browser' or 'http'"),
        ([URL, "--name", "\udcff"], "not valid Unicode"),
        ([URL, "--bogus"], "--bogus"),
    ],
)
def test_bad_input_gets_one_sentence_and_stores_nothing(cli, arguments, named):
    refusal = cli("add", *arguments, "--json", expect=1)
    assert (refusal.out, refusal.err.count("\n"), named in refusal.err) == ("", 1, True)
    assert cli.json("list") == []


def test_a_bad_setting_is_named(cli):
    cli.set(scan_interval="1h")
    assert "PAGEBELL_SCAN_INTERVAL" in cli("list", expect=1).err


def test_a_single_role_needs_a_broker(cli):
    assert "PAGEBELL_BROKER" in cli("worker", expect=1).err


def test_an_id_may_be_a_prefix_or_a_name_but_not_ambiguous(cli, tmp_path):
    ids = ["shop-a", "shop-b", 7, "7", 71]
    tasks = [{"_id": each, "pageURL": URL, "extra": {"alias": f"n{n // 2}"}} for n, each in enumerate(ids)]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    cli("import", "tasks.json")
    generated = add(cli)["_id"]
    assert [cli.json("show", each)["_id"] for each in (generated[:8], "n2", "i:7")] == [generated, "71", "7"]
    for reference in ("shop", "n0", "7"):
        assert "ambiguous" in cli("remove", reference, expect=1).err
    assert "no task has" in cli("show", "%", expect=1).err
    assert len(cli.json("list")) == 6


def test_edit_replaces_lists_and_unsets_fields(cli):
    add(
        cli,
        "--name",
        "n",
        "--cron",
        "0 * * * *",
        "--ignore",
        "a",
        "--ignore",
        "b",
        "--word",
        "x",
        "--selector",
        "p",
    )
    task = cli.json(
        "edit", "n", "--every", "5m", "--ignore", "c", "--unset", "word", "--unset", "cssSelector"
    )
    assert (task["every"], task["ignore"], task["extra"]) == ("5m", ["c"], {"alias": "n"})
    assert not {"cronSyntax", "cssSelector"} & task.keys()
    cli("edit", "n", "--name", "other", "--every", "0s", expect=1)
    cli("edit", "n", "--unset", "nothing", expect=1)
    assert cli.json("show", "n") == task


def test_credentials_are_masked_and_a_mask_written_back_keeps_them(cli, site):
    site.serve("/", "one")
    site.serve("/hook", "")
    shown = add(
        cli, "--name", "n", "--notify", site.url("/hook?token=hunter2"), url=site.url("/?key=hunter2")
    )
    cli("edit", "n", "--url", shown["pageURL"], "--notify", shown["notify"][0], "--notify", site.url("/hook"))
    cli("check", "n")
    site.serve("/", "two")
    outputs = [cli(*command) for command in (["check", "n"], ["list"], ["list", "--json"], ["show", "n"])]
    assert not [outcome for outcome in outputs if "hunter2" in outcome.out + outcome.err]
    assert {request.path for request in site.requests()} == {"/?key=hunter2", "/hook?token=hunter2", "/hook"}
    assert b"hunter2" not in site.requests("/hook")[0].body


def test_a_mask_that_could_stand_for_either_of_two_targets_is_refused(cli):
    [mask, same] = add(cli, "--name", "n", "--notify", f"{URL}?token=a", "--notify", f"{URL}?token=b")[
        "notify"
    ]
    cli("edit", "n", "--notify", mask, "--notify", same)
    assert "several targets" in cli("edit", "n", "--notify", mask, expect=1).err


def test_pause_resume_and_remove(cli, site):
    site.serve("/", "text")
    add(cli, "--name", "n", url=site.url())
    assert cli.json("pause", "n")["paused"] is True
    assert cli.json("check", "--all") == []
    cli("resume", "n")
    assert len(cli.json("check", "--all")) == 1
    cli("remove", "n")
    assert cli.json("list") == []


def test_a_name_cannot_command_the_terminal(cli):
    add(cli, "--name", "a\x1b]0;x\x07b")
    assert "\x1b" not in cli("list").out + cli("list", "--json").out


def test_an_edit_of_any_field_shows_and_no_credential_does(cli):
    add(cli, "--name", "shop", "--when", "below=200", "--when", "appears=in stock")
    flags = ["--keep-lines", "Price", "--min-length", "5", "--header", "Authorization: Bearer hunter2"]
    shown = cli("edit", "shop", *flags).out
    for part in ("appears=in stock, below=200\n", 'keepLines: ["Price"]', "minLength: 5", "Authorization"):
        assert part in shown
    assert ("hunter2" in shown, shown.count(URL)) == (False, 1)


def test_a_name_that_is_taken_gets_a_warning(cli):
    first, second = (cli("add", URL, "--no-check", "--name", "shop").err for _ in range(2))
    renamed = cli("edit", add(cli)["_id"], "--name", "shop").err
    assert ["is named 'shop' too" in each for each in (first, second, renamed)] == [False, True, True]
