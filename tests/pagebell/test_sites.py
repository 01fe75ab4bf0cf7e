"""A site through the command line, with no service: real pages, a real mail server and a webhook."""

import json
import re
from pathlib import Path

import pytest

from pagebell.operations.files.archive.format import ArchiveReader
from tests.support.documentation_site import DocumentationSite
from tests.support.mail import MailServer
from tests.support.site import Response


class WatchedSite:
    def __init__(self, cli, site, mail):
        self.cli, self.site, self.mail = cli, site, mail
        self._events, self._mails = 0, 0
        site.serve("/hook", "")
        cli.set(smtp=mail.url)

    def add(self, *flags, count=10, expect=0, **options):
        self.docs = DocumentationSite(self.site, count, **options)
        return self.start(*flags, expect=expect)

    def start(self, *flags, expect=0):
        targets = ("--notify", "mailto:reader@example.com", "--notify", self.site.url("/hook"))
        self.id = self.cli.json("add", self.docs.url(), "--site", *targets, *flags, expect=expect)["_id"]
        return self.docs

    def round(self, expect=0):
        """Run a round. Return its events as `type topic`, and the texts of its mails."""
        [self.row] = self.cli.json("check", "--all", expect=expect)
        self.bodies = [request.json() for request in self.site.requests("/hook")[self._events :]]
        mails = [each.get_body(["plain"]).get_content() for each in self.mail.messages[self._mails :]]
        self._events, self._mails = self._events + len(self.bodies), self._mails + len(mails)
        return sorted(f"{body['type']} {topic(body['task']['pageURL'])}" for body in self.bodies), mails

    def pages(self, *flags):
        return {topic(page["pageURL"]): page for page in self.cli.json("pages", self.id, *flags)}

    def statuses(self, *flags):
        return {name: page["status"] for name, page in self.pages(*flags).items() if page["status"] != "ok"}


def topic(url):
    return next(iter(topics(url)), "0")


def topics(text):
    return set(re.findall(r"topic-(\w+)\.html", text))


QUIET = ([], [])


@pytest.fixture
def watched(cli, site):
    with MailServer() as mail:
        yield WatchedSite(cli, site, mail)


@pytest.fixture(params=["sqlite", "mongodb"])
def on_each_store(request, cli):
    if request.param == "mongodb":
        cli.set(store=request.getfixturevalue("mongo_url"))


@pytest.mark.usefixtures("on_each_store")
@pytest.mark.parametrize(("sitemap", "marked"), [(True, False), (False, True)])
def test_a_round_tells_what_changed_and_no_furniture(watched, sitemap, marked):
    docs = watched.add(sitemap=sitemap, marked=marked)
    assert (watched.round(), len(watched.pages())) == (QUIET, 10)

    docs.menu, docs.footer = "Handbooks", "Published by the platform team in autumn"
    docs.texts[2], docs.texts[5] = "Two has a faster cache.", "Five is deprecated."
    docs.add("new", linked_from=3)
    docs.remove(7)
    events, [mail] = watched.round()

    assert events == ["page.added new", "page.changed 2", "page.changed 5", "page.removed 7"]
    assert {body["task"]["id"] for body in watched.bodies} == {watched.id}
    assert topics(mail) == {"2", "5", "7", "new"}
    assert [words in mail for words in ("faster cache", "deprecated", "Handbooks", "autumn")] == [1, 1, 0, 0]
    assert watched.row["reason"].startswith("1 page added, 1 removed, 2 changed")
    assert watched.round() == QUIET
    diff = watched.cli.json("diff", watched.id)["diff"]
    assert ([topic(line) for line in diff["added"]], diff["removed"]) == (["new", "2", "5"], [docs.url(7)])
    pages = watched.pages()
    assert set(list(pages)[:4]) == {"2", "5", "7", "new"}
    assert [row["minor"] for row in watched.cli.json("history", pages["1"]["_id"])] == [0, 0, 1, 0]
    kept = [row["verdict"] for row in watched.cli.json("history", pages["7"]["_id"])]
    assert (pages["7"]["status"], kept) == ("removed", ["baseline", "unchanged", "failed"])
    assert [task["_id"] for task in watched.cli.json("list")] == [watched.id]


