"""`--help` of every command."""

import re

from typer.main import get_command

from pagebell.cli.main import app


def paths(command, *path):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from paths(inner, *path, name)


def test_every_flag_is_explained_and_no_python_shows(cli):
    for path in paths(get_command(app)):
        text = cli(*path, "--help").out
        assert text.startswith(" ".join(["Usage: pagebell", *path]))
        assert re.findall(r"<\w+.*>|\bNone\b|[{}]", text) == [], path


def test_flags_come_in_sections_with_their_values_and_defaults(cli):
    add, worker = (" ".join(cli(name, "--help").out.split()) for name in ("add", "worker"))
    assert "Schedule: --every WHEN Such as 15m" in add
    assert "--price Watch the product's price" in add
    assert "--tabs N How many of those may use the browser at once. Default: 4." in worker
    assert "supervised" not in worker


def test_a_group_without_a_command_shows_its_help(cli):
    assert cli("users").out == cli("users", "--help").out


def test_a_misspelt_command_is_answered_with_the_right_one(cli):
    assert cli("lst", expect=1).err.endswith("Did you mean 'list'?\n")
