"""Replay against what the saver really did, over seeded random histories."""

import random

import pytest
from msgspec.structs import replace

from pagebell.operations.history.replay import backtest, replay, trial_definition
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.clock import DAY, HOUR, NEVER
from pagebell_core.records.compression import compress
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.ports import Blob
from scheduler.retention import Retention
from tests.support.bench import KEY, NOT_FOUND

EDITS = [
    {"cssSelector": None},
    {"cssSelector": "main"},
    {"cssSelector": "#price"},
    {"ignore": [r"at \d+"]},
    {"ignore": []},
    {"remove": [".ad"]},
    {"remove": []},
    {"extra": {"detectMode": "2", "detectWord": "sale"}},
    {"extra": {"minLength": 12}},
    {"extra": {}},
    {"when": {"number": r"Price (\d+)", "moves": "2"}},
    {"when": None},
    {"keepPages": True},
    {"keepPages": False},
    {"pageURL": "http://127.0.0.1:1/other"},
    {"engine": "auto"},
]


def pages(chance):
    parts = {"price": 0, "clock": 0, "ad": 0, "foot": 0, "sale": 0}
    while True:
        if chance.random() < 0.7:
            parts[chance.choice(list(parts))] = chance.randrange(4)
        price = f"<p id=price>Price {parts['price']}</p>" * (chance.random() > 0.06)
        rest = (
            f"<p>Seen at {parts['clock']}</p><p class=ad>Ad {parts['ad']}</p>{'sale' * (parts['sale'] % 2)}"
        )
        page = f"<main>{price}{rest}</main><footer>Foot {parts['foot']}</footer>"
        yield NOT_FOUND if chance.random() < 0.1 else page


async def answer(bench, check, page, chance):
    """An `auto` task is read now by one engine, now by the other, and sometimes by both."""
    auto = check.definition.engine == "auto"
    result = bench.result(check, page, chance.choice(["http", "browser"]) if auto else "http")
    baseline = (await bench.state()).decision_state.baseline
    if baseline and result.engine == "browser" and getattr(result.outcome, "text", None):
        http_hash = chance.choice([None, baseline.text_hash, "other"])
        result = replace(result, outcome=replace(result.outcome, http_hash=http_hash))
    assert await bench.saver.save([result]) == {}


async def live(bench, seed, checks=30):
    chance = random.Random(seed)
    await bench.add(engine="auto" if seed % 3 == 0 else "http")
    for _, page in zip(range(checks), pages(chance), strict=False):
        check = await bench.next_check()
        if overtaken := chance.random() < 0.08:
            await bench.edit(**chance.choice(EDITS))
        await answer(bench, check, page, chance)
        if not overtaken and chance.random() < 0.25:
            await bench.edit(**chance.choice(EDITS))


async def prune(bench):
    bench.clock.advance(2 * HOUR)
    unsent = await bench.store.outbox.of_task(KEY)
    await bench.store.outbox.save([replace(entry, status="sent") for entry in unsent])
    retention = Retention(bench.store, bench.settings, bench.clock)
    await retention.expire_rows()
    await retention.trim_tasks(RoleLoop())


async def replayed(bench, edit=None, **limits):
    document = await bench.document()
    trial = edit and await trial_definition(bench.context, document, document.fields | edit)
    return [check async for check in replay(bench.context, document, trial, **limits)]


def hash_of(text):
    return None if text is None else sha256(text.encode())


@pytest.mark.parametrize("seed", range(6))
async def test_replay_gives_every_verdict_reason_text_and_alert_of_a_random_history(benches, seed):
    bench = await benches()
    await live(bench, seed)
    checks, rows = await replayed(bench), await bench.rows()
    assert [
        (c.after.verdict, c.after.reason, hash_of(c.after.text), hash_of(c.after.before)) for c in checks
    ] == [(row.verdict, row.reason, row.text_hash, row.previous_hash) for row in rows]
    alerted = [alert.check_id for alert in await bench.alerts() if not alert.event.type.startswith("task.")]
    assert [check.row.id for check in checks if check.after.alert] == alerted
    assert not any(check.incomplete for check in checks)
    assert await replayed(bench, since=rows[10].begin_time, until=rows[20].begin_time) == checks[10:20]


