"""Unsent alerts after an edit of a task's plain targets."""

import pytest

from pagebell.operations.alerts.dead_letters import DeadLetterFilter, find_letters, retry_letter, settle_all
from pagebell.operations.tasks.editing import remove_task
from pagebell_core.alerting.target_statuses import failing_targets
from pagebell_core.clock import DAY
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_of
from tests.pagebell.channels.sending import change, received, send, set_channel, statuses
from tests.support.bench import KEY, Bench


async def failed_at(bench, *notify):
    await bench.add(notify=list(notify))
    await change(bench, "one", "two", "three")
    await send(bench)


async def letters(bench):
    return await find_letters(bench.context, DeadLetterFilter())


async def test_retry_offers_the_corrected_address_and_spares_the_targets_that_had_the_alert(bench, site):
    await failed_at(bench, site.url("/a"), site.url("/bad"))
    await bench.edit(notify=[site.url("/a"), site.url("/b")])
    found = await letters(bench)
    assert [each.public()["newTargets"] for each in found] == [[site.url("/b")]] * 2
    assert await settle_all(bench.context, bench.bus, True, bench.clock()) == (2, 0)
    await send(bench)
    assert received(site, "/a") == received(site, "/b") == received(site, "/bad") == ["two", "three"]
    assert {each.headers["webhook-id"] for each in site.requests("/b")} == {each.id for each in found}


async def test_retry_never_posts_to_a_removed_target_unasked(bench, site):
    await failed_at(bench, site.url("/a"), site.url("/bad"))
    await bench.edit(notify=[site.url("/a")])
    first, second = await letters(bench)
    for to in (None, site.url("/c")):
        with pytest.raises(InvalidInputError, match="discard it, or choose"):
            await retry_letter(bench.context, bench.bus, first, to)
    await retry_letter(bench.context, bench.bus, first, site.url("/a"))
    await retry_letter(bench.context, bench.bus, second, site.url("/bad"))
    await send(bench)
    assert [len(site.requests(path)) for path in ("/a", "/bad", "/c")] == [3, 3, 0]


async def test_waiting_alerts_follow_a_target_that_became_a_channel(bench, site):
    await failed_at(bench, site.url("/revoked"))
    await set_channel(bench, site.url("/a"), site.url("/b"))
    await bench.edit(notify=["channel:ops"])
    await send(bench)
    assert received(site, "/a") == received(site, "/b") == ["two", "three"]


async def test_waiting_alerts_take_a_corrected_header(bench, site):
    await failed_at(bench, {"url": site.url("/revoked"), "headers": {"Authorization": "old"}})
    site.serve("/revoked", "ok")
    await bench.edit(notify=[{"url": site.url("/revoked"), "headers": {"Authorization": "new"}}])
    await send(bench)
    assert [each.headers["Authorization"] for each in site.requests("/revoked")] == ["old", "new", "new"]


async def test_waiting_alerts_follow_another_programs_edit(bench, site):
    await failed_at(bench, site.url("/revoked"))
    await bench.store.tasks.update(KEY, {"notify": [site.url("/a")]})
    bench.clock.advance(DAY)
    await send(bench)
    assert (received(site, "/a"), len(site.requests("/revoked"))) == (["two", "three"], 1)


async def test_alerts_do_not_wait_for_ever_for_a_failing_target_that_was_removed(bench, site):
    await failed_at(bench, site.url("/a"), site.url("/revoked"))
    await bench.edit(notify=[site.url("/a")])
    assert sorted(await statuses(bench)) == ["dead", "dead", "sent", "sent"]
    assert all(each.reason.startswith("the task no longer has") for each in await letters(bench))


async def test_a_removed_tasks_alerts_wait_for_a_paused_target_for_three_days(bench, site):
    await failed_at(bench, site.url("/revoked"))
    await remove_task(bench.context, KEY)
    for status in ("waiting", "dead"):
        bench.clock.advance(2 * DAY)
        await send(bench)
        assert await statuses(bench) == [status] * 2


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("by_channel", [False, True])
async def test_waiting_alerts_leave_a_channel_that_the_task_has_replaced(bench, site, exists, by_channel):
    await set_channel(bench, site.url("/revoked"), name="opps" if exists else "unused")
    await set_channel(bench, site.url("/a"))
    await bench.add()
    await bench.store.tasks.update(KEY, {"notify": ["channel:opps"]})
    await change(bench, "one", "two", "three")
    await send(bench)
    await bench.edit(notify=["channel:ops" if by_channel else site.url("/a")])
    await send(bench)
    assert (received(site, "/a"), await failing_targets(bench.store)) == (["two", "three"], [])


async def test_alerts_do_not_wait_for_ever_for_a_failing_channel_that_was_taken_out(bench, site):
    await set_channel(bench, site.url("/revoked"))
    await failed_at(bench, site.url("/a"), "channel:ops")
    await bench.edit(notify=[site.url("/a")])
    assert sorted(await statuses(bench)) == ["dead", "dead", "sent", "sent"]
    assert await failing_targets(bench.store) == []


async def test_a_corrected_alert_is_trusted_no_more_than_its_tasks_present_owner(web, site):
    await failed_at(web.bench, site.url("/revoked"))
    member = await web.as_member()
    await web.bench.store.tasks.update(KEY, {"userId": id_of(member.user_key), "notify": [site.url("/a")]})
    web.bench.clock.advance(DAY)
    await send(web.bench)
    assert site.requests("/a") == []
    assert ["private" in each.reason for each in await letters(web.bench)] == [True, True]


async def test_a_corrected_mailbox_takes_the_place_of_a_mailbox(store, site, mail):
    bench = Bench(store, smtp=mail.url)
    mail.refused_recipients["opps@example.com"] = "550 5.1.1 No such user"
    await failed_at(bench, site.url("/bad?1"), site.url("/bad?2"), "mailto:opps@example.com")
    await bench.edit(notify=["mailto:ops@example.com", site.url("/a")])
    assert {each.origin: each.new_targets for each in await letters(bench)} == {
        site.url("/bad?1"): [site.url("/a")],
        site.url("/bad?2"): [],
        "mailto:opps@example.com": ["mailto:ops@example.com"],
    }


@pytest.mark.parametrize("is_released", [False, True])
async def test_a_target_that_gets_a_change_in_its_digest_takes_no_others_place(bench, site, is_released):
    digested = {"url": site.url("/a"), "digest": "08:00"}
    await failed_at(bench, digested, site.url("/bad"))
    if is_released:
        bench.clock.advance(DAY)
        await bench.poll()
    await bench.edit(notify=[digested, site.url("/b")])
    assert [each.new_targets for each in await letters(bench)] == [[site.url("/b")]] * 2


async def test_a_target_whose_sent_alerts_have_expired_takes_no_others_place(bench, site):
    await failed_at(bench, site.url("/a"), site.url("/bad"))
    bench.clock.advance(bench.settings.keep_failed + DAY)
    await bench.store.outbox.delete_finished(bench.clock() - bench.settings.keep_failed)
    await bench.edit(notify=[site.url("/a")])
    assert [each.new_targets for each in await letters(bench)] == [[], []]
