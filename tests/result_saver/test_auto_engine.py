"""How `engine: auto` learns, with a scripted worker."""

import pytest
from msgspec.structs import replace

from pagebell_content.hashing import sha256
from pagebell_core.bus.topics import check_topic
from pagebell_core.clock import DAY, HOUR, NEVER
from pagebell_core.records.check import LastRendering, RequestLog, Validators
from pagebell_core.records.heartbeat import Heartbeat
from tests.support.bench import NOT_FOUND


async def run(bench, text, comparison=None, engine="browser", **reading):
    """Answers the next check. Returns its strategy, and whether it waited for a browser."""
    check = await bench.next_check()
    needed_browser = bench.last_messages[0].topic == check_topic(True)
    result = bench.result(check, text, engine)
    await bench.saver.save(
        [replace(result, outcome=replace(result.outcome, comparison=comparison, **reading))]
    )
    return check.strategy, needed_browser


@pytest.fixture
async def auto(bench):
    await bench.add(engine="auto")
    return bench


async def promote(bench):
    assert [await run(bench, "a", "same") for _ in range(3)] == [("compare", True)] * 3


async def test_http_is_used_after_three_equal_pairs_and_verified_daily(auto):
    await promote(auto)
    assert await run(auto, "a", engine="http") == ("http", False)
    auto.clock.advance(DAY)
    await run(auto, "a", engine="http")  # The catch-up check of the day before.
    assert await run(auto, "a", "different") == ("compare", True)
    assert await run(auto, "a") == ("browser", True)
    assert await auto.alerts() == []


@pytest.mark.parametrize("has_browser", [True, False])
async def test_a_spare_rendering_goes_to_a_browser_until_the_budget_is_spent(auto, has_browser):
    await promote(auto)
    worker = replace(Heartbeat.of_this_process("worker", DAY), browser=has_browser, at=NEVER)
    await auto.store.heartbeats.put([worker])
    assert await run(auto, "a", "same", render_cost=HOUR) == ("http", has_browser)
    assert await run(auto, "a", engine="http") == ("http", False)


async def test_a_page_that_fetches_its_data_stays_in_the_browser(auto):
    await run(auto, "a", "fetches")
    auto.clock.advance(30 * DAY)
    assert [await run(auto, "a") for _ in range(4)] == [("browser", True)] * 4


@pytest.mark.parametrize("engine", ["auto", "browser"])
async def test_only_a_doubted_log_gets_spare_renderings_while_the_budget_lasts(bench, engine):
    await bench.add(engine=engine)
    spare = []
    for cost in (None, 300, 300, HOUR, None):
        check = await bench.next_check()
        spare.append(check.spare_render)
        log = RequestLog(expires=NEVER, doubted=cost and LastRendering(at=bench.clock(), cost=cost))
        result = bench.result(check, "a", "browser")
        outcome = replace(result.outcome, comparison="fetches", validators=Validators(body_hash="", log=log))
        await bench.saver.save([replace(result, outcome=outcome)])
    assert spare == [False, False, True, True, False]


async def test_a_static_page_needs_no_browser_until_it_is_edited(auto):
    await run(auto, "a", "static", "http")
    assert await run(auto, "a", "static", "http") == ("compare", False)
    await auto.edit(ignore=["x"])
    assert await run(auto, "a", "static", "http") == ("compare", True)


async def test_a_static_page_gets_a_spare_rendering_once_a_day(auto):
    worker = replace(Heartbeat.of_this_process("worker", DAY), browser=True, at=NEVER)
    await auto.store.heartbeats.put([worker])
    await run(auto, "a", "static", "http")
    assert await run(auto, "a", "static", "http") == ("compare", False)
    auto.clock.advance(DAY)
    await run(auto, "a", "static", "http")  # The catch-up check of the day before.
    assert await run(auto, "a", "static", "http", render_cost=1) == ("compare", True)
    assert await run(auto, "a", "static", "http") == ("compare", False)


async def test_a_text_that_completes_the_first_raises_no_alert(auto):
    await run(auto, "Loading…", "fetches")
    await run(auto, "a", completes_baseline=True)
    assert (await auto.verdicts(), await auto.alerts()) == (["baseline", "baseline"], [])


async def test_a_failure_is_followed_by_a_comparison(auto):
    await promote(auto)
    await auto.check(NOT_FOUND)
    assert await run(auto, "a", "same") == ("compare", True)


async def test_a_worker_without_a_browser_cannot_vouch_for_a_new_text(auto):
    await promote(auto)
    await run(auto, "Loading…", "unverified", "http")
    assert await run(auto, "a", "different") == ("compare", True)
    assert (await auto.verdicts(), await auto.alerts()) == (["baseline"] + ["unchanged"] * 3, [])


async def test_losing_the_last_browser_fails_a_page_that_needs_one_and_keeps_its_baseline(auto):
    await run(auto, "a", "fetches")
    await run(auto, "Loading…", "unverified", "http")
    await run(auto, "b")
    assert await auto.verdicts() == ["baseline", "failed", "changed"]


@pytest.mark.parametrize(("over_http", "verdict"), [("shell", "unchanged"), ("new shell", "changed")])
async def test_gaining_a_browser_raises_no_alert_and_hides_none(auto, over_http, verdict):
    await run(auto, "shell", "unverified", "http")
    await run(auto, f"{over_http} and more", "different", http_hash=sha256(over_http.encode()))
    assert await auto.verdicts() == ["baseline", verdict]


@pytest.mark.parametrize(("shallow", "verdict"), [("a", "unchanged"), ("b", "changed")])
async def test_lazy_sections_that_an_upgrade_finds_raise_no_alert_and_hide_none(auto, shallow, verdict):
    await run(auto, "a", "fetches")
    await run(auto, f"{shallow} and more", shallow_hash=sha256(shallow.encode()))
    assert await auto.verdicts() == ["baseline", verdict]


async def test_validators_come_from_good_checks_and_never_outlive_an_edit(auto):
    validators = Validators(body_hash="h", etag='"1"')
    await run(auto, "a", "static", "http", validators=validators)
    await auto.check(NOT_FOUND)
    assert (await auto.next_check()).known.validators == validators
    await auto.edit(ignore=["x"])
    assert (await auto.next_check()).known is None
