"""`pagebell suggest`, from the pages that a site served to the alerts that follow."""

import shlex

from tests.pagebell_content.noise.histories import ABOUT, ADVERTS


def watch(cli, site, pages, *flags):
    site.serve("/", pages[0])
    site.serve("/hook", "")
    cli("add", site.url(), "--name", "n", "--engine", "http", "--notify", site.url("/hook"), *flags)
    for page in pages[1:]:
        verdict(cli, site, page)


def verdict(cli, site, page):
    site.serve("/", page)
    return cli.json("check", "n")[0]["verdict"]


def shop(n, price=20, age=None):
    age = age or f"{n + 2} minutes ago"
    return f"{ABOUT}<p>Tea ${price}</p><p>Tom's `$list` updated {age}</p><p>{n + 2} views</p>"


def test_suggestions_change_nothing_until_applied_and_then_only_noise_is_quiet(cli, site):
    watch(cli, site, [shop(0), shop(1), shop(2), shop(3, price=18), shop(4, price=18)], "--ignore", "Nothing")
    task = cli.json("show", "n")
    shown = cli("suggest", "n").out
    assert "2 views" in shown and "updated 2 minutes ago" in shown
    assert "All together:\n4 alerts in 5 checks would have been 1" in shown
    assert "Left alone, because it holds a price: Tea $18" in shown
    assert cli.json("show", "n") == task

    report = cli.json("suggest", "n", "--apply")
    assert [each["kind"] for each in report["suggestions"]] == ["counter", "age"]
    assert report["applied"] and cli.json("show", "n")["ignore"][0] == "Nothing"
    assert verdict(cli, site, shop(5, price=18, age="an hour ago")) == "unchanged"
    assert verdict(cli, site, shop(0, price=17, age="just now")) == "changed"
    assert "Nothing to suggest" in cli("suggest", "n").out


def test_a_number_takes_one_suggestion_and_the_printed_command_takes_the_rest(cli, site):
    watch(cli, site, [shop(n) for n in range(4)])
    assert "no suggestion 7" in cli("suggest", "n", "--apply", 7, expect=1).err
    cli("suggest", "n", "--apply", 1)
    task = cli.json("show", "n")
    assert len(task["ignore"]) == 1 and "view" in task["ignore"][0]

    report = cli.json("suggest", "n")
    cli(*shlex.split(report["command"])[1:])
    assert cli.json("show", "n")["ignore"] == report["edit"]["ignore"]
    assert verdict(cli, site, shop(5)) == "unchanged"


def test_the_printed_command_sorts_a_shuffle(cli, site):
    cards = [f"<h3>{advert}</h3><p>${n}</p>" for n, advert in enumerate(ADVERTS)]
    watch(cli, site, ["".join(cards[n:] + cards[:n]) for n in range(4)])
    cli(*shlex.split(cli.json("suggest", "n")["command"])[1:])
    assert verdict(cli, site, "".join(reversed(cards))) == "unchanged"


def test_a_price_a_version_and_a_stock_level_are_never_hidden(cli, site):
    def page(n):
        facts = (f"now ${20 + n}.99", f"version 2.{n}.0", f"only {9 - n} left")
        return ABOUT + "".join(f'<div class="promo">{ADVERTS[n]}: {fact}</div>' for fact in facts)

    watch(cli, site, [page(n) for n in range(6)])
    report = cli.json("suggest", "n", "--apply")
    assert (report["suggestions"], report["command"], report["applied"]) == ([], None, False)
    assert {each["what"] for each in report["spared"]} == {"a price", "a version", "a stock level"}


def test_a_large_history_is_read_too(cli, site):
    watch(cli, site, [ABOUT * 200 + shop(n) for n in range(4)])
    assert cli.json("suggest", "n")["backtest"]["alertsAfter"] == 0


def test_a_task_without_history_gets_no_suggestion(cli, site):
    cli("add", site.url(), "--name", "n", "--no-check")
    assert "Nothing to suggest" in cli("suggest", "n").out


def test_a_filter_for_several_places_gets_a_warning_and_a_picture_task_gets_none(cli, site):
    watch(
        cli, site, [f"{ABOUT}<p>Tea, {n} views</p><p>Rice</p><p>Tea, {n + 20} views</p>" for n in range(2, 6)]
    )
    assert "Warning: it matches more than one place" in cli("suggest", "n").out
    cli("edit", "n", "--when", "appears=sold out")
    assert "no safe filter would have saved an alert in 4 checks" in cli("suggest", "n").out
    cli("edit", "n", "--visual", "--engine", "browser")
    assert "exclude the element with `remove`" in cli("suggest", "n", expect=1).err
