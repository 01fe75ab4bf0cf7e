"""One change: is all of it noise, and do the patterns fit the values that come later?"""

import pytest

from pagebell_content.filters import apply_filters
from pagebell_content.noise.hint import looks_like_noise
from pagebell_content.normalise import normalise_indented
from pagebell_content.options import ExtractOptions

NOISE = [
    ("Updated 5 minutes ago", "Updated 7 minutes ago", "Updated just now", "Updated an hour ago"),
    ("Stand: vor 5 Minuten", "Stand: vor einer Stunde", "Stand: gerade eben", "Stand: vor 2 Tagen"),
    ("Publié il y a 5 minutes", "Publié il y a une heure", "Publié à l'instant"),
    ("更新于5分钟前", "更新于7分钟前", "更新于刚刚", "更新于2小时前"),
    ("Обновлено 5 минут назад", "Обновлено 2 часа назад", "Обновлено только что"),
    ("As of Mon, 3 May 2027 9:05 AM", "As of Mon, 3 May 2027 9:35 AM", "As of Tue, 15 June 2027 12:00 PM"),
    ("Stand: 25.12.2026, 10:05 Uhr", "Stand: 25.12.2026, 11:05 Uhr", "Stand: 01.01.2027, 00:05 Uhr"),
    ("Server time\n10:05:01 CET", "Server time\n10:06:44 CET", "Server time\n23:00:00 CEST"),
    ('  "generatedAt": "2026-12-25T10:00:00Z",', '  "generatedAt": "2026-12-25T11:00:00.5Z",'),
    ("998 views", "999 views", "1,002 views", "1.2k views", "1 view"),
    ("Besucher: 998", "Besucher: 999", "Besucher: 1.002"),
    ("$5 · 12 people are viewing this", "$5 · 9 people are viewing this", "$5 · 1 person is viewing this"),
    ("Request ID: 9f3a77c01b", "Request ID: 0b12ffe9a4", "Request ID: 1234567890"),
    ("[a+b]* {x} Views: 1", "[a+b]* {x} Views: 2", "[a+b]* {x} Views: 117"),
]  # fmt: skip
MEANING = [
    ("Price: 249", "Price: 199"),
    ("Now $12.50", "Now $13.50"),
    ("Version 2.4.1", "Version 2.4.2"),
    ("Build 20261225", "Build 20261226"),
    ("Only 3 left", "Only 2 left"),
    ("Stock 5 Views 120", "Stock 4 Views 120"),
    ("Tea 249 120 views", "Tea 199 120 views"),
    ("Deadline: today at 17:00", "Deadline: today at 18:00"),
    ("Concert on 3 May 2027, 19:30", "Concert on 4 May 2027, 19:30"),
    ("Leeds 2:1 York", "Leeds 3:1 York"),
    ("Servers online: 4", "Servers online: 3"),
    ("Commit 9f3a77c01b", "Commit 0b12ffe9a4"),
    ("Open, updated 5 minutes ago", "Closed, updated 6 minutes ago"),
    ("Checked 10:00:00\nChecked 09:00:00", "Checked 11:00:00\nChecked 10:00:00"),
    ("Same", "Same"),
]


def page(line):
    return f"The shop\n{line}\nThe end"


@pytest.mark.parametrize("lines", NOISE, ids=lambda lines: lines[0])
def test_the_patterns_silence_the_change_and_later_ones(lines):
    rules = ExtractOptions(ignore=tuple(looks_like_noise(page(lines[0]), page(lines[1]))))
    [left] = {apply_filters(page(line), rules, normalise_indented) for line in lines}
    assert left.startswith("The shop\n") and left.endswith("\nThe end")


@pytest.mark.parametrize(("old", "new"), MEANING)
def test_a_change_with_any_meaning_gets_no_hint(old, new):
    assert looks_like_noise(page(old), page(new)) == []


def test_a_large_change_gets_no_hint():
    assert looks_like_noise(page("1 views\n" * 5), page("2 views\n" * 5))
    assert looks_like_noise(page("1 views\n" * 500), page("2 views\n" * 500)) == []