@pytest.mark.parametrize("marked", [True, False])
def test_the_same_edit_in_the_body_of_every_page_is_told_once(watched, marked):
    docs = watched.add(count=6, marked=marked)
    docs.menu, docs.footer = "Handbooks", "Published in autumn"
    for name in docs.texts:
        docs.texts[name] += "<p>Apply by 3 May."
    events, [mail] = watched.round()
    assert events == [f"page.changed {name}" for name in range(6)]
    assert [mail.count(words) for words in ("Apply by 3 May", "Handbooks", "autumn")] == [1, 0, 0]


def test_a_footer_without_a_name_is_furniture_on_a_site_of_three_pages(watched):
    watched.add(count=3).footer = "Published in autumn"
    assert watched.round() == QUIET


def test_a_footer_that_changes_late_in_a_round_is_not_told(watched, site):
    docs = watched.add(count=30)
    for name in range(20):
        site.serve(docs.path(name), docs.page(name).body)
    docs.footer = "Published in autumn"
    assert watched.round() == QUIET


def test_the_same_edit_on_a_few_pages_is_content_and_is_told_once(watched):
    docs = watched.add()
    for name in range(1, 7):
        docs.texts[name] += "<p>This needs a licence from May."
    events, [mail] = watched.round()
    assert events == [f"page.changed {name}" for name in range(1, 7)]
    assert (mail.count("needs a licence"), topics(mail)) == (1, set("123456"))


@pytest.mark.parametrize("flags", [("--focus", "page"), ("--set", "matters=body > div:last-child")])
def test_a_shared_edit_counts_where_the_user_says_so(watched, flags):
    docs = watched.add(*flags, count=6)
    docs.footer = "All support ends in May"
    events, [mail] = watched.round()
    assert (len(events), mail.count("All support ends in May")) == (6, 1)


def test_what_is_marked_on_one_page_holds_for_the_site(watched):
    docs = watched.add(count=3, marked=True)
    docs.footer = "Support ends in May"
    assert watched.round() == QUIET
    watched.cli("mark", watched.pages()["1"]["_id"], "matters")
    docs.footer = "Support ends in June"
    assert (len(watched.round()[0]), watched.cli.json("show", watched.id)["matters"]) == (3, ["footer"])


def test_a_shared_edit_can_be_marked_as_one_that_matters(watched):
    docs = watched.add(count=3)
    docs.footer = "Support ends in May"
    assert watched.round() == QUIET
    watched.cli("mark", watched.pages()["1"]["_id"], "matters")
    docs.footer = "Support ends in June"
    assert len(watched.round()[0]) == 3


def test_a_page_that_gets_the_shared_edit_rounds_late_is_not_told_either(watched):
    docs = watched.add()
    docs.footer, docs.statuses[4] = "Published elsewhere", 503
    assert (watched.round(), watched.round(), watched.statuses()) == (QUIET, QUIET, {"4": "failing"})
    del docs.statuses[4]
    assert (watched.round(), watched.statuses()) == (QUIET, {})


def test_a_sitemap_that_shrinks_or_fails_removes_nothing(watched, site):
    docs = DocumentationSite(site, 6)
    docs.add("unlinked")
    watched.docs = docs
    watched.start()
    docs.listed = [0]
    assert watched.round() == QUIET
    site.serve("/sitemap.xml", "", status=500)
    docs.texts["unlinked"] = "It is still watched."
    assert watched.round()[0] == ["page.changed unlinked"]


def test_what_a_sitemap_lists_once_it_first_works_is_no_news(watched, site):
    watched.docs = docs = DocumentationSite(site, 3)
    docs.add("unlinked")
    site.serve("/sitemap.xml", "", status=500)
    watched.start()
    assert watched.round() == QUIET
    site.serve("/sitemap.xml", f"<urlset><url><loc>{docs.url('unlinked')}</loc></url></urlset>")
    assert (watched.round(), len(watched.pages())) == (QUIET, 4)


def test_a_site_and_its_first_page_are_different_tasks_to_if_absent(cli, site):
    def add(*flags):
        return cli.json("add", site.url("/docs/"), "--if-absent", "--no-check", *flags)["_id"]

    page, whole = add(), add("--site")
    assert (page != whole, add(), add("--site")) == (True, page, whole)


