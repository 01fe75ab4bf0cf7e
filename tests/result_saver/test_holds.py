"""Debounce, quiet hours, snooze and digests. The fake clock starts at midnight UTC."""

import random

import pytest

from notifier.rendering.message import render
from notifier.service import send_alerts
from pagebell.operations.tasks.editing import remove_task
from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND, to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.store.blob_loading import load_text
from tests.support.bench import HOOK, KEY, NOT_FOUND, working
from tests.support.waiting import eventually

YEARLY = "0 0 1 6 *"


async def see(bench, *pages, wait=MINUTE):
    for page in pages:
        bench.clock.advance(wait)
        await bench.request()
        row = await bench.check(page)
    return row


async def told(bench, wait=0):
    """Each alert in the outbox, as its two texts."""
    bench.clock.advance(wait)
    await bench.poll()
    sides = [(alert.event.previous, alert.event.current) for alert in await bench.alerts()]
    texts = [
        [await load_text(bench.store.blobs, KEY, v and v.text_hash) or "-" for v in pair] for pair in sides
    ]
    return ["".join(pair) for pair in texts]


async def test_the_first_change_goes_at_once_and_the_rest_as_one_net_diff(bench):
    await bench.add(cronSyntax=YEARLY, extra={"alertDebounce": "10m"})
    assert "held until" in (await see(bench, *"abcd")).reason
    bench.restart()
    assert await told(bench, 7 * MINUTE) == ["ab"]
    assert await told(bench, MINUTE) == ["ab", "bd"]
    await see(bench, "e")
    assert await told(bench) == ["ab", "bd"]
    assert await told(bench, 9 * MINUTE) == ["ab", "bd", "de"]


async def test_nothing_is_sent_if_the_page_went_back(bench):
    await bench.add(cronSyntax=YEARLY, extra={"alertDebounce": 600_000})
    assert "went back" in (await see(bench, *"abcb")).reason
    assert await told(bench, HOUR) == ["ab"]


async def test_a_failure_takes_the_held_change_along_and_removal_releases_one(bench):
    await bench.add(cronSyntax=YEARLY, extra={"alertDebounce": "1d"})
    await see(bench, *"abc", *[NOT_FOUND] * 3, "d")
    assert await told(bench) == ["ab", "bc", "--", "--"]
    await remove_task(bench.context, KEY)
    assert (await told(bench))[-1] == "cd"


async def test_quiet_hours_follow_the_tasks_zone_and_a_target_can_opt_out(bench):
    pager = {"url": f"{HOOK}/pager", "quietHours": False}
    await bench.add(
        cronSyntax=YEARLY, timezone="Europe/Berlin", quietHours="22:00-07:00", notify=[HOOK, pager]
    )
    await see(bench, *"abc")
    assert await told(bench, 5 * HOUR) == ["ab", "bc"]
    assert await told(bench, HOUR) == ["ab", "bc", "ac"]
    await see(bench, "d")
    assert len(await told(bench)) == 5


async def test_a_snooze_can_be_lengthened_and_ended(bench):
    await bench.add(cronSyntax=YEARLY, snoozeUntil=to_iso(bench.clock() + HOUR))
    await see(bench, *"abc")
    await bench.edit(snoozeUntil=to_iso(bench.clock() + DAY))
    assert await told(bench, 2 * HOUR) == []
    await bench.edit(snoozeUntil=None)
    assert await told(bench) == ["ac"]


async def test_a_daily_digest_joins_tasks_and_keeps_its_id_through_a_retry(bench, site):
    site.serve("/", "", status=503)
    for number in range(3):
        await bench.add(_id=number, digest="08:00", notify=site.url(), cronSyntax="0 0-2 * * *")
    for page in "abc":
        for check in await bench.poll():
            await bench.answer(check, page)
        bench.clock.advance(HOUR)
    bench.clock.advance(5 * HOUR)
    await bench.poll()

    async def tried(status):
        entries = await bench.store.outbox.find(status, 10)
        return len(entries) == 3 and all(entry.tried and not entry.claimed for entry in entries)

    async with working(lambda role_loop: send_alerts(bench.store, bench.settings, bench.clock, role_loop)):
        bench.clock.advance(5 * SECOND)
        await eventually(lambda: tried("waiting"))
        site.serve("/", "")
        bench.clock.advance(MINUTE)
        await eventually(lambda: tried("sent"))
    first, second = [request.json() for request in site.requests()]
    assert (first, first["type"]) == (second, "digest")
    assert [event["diff"] for event in first["events"]] == [{"added": ["c"], "removed": ["a"]}] * 3


