"""From a redesign to a working task, through the command line."""


def page(offer):
    return f"<h1>Kettle</h1><p>Price: {offer}</p><h2>Related</h2><p>Toaster <b class=amount>$20</b></p>"


def redesign(cli, site, offer):
    site.serve("/hook", "")
    site.serve("/", page("<b id=price>$20</b>"))
    cli("add", site.url(), "--name", "n", "--selector", "#price", "--notify", site.url("/hook"))
    site.serve("/", page(offer))


def test_a_proposal_is_alerted_shown_and_accepted(cli, site):
    redesign(cli, site, "<span class=cost>$25</span>")
    for _ in range(3):
        cli("check", "n", expect=2)
    [alert] = [request.json() for request in site.requests("/hook")]
    assert alert["type"] == "task.failing"
    assert alert["repair"] == {"selectors": [".cost"], "text": "$25"}
    shown = cli("show", "n").out
    assert ".cost" in shown
    assert "$25" in shown
    cli("repair", "n")
    [row] = cli.json("check", "n")
    assert row["textContent"] == "$25"
    assert "pagebell repair" not in cli("show", "n").out


def test_an_element_that_is_gone_leaves_nothing_to_accept(cli, site):
    redesign(cli, site, "<span>Sold out</span>")
    cli("check", "n", expect=2)
    cli("repair", "n", expect=1)
    assert cli.json("show", "n")["cssSelector"] == "#price"
