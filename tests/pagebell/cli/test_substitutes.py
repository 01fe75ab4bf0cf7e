"""Another page than the watched one, on the command line: the warning of `add`, and `accept`."""

PAGE = "<title>Grants</title><h1>Grants</h1><p>Households may apply for 100 pounds before June.</p>"
LOGIN = "<title>Sign in</title><h1>Sign in</h1><input type=password>"


def test_add_warns_about_a_login_and_about_an_empty_text(cli, site):
    site.serve("/", LOGIN)
    added = cli("add", site.url(), "--engine", "http", "--keep-lines", "Grants")
    assert "asks for a login" in added.err
    assert "the filters leave no text" in added.err


def test_a_refused_page_can_be_accepted(cli, site):
    site.serve("/", PAGE)
    cli("add", site.url(), "--engine", "http", "--name", "n")
    assert "nothing to accept" in cli("accept", "n", expect=1).err
    site.serve("/", LOGIN)
    assert "pagebell accept" in cli.json("check", "n", expect=2)[0]["err"]
    assert [cli.json(command, "n")[0]["verdict"] for command in ("accept", "check")] == [
        "changed",
        "unchanged",
    ]
