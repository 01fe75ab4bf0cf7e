"""Members' tokens, removal and quotas on the command line."""

import json
from pathlib import Path

import pytest

from tests.pagebell.cli.test_users import ANN, pipe  # noqa: F401


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.services)])
def ann(request, cli, pipe):  # noqa: F811
    """The id of a member."""
    if request.param == "mongo":
        cli.set(store=request.getfixturevalue("mongo_url"))
    pipe(b"a long password\n" * 5)
    return cli.json("users", "add", ANN, "--role", "member")["_id"]


def test_a_new_password_revokes_the_tokens(cli, ann):
    cli("tokens", "add", ANN)
    assert "API tokens" in cli("users", "password", ANN).out
    assert cli.json("tokens", "list", ANN) == []


def test_a_removed_account_comes_back_only_with_restore(cli, ann):
    assert "no removed account" in cli("users", "add", "bob@example.com", "--restore", expect=1).err
    cli("users", "remove", ANN)
    assert cli.json("users", "add", ANN, "--restore")["_id"] == ann
    cli("users", "remove", ANN)
    assert "not given to this one" in cli("users", "add", ANN).err
    assert cli.json("users", "list")[0]["_id"] != ann


def test_a_files_tasks_count_together_and_those_pruned_make_room(cli, ann):
    def write(*names):
        tasks = [
            {"_id": name, "pageURL": f"https://example.com/{name}", "userId": {"$oid": ann}} for name in names
        ]
        Path("tasks.json").write_text(json.dumps(tasks))

    cli("settings", "set", "member_tasks=2")
    write("a", "b", "c")
    refused = cli("apply", "tasks.json", expect=1)
    assert "quota of tasks is 2" in refused.out + refused.err
    write("a", "b")
    cli("apply", "tasks.json")
    write("a", "c")
    cli("apply", "tasks.json", "--prune")
    assert cli.json("users", "usage")[0]["tasks"] == {"used": 2, "limit": 2}
