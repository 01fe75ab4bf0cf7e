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


def test_a_lost_price_and_a_lost_format_are_explained(cli, site):
    site.serve("/shop", PAGE + "<meta property=product:price:amount content=5>")
    site.serve("/api", '{"price": 5}')
    cli("add", site.url("/shop"), "--engine", "http", "--name", "shop", "--set", "price=true")
    cli("add", site.url("/api"), "--engine", "http", "--name", "api", "--selector", "$.price")
    for path in ("/shop", "/api"):
        site.serve(path, LOGIN)
    assert [row["errorKind"] for row in cli.json("check", "shop", "api", expect=2)] == ["login_page"] * 2