async def test_replay_does_not_depend_on_the_wording_of_stored_reasons(benches):
    bench = await benches()
    await bench.add(engine="auto")
    await bench.check("a")
    check = await bench.next_check()
    result = bench.result(check, "b", "browser")
    await bench.saver.save([replace(result, outcome=replace(result.outcome, http_hash=hash_of("a")))])
    result = bench.result(await bench.next_check(), "c", "http")
    await bench.saver.save([replace(result, outcome=replace(result.outcome, comparison="different"))])
    rows = await bench.rows()
    assert [(row.verdict, row.engine_switched) for row in rows[1:]] == [
        ("unchanged", True),
        ("baseline", True),
    ]
    await bench.store.history.delete_all(KEY)
    await bench.store.history.add([replace(row, reason="in other words") for row in rows])
    assert [(c.after.verdict, c.after.reason) for c in await replayed(bench)] == [
        (row.verdict, row.reason) for row in rows
    ]


@pytest.mark.parametrize("seed", range(100, 108))
async def test_replay_gives_the_verdicts_of_the_rows_that_retention_left(benches, seed):
    chance = random.Random(seed)
    ages = {name: f"{chance.choice([3, 10, 100])}h" for name in ("keep_unchanged", "keep_failed")}
    bench = await benches(max_changes=chance.choice([2, 6, 100]), **ages)
    await live(bench, seed)
    await prune(bench)
    checks = await replayed(bench)
    assert [check.after.verdict for check in checks] == await bench.verdicts()
    changes = [check for check in checks if check.row.verdict == "changed"]
    assert [hash_of(c.after.before) for c in changes] == [c.row.previous_hash for c in changes]
    assert not any(check.incomplete for check in changes)


@pytest.mark.parametrize("seed", range(200, 208))
async def test_a_complete_check_of_a_trial_is_what_a_task_with_that_definition_found(benches, seed):
    chance = random.Random(seed)
    ran_with, tried = (chance.choice(EDITS[:7]) | chance.choice(EDITS[:12]) for _ in range(2))
    one, twin = await benches(), await benches()
    await one.add(**ran_with, keepPages=seed % 4 == 0)
    await twin.add(**ran_with | tried)
    for _, page in zip(range(12), pages(chance), strict=False):
        await one.check(page)
        await twin.check(page)
    pairs = [
        pair
        for pair in zip(await replayed(one, tried), await twin.rows(), strict=True)
        if not pair[0].incomplete
    ]
    assert pairs
    assert [(check.after.verdict, hash_of(check.after.text)) for check, _ in pairs] == [
        (row.verdict, row.text_hash) for _, row in pairs
    ]


async def test_verdicts_come_from_the_pages_and_not_from_the_rows(bench):
    await bench.add()
    first, second = await bench.check("one"), await bench.check("two")
    await bench.store.blobs.delete_except(KEY, set(first.hashes + second.hashes) - {second.page_hash}, NEVER)
    forged = Page(body=b"<b>one</b>", content_type="text/html")
    await bench.store.blobs.put([Blob(KEY, second.page_hash, compress(forged.pack()))], bench.clock())
    assert [check.after.verdict for check in await replayed(bench)] == ["baseline", "unchanged"]


async def test_an_expired_page_is_made_up_for_by_its_text_where_only_filters_differ(benches):
    bench = await benches(max_changes=2)
    await bench.add()
    for page in ("<p>A at 1", "<p>A at 2", "<p>B at 3"):
        await bench.check(page)
    await prune(bench)
    filtered, selected = (
        await replayed(bench, {"ignore": [r"at \d"]}),
        await replayed(bench, {"cssSelector": "p"}),
    )
    assert [(c.after.verdict, c.incomplete) for c in filtered] == [("unchanged", False), ("changed", False)]
    assert [(c.after.verdict, c.incomplete) for c in selected] == [("baseline", True), ("changed", False)]


