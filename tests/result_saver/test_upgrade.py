"""A release that reads pages differently alerts nobody, and hides no change."""

import pytest
from msgspec.structs import replace

from browser_worker.check_run import success_of
from pagebell_content.extract import EXTRACTOR, ExtractedText, extract
from pagebell_content.page import Page
from tests.pagebell_content.text.office import docx, paragraph, xlsx
from tests.support.bench import NOT_FOUND

ROW = "<table><tr><td><img alt='Top 5'>Tea<td><td><s>30</s>"
MORE = f"{ROW}<tr><td>Jam<td>4"
FEED = "<rss><item><title>Tea</title><link>https://example.com/a</link><guid>{}</guid></item></rss>"
HASH = "Binary file of 9 bytes, SHA-256 0"
UPGRADES = {
    "plain": ({}, ROW, "Tea 30", ROW.replace("<td><td><s>30</s>", "<td><s>30</s><td>")),
    "focus": ({"focus": "content"}, ROW, "Tea 30", ROW.replace("Top 5", "Top 3")),
    "list": ({"items": "tr"}, ROW, "Tea 30", MORE),
    "new lines": ({"when": {"lines": "new"}}, ROW, "Tea 30", MORE),
    "new items": (
        {"items": "item", "when": {"lines": "new"}},
        FEED.format(1),
        "Tea <https://example.com/a>",
        FEED.format(2),
    ),
    "word": ({"when": {"appears": "Jam"}}, ROW, "Tea 30", MORE),
    "number": ({"when": {"number": r"(\d+)\D*$", "falls": "10%"}}, ROW, "Tea 30", ROW.replace("30", "20")),
    "word in a label": ({"when": {"appears": ["Top", "Jam"]}}, ROW, "Tea 30", MORE),
    "words across cells": ({"when": {"appears": "Jam 4"}}, ROW, "Tea 30", MORE),
    "pattern across cells": ({"extract": r"Tea (\d+)"}, ROW, "30", ROW.replace("30", "20")),
    "ignored across cells": ({"ignore": r"Tea \d+"}, ROW, "", MORE),
    "number across cells": (
        {"when": {"number": r"Tea (\d+)", "falls": 5}},
        ROW,
        "Tea 30",
        ROW.replace("30", "20"),
    ),
    "number after a label": ({"when": {"rises": 1}}, ROW, "Tea 30", ROW.replace("30", "31")),
    "strike removed": ({}, "<s>4 May</s>", "4 May", "4 May"),
    "Word": ({}, docx(paragraph("Tea")), HASH, docx(paragraph("Jam"))),
    "Excel": ({}, xlsx(["Tea", 3]), HASH, xlsx(["Tea", 4])),
}


async def check(bench, body, old_text=None):
    """Check the page. With `old_text`, the previous release does, and reads that text."""
    pending = await bench.next_check()
    page = Page(body=body.encode() if isinstance(body, str) else body, content_type="text/html")
    extracted = extract(page, pending.definition) if old_text is None else ExtractedText(old_text)
    success = replace(
        success_of(extracted, page, pending.known), extractor=EXTRACTOR - (old_text is not None)
    )
    assert await bench.saver.save([replace(bench.result(pending, NOT_FOUND), outcome=success)]) == {}


@pytest.mark.parametrize("quiet_checks", [0, 2])
@pytest.mark.parametrize(("fields", "page", "old_text", "changed"), UPGRADES.values(), ids=UPGRADES)
async def test_only_a_change_of_the_page_alerts(bench, fields, page, old_text, changed, quiet_checks):
    await bench.add(**fields)
    await check(bench, page, old_text)
    for _ in range(quiet_checks):
        await check(bench, page)
    assert await bench.alerts() == []
    await check(bench, changed)
    assert await bench.verdicts() == ["baseline", *["unchanged"] * quiet_checks, "changed"]
    assert len(await bench.alerts()) == 1


async def test_a_row_that_left_before_the_upgrade_is_not_new(bench):
    await bench.add(when={"lines": "new"})
    await check(bench, MORE, "Tea 30\nJam 4")
    await check(bench, ROW, "Tea 30")
    await check(bench, MORE)
    assert (await bench.verdicts(), await bench.alerts()) == (["baseline", "changed", "changed"], [])


@pytest.mark.parametrize(("fields", "old_form"), [({}, "{}\n{}"), ({"items": "item"}, "{} <{}>")])
async def test_an_entry_that_left_before_the_upgrade_is_not_new_until_its_guid_is(bench, fields, old_form):
    links = {name: f"https://example.com/2030/{name}" for name in ("Tea", "Jam")}

    def feed(**guids):
        item = "<item><title>{}</title><link>{}</link><guid>{}</guid></item>"
        return f"<rss>{''.join(item.format(name, links[name], guid) for name, guid in guids.items())}</rss>"

    await bench.add(when={"lines": "new"}, **fields)
    for guids in ({"Tea": 1, "Jam": 2}, {"Tea": 1}):
        await check(bench, feed(**guids), "\n".join(old_form.format(name, links[name]) for name in guids))
    await check(bench, feed(Tea=1, Jam=2))
    await check(bench, feed(Tea=1))
    assert await bench.alerts() == []
    await check(bench, feed(Tea=1, Jam=3))
    assert len(await bench.alerts()) == 1