def test_a_page_is_removed_only_if_it_is_gone_twice_and_can_come_back(watched, site):
    docs = watched.add(count=5, sitemap=False)
    answers = iter([Response("No", 404)])
    site.handle(docs.path(3), lambda _: next(answers, None) or docs.page(3))
    assert watched.round() == QUIET
    docs.statuses[3] = 410
    assert watched.round()[0] == ["page.removed 3"]
    assert watched.round() == QUIET
    del docs.statuses[3]
    assert watched.round()[0] == ["page.added 3"]


def test_a_broken_link_is_no_page_until_it_works(watched, site):
    watched.docs = docs = DocumentationSite(site, 4, sitemap=False)
    docs.remove(2)
    watched.start()
    assert (watched.round(), set(watched.pages())) == (QUIET, set("013"))
    assert watched.statuses("--status", "missing") == {"2": "missing"}
    del docs.statuses[2]
    assert watched.round()[0] == ["page.added 2"]


@pytest.mark.parametrize("status", [404, 503])
def test_a_site_that_is_down_is_one_failing_task(watched, status):
    docs = watched.add(count=5)
    docs.statuses = dict.fromkeys(range(5), status)
    assert [watched.round(expect=2)[0] for _ in range(3)] == [[], [], ["task.failing 0"]]
    docs.statuses = {}
    events, mails = watched.round()
    assert (events, len(mails), watched.statuses()) == (["task.recovered 0"], 1, {})


def test_a_page_that_keeps_failing_is_told_once(watched):
    docs = watched.add(count=4)
    docs.statuses[2] = 500
    rounds = [watched.round() for _ in range(4)]
    assert [events for events, _ in rounds] == [[], [], ["task.failing 2"], []]
    assert [topics(mail) for _, mails in rounds for mail in mails] == [{"2"}]
    del docs.statuses[2]
    assert watched.round()[0] == ["task.recovered 2"]


def test_pages_behind_one_that_failed_in_the_first_round_are_no_news_and_hide_none(watched, site):
    watched.docs = docs = DocumentationSite(site, 7, sitemap=False)
    docs.statuses[1] = 500
    watched.start()
    del docs.statuses[1]
    docs.add("new", linked_from=2)
    assert (watched.round()[0], len(watched.pages())) == (["page.added new"], 8)


def test_the_limit_is_said_and_changing_it_alerts_nobody(watched):
    watched.add("--limit", 4, sitemap=False)
    assert len(watched.pages()) == 4
    for command in (["show", watched.id], ["list"], ["pages", watched.id]):
        assert "the limit of 4 pages is reached" in watched.cli(*command).err
    assert (watched.round(), "limit of 4 pages" in watched.row["reason"]) == (QUIET, True)
    watched.cli("edit", watched.id, "--limit", 20)
    assert (watched.round(), len(watched.pages("--status", "ok"))) == (QUIET, 10)
    assert "limit" not in watched.row["reason"]
    watched.cli("edit", watched.id, "--limit", 3)
    assert (watched.round()[0], len(watched.pages("--status", "ok"))) == ([], 3)


def test_a_site_that_grows_into_its_limit_says_so(watched):
    docs = watched.add("--limit", 4, count=4)
    assert "limit" not in watched.cli("show", watched.id).err
    docs.add("new")
    events, [mail] = watched.round()
    assert (events, "the limit of 4 pages is reached" in mail) == ([], True)
    assert watched.round() == QUIET


def test_an_excluded_page_is_not_fetched_and_keeps_its_history(watched):
    docs = watched.add(count=5)
    watched.cli("pages", watched.id, "--exclude", docs.url(2))
    page, fetched = watched.pages()["2"], docs.fetches().count(docs.path(2))
    docs.texts[2] = "Nobody hears of this."
    assert (watched.round(), docs.fetches().count(docs.path(2))) == (QUIET, fetched)
    assert (page["status"], len(watched.cli.json("history", page["_id"]))) == ("excluded", 1)
    assert "has no page" in watched.cli("pages", watched.id, "--exclude", docs.url("x"), expect=1).err

    watched.cli("edit", watched.id, "--unset", "site.exclude")
    docs.add("new")
    assert (watched.round()[0], watched.statuses()) == (["page.added new"], {})


