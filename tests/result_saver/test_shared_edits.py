"""Which edits of a site's pages are shared, and how large a round's report can get."""

import random

import pytest

from pagebell_content.diff.compare import diff_lines
from pagebell_core.records.alert import Event, TaskLabel
from pagebell_core.records.site_state import PageEvent
from result_saver.sites.report import ReportWriter
from result_saver.sites.shared_edits import EditCounter, edit_hashes, shared_lines


def contents(pages):
    """Compare pairs of texts as one site, and return the added and removed lines that are each page's own."""
    counter, diffs = EditCounter(), [diff_lines(*pair) for pair in pages]
    for diff in diffs:
        counter.add_page(edit_hashes(diff))
    found = []
    for diff in diffs:
        shared = shared_lines(diff, set(counter.shared()))
        sides = (("+", diff.added), ("-", diff.removed))
        found.append(tuple([line for line in lines if (sign, line) not in shared] for sign, lines in sides))
    return found


@pytest.mark.parametrize(
    ("edited", "total", "is_shared"),
    [(2, 2, False), (3, 3, True), (7, 10, False), (8, 10, True), (19, 200, False), (20, 200, True)],
)
def test_an_edit_is_shared_only_by_many_pages(edited, total, is_shared):
    pages = [(f"Page {n}\nOld", f"Page {n}\n{'New' if n < edited else 'Old'}") for n in range(total)]
    assert contents(pages)[0] == (([], []) if is_shared else (["New"], ["Old"]))


def test_a_renamed_page_is_told_although_every_menu_has_its_name():
    pages = [(f"Setup\nMenu\nPage {n}", f"Install\nMenu\nPage {n}") for n in range(9)]
    *others, (added, _) = contents([*pages, ("Setup\nMenu\nSetup", "Install\nMenu\nInstall")])
    assert (set(added), others) == ({"Install"}, [([], [])] * 9)


def test_a_footer_that_names_its_page_is_shared_and_hides_no_like_edit():
    def text(number, year, deadline):
        return f"Apply by May {deadline}\nPage {number}\nCopyright {year} - feedback on page {number}"

    pages = [(text(n, 2030, 2030), text(n, 2031, 2031 if n == 0 else 2030)) for n in range(10)]
    (added, _), *others = contents(pages)
    assert ("Apply by May 2031" in added, others) == (True, [([], [])] * 9)


@pytest.mark.parametrize("seed", range(20))
def test_the_edits_of_a_few_pages_are_all_that_is_left_of_a_redesign(seed):
    chance = random.Random(seed)
    old, new = ([f"Menu {n}" for n in chance.sample(range(12), 8)] for _ in range(2))
    edited = set(chance.sample(range(30), chance.randint(0, 6)))

    def text(menu, number, body):
        return "\n".join([*menu, f"Page {number}", body, f"Footer {menu[0]}"])

    pages = [(text(old, n, "Open"), text(new, n, "Closed" if n in edited else "Open")) for n in range(30)]
    assert contents(pages) == [(["Closed"], ["Open"]) if n in edited else ([], []) for n in range(30)]


async def test_the_report_of_the_largest_site_is_small_and_counts_every_page(store):
    writer = ReportWriter()
    for number in range(50_000):
        label = TaskLabel(key=f"s:{number}", alias="", url=f"https://example.com/{number}")
        event = Event(type="page.changed" if number % 2 else "page.added", at=1, reason="")
        writer.add(label, PageEvent(event=event, edit="same" if number % 4 == 1 else ""))
    report = await writer.write(store.blobs, ())
    assert report.counts == {"page.added": 25_000, "page.changed": 25_000}
    assert (max(entry.pages for entry in report.entries), len(report.to_json()) < 200_000) == (12_500, True)
