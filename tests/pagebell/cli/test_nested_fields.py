"""A dotted name in `--set` and `--unset` leads into a field."""

import pytest

URL = "http://127.0.0.1:1/"


def add(cli, *flags):
    return cli.json("add", URL, "--no-check", "--name", "shop", *flags)


@pytest.mark.parametrize("flags", [(), ("--visual",)])
def test_add_stores_no_dotted_key(cli, flags):
    task = add(cli, "--set", "visual.tolerance=5", *flags)
    assert task["visual"] == {"tolerance": 5}
    assert [name for name in task if "." in name] == []


def test_edit_sets_and_unsets_one_member_and_keeps_the_others(cli):
    add(cli, "--visual", "--header", "X-A: 1", "--header", "X-B: 2")
    cli("edit", "shop", "--set", "visual.mask=.clock", "--set", "visual.tolerance=5%")
    task = cli.json("edit", "shop", "--unset", "visual.mask", "--unset", "headers.X-A")
    assert (task["visual"], list(task["headers"])) == ({"tolerance": "5%"}, ["X-B"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--unset", "price.curency"), "no field 'price.curency'"),
        (("--set", "price.curency=EUR"), "'curency' is not an option"),
        (("--set", "pageURL.host=a"), "pageURL is not an object"),
        (("--set", "price.=1"), "not a field's name"),
        (("--set", "_id.a=1"), "not accepted"),
    ],
)
def test_a_wrong_path_is_refused_and_changes_nothing(cli, flags, cause):
    task = add(cli, "--price")
    assert cause in cli("edit", "shop", *flags, expect=1).err
    assert cli.json("show", "shop") == task


def test_a_stored_dotted_key_can_be_unset(cli, tmp_path):
    (tmp_path / "task.json").write_text(f'{{"_id": 1, "pageURL": "{URL}", "visual.tolerance": 5}}')
    cli("import", "task.json")
    assert "visual.tolerance" in cli.json("show", 1)
    assert "visual.tolerance" not in cli.json("edit", 1, "--unset", "visual.tolerance")


def test_preview_reads_the_nested_field(cli, site):
    site.serve("/", "<p>12.50</p>")
    flags = ("--selector", "p", "--price", "--set", "price.currency=EUR")
    assert "EUR" in cli("preview", site.url(), *flags).out


def test_replay_tries_and_saves_the_nested_field(cli, site):
    site.serve("/", "<p>10</p>")
    cli("add", site.url(), "--name", "shop", "--when", "below=5")
    site.serve("/", "<p>7</p>")
    cli("check", "shop")
    assert (
        "0 alerts in 2 checks would have been 1"
        in cli("replay", "shop", "--set", "when.below=8", "--save").out
    )
    assert cli.json("show", "shop")["when"] == {"below": 8}
