"""Substitute pages in the saver: verdicts, retries, health alerts, acceptance, warnings and replay."""

import pytest

from pagebell.operations.checks.acceptance import accept_page
from pagebell.operations.history.replay import backtest
from pagebell_content.page import Page
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.check import Failure
from pagebell_core.records.compression import compress
from tests.support.bench import NOT_FOUND

RULES = "".join(f"<p>Zone {n} may apply for {n}00 pounds before June.</p>" for n in range(8))
PAGE = f"<title>Grants</title><nav>Home</nav><main><h1>Grants</h1>{RULES}</main>"
GONE = "<title>Page not found</title><nav>Home</nav><main><h1>Page not found</h1></main>"
LOGIN = "<title>Sign in</title><h1>Sign in</h1><input type=password>"
DOWN = "<title>Down for maintenance</title><h1>Down for maintenance</h1>"


async def accept(bench):
    await accept_page(bench.context, await bench.document())


async def test_it_fails_and_leaves_the_baseline(bench):
    await bench.add()
    await bench.check(PAGE)
    row = await bench.check(GONE)
    assert (row.verdict, row.error_kind, row.attempts) == ("failed", "gone", 1)
    assert row.err == (
        'the page is gone: it says "Page not found"; if that is the page to watch, run: pagebell accept 1'
    )
    assert ((await bench.check(PAGE)).verdict, await bench.events()) == ("unchanged", [])


async def test_maintenance_is_tried_again_and_a_repeated_result_costs_no_try(bench):
    await bench.add()
    await bench.check(PAGE)
    check = await bench.next_check()
    for _ in range(5):
        await bench.answer(check, DOWN)
    row = await bench.check(PAGE)
    assert (await bench.verdicts(), row.attempts) == (["baseline", "unchanged"], 2)


async def test_it_explains_a_selector_that_matches_nothing(bench):
    await bench.add(cssSelector="main")
    await bench.check(PAGE)
    page = compress(Page(body=LOGIN.encode()).pack())
    row = await bench.check(
        Failure(kind="no_match", message="the selector 'main' matched nothing", page=page)
    )
    assert row.err == "the page asks for a login: it says \"Sign in\"; so the selector 'main' matched nothing"
    with pytest.raises(InvalidInputError, match="nothing to accept"):
        await accept(bench)


async def test_a_task_that_accepts_404_hears_of_a_soft_one(bench):
    await bench.add(acceptStatus=[404])
    await bench.check(PAGE)
    assert (await bench.check(GONE)).verdict == "changed"


@pytest.mark.parametrize("page", [GONE, NOT_FOUND])
@pytest.mark.parametrize(("every", "checks"), [("1h", 3), ("1d", 3), ("7d", 1)])
async def test_a_rarely_checked_task_does_not_wait_for_three_failures(bench, page, every, checks):
    await bench.add(every=every)
    await bench.check(PAGE)
    for _ in range(checks):
        assert await bench.events() == []
        await bench.check(page)
    await bench.check(PAGE)
    assert sorted(await bench.events()) == ["task.failing", "task.recovered"]


async def test_one_passing_failure_on_request_alerts_nobody(bench):
    await bench.add(every="7d")
    await bench.check(PAGE)
    for events in ([], ["task.failing"]):
        await bench.request()
        await bench.check(DOWN)
        assert await bench.events() == events


async def test_an_accepted_page_is_a_change_and_replays_as_one(bench):
    await bench.add(confirm="1m")
    for page in (PAGE, GONE):
        await bench.check(page)
    await accept(bench)
    for _ in range(3):
        await bench.check(GONE)
    rows = await bench.rows()
    assert [row.verdict for row in rows] == ["baseline", "failed", "changed", "unchanged"]
    assert "accepted as the baseline" in rows[2].reason
    document = await bench.document()
    for fields in ({}, {"ignore": ["June"]}):
        assert (await backtest(bench.context, document, document.fields | fields)).other_verdicts == 0


async def test_acceptance_holds_for_one_check_and_one_kind(bench):
    await bench.add()
    for page in (PAGE, GONE):
        await bench.check(page)
    await accept(bench)
    assert [(await bench.check(page)).error_kind for page in (LOGIN, GONE)] == ["login_page", "gone"]


async def test_replay_judges_a_page_that_the_old_selector_did_not_notice(bench):
    await bench.add(cssSelector="nav", keepPages=True)
    for page in (PAGE, GONE):
        await bench.check(page)
    document = await bench.document()
    result = await backtest(bench.context, document, document.fields | {"cssSelector": "main"})
    assert (result.newly_failed, result.alerts_after) == (1, 0)


@pytest.mark.parametrize(
    ("fields", "page", "doubts"),
    [
        ({}, PAGE, []),
        ({}, LOGIN, ['this may be the wrong page, because the page asks for a login: it says "Sign in"']),
        ({"keepLines": ["<b>"]}, PAGE, ["the filters leave no text"]),
        ({"extract": ["<b>"], "cssSelector": "main"}, PAGE, ["the filters leave no text"]),
        ({"keepLines": ["<b>"], "items": "p"}, PAGE, ["the filters leave no text"]),
    ],
)
async def test_a_doubtful_first_text_is_the_baseline_with_a_warning(bench, fields, page, doubts):
    await bench.add(**fields)
    row = await bench.check(page)
    found = [clause.text.partition(", so ")[0] for clause in row.clauses if clause.code == "doubt"]
    assert (row.verdict, found) == ("baseline", doubts)


async def test_an_edit_that_leaves_no_text_is_warned_about(bench):
    await bench.add()
    await bench.check(PAGE)
    await bench.edit(keepLines=["<b>"])
    assert "the filters leave no text" in (await bench.check(PAGE)).reason