@pytest.mark.parametrize("seed", range(3))
async def test_however_changes_fall_the_alerts_chain_up_to_the_last_text(bench, seed):
    chance = random.Random(seed)
    await bench.add(cronSyntax=YEARLY, quietHours="01:00-02:00", extra={"alertDebounce": "10m"})
    pages = ["a", *chance.choices("abc", k=40)]
    for page in pages:
        await see(bench, page, wait=chance.choice([SECOND, 3 * MINUTE, 11 * MINUTE]))
    alerts = await told(bench, DAY + 5 * HOUR)
    assert 3 < len(alerts) < 30
    assert [old for old, _ in alerts] + [pages[-1]] == ["a"] + [new for _, new in alerts]
    assert all(old != new for old, new in alerts)


@pytest.mark.parametrize(("last", "rest"), [("d", ["bd"]), ("a", ["ba"]), ("b", [])])
async def test_a_held_failure_between_two_changes_repeats_neither(bench, last, rest):
    await bench.add(cronSyntax=YEARLY, quietHours="00:00-07:00")
    await see(bench, *"ab", *[NOT_FOUND] * 3, "c", last)
    assert await told(bench, 7 * HOUR) == ["ab", "--", "--", *rest]


async def test_a_removed_target_learns_of_no_later_change(bench):
    await bench.add(cronSyntax=YEARLY, quietHours="00:00-07:00")
    await see(bench, *"ab")
    await bench.edit(notify=[f"{HOOK}/other"])
    await see(bench, "c")
    assert await told(bench, 7 * HOUR) == ["ab", "bc"]


@pytest.mark.parametrize(
    ("holding", "edit"),
    [
        ({"extra": {"alertDebounce": "1d"}}, {"extra": {}}),
        ({"extra": {"alertDebounce": "1d"}}, {"extra": {"alertDebounce": "1m"}}),
        ({"notify": [{"url": HOOK, "debounce": "1d"}]}, {"notify": [{"url": HOOK}]}),
        ({"notify": [{"url": HOOK, "digest": "08:00"}]}, {"notify": [{"url": HOOK}]}),
    ],
)
async def test_an_edit_that_ends_a_hold_applies_to_what_is_held(bench, holding, edit):
    await bench.add(cronSyntax=YEARLY, **holding)
    await see(bench, *"abc")
    await bench.edit(**edit)
    await bench.poll()
    assert (await told(bench, MINUTE))[-1].endswith("c")


async def test_a_held_alert_still_says_why_when_the_page_has_moved_on(bench):
    await bench.add(cronSyntax=YEARLY, quietHours="00:00-07:00", when={"below": 100})
    await see(bench, "120", "90", "130")
    await told(bench, 7 * HOUR)
    [alert] = await bench.alerts()
    assert "90 is below 100" in render(alert, "120", "130").payload["reason"]


@pytest.mark.parametrize("rule", [{"lines": "new"}, {"notSeenFor": "1d"}])
async def test_going_back_does_not_cancel_what_a_rule_tells_only_once(bench, rule):
    await bench.add(cronSyntax=YEARLY, quietHours="00:00-07:00", when=rule)
    await see(bench, *"abab")
    assert await told(bench, 7 * HOUR) == ["ab"]


async def test_a_move_that_was_never_told_is_not_what_the_next_one_is_measured_from(bench):
    await bench.add(cronSyntax=YEARLY, when={"falls": "10%"}, quietHours="00:00-01:00")
    await see(bench, "100", "80", "100", "85")
    assert await told(bench, HOUR) == ["10085"]


def crowd(recipients, size):
    """One target that becomes an alert of about this size for each recipient."""
    addresses = ",".join(f"r{n}@example.com" for n in range(recipients))
    return [{"url": f"mailto:{addresses}", "headers": {"X-Note": "x" * size}}]


async def test_held_alerts_go_out_early_before_they_outgrow_the_state(bench):
    await bench.add(cronSyntax=YEARLY, notify=crowd(16, 60_000), snoozeUntil=to_iso(bench.clock() + DAY))
    await see(bench, "a", *[NOT_FOUND, NOT_FOUND, NOT_FOUND, "a"] * 9)
    state = await bench.state()
    assert len(state.held) + len(await bench.alerts()) == 16 * 18
    assert 4_000_000 < len(state.to_json()) < 4_300_000


async def test_targets_too_large_for_one_state_are_refused(bench):
    with pytest.raises(InvalidInputError, match="each recipient"):
        await bench.add(notify=crowd(200, 60_000))


async def test_alerts_too_large_for_one_state_hold_up_no_other_task(bench):
    words = [f"{n:03}" + "x" * 990 for n in range(100)]
    await bench.add(notify=crowd(200, 1), extra={"detectMode": "2", "detectWord": words})
    await bench.add(_id=2)
    checks = sorted(await bench.poll(), key=lambda check: check.ticket.task_key)
    refused = await bench.saver.save([bench.result(check, " ".join(words)) for check in checks])
    assert list(refused) == [0] and "too large to store" in refused[0]
    assert await bench.verdicts("i:2") == ["baseline"]
