"""Minor changes in the saver: their rows, the rules, holds, the inbox, retention and replay."""

import pytest

from pagebell.operations.history.focusing import plan_correction
from pagebell.operations.history.inbox import count_unread, list_changes
from pagebell_core.clock import HOUR
from pagebell_core.errors import InvalidInputError
from tests.pagebell_content.focus.pages import site_page
from tests.result_saver.test_replay import prune, replayed
from tests.support.bench import KEY, Bench


async def test_a_change_to_furniture_is_kept_and_alerts_nobody(store):
    bench = Bench(store)
    await bench.add()
    await bench.check(site_page())
    minor = await bench.check(site_page(menu="Blog", footer="Legal"))
    assert (minor.verdict, minor.minor, await bench.events()) == ("changed", True, [])
    assert minor.reason == "2 lines changed; minor, because only the header and the footer changed"
    assert "Legal" in minor.text_content
    assert (await bench.state()).changed_at is None
    assert ((await list_changes(bench.context)).items, (await count_unread(bench.context)).number) == ([], 0)
    real = await bench.check(site_page("Free.", footer="Legal"))
    assert (real.minor, real.reason, await bench.events()) == (False, "1 line changed", ["page.changed"])
    assert [each.row.id for each in (await list_changes(bench.context)).items] == [real.id]
    [alert] = await bench.alerts()
    assert (alert.task.title, alert.event.outline.is_content("Free.")) == ("Moorings | Harbour", True)


@pytest.mark.parametrize("fields", [{"focus": "page"}, {"cssSelector": "body"}])
async def test_a_task_without_the_focus_hears_of_every_change(bench, fields):
    await bench.add(**fields)
    await bench.check(site_page())
    assert not (await bench.check(site_page(footer="Legal"))).minor
    assert await bench.events() == ["page.changed"]


@pytest.mark.parametrize(
    ("fields", "alerts"),
    [
        ({"extra": {"detectMode": "2", "detectWord": "sale"}}, True),
        ({"when": {"appears": "sale"}}, True),
        ({"when": {"disappears": "visitors"}}, True),
        ({"when": {"below": 5}}, True),
        ({"when": {"falls": "10%"}}, True),
        ({"when": {"changed": True}}, False),
        ({"when": {"lines": "new"}}, False),
        ({"when": {"minChange": 1}}, False),
        ({"when": {"while": {"appears": "harbour"}}}, False),
    ],
)
async def test_rules_on_words_and_numbers_see_the_whole_text(bench, fields, alerts):
    await bench.add(**fields)
    await bench.check(site_page(footer="9 visitors"))
    row = await bench.check(site_page(footer="3 on sale"))
    assert (row.minor, len(await bench.alerts())) == (True, alerts)
    assert len((await list_changes(bench.context)).items) == alerts


async def test_rules_on_the_change_count_only_its_content(bench):
    await bench.add(when={"lines": "added"})
    await bench.check(site_page(extra="<p>Old news</p>"))
    row = await bench.check(site_page(footer="Imprint</p><p>Legal"))
    assert row.reason == "1 line removed; no alert, because no line is added"


async def test_a_held_alert_does_not_count_minor_changes_and_keeps_all_of_its_content(bench):
    await bench.add(digest="23:00")
    for page in (
        site_page(),
        site_page("Free."),
        site_page("Free.", "Blog"),
        site_page("Free.", extra="<p>New"),
    ):
        await bench.check(page)
    [held] = (await bench.state()).held
    event = held.alert.event
    assert (event.changes, event.outline.is_content("Free."), event.outline.is_content("New")) == (
        2,
        True,
        True,
    )


async def test_a_minor_change_is_not_fetched_twice(bench):
    await bench.add(confirm=True)
    await bench.check(site_page())
    assert (await bench.check(site_page(footer="Legal"))).minor


async def test_minor_changes_push_no_real_one_out_of_the_history(store):
    bench = Bench(store, max_changes=2)
    await bench.add()
    for page in (
        site_page(),
        site_page("Free."),
        *(site_page("Free.", footer=f"Build {n}") for n in range(5)),
    ):
        await bench.check(page)
    await prune(bench)
    assert [(row.sequence, row.minor) for row in await bench.rows()] == [
        (1, False),
        (2, False),
        (6, True),
        (7, True),
    ]
    assert [check.after.minor for check in await replayed(bench)] == [False, False, True, True]


async def test_a_switch_of_focus_keeps_the_baseline_and_can_be_tried_on_the_past(bench):
    await bench.add(focus="page")
    for page in (site_page(), site_page(), site_page(footer="Legal"), site_page("Free.", footer="Legal")):
        await bench.check(page)
    tried = await replayed(bench, {"focus": "content"})
    assert [(c.after.minor, bool(c.after.alert), c.incomplete) for c in tried[1:]] == [
        (False, False, False),
        (True, False, False),
        (False, True, False),
    ]
    await bench.edit(focus="content")
    bench.clock.advance(HOUR)
    assert (await bench.check(site_page("Free."))).minor


async def corrected(bench, row, matters):
    edit = await plan_correction(bench.context, await bench.document(KEY), row, matters)
    await edit.save(bench.context)
    return edit.selectors, edit.backtest.alerts_before, edit.backtest.alerts_after


async def test_a_correction_holds_for_later_changes_and_can_be_taken_back(bench):
    await bench.add()
    await bench.check(site_page())
    row = await bench.check(site_page(footer="Legal"))
    assert await corrected(bench, row, matters=True) == (["footer"], 0, 1)
    row = await bench.check(site_page(footer="Terms"))
    assert not row.minor
    with pytest.raises(InvalidInputError, match="counts as content already"):
        await corrected(bench, row, matters=True)
    assert await corrected(bench, row, matters=False) == (["footer"], 2, 0)
    assert "matters" not in (await bench.document()).fields
    assert (await bench.check(site_page())).minor


async def test_a_part_without_a_name_is_furniture_only_between_its_neighbours(bench):
    def page(*paragraphs):
        return site_page(extra="".join(f"<p>{each}</p>" for each in (*paragraphs, "Ask at the office.")))

    await bench.add()
    await bench.check(page("Fair winds."))
    assert (await corrected(bench, await bench.check(page("Calm seas.")), matters=False))[1:] == (1, 0)
    assert (await bench.check(page("Red sky at night."))).minor
    assert not (await bench.check(page("The pier is shut.", "Red sky at night."))).minor


@pytest.mark.parametrize(
    ("fields", "held"), [({}, 0), ({"focus": "page"}, 1), ({"when": {"appears": "free"}}, 1)]
)
async def test_a_held_change_is_cancelled_when_its_content_is_back(bench, fields, held):
    await bench.add(digest="09:00", **fields)
    await bench.check(site_page(footer="Monday"))
    await bench.check(site_page("Free.", footer="Tuesday"))
    await bench.check(site_page("Free.", footer="Wednesday"))
    assert len((await bench.state()).held) == 1
    row = await bench.check(site_page(footer="Free on Thursday"))
    assert (len((await bench.state()).held), await bench.alerts()) == (held, [])
    assert ("went back" in row.reason) == (not held)
