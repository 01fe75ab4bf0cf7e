import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from notifier.rendering import digest as digest_module
from notifier.rendering.digest import render_digest
from notifier.rendering.grouping import group_alerts
from notifier.rendering.payload import MinorCount
from notifier.rendering.short_forms import fit_message
from notifier.rendering.templates import TemplateRenderer
from pagebell_core.clock import parse_instant, to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.alert import OPERATOR, Event
from pagebell_core.records.check import Failure
from pagebell_core.task.model import parse_task
from pagebell_core.task.schedule import next_time
from pagebell_core.task.target import Target
from tests.notifier.alerts import NOW, make_alert

DASHBOARD = "https://example.com/bell"


async def digest_of(changes, minor=None, loaded=None, **event):
    """Render a digest of pairs of texts, each from a task of its own."""
    members = [
        make_alert("ops@example.com", old=old, new=new, task=number, alias=f"Page {number}", **event)
        for number, (old, new) in enumerate(changes)
    ]
    texts = {member.id: (old or "", new or "") for member, (old, new) in zip(members, changes, strict=True)}

    async def load(alert):
        if loaded is not None:
            loaded.append(alert.id)
        return texts[alert.id]

    whole = replace(members[0], task=OPERATOR, event=Event(type="digest", at=NOW, reason="some changes"))
    return await render_digest(whole, members, load, DASHBOARD, minor)


def page(number, body="Nothing new", version="1.0"):
    return (
        f"Chapter {number} of the guide to Acme {version} for users\nAbout {number}\n{body}\nEnd of {number}"
    )


def different_edits(count):
    return [(page(n), page(n, f"Meeting number{n} is cancelled")) for n in range(count)]


async def test_the_same_edit_on_many_pages_is_told_once_after_the_different_ones():
    changes = [(page(n), page(n, version="2.0")) for n in range(500)]
    changes[321] = (page(321), page(321, "The fee doubles", "2.0"))
    message = await digest_of(changes)
    for body in (message.text, LexborHTMLParser(message.html).body.text()):
        assert body.count("2.0") == 1
        assert body.index("Page 321") < body.index("The fee doubles") < body.index("same edit on 500 pages")
        assert "and 450 more" in body
    assert message.payload["total"] == 500


async def test_equal_numbers_beside_other_words_are_different_edits():
    message = await digest_of([(f"{noun} 10", f"{noun} 12") for noun in ("Seats", "Rooms", "Beds", "Cars")])
    assert [entry.title for entry in message.entries] == ["Page 0", "Page 1", "Page 2", "Page 3"]


async def test_each_change_links_to_its_diff():
    message = await digest_of(different_edits(60))
    links = {node.attributes["href"] for node in LexborHTMLParser(message.html).css("a")}
    for number in range(60):
        link = f"{DASHBOARD}/tasks/{number}/between/{NOW}/{NOW}"
        assert link in links
        assert link in message.text.split()
        assert f"number{number} " in message.text


async def test_a_long_digest_says_how_many_more_there_are_and_where():
    lines = [f"Line {n} " + "with many words " * 30 for n in range(9)]
    message = await digest_of([("\n".join(lines), f" new{n}\n".join(lines)) for n in range(130)])
    assert f"… and 30 more. See them all at {DASHBOARD}/" in message.text
    assert "and 30 more" in message.html
    assert len(message.html.encode()) < 100_000


@pytest.mark.parametrize("limit", [60, 160, 1000, 2000, 4096, 6000, 40_000])
@pytest.mark.parametrize("linked", [True, False])
async def test_a_chat_accounts_for_every_change_within_its_limit(limit, linked):
    message = await digest_of(different_edits(50))
    text = message.fitted(lambda text: len(text) <= limit, message.subject, linked)
    more = re.search(r"and (\d+) more (at|in)", text)
    assert len(text) <= limit
    assert len(set(re.findall(r"Page \d+:", text))) + (int(more[1]) if more else 0) == 50
    assert (DASHBOARD in text) == linked


async def test_a_template_that_writes_too_much_of_a_digest_still_says_where_the_rest_is():
    target = Target(
        url="ops@example.com", template="{% for each in events %}{{ each.task.alias }}\n{% endfor %}"
    )
    message = (await TemplateRenderer().render(target, await digest_of(different_edits(50)))).message
    assert fit_message(message, lambda text: len(text) <= 200).endswith(f"All 50 are at {DASHBOARD}/")
    assert fit_message(message, lambda text: True).endswith("Page 49")


async def test_many_failures_are_one_entry():
    failure = Failure(kind="connection", message="nothing answers")
    message = await digest_of(
        [(None, None)] * 300, type="task.failing", reason="nothing answers", error=failure
    )
    assert "300 tasks are failing" in message.text
    assert message.text.count("nothing answers") == 1


async def test_a_digest_says_at_its_top_how_many_minor_changes_there_were():
    message = await digest_of(different_edits(1), MinorCount(3, False, 0))
    assert message.subject == "Pagebell: some changes, and 3 minor changes"
    assert all("3 minor changes that sent no alert" in body for body in (message.text, message.html))


async def test_page_text_stays_text():
    message = await digest_of([("a", f"<script>{n // 3}</script>") for n in range(121)] + different_edits(40))
    assert not LexborHTMLParser(message.html).css("script")


@given(st.lists(st.sets(st.integers(0, 8), max_size=4), max_size=12))
def test_every_key_of_every_alert_is_told_exactly_once(keys):
    groups = group_alerts(keys)
    for index, own in enumerate(keys):
        its = [group for group in groups if index in group.members]
        assert its
        assert sorted(key for group in its for key in group.keys) == sorted(own)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ("08:00", "2030-01-02T07:00"),
        ("daily", "2030-01-02T07:00"),
        ("weekly", "2030-01-07T07:00"),
        ("Friday at 17:30", "2030-01-04T16:30"),
        ("sat, sun 9:00", "2030-01-05T08:00"),
        ("thu-fri 09:00", "2030-01-03T08:00"),
        ("weekdays 00:00", "2030-01-01T23:00"),
        ("0 9 1 * *", "2030-02-01T08:00"),
        ("@weekly", "2030-01-05T23:00"),
    ],
)
def test_a_digest_is_daily_weekly_or_follows_a_cron_line(times, expected):
    task = parse_task({"_id": 1, "pageURL": "https://example.com", "digest": times}, "Europe/Berlin")
    tuesday_noon = parse_instant("2030-01-01T12:00:00Z", None)
    assert to_iso(next_time(task.digest, task.timezone, tuesday_noon)).startswith(expected)


@pytest.mark.parametrize("times", ["someday", "25:00", "monday 8", "0 0 30 2 *"])
def test_a_time_that_cannot_be_read_is_refused(times):
    with pytest.raises(InvalidInputError, match="digest"):
        parse_task({"_id": 1, "pageURL": "https://example.com", "digest": times}, "UTC")


async def test_texts_are_loaded_once_and_those_that_are_not_kept_give_the_same_digest(monkeypatch):
    changes = [(page(number), page(number, f"News {number}", "1.1")) for number in range(5)]
    kept = await digest_of(changes, loaded=(loaded := []))
    assert len(loaded) == len(set(loaded)) == 5
    monkeypatch.setattr(digest_module, "MAX_KEPT_CHARACTERS", 0)
    again = await digest_of(changes, loaded=(loaded := []))
    assert len(loaded) > 5
    assert (again.text, again.html, again.payload) == (kept.text, kept.html, kept.payload)
