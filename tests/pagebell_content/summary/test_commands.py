"""Each kind of story through the command line, to a webhook, a mailbox, `diff` and `replay`."""

import json

import pytest

from tests.support.mail import MailServer


def shop(price, stock="InStock", name="Espresso machine"):
    offer = {"price": price, "priceCurrency": "USD", "availability": f"https://schema.org/{stock}"}
    data = json.dumps({"@type": "Product", "name": name, "offers": offer})
    return f'<script type="application/ld+json">{data}</script><h1>{name}</h1>'


def jobs(*items):
    rows = (f"<li><h2><a href=/{name}>{name}</a></h2><p>{note}</p></li>" for name, note in items)
    return f"<h1>Jobs</h1><ul>{''.join(rows)}</ul>"


@pytest.fixture
def watch(cli, site):
    """Adds a task on the first page and checks the others. Returns its id and their rows."""

    def run(pages, *flags):
        site.serve("/hook", "")
        site.serve("/", pages[0])
        task = cli.json("add", site.url(), "--engine", "http", "--notify", site.url("/hook"), *flags)["_id"]
        rows = []
        for page in pages[1:]:
            site.serve("/", page)
            rows += cli.json("check", task, expect=None)
        return task, rows

    return run


def hooks(site):
    return [request.json() for request in site.requests("/hook")]


def when(**rule):
    return "--set", f"when={json.dumps(rule)}"


@pytest.mark.parametrize(
    ("pages", "flags", "news", "kind"),
    [
        ([shop(249), shop(199)], ["--price"], "249.00 → 199.00 USD (−20%)", "price"),
        ([jobs(), jobs(("Cook", "Evenings"))], ["--selector", "ul", "--items", "li"], "added: Cook", "items"),
        (['{"stock": {"bolts": 4}}', '{"stock": {"bolts": 5}}'], [], "stock.bolts: 4 → 5", "json"),
    ],
    ids=["price", "items", "json"],
)
def test_the_story_is_told_everywhere(cli, site, watch, pages, flags, news, kind):
    with MailServer() as mail:
        cli.set(smtp=mail.url, mail_from="bell@example.com")
        task, [row] = watch(pages, *flags, "--notify", "mailto:me@example.com")
    [hook], [message] = hooks(site), mail.messages
    assert hook["details"]["kind"] == kind
    assert ("Espresso machine" in message["Subject"]) == (kind == "price")
    shown = (cli(command, task).out for command in ("diff", "replay"))
    for told in (row["reason"], hook["reason"], message["Subject"], *shown):
        assert news in " ".join(told.split())


def test_formatting_alone_is_no_change(site, watch):
    _, rows = watch([shop(1299), shop("1,299.00"), shop("1299.0")], "--price")
    assert ([row["verdict"] for row in rows], hooks(site)) == (["unchanged"] * 2, [])


@pytest.mark.parametrize(("rule", "alerted"), [({"below": 1200}, [1199]), ({"falls": "10%"}, [1100])])
def test_rules_read_the_price(site, watch, rule, alerted):
    watch([shop(price, name="3 cups") for price in (1249, 1199, 1100)], "--price", *when(**rule))
    assert [hook["details"]["current"]["price"] for hook in hooks(site)] == alerted


def test_in_stock_appears_only_when_it_is_back(site, watch):
    pages = [shop(249, "OutOfStock"), shop(199, "OutOfStock"), shop(199)]
    watch(pages, "--price", *when(appears="in stock"))
    [hook] = hooks(site)
    assert (hook["reason"], hook["details"]["current"]["availability"]) == ("“in stock” appeared", "in stock")


def test_an_ambiguous_price_fails_and_keeps_the_baseline(watch):
    _, rows = watch(["<p>$249", "<p>$249 $199", "<p>249.00 USD"], "--price", "--selector", "p")
    assert [(row["verdict"], row.get("errorKind")) for row in rows] == [
        ("failed", "ambiguous_price"),
        ("unchanged", None),
    ]


def test_a_list_ignores_order_and_never_shows_ignored_text(cli, site, watch):
    pages = [
        jobs(("Baker", "10 € seen 1"), ("Cook", "")),
        jobs(("Cook", ""), ("Baker", "10 € seen 2")),
        jobs(("Waiter", "seen 3"), ("Baker", "12 € seen 4")),
    ]
    task, rows = watch(pages, "--items", "li", "--item-key", "h2", "--ignore", r"seen \d")
    [hook] = hooks(site)
    assert [row["verdict"] for row in rows] == ["unchanged", "changed"]
    links = [hook["details"][kind][0]["link"] for kind in ("added", "changed", "removed")]
    assert links == [site.url(path) for path in ("/Waiter", "/Baker", "/Cook")]
    assert "seen" not in json.dumps(hook) + cli("diff", task).out


def test_new_lines_are_new_items(site, watch):
    baker, cook = ("Baker", ""), ("Cook", "")
    pages = [jobs(baker), jobs(), jobs(baker), jobs(cook, baker)]
    watch(pages, "--selector", "ul", "--items", "li", *when(lines="new"))
    assert [[item["title"] for item in hook["details"]["added"]] for hook in hooks(site)] == [["Cook"]]