async def test_expired_unchanged_rows_make_only_a_wider_trial_incomplete(bench):
    await bench.add(cssSelector="p")
    for page in ("<p>a</p>x", "<p>a</p>y", "<p>b</p>x"):
        await bench.check(page)
    bench.clock.advance(8 * DAY)
    await prune(bench)
    document = await bench.document()
    wider = await backtest(bench.context, document, document.fields | {"cssSelector": "body"})
    narrower = await backtest(bench.context, document, document.fields | {"ignore": ["[ab]"]})
    assert (wider.checks, wider.alerts_after, wider.incomplete) == (2, 1, True)
    assert (narrower.alerts_before, narrower.alerts_after, narrower.incomplete) == (1, 0, False)


async def test_checks_of_an_earlier_url_stay_as_they_were(bench):
    await bench.add()
    for page in ("a", "b"):
        await bench.check(page)
    await bench.edit(pageURL="http://127.0.0.1:1/other")
    for page in ("<p>c</p>1", "<p>c</p>2"):
        await bench.check(page)
    verdicts = [check.after.verdict for check in await replayed(bench, {"cssSelector": "p"})]
    assert verdicts == ["baseline", "changed", "baseline", "unchanged"]


PAGE = "<title>Shop</title><main><p id=a>One</p><p id=b>Two</p></main><footer>One<p id=c>5 €</p></footer>"


@pytest.mark.parametrize(
    ("ran_with", "tried", "incomplete"),
    [
        ({}, {"cssSelector": "#a"}, True),
        ({}, {"cssSelector": "title"}, True),
        ({"cssSelector": "main"}, {"cssSelector": "#a, #b"}, True),
        ({"cssSelector": "main"}, {"cssSelector": "footer"}, True),
        ({"cssSelector": "main"}, {"cssSelector": None}, True),
        ({"cssSelector": "#a"}, {"cssSelector": "main"}, True),
        ({"cssSelector": ["#a", "#b"]}, {"cssSelector": "#b"}, True),
        ({"cssSelector": "#c", "price": True}, {"price": None}, True),
        ({"cssSelector": "#c", "price": True}, {"price": {"currency": "EUR"}}, True),
        ({"cssSelector": "#c", "price": True}, {"when": {"below": 3}}, False),
        ({"cssSelector": "main", "items": "p"}, {"items": None}, True),
        ({"cssSelector": "main", "items": "p"}, {"itemKey": "@id"}, True),
        ({"cssSelector": "main"}, {"output": "links"}, True),
        ({"cssSelector": "main"}, {"keepLines": ["One"], "ignoreCase": True}, False),
        ({"ignore": ["x"]}, {"ignore": ["x", "y"], "remove": ["#a"], "sortLines": True}, False),
        ({"ignore": ["x"]}, {"ignore": ["y"]}, True),
        ({"remove": ["#a"]}, {"remove": []}, True),
        ({"keepLines": ["One", "Two"]}, {"keepLines": ["One"]}, True),
        ({"keepLines": ["One"]}, {"keepLines": ["One", "Two"]}, True),
        ({"keepLines": ["One"]}, {"ignoreCase": True}, True),
        ({"cssSelector": "#a"}, {"when": {"appears": "sale"}}, False),
    ],
)
async def test_an_unkept_page_is_incomplete_unless_the_edit_only_adds_filters_or_rules(
    benches, ran_with, tried, incomplete
):
    bench = await benches()
    await bench.add(**ran_with)
    await bench.check(PAGE)
    await bench.check(PAGE)
    assert [check.incomplete for check in await replayed(bench, tried)] == [False, incomplete]
