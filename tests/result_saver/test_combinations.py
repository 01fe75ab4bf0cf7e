"""Where two features meet: confirmation and repeats, rules and targets, rules and each kind of story."""

import json

import pytest

from tests.pagebell_content.summary.test_commands import jobs, shop
from tests.support.bench import HOOK
from tests.support.mail import MailServer


async def test_a_repeated_result_does_not_confirm_itself(bench):
    await bench.add(confirm=True)
    await bench.check("a")
    first = await bench.next_check()
    for _ in range(2):
        await bench.answer(first, "glitch")
    await bench.check("a")
    assert (await bench.verdicts(), await bench.events()) == (["baseline", "unchanged"], [])


async def test_a_target_whose_rule_is_quiet_is_not_called_missing(bench):
    await bench.add(notify=[{"url": HOOK, "when": {"appears": "sale"}}])
    await bench.check("a")
    assert (await bench.check("b")).reason.endswith("“sale” is not on the page")


def test_a_second_rule_for_one_address_is_not_dropped_in_silence(cli, site):
    notify = json.dumps([{"url": site.url("/hook"), "when": {"appears": word}} for word in "ab"])
    added = cli("add", site.url(), "--no-check", "--set", f"notify={notify}")
    assert "only its first rule counts" in " ".join((added.out + added.err).split())


def watch(cli, site, pages, *flags):
    site.serve("/hook", "")
    site.serve("/", pages[0])
    cli("add", site.url(), "--name", "n", "--engine", "http", "--notify", site.url("/hook"), *flags)
    for page in pages[1:]:
        site.serve("/", page)
        cli("check", "n")
    return [request.json() for request in site.requests("/hook")]


BAKER, COOK = ("Baker", ""), ("Cook", "")


@pytest.mark.parametrize(
    ("pages", "flags", "rule", "news"),
    [
        ([shop(249), shop(239), shop(199)], ["--price"], "below=200", "239.00 → 199.00 USD"),
        (
            [jobs(BAKER), jobs(), jobs(COOK)],
            ["--selector", "ul", "--items", "li"],
            "lines=new",
            "added: Cook",
        ),
        ([json.dumps({"bolts": count}) for count in (4, 5, 9)], [], "above=8", "bolts: 5 → 9"),
    ],
    ids=["price", "items", "json"],
)
def test_a_rule_tried_on_past_stories_sends_them_and_can_be_adopted(cli, site, pages, flags, rule, news):
    watch(cli, site, pages, *flags)
    site.serve("/again", "")
    shown = cli("replay", "n", "--when", rule, "--send", site.url("/again"), "--save").out
    assert "2 alerts in 3 checks would have been 1" in shown
    [again] = [request.json() for request in site.requests("/again")]
    assert (news in shown, news in again["reason"], "details" in again) == (True, True, True)
    for page in pages[1:]:
        site.serve("/", page)
        cli("check", "n")
    assert len(site.requests("/hook")) == 2 + (rule != "lines=new")


def test_chinese_is_compared_by_character_and_ignored_text_is_shown_nowhere(cli, site):
    pages = [f"<meta charset=utf-8><p>今天{word}工程师 seen {n}" for n, word in enumerate(["招聘", "寻找"])]
    with MailServer() as mail:
        cli.set(smtp=mail.url)
        flags = ["--ignore", r"seen \d", "--when", "minChange=2", "--notify", "mailto:me@example.com"]
        [hook] = watch(cli, site, pages, *flags)
    html = mail.messages[0].get_body(["html"]).get_content()
    assert (">寻找<" in html, "the change has 2 characters" in hook["reason"]) == (True, True)
    for shown in (html, str(hook), cli("diff", "n").out, cli("replay", "n").out):
        assert ("今天" in shown, "seen" in shown) == (True, False)