def test_pages_follow_the_filters_and_rules_of_their_site(watched):
    docs = watched.add("--when", "appears=recall", count=5)
    watched.cli("edit", watched.id, "--ignore", r"and when.*")
    assert watched.round() == QUIET
    docs.texts[1], docs.texts[2] = "A recall has begun.", "A sale has begun."
    docs.remove(3)
    docs.add("dull")
    docs.add("urgent")
    docs.texts["urgent"] = "Another recall."
    events, [mail] = watched.round()
    assert (events, topics(mail)) == (["page.added urgent", "word.found 1"], {"1", "urgent"})


def test_a_paused_site_is_checked_only_by_name(watched):
    docs = watched.add(count=3)
    watched.cli("pause", watched.id)
    docs.texts[1] = "Edited during the pause."
    assert watched.cli.json("check", "--all") == []
    [row] = watched.cli.json("check", watched.id)
    assert (row["reason"], len(watched.mail.messages)) == ("1 page changed", 1)


def test_a_page_is_not_edited_or_removed_by_itself(watched):
    watched.add(count=2)
    for command in ("pause", "remove"):
        assert "a page of a site" in watched.cli(command, watched.pages()["1"]["_id"], expect=1).err


def test_a_page_that_is_checked_by_itself_alerts_once(watched):
    docs = watched.add(count=3)
    docs.texts[1] = "Found between two rounds."
    [row] = watched.cli.json("check", watched.pages()["1"]["_id"])
    events, mails = watched.round()
    assert (row["verdict"], events, len(mails)) == ("changed", ["page.changed 1"], 1)


def test_a_task_becomes_a_site_and_a_page_again_without_alerts(watched):
    docs = watched.add(count=3)
    watched.cli("edit", watched.id, "--unset", "site")
    assert (watched.round(), watched.row["verdict"]) == (QUIET, "baseline")
    watched.cli("edit", watched.id, "--site")
    docs.add("new")
    assert (watched.round(), watched.row["reason"]) == (QUIET, "the first round found 4 pages")


@pytest.mark.usefixtures("on_each_store")
def test_removing_a_site_leaves_nothing_of_its_pages(watched):
    watched.add(count=4)
    watched.cli("export", "before.pagebell")
    watched.cli("remove", watched.id)
    watched.cli("export", "after.pagebell")
    before, after = (archived_kinds(name) for name in ("before.pagebell", "after.pagebell"))
    assert ({"page", "row", "blob"} <= before, after & {"page", "removedTask", "row", "blob"}) == (
        True,
        set(),
    )


def archived_kinds(name):
    with Path(name).open("rb") as file:
        return {kind for kind, _, _ in ArchiveReader(file).records()}


@pytest.mark.usefixtures("on_each_store")
def test_an_archive_carries_a_site_with_its_pages(watched, tmp_path, monkeypatch):
    docs = watched.add(count=5)
    pages = watched.pages()
    watched.cli("export", "all.pagebell")
    monkeypatch.delenv("PAGEBELL_STORE", raising=False)
    watched.cli.set(home=tmp_path / "other")
    for _ in range(2):
        watched.cli("import", "all.pagebell")
    assert watched.pages() == pages
    docs.texts[3] = "Changed during the move."
    assert watched.round()[0] == ["page.changed 3"]


def test_files_carry_the_site_and_the_history_of_its_pages(watched, tmp_path):
    watched.add("--exclude", "topic-2.html", count=4)
    watched.cli("export", "history.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]
    assert {row["taskId"] for row in rows} == {
        watched.id,
        *(page["_id"] for page in watched.pages().values()),
    }
    watched.cli("export", "tasks.yaml")
    watched.cli.set(home=tmp_path / "other")
    watched.cli("apply", "tasks.yaml", "--yes")
    [task] = watched.cli.json("list")
    assert (task["site"], watched.round(), set(watched.pages())) == (
        {"exclude": ["topic-2.html"]},
        QUIET,
        set("013"),
    )
