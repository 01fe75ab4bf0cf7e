"""Filtering and sorting the list, and changing an owner."""

import io

ANN = "ann@example.com"


def test_the_list_is_searched_filtered_and_sorted(cli, monkeypatch):
    def names(*flags):
        return [task["extra"]["alias"] for task in cli.json("list", *flags)]

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a long password\n")))
    cli("users", "add", ANN)
    for index, name in enumerate(("Shop 10", "News", "shop 9")):
        cli("add", f"http://127.0.0.1:1/{index}", "--no-check", "--name", name)
    cli("edit", "News", "--owner", ANN)
    cli("pause", "Shop 10")
    assert names("--search", "shop", "--sort", "name") == ["shop 9", "Shop 10"]
    assert (names("--status", "paused"), names("--owner", ANN)) == (["Shop 10"], ["News"])
    assert "no account for" in cli("edit", "News", "--owner", "bob@example.com", expect=1).err
    cli("edit", "News", "--owner", "")
    assert "No task matches." in cli("list", "--owner", ANN).err
