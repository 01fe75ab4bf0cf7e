"""What a result means, and which alerts it raises."""

import pytest
from msgspec.structs import replace

from pagebell_content.hashing import sha256
from pagebell_core.clock import SECOND
from pagebell_core.store.blob_loading import load_page, load_text
from tests.support.bench import HOOK, KEY, NOT_FOUND


async def run(bench, *pages):
    return [await bench.check(page) for page in pages]


async def test_history_stores_each_new_text_once_with_its_page(bench):
    await bench.add(keepHtml=True, cssSelector="p")
    first, same, changed = await run(bench, "<p>a</p>", "<p>a</p><i>x</i>", "<p class=n>b</p>")
    assert [row.verdict for row in (first, same, changed)] == ["baseline", "unchanged", "changed"]
    assert [row.text_content for row in (first, same, changed)] == ["a", None, "b"]
    assert same.text_hash == changed.previous_hash == sha256(b"a")
    assert changed.outer_html == '<p class="n">b</p>'
    assert (await load_page(bench.store.blobs, KEY, changed.page_hash)).body == b"<p class=n>b</p>"


async def test_going_back_and_forth_is_an_alert_each_time_for_each_target(bench):
    await bench.add(notify=[HOOK, HOOK, "mailto:a@example.com,b@example.com"])
    await run(bench, "A", "B", "A", "B")
    assert len({alert.id for alert in await bench.alerts()}) == 3 * 3


@pytest.mark.parametrize("failure", [NOT_FOUND, "<div>no paragraph</div>", "<p>x</p>"])
async def test_a_failed_check_never_touches_the_baseline(bench, failure):
    await bench.add(cssSelector="p", extra={"minLength": 3})
    _, failed, after = await run(bench, "<p>open</p>", failure, "<p>open</p>")
    assert (failed.verdict, failed.status, failed.text_hash, after.verdict) == (
        "failed",
        "error",
        None,
        "unchanged",
    )
    assert failed.err
    assert await bench.alerts() == []


async def test_a_word_alerts_when_it_appears_and_again_only_after_it_was_gone(bench):
    await bench.add(extra={"detectMode": 2, "detectWord": "招聘；Straße"})
    rows = await run(bench, "招聘 1", "招聘 2", "招聘 STRASSE", "nothing", NOT_FOUND, "招聘 3")
    assert [alert.event.words for alert in await bench.alerts()] == [("招聘",), ("Straße",), ("招聘",)]
    assert await bench.events() == ["word.found"] * 3
    assert (rows[1].verdict, "no alert" in rows[1].reason) == ("changed", True)


async def test_a_long_text_is_cut_in_its_row_but_compared_whole(bench):
    await bench.add()
    long = "é" * 600_000
    first, second = await run(bench, f"{long}a", f"{long}b")
    assert (first.truncated, len(first.text_content.encode())) == (True, 2**20)
    assert second.verdict == "changed"
    assert (await load_text(bench.store.blobs, KEY, second.text_hash)).endswith("éb")


async def test_a_new_selector_starts_a_new_baseline_at_once(bench):
    await bench.add(cssSelector="b")
    await bench.check("<b>1</b><i>2</i>")
    bench.clock.advance(SECOND)
    await bench.edit(cssSelector="i")
    row = await bench.check("<b>1</b><i>2</i>")
    assert (row.verdict, row.begin_time, await bench.alerts()) == ("baseline", bench.clock(), [])


@pytest.mark.parametrize(
    ("before", "after", "page", "alerted"),
    [
        ([], ["at \\d+"], "price 5 at 1", None),
        ([], ["at \\d+"], "price 5 at 2", None),
        ([], ["at \\d+"], "price 6 at 2", ("price 5", "price 6")),
        (["at \\d+"], [], "price 5 at 2", None),
        (["at \\d+"], [], "price 6 at 1", ("price 5 at 1", "price 6 at 1")),
    ],
)
async def test_a_filter_edit_raises_no_alert_and_hides_none(bench, before, after, page, alerted):
    await bench.add(ignore=before)
    await bench.check("price 5 at 1")
    await bench.edit(ignore=after)
    await run(bench, page, page)
    sides = [(alert.event.previous, alert.event.current) for alert in await bench.alerts()]
    texts = [tuple([await load_text(bench.store.blobs, KEY, v.text_hash) for v in pair]) for pair in sides]
    assert texts == ([alerted] if alerted else [])


@pytest.mark.parametrize(("page", "verdict"), [("a", "unchanged"), ("b", "changed")])
async def test_so_does_an_upgrade_of_the_extractor(bench, page, verdict):
    await bench.add()
    [check] = await bench.poll()
    result, old_way = bench.result(check, "a"), bench.result(check, "a, as it used to be read").outcome
    await bench.saver.save([replace(result, outcome=replace(old_way, extractor=0, page=result.outcome.page))])
    assert (await bench.check(page)).verdict == verdict


@pytest.mark.parametrize("noticed_first", [False, True])
@pytest.mark.parametrize("change", [{"cssSelector": "p"}, {"paused": True}, {"every": "never"}, None])
async def test_the_result_of_an_edited_paused_or_deleted_task_is_superseded(bench, change, noticed_first):
    await bench.add(cronSyntax="* * * * *")
    await bench.check("a")
    [check] = await bench.poll()
    bench.clock.now = check.ready_at + SECOND
    await (bench.store.tasks.update(KEY, change) if change else bench.store.tasks.delete(KEY))
    if noticed_first:
        await bench.store.states.save([replace(await bench.state(), edited=True)])
        await bench.poll()
    await bench.answer(check, "b")
    assert await bench.verdicts() == ["baseline", "superseded"]
    assert "page.changed" not in await bench.events()


async def test_a_task_id_used_again_starts_afresh_and_still_alerts(bench):
    await bench.add()
    await run(bench, "a", "b")
    await bench.store.tasks.delete(KEY)
    await bench.store.states.save([replace(await bench.state(), edited=True)])
    await bench.poll()
    await bench.add()
    await run(bench, "c", "b")
    assert await bench.verdicts() == ["baseline", "changed"] * 2
    assert len(await bench.alerts()) == 2


async def test_a_page_that_stops_being_html_under_the_browser_engine_has_changed(bench):
    await bench.add(engine="browser")
    await bench.check("a", engine="browser")
    assert (await bench.check("b", engine="http")).verdict == "changed"


@pytest.mark.parametrize(("script", "verdict"), [("", "changed"), ("<script>fill()</script>", "baseline")])
async def test_an_edit_of_the_engine_hides_no_change_that_both_would_see(bench, script, verdict):
    await bench.add()
    await bench.check(f"a{script}")
    await bench.edit(engine="browser")
    assert (await bench.check(f"b{script}", engine="browser")).verdict == verdict
